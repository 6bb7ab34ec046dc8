"""A crontab at work, on several hosts."""

import gzip
import os
import pwd
import signal

from cluster import RARELY, is_running, until

FIFTEEN = r"""
GREETING = "hello,  world"
NOTE=./note
* * * * * ./note minutely
*/1 0-23 * * * echo dump | gzip > backup.gz && ./note piped
* * 1-31 * SUN-SAT cat > letter; ./note input%Dear all,%100\% done
0-59 * * JAN-DEC * echo "$GREETING" > greeting; ./note variable
@every 10s date -u -d @0 +\%Y > year; ./note percent
# ticklease: name=chained
@every 10s ./note chained; false && touch pinged
# ticklease: name=talker
@every 10s printf 'a\tb\033[2J\n'; printf unended >&2; ./note talker
@every 10s $NOTE indirect
@every 10s for word in a b; do echo $word; done | wc -l > count; ./note loop
@every 10s (sleep 0.2; ./note background) &
@every 10s	./note	tabs # a comment
@every 10s cat; ./note no-input
GREETING=changed
@every 10s echo $GREETING > later; ./note later
SHELL=/bin/bash
@every 10s [[ $SHELL == /bin/bash ]] && ./note bash
CRON_TZ=Asia/Kolkata
* * * * * ./note zoned
"""
MINUTELY = ["minutely", "piped", "input", "variable", "zoned"]
OFTEN = [
    "percent",
    "chained",
    "talker",
    "indirect",
    "loop",
    "background",
    "tabs",
    "no-input",
    "later",
    "bash",
]
WAITS = "echo $$ >> {0}.pids; until [ -e {0}.go ]; do sleep 0.1; done; touch {0}.done"


def write(cluster, **jobs):
    """Each job is its schedule and its command."""
    text = "".join(f"# ticklease: name={name}\n{line}\n" for name, line in jobs.items())
    (cluster.folder / "crontab").write_text(text)


def start(cluster, *flags, **variables):
    host = cluster.start("crontab", "crontab", *flags, **variables)
    host.wait_for_log("read the crontab")
    return host


def trigger(cluster, name):
    client = cluster.client()
    until(lambda: client.jobs(name))
    client.trigger(name)


def start_waiting(cluster, *names, command=WAITS):
    """Gives the host, once a command of each name is waiting for its file."""
    write(cluster, **{name: f"@every {RARELY} {command.format(name)}" for name in names})
    host = start(cluster)
    for name in names:
        trigger(cluster, name)
    until(lambda: all(cluster.lines(f"{name}.pids") for name in names))
    return host


def test_fifteen_lines_on_three_hosts_each_run_once_per_tick(cluster):
    note = cluster.folder / "note"
    note.write_text('#!/bin/sh\necho "$TICKLEASE_TICK" >> "$1.ticks"\n')
    note.chmod(0o755)
    (cluster.folder / "crontab").write_text(FIFTEEN)
    hosts = [start(cluster, "--owner", f"host-{n}") for n in range(3)]

    def ticks(name):
        return cluster.lines(f"{name}.ticks")

    until(lambda: all(map(ticks, MINUTELY)) and all(len(ticks(name)) >= 2 for name in OFTEN))
    for host in hosts:
        host.stop()

    client = cluster.client()
    runs = [run for job in client.jobs() for run in client.history(job.name) if run.attempt]
    assert len(client.jobs()) == len(MINUTELY + OFTEN) == 15
    assert all(len(set(ticks(name))) == len(ticks(name)) for name in MINUTELY + OFTEN)
    assert sum(len(ticks(name)) for name in MINUTELY + OFTEN) == len(runs)
    assert len({run.owner for run in runs}) > 1

    assert gzip.decompress((cluster.folder / "backup.gz").read_bytes()) == b"dump\n"
    assert cluster.lines("letter") == ["Dear all,", "100% done"]
    written = [cluster.lines(name) for name in ["greeting", "later", "year", "count"]]
    assert written == [["hello,  world"], ["changed"], ["1970"], ["2"]]
    assert not (cluster.folder / "pinged").exists()
    failures = [run.error for run in runs if run.outcome != "success"]
    assert failures == ["exit status 1 from /bin/sh"] * len(ticks("chained"))
    log = "".join(host.log() for host in hosts)
    assert (
        log.count("[talker] a\tb\\u{1b}[2J\n")
        == log.count("[talker] unended\n")
        == len(ticks("talker"))
    )


