//! Which cluster and which Kubernetes namespace a client uses, and how it logs in there.

use std::{env, path::PathBuf, sync::Arc};

use ticklease_core::{Error, Result, kit::run_blocking};

use crate::{
    address::Address,
    config::{Config, is_namespace},
    connection::Connection,
    exec::{LastRun, Plugin},
    kubeconfig::{Context, Kubeconfig},
    login::{Login, read_text, unusable},
};

const POD_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// It is chosen once, so that `kubectl config use-context` moves no running client.
pub(crate) struct Cluster {
    pub(crate) address: Address,
    pub(crate) namespace: String,
    pub(crate) plugin_run: LastRun,
    source: Source,
}

/// Where the login is read from, for each new connection.
enum Source {
    ServiceAccount(PathBuf),
    Kubeconfig(Vec<PathBuf>, Context),
    /// A proxy logs in for the client.
    Nowhere,
}

impl Cluster {
    pub(crate) async fn find(config: Config) -> Result<Arc<Self>> {
        run_blocking(move || {
            let (source, address) = choose(&config)?;
            let namespace = config.namespace.map_or_else(|| source.namespace(), Ok)?;
            Ok(Arc::new(Self { address, namespace, plugin_run: LastRun::default(), source }))
        })
        .await
    }

    pub(crate) async fn connect(self: &Arc<Self>) -> Result<Connection> {
        // As in kubectl, no credential is sent without TLS.
        if !self.address.has_tls {
            return Connection::plain(&self.address).await;
        }
        let cluster = self.clone();
        let (mut login, plugin) = run_blocking(move || cluster.source.login()).await?;
        if let Some(plugin) = plugin {
            login.identity = self.plugin_run.identity(plugin).await?;
        }
        let (tls, login) = run_blocking(move || Ok((login.tls()?, login))).await?;
        Connection::with_tls(&self.address, tls, &login).await
    }
}

/// The URL's choice comes first, then the pod, then `KUBECONFIG`. There is no default file.
fn choose(config: &Config) -> Result<(Source, Address)> {
    let server = config.server.clone();
    if config.kubeconfig.is_none() && config.context.is_none() {
        if let Some(proxy) = server.clone().filter(|server| !server.has_tls) {
            return Ok((Source::Nowhere, proxy));
        }
        let pod = Address::of_pod()?;
        if pod.is_some() || config.service_account.is_some() {
            let folder = absolute(config.service_account.clone().unwrap_or(POD_FOLDER.into()))?;
            let address = server.or(pod).ok_or_else(|| {
                Error::invalid("KUBERNETES_SERVICE_HOST is not set; add ?server=https://HOST:PORT")
            })?;
            return Ok((Source::ServiceAccount(folder), address));
        }
    }
    let paths = kubeconfig_paths(config)?;
    let kubeconfig = Kubeconfig::read(&paths)?;
    let context = kubeconfig.context(config.context.clone())?;
    let address = server.map_or_else(|| kubeconfig.address(&context), Ok)?;
    Ok((Source::Kubeconfig(paths, context), address))
}

fn kubeconfig_paths(config: &Config) -> Result<Vec<PathBuf>> {
    if let Some(path) = &config.kubeconfig {
        return Ok(vec![absolute(path.clone())?]);
    }
    let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty()).ok_or_else(|| {
        Error::invalid("no cluster is named; run in a pod, set KUBECONFIG, or add ?kubeconfig=PATH")
    })?;
    let paths: Vec<_> = env::split_paths(&listed).filter(|path| path.exists()).collect();
    if paths.is_empty() {
        return Err(unusable(format_args!("KUBECONFIG, {listed:?}"), "there is no such file"));
    }
    paths.into_iter().map(absolute).collect()
}

/// The program may change its folder later.
fn absolute(path: PathBuf) -> Result<PathBuf> {
    std::path::absolute(&path).map_err(|cause| unusable(format_args!("{path:?}"), cause))
}

impl Source {
    /// The namespace for a URL that names none.
    fn namespace(&self) -> Result<String> {
        let found = match self {
            Self::ServiceAccount(folder) => {
                Some(read_text("the pod's namespace", &folder.join("namespace"))?.trim().into())
            }
            Self::Kubeconfig(_, context) => context.namespace.clone(),
            Self::Nowhere => None,
        };
        found.filter(|name| is_namespace(name)).ok_or_else(|| {
            Error::invalid("no Kubernetes namespace is named; write kubernetes://NAMESPACE")
        })
    }

    fn login(&self) -> Result<(Login, Option<Plugin>)> {
        match self {
            Self::ServiceAccount(folder) => Ok((Login::of_service_account(folder)?, None)),
            Self::Kubeconfig(paths, context) => Kubeconfig::read(paths)?.login(context),
            Self::Nowhere => Ok((Login::default(), None)),
        }
    }
}
