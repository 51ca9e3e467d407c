"""The source as a list endpoint, in the scenario's dialect of cursor and pagination."""

from decimal import Decimal
from urllib.parse import urlencode

from tests.simulation.scenario import FEEDS

_URL = "https://api.test/items?"


class Listing:
    def __init__(self, scenario, source):
        self._scenario, self._source = scenario, source

    def page(self, query, distort):
        """The body and the headers. `distort` may tamper with the page's rows, as a lagging replica does."""
        scenario = self._scenario
        since = Decimal(query["since"]) if "since" in query else None
        rows = sorted(self._matching(since), key=self._rank)
        position = query.get("page") or query.get("token")
        start = self._start(rows, position)
        end = len(rows) if scenario.pagination == "none" else start + scenario.page_size
        shown, more = rows[start:end], end < len(rows)
        body, headers = {"data": [self._entry(row) for row in distort(shown)], "more": more}, {}
        if scenario.bad_item:
            body["data"].append({"colour": "no key"})
        if more and scenario.pagination in ("link", "url", "token"):
            following = self._position(end, shown[-1])
            link = _URL + urlencode(query | {"page" if scenario.shifting else "token": following})
            body["next"] = following if scenario.pagination == "token" else link
            headers = {"Link": f'<{link}>; rel="next"'}
        if scenario.cursor in FEEDS and (not more or scenario.pagination == "cursor"):
            reached = str(rows[:end][-1].serial if rows else since or 0)
            body["sync"] = reached if scenario.cursor == "token" else _URL + urlencode({"since": reached})
        return body, headers

    def _matching(self, since):
        scenario = self._scenario
        rows = self._source.log if scenario.logged else self._source.latest()
        rows = [row for row in rows if row.fields or scenario.deletes == "tombstone"]
        if since is None:
            return rows
        if scenario.cursor in FEEDS:
            return [row for row in rows if row.serial > since]
        return [row for row in rows if row.stamp > since or (scenario.inclusive and row.stamp == since)]

    def _rank(self, row):
        if self._scenario.cursor in FEEDS:
            return row.serial, 0
        sign = {"ascending": 1, "descending": -1, "unknown": 0}[self._scenario.order]
        return sign * row.stamp, int(row.key)

    def _position(self, offset, last):
        return str(offset) if self._scenario.shifting else "k{}_{}".format(*self._rank(last))

    def _start(self, rows, position):
        if position is None:
            return 0
        if self._scenario.pagination == "number":
            return (int(position) - 1) * self._scenario.page_size
        if self._scenario.shifting:
            return int(position)
        after = tuple(map(int, position.removeprefix("k").split("_")))
        return sum(self._rank(row) <= after for row in rows)

    def _entry(self, row):
        item = self._source.item(row)
        if not (self._scenario.merge and row.fields and row.version > 1):
            return item
        before = self._source.history[row.key][row.version - 2].fields or {}
        return {name: value for name, value in item.items() if before.get(name) != value}
