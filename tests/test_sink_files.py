"""`--output` and `--expect` go by the sinks' names."""

import json
import subprocess

import pytest

from testbed.manifests import json_sink, json_source, manifest
from testbed.programs import rtq_binary

SPEC = {
    "kafka": {"bootstrapServers": "127.0.0.1:1"},
    "sources": [json_source("s", "in", "n INT")],
    "sql": "SELECT sum(n) AS total FROM s",
    "sinks": [json_sink("a", name="all") | {"from": "s"}, json_sink("b", name="total")],
}
ALL, TOTAL = '{"n":1}\n{"n":2}\n', '{"total":3}\n'


@pytest.fixture
def rtq(tmp_path):
    def run(command, *arguments, spec=SPEC):
        (tmp_path / "query.yaml").write_text(json.dumps(manifest(spec)))
        (tmp_path / "in").write_text(ALL)
        line = [rtq_binary(), command, "query.yaml", "--input", "s=in", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def test_each_sink_writes_its_own_file(rtq, tmp_path):
    assert rtq("run", "--output", "all=a", "--output", "TOTAL=b").returncode == 0
    assert (tmp_path / "a").read_text() == ALL
    assert (tmp_path / "b").read_text().endswith(TOTAL)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["kept"], "write the name first, as in --output all=kept"),
        (["all=kept"], "give --output total=FILE"),
        (["all=kept", "totl=b"], "the query's sinks are: all, total"),
        (["all=kept", "all=b"], "gives `all` a file twice"),
        (["all=kept", "total=./kept"], "to two sinks"),
        (["all=kept", "total=in"], "would overwrite in"),
    ],
)
def test_a_mistake_in_the_outputs_empties_no_file(rtq, tmp_path, outputs, message):
    (tmp_path / "kept").write_text("kept")
    process = rtq("run", *(f"--output={it}" for it in outputs))
    assert (process.returncode, message in process.stderr) == (2, True), process.stderr
    assert (tmp_path / "kept").read_text() == "kept"


def test_with_the_short_form_an_equals_sign_is_part_of_the_files_name(rtq, tmp_path):
    spec = {key: value for key, value in SPEC.items() if key != "sinks"}
    assert rtq("run", "--output", "sink=1", spec=spec).returncode == 0
    assert (tmp_path / "sink=1").read_text().endswith(TOTAL)


def test_a_test_compares_the_sinks_that_it_names(rtq, tmp_path):
    (tmp_path / "total").write_text(TOTAL)
    (tmp_path / "wrong").write_text('{"n":1}\n')
    passed = rtq("test", "--expect", "total=total")
    assert (passed.returncode, passed.stdout) == (0, "sink `total`\nok: 1 row as expected\n")

    failed = rtq("test", "--expect", "total=total", "--expect", "all=wrong")
    assert failed.returncode == 1
    assert failed.stdout.startswith('sink `all`\nnot expected:\n  + {"n":2}\nFAILED')
