"""docs/internals/architecture.md and CONTRIBUTING.md against the tree that they describe."""

import re
import tomllib

import pytest

from testbed.programs import ROOT


def test_every_crate_is_listed_below_those_that_it_depends_on():
    page = (ROOT / "docs/internals/architecture.md").read_text()
    listed = re.findall(r"^\| `(rtq[\w-]*)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(crate.name for crate in (ROOT / "crates").iterdir())
    for index, name in enumerate(listed):
        package = tomllib.loads((ROOT / "crates" / name / "Cargo.toml").read_text())
        assert package.get("dependencies", {}).keys() & listed[index:] == set(), name


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "docs/internals/architecture.md"])
def test_every_path_that_a_page_names_exists(name):
    page = (ROOT / name).read_text()
    paths = re.findall(r"`([a-z][\w-]*/[\w./-]*)`", page)
    assert paths
    bases = [ROOT, ROOT / "crates"]
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []


def test_the_engine_names_no_connector():
    name = re.compile(r"kafka|kinesis|postgres|foreach|console|shard|stand_in", re.IGNORECASE)
    files = list((ROOT / "crates/rtq-engine/src").rglob("*.rs"))
    assert files
    assert [(file.name, *name.findall(file.read_text())) for file in files] == [
        (file.name,) for file in files
    ]


def test_the_code_that_contributing_shows_is_code_that_is_compiled():
    def squeeze(text):
        return "".join(text.split())

    blocks = re.findall(r"```rust\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    code = squeeze("".join(file.read_text() for file in (ROOT / "crates").rglob("*.rs")))
    assert blocks
    assert [block for block in blocks if squeeze(block) not in code] == []
