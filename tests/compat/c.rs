//! `build-c-programs` compiles each release's C tests with the release's own header.

use super::Build;
use crate::support::{cli::*, process::*, *};

#[tokio::test]
async fn the_c_programs_of_a_release_pass_with_todays_library() {
    let library = Build::today().target.join("prefix/lib/libticklease.so.1");
    for release in Build::releases() {
        let loaded = release.target.join("prefix/lib/libticklease.so.1");
        assert_eq!(loaded.canonicalize().unwrap(), library.canonicalize().unwrap());
        for line in ["suite", "host", "host-static", "unload", "docs memory://"] {
            let line = words(line);
            let mut program =
                Shell::new(None).program(release.target.join("c-tests").join(&line[0]));
            program.args(&line[1..]).env_remove("TICKLEASE_TEST_URL");
            let output = tokio::time::timeout(10 * PATIENCE, program.output()).await;
            let output = output.expect("the program hangs").unwrap();
            let [stdout, stderr] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            assert!(output.status.success(), "{program:?}\n{stdout}\n{stderr}");
        }
    }
}
