//! Who may ask what.

use std::{env::VarError, net::IpAddr};

use axum::http::{
    HeaderMap,
    header::{AUTHORIZATION, AsHeaderName, COOKIE, HOST, ORIGIN},
    uri::Authority,
};
use percent_encoding::percent_decode_str;
use subtle::ConstantTimeEq;

use super::{
    params::encoded,
    refusal::{Refusal, Served},
};
use crate::{
    args::ServeArgs,
    exit::{self, Exit, Result},
};

const TOKEN: &str = "TICKLEASE_SERVE_TOKEN";
const COOKIE_NAME: &str = "ticklease";
const SIGNED_IN_SECONDS: u32 = 30 * 86_400;

pub(crate) struct Access {
    token: Option<String>,
    hosts: Vec<String>,
    pub(super) allows_actions: bool,
}

fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    header(headers, HOST)?.parse().ok()
}

fn name_of(authority: &Authority) -> String {
    authority.host().trim_end_matches('.').to_ascii_lowercase()
}

impl Access {
    pub(crate) fn new(args: &ServeArgs) -> Result<Self> {
        let refuse = |message: String| Err(Exit::new(exit::USAGE, message));
        let token = match std::env::var(TOKEN).map(|token| token.trim().to_owned()) {
            Err(VarError::NotPresent) => None,
            // A secret that failed to load must not open the server to all.
            Ok(token) if token.is_empty() => {
                return refuse(format!("{TOKEN} is empty; give it a token, or unset it"));
            }
            Ok(token) if token.chars().all(|c| matches!(c, ' '..='~')) => Some(token),
            _ => return refuse(format!("{TOKEN} must be printable ASCII, to fit in a header")),
        };
        if token.is_none() && args.allow_actions {
            return refuse(format!("--allow-actions needs a token; set {TOKEN}"));
        }
        if token.is_none() && !args.public && !args.listen.ip().to_canonical().is_loopback() {
            return refuse(format!(
                "{} is not on loopback, so others could read the jobs and their errors; set {TOKEN}, or give --public",
                args.listen
            ));
        }
        Ok(Self { token, hosts: args.allow_host.clone(), allows_actions: args.allow_actions })
    }

    pub(super) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    pub(super) fn is_token(&self, given: &[u8]) -> bool {
        self.token.as_ref().is_some_and(|token| token.as_bytes().ct_eq(given).into())
    }

    /// Another site can point its own name at this server, and then read it as its own. It cannot
    /// do so with an IP address.
    pub(super) fn check_host(&self, headers: &HeaderMap) -> Served<()> {
        let name = host(headers).as_ref().map(name_of).unwrap_or_default();
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if is_address || name == "localhost" || self.hosts.contains(&name) {
            return Ok(());
        }
        Err(Refusal::forbidden(format!(
            "this server does not answer to the name {name:?}; if that is its name, start it with --allow-host"
        )))
    }

    /// Refuses what a browser sends on behalf of another site.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Served<()> {
        let is_own = match (header(headers, "sec-fetch-site"), header(headers, ORIGIN)) {
            (Some(site), _) => site == "same-origin",
            (None, Some(origin)) => {
                let origin = origin.split_once("://").and_then(|it| it.1.parse::<Authority>().ok());
                origin.zip(host(headers)).is_some_and(|(origin, host)| {
                    // A proxy may have put this server's address in Host.
                    let is_proxys = name_of(&origin) != name_of(&host)
                        && self.hosts.contains(&name_of(&origin));
                    origin == host || is_proxys
                })
            }
            // No browser sends this, and so it must not count on a browser's cookie.
            (None, None) => self.has_bearer(headers) || !self.has_cookie(headers),
        };
        if is_own { Ok(()) } else { Err(Refusal::forbidden("the request came from another site")) }
    }

    pub(super) fn check_actions(&self) -> Served<()> {
        let refusal =
            || Refusal::forbidden("this server is read-only; --allow-actions changes that");
        self.allows_actions.then_some(()).ok_or_else(refusal)
    }

    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        !self.has_token() || self.has_bearer(headers) || self.has_cookie(headers)
    }

    fn has_bearer(&self, headers: &HeaderMap) -> bool {
        header(headers, AUTHORIZATION).and_then(|it| it.split_once(' ')).is_some_and(
            |(scheme, token)| {
                scheme.eq_ignore_ascii_case("bearer") && self.is_token(token.trim().as_bytes())
            },
        )
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        let start = format!("{}=", cookie_name(headers));
        headers.get_all(COOKIE).iter().any(|line| {
            let line = String::from_utf8_lossy(line.as_bytes());
            let mut values =
                line.split(';').filter_map(|cookie| cookie.trim().strip_prefix(&start));
            values.any(|value| self.is_token(&percent_decode_str(value).collect::<Vec<_>>()))
        })
    }
}

/// Browsers share a host's cookies among its ports, which may each have a dashboard.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = host(headers).and_then(|host| host.port_u16());
    port.map_or(COOKIE_NAME.into(), |port| format!("{COOKIE_NAME}-{port}"))
}

/// What signs a browser in, or with no token out. It has no path, so the browser takes the
/// dashboard's folder, whatever a proxy has put before it.
pub(super) fn cookie(headers: &HeaderMap, token: Option<&str>) -> String {
    let (value, age) =
        token.map_or((String::new(), 0), |token| (encoded(token), SIGNED_IN_SECONDS));
    let is_secure = header(headers, ORIGIN).is_some_and(|origin| origin.starts_with("https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    format!("{}={value}; Max-Age={age}; HttpOnly; SameSite=Lax{secure}", cookie_name(headers))
}
