"""Where code comes from, and what is said when it can't be used."""

import json
import subprocess

from testbed.manifests import json_source, manifest
from testbed.programs import rtq_binary
from testbed.workers import pod_config


def rtq(*arguments):
    return subprocess.run([rtq_binary(), *arguments], capture_output=True, text=True, check=False)


def spec_with(python, sql="SELECT f(a) AS f FROM s"):
    return {
        "kafka": {"bootstrapServers": "127.0.0.1:1"},
        "sources": [json_source("s", "s", "a INT")],
        "python": python,
        "sql": sql,
        "sink": {"console": {}},
        "checkpointLocation": "s3://bucket/query",
    }


def test_code_comes_from_modules_a_config_map_and_a_path(tmp_path):
    (tmp_path / "libs").mkdir()
    (tmp_path / "libs/base.py").write_text("VALUE = 100")
    python = {
        "modules": {
            "rules.py": "\ufefffrom shop.rates import rate\r\nf = lambda a: a + rate\r\n",
            "shop.rates": "from extra import BONUS\nrate = 1 + BONUS",
        },
        "configMap": "code",
        "path": "libs",
        "functions": [{"name": "F", "handler": "rules:f", "returns": "int"}],
    }
    files = {"extra.py": "import base\nBONUS = 10 + base.VALUE"}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}}
    query, rows = tmp_path / "query.yaml", tmp_path / "rows"
    rows.write_text('{"a": 1000}\n')
    documents = [json.dumps(manifest(spec_with(python))), json.dumps(config_map | {"data": files})]

    query.write_text("\n---\n".join(documents))
    result = rtq("run", query, "--input", f"s={rows}", "--output", "-")
    assert result.stdout == '{"f":1111}\n', result.stderr

    query.write_text(documents[0])
    result = rtq("run", query, "--input", f"s={rows}", "--output", "-")
    assert "The ConfigMap `code` is not in the manifest's file" in result.stderr


def test_every_mistake_in_the_code_is_reported_before_a_row_is_read(run, python, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t-t0ken")
    code = """
        from pyspark.sql.functions import pandas_udf, udf
        score, number = lambda a: a, 7
        typed, batched = udf(score, "long"), pandas_udf(score, "int")
        moody = udf(score, "int").asNondeterministic()
    """
    handlers = ["broken:f", "syntax:f", "udfs:scor", "udfs:number", "udfs:typed", "udfs:batched"]
    handlers.append("udfs:moody")
    functions = {f"f{n}": {"handler": it, "returns": "INT"} for n, it in enumerate(handlers)}
    settings = python(code, functions | {"score": "INT"})
    settings["modules"] |= {
        "broken": "import os\ndef connect():\n  raise OSError(os.environ['TOKEN'])\nconnect()",
        "syntax": "def f(:\n  pass",
    }

    outcome = run("SELECT score(a, a) FROM s", settings, [{"a": 1}])

    assert (outcome.status, outcome.rows) == (1, [])
    for text in (
        "[PYTHON_IMPORT_ERROR]",
        "spec.python.functions[0].handler",
        "The module `broken` can't be imported: OSError: $TOKEN",
        'File "broken.py", line 3, in connect',
        'File "syntax.py", line 1',
        "The module `udfs` has no `scor`. Did you mean `score`?",
        "`udfs:number` is of type int, and can't be called",
        "decorated as returning bigint, and `returns` says int",
        "Set `kind: pandas`",
        "Set `deterministic: false`",
        "calls `score` with 2 argument(s)",
    ):
        assert text in outcome.log
    assert "s3cr3t" not in outcome.log


def test_a_missing_interpreter_is_named(run, python, monkeypatch, tmp_path):
    monkeypatch.setenv("RTQ_PYTHON", str(tmp_path / "python3"))
    outcome = run("SELECT f(a) FROM s", python("f = abs", {"f": "INT"}))
    assert outcome.status == 1
    assert "[PYTHON_NOT_FOUND]" in outcome.log


def test_only_preflight_runs_the_code_and_its_errors_are_cut(python, kafka, tmp_path):
    mark = tmp_path / "ran"
    code = f"open({str(mark)!r}, 'w')\nraise ValueError('no model ' * 10_000)"
    functions = {f"f{n}": {"handler": f"m{n}:f", "returns": "INT"} for n in range(12)}
    settings = python("", functions) | {"modules": {f"m{n}": code for n in range(12)}}
    spec = spec_with(settings, "SELECT f0(1) AS constant FROM s")
    query, config, report = tmp_path / "query.yaml", tmp_path / "config", tmp_path / "report"
    query.write_text(json.dumps(manifest(spec)))

    assert rtq("validate", query).returncode == 0
    assert rtq("plan", query, "--partitions", "s=1").returncode == 0
    assert not mark.exists()

    spec |= kafka.connection | {"sources": [json_source("s", kafka.topic(), "a INT")]}
    given = pod_config(spec, tmp_path)
    config.write_text(json.dumps(given))
    assert rtq("preflight", "--config", config, "--report", report).returncode == 0

    assert mark.exists()
    messages = [it["message"] for it in json.loads(report.read_text())["errors"]]
    assert max(len(message.encode()) for message in messages) <= 2000
    errors = {error["field"]: error for error in json.loads(report.read_text())["errors"]}
    assert "ValueError: no model" in errors["spec.python.functions[0].handler"]["message"]
