//! A control link: messages both ways between the coordinator and one worker.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::protocol::{CoordinatorMessage, WorkerMessage};
use crate::exchange::{Connection, Mesh};
use crate::time::PEER_TIMEOUT;

/// `from` ends when the other side has gone.
pub struct Link<Out, In> {
    to: UnboundedSender<Out>,
    pub(super) from: UnboundedReceiver<In>,
}

/// The sending half.
pub struct LinkSender<Out>(UnboundedSender<Out>);

impl<Out> LinkSender<Out> {
    /// A broken link shows on its receiving half, so this needn't fail.
    pub fn send(&self, message: Out) {
        let _ = self.0.send(message);
    }
}

impl<Out, In> Link<Out, In> {
    fn pair() -> (Self, Link<In, Out>) {
        let ((to, their_from), (their_to, from)) = (unbounded_channel(), unbounded_channel());
        (
            Self { to, from },
            Link {
                to: their_to,
                from: their_from,
            },
        )
    }

    pub(super) fn split(self) -> (LinkSender<Out>, UnboundedReceiver<In>) {
        (LinkSender(self.to), self.from)
    }
}

impl<Out: Serialize + Send + 'static, In: DeserializeOwned + Send + 'static> Link<Out, In> {
    /// Carries lines of JSON until either end is dropped.
    fn over(connection: Connection) -> Self {
        let (ours, Link { to, mut from }) = Self::pair();
        let (reader, mut writer) = tokio::io::split(connection);
        let send = async move {
            while let Some(message) = from.recv().await {
                let mut line = serde_json::to_vec(&message)?;
                line.push(b'\n');
                writer.write_all(&line).await?;
                writer.flush().await?;
            }
            writer.shutdown().await
        };
        let receive = async move {
            let mut lines = BufReader::new(reader).lines();
            while let Some(line) = lines.next_line().await? {
                let _ = to.send(serde_json::from_str(&line)?);
            }
            Ok(())
        };
        tokio::spawn(async move {
            let result: std::io::Result<()> = tokio::select! {
                biased;
                result = receive => result,
                result = send => result,
            };
            if let Err(error) = result {
                tracing::debug!(%error, "a control link broke");
            }
        });
        ours
    }
}

impl Link<WorkerMessage, CoordinatorMessage> {
    /// Waits until worker 0 has everyone, and returns the attempt's name too.
    pub async fn to_leader(mesh: &Mesh) -> (Self, String) {
        loop {
            let mut link = Self::over(mesh.join_leader().await);
            // A leader that died silently would otherwise be waited for without end.
            if let Ok(Some(CoordinatorMessage::Welcome(attempt))) =
                timeout(PEER_TIMEOUT * 3, link.from.recv()).await
            {
                return (link, attempt);
            }
        }
    }
}

/// On worker 0: waits until every worker has a live link, and welcomes them. Returns this worker's
/// own worker's end with the attempt's name, and the coordinator's ends by worker.
pub async fn gather(
    mut mesh: Option<&mut Mesh>,
    workers: usize,
) -> (
    (Link<WorkerMessage, CoordinatorMessage>, String),
    Vec<Link<CoordinatorMessage, WorkerMessage>>,
) {
    let mut followers: Vec<Option<Link<CoordinatorMessage, WorkerMessage>>> =
        (1..workers).map(|_| None).collect();
    while followers
        .iter()
        .any(|link| link.as_ref().is_none_or(|link| link.to.is_closed()))
        && let Some(mesh) = &mut mesh
        && let Some((worker, connection)) = mesh.next_follower().await
    {
        if let Some(place) = worker.checked_sub(1) {
            followers[place] = Some(Link::over(connection));
        }
    }
    let attempt = uuid::Uuid::new_v4().to_string();
    let (worker, coordinator) = Link::pair();
    let mut links = vec![coordinator];
    for link in followers.into_iter().flatten() {
        let _ = link.to.send(CoordinatorMessage::Welcome(attempt.clone()));
        links.push(link);
    }
    ((worker, attempt), links)
}
