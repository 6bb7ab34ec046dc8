//! What the URL says. Nothing here reads a file or the environment.

use std::path::PathBuf;

use ticklease_core::{Error, Result, Target, kit::Url};

use crate::address::Address;

pub(crate) struct Config {
    /// The Kubernetes namespace, which is not ticklease's.
    pub(crate) namespace: Option<String>,
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    pub(crate) service_account: Option<PathBuf>,
    pub(crate) server: Option<Address>,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        let credentials = target.credentials.or_from(&mut url)?;
        if credentials.user.is_some() || credentials.password.is_some() {
            return Err(Error::invalid(
                "Kubernetes takes no user or password; use the pod's service account, or ?kubeconfig=PATH",
            ));
        }
        let mut take = |name| match url.take(name) {
            Some(value) if value.is_empty() => Err(Error::invalid(format!(
                "the URL's {name} is empty; fill it in or leave it out"
            ))),
            value => Ok(value),
        };
        let (kubeconfig, context) = (take("kubeconfig")?.map(PathBuf::from), take("context")?);
        let service_account = take("service_account")?.map(PathBuf::from);
        let server =
            take("server")?.map(|it| Address::parse("the URL's server", &it)).transpose()?;
        url.refuse_other_options("kubeconfig, context, service_account and server")?;
        if service_account.is_some() && (kubeconfig.is_some() || context.is_some()) {
            return Err(Error::invalid(
                "the URL has a service_account, and a kubeconfig or a context; give one or the other",
            ));
        }
        let namespace = match &url.hosts[..] {
            [] if url.path.is_empty() => None,
            [host] if url.path.is_empty() && host.port.is_none() && is_namespace(&host.name) => {
                Some(host.name.clone())
            }
            _ => {
                return Err(Error::invalid(
                    "the URL must name one Kubernetes namespace, in up to 63 lower-case letters, digits and \
                     hyphens; write kubernetes://NAMESPACE, and leave the address to the pod or a kubeconfig",
                ));
            }
        };
        Ok(Self { namespace, kubeconfig, context, service_account, server })
    }
}

pub(crate) fn is_namespace(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && text.trim_matches('-') == text
}
