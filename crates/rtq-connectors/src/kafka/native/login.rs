//! Gives a running client the password or the token for its next login.

use std::ffi::CString;
use std::ptr;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::bindings as c;

use super::{Client, check};

/// A handle that doesn't keep its client alive.
pub struct WeakClient(Weak<rdkafka::client::Client>);

impl WeakClient {
    pub fn upgrade(&self) -> Option<Client> {
        self.0.upgrade().map(Client)
    }
}

impl Client {
    pub fn downgrade(&self) -> WeakClient {
        WeakClient(Arc::downgrade(&self.0))
    }

    /// Does nothing with text that has a zero byte, which no broker takes.
    pub fn set_password(&self, username: &str, password: &str) {
        let (Ok(username), Ok(password)) = (CString::new(username), CString::new(password)) else {
            return;
        };
        // SAFETY: the client is live, and copies both. It returns an error only for a null.
        unsafe {
            c::rd_kafka_sasl_set_credentials(self.ptr(), username.as_ptr(), password.as_ptr())
        };
    }

    /// Whether it has asked for a token since the last call: at its start, and before one expires.
    pub fn wants_token(&self) -> bool {
        // SAFETY: the client is live. The call returns a new reference, or null if it uses no tokens.
        let queue = unsafe { c::rd_kafka_queue_get_sasl(self.ptr()) };
        !queue.is_null() && self.own(queue).poll(Duration::ZERO).is_some()
    }

    /// Says whether it took the token.
    pub fn set_token<'a>(
        &self,
        token: &str,
        expires: SystemTime,
        extensions: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> bool {
        let extensions = extensions.flat_map(|(name, value)| [name, value]);
        let extensions: Result<Vec<_>, _> =
            extensions.map(|it| CString::new(it.as_str())).collect();
        let (Ok(token), Ok(extensions)) = (CString::new(token), extensions) else {
            return false;
        };
        let mut pointers: Vec<_> = extensions.iter().map(|text| text.as_ptr()).collect();
        let millis = expires
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_millis();
        // SAFETY: the client is live, and copies every string. It writes no reason into no room.
        check(unsafe {
            c::rd_kafka_oauthbearer_set_token(
                self.ptr(),
                token.as_ptr(),
                millis as i64,
                c"rtq".as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
                ptr::null_mut(),
                0,
            )
        })
        .is_ok()
    }
}
