//! The worker's HTTP server, whose socket outlives each incarnation of the process.
//!
//! A probe that comes during a re-execution then waits in the socket's backlog, and isn't refused.
//! The socket is passed on as standard input, as inetd does.

use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use axum::Router;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// For the requests that are being answered.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(50);

pub struct Endpoint {
    socket: TcpListener,
    stop: oneshot::Sender<()>,
    server: JoinHandle<std::io::Result<()>>,
}

impl Endpoint {
    pub fn open(address: SocketAddr, is_inherited: bool, router: Router) -> anyhow::Result<Self> {
        let socket = if is_inherited {
            std::io::stdin().as_fd().try_clone_to_owned()?.into()
        } else {
            crate::http::listen(address)?
        };
        socket.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(socket.try_clone()?)?;
        let (stop, stopped) = oneshot::channel();
        let server = axum::serve(listener, router).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        Ok(Self {
            socket,
            stop,
            server: tokio::spawn(server.into_future()),
        })
    }

    /// Stops accepting, and returns the socket for the next incarnation.
    pub async fn into_socket(self) -> OwnedFd {
        drop(self.stop);
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.server).await;
        self.socket.into()
    }
}
