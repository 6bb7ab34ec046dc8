//! Chooses the store and connects to it.

use std::path::PathBuf;

use ticklease::{Client, ClientBuilder};

use crate::{
    args::StoreArgs,
    exit::{self, Exit, Result},
};

impl StoreArgs {
    /// Connects, runs `action`, and closes the client, which finishes what is left to undo.
    pub(super) async fn with_client(&self, action: impl AsyncFnOnce(&Client) -> Result) -> Result {
        let client = self.builder()?.connect().await?;
        if client.store().starts_with("memory:") {
            tracing::warn!(
                "memory:// is seen by this process alone, so it keeps no other from running; use --local for one host"
            );
        }
        let result = action(&client).await;
        if let Err(error) = client.close().await {
            tracing::debug!("closing failed: {error}");
        }
        result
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
