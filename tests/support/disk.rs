//! A small disk that a test can fill: a tmpfs that only the test and its children see.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::PathBuf,
    process::Command,
};

use nix::unistd::{getegid, geteuid};

use super::process::{output, scratch, words};

const VARIABLE: &str = "TICKLEASE_TEST_DISK";

/// Runs the calling test again in a mount namespace that has the disk, and `body` in there.
pub fn with_small_disk(body: impl FnOnce()) {
    if std::env::var_os(VARIABLE).is_some() {
        return body();
    }
    let folder = scratch();
    let with_disk = || {
        let mut command = Command::new("unshare");
        let script = r#"mount -t tmpfs -o size=256m tmpfs "$0" && exec "$@""#;
        command.args((!geteuid().is_root()).then_some("--map-root-user"));
        command.args(["--mount", "sh", "-c", script]).arg(&folder).env(VARIABLE, &folder);
        if !geteuid().is_root() {
            // Postgres refuses to run as the root that the mount needed.
            command.args(words(&format!(
                "unshare --map-user={} --map-group={}",
                geteuid(),
                getegid()
            )));
        }
        command
    };
    if let Err(complaint) = output(with_disk().arg("true")) {
        panic!(
            "this test mounts a tmpfs, for which it needs root with CAP_SYS_ADMIN, or else \
             unprivileged user namespaces and util-linux 2.38: {complaint}"
        );
    }
    let (suite, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let test = thread.name().unwrap();
    let report = output(with_disk().arg(suite).args([test, "--exact", "--nocapture", "--quiet"]));
    let report = report.unwrap_or_else(|report| panic!("{report}"));
    assert!(report.contains(" 1 passed"), "{report}");
    // The rest is the inner run's own account of the test.
    report.lines().filter(|line| line.contains(super::COUNTS)).for_each(|line| println!("{line}"));
}

/// Where the disk is, inside [`with_small_disk`].
pub fn folder() -> PathBuf {
    std::env::var_os(VARIABLE).unwrap().into()
}

/// Takes all the space that is free, until it is dropped.
pub struct Ballast(File);

impl Ballast {
    pub fn new() -> Self {
        let path = folder().join("ballast");
        let mut ballast = Self(File::create(&path).unwrap());
        fs::remove_file(path).unwrap();
        ballast.top_up();
        ballast
    }

    /// Takes what has come free since.
    pub fn top_up(&mut self) {
        let block = vec![0; 1 << 20];
        let error = std::iter::repeat_with(|| self.0.write_all(&block)).find_map(Result::err);
        assert_eq!(error.unwrap().kind(), ErrorKind::StorageFull);
    }
}
