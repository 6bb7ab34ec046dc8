//! The C example that lends libpq's connections.

use std::process::Command;

use futures_util::future::join_all;

use crate::support::{cli::*, process::*, *};

fn compile(shell: &Shell) -> std::path::PathBuf {
    let (root, program) = (checkout(), shell.folder.join("pool"));
    let folders = ["target/prefix/lib", ".tools/libpq/lib"].map(|folder| root.join(folder));
    let search = std::env::join_paths(folders.iter().map(|folder| folder.join("pkgconfig")));
    let mut pkg_config = Command::new("pkg-config");
    pkg_config.env("PKG_CONFIG_PATH", search.unwrap());
    let flags = output(pkg_config.args(words("--cflags --libs ticklease libpq"))).unwrap();
    let mut cc = Command::new("cc");
    cc.args(words("-std=c99 -Wall -Wextra -Werror -pthread -o")).arg(&program);
    cc.arg(root.join("examples/pool.c")).args(words(&flags));
    output(cc.args(folders.map(|folder| format!("-Wl,-rpath,{}", folder.display())))).unwrap();
    program
}

#[tokio::test]
async fn replicas_that_lend_libpq_connections_to_postgres_run_a_tick_once() {
    let (store, shell) = (Store::empty(Kind::Postgres), Shell::new(None));
    let program = compile(&shell);
    let run =
        |url: &str| finish(shell.program(&program).args([url, &store.namespace]).spawn().unwrap());

    let outputs: Vec<_> = join_all([0; 3].map(|_| run(&store.url))).await;
    let runs = outputs.into_iter().map(Finished::success).filter(|it| it == "cleaned up\n").count();
    let history = store.client().await.history("cleanup", 10).await.unwrap();
    // Midnight may come between two of them.
    assert!(runs > 0 && runs == history.len(), "{runs}: {history:?}");
    assert!(history.is_sorted_by(|newer, older| newer.tick > older.tick), "{history:?}");

    let refused = run(&store.url.replace("postgres@", "nobody:secret@")).await;
    assert!(refused.status == 1 && refused.stdout.contains("authentication"), "{refused:?}");
}
