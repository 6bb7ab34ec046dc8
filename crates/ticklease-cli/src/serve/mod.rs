//! The dashboard, the JSON API and the metrics, over HTTP.

mod access;
mod actions;
mod api;
mod app;
mod cache;
mod gate;
mod pages;
mod params;
mod refusal;
mod snapshot;
mod source;

use std::sync::Arc;

pub(crate) use access::Access;
pub(crate) use app::App;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::header::CONTENT_TYPE,
    middleware::from_fn_with_state,
    response::Redirect,
    routing::{get, post},
};

const SCRIPT: &str = include_str!("assets/app.js");
const BODY_BYTES: usize = 64 * 1024;

/// The pages are all in one folder and link to each other by relative addresses, so they work
/// under any prefix that a proxy takes off.
pub(crate) fn router(app: Arc<App>) -> Router {
    let script = async || ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], SCRIPT);
    let routes = [
        ("", get(pages::jobs)),
        ("job", get(pages::job)),
        ("leases", get(pages::leases)),
        ("leaders", get(pages::leaders)),
        ("semaphores", get(pages::semaphores)),
        ("doctor", get(pages::doctor)),
        ("actions", get(pages::journal)),
        ("confirm", get(pages::confirm).post(pages::confirm)),
        ("act", post(pages::act)),
        ("sign-in", post(pages::sign_in).get(async || Redirect::to("./"))),
        ("sign-out", post(pages::sign_out)),
        ("app.js", get(script)),
        ("healthz", get(api::health)),
        ("metrics", get(api::metrics)),
        ("api/status", get(api::status)),
        ("api/job", get(api::job)),
        ("api/history", get(api::history)),
        ("api/elections", get(api::elections)),
        ("api/doctor", get(api::doctor)),
        ("api/{action}", post(api::act)),
    ];
    let prefix = &app.prefix;
    let mut router = routes.into_iter().fold(Router::new(), |router, (path, handler)| {
        router.route(&format!("{prefix}/{path}"), handler)
    });
    if !prefix.is_empty() {
        let home = Redirect::to(&format!("{prefix}/"));
        router = router.route(prefix, get(move || std::future::ready(home.clone())));
    }
    router
        .fallback(pages::not_found)
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), gate::guard))
        .with_state(app)
}
