//! Refuses pod settings that reach past a restricted pod in the query's namespace. The operator
//! creates the pods, so without this its rights would stand in for those of the query's author.

use k8s_openapi::api::core::v1::Volume;
use rtq_api::PodSettings;

use crate::report::{Report, quoted};

const VOLUME_KINDS: [&str; 8] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
/// Annotations that choose an AppArmor or seccomp profile.
const PROFILE_PREFIXES: [&str; 3] = [
    "container.apparmor.security.beta.kubernetes.io/",
    "container.seccomp.security.alpha.kubernetes.io/",
    "seccomp.security.alpha.kubernetes.io/",
];
/// Annotations by which container runtimes hand out devices, host files and sandbox settings.
const RUNTIME_PREFIXES: [&str; 8] = [
    "cdi.k8s.io/",
    "dev.gvisor.",
    "devices.nri.io",
    "io.containerd.",
    "io.katacontainers.",
    "io.kubernetes.cri",
    "mounts.nri.io",
    "run.oci.",
];

pub(super) fn check(pod: &PodSettings, report: &mut Report) {
    for (key, value) in &pod.annotations {
        let has = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
        let is_confined = value == "runtime/default" || value.starts_with("localhost/");
        let message = if has(&PROFILE_PREFIXES) && !is_confined {
            "Pod Security `restricted` allows only the profiles `runtime/default` and `localhost/NAME`."
        } else if has(&RUNTIME_PREFIXES) {
            "This instructs the node's container runtime, which a query may not do. Remove it."
        } else {
            continue;
        };
        let field = format!("spec.pod.annotations[{key}]");
        report.error(rtq_codes::PRIVILEGE_NOT_ALLOWED, field, message);
    }
    if (pod.priority_class_name.as_ref()).is_some_and(|name| name.starts_with("system-")) {
        report.error(
            rtq_codes::PRIVILEGE_NOT_ALLOWED,
            "spec.pod.priorityClassName",
            "The `system-` classes are for the cluster's own pods, and evict those of any namespace. Use another class.",
        );
    }
    for (index, mount) in pod.volume_mounts.iter().enumerate() {
        if mount.mount_propagation.as_deref() == Some("Bidirectional") {
            report.error(
                rtq_codes::PRIVILEGE_NOT_ALLOWED,
                format!("spec.pod.volumeMounts[{index}].mountPropagation"),
                "`Bidirectional` changes the node's mounts, which takes a privileged pod. Remove it.",
            );
        }
    }
    for (index, volume) in pod.volumes.iter().enumerate() {
        check_volume(&format!("spec.pod.volumes[{index}]"), volume, report);
    }
}

fn check_volume(field: &str, volume: &Volume, report: &mut Report) {
    let written = serde_json::to_value(volume).unwrap_or_default();
    let kinds = written
        .as_object()
        .into_iter()
        .flat_map(|object| object.keys());
    for kind in kinds.filter(|kind| *kind != "name" && !VOLUME_KINDS.contains(&kind.as_str())) {
        report.error(
            rtq_codes::VOLUME_NOT_ALLOWED,
            format!("{field}.{kind}"),
            format!(
                "Pod Security `restricted` allows no `{kind}` volume. Use one of {}.",
                quoted(VOLUME_KINDS)
            ),
        );
    }
    for choice in ["volumeName", "selector", "dataSourceRef/namespace"] {
        let path = format!("/ephemeral/volumeClaimTemplate/spec/{choice}");
        if written.pointer(&path).is_some() {
            report.error(
                rtq_codes::VOLUME_NOT_ALLOWED,
                format!("{field}{}", path.replace('/', ".")),
                "This picks a volume from outside the namespace, which may be a node's own folder. \
                 Remove it, or create a claim and mount that.",
            );
        }
    }
}
