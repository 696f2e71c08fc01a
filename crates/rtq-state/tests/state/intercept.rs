//! An object store whose requests can be watched, delayed, lost, repeated or left unanswered.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult,
    Result,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    List,
    Put,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    pub path: String,
    pub bytes: usize,
}

impl Request {
    pub fn is(&self, verb: Verb, prefix: &str) -> bool {
        self.verb == verb && self.path.starts_with(prefix)
    }
}

#[derive(Default)]
pub struct Fate {
    /// Awaited before the request reaches the store, which it does even if its sender has gone.
    pub outward: Option<BoxFuture<'static, ()>>,
    pub homeward: Option<BoxFuture<'static, ()>>,
    /// It fails without reaching the store.
    pub lost: bool,
    /// It fails after reaching the store.
    pub unanswered: bool,
    /// A copy of it reaches the store this much later.
    pub repeated_after: Option<Duration>,
    /// The store treats a create-only write as a plain one.
    pub unconditional: bool,
}

impl Fate {
    pub fn held_until(release: impl Future<Output = ()> + Send + 'static) -> Self {
        Self {
            outward: Some(release.boxed()),
            ..Self::default()
        }
    }
}

#[derive(Clone)]
pub struct Intercepted {
    inner: Arc<dyn ObjectStore>,
    hook: Arc<dyn Fn(Request) -> Fate + Send + Sync>,
}

impl Intercepted {
    pub fn new(
        inner: Arc<dyn ObjectStore>,
        hook: impl Fn(Request) -> Fate + Send + Sync + 'static,
    ) -> Self {
        Self {
            inner,
            hook: Arc::new(hook),
        }
    }

    fn fate(&self, verb: Verb, path: &Path, bytes: usize) -> Fate {
        (self.hook)(Request {
            verb,
            path: path.to_string(),
            bytes,
        })
    }
}

fn failure() -> Error {
    Error::Generic {
        store: "test",
        source: "the connection was reset".into(),
    }
}

async fn send<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    fate: Fate,
    request: impl Fn() -> F + Send + 'static,
) -> Result<T> {
    let Fate {
        outward,
        homeward,
        lost,
        unanswered,
        repeated_after,
        ..
    } = fate;
    if let Some(delay) = repeated_after {
        let copy = request();
        tokio::spawn(tokio::time::sleep(delay).then(|()| copy));
    }
    let first = request();
    let answer = tokio::spawn(async move {
        if let Some(outward) = outward {
            outward.await;
        }
        if lost { Err(failure()) } else { first.await }
    });
    let answer = answer.await.map_err(|_| failure())?;
    if let Some(homeward) = homeward {
        homeward.await;
    }
    if unanswered { Err(failure()) } else { answer }
}

#[async_trait]
impl ObjectStore for Intercepted {
    async fn put_opts(
        &self,
        path: &Path,
        payload: PutPayload,
        mut options: PutOptions,
    ) -> Result<PutResult> {
        let fate = self.fate(Verb::Put, path, payload.content_length());
        if fate.unconditional {
            options.mode = PutMode::Overwrite;
        }
        let request = (self.inner.clone(), path.clone(), payload, options);
        send(fate, move || {
            let (inner, path, payload, options) = request.clone();
            async move { inner.put_opts(&path, payload, options).await }
        })
        .await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let request = (self.inner.clone(), path.clone(), options);
        send(self.fate(Verb::Get, path, 0), move || {
            let (inner, path, options) = request.clone();
            async move { inner.get_opts(&path, options).await }
        })
        .await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let this = self.clone();
        let deletions = paths.and_then(move |path| {
            let request = (this.inner.clone(), path.clone());
            send(this.fate(Verb::Delete, &path, 0), move || {
                let (inner, path) = request.clone();
                async move { inner.delete(&path).await.map(|()| path) }
            })
        });
        deletions.boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let request = (self.inner.clone(), prefix.cloned().unwrap_or_default());
        let listing = send(self.fate(Verb::List, &request.1, 0), move || {
            let (inner, prefix) = request.clone();
            async move { inner.list(Some(&prefix)).collect::<Vec<_>>().map(Ok).await }
        });
        listing.map_ok(stream::iter).try_flatten_stream().boxed()
    }

    async fn put_multipart_opts(
        &self,
        _: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        unreachable!("checkpoints use no multipart uploads")
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        unreachable!("checkpoints list only flat folders")
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        unreachable!("checkpoints copy nothing within a store")
    }
}

impl fmt::Display for Intercepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Intercepted")
    }
}

impl fmt::Debug for Intercepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
