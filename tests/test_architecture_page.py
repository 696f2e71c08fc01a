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
        assert package["dependencies"].keys() & listed[index:] == set(), name


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "docs/internals/architecture.md"])
def test_every_path_that_a_page_names_exists(name):
    page = (ROOT / name).read_text()
    paths = re.findall(r"`([a-z][\w-]*/[\w./-]*)`", page)
    assert paths
    bases = [ROOT, ROOT / "crates"]
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []
