//! Reads kubeconfig files, as kubectl does.

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, de::IgnoredAny};
use ticklease_core::{Error, Result, kit::quoted};

use crate::{
    address::Address,
    exec::Plugin,
    login::{Identity, Login, read, read_text, unusable},
};

/// Several files, of which the first to have a name or a setting wins.
pub(crate) struct Kubeconfig(Vec<(PathBuf, File)>);

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    current_context: Option<String>,
    contexts: Option<Vec<Named<Context>>>,
    clusters: Option<Vec<Named<Cluster>>>,
    users: Option<Vec<Named<User>>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    #[serde(alias = "context", alias = "cluster", alias = "user")]
    item: Option<T>,
}

#[derive(Clone, Default, Deserialize)]
pub(crate) struct Context {
    cluster: Option<String>,
    user: Option<String>,
    pub(crate) namespace: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: Option<String>,
    certificate_authority: Option<String>,
    certificate_authority_data: Option<String>,
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: Option<bool>,
    proxy_url: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    client_key: Option<String>,
    client_key_data: Option<String>,
    exec: Option<Plugin>,
    auth_provider: Option<IgnoredAny>,
    username: Option<String>,
    #[serde(rename = "as")]
    impersonated: Option<String>,
}

/// An empty setting is as good as none.
fn given(setting: Option<String>) -> Option<String> {
    setting.filter(|text| !text.is_empty())
}

impl Kubeconfig {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let parse = |path: &PathBuf| {
            let file: Result<Option<File>, _> =
                serde_saphyr::from_str(&read_text("the kubeconfig", path)?);
            // The parser's message quotes the text, which has secrets.
            let file = file.map_err(|cause| {
                let line = cause.location().map(|at| format!(" at line {}", at.line()));
                let why = format!("it is not a valid kubeconfig{}", line.unwrap_or_default());
                unusable(format_args!("{path:?}"), why)
            })?;
            Ok((path.parent().unwrap_or(path).into(), file.unwrap_or_default()))
        };
        paths.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    /// The context with this name, or else the current one.
    pub(crate) fn context(&self, name: Option<String>) -> Result<Context> {
        let current = || self.0.iter().find_map(|(_, file)| given(file.current_context.clone()));
        let name = name.or_else(current).ok_or_else(|| {
            Error::invalid("the kubeconfig has no current context; name one with ?context=NAME")
        })?;
        Ok(self.find("context", &name, |file| &file.contexts)?.1)
    }

    pub(crate) fn address(&self, context: &Context) -> Result<Address> {
        let server = self.cluster(context)?.1.server.unwrap_or_default();
        Address::parse("the kubeconfig's server", &server)
    }

    /// The login as the files give it now, and the plug-in that must complete it, if there is one.
    pub(crate) fn login(&self, context: &Context) -> Result<(Login, Option<Plugin>)> {
        let (folder, cluster) = self.cluster(context)?;
        let (data, path) = (cluster.certificate_authority_data, cluster.certificate_authority);
        let authorities = pem("certificate-authority", data, folder, path)?;
        let (folder, user) = match given(context.user.clone()) {
            Some(name) => self.find("user", &name, |file| &file.users)?,
            None => (folder, User::default()),
        };
        let plugin = user
            .exec
            .clone()
            .map(|plugin| plugin.placed(folder, cluster.server.as_deref(), authorities.as_deref()));
        let identity = user.identity(folder)?;
        let plugin = plugin.filter(|_| identity.token.is_none() && identity.certificate.is_none());
        Ok((Login { authorities, server_name: given(cluster.tls_server_name), identity }, plugin))
    }

    fn cluster(&self, context: &Context) -> Result<(&Path, Cluster)> {
        let name = context.cluster.as_deref().unwrap_or_default();
        let (folder, cluster) = self.find("cluster", name, |file| &file.clusters)?;
        if cluster.insecure_skip_tls_verify == Some(true) {
            return Err(not_served("insecure-skip-tls-verify", "give its certificate-authority"));
        }
        if given(cluster.proxy_url.clone()).is_some() {
            return Err(not_served("proxy-url", "connect directly"));
        }
        Ok((folder, cluster))
    }

    /// The item, and the folder in which its relative paths start.
    fn find<T: Clone + Default>(
        &self,
        kind: &str,
        name: &str,
        list: impl Fn(&File) -> &Option<Vec<Named<T>>>,
    ) -> Result<(&Path, T)> {
        let found = self.0.iter().find_map(|(folder, file)| {
            let named = list(file).iter().flatten().find(|named| named.name == name)?;
            Some((folder.as_path(), named.item.clone().unwrap_or_default()))
        });
        found.ok_or_else(|| {
            let problem = format!("the kubeconfig has no {kind} {}", quoted(name));
            Error::invalid(format!("{problem}; kubectl config get-{kind}s lists them"))
        })
    }
}

impl User {
    fn identity(self, folder: &Path) -> Result<Identity> {
        let others = [
            ("auth-provider", self.auth_provider.is_some()),
            ("username", given(self.username).is_some()),
            ("as", given(self.impersonated).is_some()),
        ];
        if let Some((setting, _)) = others.into_iter().find(|(_, is_set)| *is_set) {
            return Err(not_served(setting, "log in with a token, a client certificate or exec"));
        }
        let token = match given(self.token_file) {
            Some(path) => Some(read_text("the tokenFile", &folder.join(path))?),
            None => given(self.token),
        };
        let (data, path) = (self.client_certificate_data, self.client_certificate);
        let chain = pem("client-certificate", data, folder, path)?;
        let key = pem("client-key", self.client_key_data, folder, self.client_key)?;
        if chain.is_some() && key.is_none() {
            return Err(unusable("the client-certificate", "it has no client-key"));
        }
        Ok(Identity { token, certificate: chain.zip(key) })
    }
}

/// A setting that is given in base64, or else as a file.
fn pem(
    setting: &str,
    data: Option<String>,
    folder: &Path,
    path: Option<String>,
) -> Result<Option<Vec<u8>>> {
    let decode = |data: String| {
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        decoded.map_err(|_| unusable(format_args!("{setting}-data"), "it is not base64"))
    };
    let from_file = || given(path).map(|path| read(setting, &folder.join(path)));
    given(data).map(decode).or_else(from_file).transpose()
}

fn not_served(setting: &str, cure: &str) -> Error {
    Error::invalid(format!(
        "the kubeconfig sets {setting:?}, which ticklease does not serve; {cure}, or go through \
         kubectl proxy with ?server=http://127.0.0.1:8001"
    ))
}
