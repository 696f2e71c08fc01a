//! New checkpoint locations: in memory, on a volume, in the S3 server and in Azurite.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::TryStreamExt;
use jiff::Timestamp;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use rtq_state::{Clock, Store};
use tempfile::TempDir;

use crate::intercept::{Fate, Intercepted, Request};

/// Makes a test of each function for each real kind of store.
macro_rules! on_real_stores {
    ($($name:ident),* $(,)?) => {
        on_real_stores!(@store volume $($name)*);
        on_real_stores!(@store s3 $($name)*);
        on_real_stores!(@store azure $($name)*);
    };
    (@store $store:ident $($name:ident)*) => {
        mod $store {
            $(#[tokio::test]
            async fn $name() {
                super::$name(crate::backends::Location::$store()).await;
            })*
        }
    };
}

pub struct Location {
    /// Opened as the product opens it.
    pub store: Store,
    /// The same files, for a test to tamper with.
    pub raw: Arc<dyn ObjectStore>,
    clock: Clock,
    _folder: Option<TempDir>,
}

pub fn options(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    #[allow(deprecated, reason = "ring is the provider that the binary installs")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    pairs
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect()
}

pub fn server(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run this under dev/with-services.sh"))
}

pub fn s3_options(endpoint: &str) -> BTreeMap<String, String> {
    options(&[
        ("aws_endpoint", endpoint),
        ("aws_allow_http", "true"),
        ("aws_region", "us-east-1"),
        ("aws_access_key_id", "rtq"),
        ("aws_secret_access_key", "rtq-secret"),
    ])
}

/// A wall clock that follows tokio's, paused or not.
pub fn simulated_clock() -> Clock {
    let start = tokio::time::Instant::now();
    Arc::new(move || Timestamp::constant(1_800_000_000, 0) + start.elapsed())
}

impl Location {
    pub fn memory() -> Self {
        let (raw, clock) = (Arc::new(InMemory::new()), simulated_clock());
        Self {
            store: Store::over(raw.clone(), "memory", clock.clone()),
            raw,
            clock,
            _folder: None,
        }
    }

    pub fn volume() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            store: Store::open(folder.path().to_str().unwrap(), &options(&[])).unwrap(),
            raw: Arc::new(LocalFileSystem::new_with_prefix(folder.path()).unwrap()),
            clock: Arc::new(Timestamp::now),
            _folder: Some(folder),
        }
    }

    pub fn s3() -> Self {
        Self::remote("s3://rtq", &s3_options(&server("RTQ_TEST_S3")))
    }

    pub fn azure() -> Self {
        let options = options(&[
            (
                "azure_storage_endpoint",
                &format!("{}/rtq", server("RTQ_TEST_AZURE")),
            ),
            ("azure_allow_http", "true"),
            ("azure_storage_account_key", "cnRxLXNlY3JldA=="),
        ]);
        Self::remote("abfss://rtq@rtq.dfs.core.windows.net", &options)
    }

    fn remote(root: &str, options: &BTreeMap<String, String>) -> Self {
        let url = format!("{root}/state-{}", uuid::Uuid::new_v4());
        let (raw, prefix) = object_store::parse_url_opts(&url.parse().unwrap(), options).unwrap();
        Self {
            store: Store::open(&url, options).unwrap(),
            raw: Arc::new(PrefixStore::new(raw, prefix)),
            clock: Arc::new(Timestamp::now),
            _folder: None,
        }
    }

    /// The same location, where `hook` decides what becomes of each request.
    pub fn intercepted(&self, hook: impl Fn(Request) -> Fate + Send + Sync + 'static) -> Store {
        Store::over(
            Arc::new(Intercepted::new(self.raw.clone(), hook)),
            "intercepted",
            self.clock.clone(),
        )
    }

    pub async fn files(&self, folder: &str) -> Vec<Path> {
        let listing = self
            .raw
            .list(Some(&folder.into()))
            .map_ok(|object| object.location);
        let mut paths: Vec<_> = listing.try_collect().await.unwrap();
        paths.sort();
        paths
    }

    pub async fn get(&self, path: &Path) -> Vec<u8> {
        self.raw
            .get(path)
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap()
            .into()
    }

    pub async fn put(&self, path: &Path, bytes: Vec<u8>) {
        self.raw.put(path, bytes.into()).await.unwrap();
    }
}
