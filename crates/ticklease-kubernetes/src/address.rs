//! Where an API server is.

use std::fmt;

use http::Uri;
use ticklease_core::{Error, Result, kit::Host};

#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) has_tls: bool,
    pub(crate) name: String,
    pub(crate) port: u16,
    /// The `Host` header.
    pub(crate) authority: String,
    /// What comes before each request's path, behind a gateway that serves several clusters.
    pub(crate) base: String,
}

impl Address {
    /// As in kubectl, the scheme is `https` unless it is given. `what` names the text, which no
    /// error repeats.
    pub(crate) fn parse(what: &str, text: &str) -> Result<Self> {
        let wrong = || Error::invalid(format!("{what} is not valid; write https://HOST:PORT"));
        let scheme = if text.contains("://") { "" } else { "https://" };
        let uri: Uri = format!("{scheme}{}", text.trim()).parse().map_err(|_| wrong())?;
        let (has_tls, usual_port) = match uri.scheme_str() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => return Err(wrong()),
        };
        let authority = uri.authority().filter(|it| !it.host().is_empty()).ok_or_else(wrong)?;
        let port = match authority.as_str().strip_prefix(authority.host()) {
            _ if uri.query().is_some() || authority.as_str().contains('@') => None,
            Some("") => Some(usual_port),
            _ => authority.port_u16(),
        };
        Ok(Self {
            has_tls,
            name: authority.host().trim_matches(['[', ']']).into(),
            port: port.ok_or_else(wrong)?,
            authority: authority.to_string(),
            base: uri.path().trim_end_matches('/').into(),
        })
    }

    /// The address that Kubernetes gives to each pod. `None` outside a pod.
    pub(crate) fn of_pod() -> Result<Option<Self>> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let Some(name) = variable("KUBERNETES_SERVICE_HOST") else { return Ok(None) };
        let port = variable("KUBERNETES_SERVICE_PORT").unwrap_or_else(|| "443".into());
        let text = format!("https://{}:{port}", Host::new(name, None));
        Self::parse("KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT", &text).map(Some)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.has_tls { "https" } else { "http" }, self.authority)
    }
}