def test_a_hang_up_adds_changes_and_removes_jobs_and_a_bad_file_changes_nothing(cluster):
    write(
        cluster,
        changed="@every 1s echo old >> changed",
        removed="@every 1s echo >> removed",
        moved="@yearly echo >> moved",
    )
    host = start(cluster)
    until(lambda: cluster.lines("removed"))

    write(cluster, changed="@every 1s echo bad >> changed", broken="61 * * * * true")
    host.send_signal(signal.SIGHUP)
    host.wait_for_log("not reloaded")
    assert "crontab, line 4: " in host.log()
    before = len(cluster.lines("removed"))
    until(lambda: len(cluster.lines("removed")) > before + 1)

    write(
        cluster,
        changed="@every 1s echo new >> changed",
        added="@every 1s echo >> added",
        moved="@every 1s echo >> moved",
    )
    host.send_signal(signal.SIGHUP)
    until(
        lambda: (
            cluster.lines("added") and cluster.lines("moved") and "new" in cluster.lines("changed")
        )
    )
    before = len(cluster.lines("added"))
    until(lambda: len(cluster.lines("added")) > before + 2)
    host.stop()
    assert set(cluster.lines("changed")) == {"old", "new"}
    assert 'granted job="removed"' in host.log()
    assert 'granted job="removed"' not in host.log().partition("no longer in the crontab")[2]


def test_a_command_whose_line_is_removed_runs_to_its_end(cluster):
    host = start_waiting(cluster, "slow")
    write(cluster, quick="@every 1s echo >> quick")
    host.send_signal(signal.SIGHUP)
    until(lambda: cluster.lines("quick"))
    host.terminate()
    host.wait_for_log("stopping once")
    (cluster.folder / "slow.go").touch()
    assert host.wait() == 0
    assert cluster.history("slow")[0]["outcome"] == "success"


def test_term_lets_commands_finish_and_a_second_ends_them(cluster):
    host = start_waiting(cluster, "finishes", "hangs")
    host.terminate()
    host.wait_for_log("stopping once")
    (cluster.folder / "finishes.go").touch()
    until(lambda: cluster.history("finishes")[0]["outcome"] == "success")
    assert is_running(*cluster.lines("hangs.pids"))
    host.stop()
    assert "SIGTERM" in cluster.history("hangs")[0]["error"]


# `timeout` makes a process group of its own.
IN_ANOTHER_GROUP = f"timeout 600 sh -c '{WAITS}'; true"


def test_a_revoked_job_is_ended_whole_and_its_neighbour_is_not(cluster):
    start_waiting(cluster, "revoked", "neighbour", command=IN_ANOTHER_GROUP)
    cluster.run("revoke", "revoked")
    until(lambda: not is_running(cluster.lines("revoked.pids")[0]))
    (cluster.folder / "neighbour.go").touch()
    until(lambda: cluster.history("neighbour")[0]["outcome"] == "success")
    assert (cluster.folder / "neighbour.done").exists()


def test_commands_die_with_a_host_that_is_killed(cluster):
    start_waiting(cluster, "a", "b", command=IN_ANOTHER_GROUP).kill()
    until(lambda: not any(map(is_running, cluster.lines("a.pids") + cluster.lines("b.pids"))))


def test_a_comments_options_give_attempts_checkpoints_and_hand_overs(cluster):
    (cluster.folder / "crontab").write_text(
        "# ticklease: name=steps attempts=2\n"
        "# ticklease: checkpoint-per-tick hand_over_status=75\n"
        f"@every {RARELY} echo x >> $TICKLEASE_CHECKPOINT; "
        "case $(wc -l < $TICKLEASE_CHECKPOINT) in 1) exit 1;; 2) exit 75;; esac\n"
    )
    start(cluster)
    trigger(cluster, "steps")
    expected = ["success", "handed_over", "failure"]
    until(lambda: [run["outcome"] for run in cluster.history("steps")] == expected)


def test_a_system_crontab_runs_a_line_as_its_user_or_refuses_to(cluster):
    own, command = (
        pwd.getpwuid(os.geteuid()).pw_name,
        'echo "$(id -un) $(id -G) ${TICKLEASE_URL:-no URL}"',
    )
    write(cluster, own=f"@every 1s {own} {command}", other=f"@every 1s nobody {command}")
    if os.geteuid() != 0:
        assert "only root" in cluster.run("crontab", "crontab", "--system", status=2).stderr
        return
    host = start(cluster, "--system")
    host.wait_for_log(f"[other] nobody {pwd.getpwnam('nobody').pw_gid} no URL\n")
    host.wait_for_log("[own] root ")
    assert f" {cluster.store.url}\n" in host.log()


def test_a_command_has_a_home_though_its_host_has_none(cluster):
    own = pwd.getpwuid(os.geteuid())
    del cluster.variables["HOME"]
    write(cluster, home='@every 1s echo "$LOGNAME $HOME"')
    start(cluster).wait_for_log(f"[home] {own.pw_name} {own.pw_dir}\n")
