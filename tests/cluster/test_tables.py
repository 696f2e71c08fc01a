"""Tables from a ConfigMap and from S3, and a refresh that goes wrong."""

import pytest

from testbed.cluster import core_object
from testbed.health import judge
from testbed.manifests import json_sink, json_source, unique
from testbed.query import condition_of

pytestmark = pytest.mark.concurrent


def test_a_table_that_cannot_be_refreshed_keeps_its_last_good_copy_and_shows_as_degraded(
    cluster, namespace, kafka, s3, tmp_path
):
    url, file = f"s3://rtq/{unique('prices')}.json", tmp_path / "prices.json"

    def publish(text):
        file.write_text(text)
        s3.upload(url, file)

    publish('[{"id": 1, "price": 10}]')
    names = core_object("ConfigMap", "names", data={"rows": "id,name\n1,tea\n"})
    cluster.apply(names, namespace=namespace.name)
    source, sink = kafka.topic(), kafka.topic()
    query = namespace.apply(
        {
            "sources": [json_source("orders", source, "id INT")],
            "tables": [
                {
                    "name": "names",
                    "schema": "id INT, name STRING",
                    "format": "csv",
                    "configMapKeyRef": {"name": "names", "key": "rows"},
                },
                {
                    "name": "prices",
                    "schema": "id INT, price INT",
                    "format": "json",
                    "url": url,
                    "options": s3.options,
                    "refresh": "1 second",
                },
            ],
            "sql": "SELECT name, price FROM orders JOIN names USING (id) JOIN prices USING (id)",
            "sink": json_sink(sink),
        }
    )
    query.await_phase("Running")
    output = kafka.reader(sink)

    def order():
        kafka.produce(source, [{"id": 1}])
        return output.read(len(output.messages) + 1).rows[-1]

    def await_degraded(status, text=""):
        def shown(it):
            condition = condition_of(it, "Degraded")
            return condition["status"] == status and text in condition["message"]

        assert query.await_status(f"Degraded={status}", shown)["phase"] == "Running"

    assert order() == {"name": "tea", "price": 10}

    publish('[{"id": 1, "price": 20}, {"id"')
    await_degraded("True", "`prices`")
    [(kstatus, argocd)] = judge([query.get()])
    assert (kstatus["status"], argocd["status"]) == ("Current", "Degraded")
    assert "`prices`" in argocd["message"]
    assert order() == {"name": "tea", "price": 10}

    s3.delete(url)
    await_degraded("True", "no object")
    assert order() == {"name": "tea", "price": 10}

    publish('[{"id": 1, "price": 30}]')
    await_degraded("False")
    assert order() == {"name": "tea", "price": 30}
