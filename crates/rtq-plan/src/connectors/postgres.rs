//! Checks a Postgres sink's fields, and decides how its connection is secured.

use std::net::IpAddr;

use rtq_api::{PostgresSink, PostgresTls, TextOrSecret};

use super::{Destination, SinkConnector, SinkContext, SinkSpec};
use crate::report::{Report, quoted};

const DEFAULT_PORT: u32 = 5432;
const MODES: [(&str, TlsMode); 5] = [
    ("verify-full", TlsMode::VerifyFull),
    ("verify-ca", TlsMode::VerifyCa),
    ("require", TlsMode::Require),
    ("prefer", TlsMode::Prefer),
    ("disable", TlsMode::Disable),
];

/// The values of libpq's `sslmode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsMode {
    VerifyFull,
    VerifyCa,
    Require,
    Prefer,
    Disable,
}

impl TlsMode {
    /// Unless the spec says otherwise, the password goes only to a server that has proved its name.
    pub fn of(sink: &PostgresSink) -> Self {
        (sink.tls.as_ref())
            .and_then(|tls| Self::named(tls.mode.as_ref()?))
            .unwrap_or(Self::VerifyFull)
    }

    pub fn verifies(self) -> bool {
        matches!(self, Self::VerifyFull | Self::VerifyCa)
    }

    fn named(name: &str) -> Option<Self> {
        let found = MODES.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
        found.map(|&(_, mode)| mode)
    }
}

impl SinkSpec for PostgresSink {
    fn check(&self, field: &str, context: &SinkContext, report: &mut Report) -> Destination {
        context.refuse_key_format(report);
        let sink = context.sink;
        let encoding = [&sink.format, &sink.topic_column, &sink.headers_column];
        if encoding.iter().any(|setting| setting.is_some()) {
            report.conflict(
                context.field,
                "A table takes each column as it is. Remove `format`, `topicColumn` and `headersColumn`.",
            );
        }
        check_connection(field, self, report);
        // Each sink has a connection of its own, so their writes to one key would come in no fixed order.
        let mut others = context.earlier.iter();
        if let Some(other) = others.find(|it| {
            it.postgres
                .as_ref()
                .is_some_and(|it| may_be_same_table(it, self))
        }) {
            let message = format!(
                "The sink `{}` writes to this table too, and a query can have only one writer for a table. Combine their rows \
                 with UNION ALL in one sink. If the tables are in different schemas, write both as `SCHEMA.TABLE`.",
                other.name()
            );
            report.conflict(format!("{field}.table"), message);
        }
        Destination::Postgres(Box::new(self.clone()))
    }
}

impl SinkConnector for PostgresSink {
    fn operator(&self) -> &'static str {
        "PostgresSink"
    }

    fn target(&self) -> Option<&str> {
        Some(&self.table)
    }

    fn is_table(&self) -> bool {
        true
    }

    fn deferred_check(&self) -> Option<&'static str> {
        Some("that Postgres answers, and its table fits the query")
    }
}

/// A name with no schema may be in any, as the search path is the server's to say.
fn may_be_same_table(a: &PostgresSink, b: &PostgresSink) -> bool {
    let [a_name, b_name] = [a, b].map(|it| it.table.replace('"', "").to_lowercase());
    a.host.eq_ignore_ascii_case(&b.host)
        && a.port.unwrap_or(DEFAULT_PORT) == b.port.unwrap_or(DEFAULT_PORT)
        && a.database == b.database
        && (a_name.rsplit('.').zip(b_name.rsplit('.'))).all(|(a, b)| a == b)
}

fn check_connection(field: &str, postgres: &PostgresSink, report: &mut Report) {
    let host = &postgres.host;
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if host.parse::<IpAddr>().is_err() && (host.is_empty() || !host.bytes().all(is_name)) {
        // It may be a URL with a password, so it isn't repeated.
        report.invalid(
            format!("{field}.host"),
            "Write a host name or an IP address alone. The port, database and login have fields of their own.",
        );
    }
    if let Some(port) = postgres.port {
        report.count(&format!("{field}.port"), port, 1..=u16::MAX.into());
    }
    let username = match &postgres.username {
        TextOrSecret::Text(name) => Some(("username", name)),
        TextOrSecret::Secret(_) => None,
    };
    let names = [("database", &postgres.database), ("table", &postgres.table)];
    for (setting, name) in names.into_iter().chain(username) {
        if name.is_empty() || name.contains('\0') {
            report.invalid(
                format!("{field}.{setting}"),
                "A name in Postgres can't be empty, or hold a NUL character.",
            );
        }
    }
    if let Some(tls) = &postgres.tls {
        check_tls(field, tls, TlsMode::of(postgres), report);
    }
}

fn check_tls(field: &str, tls: &PostgresTls, mode: TlsMode, report: &mut Report) {
    let field = format!("{field}.tls");
    if (tls.mode.as_ref()).is_some_and(|name| TlsMode::named(name).is_none()) {
        let message = format!("Write one of {}.", quoted(MODES.map(|(name, _)| name)));
        report.invalid(format!("{field}.mode"), message);
    }
    if tls.ca.is_some() && !mode.verifies() {
        report.conflict(
            &field,
            "This `mode` verifies nothing, so `ca` would have no effect. Remove one of them.",
        );
    }
    if tls.certificate.is_some() != tls.key.is_some() {
        report.missing(&field, "Set both `certificate` and `key`, or neither.");
    } else if tls.key.is_some() && mode == TlsMode::Disable {
        report.conflict(&field, "A client certificate needs TLS. Remove `mode`.");
    }
}
