"""Runs the README's quick start."""

import shlex

from hosts import finish, handles_term, until
from pages import blocks, read

INSTALL, RUN, HISTORY, *_ = blocks("README.md", "sh")


def test_the_install_line_names_the_commands_crate_and_one_of_its_features():
    words = shlex.split(INSTALL)
    manifest = read(words[words.index("--path") + 1] + "/Cargo.toml")
    assert '[[bin]]\nname = "ticklease"\n' in manifest
    assert f"\n{words[words.index('--features') + 1]} = [" in manifest


def test_one_terminal_carries_on_when_the_other_stops_and_no_tick_runs_twice(hosts):
    def successes():
        # The history is an error until the job has started.
        lines = hosts.run(HISTORY.strip() + " || true", {}).splitlines()
        return [line.split()[0] for line in lines if "success" in line.split()]

    assert successes() == []
    first, second = [hosts.start("exec " + RUN, {}) for _ in "ab"]
    until(lambda: successes() and handles_term(first) and handles_term(second))
    first.terminate()
    finish(first)
    before = set(successes())
    until(lambda: set(successes()) - before)
    second.terminate()
    finish(second)
    ticks = successes()
    assert len(set(ticks)) == len(ticks) >= 2
