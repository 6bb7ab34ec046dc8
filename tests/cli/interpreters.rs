//! A command whose interpreter cannot start it is refused before it uses up a tick.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::cli::*;

/// Through `cp`: a file that this process has open for writing while it forks cannot be run.
async fn install(shell: &Shell, name: &str, bytes: impl AsRef<[u8]>) {
    let draft = shell.folder.join("draft");
    fs::write(&draft, bytes).unwrap();
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
    finish(shell.program("cp").args(["draft", name]).spawn().unwrap()).await.success();
}

const TICK: &str = "tick j --local --every 3000d -- ./job";

#[tokio::test]
async fn a_first_line_that_cannot_work_is_named_and_the_tick_is_left() {
    let shell = Shell::new(None);
    install(&shell, "wrapper", "#!/missing/inner\n").await;
    for (line, status, words) in [
        ("#!/bin/sh\r", 127, &[r##""#!/bin/sh\r""##, "CRLF"][..]),
        ("#!/usr/bin/env sh\r", 127, &[r##""#!/usr/bin/env sh\r""##, "CRLF"]),
        ("#!/bin/sh -e\r", 126, &[r##""#!/bin/sh -e\r""##, "CRLF"]),
        ("#! /missing/python3 -u", 127, &["#! /missing/python3 -u", "not found"]),
        ("#!/usr/bin/env no-such-shell", 127, &["#!/usr/bin/env no-such-shell", "not found"]),
        ("#!/usr/bin/env -S no-such-shell -e", 127, &["\"no-such-shell\" was not found"]),
        ("#!/usr/bin/env sh -e", 127, &["\"sh -e\" was not found"]),
        ("#!/etc/passwd", 126, &["#!/etc/passwd", "cannot be run"]),
        ("#!./wrapper", 127, &["#!./wrapper", "#!/missing/inner"]),
    ] {
        install(&shell, "job", format!("{line}\necho ran\n")).await;
        shell.run(TICK, "").await.assert_complains(status, words);
    }
    install(&shell, "job", "#!/bin/sh\necho ran\n").await;
    assert_eq!(shell.run(TICK, "").await.success(), "ran\n");
}

#[tokio::test]
async fn an_odd_first_line_that_works_is_run() {
    let shell = Shell::new(None);
    for line in
        ["#! /bin/sh -e ", "#!/usr/bin/env -S A=b sh -e", "#!/usr/bin/env -S sh\r", "# none"]
    {
        install(&shell, "job", format!("{line}\necho ran\n")).await;
        assert_eq!(shell.run("lock x --local -- ./job", "").await.success(), "ran\n", "{line}");
    }
}

#[tokio::test]
async fn a_binary_whose_loader_is_missing_is_named_and_the_tick_is_left() {
    let shell = Shell::new(None);
    let mut binary = fs::read("/bin/sh").unwrap();
    let name = binary.windows(4).position(|bytes| bytes == b"/ld-").unwrap();
    binary[name + 1] = b'x';
    install(&shell, "job", binary).await;
    shell.run(TICK, "").await.assert_complains(127, &["loader", "/xd-"]);
    assert_eq!(shell.run("tick j --local --every 3000d", "echo ran").await.success(), "ran\n");
}
