// Keeps the page current. The address of the open subscription is the URL's fragment, so Back and reload work.

import { takeKeyFromLink } from "./api.js";
import { byId } from "./dom.js";
import { onFilter, showFleet } from "./fleet.js";
import { onAction, showSubscription } from "./subscription.js";

const REFRESH_MILLISECONDS = 3000;
const selected = () => decodeURI(location.hash.slice(1));

async function show(...views) {
  const problems = [];
  for (const view of views) {
    try {
      await view(selected());
    } catch (error) {
      problems.push(error.message);
    }
  }
  byId("problem").hidden = problems.length === 0;
  byId("problem").textContent = problems[0] ?? "";
  if (problems.length === 0) byId("updated").textContent = `Updated ${new Date().toLocaleTimeString()}`;
}

function refresh() {
  takeKeyFromLink();
  return show(showSubscription, showFleet);
}

async function keepCurrent() {
  if (!document.hidden) await refresh();
  setTimeout(keepCurrent, REFRESH_MILLISECONDS);
}

onFilter(() => show(showFleet));
onAction(refresh);
addEventListener("hashchange", refresh);
keepCurrent();
