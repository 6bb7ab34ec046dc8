"""The dashboard, in Chromium."""

import contextlib
import http.server
import os
import re
import shutil
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from cluster import HOSTILE, PATIENCE, RARELY, TOKEN, ran, until
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
OFFLINE += ["--disable-component-update", "--disable-sync"]
OFFLINE += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SHOWN = "<img src=x onerror=alert(1)>"
ERROR = "<script>alert(2)</script>\n  at </pre><b>line 2</b>"

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium must be on the PATH"
    with sync_playwright() as playwright:
        # Chromium has no sandbox for root.
        yield playwright.chromium.launch(
            executable_path=program,
            args=OFFLINE,
            chromium_sandbox=os.geteuid() != 0,
            timeout=PATIENCE * 1000,
        )


@pytest.fixture
def page(browser):
    """Fails the test if stored text runs, a script breaks, or another host is asked."""
    faults = []

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:")):
            faults.append(request.url)

    with browser.new_context(timezone_id="Asia/Tokyo", locale="en-US") as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", note_request)
        yield page
    assert faults == []


def sign_in(page, url):
    page.goto(url)
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_operator_finds_why_a_job_failed_runs_the_tick_again_and_sees_it_succeed(cluster, page):
    ticks = []

    def work(tick):
        ticks.append(tick.at)
        if len(ticks) == 1:
            raise RuntimeError(ERROR)

    replica = cluster.client(owner="<i>web-1</i>")
    ran(replica, "a fine job")
    replica.job(HOSTILE, every=RARELY, run_on_start=True).start(work)
    server = cluster.serve("--allow-actions", token=TOKEN)
    sign_in(page, server.url)

    expect(page.get_by_role("heading", level=1)).to_have_text("1 job needs attention")
    first = page.locator("tbody tr").first
    expect(first).to_contain_text("<script>alert(2)</script>")
    expect(first.get_by_role("img")).to_have_accessible_name("Recent runs: 1 failure")
    first.get_by_role("link", name=SHOWN).click()
    expect(page.locator(".failure")).to_contain_text("failed on <i>web-1</i>")
    expect(page.locator(".failure pre")).to_contain_text(ERROR)
    expect(page.get_by_role("heading", level=1)).to_contain_text(r"\u{202e}\n</script>")
    assert page.locator("main img, main script, main pre b, bdi *").count() == 0

    follow(page, "Run this tick again")
    expect(page.get_by_text("A replica will run the tick of")).to_be_visible()
    assert replica.jobs(HOSTILE)[0].requested == 0
    press(page, "Run 1 tick")
    expect(page.get_by_role("status")).to_contain_text("Requested the tick of")
    expect(page.locator(".runs .badge")).to_have_text(["success", "failure"])
    expect(page.locator("h1 .badge")).to_have_text("ok")
    assert ticks == [ticks[0]] * 2

    follow(page, "Actions")
    expect(page.locator("tbody tr")).to_contain_text(["Requested the tick of"])
    follow(page, "Jobs")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs attention")


