//! Connects to the server, and logs in.

use std::future::poll_fn;
use std::time::Duration;

use rtq_api::Fault;
use rtq_plan::TlsMode;
use tokio::task::JoinSet;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres::{Client, Config};

use super::{Target, errors, tls};

/// For each of a host's addresses.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const KEEPALIVE: Duration = Duration::from_secs(10);

pub(super) async fn connect(target: &Target) -> Result<(Client, JoinSet<()>), Fault> {
    let Target { spec, secrets, .. } = target;
    let mode = TlsMode::of(spec);
    let tls = tls::connector(mode, &spec.tls.clone().unwrap_or_default(), secrets)?;
    let mut config = Config::new();
    config
        .host(&spec.host)
        .port(target.port())
        .dbname(&spec.database)
        .user(secrets.text(&spec.username)?)
        .application_name("rtq")
        .ssl_mode(match mode {
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        })
        .target_session_attrs(TargetSessionAttrs::ReadWrite)
        .connect_timeout(CONNECT_TIMEOUT)
        .keepalives_idle(KEEPALIVE)
        .keepalives_interval(KEEPALIVE)
        .keepalives_retries(3);
    if let Some(password) = &spec.password {
        config.password(secrets.read(password)?);
    }
    let connected = config.connect(tls).await;
    let (client, mut connection) = connected.map_err(|error| errors::of_setup(target, &error))?;
    let mut task = JoinSet::new();
    // Awaiting the connection itself would log the server's notices, which can quote rows.
    task.spawn(async move {
        while let Some(Ok(_)) = poll_fn(|context| connection.poll_message(context)).await {}
    });
    Ok((client, task))
}
