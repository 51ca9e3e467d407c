import os

import pytest

from tests.real.gitea import running_gitea


@pytest.fixture(scope="session")
def gitea():
    if "GITEA" not in os.environ:
        pytest.skip("set GITEA to a Gitea binary, or run `make test-real`")
    with running_gitea(os.environ["GITEA"]) as server:
        yield server
