"""The integration tests' scene, with the watchdog, Scheduler's delays, and an operator's view of the stores."""

from tests.integration.scene import PATH, Scene
from tests.simulation.world import Response, World

MINUTE = 60
PASS = 6 * MINUTE
"""Long enough for the watchdog's next pass, however late Scheduler starts it."""
WITH_STATE_CHANGES = ["item.*", "subscription.state_changed"]


class Fleet(Scene):
    def __init__(self, **settings):
        super().__init__()
        servers, self.world = self.world.network.servers, World(**settings)
        self.world.network.servers = servers

    def document(self, **changes):
        """The subscription as it was PUT, with changes."""
        shown = self.world.call("GET", PATH)
        return {key: shown[key] for key in shown.keys() - {"tenant", "name", "secrets", "status"}} | changes

    def edit(self, query="", **changes):
        self.world.call("PUT", PATH + query, self.document(**changes))

    def try_to_add(self, tenant, name, **settings):
        """Another subscription, which keeps records only."""
        document = {"connector": "tasks", "schedule": {"every": "1d"}, "destination": {"type": "none"}} | settings
        return self.world.request("PUT", f"/v1/tenants/{tenant}/subscriptions/{name}", document)

    def add(self, tenant, name, **settings):
        assert self.try_to_add(tenant, name, **settings).status == 201

    def refuse(self, status, *keys):
        """The receiver answers so for these items, or for all. `mend` ends it."""
        self.accept = lambda event: Response(status) if not keys or event["data"].get("key") in keys else None

    def mend(self):
        self.accept = lambda event: None

    def pages(self, path):
        pages, separator = [self.world.call("GET", path)], "&" if "?" in path else "?"
        while pages[-1]["next"]:
            pages.append(self.world.call("GET", f"{path}{separator}after={pages[-1]['next']}"))
        return [page["items"] for page in pages]

    def listed(self, path):
        return [entry for page in self.pages(path) for entry in page]

    @property
    def letters(self):
        return self.listed(f"{PATH}/dead-letters")

    @property
    def id(self):
        return self.world.stack.configs.subscription("acme", "tasks").address.id

    @property
    def counts(self):
        """What the watchdog last published, without the zeros and what every pass has."""
        usual = ("at", "Heartbeat", "Subscriptions")
        return {name: count for name, count in self.world.metrics[-1].items() if count and name not in usual}

    def revisions(self, key):
        return [event["data"]["revision"] for event in self.events if event["data"].get("key") == key]

    def state_changes(self):
        return [event["data"]["state"] for event in self.events if event["type"] == "subscription.state_changed"]

    def stored(self):
        """The keys of what the stack holds for subscriptions, apart from follow-ups, which delete themselves."""
        world = self.world
        rows = {" ".join(table.key_of(row)) for table in world.tables.values() for row in table.rows()}
        schedules = {name for name, each in world.scheduler.schedules.items() if "ActionAfterCompletion" not in each}
        keys = rows | world.bucket.objects.keys() | schedules
        return {key for key in keys if not key.startswith(("connectors ", "vault ")) and key != "watchdog"}
