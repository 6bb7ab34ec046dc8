//! The command line, as each build's help gives it.

use super::{Build, Facts, assert_kept, lost};
use crate::support::cli::Shell;

/// The entries under the headings of a help text, each with its heading and on one line.
fn entries(help: &str) -> Vec<(&str, String)> {
    let (mut heading, mut entries) = ("", Vec::<(&str, String)>::new());
    for line in help.lines().filter(|line| !line.is_empty()) {
        match (line.len() - line.trim_start().len(), entries.last_mut()) {
            (0, _) => heading = line,
            (7.., Some((_, entry))) => *entry = format!("{entry} {}", line.trim()),
            // The spaces mark the end of the names, even if their description is on the next line.
            _ => entries.push((heading, format!("{}  ", line.trim()))),
        }
    }
    entries
}

/// The text of an entry's `[LABEL: ...]`.
fn note(entry: &str, label: &str) -> Option<String> {
    let entry = entry.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(entry.split_once(&format!("[{label}: "))?.1.split_once(']')?.0.into())
}

fn facts_of(subcommand: &str, help: &str) -> Facts {
    let (mut facts, mut position) = (Facts::new(), 0);
    for (heading, entry) in entries(help) {
        let names = entry.split("  ").next().unwrap();
        let subjects: Vec<String> = if heading == "Arguments:" {
            position += 1;
            vec![format!("argument {position}")]
        } else {
            let words = names.split([' ', ',', '.']).take_while(|word| !word.starts_with('<'));
            words.filter(|word| word.starts_with('-')).map(Into::into).collect()
        };
        let mut traits = vec!["exists".to_owned()];
        if names.starts_with('-') {
            traits
                .push(if names.contains('<') { "takes a value" } else { "takes no value" }.into());
        }
        traits.extend(names.starts_with('[').then(|| "may be left out".into()));
        traits.extend(names.ends_with("...").then(|| "may be repeated".into()));
        traits.extend(
            note(&entry, "env")
                .map(|name| format!("is set by {}", name.split('=').next().unwrap())),
        );
        // A default of several words is a description, which may be reworded.
        let default = note(&entry, "default").filter(|value| !value.contains(' '));
        traits.extend(default.map(|value| format!("defaults to {value}")));
        let values = note(&entry, "possible values").unwrap_or_default();
        traits.extend(values.split_terminator(", ").map(|value| format!("may be {value}")));
        for subject in subjects {
            facts.extend(traits.iter().map(|what| format!("{subcommand}: {subject} {what}")));
        }
    }
    facts
}

async fn command_line(build: &Build) -> Facts {
    let shell = Shell::new(None);
    let help = build.run(&shell, "-h", "").await.success();
    let mut facts = facts_of("ticklease", &help);
    for (_, entry) in entries(&help).iter().filter(|(heading, _)| *heading == "Commands:") {
        let name = entry.split(' ').next().unwrap();
        facts.insert(format!("{name} exists"));
        if name != "help" {
            facts.extend(facts_of(
                name,
                &build.run(&shell, &format!("{name} -h"), "").await.success(),
            ));
        }
    }
    facts
}

#[tokio::test]
async fn every_subcommand_flag_variable_and_default_of_a_release_remains() {
    let today = command_line(&Build::today()).await;
    for release in Build::releases() {
        let release = command_line(&release).await;
        for sample in [
            "schema exists",
            "ticklease: -V exists",
            "status: -v may be repeated",
            "status: --json takes no value",
            "status: argument 1 may be left out",
            "lock: --ttl defaults to 30s",
            "tick: --url is set by TICKLEASE_URL",
            "completions: argument 1 may be zsh",
        ] {
            assert!(
                release.contains(sample),
                "{sample:?} was not read from the help: {release:#?}"
            );
        }
        assert_kept(&release, &today);
    }
}

#[tokio::test]
async fn a_flag_that_is_taken_away_is_named() {
    let release = command_line(&Build::releases().pop().unwrap()).await;
    let planted = command_line(&Build::today().without("run-on-start")).await;
    assert_eq!(
        lost(&release, &planted),
        ["run: --run-on-start exists", "run: --run-on-start takes no value"]
    );
}
