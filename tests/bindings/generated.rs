//! `generate --check`, which `make lint` runs, can fail.

use std::fs;

use tokio::process::Command;

use crate::support::{cli::*, process::checkout};

/// A copy of the checkout's sources, in which the check passes.
async fn copy() -> Shell {
    let shell = Shell::new(None);
    let script =
        r#"tar -c --exclude=target --exclude='*.so' bindings crates include python | tar -xC "$0""#;
    let mut copy = Command::new("sh");
    copy.args(["-c", script]).arg(&shell.folder).current_dir(checkout());
    assert!(copy.status().await.unwrap().success());
    check(&shell).await.success();
    shell
}

async fn check(shell: &Shell) -> Finished {
    finish(shell.program(built("generate")).arg("--check").spawn().unwrap()).await
}

async fn stale_files(shell: &Shell) -> Vec<String> {
    let checked = check(shell).await;
    assert_eq!(checked.status, 1, "{checked:?}");
    checked.stderr.lines().skip(1).map(Into::into).collect()
}

/// Gives the file's new text.
fn edit(shell: &Shell, file: &str, old: &str, new: &str) -> String {
    let path = shell.folder.join(file);
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(old), "{file} has no {old:?}");
    let edited = text.replacen(old, new, 1);
    fs::write(path, &edited).unwrap();
    edited
}

#[tokio::test]
async fn the_check_names_a_generated_file_that_was_edited_and_leaves_it_alone() {
    let (shell, file) = (copy().await, "bindings/go/reports.go");
    let edited = edit(&shell, file, "type Holder struct", "type Keeper struct");
    assert_eq!(stale_files(&shell).await, [file]);
    assert_eq!(fs::read_to_string(shell.folder.join(file)).unwrap(), edited);
}

#[tokio::test]
async fn the_check_names_the_files_that_a_changed_method_of_the_host_makes_stale() {
    let (shell, file) = (copy().await, "crates/ticklease-host/src/client.rs");
    edit(&shell, file, "fn delete_job(&self,", "fn delete_job(&self, force: bool,");
    let native_layers = [
        "bindings/python/src/methods.rs",
        "python/ticklease/_native.pyi",
        "bindings/c/src/operations.rs",
    ];
    assert_eq!(stale_files(&shell).await, native_layers);
}
