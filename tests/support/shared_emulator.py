"""Fixtures for the one emulator that the tests about AWS share, because each takes seconds to start."""

from pathlib import Path

import pytest

from testkit.emulated import FEW_WORKERS, emulated_stack
from tests.support.jwt_issuer import AUDIENCE, Issuer

MOST_POLLERS = 4


@pytest.fixture(scope="session")
def issuer():
    """The issuer whose tokens `emulated` accepts. The claim `org` names the tenant."""
    with Issuer() as server:
        yield server


@pytest.fixture(scope="session")
def freeze_dir(tmp_path_factory):
    """The folder through which a test freezes a poller of `emulated`. freeze/sitecustomize.py says how."""
    return tmp_path_factory.mktemp("freeze")


@pytest.fixture(scope="session")
def emulated(issuer, freeze_dir):
    """The template on the emulator. A module of tests gives it as its `stack`.

    The watchdog makes none of the frequent passes that `dev` adds, so a test that needs a pass has to invoke it.
    """
    jwt = {"JwtIssuer": issuer.url, "JwtAudience": AUDIENCE, "TenantClaim": "org"}
    freezing = {"PYTHONPATH": str(Path(__file__).with_name("freeze")), "FREEZE_DIR": str(freeze_dir)}
    parameters = {"BudgetSeconds": 8} | FEW_WORKERS | jwt
    environment = {"POLLHOOK_LOCAL_POLLERS": str(MOST_POLLERS)} | freezing
    with emulated_stack(parameters=parameters, environment=environment, watchdog_seconds=3600) as shared:
        yield shared
