from contextlib import closing

import pytest

from tests.support.connected import crm  # noqa: F401 - `make mutants` runs without tests/conftest.py.
from tests.support.simulated import SimulatedSubscription


@pytest.fixture
def sim():
    """A staged race gets the watchdog and runs of full length, which the other tests' `sim` does without."""
    made = SimulatedSubscription(jitter=0)
    with closing(made.world):
        yield made
