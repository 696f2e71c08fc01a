//! The worked example of a sink in CONTRIBUTING.md. It writes each row exactly once, as files of
//! JSON Lines in a folder.
//!
//! A worker stages each epoch's rows in a hidden file. Its path is the committable, and the committer
//! renames the file once the checkpoint is stored. What a failed attempt staged is never renamed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use rtq_api::Fault;
use rtq_connectors::{Committable, Committer, Sink, SinkEvent, SinkWriter, Stored, Waker};
use rtq_formats::{Zone, json};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub struct FolderSink(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Staged {
    folder: PathBuf,
    /// Until the file is committed, it has a dot in front.
    name: String,
}

impl Stored for Staged {
    const KEY: &'static str = "stagedFile";
}

impl Sink for FolderSink {
    fn check(&self) -> Result<(), Fault> {
        fs::read_dir(&self.0).map(drop).map_err(write_failed)
    }

    fn writer(&self, _worker: usize, memory_bytes: u64) -> Result<Arc<dyn SinkWriter>, Fault> {
        let (requests, queue) = mpsc::channel();
        let shared = Arc::new(Shared::default());
        let (folder, theirs) = (self.0.clone(), shared.clone());
        std::thread::spawn(move || {
            if let Err(error) = stage(&folder, &queue, &theirs) {
                theirs.update(|state| state.events.push(SinkEvent::Failed(write_failed(error))));
            }
        });
        Ok(Arc::new(FolderWriter {
            requests,
            shared,
            memory_bytes: memory_bytes as usize,
        }))
    }

    fn committer(&self) -> Result<Option<Box<dyn Committer>>, Fault> {
        Ok(Some(Box::new(self.clone())))
    }
}

impl Committer for FolderSink {
    fn commit(&mut self, _epoch: u64, committables: &[Committable]) -> Result<(), Fault> {
        for committable in committables {
            let Some(Staged { folder, name }) = committable.read()? else {
                continue;
            };
            match fs::rename(folder.join(format!(".{name}")), folder.join(name)) {
                // An earlier call has committed it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                renamed => {
                    (renamed.and_then(|()| File::open(folder)?.sync_all())).map_err(write_failed)?
                }
            }
        }
        Ok(())
    }
}

/// No method of a writer may wait for I/O, so it sends these to a thread.
enum Request {
    Write(u64, RecordBatch),
    Prepare(u64),
}

struct FolderWriter {
    requests: mpsc::Sender<Request>,
    shared: Arc<Shared>,
    memory_bytes: usize,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    waker: OnceLock<Waker>,
}

#[derive(Default)]
struct State {
    queued_bytes: usize,
    /// The last epoch that the thread was asked to prepare, and its answer.
    preparing: Option<u64>,
    prepared: Option<Vec<Committable>>,
    events: Vec<SinkEvent>,
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.waker.get().into_iter().for_each(|wake| wake());
    }
}

impl SinkWriter for FolderWriter {
    fn write(&self, epoch: u64, rows: &RecordBatch) {
        self.shared.state.lock().queued_bytes += rows.get_array_memory_size();
        // The thread is gone only after it has reported a failure.
        let _ = self.requests.send(Request::Write(epoch, rows.clone()));
    }

    fn is_full(&self) -> bool {
        self.shared.state.lock().queued_bytes >= self.memory_bytes
    }

    fn prepare(&self, epoch: u64) -> Option<Vec<Committable>> {
        let mut state = self.shared.state.lock();
        if state.preparing.replace(epoch) != Some(epoch) {
            let _ = self.requests.send(Request::Prepare(epoch));
        }
        state.prepared.take()
    }

    fn take_events(&self) -> Vec<SinkEvent> {
        std::mem::take(&mut self.shared.state.lock().events)
    }

    fn set_waker(&self, waker: Waker) {
        self.shared.waker.get_or_init(|| waker);
    }
}

fn stage(folder: &Path, queue: &mpsc::Receiver<Request>, shared: &Shared) -> io::Result<()> {
    let encoder = json::Encoder::new(&Zone::utc());
    // By epoch, as the rows of two can interleave.
    let mut files: BTreeMap<u64, (Staged, File)> = BTreeMap::new();
    for request in queue {
        match request {
            Request::Write(epoch, rows) => {
                let (_, file) = match files.entry(epoch) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        let name = format!("{epoch}-{}.jsonl", uuid::Uuid::new_v4());
                        let file = File::create(folder.join(format!(".{name}")))?;
                        entry.insert((
                            Staged {
                                folder: folder.into(),
                                name,
                            },
                            file,
                        ))
                    }
                };
                let (encoded, mut text) = (encoder.rows(&rows), Vec::new());
                for row in 0..rows.num_rows() {
                    encoded.write(row, &mut text);
                    text.push(b'\n');
                }
                file.write_all(&text)?;
                shared.update(|state| state.queued_bytes -= rows.get_array_memory_size());
            }
            Request::Prepare(epoch) => {
                let mut committables = Vec::new();
                if let Some((staged, file)) = files.remove(&epoch) {
                    file.sync_all()?;
                    File::open(folder)?.sync_all()?;
                    committables.push(Committable::of(&staged));
                }
                shared.update(|state| state.prepared = Some(committables));
            }
        }
    }
    Ok(())
}

fn write_failed(error: io::Error) -> Fault {
    Fault::outage(
        "OUTPUT_WRITE_FAILED",
        format!("can't write the output: {error}"),
    )
}
