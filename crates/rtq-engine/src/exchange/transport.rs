//! A blocking TLS stream that one thread reads while another writes.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_rustls::TlsStream;

use super::Connection;

const READ_SIZE: usize = 64 << 10;

struct Shared {
    socket: TcpStream,
    /// Never held across a read or write of the socket.
    session: Mutex<rustls::Connection>,
    on_loss: Box<dyn Fn(io::Error) + Send + Sync>,
}

/// Each clone is for one direction, and has the ciphertext in transit for it.
pub struct ShuffleStream {
    shared: Arc<Shared>,
    ciphertext: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl ShuffleStream {
    /// A broken connection is told to `on_loss` and not to the reader or writer, which would panic.
    /// The reader then waits for ever and the writer's bytes go nowhere, until the process ends.
    pub fn new(
        connection: Connection,
        on_loss: impl Fn(io::Error) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (socket, session) = match connection {
            TlsStream::Client(stream) => {
                let (socket, session) = stream.into_inner();
                (socket, session.into())
            }
            TlsStream::Server(stream) => {
                let (socket, session) = stream.into_inner();
                (socket, session.into())
            }
        };
        let socket = socket.into_std()?;
        socket.set_nonblocking(false)?;
        let shared = Shared {
            socket,
            session: Mutex::new(session),
            on_loss: Box::new(on_loss),
        };
        Ok(Self {
            shared: Arc::new(shared),
            ciphertext: Vec::new(),
            unread: 0..0,
        })
    }

    pub fn share(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            ciphertext: Vec::new(),
            unread: 0..0,
        }
    }

    pub fn close(&self, how: Shutdown) {
        // It fails only if the connection is closed already.
        let _ = self.shared.socket.shutdown(how);
    }

    fn receive(&mut self, plaintext: &mut [u8]) -> io::Result<usize> {
        self.ciphertext.resize(READ_SIZE, 0);
        loop {
            let mut session = self.shared.session.lock();
            match session.reader().read(plaintext) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
            if self.unread.is_empty() {
                drop(session);
                self.unread = match (&self.shared.socket).read(&mut self.ciphertext) {
                    Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => 0..0,
                    result => 0..result?,
                };
            } else {
                self.unread.start +=
                    session.read_tls(&mut &self.ciphertext[self.unread.clone()])?;
                session.process_new_packets().map_err(io::Error::other)?;
            }
        }
    }

    fn send(&mut self, plaintext: &[u8]) -> io::Result<usize> {
        self.ciphertext.clear();
        let mut session = self.shared.session.lock();
        let taken = session.writer().write(plaintext)?;
        while session.wants_write() {
            session.write_tls(&mut self.ciphertext)?;
        }
        drop(session);
        (&self.shared.socket).write_all(&self.ciphertext)?;
        Ok(taken)
    }
}

impl Read for ShuffleStream {
    fn read(&mut self, plaintext: &mut [u8]) -> io::Result<usize> {
        self.receive(plaintext).or_else(|error| {
            (self.shared.on_loss)(error);
            loop {
                std::thread::park();
            }
        })
    }
}

impl Write for ShuffleStream {
    fn write(&mut self, plaintext: &[u8]) -> io::Result<usize> {
        self.send(plaintext).or_else(|error| {
            (self.shared.on_loss)(error);
            Ok(plaintext.len())
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