class StrippingProxy(http.server.BaseHTTPRequestHandler):
    """Serves the dashboard under /ops/jobs/, and tells it nothing of that."""

    def forward(self):
        if not self.path.startswith("/ops/jobs/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.removeprefix("/ops/jobs/")
        response = self.server.dashboard.ask(self.command, path, body, dict(self.headers))
        self.send_response_only(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(response.text.encode())

    do_GET = do_POST = forward  # noqa: N815


@pytest.mark.parametrize("prefix", ["taken off", "passed on"])
def test_it_signs_in_pauses_and_resumes_under_a_prefix(cluster, page, prefix):
    client = cluster.client()
    ran(client, "j")
    if prefix == "passed on":
        url = cluster.serve("--allow-actions", "--path-prefix", "ops/jobs/", token=TOKEN).url
    else:
        proxy = cluster.enter_context(
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), StrippingProxy)
        )
        proxy.dashboard = cluster.serve("--allow-actions", token=TOKEN)
        threading.Thread(target=proxy.serve_forever).start()
        cluster.callback(proxy.shutdown)
        url = f"http://127.0.0.1:{proxy.server_port}/ops/jobs/"
    page.goto(url + "job?name=j")
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Sign in")

    follow(page, "Pause")
    page.get_by_label("Reason").fill("new prices")
    press(page, "Pause")
    expect(page.locator(".facts")).to_contain_text("new prices")
    follow(page, "Resume")
    assert client.jobs()[0].paused.reason == "new prices"
    press(page, "Resume")
    expect(page.locator("h1 .badge")).to_have_text("ok")
    follow(page, "Run now")
    press(page, "Run now")
    expect(page.get_by_role("status")).to_have_text("Requested an extra run.")
    assert client.jobs()[0].requested == 1
    assert [cookie["path"] for cookie in page.context.cookies()] == ["/ops/jobs"]
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.url == url


def test_it_refreshes_in_the_readers_zone_keeps_the_focus_and_tells_of_an_outage(alone, page):
    def tick(name):
        alone.run("tick", name, "--every", RARELY, "--", "true")

    tick("second")
    server = alone.serve("--timeout", "2s")
    page.goto(server.url)
    next_at = server.json("api/job", name="second")["next_at"].replace("Z", "+00:00")
    there = datetime.fromisoformat(next_at).astimezone(ZoneInfo("Asia/Tokyo"))
    expect(page.locator("tbody time")).to_contain_text(f"{there:%H:%M:%S}")

    page.get_by_role("link", name="second").focus()
    tick("first")
    expect(page.locator("tbody a")).to_have_text(["first", "second"])
    expect(page.get_by_role("link", name="second")).to_be_focused()

    page.keyboard.type("/SEC")
    tick("third")
    expect(page.locator("tbody a")).to_have_count(3)
    page.keyboard.press("Enter")
    expect(page.locator("tbody a")).to_have_text(["second"])

    alone.store.stop()
    expect(page.get_by_text("The store cannot be read.")).to_be_visible()
    expect(page.locator("tbody a")).to_have_text(["second"])
    alone.store.start()
    expect(page.get_by_text("The store cannot be read.")).to_be_hidden()
    server.process.stop()
    expect(page.get_by_text("server does not answer")).to_be_visible()


def test_every_page_shows_hostile_names_as_text_and_fits_a_phone(cluster, page):
    client, long = cluster.client(owner=HOSTILE), HOSTILE + "x" * 300
    ran(client, long, ERROR + "y" * 500)
    client.election(HOSTILE + "election", label=HOSTILE).start(lambda lease: None)
    until(lambda: client.election(HOSTILE + "election").leader())
    cluster.client(owner="standby").election(HOSTILE + "election").start(lambda lease: None)
    held = [
        client.try_acquire(long + "key", label=long),
        client.semaphore(long, 3).try_acquire(take=2),
    ]
    server = cluster.serve("--allow-actions", token=TOKEN)
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, server.url)

    def shows(*texts):
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    shows(SHOWN, "failing")
    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.locator("tbody a").click()
    shows(SHOWN, "Runs")
    follow(page, "Leaders")
    shows(SHOWN, "leader", "standby")
    assert page.locator("h2").count() == 1
    follow(page, "Doctor")
    shows("latency")
    follow(page, "Semaphores")
    shows(SHOWN, "2 of 3 taken")
    follow(page, "Leases")
    shows(SHOWN, "xxkey")
    page.get_by_role("row").filter(has_text="xxkey").get_by_role("link", name="Revoke").click()
    shows(SHOWN, "Revoke the lease")
    press(page, "Revoke")
    shows("Revoked the lease of")
    until(lambda: not held[0].is_held())
    assert [lease.release() for lease in held] == [False, True]
