"""Runs the shell blocks of docs/cli.md, and compares its tables with the command's help."""

import re

from pages import blocks, prose

LOCAL, TICK, RUN, LOCK, BILL, BILLING = blocks("docs/cli.md", "sh")


def test_the_first_try_needs_no_server_and_runs_once(hosts):
    assert hosts.run(hosts.adapt(LOCAL), {}) != ""
    assert hosts.run(hosts.adapt(LOCAL), {}) == ""


def test_a_tick_runs_once_and_shows_in_the_status(hosts):
    for _ in "ab":
        assert re.search(r"^cleanup .* success ", hosts.run(hosts.adapt(TICK), {}), re.MULTILINE)
    assert len(hosts.runs()) == 1


def test_loops_share_the_ticks_and_end_on_a_signal(hosts):
    hosts.assert_two_loops_share_ticks("exec " + hosts.adapt(RUN), hosts.store)


def test_each_holder_of_a_lock_runs_under_a_greater_fence(hosts):
    hosts.run(LOCK * 2, hosts.store)
    first, second = map(int, hosts.runs())
    assert first < second


def test_a_script_that_is_stopped_hands_over_and_each_page_is_charged_once(hosts):
    # At page 5, TERM goes to the whole process group, as it does from ticklease.
    charge = hosts.folder / "charge.sh"
    charge.write_text('#!/bin/sh\n[ "$2" != 5 ] || kill -TERM 0\necho "$2" >>runs\n')
    charge.chmod(0o755)
    (hosts.folder / "bill.sh").write_text(BILL)
    hosts.run(hosts.adapt(BILLING), hosts.store, status=75)
    assert len(hosts.runs()) == 6
    hosts.run(hosts.adapt(BILLING), hosts.store)
    assert hosts.runs() == [str(page) for page in range(40)]


def test_the_page_has_the_commands_and_flags_that_the_help_has(hosts):
    page = prose("docs/cli.md")
    listed = hosts.run("ticklease --help", {}).partition("Commands:\n")[2].partition("\n\n")[0]
    commands = set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) - {"help"}
    table = page.partition("| Command |")[2].partition("\n\n")[0]
    first_column = "".join(re.findall(r"^\|.*?\|", table, re.MULTILINE))
    assert set(re.findall(r"`([a-z]+)", first_column)) == commands

    helps = "".join(hosts.run(["ticklease", command, "--help"], {}) for command in commands)
    flags = set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", helps, re.MULTILINE))
    known_by_a_letter = {"--help", "--quiet", "--verbose"}
    assert set(re.findall(r"(?<=[ `\[])--[a-z][a-z-]+", page)) == flags - known_by_a_letter
