import json

import pytest
from typer.testing import CliRunner

from pollhook_cli.main import app
from tests.cli.list_api import ListApi


@pytest.fixture
def api():
    with ListApi() as running:
        yield running


@pytest.fixture
def pollhook(monkeypatch):
    """Runs a command, which must end with the given exit code."""
    for name in ("POLLHOOK_STACK", "POLLHOOK_URL"):
        monkeypatch.delenv(name, raising=False)

    def run(*words, code=0, **environment):
        result = CliRunner().invoke(app, list(map(str, words)), env=environment, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def json_of(pollhook):
    """The values that a command prints with --json."""

    def run(*words, **options):
        return [json.loads(line) for line in pollhook(*words, "--json", **options).stdout.splitlines()]

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, settings):
        (tmp_path / name).write_text(json.dumps(settings, indent=2))
        return tmp_path / name

    return write
