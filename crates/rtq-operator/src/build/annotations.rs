//! The annotations by which pods instruct node autoscalers and service meshes.

use std::collections::BTreeMap;

use rtq_api::worker::{HTTP_PORT, PEER_PORT};

type Annotations = BTreeMap<String, String>;

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// Moving one worker pauses the whole query, so nothing should do it to a real-time query just
/// to save a node.
const NO_EVICTION: [(&str, &str); 3] = [
    (SAFE_TO_EVICT, "false"),
    ("karpenter.sh/do-not-disrupt", "true"),
    ("descheduler.alpha.kubernetes.io/prefer-no-eviction", "true"),
];

/// No Service lists these ports, so a sidecar that demands mutual TLS would reset their connections.
/// Linkerd's outbound proxies learn of a skipped port from the pod that they connect to.
const MESH_EXCLUSIONS: [(&str, &[u16]); 3] = [
    (
        "traffic.sidecar.istio.io/excludeInboundPorts",
        &[PEER_PORT, HTTP_PORT],
    ),
    (
        "traffic.sidecar.istio.io/excludeOutboundPorts",
        &[PEER_PORT],
    ),
    (
        "config.linkerd.io/skip-inbound-ports",
        &[PEER_PORT, HTTP_PORT],
    ),
];

pub fn prevent_eviction(annotations: &mut Annotations) {
    annotations.extend(NO_EVICTION.map(|(key, value)| (key.to_owned(), value.to_owned())));
}

/// Unless it is told, Cluster Autoscaler keeps every node that has a custom controller's pod.
pub fn allow_eviction(annotations: &mut Annotations) {
    (annotations.entry(SAFE_TO_EVICT.to_owned())).or_insert_with(|| "true".to_owned());
}

/// Adds the workers' ports to any that the user has listed.
pub fn bypass_meshes(annotations: &mut Annotations) {
    for (key, ports) in MESH_EXCLUSIONS {
        let list = annotations.entry(key.to_owned()).or_default();
        let ours: Vec<String> = ports.iter().map(u16::to_string).collect();
        let theirs = (list.split(',').map(str::trim))
            .filter(|port| !port.is_empty() && ours.iter().all(|it| it != port));
        let all: Vec<&str> = theirs.chain(ours.iter().map(String::as_str)).collect();
        *list = all.join(",");
    }
}
