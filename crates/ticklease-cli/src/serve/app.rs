//! What the handlers share.

use std::sync::Arc;

use axum::extract::State;
use ticklease::Client;

use super::{access::Access, actions::Journal, source::Source};
use crate::args::ServeArgs;

pub(super) type Shared = State<Arc<App>>;

pub(crate) struct App {
    pub(crate) source: Source,
    pub(super) access: Access,
    pub(super) journal: Journal,
    pub(super) prefix: String,
}

impl App {
    pub(crate) async fn new(
        client: Client,
        access: Access,
        args: &ServeArgs,
    ) -> ticklease::Result<Self> {
        let source = Source::new(client, args.refresh).await?;
        Ok(Self { source, access, journal: Journal::default(), prefix: args.path_prefix.clone() })
    }
}
