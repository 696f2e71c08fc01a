"""Prints the tables of a file of samples from bench/run, or publishes them in the docs."""

import argparse
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from comparison.plot import draw
from comparison.samples import DEFAULT_FILE, Samples
from comparison.tables import document, headline, sections
from testbed.programs import ROOT

PUBLISHED = ROOT / "bench" / "comparison" / "published.jsonl"
MARKED = re.compile(r"(<!-- bench/report: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def fill(page: Path, texts: Mapping[str, str]) -> None:
    """Replaces what is between each pair of marks."""
    filled = MARKED.sub(lambda it: f"{it[1]}\n{texts[it[2]]}\n\n{it[3]}", page.read_text())
    page.write_text(filled)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/report", description=__doc__)
    add = parser.add_argument
    add("samples", type=Path, nargs="?", default=DEFAULT_FILE, help="default: the last run's")
    add("--plot", type=Path, metavar="FILE", help="draw the plot here, as .svg or .png")
    add("--publish", action="store_true", help="rewrite the figures in README.md and docs/")
    options = parser.parse_args()
    if not options.samples.is_file():
        parser.error(f"there is no {options.samples}; bench/run writes it")

    samples = Samples(options.samples)
    if options.plot:
        draw(samples, options.plot)
    if not options.publish:
        print(document(samples))
        return
    draw(samples, ROOT / "docs" / "latency.svg")
    texts = {name: text or "Not measured." for name, text in sections(samples).items()}
    for page in ("README.md", "docs/benchmarks.md"):
        fill(ROOT / page, texts | {"headline": headline(samples)})
    if options.samples.resolve() != PUBLISHED:
        shutil.copyfile(options.samples, PUBLISHED)


if __name__ == "__main__":
    main()
