//! What every process was told, and the rules that those answers must obey together.

use std::collections::BTreeMap;

use rtq_state::{CheckpointWriter, ClaimNumber, Manifest, StateError};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::query::Values;

/// Keys with their expiry and value.
pub type Model = BTreeMap<u64, (i64, u64)>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub claims: u64,
    pub commits: u64,
    pub fenced_commits: u64,
    /// Those whose writer was never told, but that a successor built on.
    pub adopted_commits: u64,
    pub restores: u64,
}

impl Counts {
    pub fn add(&mut self, other: Self) {
        self.claims += other.claims;
        self.commits += other.commits;
        self.fenced_commits += other.fenced_commits;
        self.adopted_commits += other.adopted_commits;
        self.restores += other.restores;
    }
}

#[derive(Clone, Default)]
pub struct History {
    /// The writer of each checkpoint that counts.
    committers: BTreeMap<u64, ClaimNumber>,
    /// The first batch id of each claim that got to start.
    first_batches: BTreeMap<ClaimNumber, u64>,
}

impl History {
    fn check_may_count(&self, manifest: &Manifest) {
        let Manifest {
            claim, batch_id, ..
        } = manifest;
        assert_eq!(
            self.committers.get(batch_id).unwrap_or(claim),
            claim,
            "two committers of batch {batch_id}"
        );
        for (successor, first) in self
            .first_batches
            .iter()
            .filter(|(other, _)| *other > claim)
        {
            assert!(
                batch_id < first,
                "claim {claim} committed batch {batch_id} behind the back of claim {successor}"
            );
        }
    }

    pub fn check_listing(&self, manifests: &[Manifest]) {
        manifests
            .iter()
            .for_each(|manifest| self.check_may_count(manifest));
        if let Some(latest) = manifests.last() {
            let earlier = &serde_json::to_value(latest).unwrap()["earlier"];
            let retained = earlier.as_array().unwrap().len() + 1;
            assert_eq!(manifests.len(), retained, "a retained manifest was deleted");
        }
        let latest = manifests.last().map(|manifest| &manifest.batch_id);
        assert!(latest >= self.committers.keys().last(), "a commit was lost");
    }
}

#[derive(Default)]
pub struct Checker {
    pub history: History,
    pub counts: Counts,
    pub leases_may_overlap: bool,
    /// The state that each attempted commit stands for.
    models: BTreeMap<(ClaimNumber, u64), Model>,
    leases: Vec<watch::Receiver<std::time::Instant>>,
}

impl Checker {
    pub fn claimed(&mut self, writer: &CheckpointWriter) {
        let (claim, first) = (writer.number(), writer.next_batch_id());
        let mut later = self.history.committers.range(first..);
        assert!(
            later.all(|(_, committer)| *committer > claim),
            "claim {claim} starts before a commit"
        );
        assert_eq!(
            self.history.first_batches.insert(claim, first),
            None,
            "two holders of claim {claim}"
        );
        if let Some(base) = writer.base() {
            self.history.check_may_count(&base);
            let known = self.history.committers.insert(base.batch_id, base.claim);
            self.counts.adopted_commits += u64::from(known.is_none());
        }
        self.counts.claims += 1;
        self.leases.push(writer.lease());
        self.check_leases();
    }

    pub fn attempting(&mut self, writer: &CheckpointWriter, model: &Model) {
        self.models
            .insert((writer.number(), writer.next_batch_id()), model.clone());
        self.check_leases();
    }

    pub fn answered(&mut self, answer: &Result<Manifest, StateError>) {
        match answer {
            Ok(manifest) => {
                self.history.check_may_count(manifest);
                self.history
                    .committers
                    .insert(manifest.batch_id, manifest.claim);
                self.counts.commits += 1;
            }
            Err(error) => {
                self.counts.fenced_commits += u64::from(matches!(error, StateError::Fenced { .. }))
            }
        }
    }

    /// Whether a later holder has started, and so may have cleaned up what this one reads.
    pub fn is_replaced(&self, claim: ClaimNumber) -> bool {
        self.history
            .first_batches
            .keys()
            .any(|other| *other > claim)
    }

    pub fn check_restored(&mut self, manifest: &Manifest, values: &Values) -> Model {
        let model = &self.models[&(manifest.claim, manifest.batch_id)];
        let expected: Values = model
            .iter()
            .map(|(key, (_, value))| (*key, *value))
            .collect();
        assert_eq!(
            *values, expected,
            "batch {} restores wrongly",
            manifest.batch_id
        );
        self.counts.restores += 1;
        model.clone()
    }

    fn check_leases(&self) {
        let now = Instant::now().into_std();
        let held = self
            .leases
            .iter()
            .filter(|lease| *lease.borrow() > now)
            .count();
        assert!(
            held <= 1 || self.leases_may_overlap,
            "{held} leases are held at once"
        );
    }
}
