//! What a connector keeps in a checkpoint, in a form that only it can read.

use rtq_api::Fault;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A type that checkpoints store. Later releases must read what this one writes.
pub trait Stored: Serialize + DeserializeOwned {
    /// No other connector uses it, so that an edit from one connector to another misreads nothing.
    const KEY: &'static str;
}

/// One [`Stored`] value, or none. The engine only passes it on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConnectorState(Map<String, Value>);

impl ConnectorState {
    pub fn of<T: Stored>(value: &T) -> Self {
        let value = serde_json::to_value(value).expect("a stored type can be written as JSON");
        Self(Map::from_iter([(T::KEY.to_owned(), value)]))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// None if it holds nothing, or what another connector stored.
    pub fn read<T: Stored>(&self) -> Result<Option<T>, Fault> {
        (self.0.get(T::KEY).map(T::deserialize).transpose()).map_err(|error| {
            let message = format!("The checkpoint's `{}` can't be read: {error}", T::KEY);
            Fault::terminal(rtq_codes::CHECKPOINT_CORRUPT, message)
        })
    }
}
