"""docs/operate/troubleshooting.md against the phases and reasons in the source."""

import re

from testbed.programs import ROOT

PAGE = (ROOT / "docs/operate/troubleshooting.md").read_text()


def found(pattern, *places):
    paths = [ROOT / "crates" / place for place in places]
    files = [file for path in paths for file in ([path] if path.is_file() else path.rglob("*.rs"))]
    return {match for file in files for match in re.findall(pattern, file.read_text())}


def explained(heading):
    """What is in backticks in the first column of a section's tables."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(.*?)`", cell)}


def test_every_phase_is_explained():
    [variants] = found(r"pub enum Phase \{([^}]*)\}", "rtq-api/src/status.rs")
    assert explained("Phases") == set(re.findall(r"^ *(\w+),", variants, re.MULTILINE))


def test_every_reason_of_a_condition_or_an_event_is_explained_and_no_other():
    patterns = [
        r'reason: "(\w+)"',
        r'(?:Health::\w+,|reconciling\(|Event::\w+\()\s*"(\w+)"',
        # A reason beside its message.
        r'\(\s*"((?:[A-Z][a-z]+)+)",\s*(?:format!\(\s*)?"[A-Z]\w* ',
    ]
    reasons = set().union(*(found(pattern, "rtq-operator/src") for pattern in patterns))
    assert explained("Conditions") | explained("Events") == reasons | {"Degraded"}
