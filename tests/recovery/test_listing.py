"""`rtq checkpoints`."""

import re

import pytest

from testbed.programs import rtq_binary, run


def test_checkpoints_are_listed_with_their_offsets_and_state_sizes(counts):
    workers = counts.start(trigger={"realTime": "5 minutes"})
    counts.send("a", "b", "c")
    counts.expect()
    workers.stop()
    stored = sum(size for path, size in counts.files().items() if path.startswith("state/"))

    first, last = counts.checkpoints()
    assert first["offsets"] == {"events": {counts.source: {"0": 0, "1": 0}}}
    assert last["offsets"] == {"events": {counts.source: {"0": 2, "1": 1}}}
    assert (first["sizeBytes"], last["sizeBytes"]) == (0, stored)
    state = {"sizeBytes": stored, "files": 1, "watermark": None}
    assert last["states"] == {"sql/aggregate-0": state}

    def cells(text):
        return [re.split("  +", line) for line in text.splitlines() if line]

    header = ["CHECKPOINT", "TIME", "STATE", "OFFSETS"]
    summary = ["1", last["time"][:19] + "Z", f"{stored} B", "events=3"]
    assert cells(counts.listing())[::2] == [header, summary]
    assert cells(counts.listing("--id", "1")) == [
        header,
        summary,
        ["SOURCE", "TOPIC", "PARTITION", "NEXT OFFSET"],
        ["events", counts.source, "0", "2"],
        ["events", counts.source, "1", "1"],
        ["STATE", "SIZE", "FILES", "WATERMARK"],
        ["sql/aggregate-0", f"{stored} B", "1", "none"],
    ]
    with pytest.raises(RuntimeError, match=r"exited 1: .*CHECKPOINT_NOT_FOUND"):
        counts.listing("--id", "2")


def test_a_location_with_no_checkpoint_is_an_error_and_is_not_created(tmp_path):
    with pytest.raises(RuntimeError, match=r"exited 1: .*no checkpoint at .*typo"):
        run(rtq_binary(), "checkpoints", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
