//! Follows the roster file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rtq_api::worker::Roster;
use tokio::sync::watch;

/// The kubelet swaps the file through symbolic links, which polling follows.
const POLL: Duration = Duration::from_millis(100);

/// None until the file first holds a roster. One that is then missing or half written changes nothing.
pub fn watch(path: PathBuf) -> watch::Receiver<Option<Roster>> {
    let (sender, receiver) = watch::channel(read(&path));
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(POLL);
            if let roster @ Some(_) = read(&path) {
                sender.send_if_modified(|known| std::mem::replace(known, roster) != *known);
            }
        }
    });
    receiver
}

fn read(path: &Path) -> Option<Roster> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}
