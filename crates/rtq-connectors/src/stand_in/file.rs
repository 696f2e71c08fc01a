//! The source behind `--input`: one record value a line, from a file or standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rtq_api::Fault;
use rtq_formats::csv::{FileReader as CsvReader, LineError, line_ending};

use super::file_format::{FileFormat, read_start};
use super::fingerprint::{Fingerprint, rewind, without_ending};
use crate::records::{Backlog, ReaderOutput};
use crate::waker::WakerSlot;
use crate::{Position, Record, Records, Split, SplitReader, Waker, threads};

/// The longest line that is read, without its line ending.
pub const MAX_LINE_BYTES: usize = 16 << 20;

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 4;

/// Opens `path`, or standard input for `-`, as partition 0 of a topic called `name`.
///
/// A record's offset is its line number, counted from 1. Blank lines hold no record. In CSV,
/// a record is a row, whose offset is that of its first line.
pub fn open_file(
    name: &str,
    path: impl AsRef<Path>,
    start: Option<&Position>,
    format: FileFormat,
) -> Result<Box<dyn SplitReader>, Fault> {
    let path = path.as_ref();
    let (label, input) = open_text(path)?;
    let next_offset = start.map_or(1, |position| position.next_offset);
    let stored = start.map_or(Ok(None), |position| Fingerprint::of(position, &label))?;
    let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
    let waker = Arc::new(WakerSlot::default());
    let mut reader = LineReader {
        label,
        is_pipe: path == "-" || !path.is_file(),
        format,
        first_line: stored.map_or(next_offset, |it| it.lines + 1),
        stored,
        read: Fingerprint::default(),
        chunk: Records::default(),
        sender,
        waker: waker.clone(),
    };
    threads::spawn("input", move || {
        let outcome = reader.read(input);
        // The lines before a bad one are still delivered.
        reader.flush();
        reader.send(Message::End(outcome));
    })?;
    let position = Position {
        topic: name.to_owned(),
        partition: 0,
        next_offset,
        topic_id: stored.map(Fingerprint::id),
        state: Default::default(),
    };
    Ok(Box::new(FileReader {
        split: [Split::at(position)],
        backlog: Backlog::default(),
        backlog_end: Fingerprint::default(),
        chunks,
        failure: None,
        paused: false,
        waker,
    }))
}

/// The name of a file, or of standard input for `-`, and its contents as UTF-8.
pub(crate) fn open_text(path: &Path) -> Result<(String, impl Read + Send + use<>), Fault> {
    let (label, input): (String, Box<dyn Read + Send>) = if path == Path::new("-") {
        ("standard input".to_owned(), Box::new(io::stdin()))
    } else {
        let label = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&label, &error))?;
        (label, Box::new(file))
    };
    // Invalid UTF-8 passes through, to be reported as a bad record with its own bytes.
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    Ok((label, text))
}

pub(crate) fn unreadable(label: &str, error: &io::Error) -> Fault {
    Fault::terminal(
        rtq_codes::INPUT_UNREADABLE,
        format!("can't read {label}: {error}"),
    )
}

enum Message {
    /// With the lines up to the end of its last record.
    Chunk(Records, Fingerprint),
    End(Result<(), Fault>),
}

struct LineReader {
    label: String,
    is_pipe: bool,
    format: FileFormat,
    first_line: i64,
    /// What the checkpoint has read.
    stored: Option<Fingerprint>,
    /// The lines up to the end of the last record so far.
    read: Fingerprint,
    chunk: Records,
    sender: SyncSender<Message>,
    waker: Arc<WakerSlot>,
}

impl LineReader {
    fn read(&mut self, text: impl Read) -> Result<(), Fault> {
        let mut input = BufReader::with_capacity(CHUNK_BYTES, text);
        let FileFormat::Csv(fields, options) = &self.format else {
            return self.read_lines(input, b'\n', None);
        };
        let start = read_start(&mut input, self.is_pipe)
            .map_err(|error| unreadable(&self.label, &error))?;
        let text = String::from_utf8_lossy(&start);
        let ending = line_ending(&text, options.dialect.quote);
        let csv = CsvReader::new(fields, options, text.split_inclusive(ending))
            .map_err(|error| self.malformed(error))?;
        let input = BufReader::with_capacity(CHUNK_BYTES, start.chain(input));
        self.read_lines(input, ending as u8, Some(csv))
    }

