//! `serve`: the dashboard's server.

use std::{net::SocketAddr, sync::Arc};

use ticklease::Client;
use tokio::net::TcpListener;

use super::store::closing;
use crate::{
    args::{ServeArgs, StoreArgs},
    exit::{self, Exit, Result},
    output::say,
    serve::{Access, App, router},
    signals::Signals,
};

pub(super) async fn serve(store: &StoreArgs, args: ServeArgs) -> Result {
    let access = Access::new(&args)?;
    let mut signals = Signals::catch()?;
    let Ok(client) = signals.unless_ended(store.connect()).await else { return Ok(exit::OK) };
    let until_stopped = async |client: &Client| {
        signals.unless_ended(listen(client, access, &args)).await.unwrap_or(Ok(exit::OK))
    };
    closing(client?, until_stopped).await
}

async fn listen(client: &Client, access: Access, args: &ServeArgs) -> Result {
    let listener = TcpListener::bind(args.listen).await.map_err(|error| {
        let message =
            format!("cannot listen on {}: {error}; --listen takes another address", args.listen);
        Exit::new(exit::SYSTEM, message)
    })?;
    let app = Arc::new(App::new(client.clone(), access, args).await?);
    say(format_args!(
        "The dashboard is at http://{}{}/",
        listener.local_addr()?,
        args.path_prefix
    ))?;
    let service = router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    tokio::select! {
        served = axum::serve(listener, service) => served?,
        () = app.source.keep_fresh() => {}
    }
    Ok(exit::OK)
}
