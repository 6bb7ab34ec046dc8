"""Runs the blocks of the pages on crontabs and on the dashboard."""

import contextlib
import http.client
import json
import re

from hosts import finish, until
from pages import blocks, prose

(CRONTAB,) = blocks("docs/crontab.md", "crontab")
CHECK, RUN = blocks("docs/crontab.md", "sh")
READ_ONLY, WITH_ACTIONS = blocks("docs/dashboard.md", "sh")


def serve(hosts, script, variables):
    """Gives a function that asks the script's server, which takes a free port."""
    server = hosts.start(hosts.adapt(script).rstrip() + " --listen 0", variables)
    address = re.search(r"http://(.*)/", server.stdout.readline())[1]

    def ask(method, path, **headers):
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            connection.request(method, path, headers=headers)
            return connection.getresponse().status

    return ask


def test_the_crontab_is_checked_and_then_gives_the_jobs_that_the_check_named(hosts):
    (hosts.folder / "crontab").write_text(CRONTAB)
    names = [row.split()[1] for row in hosts.run(CHECK, {}).splitlines()[1:]]
    assert re.fullmatch(r"cleanup.sh-\w{10} pg_dump-\w{10} invoices", " ".join(names))
    # With no program on its PATH, a line whose tick comes meanwhile does nothing.
    (hosts.folder / "crontab").write_text("PATH=/nowhere\n" + CRONTAB)
    host = hosts.start(hosts.adapt(RUN), {})

    def jobs():
        return json.loads(hosts.run("ticklease status --json", hosts.store))["jobs"]

    until(lambda: [job["name"] for job in jobs()] == sorted(names))
    host.terminate()
    finish(host)


def test_the_dashboard_answers_each_get_of_its_page(hosts):
    hosts.run("ticklease tick NAME --every 3000d -- true", hosts.store)
    ask = serve(hosts, READ_ONLY, {})
    table = prose("docs/dashboard.md").partition("| GET |")[2].partition("\n\n")[0]
    paths = [path.replace("limit=N", "limit=1") for path in re.findall(r"`(/api/.*?)`", table)]
    assert [ask("GET", path) for path in ["/", "/healthz", "/metrics", *paths]] == [200] * 8


def test_the_token_allows_each_post_of_the_page(hosts):
    hosts.run("ticklease tick j --every 3000d -- true", hosts.store)
    (hosts.folder / "token").write_text("letmein\n")
    ask = serve(hosts, WITH_ACTIONS, hosts.store)
    table = prose("docs/dashboard.md").partition("| POST |")[2]
    paths = [f"{path}?{name}=j" for path, name in re.findall(r"`(/api/\w+)` \| `(\w+)`", table)]
    assert [ask("POST", path) for path in paths] == [401] * 4
    assert [ask("POST", path, Authorization="Bearer letmein") for path in paths] == [200] * 4
