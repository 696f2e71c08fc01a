"""Follows the tutorial, and each page that opens with an example, as a reader would.

A block that follows a line such as "`spend.yaml`:" is saved under that name. In a `console` block,
a command starts with "$ " and continues on lines that start with "> ". The rest is what it prints.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from testbed.process import Process
from testbed.programs import ROOT, rtq_binary, run

TUTORIAL = "docs/first-query.md"
PAGES = [
    "README.md",
    "manifests/README.md",
    TUTORIAL,
    "docs/queries/queries.md",
    "docs/queries/tables.md",
    "docs/queries/time.md",
    "docs/queries/testing.md",
    "docs/python/functions.md",
    "docs/python/state.md",
]

BLOCK = re.compile(r"^(?:`([\w.]+)`:\n\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
LOG_TIME = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
FAILURE = re.compile(r"^(error|FAILED):", re.MULTILINE)


def read(page: str) -> str:
    return (ROOT / page).read_text()


def follow(text: str, folder: Path) -> int:
    """Saves the files and checks the commands, in order. Returns the number of commands."""
    programs = folder / "bin"
    programs.mkdir()
    (programs / "rtq").symlink_to(rtq_binary())
    (folder / "manifests").symlink_to(ROOT / "manifests")
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    count = 0
    for name, language, contents in BLOCK.findall(text):
        if name:
            (folder / name).write_text(contents)
        elif language == "console":
            for command, shown in COMMAND.findall(contents):
                result = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", command.replace("\n> ", "\n")],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=600,
                )
                assert LOG_TIME.sub("", result.stdout) == LOG_TIME.sub("", shown), command
                assert result.returncode == (1 if FAILURE.search(shown) else 0), command
                count += 1
    return count


@pytest.mark.parametrize("page", PAGES)
def test_every_command_prints_what_the_page_shows(page, tmp_path):
    assert follow(read(page), tmp_path) > 0


@pytest.mark.parametrize("session", ["$ echo one\ntwo\n", "$ echo one >&2\n", "$ false\n"])
def test_other_output_or_a_silent_failure_is_noticed(session, tmp_path):
    with pytest.raises(AssertionError):
        follow(f"```console\n{session}```\n", tmp_path)


def tutorial_block(containing: str) -> str:
    return next(block for _, _, block in BLOCK.findall(read(TUTORIAL)) if containing in block)


def test_the_tutorial_gives_its_totals_on_kafka(kafka, cleanup, tmp_path, monkeypatch):
    """The topics get names of their own, and the tests' client replaces Kafka's shell tools."""
    monkeypatch.chdir(tmp_path)
    query = yaml.safe_load(tutorial_block("kind: RealTimeQuery"))
    payments, results = kafka.topic(2), kafka.topic(2)
    query["spec"] |= kafka.connection
    query["spec"]["sources"][0]["kafka"]["subscribe"] = payments
    query["spec"]["sink"]["kafka"]["topic"] = results
    Path("spend.yaml").write_text(yaml.safe_dump(query))
    kafka.produce(payments, tutorial_block('"amount": 10.00').splitlines())

    _, *arguments = shlex.split(tutorial_block("--checkpoint saved-from-kafka"))
    process = cleanup.enter_context(Process(tmp_path / "run", *arguments))

    minute = "2026-01-01T12:00:00.000Z"
    totals = [
        {"card": "ann", "minute": minute, "total": 12.5},
        {"card": "bob", "minute": minute, "total": 7.5},
    ]
    kafka.reader(results).await_latest(["card"], totals)
    assert process.stop() == 0


def test_the_tutorial_is_valid_with_its_edit_for_kubernetes():
    query = yaml.safe_load(tutorial_block("kind: RealTimeQuery"))
    query["spec"] |= yaml.safe_load(tutorial_block("secretKeyRef"))["spec"]

    assert run(rtq_binary(), "validate", "-", stdin=yaml.safe_dump(query)).startswith(
        "spend: valid"
    )