    fn read_lines(
        &mut self,
        mut input: BufReader<impl Read>,
        ending: u8,
        mut csv: Option<CsvReader>,
    ) -> Result<(), Fault> {
        let mut line = Vec::new();
        let mut seen = Fingerprint::default();
        loop {
            // The next read may wait on a pipe, so what has arrived goes out first.
            let may_wait = !input.buffer().contains(&ending);
            if (may_wait || self.chunk.bytes() >= CHUNK_BYTES) && !self.flush() {
                return Ok(());
            }
            line.clear();
            let length = (&mut input)
                .take((MAX_LINE_BYTES + b"\r\n".len()) as u64)
                .read_until(ending, &mut line)
                .map_err(|error| unreadable(&self.label, &error))?;
            if length == 0 {
                self.check_length(seen.lines)?;
                let finished = csv.as_ref().map_or(Ok(()), CsvReader::finish);
                return finished.map_err(|error| self.malformed(error));
            }
            let (number, value) = (seen.lines + 1, without_ending(&line));
            if value.len() > MAX_LINE_BYTES {
                let message = format!(
                    "line {number} of {} is longer than the limit of {} MiB; put one record on each line",
                    self.label,
                    MAX_LINE_BYTES >> 20
                );
                return Err(Fault::terminal(rtq_codes::INPUT_LINE_TOO_LONG, message));
            }
            seen = self.compare(seen, &line)?;
            let record = match &mut csv {
                Some(csv) => (csv.push(number, &line)).map_err(|error| self.malformed(error))?,
                None => (!value.trim_ascii().is_empty()).then_some((number, value.into())),
            };
            let Some((offset, value)) = record else {
                continue;
            };
            if offset >= self.first_line {
                self.chunk.push(Record {
                    offset,
                    resume_state: Some(&self.read.to_bytes()),
                    value: Some(&value),
                    ..Record::default()
                });
            }
            self.read = seen;
        }
    }

    /// Adds a line to those `before` it. At the last one that the checkpoint has read, they must match.
    fn compare(&mut self, before: Fingerprint, line: &[u8]) -> Result<Fingerprint, Fault> {
        let seen = before.then(line);
        let Some(stored) = (self.stored).filter(|it| it.lines == seen.lines && *it != seen) else {
            return Ok(seen);
        };
        match stored.part_of(before, line) {
            Some(part) if self.format.is_cut_short(part) => self.first_line = seen.lines,
            Some(_) => return Err(stored.half_written(&self.label)),
            None => return Err(stored.mismatch(&self.label)),
        }
        Ok(seen)
    }

    fn malformed(&self, (line, reason): LineError) -> Fault {
        let message = format!("can't read line {line} of {}: {reason}", self.label);
        Fault::terminal(rtq_codes::INPUT_UNREADABLE, message)
    }

    fn check_length(&self, lines: i64) -> Result<(), Fault> {
        let already_read = self.first_line - 1;
        if lines >= already_read {
            return Ok(());
        }
        let message = format!(
            "{} has {lines} lines, but the checkpoint has read {already_read}; \
             give the same input with lines added, or use a new checkpoint folder",
            self.label
        );
        Err(Fault::terminal(
            rtq_codes::INPUT_SHORTER_THAN_CHECKPOINT,
            message,
        ))
    }

    /// Returns false once the source has been dropped.
    fn flush(&mut self) -> bool {
        let chunk = std::mem::take(&mut self.chunk);
        chunk.is_empty() || self.send(Message::Chunk(chunk, self.read))
    }

    fn send(&self, message: Message) -> bool {
        let sent = self.sender.send(message).is_ok();
        self.waker.wake();
        sent
    }
}

struct FileReader {
    split: [Split; 1],
    backlog: Backlog,
    backlog_end: Fingerprint,
    chunks: Receiver<Message>,
    failure: Option<Fault>,
    paused: bool,
    waker: Arc<WakerSlot>,
}

impl SplitReader for FileReader {
    fn poll(&mut self, batch: &mut ReaderOutput<'_>) -> Result<bool, Fault> {
        if let Some(fault) = &self.failure {
            return Err(fault.clone());
        }
        let [split] = &mut self.split;
        if self.paused || split.finished {
            return Ok(false);
        }
        loop {
            if let Some(next_offset) = self.backlog.serve(batch) {
                let read = self
                    .backlog
                    .peek()
                    .and_then(|next| Fingerprint::before(&next));
                split.position.next_offset = next_offset;
                split.position.topic_id = Some(read.unwrap_or(self.backlog_end).id());
            }
            if !self.backlog.is_empty() {
                return Ok(true);
            }
            match self.chunks.try_recv() {
                Ok(Message::Chunk(chunk, end)) => {
                    (self.backlog, self.backlog_end) = (Backlog::new(chunk), end);
                }
                Ok(Message::End(Ok(()))) => {
                    split.finished = true;
                    split.drained = true;
                    split.lag = Some(0);
                    return Ok(false);
                }
                // Raised by the next poll, so that this one's records are processed.
                Ok(Message::End(Err(fault))) => {
                    self.failure = Some(fault);
                    return Ok(true);
                }
                Err(TryRecvError::Empty) => return Ok(false),
                Err(TryRecvError::Disconnected) => {
                    let error = io::Error::other("its reader stopped");
                    return Err(unreadable(&split.position.topic, &error));
                }
            }
        }
    }

    fn splits(&self) -> &[Split] {
        &self.split
    }

    fn set_paused(&mut self, _split: usize, paused: bool) {
        if std::mem::replace(&mut self.paused, paused) && !paused {
            self.waker.wake();
        }
    }

    fn snapshot(&self, _split: usize, unread: &[Record<'_>]) -> Position {
        rewind(&self.split[0].position, unread)
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker);
    }
}
