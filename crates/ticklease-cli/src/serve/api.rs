//! What programs ask for: health, metrics and JSON.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Json,
    body::Bytes,
    extract::{ConnectInfo, Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use ticklease::JobStatus;
use tokio::task::spawn_blocking;

use super::{
    app::{App, Shared},
    params::Params,
    refusal::{Refusal, Served},
    snapshot::Snapshot,
    source::Reading,
};
use crate::report::{self, Gauges};

const DEFAULT_ENTRIES: usize = 20;

/// It needs no token, and so does not say what is wrong.
pub(super) async fn health(State(app): Shared) -> (StatusCode, &'static str) {
    match app.source.check_up() {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the store cannot be read\n"),
    }
}

/// Writes a long text away from the thread that serves.
async fn render(
    snapshot: &Arc<Snapshot>,
    write: impl FnOnce(&Snapshot) -> std::io::Result<Vec<u8>> + Send + 'static,
) -> Served<Bytes> {
    let snapshot = snapshot.clone();
    let written =
        spawn_blocking(move || write(&snapshot)).await.unwrap_or_else(|error| Err(error.into()));
    written
        .map(Bytes::from)
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

pub(super) async fn metrics(State(app): Shared) -> Served {
    let (Reading { snapshot, error }, client) = (app.source.reading(), &app.source.client);
    let own = [
        (
            "store_up",
            "gauge",
            "1 if the last reading of the store succeeded.",
            u64::from(error.is_none()),
        ),
        (
            "last_read_timestamp_seconds",
            "gauge",
            "When the store was last read.",
            snapshot.store_time.as_second().unsigned_abs(),
        ),
        (
            "store_calls_total",
            "counter",
            "Calls made to the store.",
            client.metrics().store_latency.count,
        ),
    ];
    let own = own.map(|(name, kind, help, value)| {
        let name = format!("ticklease_serve_{name}");
        format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}\n")
    });
    let mut text = own.concat().into_bytes();
    // Old figures would pass for new ones.
    if error.is_none() {
        let mut gauges = Gauges::new(report::namespace(client));
        let write = move |snapshot: &Snapshot| {
            let mut text = Vec::new();
            snapshot.jobs.iter().for_each(|job| gauges.add(job));
            gauges.write(&mut text).map(|()| text)
        };
        text.extend_from_slice(snapshot.gauges.get_or_try_init(|| render(&snapshot, write)).await?);
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

/// The fields, after those that say where they come from.
fn located(app: &App, mut fields: Value) -> Value {
    fields["store"] = json!(app.source.client.store());
    fields["namespace"] = json!(report::namespace(&app.source.client));
    fields
}

pub(super) async fn status(State(app): Shared) -> Served<Response> {
    app.source.check_up()?;
    let (snapshot, mut status) = (app.source.reading().snapshot, located(&app, json!({})));
    let write = move |snapshot: &Snapshot| {
        status["store_time"] = json!(snapshot.store_time);
        status["jobs"] = json!(snapshot.jobs);
        status["leases"] = json!(snapshot.leases);
        status["semaphores"] = json!(snapshot.semaphores);
        Ok(serde_json::to_vec(&status)?)
    };
    let text = snapshot.json.get_or_try_init(|| render(&snapshot, write)).await?;
    Ok(([(CONTENT_TYPE, "application/json")], text.clone()).into_response())
}

async fn named_job(app: &App, params: &Params) -> Served<JobStatus> {
    let name = params.required("name")?;
    app.source.job(name).await?.ok_or_else(|| Refusal::unknown_job(name))
}

pub(super) async fn job(State(app): Shared, params: Params) -> Served<Json<JobStatus>> {
    named_job(&app, &params).await.map(Json)
}

pub(super) async fn history(State(app): Shared, params: Params) -> Served<Json<Value>> {
    let limit = params.parsed("limit")?.unwrap_or(DEFAULT_ENTRIES);
    let name = named_job(&app, &params).await?.name;
    let entries = app.source.history(&name, limit).await?;
    Ok(Json(located(&app, json!({ "name": name, "entries": *entries }))))
}

pub(super) async fn elections(State(app): Shared) -> Served<Json<Value>> {
    let elections = app.source.elections().await?;
    let elections: Vec<_> = elections
        .iter()
        .map(|(name, members)| json!({ "name": name, "members": members }))
        .collect();
    Ok(Json(located(&app, json!({ "elections": elections }))))
}

pub(super) async fn doctor(State(app): Shared) -> Served<Json<Value>> {
    let findings = app.source.findings().await?;
    Ok(Json(located(&app, json!({ "findings": *findings }))))
}

pub(super) async fn act(
    State(app): Shared,
    Path(action): Path<String>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    params: Params,
) -> Served<Json<Value>> {
    app.access.check_actions()?;
    let (record, mut answer) =
        app.journal.perform(&app.source, &action, &params, from.ip()).await?;
    answer["message"] = json!(record.text);
    Ok(Json(answer))
}
