"""The constants of crates/rtq-codes as a page of error codes, in Markdown."""

import re
from dataclasses import dataclass
from pathlib import Path

from testbed.programs import ROOT

SOURCE = ROOT / "crates/rtq-codes/src"
CONSTANT = re.compile(r'((?:^///.*\n)*)^pub const (\w+): &str =\s+"(.*)";', re.MULTILINE)
DESCRIPTION = re.compile(r"\(([a-z, ]+)\) (.+\.)")

KINDS = {
    "spec": "rtq refuses the query, or the edit. The code is in `status.validationErrors`.",
    "warning": "The query runs, but may not do what you want.",
    "retried": "The query returns to its last checkpoint and tries again, for as long as it takes. "
    "Once you remove the cause, it goes on by itself. The code is in `status.lastError`.",
    "fatal": "The query stays `Failed` until you edit or restart it. "
    "The code is in `status.lastError`.",
    "row": "One row is a [bad record](../queries/bad-records.md). "
    "It goes to the dead-letter topic, or fails the query if there is none.",
    "internal": "rtq handles the error itself, and you don't see it.",
}

INTRODUCTION = """# Error codes

Every error and warning of rtq has a code. To see the code of a query's last error, run:

```sh
kubectl get rtq my-query -o jsonpath='{.status.lastError}'
```

Then search this page for the code. If you have a symptom but no code, start from
[Troubleshooting](../operate/troubleshooting.md).

A code's kind says what happens to the query:

| Kind | What happens |
|---|---|"""

PREFLIGHT = """
Before a new or edited query starts, a preflight pod checks its connections. An error that this
check finds, of whatever kind, is shown in `status.validationErrors` until a later check passes.

The codes are grouped by topic:
"""


@dataclass(frozen=True)
class Code:
    constant: str
    text: str
    kinds: list[str]
    description: str


@dataclass(frozen=True)
class Topic:
    title: str
    introduction: str
    codes: list[Code]


def read_code(comment: str, constant: str, text: str) -> Code:
    if constant != text.replace(".", "_"):
        raise ValueError(f"{constant} must be named as its code is, with `_` for a `.`")
    match = DESCRIPTION.fullmatch(" ".join(line[3:].strip() for line in comment.splitlines()))
    if not match or not KINDS.keys() >= set(match[1].split(", ")):
        raise ValueError(f"{constant} needs a comment `(kind) Sentences.`, of kinds {[*KINDS]}")
    return Code(constant, text, match[1].split(", "), match[2])


def read_topic(file: Path) -> Topic:
    source = file.read_text()
    title, *introduction = re.findall(r"^//! (.+)", source, re.MULTILINE)
    codes = [read_code(*parts) for parts in CONSTANT.findall(source)]
    if len(codes) != source.count("pub const "):
        raise ValueError(f'each constant of {file.name} must be `pub const NAME: &str = "CODE";`')
    return Topic(title.removeprefix("# "), "\n".join(introduction), codes)


def topics() -> list[Topic]:
    found = [read_topic(file) for file in SOURCE.glob("*.rs") if file.name != "lib.rs"]
    return sorted(found, key=lambda topic: topic.title.lower())


def errors_page() -> str:
    listed = topics()
    lines = [INTRODUCTION, *(f"| {kind} | {effect} |" for kind, effect in KINDS.items()), PREFLIGHT]
    for topic in listed:
        anchor = re.sub(r"[^\w -]", "", topic.title).lower().replace(" ", "-")
        lines.append(f"- [{topic.title}](#{anchor})")
    for topic in listed:
        lines.append(f"\n## {topic.title}\n\n{topic.introduction}\n")
        lines.append("| Code | Kind | What it means, and what to do |\n|---|---|---|")
        for code in sorted(topic.codes, key=lambda code: code.text):
            description = code.description.replace("|", r"\|")
            lines.append(f"| `{code.text}` | {' or '.join(code.kinds)} | {description} |")
    return "\n".join(lines) + "\n"
