//! The tokens that the clients of one process share.

use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rtq_api::{Fault, KafkaSasl};

use super::token::Token;
use super::{msk, oidc};
use crate::Secrets;
use crate::aws::Identity;

#[derive(Default)]
struct Login {
    latest: Option<Token>,
    /// For MSK. It keeps a role's session, which a new one would open under another name.
    identity: Option<Identity>,
}

/// A fresh token, other than the one that the caller holds. A worker has a client for each thread,
/// and providers limit or bill the tokens that they issue.
pub(super) fn obtain(
    sasl: &KafkaSasl,
    secrets: &Secrets,
    held: Option<&Token>,
) -> Result<Token, Fault> {
    let login = login_of(sasl);
    let Login { latest, identity } = &mut *login.lock();
    let is_good = |token: &&Token| Some(*token) != held && SystemTime::now() < token.half_spent;
    if let Some(token) = latest.as_ref().filter(is_good) {
        return Ok(token.clone());
    }
    let token = match &sasl.oidc {
        Some(client) => oidc::request(client, secrets)?,
        None => msk::request(
            sasl,
            identity.get_or_insert_with(|| msk::identity(sasl, secrets)),
        )?,
    };
    Ok(latest.insert(token).clone())
}

fn login_of(sasl: &KafkaSasl) -> Arc<Mutex<Login>> {
    static LOGINS: Mutex<Vec<(KafkaSasl, Arc<Mutex<Login>>)>> = Mutex::new(Vec::new());
    let mut logins = LOGINS.lock();
    let index = logins
        .iter()
        .position(|(login, _)| login == sasl)
        .unwrap_or_else(|| {
            logins.push((sasl.clone(), Arc::default()));
            logins.len() - 1
        });
    logins[index].1.clone()
}
