"""Runs the commands in the recipes for cron, systemd and Kubernetes, as those would start them."""

import json
import re
import shlex

from pages import blocks, only

NIGHTLY, RETRYING, CATCHING_UP = blocks("docs/recipes/crontab.md", "crontab")
(CRONTAB_SERVICE,) = blocks("docs/recipes/crontab.md", "ini")
VARIABLES, SERVICE, TIMER = blocks("docs/recipes/systemd.md", "ini")
DEPLOYMENT, CRON_JOB = blocks("docs/recipes/kubernetes.md", "yaml")


def variables(text):
    return dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))


def flag(arguments, name):
    return arguments[arguments.index(name) + 1]


def cron_entry(crontab):
    """The five fields, and the command."""
    return only(r"^((?:\S+ ){4}\S+) (/.*)", crontab)


def cron_command(hosts, crontab):
    command = hosts.adapt(cron_entry(crontab)[1])
    return command, {"PATH": "/usr/bin:/bin", **variables(hosts.adapt(crontab))}


def container(hosts, manifest):
    manifest = hosts.adapt(manifest)
    environment = dict(re.findall(r"- { name: (\w+), value: (\w+) }", manifest))
    environment[only(r"- name: (\w+)\n +valueFrom:", manifest)] = hosts.url
    return json.loads(only(r"command: (.*)", manifest)), environment


def test_hosts_with_the_service_share_the_ticks_of_a_crontab(hosts):
    (hosts.folder / "crontab").write_text("@every 1s ./cleanup.sh\n")
    unit = hosts.adapt(CRONTAB_SERVICE).replace("/etc/billing/", "")
    command = shlex.split(variables(unit)["ExecStart"])
    hosts.assert_two_loops_share_ticks(command, variables(unit.replace("Environment=", "")))


def test_hosts_with_the_crontab_run_the_script_once(hosts):
    fields, command = cron_entry(NIGHTLY)
    assert fields == flag(shlex.split(command), "--cron")
    hosts.assert_one_of_three_runs(*cron_command(hosts, NIGHTLY))


def test_the_retrying_crontab_repeats_a_failed_tick_until_it_succeeds(hosts):
    (hosts.folder / "fail").touch()
    hosts.run(*cron_command(hosts, RETRYING), status=1)
    (hosts.folder / "fail").unlink()
    for _ in "ab":
        hosts.run(*cron_command(hosts, RETRYING))
    first, second = hosts.runs()
    assert first == second


def test_the_crontab_that_catches_up_is_silent_and_serves_a_request(hosts):
    hosts.assert_one_of_three_runs(*cron_command(hosts, CATCHING_UP))
    hosts.run("ticklease trigger invoices", hosts.store)
    assert hosts.run(*cron_command(hosts, CATCHING_UP)) == ""
    assert len(hosts.runs()) == 2


def test_hosts_with_the_systemd_unit_run_the_script_once(hosts):
    service = variables(SERVICE)
    assert VARIABLES.startswith(f"# {service['EnvironmentFile']}\n")
    arguments = shlex.split(service["ExecStart"])
    minute, hour = map(int, flag(arguments, "--cron").removesuffix(" * * *").split())
    calendar = f"*-*-* {hour:02}:{minute:02}:00 {flag(arguments, '--tz')}"
    assert variables(TIMER)["OnCalendar"] == calendar
    command = shlex.split(hosts.adapt(service["ExecStart"]))
    hosts.assert_one_of_three_runs(command, variables(hosts.adapt(VARIABLES)))


def test_pods_of_the_cron_job_run_the_script_once(hosts):
    arguments = json.loads(only(r"command: (.*)", CRON_JOB))
    assert only(r'schedule: "(.*)"', CRON_JOB) == flag(arguments, "--cron")
    assert only(r"timeZone: (.*)", CRON_JOB) == flag(arguments, "--tz")
    hosts.assert_one_of_three_runs(*container(hosts, CRON_JOB))


def test_a_pod_with_no_attempt_left_would_hide_a_failure(hosts):
    (hosts.folder / "fail").touch()
    hosts.run(*container(hosts, CRON_JOB), status=1)
    hosts.run(*container(hosts, CRON_JOB), status=0)
    assert only(r"backoffLimit: (.*)", CRON_JOB) == "0"


def test_pods_of_the_deployment_share_the_ticks_and_end_on_a_signal(hosts):
    hosts.assert_two_loops_share_ticks(*container(hosts, DEPLOYMENT))
