//! The values of the Secrets that a query refers to.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use rtq_api::{Credential, Fault, SecretKeyRef, TextOrSecret};

/// Where Secrets are found. A value is read anew each time, so a connector that asks whenever it
/// connects follows a rotation.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Holds a folder for each Secret, with a file for each key, as the kubelet mounts them.
    pub folder: Option<PathBuf>,
    /// Values from the manifest's own Secrets.
    pub given: Arc<BTreeMap<SecretKeyRef, Vec<u8>>>,
}

impl Secrets {
    /// The value, without the line ending or the byte-order mark that `echo` or an editor leaves.
    pub fn read(&self, credential: &Credential) -> Result<String, Fault> {
        let reference = &credential.secret_key_ref;
        let bytes = self.bytes(reference)?;
        let text = String::from_utf8(bytes).map_err(|_| {
            let message = format!("The value of {reference} is not UTF-8 text.");
            Fault::outage(rtq_codes::SECRET_UNUSABLE, message)
        })?;
        let text = text.trim_start_matches('\u{feff}');
        Ok(text.trim_end_matches(['\r', '\n']).to_owned())
    }

    pub fn text(&self, value: &TextOrSecret) -> Result<String, Fault> {
        match value {
            TextOrSecret::Text(text) => Ok(text.clone()),
            TextOrSecret::Secret(credential) => self.read(credential),
        }
    }

    /// The values of a set of options, such as an object store's.
    pub fn texts(
        &self,
        options: &BTreeMap<String, TextOrSecret>,
    ) -> Result<BTreeMap<String, String>, Fault> {
        (options.iter())
            .map(|(name, value)| Ok((name.clone(), self.text(value)?)))
            .collect()
    }

    fn bytes(&self, reference: &SecretKeyRef) -> Result<Vec<u8>, Fault> {
        let missing = |cause: &dyn std::fmt::Display| {
            let message = format!("Can't read {reference}: {cause}.");
            Fault::outage(rtq_codes::SECRET_NOT_FOUND, message)
        };
        match (self.given.get(reference), &self.folder) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(folder)) => {
                let path = folder.join(&reference.name).join(&reference.key);
                std::fs::read(path).map_err(|error| match error.kind() {
                    ErrorKind::NotFound => missing(
                        &"the query's namespace has no such Secret, or the Secret has no such key",
                    ),
                    _ => missing(&error),
                })
            }
            (None, None) => Err(missing(&"the manifest doesn't hold it")),
        }
    }
}
