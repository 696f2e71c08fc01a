//! Checks `spec.pod`, which may replace nothing that the operator sets or mounts.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use rtq_api::PodSettings;

use super::privileges;
use crate::fields::credentials::{self};
use crate::report::Report;

const RESERVED_VOLUME_PREFIX: &str = "rtq-";
const RESERVED_PATHS: [&str; 3] = ["/etc/rtq", "/var/lib/rtq", "/dev/termination-log"];
const RESERVED_KEY_PREFIX: &str = "rtq.dev/";

pub(super) fn check(pod: &PodSettings, report: &mut Report) {
    if pod
        .image
        .as_ref()
        .is_some_and(|image| image.is_empty() || image.contains(char::is_whitespace))
    {
        report.invalid(
            "spec.pod.image",
            "This is not an image's name. Name one, or remove `image`.",
        );
    }
    for (index, variable) in pod.env.iter().enumerate() {
        let (name, value) = (
            &variable.name,
            variable.value.as_deref().unwrap_or_default(),
        );
        // `$(NAME)` is filled in from another variable, which may come from a Secret.
        let is_literal = !value.is_empty() && !value.contains("$(");
        if is_literal
            && (credentials::names_a_secret(name) || credentials::is_url_with_password(value))
        {
            report.error(
                rtq_codes::LITERAL_CREDENTIAL,
                format!("spec.pod.env[{index}].value"),
                format!("`{name}` holds a credential, which can't be written in the query. Put it in a Secret, and use `valueFrom: {{secretKeyRef: {{name, key}}}}`."),
            );
        }
        if name.starts_with("RTQ_") && name != "RTQ_LOG" {
            let message = "Variables that start with `RTQ_`, but for `RTQ_LOG`, are the operator's. Use another name.";
            report.error(
                rtq_codes::RESERVED_NAME,
                format!("spec.pod.env[{index}].name"),
                message,
            );
        }
    }
    for (field, entries) in [("labels", &pod.labels), ("annotations", &pod.annotations)] {
        for key in entries
            .keys()
            .filter(|key| key.starts_with(RESERVED_KEY_PREFIX))
        {
            let message = format!(
                "Keys that start with `{RESERVED_KEY_PREFIX}` are the operator's. Use another prefix."
            );
            report.error(
                rtq_codes::RESERVED_NAME,
                format!("spec.pod.{field}[{key}]"),
                message,
            );
        }
    }
    check_volumes(pod, report);
    privileges::check(pod, report);
}

fn check_volumes(pod: &PodSettings, report: &mut Report) {
    let mut names = BTreeSet::new();
    for (index, volume) in pod.volumes.iter().enumerate() {
        let field = format!("spec.pod.volumes[{index}]");
        if volume.name.starts_with(RESERVED_VOLUME_PREFIX) {
            let message = format!(
                "Volumes named `{RESERVED_VOLUME_PREFIX}...` are the operator's. Use another name."
            );
            report.error(rtq_codes::RESERVED_NAME, format!("{field}.name"), message);
        }
        if !names.insert(&volume.name) {
            report.error(
                rtq_codes::DUPLICATE_NAME,
                format!("{field}.name"),
                format!("Two volumes are named `{}`. Rename one.", volume.name),
            );
        }
    }
    for (index, mount) in pod.volume_mounts.iter().enumerate() {
        let field = format!("spec.pod.volumeMounts[{index}]");
        if !names.contains(&mount.name) {
            report.invalid(
                format!("{field}.name"),
                format!(
                    "No volume is named `{}`. Add it to `spec.pod.volumes`.",
                    mount.name
                ),
            );
        }
        let path = Path::new(&mount.mount_path);
        let overlaps =
            |reserved: &&str| path.starts_with(reserved) || Path::new(reserved).starts_with(path);
        if !path.has_root() || path.components().any(|part| part == Component::ParentDir) {
            report.invalid(
                format!("{field}.mountPath"),
                "Write an absolute path with no `..` in it.",
            );
        } else if let Some(reserved) = RESERVED_PATHS.into_iter().find(overlaps) {
            let message = format!(
                "This overlaps `{reserved}`, which the operator uses. Mount the volume elsewhere."
            );
            report.error(
                rtq_codes::RESERVED_NAME,
                format!("{field}.mountPath"),
                message,
            );
        }
    }
}
