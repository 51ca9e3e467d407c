"""How `make test` deals the test files out to its processes. The paths are relative to tests/."""

from xdist.scheduler import LoadFileScheduling

# The files of one tuple go to one process, because they share something that is slow to make.
_ON_THE_SHARED_EMULATOR = (
    "cli/test_commands.py",
    "e2e/test_gateway.py",
    "e2e/test_sample_events.py",
    "examples/test_destinations.py",
    "security/test_jwt.py",
    "operations/test_smoke.py",
    "e2e/test_poller_cap.py",
    "e2e/test_poller_crashes.py",
    "limits/test_memory.py",
)
_ON_THE_FULL_RUN = ("compatibility/test_samples.py", "security/test_canaries.py", "security/test_iam.py")

# These go to one process too, so that the other processes keep both cores busy meanwhile.
_MOSTLY_WAITING = (
    "cli/test_watch.py",
    "cli/test_serve.py",
    "cli/test_console.py",
    "cli/test_console_page.py",
    "cli/test_connect.py",
    "examples/test_per_user_sync.py",
    "examples/test_hacker_news.py",
    "examples/test_chat_gateway.py",
    "examples/test_orders.py",
    "limits/test_slow_servers.py",
    "backends/test_engine.py",
)

# These start first, so that no process is left alone with a slow file at the end. The other files follow by name.
SLOWEST_FIRST = (
    _MOSTLY_WAITING,
    _ON_THE_SHARED_EMULATOR,
    ("simulation/test_connection_races.py",),
    ("catalogue/test_every_connector.py",),
    ("simulation/test_quick_slice.py",),
    ("operations/test_alarms.py",),
    ("properties/test_api.py",),
    ("e2e/test_dev.py",),
    ("operations/test_fairness.py",),
    ("operations/test_throttling.py",),
    ("examples/test_client_review.py",),
    ("benchmarks/test_costs.py",),
    ("operations/test_suspension.py",),
    _ON_THE_FULL_RUN,
    ("simulation/test_aws_limits.py",),
    ("operations/test_watchdog.py",),
    ("operations/test_shared_budgets.py",),
)

_PLACES = {file: place for place, file in enumerate(file for group in SLOWEST_FIRST for file in group)}
_FIRST_OF_GROUP = {file: group[0] for group in SLOWEST_FIRST for file in group}


def place_of(test):
    """A sort key that puts the tests of the slowest files first."""
    return _PLACES.get(_file_of(test.nodeid), len(_PLACES))


class GroupedFileScheduling(LoadFileScheduling):
    """Gives a process a whole file at a time, or a whole group of files."""

    def _split_scope(self, nodeid):
        file = _file_of(nodeid)
        return _FIRST_OF_GROUP.get(file, file)


def _file_of(nodeid):
    return nodeid.partition("::")[0].removeprefix("tests/")
