import pytest

from tests.simulation.scripted import Scripted


@pytest.fixture
def scripted():
    scripted = Scripted()
    yield scripted
    scripted.world.close()
