"""`pollhook dev`, run as a user runs it."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import requests

from testkit.emulated import processes_in_group
from testkit.served import POLLHOOK
from testkit.waiting import eventually

SPY = """
import json, os, pathlib, boto3
from pollhook import handler

@handler
def spy(event, step):
    seen = {{"environment": dict(os.environ), "key": boto3.Session().get_credentials().secret_key}}
    pathlib.Path("{report}.part").write_text(json.dumps(seen))
    os.rename("{report}.part", "{report}")
"""


@pytest.fixture
def start(tmp_path):
    """Starts a command that runs until stopped. What it keeps in temporary files goes to tmp_path/scratch."""
    started = []
    (tmp_path / "scratch").mkdir()

    def start(*arguments, **environment):
        environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")} | environment
        started.append(subprocess.Popen([POLLHOOK, *arguments], stdout=subprocess.PIPE, text=True, env=environment))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def run(*arguments, **environment):
    return subprocess.run(
        [POLLHOOK, *arguments], capture_output=True, text=True, env=os.environ | environment, timeout=300
    )


def ready_api(dev):
    url = re.search(r"http://\S+/v1", dev.stdout.readline())[0]
    session = requests.Session()
    session.trust_env = False
    assert session.get(url.removesuffix("/v1") + "/healthz").ok
    return lambda method, path, body=None: session.request(method, url + path, json=body)


def emulator_of(command):
    return int(Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text())


def test_dev_leaves_no_process_or_file_behind_and_resumes_from_its_state(start, tmp_path, task_api):
    arguments = ["dev", "--port", "0", "--state", tmp_path / "state"]
    api = ready_api(dev := start(*arguments))
    for ending, exit_code in [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)]:
        assert api("PUT", kept := f"/connectors/before-{ending}", task_api().connector()).status_code == 201
        emulator = emulator_of(dev)
        assert len(processes_in_group(emulator)) > 1, "a function's process is alive"

        dev.send_signal(ending)

        assert dev.wait() == exit_code
        eventually(lambda: not processes_in_group(emulator), "the end of the stack's processes")  # noqa: B023
        assert list((tmp_path / "scratch").iterdir()) == [], ending
        api = ready_api(dev := start(*arguments))
        assert api("GET", kept).status_code == 200, ending


def test_dev_runs_the_given_handlers_and_hides_the_users_credentials_from_them(start, tmp_path, task_api):
    report, handlers, home = tmp_path / "report", tmp_path / "handlers", tmp_path / "home"
    handlers.mkdir()
    (handlers / "spy.py").write_text(SPY.format(report=report))
    (home / ".aws").mkdir(parents=True)
    (home / ".aws" / "credentials").write_text("[default]\naws_access_key_id=PRECIOUS\naws_secret_access_key=PRECIOUS")
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "GITHUB_TOKEN")
    api = ready_api(
        start("dev", "--port", "0", "--handlers", handlers, HOME=str(home), **dict.fromkeys(names, "PRECIOUS"))
    )

    api("PUT", "/connectors/tasks", task_api(1).connector()).raise_for_status()
    settings = {"connector": "tasks", "schedule": {"every": "1h"}, "start": "beginning"}
    destination = {"type": "handler", "name": "spy"}
    api("PUT", "/tenants/a/subscriptions/b", settings | {"destination": destination}).raise_for_status()

    eventually(report.exists, "the handler's report")
    assert "POLLHOOK_STACK" in report.read_text()
    assert "PRECIOUS" not in report.read_text()


def test_dev_says_when_its_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run("dev", "--port", str(port))

    assert (done.returncode, done.stderr) == (1, f"error: cannot listen on port {port}: Address already in use\n")


def test_dev_refuses_a_parameter_that_the_template_lacks():
    done = run("dev", "--port", "0", "--parameter", "Budget=3")

    assert done.returncode == 2
    assert "no Budget, only AlarmEmail" in done.stderr
