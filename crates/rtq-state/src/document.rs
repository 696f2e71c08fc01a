//! The envelope of every file but state parts: a line with a version and a checksum, then JSON.

use bytes::Bytes;
use object_store::path::Path;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::objects::Objects;
use crate::{Result, StateError};

const VERSION: &str = "1";

pub(crate) fn encode(value: &impl Serialize) -> Bytes {
    let json = serde_json::to_string(value).expect("documents have only string keys");
    with_checksum(&format!("{VERSION}\n{json}\n")).into()
}

/// The checksum covers the version, so that damage is never mistaken for a later release.
fn with_checksum(content: &str) -> String {
    format!("rtq {:08x} {content}", crc32fast::hash(content.as_bytes()))
}

pub(crate) async fn read<T: DeserializeOwned>(objects: &Objects, path: &Path) -> Result<Option<T>> {
    let Some(bytes) = objects.get(path).await? else {
        return Ok(None);
    };
    let checked = str::from_utf8(&bytes).ok().and_then(|text| {
        let content = text.splitn(3, ' ').nth(2)?;
        content
            .split_once('\n')
            .filter(|_| with_checksum(content) == text)
    });
    match checked {
        None => Err(objects.corrupt(path, "its checksum is wrong")),
        Some((VERSION, json)) => serde_json::from_str(json)
            .map_err(|_| objects.corrupt(path, "it is another kind of file")),
        Some(_) => Err(StateError::UnsupportedVersion {
            file: objects.url(path),
        }),
    }
}

/// As `read`, with `None` for a damaged file too.
pub(crate) async fn read_if_valid<T: DeserializeOwned>(
    objects: &Objects,
    path: &Path,
) -> Result<Option<T>> {
    match read(objects, path).await {
        Err(error) if error.is_damage() => Ok(None),
        result => result,
    }
}

pub(crate) async fn require<T: DeserializeOwned>(objects: &Objects, path: &Path) -> Result<T> {
    read(objects, path)
        .await?
        .ok_or_else(|| objects.missing(path))
}
