//! Makes the base smaller on a nearly full volume, where a merge of its files may not fit.
//!
//! Each file is rewritten on its own, without the entries that newer files have replaced. That
//! needs no room at all for a file whose keys have all changed since.

use super::{ALL_GROUPS, Shared};
use crate::layout::FileId;
use crate::objects::Objects;
use crate::run::{Merge, RunWriter};
use crate::{Entry, Result, StateError, StateFile, StateManifest};

/// Left free for the lease, and for the manifest that lets the old files go.
const RESERVE_BYTES: u64 = 32 << 10;

pub(super) async fn run(shared: &Shared) -> Result<()> {
    let (base, batch_id) = {
        let mut commits = shared.commits.lock();
        commits.needs_space = true;
        (commits.base.clone(), commits.next_batch_id())
    };
    let Some(mut base) = base else {
        return Ok(());
    };
    for (name, state) in &mut base.states {
        let id = |index| {
            FileId::new(
                shared.lease.number,
                batch_id,
                &format!("shrink {name} {index}"),
            )
        };
        match shrink(shared, state, id).await {
            // A reset may be about to drop or replace it.
            Err(error) if error.is_damage() => {}
            Err(StateError::Full { .. }) => {}
            result => result?,
        }
        state.files.retain(|file| file.entries > 0);
    }
    shared.commits.lock().base = Some(base);
    Ok(())
}

/// After an error the state is as good as before, and may be smaller.
async fn shrink(
    shared: &Shared,
    state: &mut StateManifest,
    id: impl Fn(usize) -> FileId,
) -> Result<()> {
    let objects = &shared.store.objects;
    let mut live = vec![0; state.files.len()];
    let mut merge = Merge::open(objects, &state.files, ALL_GROUPS).await?;
    let mut encoded = Vec::new();
    while let Some((index, entry)) = merge.next_with_file().await? {
        encoded.clear();
        if let Some(entry) = remains(entry, state.watermark, index) {
            entry.encode(&mut encoded);
        }
        live[index] += encoded.len() as u64;
    }
    let mut order: Vec<_> = (0..live.len()).collect();
    order.retain(|&index| 4 * live[index] <= 3 * state.files[index].size_bytes());
    order.sort_by_key(|&index| live[index]);
    for index in order {
        if live[index]
            > shared
                .store
                .free_bytes()
                .await
                .saturating_sub(RESERVE_BYTES)
        {
            break;
        }
        state.files[index] = rewrite(objects, state, index, id(index), live[index] == 0).await?;
    }
    Ok(())
}

async fn rewrite(
    objects: &Objects,
    state: &StateManifest,
    index: usize,
    id: FileId,
    is_empty: bool,
) -> Result<StateFile> {
    let mut output = RunWriter::new(objects.clone(), id);
    let inputs = if is_empty { &[] } else { &state.files[index..] };
    let mut merge = Merge::open(objects, inputs, ALL_GROUPS).await?;
    while let Some((input, entry)) = merge.next_with_file().await? {
        if let Some(entry) = remains(entry, state.watermark, index).filter(|_| input == 0) {
            output.push(entry).await?;
        }
    }
    output.finish().await
}

/// Of an expired entry the key stays, to hide any older one, unless it is in the oldest file.
fn remains(entry: Entry<'_>, watermark: i64, file: usize) -> Option<Entry<'_>> {
    match entry.is_expired(watermark) {
        true => (file > 0).then_some(Entry {
            value: &[],
            ..entry
        }),
        false => Some(entry),
    }
}
