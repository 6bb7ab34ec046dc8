//! Chooses the store and connects to it.

use std::{env::VarError, path::PathBuf, time::Duration};

use ticklease::{Client, ClientBuilder};
use ticklease_core::format_duration;
use tokio::time::{Instant, sleep};

use crate::{
    args::StoreArgs,
    exit::{self, Exit, Result},
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Runs `action` and closes the client, which finishes what is left to undo.
pub(super) async fn closing(client: Client, action: impl AsyncFnOnce(&Client) -> Result) -> Result {
    let result = action(&client).await;
    if let Err(error) = client.close().await {
        tracing::debug!("closing failed: {error}");
    }
    result
}

impl StoreArgs {
    pub(super) async fn with_client(&self, action: impl AsyncFnOnce(&Client) -> Result) -> Result {
        closing(self.connect().await?, action).await
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        let client = self.wait_for(self.builder()?).await?;
        if client.store().starts_with("memory:") {
            tracing::warn!(
                "memory:// is seen by this process alone, so it keeps no other from running; use --local for one host"
            );
        }
        Ok(client)
    }

    async fn wait_for(&self, builder: ClientBuilder) -> ticklease::Result<Client> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let error = match builder.clone().connect().await {
                Err(error) if error.is_transient() && !self.wait_for_store.is_zero() => error,
                connected => return connected,
            };
            let left = self.wait_for_store.saturating_sub(started.elapsed());
            if left.is_zero() {
                let waited = format_duration(self.wait_for_store);
                return Err(error.context(format_args!("gave up after {waited}")));
            }
            if pause == FIRST_PAUSE {
                tracing::info!("waiting for the store: {error}");
            }
            sleep(pause.min(left)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn builder(&self) -> Result<ClientBuilder> {
        let url = match &self.url {
            _ if self.local => local_url()?,
            Some(url) => url.clone(),
            // Cron drops the environment, and a default would then run the job on every host.
            None => {
                let message = "no store was named: give --url (or TICKLEASE_URL) for one that the hosts share, \
                               or --local for this host alone";
                return Err(Exit::new(exit::USAGE, message));
            }
        };
        let builder = Client::builder(&url).namespace(&self.namespace).timeout(self.timeout);
        let builder = self.user.iter().fold(builder, ClientBuilder::user);
        let builder = self.password_file.iter().fold(builder, ClientBuilder::password_file);
        let builder = match std::env::var("TICKLEASE_PASSWORD") {
            _ if self.is_password_file_typed => builder,
            Ok(password) => builder.password(password),
            Err(VarError::NotPresent) => builder,
            Err(VarError::NotUnicode(_)) => {
                return Err(Exit::new(exit::USAGE, "TICKLEASE_PASSWORD is not UTF-8"));
            }
        };
        Ok(self.owner.iter().fold(builder, ClientBuilder::owner))
    }
}

fn local_url() -> Result<String> {
    let state =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let folder = state
        .ok_or_else(|| Exit::new(exit::USAGE, "--local needs HOME or XDG_STATE_HOME"))?
        .join("ticklease");
    std::fs::create_dir_all(&folder).map_err(|error| {
        Exit::new(exit::STORE, format!("cannot create {}: {error}", folder.display()))
    })?;
    let path = folder
        .to_str()
        .ok_or_else(|| Exit::new(exit::USAGE, "the state folder's path is not UTF-8"))?;
    Ok(format!("sqlite://{}/ticklease.db", path.replace('%', "%25").replace('?', "%3F")))
}
