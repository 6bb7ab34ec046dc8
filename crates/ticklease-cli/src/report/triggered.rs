//! What `trigger` has requested, and what it has left out and why.

use std::io;

use ticklease::Triggered;

use super::counted;
use crate::{args::TriggerArgs, output::say, time::Calendar};

pub(crate) fn print_triggered(
    triggered: &Triggered,
    calendar: &Calendar<'_>,
    args: &TriggerArgs,
) -> io::Result<()> {
    let requested = triggered.requested.iter().map(|tick| (*tick, None));
    let left_out = triggered.left_out.iter().map(|it| (it.tick, Some(it.reason.as_str())));
    let mut ticks: Vec<_> = requested.chain(left_out).collect();
    ticks.sort_unstable();
    for alike in ticks.chunk_by(|a, b| a.1 == b.1) {
        let ((first, reason), (last, _)) = (alike[0], alike[alike.len() - 1]);
        let which = match alike.len() {
            _ if args.at.is_none() => format!("an extra run of {:?}", args.name),
            1 => format!("the tick of {}", calendar.show(first)),
            count => format!(
                "{} from {} to {}",
                counted(count as u64, "tick"),
                calendar.show(first),
                calendar.show(last)
            ),
        };
        say(match reason {
            Some(reason) => format!("Left out {which}: {}.", explained(reason)),
            None if args.dry_run => format!("Would request {which}."),
            None => format!("Requested {which}."),
        })?;
    }
    if triggered.id.is_some() && args.wait.is_none() {
        say("A replica's loop serves the request, or else the job's next `ticklease tick`.")?;
    }
    Ok(())
}

fn explained(reason: &str) -> &str {
    match reason {
        "succeeded" => "already succeeded; --again repeats the work",
        "running" => "running now; --again adds a run after this one",
        "owed" => "still owed, so a replica will come to that with no request",
        "requested" => "already requested; --cancel withdraws the job's requests",
        "unknown" => {
            "the history shows no failure and no miss, so the work may be done; --again runs it all the same"
        }
        reason => reason,
    }
}
