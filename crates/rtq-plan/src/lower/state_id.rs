//! Gives a stateful operator the name and the signature that tie it to its state.

use std::collections::BTreeSet;

use super::Lowering;
use super::flow::Flow;
use crate::{OperatorChain, StageInput, StateId, Target};

impl Lowering<'_> {
    /// Two operators whose keys and values read alike are told apart by their sources, so that
    /// reordering them can't hand one the other's state.
    pub(super) fn state_id(
        &self,
        kind: &str,
        keys: &[String],
        values: &[String],
        input: &Flow,
    ) -> StateId {
        let step = &self.logical.part_of(self.current).name;
        let prefix = format!("{step}/{kind}-");
        let siblings: Vec<_> = (self.stages.iter())
            .filter_map(|stage| match &stage.input {
                StageInput::Stateful { id, .. } if id.name.starts_with(&prefix) => Some(id),
                _ => None,
            })
            .collect();
        let id = StateId::new(step, kind, siblings.len(), keys, values);
        if !siblings.iter().any(|sibling| sibling.reads_like(&id)) {
            return id;
        }
        StateId::new(
            step,
            kind,
            siblings.len(),
            keys,
            &[values, &[self.origin(input)]].concat(),
        )
    }

    /// Names the sources that a stream's rows come from.
    pub(super) fn origin(&self, flow: &Flow) -> String {
        let mut feeds: BTreeSet<_> = flow.branches.iter().map(|branch| branch.root).collect();
        let mut names = BTreeSet::new();
        for (index, stage) in self.stages.iter().enumerate().rev() {
            let leads_there = |chain: &OperatorChain| matches!(chain.target, Target::Shuffle { stage, .. } if feeds.contains(&stage));
            if feeds.contains(&index) || stage.chains.iter().any(leads_there) {
                feeds.insert(index);
                if let StageInput::Source(source) = stage.input {
                    names.insert(self.sources[source].name.as_str());
                }
            }
        }
        format!("from {}", Vec::from_iter(names).join(" | "))
    }
}
