//! The file of `--output`, for a run that keeps checkpoints.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

const BLOCK_BYTES: u64 = 64 << 10;

/// Opens the file to add rows to those of earlier runs.
pub fn append_to(path: &Path) -> io::Result<Box<dyn Write + Send>> {
    let file = OpenOptions::new().create(true).append(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(Box::new(file));
    }
    end_last_line(&file, &mut File::open(path)?)?;
    Ok(Box::new(Synced(file)))
}

/// A run that was cut off may have left half a row. No checkpoint covers that row, so it comes again.
fn end_last_line(mut output: &File, contents: &mut File) -> io::Result<()> {
    let length = contents.metadata()?.len();
    let start = start_of_last_line(contents, length)?;
    if start == length {
        return Ok(());
    }
    let mut first = [0];
    contents.read_exact_at(&mut first, start)?;
    contents.seek(SeekFrom::Start(start))?;
    let line = BufReader::new(contents.take(length - start));
    if first == *b"{" && serde_json::from_reader::<_, serde::de::IgnoredAny>(line).is_err() {
        tracing::info!("removing the half row that an earlier run left in the output");
        return output.set_len(start);
    }
    output.write_all(b"\n")
}

fn start_of_last_line(file: &File, mut end: u64) -> io::Result<u64> {
    while end > 0 {
        let start = end.saturating_sub(BLOCK_BYTES);
        let mut block = vec![0; (end - start) as usize];
        file.read_exact_at(&mut block, start)?;
        if let Some(ending) = block.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + ending as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

/// Checkpoints are synced, so the rows that they cover must be too.
struct Synced(File);

impl Write for Synced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.sync_data()
    }
}
