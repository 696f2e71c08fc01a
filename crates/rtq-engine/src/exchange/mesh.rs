//! Dialling and accepting the other workers of one attempt.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rtq_api::Fault;
use rtq_api::worker::Roster;
use serde::{Deserialize, Serialize};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Identity;
use crate::report::Report;
use crate::time::PEER_TIMEOUT;

pub type Connection = tokio_rustls::TlsStream<TcpStream>;

/// Peers restart within tens of milliseconds of each other, so early retries are quick.
const REDIAL: std::ops::Range<Duration> = Duration::from_millis(2)..Duration::from_millis(200);
/// A peer that is restarting, or has yet to get the new roster, is usually back within this.
const UNREACHABLE_AFTER: Duration = Duration::from_secs(10);
/// Bounds what strangers on the network can make a worker hold.
const MAX_HANDSHAKES: usize = 256;

/// The other workers, and how to prove that we are one of them.
#[derive(Clone)]
pub struct Peers {
    pub roster: Roster,
    /// Ours, in the roster.
    pub index: usize,
    pub identity: Identity,
    /// Names the program, which must be the same everywhere.
    pub build: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Terms {
    query_uid: String,
    roster_generation: u64,
    build: String,
    plan: String,
}

#[derive(Serialize, Deserialize)]
struct Handshake {
    terms: Terms,
    worker: usize,
    /// For a shuffle connection, the attempt that it belongs to. A control link precedes that.
    attempt: Option<String>,
}

struct Local {
    peers: Peers,
    terms: Terms,
    report: watch::Sender<Report>,
}

pub struct Mesh {
    local: Arc<Local>,
    control: mpsc::UnboundedReceiver<(usize, Connection)>,
    shuffle: mpsc::UnboundedReceiver<(usize, String, Connection)>,
    _acceptor: JoinSet<()>,
}

impl Mesh {
    /// Accepts peers until it is dropped. A peer that stays out of reach shows in `report`.
    pub async fn listen(
        peers: Peers,
        query_uid: &str,
        plan: String,
        report: watch::Sender<Report>,
    ) -> Result<Self, Fault> {
        let address = peers.roster.members[peers.index].address;
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Fault::outage(
                rtq_codes::WORKER_CANNOT_LISTEN,
                format!("Can't listen on {address}: {error}"),
            )
        })?;
        let terms = Terms {
            query_uid: query_uid.to_owned(),
            roster_generation: peers.roster.generation,
            build: peers.build.clone(),
            plan,
        };
        let local = Arc::new(Local {
            peers,
            terms,
            report,
        });
        let (to_control, control) = mpsc::unbounded_channel();
        let (to_shuffle, shuffle) = mpsc::unbounded_channel();
        let mut acceptor = JoinSet::new();
        acceptor.spawn(
            local
                .clone()
                .accept(listener, move |handshake, connection| {
                    // Nobody is receiving only once the mesh is complete.
                    match handshake.attempt {
                        None => drop(to_control.send((handshake.worker, connection))),
                        Some(attempt) => {
                            drop(to_shuffle.send((handshake.worker, attempt, connection)))
                        }
                    }
                }),
        );
        Ok(Self {
            local,
            control,
            shuffle,
            _acceptor: acceptor,
        })
    }

    /// On worker 0: the next worker to join, or to join again.
    pub async fn next_follower(&mut self) -> Option<(usize, Connection)> {
        self.control.recv().await
    }

    /// On the others: keeps dialling worker 0 until it answers.
    pub async fn join_leader(&self) -> Connection {
        self.local.dial(0, None).await
    }

    /// A shuffle connection to each other worker, by its index.
    pub async fn connect_all(mut self, attempt: &str) -> Vec<Option<Connection>> {
        let Peers { roster, index, .. } = &self.local.peers;
        let earlier = (0..*index).map(|worker| self.local.dial(worker, Some(attempt)));
        let earlier = futures::future::join_all(earlier).await;
        let mut connections: Vec<_> = earlier.into_iter().map(Some).collect();
        connections.resize_with(roster.members.len(), || None);
        while connections[index + 1..].iter().any(Option::is_none)
            && let Some((worker, theirs, connection)) = self.shuffle.recv().await
        {
            if theirs == attempt && worker > *index {
                connections[worker] = Some(connection);
            }
        }
        connections
    }
}

