import pytest

from tests.integration.scene import Scene


@pytest.fixture
def scene():
    made = Scene()
    yield made
    made.world.close()
    assert not made.world.errors
