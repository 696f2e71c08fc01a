"""No two modules of a crate import each other, directly or through others.

The rule holds among the children of each module: of a crate's root, and of each folder. A child may
use what its parent defines, and a parent what its children define.
"""

import graphlib
import re

import pytest

from testbed.programs import ROOT

CRATES = sorted(crate.name for crate in (ROOT / "crates").iterdir())
NOT_CODE = re.compile(
    r"""//[^\n]*|r(#*)".*?"\1(?<!\wr")|'(?:\\.|[^\\'])'|"(?:\\.|[^"\\])*\"""", re.S
)
TOKEN = re.compile(r"\w+|::|\S")


def read_modules(src):
    """Each module's tokens, by its path from the crate's root. Unit tests are left out."""
    modules = {}
    for file in src.rglob("*.rs"):
        path = file.relative_to(src).with_suffix("").parts
        if path[-1] in ("mod", "lib", "main"):
            path = path[:-1]
        if "tests" not in path:
            code = NOT_CODE.sub(" ", file.read_text()).split("#[cfg(test)]")[0]
            modules[path] = modules.get(path, []) + TOKEN.findall(code)
    return modules


def read_tree(tokens, at, prefix=()):
    """The paths of `a::{b, c::d as e}` with the names that they get, and where the tree ends."""
    if tokens[at] == "{":
        paths = []
        while tokens[at] != "}" and tokens[at + 1] != "}":
            found, at = read_tree(tokens, at + 1, prefix)
            paths += found
        return paths, at + (1 if tokens[at] == "}" else 2)
    path = prefix if tokens[at] == "self" and prefix else (*prefix, tokens[at])
    if tokens[at + 1] == "::" and tokens[at + 2] != "<":
        return read_tree(tokens, at + 2, path)
    if tokens[at + 1] == "as":
        return [(path, tokens[at + 2])], at + 3
    return [(path, path[-1])], at + 1


def paths_in(module, modules):
    """Each path into the crate that the module names, made absolute, with the name that it gets."""
    tokens = [*modules[module], ";", ";"]
    for at, token in enumerate(tokens[:-2]):
        is_local = token in ("crate", "super", "self") or (*module, token) in modules
        if is_local and tokens[at + 1] == "::" and tokens[at - 1] != "::":
            for path, name in read_tree(tokens, at)[0]:
                absolute = list(module)
                for part in path:
                    if part == "crate":
                        absolute.clear()
                    elif part == "super":
                        absolute.pop()
                    elif part != "self":
                        absolute.append(part)
                yield tuple(absolute), name


def find_cycle(src):
    modules = read_modules(src)
    named = {module: list(paths_in(module, modules)) for module in modules}

    def home(path):
        """The module that defines the item, behind any re-export."""
        depth = max(n for n in range(len(path) + 1) if path[:n] in modules)
        module, rest = path[:depth], path[depth:]
        for target, name in named[module] if rest else ():
            if name == rest[0] and target[:depth] == module and target != path[: depth + 1]:
                return home(target)
        return module

    imports = {}
    for module, paths in named.items():
        for target in (home(path) for path, _ in paths):
            pairs = zip(module, target, strict=False)
            depth = next((n + 1 for n, (a, b) in enumerate(pairs) if a != b), None)
            if depth:
                imports.setdefault(module[:depth], set()).add(target[:depth])
    try:
        graphlib.TopologicalSorter({k: sorted(v) for k, v in sorted(imports.items())}).prepare()
    except graphlib.CycleError as error:
        return " imports ".join("::".join(module) for module in reversed(error.args[1]))
    return None


@pytest.mark.parametrize("crate", CRATES)
def test_a_crate_has_no_import_cycle(crate):
    assert find_cycle(ROOT / "crates" / crate / "src") is None


@pytest.mark.parametrize(
    ("files", "cycle"),
    [
        ({"a.rs": "use crate::b::B;", "b.rs": "fn f() { crate::a::g() }"}, "a imports b imports a"),
        (
            {
                "lib.rs": "pub use a::{X as A};",
                "a.rs": "use super::b;",
                "b.rs": "use crate::{A, };",
            },
            "a imports b imports a",
        ),
        (
            {"a/mod.rs": "", "a/x.rs": "use super::y::Y;", "a/y.rs": "use crate::a::{x::{self}};"},
            "a::x imports a::y imports a::x",
        ),
        ({"a.rs": "use crate::b::B;", "b.rs": '// crate::a::A\nconst A: &str = "crate::a";'}, None),
    ],
)
def test_a_cycle_is_found_however_it_is_written(tmp_path, files, cycle):
    for name, text in ({"lib.rs": ""} | files).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert find_cycle(tmp_path) == cycle
