//! What a release makes of a schedule that today's build has stored.

use serde_json::Value as Json;

use super::Build;
use crate::support::{cli::*, *};

/// Runs the job's current tick with today's build.
async fn store(schedule: &[&str]) -> Shell {
    let shell = Shell::new(Some(&Store::named("sqlite")));
    let mut tick = Build::today().command(&shell, "tick j --late 4000d --early 0", "");
    let tick = tick.args(schedule).args(["--", "echo", "ran"]).spawn().unwrap();
    assert_eq!(finish(tick).await.success(), "ran\n");
    shell
}

async fn next_at(build: &Build, shell: &Shell) -> Json {
    let status = build.run(shell, "status --json", "").await.success();
    let job = serde_json::from_str::<Json>(&status).unwrap()["jobs"][0].take();
    assert_eq!((&job["state"], &job["problem"]), (&"idle".into(), &Json::Null), "{job}");
    job["next_at"].clone()
}

#[tokio::test]
async fn a_release_reads_the_same_next_tick_in_a_translated_schedule() {
    for schedule in [
        &["--cron", "0 0 3 1-7 2 */2", "--dialect", "spring"][..],
        &["--cron", "0 0 3 ? 2 6L", "--dialect", "quartz"],
        &["--cron", "0 5 */2 2 WED", "--dialect", "robfig"],
        &["--cron", "0 3 * 2 1", "--dialect", "apscheduler"],
        &["--cron", "0 3 1-7 2 MON", "--dialect", "celery"],
        &["--cron", "TZ=GMT+8 0 21-3 1 2 *"],
        &["--cron", "@every 3000.5d"],
    ] {
        let shell = store(schedule).await;
        for release in Build::releases() {
            // On the rare day when a tick falls between two readings, the next two agree.
            eventually!({
                let today = next_at(&Build::today(), &shell).await;
                today.is_string() && next_at(&release, &shell).await == today
            });
        }
    }
}

#[tokio::test]
async fn a_release_neither_misreads_nor_repeats_a_schedule_that_it_has_no_text_for() {
    // Each has the ticks of the release's schedule below.
    for schedule in [&["--cron", "0 5 L-3 1 *"][..], &["--cron", "30 10 28 1 *", "--tz", "+05:30"]]
    {
        for release in Build::releases() {
            let shell = store(schedule).await;
            assert_eq!(next_at(&release, &shell).await, Json::Null);
            let mut tick = release.command(&shell, "tick j --late 4000d --early 0 --cron", "");
            let tick = tick.args(["0 5 28 1 *", "--", "echo", "ran"]).spawn().unwrap();
            assert_eq!(finish(tick).await.success(), "");
        }
    }
}
