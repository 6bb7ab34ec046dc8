//! Runs a kubeconfig's credential plug-in, as the hosted clusters need.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{FutureExt, future::Shared};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use ticklease_core::{Clock, Error, ErrorKind, Result, SystemClock, Timestamp, kit::quoted};
use tokio::sync::oneshot;

use crate::login::Identity;

const LONGEST_RUN: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Plugin {
    api_version: String,
    command: PathBuf,
    args: Option<Vec<String>>,
    env: Option<Vec<Variable>>,
    provide_cluster_info: Option<bool>,
    #[serde(skip)]
    cluster: Json,
}

#[derive(Clone, Deserialize)]
struct Variable {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Printed {
    status: Credential,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Plugin {
    /// The plug-in of a kubeconfig in `folder`, for this cluster.
    pub(crate) fn placed(mut self, folder: &Path, server: Option<&str>, ca: Option<&[u8]>) -> Self {
        if self.command.components().count() > 1 {
            self.command = folder.join(&self.command);
        }
        if self.provide_cluster_info == Some(true) {
            let ca = ca.map(|pem| BASE64_STANDARD.encode(pem));
            self.cluster = json!({ "server": server, "certificate-authority-data": ca });
        }
        self
    }

    fn run(&self) -> Result<Credential> {
        let failed = |why: String| {
            let problem = format!("the kubeconfig's command {:?} {why}", self.command);
            Error::new(ErrorKind::Auth, format!("{problem}; check that kubectl can log in"))
        };
        let output = self.output().map_err(|cause| failed(format!("cannot be run: {cause}")))?;
        if !output.status.success() {
            let complaint = quoted(String::from_utf8_lossy(&output.stderr).trim());
            return Err(failed(format!("ended with {} and said {complaint}", output.status)));
        }
        let printed = serde_json::from_slice(&output.stdout).ok().map(|it: Printed| it.status);
        let printed = printed.filter(|it| it.token.is_some() || it.client_key_data.is_some());
        printed.ok_or_else(|| failed("printed no ExecCredential".into()))
    }

    /// It gets none of the host's streams, and is ended if it hangs.
    fn output(&self) -> io::Result<Output> {
        let spec = json!({ "interactive": false, "cluster": self.cluster });
        let info =
            json!({ "apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec });
        let mut child = Command::new(&self.command)
            .args(self.args.iter().flatten())
            .envs(self.env.iter().flatten().map(|it| (&it.name, &it.value)))
            .env("KUBERNETES_EXEC_INFO", info.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        for _ in 0..LONGEST_RUN.as_millis() / POLL.as_millis() {
            if child.try_wait()?.is_some() {
                return child.wait_with_output();
            }
            thread::sleep(POLL);
        }
        child.kill()?;
        child.wait()?;
        Err(io::ErrorKind::TimedOut.into())
    }
}

type Run = Shared<oneshot::Receiver<Result<Credential>>>;

/// The plug-in's last run. All connections share it, and it goes on if their callers give up.
#[derive(Default)]
pub(crate) struct LastRun(Mutex<Option<Run>>);

impl LastRun {
    pub(crate) async fn identity(&self, plugin: Plugin) -> Result<Identity> {
        let run = self.current_or_start(plugin)?.await;
        let Credential { token, client_certificate_data, client_key_data, .. } =
            run.map_err(|_| Error::internal("the kubeconfig's command left no answer"))??;
        let certificate = client_certificate_data.zip(client_key_data);
        Ok(Identity { token, certificate: certificate.map(|it| (it.0.into(), it.1.into())) })
    }

    /// Drops a credential that the server has refused.
    pub(crate) fn forget(&self) {
        self.0.lock().take_if(|run| run.clone().now_or_never().is_some());
    }

    fn current_or_start(&self, plugin: Plugin) -> Result<Run> {
        let now = SystemClock::new().wall();
        let is_current = |run: &Run| match run.clone().now_or_never() {
            Some(Ok(Ok(given))) => given.expiration_timestamp.is_none_or(|end| now < end),
            ended => ended.is_none(),
        };
        let mut last = self.0.lock();
        if let Some(run) = last.clone().filter(is_current) {
            return Ok(run);
        }
        // Not one of the runtime's threads, which its shutdown would wait for.
        let (sender, receiver) = oneshot::channel();
        let thread = thread::Builder::new().name("ticklease-login".into());
        let started = thread.spawn(move || drop(sender.send(plugin.run())));
        started.map_err(|cause| Error::unavailable(format!("cannot start a thread: {cause}")))?;
        Ok(last.insert(receiver.shared()).clone())
    }
}
