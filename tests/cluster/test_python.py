"""Python from a ConfigMap, in the image that the operator picks for it."""

import pytest

from testbed.cluster import core_object
from testbed.manifests import json_sink, json_source

pytestmark = pytest.mark.concurrent

RULES = """
import tempfile

def double(a):
    with tempfile.TemporaryFile():
        return 2 * a
"""


def test_preflight_refuses_code_that_cannot_be_imported_and_an_edit_runs_it(
    cluster, namespace, kafka
):
    tag = cluster.load_image(python=True)
    files = {"rules.py": RULES, "broken.py": "import rules\nimport absent"}
    cluster.apply(core_object("ConfigMap", "code", data=files), namespace=namespace.name)
    source, sink = kafka.topic(), kafka.topic()

    def python(handler):
        function = {"name": "twice", "handler": handler, "returns": "INT"}
        return {"python": {"configMap": "code", "functions": [function]}}

    spec = {
        "sources": [json_source("s", source, "a INT")],
        "sql": "SELECT twice(a) AS a FROM s",
        "sink": json_sink(sink),
    }
    query = namespace.apply(spec | python("broken:double"))
    [error] = query.await_status("an error", lambda it: it.get("validationErrors"))[
        "validationErrors"
    ]
    assert error["code"] == "PYTHON_IMPORT_ERROR"
    assert 'broken.py", line 2, in <module>\n    import absent' in error["message"]

    query.edit(python("rules:double"))
    query.await_phase("Running")
    kafka.produce(source, [{"a": 21}])
    assert kafka.reader(sink).read(1).rows == [{"a": 42}]
    [container] = query.workers()[0]["spec"]["containers"]
    assert container["image"].endswith(tag)
    assert container["resources"]["limits"]["memory"] == str((256 + 128) << 20)
