//! Keeping pods off nodes that are spot, silent or being drained, and a query's workers in one zone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{
    Affinity, Node, NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, PodSpec,
    PreferredSchedulingTerm, Taint, Toleration, WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use rtq_api::SpotLabel;

use crate::names;

pub type Labels = BTreeMap<String, String>;

pub const ZONE: &str = "topology.kubernetes.io/zone";
/// Half of the most, so that a user's own preference can outweigh it.
const ZONE_WEIGHT: i32 = 50;

/// The taints that announce a drain, each with its value where that matters: by a cordon, Cluster
/// Autoscaler, Karpenter, Karpenter before 1.0, and the update of an EKS managed node group.
const DRAIN_TAINTS: [(&str, Option<&str>); 5] = [
    ("node.kubernetes.io/unschedulable", None),
    ("ToBeDeletedByClusterAutoscaler", None),
    ("karpenter.sh/disrupted", None),
    ("karpenter.sh/disruption", None),
    ("eks.amazonaws.com/nodegroup", Some("unschedulable")),
];

pub fn announces_drain(taint: &Taint) -> bool {
    DRAIN_TAINTS.iter().any(|&(key, value)| {
        taint.key == key && (value.is_none() || taint.value.as_deref() == value)
    })
}

pub fn tolerates_drains(pod: &PodSpec) -> bool {
    pod.tolerations.iter().flatten().any(|toleration| {
        DRAIN_TAINTS.iter().any(|&(key, value)| {
            let taint = Taint {
                key: key.to_owned(),
                value: value.map(str::to_owned).or(toleration.value.clone()),
                effect: "NoSchedule".to_owned(),
                time_added: None,
            };
            tolerates(toleration, &taint)
        })
    })
}

/// The spot labels that these nodes show. Naming every platform's would be unsafe: some refuse a
/// foreign key, and Karpenter invents a label for one.
pub fn detect_spot_labels<'a>(nodes: impl Iterator<Item = &'a Labels> + Clone) -> Vec<SpotLabel> {
    SpotLabel::of_platforms(|key| nodes.clone().any(|labels| labels.contains_key(key)))
}

/// Where a new pod should go. It follows the nodes, so it is no part of a revision.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub spot: Vec<SpotLabel>,
    /// Whether nodes say which zone they are in, and workers may be drawn to one.
    pub has_zones: bool,
    /// A dead node looks ready, and so attracts pods, for most of a minute.
    pub suspect_nodes: BTreeSet<String>,
}

impl Placement {
    pub fn allowing_spot(&self, is_allowed: bool) -> Self {
        let mut placement = self.clone();
        if is_allowed {
            placement.spot.clear();
        }
        placement
    }

    pub fn is_spot(&self, node: &Labels) -> bool {
        self.spot.iter().any(|label| label.marks(node))
    }

    /// Whether the pod's selector and tolerations leave it some spot nodes, and no others.
    pub fn leaves_only_spot(&self, pod: &PodSpec, nodes: &[Arc<Node>]) -> bool {
        let is_selected = |node: &&Node| {
            let mut wanted = pod.node_selector.iter().flatten();
            wanted.all(|(key, value)| node.labels().get(key) == Some(value))
        };
        let is_tolerated = |node: &&Node| {
            let mut taints = node.spec.iter().flat_map(|it| it.taints.iter().flatten());
            taints.all(|taint| {
                let mut tolerations = pod.tolerations.iter().flatten();
                taint.effect == "PreferNoSchedule" || tolerations.any(|it| tolerates(it, taint))
            })
        };
        let (spot, regular): (Vec<&Node>, Vec<&Node>) = (nodes.iter().map(Arc::as_ref))
            .filter(is_selected)
            .partition(|node| self.is_spot(node.labels()));
        !spot.is_empty() && !regular.iter().any(is_tolerated)
    }

    /// Draws a worker to the zone of its peers, as a shuffle between zones is slower, and is billed.
    pub fn prefer_one_zone(&self, query_uid: &str, affinity: &mut Option<Affinity>) {
        // The scheduler weighs the two preferences alike, and a dead node may be all that the zone has.
        if !self.has_zones || !self.suspect_nodes.is_empty() {
            return;
        }
        let peers = [(names::QUERY_UID, query_uid), (names::COMPONENT, "worker")];
        let peers = peers.map(|(key, value)| (key.to_owned(), value.to_owned()));
        affinity
            .get_or_insert_default()
            .pod_affinity
            .get_or_insert_default()
            .preferred_during_scheduling_ignored_during_execution
            .get_or_insert_default()
            .push(WeightedPodAffinityTerm {
                weight: ZONE_WEIGHT,
                pod_affinity_term: PodAffinityTerm {
                    topology_key: ZONE.to_owned(),
                    label_selector: Some(LabelSelector {
                        match_labels: Some(peers.into()),
                        match_expressions: None,
                    }),
                    ..PodAffinityTerm::default()
                },
            });
    }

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
                    .extend(self.spot.iter().map(exclusion));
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

fn exclusion(label: &SpotLabel) -> NodeSelectorRequirement {
    let (operator, values) = match label.values.as_slice() {
        [] => ("DoesNotExist", None),
        values => ("NotIn", Some(values.to_vec())),
    };
    NodeSelectorRequirement {
        key: label.key.clone(),
        operator: operator.to_owned(),
        values,
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let covers = |ours: &Option<String>, theirs: &str| {
        (ours.as_deref()).is_none_or(|it| it.is_empty() || it == theirs)
    };
    covers(&toleration.key, &taint.key)
        && covers(&toleration.effect, &taint.effect)
        && (toleration.operator.as_deref() == Some("Exists") || toleration.value == taint.value)
}
