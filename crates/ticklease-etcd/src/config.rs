use std::time::Duration;

use etcd_client::{Certificate, Identity, TlsOptions};
use ticklease_core::{
    Credentials, Error, Result, Target,
    kit::{Host, TlsFiles, TlsPaths, Url, causes},
};
use tonic::transport::Endpoint;

use crate::layout::Layout;

/// The user and the password.
pub(crate) type Login = (String, String);

pub(crate) struct Config {
    pub(crate) hosts: Vec<Host>,
    tls: Option<TlsPaths>,
    pub(crate) credentials: Credentials,
    pub(crate) layout: Layout,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        let prefix = url.take("prefix").unwrap_or_else(|| "/ticklease".into());
        let tls = url.take_tls_paths(url.scheme == "etcds")?;
        let credentials = target.credentials.or_from(&mut url)?;
        url.refuse_other_options("prefix, password_file, cacert, cert and key")?;
        if !url.path.is_empty() {
            return Err(Error::invalid(
                "an etcd URL has no path; choose where the keys go with ?prefix=/my/app",
            ));
        }
        if credentials.user.is_some() != credentials.password.is_some() {
            return Err(Error::invalid("etcd needs both a user and a password, or neither"));
        }
        if url.hosts.is_empty() {
            url.hosts.push(Host::new("localhost", None));
        }
        url.hosts.iter_mut().for_each(|host| _ = host.port.get_or_insert(2379));
        url.hosts.iter().try_for_each(|host| endpoint(host, None).map(drop))?;
        Ok(Self {
            hosts: url.hosts,
            tls,
            credentials,
            layout: Layout::new(&prefix, &target.namespace),
            timeout: target.timeout,
        })
    }

    /// With the password as it is now.
    pub(crate) async fn login(&self) -> Result<Option<Login>> {
        let password = self.credentials.read_password().await?;
        Ok(self.credentials.user.clone().zip(password))
    }

    /// With the certificates as they are now.
    pub(crate) async fn endpoint(&self, host: Host) -> Result<Endpoint> {
        match &self.tls {
            Some(paths) => paths.load(move |files| endpoint(&host, Some(files))).await,
            None => endpoint(&host, None),
        }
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
