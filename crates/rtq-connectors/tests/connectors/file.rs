//! The source behind `--input`.

use std::io::Write;

use rtq_connectors::Position;
use rtq_connectors::stand_in::FileFormat;
use rtq_connectors::stand_in::{MAX_LINE_BYTES, open_file};
use tempfile::NamedTempFile;

use crate::driver::Reader;

fn open(contents: &[u8], start: Option<&Position>) -> Reader {
    open_as(FileFormat::Lines, contents, start)
}

fn open_as(format: FileFormat, contents: &[u8], start: Option<&Position>) -> Reader {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents).unwrap();
    Reader::new(open_file("s", file.path(), start, format).unwrap())
}

fn read_all(contents: &[u8], start: Option<&Position>) -> Reader {
    let mut reader = open(contents, start);
    reader
        .read_until(|_, partitions| partitions[0].finished)
        .unwrap();
    reader
}

fn position_after(contents: &[u8]) -> Position {
    read_all(contents, None).source.splits()[0].position.clone()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}a\r\né\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for contents in [
        "a\né\n",
        "a\né",
        "\u{feff}a\r\né\r\n",
        "\n\na\n \t\r\né\n\n",
    ] {
        assert_eq!(
            read_all(contents.as_bytes(), None).values(),
            ["a", "é"],
            "{contents:?}"
        );
    }
    assert_eq!(read_all(&utf16, None).values(), ["a", "é"]);
    assert!(read_all(b"", None).records.is_empty());
}

#[test]
fn a_record_has_its_line_number_its_own_bytes_and_no_timestamp() {
    let reader = read_all(b"a\n\n\xff\xfe\n", None);
    assert_eq!(reader.offsets(0), [1, 3]);
    assert_eq!(reader.records.get(1).value, Some(&b"\xff\xfe"[..]));
    assert_eq!(reader.records.get(1).timestamp_ms, None);
}

#[test]
fn a_file_larger_than_the_read_ahead_comes_whole_and_in_order() {
    let lines: Vec<_> = (0..100_000)
        .map(|number| format!("line {number}"))
        .collect();
    assert_eq!(read_all(lines.join("\n").as_bytes(), None).values(), lines);
}

#[test]
fn a_second_run_goes_on_after_the_lines_already_read() {
    let position = position_after(b"a\nb");
    assert_eq!(read_all(b"a\nb\nc\n", Some(&position)).values(), ["c"]);
    assert!(read_all(b"a\nb", Some(&position)).records.is_empty());
}

#[test]
fn a_file_shorter_than_the_stored_position_is_an_error() {
    let fault = open(b"a\nb\n", Some(&position_after(b"a\nb\nc\n"))).read_to_fault();
    assert_eq!(fault.code, "INPUT_SHORTER_THAN_CHECKPOINT");
    assert!(
        fault
            .message
            .contains("has 2 lines, but the checkpoint has read 3"),
        "{fault}"
    );
}

#[test]
fn a_file_that_begins_otherwise_is_refused_before_any_record() {
    let position = position_after(b"a\nb\nc\n");
    assert_eq!(
        read_all(b"a\r\nb\r\nc\r\nd", Some(&position)).values(),
        ["d"]
    );
    for other in [
        "x\nb\nc\nd\n",
        "b\na\nc\nd\n",
        "\na\nb\nc\nd\n",
        "a\nb\nx\n",
    ] {
        let mut reader = open(other.as_bytes(), Some(&position));
        assert_eq!(reader.read_to_fault().code, "INPUT_CHANGED", "{other:?}");
        assert!(reader.records.is_empty());
    }
}

#[test]
fn a_position_that_was_moved_back_covers_only_the_lines_before_it() {
    let reader = read_all(b"a\nbad\n", None);
    let position = reader.source.snapshot(0, &[reader.records.get(1)]);
    assert_eq!(read_all(b"a\ngood\n", Some(&position)).values(), ["good"]);
    assert_eq!(
        open(b"x\nbad\n", Some(&position)).read_to_fault().code,
        "INPUT_CHANGED"
    );
}

#[test]
fn a_half_written_line_is_read_again_if_it_was_no_row_and_refused_if_it_may_have_been() {
    let position = position_after(b"{}\n{\"v\":12");
    let whole = b"{}\n{\"v\":1234}\n";
    let mut reader = open_as(FileFormat::Json, whole, Some(&position));
    reader.read_until(|_, it| it[0].finished).unwrap();
    assert_eq!(reader.values(), ["{\"v\":1234}"]);

    let fault = open(whole, Some(&position)).read_to_fault();
    assert!(fault.message.contains("only half written"), "{fault}");
}

#[test]
fn a_position_with_no_fingerprint_still_serves_and_a_topics_does_not() {
    let mut position = Position {
        topic_id: None,
        ..position_after(b"a\n")
    };
    assert_eq!(read_all(b"a\nb\n", Some(&position)).values(), ["b"]);
    position.topic_id = Some("8CMzWm1dQWu2Tn3aYbRlqg".to_owned());
    let refusal = open_file("s", "/dev/null", Some(&position), FileFormat::Lines).err();
    assert_eq!(refusal.unwrap().code, "INPUT_CHANGED");
}

#[test]
fn a_line_past_the_limit_is_refused_after_the_lines_before_it() {
    let longest = "x".repeat(MAX_LINE_BYTES);
    let mut reader = open(format!("{longest}\r\n{longest}x\nb\n").as_bytes(), None);
    let fault = reader.read_to_fault();
    assert_eq!(fault.code, "INPUT_LINE_TOO_LONG");
    assert!(fault.message.starts_with("line 2 "), "{fault}");
    assert_eq!(reader.offsets(0), [1]);
}

#[test]
fn a_missing_file_and_a_folder_are_errors_that_name_them() {
    let folder = tempfile::tempdir().unwrap();
    let missing = open_file("s", folder.path().join("absent"), None, FileFormat::Lines)
        .err()
        .unwrap();
    assert!(missing.message.contains("absent"), "{missing}");
    let fault = Reader::new(open_file("s", folder.path(), None, FileFormat::Lines).unwrap())
        .read_to_fault();
    assert_eq!(fault.code, "INPUT_UNREADABLE");
}
