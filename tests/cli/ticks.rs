//! `run` and `tick`, from several processes.

use nix::sys::signal::Signal;

use crate::support::{cli::*, *};

const NOTE_TICK: &str = r#"echo "$TICKLEASE_TICK" >> ticks"#;

fn ticks(shell: &Shell) -> Log<Timestamp> {
    let log = Log::new();
    shell.lines("ticks").iter().for_each(|line| log.push(line.parse().unwrap()));
    log
}

on_stores! {
    [Shared]

    // The machine may stall for a whole tick, so `rules` asserts "none missing", on virtual time.
    #[needs(Fast)]
    async fn five_processes_run_thirty_ticks_and_none_twice(store) {
        let shell = Shell::new(Some(&store));
        let replicas = [(); 5].map(|()| shell.spawn("run cleanup --every 1s", NOTE_TICK));
        eventually!(ticks(&shell).len() >= 15);
        eventually!(ticks(&shell).len() >= 30);
        for replica in replicas {
            signal(&replica, Signal::SIGTERM);
            finish(replica).await.success();
        }
        ticks(&shell).assert_no_tick_twice();
    }

    async fn twenty_processes_start_together_on_an_empty_store_and_one_runs(store) {
        let shell = Shell::new(Some(&Store::empty(store.kind)));
        for process in [(); 20].map(|()| shell.spawn("tick j --every 3000d --timeout 60s", NOTE_TICK)) {
            let finished = finish(process).await;
            assert_eq!((finished.status, &*finished.stderr), (0, ""));
        }
        assert_eq!(ticks(&shell).len(), 1);
    }

    async fn a_killed_holder_in_another_time_zone_is_succeeded_after_its_ttl(store) {
        let (shell, client) = (Shell::new(Some(&store)), store.client().await);
        let asked = std::time::Instant::now();
        let holder = shell.command("lock x --ttl 3s", "echo $$ > pids; exec sleep 600").env("TZ", "America/Anchorage").spawn().unwrap();
        shell.pids(1).await;
        signal(&holder, Signal::SIGKILL);
        assert!(client.holders("x").await.unwrap().iter().all(|holder| holder.until <= Timestamp::now() + secs(4)));
        let successor = shell.command("lock x --wait 30s", "true").env("TZ", "Asia/Kathmandu").spawn().unwrap();
        finish(successor).await.success();
        assert!(asked.elapsed() >= secs(3));
    }

    #[needs(Fast)]
    async fn a_holder_stopped_past_its_ttl_loses_its_command_and_rejoins(store) {
        let (shell, client) = (Shell::new(Some(&store)), store.client().await);
        let holder = shell.spawn("run j --every 1s --ttl 3s", "echo $$ >> pids; exec sleep 600");
        let first = shell.pids(1).await[0];
        signal(&holder, Signal::SIGSTOP);
        let successor = client.acquire("j", None, &long()).await.unwrap();
        eventually!(!is_running(&first));
        signal(&holder, Signal::SIGCONT);
        // Reaping its command is the first thing that it does, and the release the second.
        eventually!(!std::path::Path::new(&format!("/proc/{first}")).exists());
        successor.renew().await.unwrap();
        assert!(shell.lines("pids").len() == 1 && successor.release().await.unwrap());
        shell.pids(2).await;
        signal(&holder, Signal::SIGTERM);
        let finished = finish(holder).await;
        assert!(finished.status == 0 && finished.stderr.contains("lease lost"), "{finished:?}");
    }
}

#[tokio::test]
async fn a_tick_passes_on_its_commands_status_input_output_and_variables() {
    let shell = Shell::new(None);
    std::fs::write(shell.folder.join("input"), "hello").unwrap();
    let script = r#"echo "$(cat) $TICKLEASE_TICK $TICKLEASE_ATTEMPT"; test "$TICKLEASE_FENCE" -gt 0 && exit 9"#;
    for attempt in [1, 2] {
        let mut command = shell.command("--local tick j --every 3650d --attempts 2", script);
        let finished = finish(
            command
                .stdin(std::fs::File::open(shell.folder.join("input")).unwrap())
                .spawn()
                .unwrap(),
        )
        .await;
        let words: Vec<&str> = finished.stdout.split_whitespace().collect();
        assert_eq!((finished.status, words[0], words[2]), (9, "hello", &*attempt.to_string()));
        assert_eq!(words[1].parse::<Timestamp>().unwrap().as_second() % (3650 * 86_400), 0);
    }
    assert_eq!(shell.run("tick j --every 3650d --attempts 2 --local", script).await.success(), "");
    assert_eq!(
        shell.run("tick j --every 3650d --force --local", "echo forced").await.success(),
        "forced\n"
    );
    assert_eq!(shell.run("lock x --local -- echo $HOME;*", "").await.success(), "$HOME;*\n");
}

#[tokio::test]
async fn a_tick_that_is_not_due_exits_3_with_the_time_the_zone_and_the_next_tick() {
    let hour = (Timestamp::now().as_second() / 3600 + 9 + 12) % 24;
    let finished = Shell::new(None)
        .run(&format!("tick j --local --cron 0_{hour}_*_*_* --tz Asia/Tokyo"), "echo ran")
        .await;
    finished.assert_complains(3, &["store's time", "Asia/Tokyo", "next tick"]);
    assert_eq!(finished.stdout, "");
}

#[tokio::test]
async fn the_demo_counts_its_runs_and_says_how_to_see_them() {
    use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
    let shell = Shell::new(None);
    let output = finish(shell.program(built("demo")).arg("kept").spawn().unwrap()).await.success();
    assert!(
        output.contains("is killed")
            && output.contains(" 12 runs")
            && output.contains(" 0 ticks ran twice"),
        "{output}"
    );
    let script = format!("exec \"$0\" {} --listen 0", output.lines().last().unwrap());
    let mut server =
        shell.program("sh").args(["-c", &script]).arg(built("ticklease")).spawn().unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines();
    let line = printed.next_line().await.unwrap().unwrap();
    let address = line.split('/').nth(2).unwrap();
    let (mut stream, mut page) =
        (tokio::net::TcpStream::connect(address).await.unwrap(), String::new());
    stream.write_all(b"GET /job?name=cleanup HTTP/1.0\r\nHost: localhost\r\n\r\n").await.unwrap();
    stream.read_to_string(&mut page).await.unwrap();
    assert!(page.contains("Every second") && page.contains("badge good\">success"), "{page}");
}

#[tokio::test]
async fn an_outage_as_the_command_ends_does_not_lose_its_success() {
    use sqlx::Connection;
    let store = Store::named("sqlite");
    let shell = Shell::new(Some(&store));
    let tick = shell.spawn(
        "tick j --every 3000d --ttl 10m --timeout 1s",
        "echo $$ > pids; until [ -e go ]; do sleep 0.02; done",
    );
    shell.pids(1).await;
    let mut blocker = sqlx::SqliteConnection::connect(&store.url).await.unwrap();
    sqlx::raw_sql("begin immediate").execute(&mut blocker).await.unwrap();
    std::fs::write(shell.folder.join("go"), "").unwrap();
    // The outage is longer than the timeouts of the release and of closing together.
    tokio::time::sleep(secs(4)).await;
    blocker.close().await.unwrap();
    finish(tick).await.success();
    shell.run("check j --max-age 1h", "").await.success();
}