impl Local {
    async fn accept(
        self: Arc<Self>,
        listener: TcpListener,
        deliver: impl Fn(Handshake, Connection),
    ) {
        let mut handshakes = JoinSet::new();
        // A refused peer metrics several times a second.
        let mut last_refusal = String::new();
        loop {
            tokio::select! {
                accepted = listener.accept(), if handshakes.len() < MAX_HANDSHAKES => {
                    let Ok((socket, address)) = accepted else {
                        sleep(REDIAL.end).await;
                        continue;
                    };
                    let local = self.clone();
                    handshakes.spawn(async move {
                        (address, within_timeout(local.answer(socket)).await)
                    });
                }
                Some(Ok((address, result))) = handshakes.join_next() => match result {
                    Ok((handshake, connection)) => deliver(handshake, connection),
                    Err(error) if error.to_string() == last_refusal => {}
                    Err(error) => {
                        tracing::warn!(%address, %error, "refused a connection");
                        last_refusal = error.to_string();
                    }
                },
            }
        }
    }

    async fn answer(&self, socket: TcpStream) -> io::Result<(Handshake, Connection)> {
        configure(&socket)?;
        let mut connection = self.peers.identity.accept(socket).await?;
        let handshake = self.greet(&mut connection, None).await?;
        Ok((handshake, connection))
    }

    async fn dial(&self, worker: usize, attempt: Option<&str>) -> Connection {
        let address = self.peers.roster.members[worker].address;
        let (mut pause, began) = (REDIAL.start, Instant::now());
        loop {
            match within_timeout(self.call(worker, address, attempt)).await {
                Ok(connection) => {
                    self.show(None);
                    return connection;
                }
                Err(error) if began.elapsed() > UNREACHABLE_AFTER => {
                    self.show(Some(unreachable(worker, address, &error)));
                }
                Err(error) => tracing::debug!(%address, %error, "can't reach a worker yet"),
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(REDIAL.end);
        }
    }

    fn show(&self, degraded: Option<Fault>) {
        self.report.send_if_modified(|report| {
            let is_new = report.degraded != degraded.as_slice();
            if let Some(fault) = degraded.as_ref().filter(|_| is_new) {
                tracing::warn!("{fault}");
            }
            report.degraded = Vec::from_iter(degraded);
            is_new
        });
    }

    async fn call(
        &self,
        worker: usize,
        address: SocketAddr,
        attempt: Option<&str>,
    ) -> io::Result<Connection> {
        let socket = TcpStream::connect(address).await?;
        configure(&socket)?;
        let mut connection = self.peers.identity.connect(socket).await?;
        if self.greet(&mut connection, attempt).await?.worker != worker {
            return Err(io::Error::other("another worker answered"));
        }
        Ok(connection)
    }

    async fn greet(
        &self,
        connection: &mut Connection,
        attempt: Option<&str>,
    ) -> io::Result<Handshake> {
        let ours = serde_json::to_vec(&Handshake {
            terms: self.terms.clone(),
            worker: self.peers.index,
            attempt: attempt.map(str::to_owned),
        })?;
        let length = u16::try_from(ours.len()).map_err(io::Error::other)?;
        connection
            .write_all(&[&length.to_be_bytes(), &ours[..]].concat())
            .await?;
        connection.flush().await?;

        let mut theirs = vec![0; connection.read_u16().await?.into()];
        connection.read_exact(&mut theirs).await?;
        let theirs: Handshake = serde_json::from_slice(&theirs)?;
        if let Some(difference) = self.terms.difference(&theirs.terms) {
            return Err(io::Error::other(difference));
        }
        if theirs.worker >= self.peers.roster.members.len() {
            return Err(io::Error::other("it is not in the roster"));
        }
        Ok(theirs)
    }
}

impl Terms {
    fn difference(&self, theirs: &Self) -> Option<String> {
        if theirs.query_uid != self.query_uid {
            Some("it belongs to another query".to_owned())
        } else if theirs.roster_generation != self.roster_generation {
            Some(format!(
                "it has the roster {}, and this worker {}",
                theirs.roster_generation, self.roster_generation
            ))
        } else if theirs.build != self.build {
            Some(format!(
                "it runs rtq {}, and this worker {}. The image's tag has moved: name the image by its digest, and restart the query",
                theirs.build, self.build
            ))
        } else {
            (theirs.plan != self.plan).then(|| "it has another plan".to_owned())
        }
    }
}

fn unreachable(worker: usize, address: SocketAddr, error: &io::Error) -> Fault {
    let advice = match error.kind() {
        io::ErrorKind::Other => String::new(),
        _ => format!(
            " If that worker is running, look for a network policy or a service mesh that blocks port {} between workers.",
            address.port()
        ),
    };
    Fault::outage(
        rtq_codes::WORKERS_CANNOT_CONNECT,
        format!("A worker can't join worker {worker} at {address}: {error}.{advice}"),
    )
}

async fn within_timeout<T>(handshake: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(PEER_TIMEOUT, handshake).await?
}

/// Heartbeats pass only to and from worker 0, so the kernel must notice a cut between two others.
fn configure(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let socket = SockRef::from(socket);
    let second = Duration::from_secs(1);
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(second).with_interval(second))?;
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(PEER_TIMEOUT * 2))?;
    Ok(())
}
