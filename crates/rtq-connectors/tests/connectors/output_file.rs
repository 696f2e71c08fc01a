//! The file of `--output`, when a run goes on from a checkpoint.

use std::io::Write;

use rtq_connectors::stand_in::append_to;

#[test]
fn half_a_row_is_removed_and_any_other_last_line_is_ended() {
    let long = format!("{{}}\n{{\"k\":\"{}", "é".repeat(100_000));
    let cases: [(&[u8], _); 6] = [
        (b"", ""),
        (b"{}\n", "{}\n"),
        (b"{\"k", ""),
        (&long.as_bytes()[..long.len() - 1], "{}\n"),
        (b"{}\n{\"k\":1}", "{}\n{\"k\":1}\n"),
        (b"my notes", "my notes\n"),
    ];
    for (before, kept) in cases {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, before).unwrap();
        let mut output = append_to(file.path()).unwrap();
        output.write_all(b"{\"new\":1}\n").unwrap();
        output.flush().unwrap();
        let after = std::fs::read_to_string(&file).unwrap();
        assert_eq!(after, format!("{kept}{{\"new\":1}}\n"));
    }
}
