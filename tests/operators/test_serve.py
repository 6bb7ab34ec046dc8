"""The server, as programs see it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from cluster import HOSTILE, RARELY, TOKEN, ran, until

PATHS = ["", "job", "leases", "leaders", "semaphores", "doctor", "app.js", "metrics"]
PATHS += [f"api/{name}" for name in ["status", "job", "history", "elections", "doctor"]]
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def listed(page):
    return re.findall(r'class="name"[^>]*><bdi>(.*?)<', page)


@pytest.mark.parametrize(
    ("flags", "token", "words"),
    [
        (["--listen", "0.0.0.0:0"], None, "--public"),
        (["--listen", "[::]:0"], None, "--public"),
        (["--allow-actions"], None, "needs a token"),
        (["--allow-actions", "--public"], None, "needs a token"),
        ([], " ", "is empty"),
        (["--listen", "example"], None, "an IP address and a port"),
        (["--allow-host", "https://jobs.example"], None, "the name alone"),
        (["--path-prefix", "/{a}"], None, "give a path"),
    ],
)
def test_an_unsafe_or_wrong_start_is_refused(cluster, flags, token, words):
    # With no store it could not get as far as listening, even if it were not refused.
    refused = cluster.run(
        "serve", *flags, status=2, TICKLEASE_URL=None, TICKLEASE_SERVE_TOKEN=token
    )
    assert words in refused.stderr


@pytest.mark.parametrize(("flags", "token"), [([], None), (["--public"], None), ([], TOKEN)])
def test_it_is_read_only_by_default_and_stops_on_a_signal(cluster, flags, token):
    ran(cluster.client(), "j")
    server = cluster.serve(*flags, token=token)
    assert "Run now" not in server.get("job", name="j")
    assert "read-only" in server.act("pause", 403, name="j")["error"]
    assert server.ask("POST", "act?action=pause&name=j").status == 403
    assert cluster.client().jobs()[0].paused is None
    server.process.stop()


def test_with_a_token_every_request_but_healthz_needs_it(cluster):
    ran(cluster.client(), "secret-job")
    server = cluster.serve("--allow-actions", token=TOKEN)
    wrong = [{}, {"Authorization": f"Bearer {TOKEN[:-1]}"}, {"Cookie": f"ticklease-{server.port}="}]
    for headers in wrong:
        for path in [*PATHS, "actions", "confirm", "nowhere"]:
            refusal = server.get(path, 401, headers, name="secret-job")
            assert cluster.namespace not in refusal
        assert server.ask("POST", "api/pause?name=secret-job", headers=headers).status == 401
    assert server.get("healthz", headers={}) == "ok\n"
    for path in PATHS:
        server.get(path, name="secret-job")


def test_a_signed_in_browser_acts_only_from_the_dashboards_own_pages(cluster):
    client = cluster.client()
    ran(client, "j")
    server = cluster.serve("--allow-actions", token=TOKEN)
    form = urlencode({"token": TOKEN, "next": "//elsewhere.example"})
    signed_in = server.ask("POST", "sign-in", form, FORM)
    assert signed_in.headers["Location"] == "./"
    assert "HttpOnly" in signed_in.headers["Set-Cookie"]
    cookie = {"Cookie": signed_in.headers["Set-Cookie"].split(";")[0]}

    def pause(headers, method="POST"):
        return server.ask(method, "act?action=pause&name=j", headers=cookie | headers).status

    for origin in ["http://elsewhere.example", "http://127.0.0.1:1", "null"]:
        assert pause({"Origin": origin}) == 403
    assert [pause({}), pause({"Sec-Fetch-Site": "same-site"}), pause({}, "GET")] == [403, 403, 405]
    assert client.jobs()[0].paused is None
    assert pause({"Origin": server.url.rstrip("/")}) == 303
    assert client.jobs()[0].paused


def test_a_name_that_is_not_the_servers_is_refused(cluster):
    server = cluster.serve("--allow-host", "Jobs.example")
    for host in ["localhost:1", "[::1]:1", "jobs.example", "JOBS.example:443"]:
        server.get(headers={"Host": host})
    for host in ["elsewhere.example", "localhost.elsewhere.example", "127.0.0.1.example", ""]:
        assert "--allow-host" in server.get("api/status", 403, {"Host": host})


def test_the_api_and_the_metrics_say_what_the_commands_say(cluster):
    client = cluster.client()
    ran(client, "good")
    ran(client, HOSTILE, "it broke")
    lease = client.try_acquire("held", ttl="1h")
    server = cluster.serve()

    def timeless(report):
        return json.loads(re.sub(r'"store_time": ?"[^"]*"', '"store_time": 0', report))

    assert timeless(server.get("api/status")) == timeless(cluster.run("status", "--json").stdout)
    assert server.json("api/history", name=HOSTILE) == json.loads(
        cluster.run("history", HOSTILE, "--json").stdout
    )
    assert server.json("api/job", name=HOSTILE)["last_run"]["error"] == "it broke"
    assert server.get("metrics").endswith(cluster.run("status", "--prometheus").stdout)
    assert server.json("api/doctor")["findings"][0]["check"] == "lease"
    assert "no job called" in server.json("api/job", 404, name="held")["error"]
    lease.release()


def test_the_api_triggers_pauses_resumes_and_revokes_and_records_each(cluster):
    client = cluster.client()
    ran(client, "j", "it broke")
    server = cluster.serve("--allow-actions", token=TOKEN)
    tick = server.json("api/job", name="j")["last_run"]["tick"]
    for mistake in [
        {"att": tick},
        {"at": ""},
        {"at": "soon"},
        {"until": tick},
        {"at": "2999-01-01T00:00Z"},
    ]:
        server.act("trigger", 400, name="j", **mistake)
    assert server.ask("POST", "api/trigger?name=j", json.dumps({"at": tick})).status == 415
    server.act("pause", 404, name="unknown")
    assert server.act("trigger", name="j", at=tick)["requested"] == [tick]
    assert [len(server.act("trigger", name="j", id="once")["requested"]) for _ in "ab"] == [1, 0]
    assert server.json("api/job", name="j")["requested"] == 2

    server.act("pause", name="j", reason="new prices", **{"for": "2h"})
    pause = server.json("api/job", name="j")["paused"]
    assert (pause["reason"], pause["until"] > pause["at"]) == ("new prices", True)
    server.act("resume", name="j")
    assert server.json("api/job", name="j")["paused"] is None

    lease = client.try_acquire("held", ttl="1h")
    server.act("revoke", 409, key="held", fence=lease.fence + 1)
    assert server.act("revoke", key="held", fence=lease.fence)["holder"]["owner"] == "test"
    until(lambda: any(lease["revoked"] for lease in server.json("api/status")["leases"]))
    lease.release()
    actions = re.findall(r'action="(\w+)" name="\w+" from=127.0.0.1', server.process.log())
    assert actions == ["trigger", "trigger", "trigger", "pause", "resume", "revoke"]
    assert "Paused for 2h" in server.get("actions")


def test_jobs_in_trouble_come_first_and_can_be_found_by_name_or_state(cluster):
    client = cluster.client()
    for n in range(55):
        ran(client, f"fine-{n:02}")
    ran(client, "z-Failing", "it broke")
    ran(client, "x-paused")
    client.pause("x-paused")
    client.job("y-overdue", every="1s").try_tick().finish()
    server = cluster.serve()
    until(lambda: listed(server.get(state="overdue")) == ["y-overdue"])
    first, second = listed(server.get()), listed(server.get(page=2))
    assert first + second == [
        "z-Failing",
        "y-overdue",
        "x-paused",
        *(f"fine-{n:02}" for n in range(55)),
    ]
    assert len(first) == 50
    assert "2 jobs need attention" in server.get()
    assert listed(server.get(q=" fAIL ")) == ["z-Failing"]


def test_schedules_are_put_in_words(cluster):
    client = cluster.client()
    schedules = {
        "Every hour": {"every": "1h"},
        "Every 1 hour 30 minutes, shifted by 5 seconds": {"every": "90m", "offset": "5s"},
        "Daily at 03:00 (Europe/Paris)": {"cron": "0 3 * * *", "tz": "Europe/Paris"},
        "Every 15 minutes (UTC)": {"cron": "*/15 * * * *"},
        "At 09:30, on Monday (UTC)": {"cron": "30 9 * * MON"},
        "0 0 L-3 * * UTC": {"cron": "0 0 L-3 * *"},
        "Only on request": {"cron": "-"},
    }
    for n, options in enumerate(schedules.values()):
        client.job(f"j{n}", **options).start(lambda tick: None)
    until(lambda: len(client.jobs()) == len(schedules))
    page = cluster.serve().get()
    assert [words for words in schedules if f">{words}<" not in page] == []


def test_ten_readers_cost_the_store_no_more_than_one(cluster):
    client = cluster.client()
    for n in range(120):
        ran(client, f"j{n}")

    def cost(readers):
        server = cluster.serve("--refresh", "1h")

        def read(_):
            return [server.get(path, name="j7") for path in PATHS]

        with ThreadPoolExecutor(readers) as pool:
            list(pool.map(read, range(readers)))
        calls = re.search(r"^ticklease_serve_store_calls_total (\d+)", server.get("metrics"), re.M)
        return int(calls[1])

    one = cost(1)
    # A history for each of the 50 jobs on the first page, and not for each job.
    assert 50 < one < 120
    assert cost(10) == one


def test_an_outage_shows_in_the_health_and_the_metrics_and_then_ends(alone):
    alone.run("tick", "j", "--every", RARELY, "--", "true")
    server = alone.serve("--timeout", "2s")
    alone.store.stop()
    until(lambda: server.ask("GET", "healthz").status == 503)
    assert "ticklease_serve_store_up 0\n" in server.get("metrics")
    assert "ticklease_job_" not in server.get("metrics")
    server.json("api/status", 503)
    assert "The store cannot be read" in server.get("job", name="j")
    alone.store.start()
    until(lambda: 'name="j"' in server.get("metrics"))
