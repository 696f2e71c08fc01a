//! `java.net.URI`'s parser (RFC 2396), which unlike a browser's neither repairs nor normalises.

use std::net::Ipv6Addr;

/// The parts as they were written.
#[derive(Default)]
pub(crate) struct Uri<'a> {
    pub scheme: Option<&'a str>,
    pub authority: Option<&'a str>,
    pub user_info: Option<&'a str>,
    pub host: Option<&'a str>,
    pub path: Option<&'a str>,
    pub query: Option<&'a str>,
    pub fragment: Option<&'a str>,
}

const RESERVED: &str = ";/?:@&=+$,[]";

/// The part, if it has only unreserved characters, escapes, and those of `also`.
fn checked<'a>(part: &'a str, also: &str) -> Option<&'a str> {
    let is_legal = |(at, next): (usize, char)| match next {
        '%' => part
            .as_bytes()
            .get(at + 1..at + 3)
            .is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit)),
        _ if next.is_ascii() => {
            next.is_ascii_alphanumeric() || "_-!.~'()*".contains(next) || also.contains(next)
        }
        _ => !next.is_whitespace() && !next.is_control(),
    };
    part.char_indices().all(is_legal).then_some(part)
}

fn is_host(host: &str) -> bool {
    if let Some(address) = host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        let (address, scope) = address.split_once('%').unwrap_or((address, "0"));
        let is_scope = !scope.is_empty()
            && scope
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || "_.".contains(next));
        return is_scope && address.parse::<Ipv6Addr>().is_ok();
    }
    let is_byte = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    if host.split('.').count() == 4 && host.split('.').all(is_byte) {
        return true;
    }
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || next == '-')
    };
    let name = host.strip_suffix('.').unwrap_or(host);
    name.split('.').all(is_label)
        && name
            .rsplit_once('.')
            .is_none_or(|(_, last)| last.starts_with(|first: char| first.is_ascii_alphabetic()))
}

/// The user and the host, if the authority names a server.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user_info, address) = match authority.split_once('@') {
        Some((user_info, address)) => (Some(checked(user_info, ";:&=+$,")?), address),
        None => (None, authority),
    };
    let (host, port) = address
        .rsplit_once(':')
        .filter(|_| !address.ends_with(']'))
        .unwrap_or((address, ""));
    let is_port = port.is_empty() || (!port.starts_with(['+', '-']) && port.parse::<i32>().is_ok());
    (is_port && is_host(host)).then_some((user_info, host))
}

impl<'a> Uri<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut uri, mut rest) = (Self::default(), text);
        if let Some((before, fragment)) = rest.split_once('#') {
            (rest, uri.fragment) = (before, Some(checked(fragment, RESERVED)?));
        }
        if let Some((scheme, after)) = rest
            .split_once(':')
            .filter(|(scheme, _)| !scheme.contains(['/', '?']))
        {
            let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme
                    .chars()
                    .all(|next| next.is_ascii_alphanumeric() || "+-.".contains(next));
            (rest, uri.scheme) = (after, Some(is_scheme.then_some(scheme)?));
            if !rest.starts_with('/') {
                return (!checked(rest, RESERVED)?.is_empty()).then_some(uri);
            }
        }
        if let Some((before, query)) = rest.split_once('?') {
            (rest, uri.query) = (before, Some(checked(query, RESERVED)?));
        }
        if let Some(after) = rest.strip_prefix("//") {
            let authority;
            (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
            if let Some((user_info, host)) = server(authority) {
                (uri.authority, uri.user_info, uri.host) = (Some(authority), user_info, Some(host));
            } else if !authority.is_empty() {
                uri.authority = Some(checked(authority, "$,;:@&=+")?);
            } else if rest.is_empty() && uri.query.is_none() && uri.fragment.is_none() {
                return None;
            }
        }
        uri.path = Some(checked(rest, ":@&=+$,;/")?);
        Some(uri)
    }
}
