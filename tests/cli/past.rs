//! Jobs that have a past, without waiting for one.

use serde_json::{Value, json};
use ticklease_core::{Commit, Key, Write};

use crate::support::{cli::*, *};

/// The schedule of [`Past::with_unclaimed`]. No test sees its next tick.
pub const RARELY: &str = "--every 1000d";
pub const NOTE_RUN: &str = r#"echo "$TICKLEASE_TICK $TICKLEASE_ATTEMPT $TICKLEASE_CAUSE" >> runs"#;

/// The tick of [`RARELY`] that is `back` periods before the current one.
pub fn tick(back: i64) -> Timestamp {
    let period = 1000 * 86_400;
    Timestamp::from_second((Timestamp::now().as_second() / period - back) * period).unwrap()
}

/// A line that [`NOTE_RUN`] writes.
pub fn noted(back: i64, attempt: u32, cause: &str) -> String {
    format!("{} {attempt} {cause}", tick(back))
}

pub struct Past {
    pub store: Store,
    pub shell: Shell,
}

impl Past {
    pub fn new(store: Store) -> Self {
        Self { shell: Shell::new(Some(&store)), store }
    }

    pub fn on_sqlite() -> Self {
        Self::new(Store::named("sqlite"))
    }

    pub async fn plant(&self, name: &str, mut record: Value) {
        record["format"] = 1.into();
        let write = Write::put(Key::new(&format!("k:{name}")).unwrap(), record.to_string());
        self.store.coordinator().await.commit(&Commit::new(vec![], vec![write])).await.unwrap();
    }

    /// Stores a job for whose last `ticks` ticks no replica was up.
    pub async fn with_unclaimed(self, name: &str, ticks: i64, options: Value) -> Self {
        let schedule = json!({ "every": "1000d" });
        self.plant(name, json!({ "schedule": schedule, "since": tick(ticks), "options": options }))
            .await;
        self
    }

    /// The output of a command that succeeds.
    pub async fn says(&self, line: &str) -> String {
        self.shell.run(line, "").await.success()
    }

    pub async fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.shell.run(&format!("{line} --json"), "").await.stdout).unwrap()
    }

    /// Gives bash the command that `text` suggests and that has these words.
    pub async fn paste(&self, text: &str, words: &str) -> Finished {
        let suggested = text.split('`').skip(1).step_by(2).find(|it| it.contains(words));
        let command = suggested.unwrap_or_else(|| panic!("nothing has {words:?} in:\n{text}"));
        let script = format!(r#"ticklease() {{ "$PROGRAM" "$@"; }}; {command}"#);
        let mut bash = self.shell.program("bash");
        finish(bash.args(["-c", &script]).env("PROGRAM", built("ticklease")).spawn().unwrap()).await
    }

    pub fn runs(&self) -> Vec<String> {
        self.shell.lines("runs")
    }

    pub fn touch(&self, file: &str) {
        std::fs::write(self.shell.folder.join(file), "").unwrap();
    }
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    assert!(
        text.lines().any(|line| words.iter().all(|word| line.contains(word))),
        "no line has all of {words:?}:\n{text}"
    );
}
