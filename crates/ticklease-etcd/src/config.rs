use std::time::Duration;

use etcd_client::{Certificate, Identity, TlsOptions};
use ticklease_core::{
    Error, Result, Target,
    kit::{Host, TlsFiles, Url, causes},
};
use tonic::transport::Endpoint;

use crate::layout::Layout;

pub(crate) struct Config {
    pub(crate) endpoints: Vec<(Host, Endpoint)>,
    /// The user and the password.
    pub(crate) login: Option<(String, String)>,
    pub(crate) layout: Layout,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        let prefix = url.take("prefix").unwrap_or_else(|| "/ticklease".into());
        let tls = url.take_tls(url.scheme == "etcds")?;
        url.refuse_other_options("prefix, cacert, cert and key")?;
        if !url.path.is_empty() {
            return Err(Error::invalid(
                "an etcd URL has no path; choose where the keys go with ?prefix=/my/app",
            ));
        }
        if url.user.is_some() != url.password.is_some() {
            return Err(Error::invalid("an etcd URL needs both a user and a password, or neither"));
        }
        if url.hosts.is_empty() {
            url.hosts.push(Host::new("localhost", None));
        }
        let endpoints = url.hosts.into_iter().map(|mut host| {
            host.port.get_or_insert(2379);
            endpoint(&host, tls.clone()).map(|endpoint| (host, endpoint))
        });
        Ok(Self {
            endpoints: endpoints.collect::<Result<_>>()?,
            login: url.user.zip(url.password),
            layout: Layout::new(&prefix, &target.namespace),
            timeout: target.timeout,
        })
    }
}

fn endpoint(host: &Host, tls: Option<TlsFiles>) -> Result<Endpoint> {
    let wrong = |error: tonic::transport::Error| {
        Error::invalid(format!("{}; check the URL and its certificates", causes(&error)))
    };
    let scheme = if tls.is_some() { "https" } else { "http" };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{host}")).map_err(wrong)?;
    // Pings end a watch whose member has gone silent.
    let endpoint = endpoint.http2_keep_alive_interval(Duration::from_secs(30));
    let Some(files) = tls else { return Ok(endpoint) };
    let options = TlsOptions::new().domain_name(&host.name);
    let options = match files.ca {
        Some(ca) => options.ca_certificate(Certificate::from_pem(ca)),
        None => options.with_native_roots(),
    };
    let identity = files.identity.map(|(cert, key)| Identity::from_pem(cert, key));
    endpoint.tls_config(identity.into_iter().fold(options, TlsOptions::identity)).map_err(wrong)
}
