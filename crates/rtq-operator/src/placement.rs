//! Keeping pods off spot nodes, and off nodes that have gone silent.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use k8s_openapi::api::core::v1::{
    Affinity, NodeSelectorRequirement, NodeSelectorTerm, PreferredSchedulingTerm,
};

pub type Labels = BTreeMap<String, String>;

/// A label that marks a spot node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpotLabel {
    key: String,
    /// None at all means that only spot nodes have the key.
    values: Vec<String>,
}

/// Each platform's label: its key, its spot values, and a key by which any node shows the platform.
const PLATFORMS: [(&str, &[&str], Option<&str>); 9] = [
    ("eks.amazonaws.com/capacityType", &["SPOT"], None),
    ("karpenter.sh/capacity-type", &["spot"], None),
    (
        "cloud.google.com/gke-spot",
        &[],
        Some("cloud.google.com/gke-nodepool"),
    ),
    ("cloud.google.com/gke-preemptible", &[], None),
    (
        "cloud.google.com/gke-provisioning",
        &["spot", "preemptible"],
        None,
    ),
    ("kubernetes.azure.com/priority", &["spot"], None),
    ("kubernetes.azure.com/scalesetpriority", &["spot"], None),
    ("oci.oraclecloud.com/oke-is-preemptible", &["true"], None),
    (
        "node.alibabacloud.com/spot-strategy",
        &["SpotAsPriceGo", "SpotWithPriceLimit"],
        None,
    ),
];

/// The spot labels that these nodes show. Naming every platform's would be unsafe: some refuse a
/// foreign key, and Karpenter invents a label for one.
pub fn detect_spot_labels<'a>(nodes: impl Iterator<Item = &'a Labels> + Clone) -> Vec<SpotLabel> {
    let shown = |key: &str| nodes.clone().any(|labels| labels.contains_key(key));
    PLATFORMS
        .iter()
        .filter(|(key, _, platform)| shown(key) || platform.is_some_and(shown))
        .map(|(key, values, _)| SpotLabel {
            key: (*key).to_owned(),
            values: values.iter().map(|value| (*value).to_owned()).collect(),
        })
        .collect()
}

impl SpotLabel {
    pub fn marks(&self, node: &Labels) -> bool {
        node.get(&self.key)
            .is_some_and(|value| self.values.is_empty() || self.values.contains(value))
    }

    fn exclusion(&self) -> NodeSelectorRequirement {
        let (operator, values) = match self.values.as_slice() {
            [] => ("DoesNotExist", None),
            values => ("NotIn", Some(values.to_vec())),
        };
        NodeSelectorRequirement {
            key: self.key.clone(),
            operator: operator.to_owned(),
            values,
        }
    }
}

/// Reads `KEY` or `KEY=VALUE`.
impl FromStr for SpotLabel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text
            .split_once('=')
            .map_or((text, None), |(key, value)| (key, Some(value)));
        if key.is_empty() {
            return Err("expected KEY or KEY=VALUE".to_owned());
        }
        Ok(Self {
            key: key.to_owned(),
            values: value.into_iter().map(str::to_owned).collect(),
        })
    }
}

/// Where a new pod must not go. It follows the nodes, so it is no part of a revision.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub spot: Vec<SpotLabel>,
    /// A dead node looks ready, and so attracts pods, for most of a minute.
    pub suspect_nodes: BTreeSet<String>,
}

impl Placement {
    pub fn constrain(&self, affinity: &mut Option<Affinity>) {
        if self.spot.is_empty() && self.suspect_nodes.is_empty() {
            return;
        }
        let nodes = affinity
            .get_or_insert_default()
            .node_affinity
            .get_or_insert_default();
        if !self.spot.is_empty() {
            let required = nodes
                .required_during_scheduling_ignored_during_execution
                .get_or_insert_default();
            if required.node_selector_terms.is_empty() {
                required
                    .node_selector_terms
                    .push(NodeSelectorTerm::default());
            }
            // A node need only match one term, so each of them has to exclude spot nodes.
            for term in &mut required.node_selector_terms {
                term.match_expressions
                    .get_or_insert_default()
                    .extend(self.spot.iter().map(SpotLabel::exclusion));
            }
        }
        if !self.suspect_nodes.is_empty() {
            let elsewhere = self
                .suspect_nodes
                .iter()
                .map(|node| NodeSelectorRequirement {
                    key: "metadata.name".to_owned(),
                    operator: "NotIn".to_owned(),
                    values: Some(vec![node.clone()]),
                });
            let preference = NodeSelectorTerm {
                match_fields: Some(elsewhere.collect()),
                match_expressions: None,
            };
            nodes
                .preferred_during_scheduling_ignored_during_execution
                .get_or_insert_default()
                .push(PreferredSchedulingTerm {
                    weight: 100,
                    preference,
                });
        }
    }
}
