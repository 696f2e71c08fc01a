//! Random operations on both kinds of state against a plain map, through checkpoints and restores.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rtq_state::{
    Entry, Index, KeyedState, NEVER, OrderedState, Slot, State, StateError, StateValue, Timer,
};

use crate::backends::Location;
use crate::query::*;

/// Stored as its timer under its key, and each page under the key plus the page's number.
#[derive(Clone, Debug, PartialEq)]
struct Value {
    timer: Timer,
    pages: Vec<u8>,
}

struct Paged {
    value: Value,
    stored_pages: usize,
}

impl StateValue for Paged {
    fn heap_bytes(&self) -> usize {
        self.value.pages.len()
    }

    fn stored_suffixes(&self, mut visit: impl FnMut(&[u8])) {
        visit(&[]);
        (0..self.stored_pages).for_each(|page| visit(&[page as u8]));
    }
}

type Key = (u16, Vec<u8>);
type Model = BTreeMap<Key, Value>;

/// Of inline and boxed lengths. None is the start of another.
fn random_key(rng: &mut StdRng) -> Key {
    let byte = rng.random_range(0..60);
    (rng.random_range(0..3), vec![byte; 1 + usize::from(byte)])
}

fn paged(value: &Value) -> Paged {
    Paged {
        value: value.clone(),
        stored_pages: 0,
    }
}

fn random_operation<I: Index>(
    state: &mut State<Paged, I>,
    model: &mut Model,
    watermark: i64,
    rng: &mut StdRng,
) {
    let (group, key) = random_key(rng);
    let slot = state.find(group, &key);
    let id = (group, key.clone());
    assert_eq!(slot.map(|slot| &state.get(slot).value), model.get(&id));
    let time = match rng.random_bool(0.1) {
        true => NEVER,
        false => watermark + rng.random_range(1..8),
    };
    let timer = [Timer::Fire(time), Timer::Expire(time)][rng.random_range(0..2)];
    let fresh = Value {
        timer,
        pages: Vec::new(),
    };
    match (rng.random_range(0..6), slot) {
        (0, _) => {
            state.put(group, &key, timer, paged(&fresh));
            model.insert(id, fresh);
        }
        (1, _) | (_, None) => {
            let (_, is_new) = state.get_or_put(group, &key, timer, || paged(&fresh));
            assert_eq!(is_new, slot.is_none());
            model.entry(id).or_insert(fresh);
        }
        (2, Some(slot)) => assert_eq!(Some(state.delete(slot).value), model.remove(&id)),
        (3, Some(slot)) if matches!(model[&id].timer, Timer::Fire(_)) => {
            state.set_timer(slot, time);
            state.update(slot, |it| it.value.timer = Timer::Fire(time));
            model.get_mut(&id).unwrap().timer = Timer::Fire(time);
        }
        (_, Some(slot)) => {
            let page = rng.random();
            state.update(slot, |it| it.value.pages.push(page));
            model.get_mut(&id).unwrap().pages.push(page);
        }
    }
}

fn advance<I: Index>(state: &mut State<Paged, I>, model: &mut Model, watermark: i64) {
    let mut fired = Vec::new();
    while let Some(slot) = state.pop_due(watermark) {
        let key = state.key(slot).to_vec();
        let Timer::Fire(time) = state.delete(slot).value.timer else {
            panic!("an entry that expires has fired");
        };
        fired.push((time, key));
    }
    assert!(fired.is_sorted_by_key(|(time, _)| time));
    state.expire(watermark);

    let mut due = Vec::new();
    model.retain(|(_, key), value| {
        let (Timer::Fire(time) | Timer::Expire(time)) = value.timer;
        if value.timer == Timer::Fire(time) && time <= watermark {
            due.push((time, key.clone()));
        }
        time > watermark
    });
    fired.sort();
    due.sort();
    assert_eq!(fired, due);
    assert_eq!(state.len(), model.len());
}

fn restore_entry<I: Index>(state: &mut State<Paged, I>, last: &mut Option<Slot>, entry: Entry<'_>) {
    if let [page] = *entry.value {
        let slot = last.expect("a page follows its entry");
        assert_eq!(state.key(slot), entry.key.split_last().unwrap().1);
        state.restore_page(slot, entry, |it| {
            it.value.pages.push(page);
            it.stored_pages += 1;
        });
        return;
    }
    let timer = match entry.value.first_chunk() {
        Some(time) => Timer::Fire(i64::from_be_bytes(*time)),
        None => Timer::Expire(entry.expires_at),
    };
    *last = Some(state.restore(
        entry,
        timer,
        paged(&Value {
            timer,
            pages: Vec::new(),
        }),
    ));
}

async fn check<I: Index>(seed: u64, check_more: impl Fn(&State<Paged, I>, &Model, &mut StdRng)) {
    let mut rng = StdRng::seed_from_u64(seed);
    let store = Location::memory().store;
    let writer = start(&store, LATEST_ONLY).await;
    let (mut state, mut model) = (State::<Paged, I>::default(), Model::new());
    for watermark in (0..120).step_by(2) {
        for _ in 0..150 {
            random_operation(&mut state, &mut model, watermark - 2, &mut rng);
        }
        advance(&mut state, &mut model, watermark);
        check_more(&state, &model, &mut rng);
        if rng.random_bool(0.5) {
            continue;
        }

        let changes = state.take_paged_changes(|it, out| {
            out.put(&[], |bytes| {
                if let Timer::Fire(time) = it.value.timer {
                    bytes.extend(time.to_be_bytes());
                }
            });
            for (number, page) in (0..).zip(&it.value.pages).skip(it.stored_pages) {
                out.put(&[number], |bytes| bytes.push(*page));
            }
            it.stored_pages = it.value.pages.len();
        });
        let file = upload(&store, &writer, 0, changes).await.unwrap();
        let manifest = writer
            .commit(commit_of(vec![file], watermark))
            .await
            .unwrap();
        let (mut restored, mut last) = (State::<Paged, I>::default(), None);
        let visit = |entry: Entry<'_>| {
            restore_entry(&mut restored, &mut last, entry);
            Ok::<_, StateError>(())
        };
        store
            .read(&manifest.states[STATE], ALL_GROUPS, visit)
            .await
            .unwrap();
        assert_eq!(restored.len(), model.len(), "seed {seed}");
        for ((group, key), value) in &model {
            let slot = restored.find(*group, key).unwrap();
            assert_eq!(&restored.get(slot).value, value, "seed {seed}");
        }
        assert_eq!(restored.live_bytes(), state.live_bytes());
        assert!(restored.take_changes(|_, _| ()).is_empty());
        if rng.random_bool(0.5) {
            state = restored;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn keyed_state_matches_a_map() {
    for seed in 0..4 {
        check(seed, |_: &KeyedState<Paged>, _, _| ()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn ordered_state_and_its_ranges_match_a_map() {
    let check_range = |state: &OrderedState<Paged>, model: &Model, rng: &mut StdRng| {
        let ((group, a), (_, b)) = (random_key(rng), random_key(rng));
        let (first, last) = (a.clone().min(b.clone()), a.max(b));
        let found = state.range(group, &first, &last);
        let wanted = model.range((group, first)..=(group, last));
        assert_eq!(
            Vec::from_iter(found.map(|(slot, it)| (state.key(slot), &it.value))),
            Vec::from_iter(wanted.map(|((_, key), value)| (&key[..], value))),
        );
    };
    for seed in 0..4 {
        check(seed, check_range).await;
    }
}
