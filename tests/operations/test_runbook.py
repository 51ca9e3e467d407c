"""Every alarm leads to advice, and the advice's commands exist."""

import re
import shlex
from pathlib import Path

import botocore.session
import pytest
import typer.main
from botocore import xform_name

from pollhook_cli.local.template import read_template
from pollhook_cli.main import app

RUNBOOK = (Path(__file__).parents[2] / "docs" / "runbook.md").read_text()
SECTIONS = {
    heading.lower().replace(" ", "-"): text for heading, text in re.findall(r"## (.+)\n((?:(?!## ).*\n)*)", RUNBOOK)
}
TEMPLATE = read_template()
ALARMS = [each["Properties"] for each in TEMPLATE["Resources"].values() if each["Type"] == "AWS::CloudWatch::Alarm"]


def commands(program):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", RUNBOOK, re.S))
    return sorted({line for line in blocks.splitlines() if line.startswith(f"{program} ")})


def test_the_alarms_link_every_section_and_no_other():
    linked = {alarm["AlarmDescription"]["Fn::Sub"].partition(" ${RunbookUrl}#")[2] for alarm in ALARMS}

    assert linked == SECTIONS.keys()


def test_every_alarm_notifies_the_topic():
    assert all(alarm["AlarmActions"] == [{"Ref": "AlarmTopic"}] for alarm in ALARMS)


@pytest.mark.parametrize("section", SECTIONS)
def test_a_section_has_a_command_that_finds_the_cause_and_one_that_mends_it(section):
    assert re.search(r"\*\*Find\*\*.*```sh.*\*\*Mend\*\*.*```sh", SECTIONS[section], re.S)


@pytest.mark.parametrize("line", commands("pollhook"))
def test_the_command_line_accepts_the_command(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tasks.yaml").touch()
    command, words = typer.main.get_command(app), shlex.split(line)[1:]
    while hasattr(command, "get_command"):
        command = command.get_command(typer.Context(command), words.pop(0))

    assert command.make_context("pollhook", words).args == []


@pytest.mark.parametrize("line", [line for line in commands("aws") if not line.startswith("aws logs tail")])
def test_an_aws_command_names_a_real_operation_and_its_parameters(line):
    _, service, operation, *words = shlex.split(line)
    model = botocore.session.get_session().get_service_model(service)
    request = {xform_name(name, "-"): model.operation_model(name) for name in model.operation_names}[operation]
    given = {word.removeprefix("--") for word in words if word.startswith("--")}

    assert given <= {xform_name(name, "-") for name in request.input_shape.members}
    assert given >= {xform_name(name, "-") for name in request.input_shape.required_members}


def test_the_saved_queries_that_it_names_are_in_the_template():
    queries = [each for each in TEMPLATE["Resources"].values() if each["Type"] == "AWS::Logs::QueryDefinition"]
    saved = {query["Properties"]["Name"]["Fn::Sub"].partition("/")[2] for query in queries}

    assert set() < set(re.findall(r'saved query\s"(.+?)"', RUNBOOK)) <= saved
