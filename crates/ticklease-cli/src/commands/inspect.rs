//! The subcommands that only report.

use std::time::Duration;

use serde_json::json;
use ticklease::{
    Client, Clock, Holder, Page, Schedule, Severity, SystemClock, Timestamp, format_duration,
};

use super::control::known_job;
use crate::{
    exit::{self, Result},
    output::{self, print, say},
    report,
    time::{Calendar, TypedTime},
};

pub(super) enum Format {
    Table,
    Json,
    Prometheus,
}

/// How many jobs or leases are in memory at once.
const PAGE_ITEMS: usize = 500;

pub(super) async fn status(client: &Client, prefix: &str, format: Format) -> Result {
    let jobs = async |after: Option<&str>| client.jobs_page(prefix, after, PAGE_ITEMS).await;
    let leases = async |after: Option<&str>| client.holders_page(prefix, after, PAGE_ITEMS).await;
    match format {
        Format::Table => {
            let mut tables = report::Tables::new();
            each_page(jobs, async |page| {
                page.iter().for_each(|job| tables.add_job(job));
                Ok(())
            })
            .await?;
            let mut now = Timestamp::MIN;
            // The time is read after each page, so that no lease seems to begin in the future.
            let add = async |page: Vec<Holder>| {
                now = client.store_time().await?;
                page.iter().for_each(|lease| tables.add_lease(lease, now));
                Ok(())
            };
            each_page(leases, add).await?;
            let semaphores = client.semaphores(prefix).await?;
            if !semaphores.is_empty() {
                now = client.store_time().await?;
            }
            semaphores.iter().for_each(|semaphore| tables.add_semaphore(semaphore, now));
            tables.print(client, prefix, now)?;
        }
        Format::Json => {
            let mut object = report::JsonObject::new();
            object.begin_array("jobs");
            each_page(jobs, async |page| Ok(object.items(page.iter().map(|job| json!(job)))?))
                .await?;
            object.end_array();
            object.begin_array("leases");
            each_page(leases, async |page| Ok(object.items(page.iter().map(|it| json!(it)))?))
                .await?;
            object.end_array();
            object.field("namespace", &json!(report::namespace(client)));
            object.begin_array("semaphores");
            object.items(client.semaphores(prefix).await?.iter().map(|it| json!(it)))?;
            object.end_array();
            object.field("store", &json!(client.store()));
            object.field("store_time", &json!(client.store_time().await?));
            object.end()?;
        }
        Format::Prometheus => {
            let mut gauges = report::Gauges::new(report::namespace(client));
            each_page(jobs, async |page| {
                page.iter().for_each(|job| gauges.add(job));
                Ok(())
            })
            .await?;
            gauges.write(std::io::stdout().lock())?;
        }
    }
    Ok(exit::OK)
}

async fn each_page<T>(
    page_after: impl AsyncFn(Option<&str>) -> ticklease::Result<Page<T>>,
    mut visit: impl AsyncFnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    let mut after = None;
    loop {
        let page = page_after(after.as_deref()).await?;
        visit(page.items).await?;
        after = page.next;
        if after.is_none() {
            return Ok(());
        }
    }
}

pub(super) async fn check(client: &Client, name: &str, max_age: Duration) -> Result {
    let job = known_job(client, name).await?;
    let ended = job.last_success.as_ref().and_then(|run| run.ended);
    let is_recent = ended.is_some_and(|ended| {
        Duration::try_from(job.store_time.duration_since(ended)).unwrap_or_default() <= max_age
    });
    let last = ended.map_or("has never succeeded".into(), |ended| {
        format!("last succeeded {}", report::relative(ended, job.store_time))
    });
    let notes: String = report::notes(&job).iter().map(|note| format!("; {note}")).collect();
    if is_recent {
        say(format_args!("OK: {name:?} {last}{notes}"))?;
        return Ok(exit::OK);
    }
    say(format_args!(
        "STALE: {name:?} {last}, and the limit is {}{notes}",
        format_duration(max_age)
    ))?;
    Ok(exit::NO)
}

pub(super) async fn history(client: &Client, name: &str, limit: u32, as_json: bool) -> Result {
    known_job(client, name).await?;
    let entries = client.history(name, limit as usize).await?;
    if as_json {
        let (store, namespace) = (client.store(), report::namespace(client));
        let report =
            json!({ "store": store, "namespace": namespace, "name": name, "entries": entries });
        print(output::json(&report, "") + "\n")?;
    } else if entries.is_empty() {
        say(format_args!("{name:?} has no history: it has not run yet, or it keeps none."))?;
    } else {
        report::print_history(&entries)?;
    }
    Ok(exit::OK)
}

pub(super) fn next(schedule: &Schedule, after: TypedTime, count: usize) -> Result {
    let after = Calendar::new(schedule, SystemClock::new().wall()).after(after)?;
    let mut ticks = schedule.ticks_after(after).peekable();
    if ticks.peek().is_none() {
        output::complain(&format!("the schedule {schedule} has no tick after {after:.0}"));
    }
    ticks.take(count).try_for_each(|tick| print(format_args!("{tick}\n")))?;
    Ok(exit::OK)
}

pub(super) async fn doctor(client: &Client, as_json: bool) -> Result {
    let findings = client.doctor().await?;
    match as_json {
        true => {
            let (store, namespace) = (client.store(), report::namespace(client));
            let report = json!({ "store": store, "namespace": namespace, "findings": findings });
            print(output::json(&report, "") + "\n")?
        }
        false => report::print_findings(client, &findings)?,
    }
    Ok(if findings.iter().any(|finding| finding.severity == Severity::Error) {
        exit::STORE
    } else {
        exit::OK
    })
}
