//! The cluster's state, as it bears on the guarantees.

use futures_util::future::try_join_all;
use http::Method;
use serde_json::{Value as Json, json};
use ticklease_core::{Clock, Finding, Result, SystemClock, kit::Lane};

use crate::{api::Api, connection::Request};

/// Each verb, and what is lost without it if ticklease works at all.
const VERBS: [(&str, Option<&str>); 6] = [
    ("get", None),
    ("list", None),
    ("create", None),
    ("update", None),
    ("watch", Some("waiters poll")),
    ("delete", Some("unused Leases pile up")),
];
/// How many new connections are compared, in the hope that they reach each API server.
const CLOCKS_COMPARED: usize = 8;

pub(crate) async fn diagnose(api: &Api) -> Result<Vec<Finding>> {
    Ok(vec![server(api).await?, rights(api).await?, clocks(api).await?])
}

async fn server(api: &Api) -> Result<Finding> {
    let answer = api.call(Lane::Calls, "version", &Request::get("/version"), |_| false).await?;
    let about: Json = answer.json()?;
    let version = about["gitVersion"].as_str().unwrap_or("of an unknown version");
    let (address, namespace) = (&api.cluster.address, &api.cluster.namespace);
    Ok(Finding::ok("server", format!("Kubernetes {version} at {address}, namespace {namespace}")))
}

async fn rights(api: &Api) -> Result<Finding> {
    let allowed = try_join_all(VERBS.map(|(verb, _)| is_allowed(api, verb))).await?;
    let missing =
        VERBS.into_iter().zip(allowed).filter_map(|(it, is_allowed)| (!is_allowed).then_some(it));
    let (verbs, losses): (Vec<_>, Vec<_>) = missing.unzip();
    if verbs.is_empty() {
        return Ok(Finding::ok("rights", "this account has every right that it needs on Leases"));
    }
    let problem = format!("this account may not {} Leases", verbs.join(" or "));
    let cure = format!("add {} to the verbs of its Role", verbs.join(" and "));
    Ok(match losses.into_iter().collect::<Option<Vec<_>>>() {
        Some(losses) => {
            Finding::warning("rights", format!("{problem}, so {}", losses.join(" and ")), cure)
        }
        None => Finding::error("rights", problem, cure),
    })
}

async fn is_allowed(api: &Api, verb: &str) -> Result<bool> {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": { "resourceAttributes": {
            "namespace": api.cluster.namespace,
            "group": "coordination.k8s.io",
            "resource": "leases",
            "verb": verb,
        } },
    });
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    let request = Request::new(Method::POST, path, &review);
    let answer = api.call(Lane::Calls, "review", &request, |_| false).await?;
    Ok(answer.json::<Json>()?["status"]["allowed"] == true)
}

async fn clocks(api: &Api) -> Result<Finding> {
    let offsets = try_join_all((0..CLOCKS_COMPARED).map(|_| offset(api))).await?;
    let ahead = offsets.iter().map(|(least, _)| *least).fold(f64::MIN, f64::max);
    let behind = offsets.iter().map(|(_, most)| *most).fold(f64::MAX, f64::min);
    if ahead <= behind {
        let message = format!("the API servers that {CLOCKS_COMPARED} connections reached agree");
        return Ok(Finding::ok("clocks", format!("{message} on the time")));
    }
    Ok(Finding::warning(
        "clocks",
        format!(
            "the API servers' clocks differ by at least {:.1} s, so a key can be taken from its holder",
            ahead - behind
        ),
        "set the clocks of the control plane, with NTP",
    ))
}

/// The least and the most seconds by which one server's clock is ahead of this host's monotonic one.
async fn offset(api: &Api) -> Result<(f64, f64)> {
    let (mut connection, host) = (api.cluster.connect().await?, SystemClock::new());
    let sent = host.monotonic().as_secs_f64();
    let told = connection.exchange(&Request::get("/version")).await?.time()?.as_second() as f64;
    Ok((told - host.monotonic().as_secs_f64(), told + 1.0 - sent))
}
