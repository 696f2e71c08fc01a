//! # Secrets and privileges
//!
//! These codes protect credentials and the cluster's nodes. [Security](../operate/security.md)
//! gives the rules.

/// (retried) A Secret that the query names doesn't exist, or lacks the key. Create it in the
/// query's namespace, or add the key.
pub const SECRET_NOT_FOUND: &str = "SECRET_NOT_FOUND";

/// (retried) A Secret's value is not text, or is not what its field takes. Correct the Secret.
pub const SECRET_UNUSABLE: &str = "SECRET_UNUSABLE";

/// (spec) A credential is written in the query itself. Put it in a Secret, and refer to it with
/// `secretKeyRef`.
pub const LITERAL_CREDENTIAL: &str = "LITERAL_CREDENTIAL";

/// (spec) A credential would cross the network unencrypted. Use `https://`, or set `allowHttp:
/// true` beside the field.
pub const CREDENTIAL_NOT_ENCRYPTED: &str = "CREDENTIAL_NOT_ENCRYPTED";

/// (spec) The field could send one of the operator's default credentials to another address. Remove
/// the field, or give the query credentials of its own.
pub const DEFAULT_CREDENTIAL_NOT_SHARED: &str = "DEFAULT_CREDENTIAL_NOT_SHARED";

/// (spec) `pod` asks for a privilege that a query may not have. Remove the setting that the message
/// names.
pub const PRIVILEGE_NOT_ALLOWED: &str = "PRIVILEGE_NOT_ALLOWED";

/// (spec) `pod.volumes` has a volume that could reach outside the namespace, such as a node's
/// folder. Use one of the kinds that the message lists.
pub const VOLUME_NOT_ALLOWED: &str = "VOLUME_NOT_ALLOWED";

/// (retried) The pod has no AWS identity. Bind `pod.serviceAccountName` to a role, or give an
/// access key in a Secret.
pub const AWS_CREDENTIALS_NOT_FOUND: &str = "AWS_CREDENTIALS_NOT_FOUND";
