"""The CRD as a reference of its fields, in Markdown."""

from collections.abc import Iterator

from testbed.manifests import Json

INTRODUCTION = """# The RealTimeQuery resource

`apiVersion: rtq.dev/v1alpha1`, `kind: RealTimeQuery`, short name `rtq`, namespaced.
`kubectl explain rtq.spec` shows the same descriptions.

Durations read as Spark's (`5 minutes`) or as Kubernetes' (`5m`, `250ms`). The API server enforces
the rules under each table. Every other mistake appears in `status.validationErrors`, and in the
output of `rtq validate`. [Error codes](errors.md) explains each of them.
"""


def is_kubernetes_type(path: str) -> bool:
    """Kubernetes documents these itself."""
    return path.startswith(("spec.pod.", "status.conditions"))


def type_name(schema: Json) -> str:
    if schema.get("x-kubernetes-int-or-string"):
        return "integer or string"
    if "items" in schema:
        return f"list of {type_name(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map of {type_name(schema['additionalProperties'])}"
    return "time" if schema.get("format") == "date-time" else str(schema.get("type", "any"))


def section(path: str, description: str, schema: Json) -> Iterator[str]:
    yield f"{'###' if '.' in path else '##'} `{path}`\n\n{description}\n"
    yield "| Field | Type | Meaning |\n|---|---|---|"
    fields = sorted(schema["properties"].items())
    for name, field in fields:
        is_required = path.startswith("spec") and name in schema.get("required", [])
        kind = type_name(field) + (", required" if is_required else "")
        yield f"| `{name}` | {kind} | {field['description']} |"
    yield ""
    for rule in schema.get("x-kubernetes-validations", []):
        yield f"Rule: {rule['message']}.\n"
    for name, field in fields:
        inner_path = f"{path}.{name}" + ("[]" if "items" in field else "")
        inner = field.get("items", field)
        if inner.get("properties") and not is_kubernetes_type(inner_path):
            yield from section(inner_path, field["description"], inner)


def reference(definition: Json) -> str:
    [version] = definition["versions"]
    lines = [INTRODUCTION]
    for name in ("spec", "status"):
        schema = version["schema"]["openAPIV3Schema"]["properties"][name]
        lines += section(name, schema["description"], schema)
    return "\n".join(lines)
