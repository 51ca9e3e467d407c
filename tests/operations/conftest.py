import pytest

from tests.operations.fleet import Fleet


@pytest.fixture
def new_fleet():
    """Takes the stack's settings."""
    made = []

    def make(**settings):
        made.append(Fleet(**settings))
        return made[-1]

    yield make
    for fleet in made:
        fleet.world.close()


@pytest.fixture
def fleet(new_fleet):
    """One in which no function may raise."""
    made = new_fleet()
    yield made
    assert not made.world.errors
