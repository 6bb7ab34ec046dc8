"""The site on Django's page, on SQLite. `frameworks` has Postgres, and the faults."""

import signal
import sqlite3
from contextlib import closing

import pytest

import ticklease
from support import assert_each_once, until, write_files

SETTINGS = """
ROOT_URLCONF = "shop.urls"
SECRET_KEY = "none"
ALLOWED_HOSTS = ["testserver"]
TIME_ZONE = "Asia/Tokyo"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "my #1?.sqlite3"}}
"""
FILES = {
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\n"
    "class Basket(models.Model): expires = models.DateTimeField()",
    "shop/urls.py": "from django.urls import path\nfrom . import views\n"
    "urlpatterns = [path('', views.empty_baskets_now)]",
    "shop/wsgi.py": "from django.core.wsgi import get_wsgi_application\n"
    "application = get_wsgi_application()",
}
STORE = "my #1?.ticklease.sqlite3"
OFTEN = "\n@job(every=0.2, run_on_start=True)\ndef often(tick): print('often', tick.at)\n"


@pytest.fixture(autouse=True)
def append(tmp_path, monkeypatch):
    def append(name, text):
        with (tmp_path / name).open("a") as file:
            file.write(text)

    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "settings")
    assert write_files("docs/django.md", tmp_path) == []
    for name, text in (FILES | {"settings.py": SETTINGS}).items():
        append(name, text)
    return append


@pytest.fixture
def manage(start):
    return lambda *arguments: start("-m", "django", *arguments)


def test_the_pages_tests_pass_and_leave_no_file(manage, append, tmp_path):
    append(
        "shop/tests.py",
        "\nclass View(TransactionTestCase):\n    def test_it_triggers(self):\n"
        "        assert self.client.post('/').status_code == 202\n"
        "        assert get_job('shop.empty_baskets').status().requested == 1\n",
    )
    tests = manage("test")
    tests.succeed()
    assert "Ran 3 tests" in tests.errors
    assert list(tmp_path.glob("*.sqlite3")) == []


def test_migrate_shell_and_runserver_run_no_job_and_open_no_store(manage, append, tmp_path):
    append("shop/jobs.py", OFTEN)
    append("shop/urls.py", "\nimport threading; print('threads', threading.enumerate())")
    manage("migrate", "--run-syncdb").succeed()
    (threads,) = manage("shell", "-v0", "-c", "import shop.urls").succeed()
    assert "ticklease" not in threads
    server = manage("runserver", "127.0.0.1:0")
    server.await_lines("Starting development server")
    assert "ticklease-loop" not in server.lines("threads")[0]
    assert not (tmp_path / STORE).exists()


def test_the_command_and_gunicorn_share_a_file_beside_the_database(manage, start, append, tmp_path):
    append("shop/jobs.py", OFTEN)
    manage("migrate", "--run-syncdb").succeed()
    flags = "--bind unix:web.sock --no-control-socket shop.wsgi"
    replicas = [manage("ticklease", "run", "shop.often"), start("-m", "gunicorn", *flags.split())]
    assert manage("ticklease", "trigger", "shop.empty_baskets").succeed()
    replicas[1].await_lines("emptied the baskets")
    for replica in replicas:
        replica.await_lines("often", 2)
    for replica in replicas:
        replica.signal(signal.SIGTERM)
        replica.succeed()
    assert_each_once([line for replica in replicas for line in replica.lines("often")])
    assert replicas[0].lines("emptied") == []

    heading, nightly, _ = manage("ticklease", "status").succeed()
    assert heading.split()[:2] == ["JOB", "SCHEDULE"]
    assert nightly.startswith("shop.empty_baskets  0 3 * * * Asia/Tokyo  idle")
    with ticklease.connect(f"sqlite://{tmp_path}/my%20%231%3F.ticklease.sqlite3") as client:
        assert (len(client.jobs()), client.holders()) == (2, [])
    with closing(sqlite3.connect(tmp_path / "my #1?.sqlite3")) as site:
        assert "ticklease" not in "".join(site.iterdump())


def test_with_reload_running_work_ends_before_the_new_code_runs(manage, append, tmp_path):
    append(
        "shop/jobs.py",
        "\n@job(every=0.2)\ndef long(tick):\n    print('old began')\n    tick.wait_stopping()\n"
        "    from ticklease.django import get_client; print('old ended', len(get_client().jobs()))",
    )
    command = manage("ticklease", "run", "--reload", "shop.long")
    command.await_lines("old began")
    jobs = tmp_path / "shop/jobs.py"
    (new := tmp_path / "new").write_text(jobs.read_text().replace("'old ", "'new "))
    new.replace(jobs)
    # The reloader may not have seen the file yet.
    until(lambda: command.lines("old ended") or jobs.touch())
    command.await_lines("new began")
    assert command.lines()[1:3] == ["old began", "old ended 1"]


def test_the_checks_name_each_mistake(start, append):
    append(
        "check.py",
        """if True:
        import django; django.setup()
        from django.core import checks
        from django.test import override_settings
        from ticklease.django import job

        def show():
            print(*(f"{error.id} {error.msg}" for error in checks.run_checks(tags=["ticklease"])))

        show()
        for setting in [
            "redis://cache", {"url": "x"}, {"URL": "oracle://db"}, {"DATABASE": "replica"},
            {"CONCURRENCY": 0}, {"TIMEOUT": []},
        ]:
            with override_settings(TICKLEASE=setting):
                show()
        for options in [{"cron": "0 25 * * *"}, {"every": 1, "atempts": 2}, {}]:
            job("bad", **options)(lambda tick: None)
            show()
        """,
    )
    none, *found = start("check.py").succeed()
    assert none == ""
    setting = ["must be a dict", "key 'url'", "oracle", "'replica'", "CONCURRENCY is 0", "timeout"]
    expected = [("E001", text) for text in setting]
    expected += [("E002 the job 'bad'", text) for text in ["hour", "atempts", "every or cron"]]
    for line, (beginning, text) in zip(found, expected, strict=True):
        assert line.startswith(f"ticklease.{beginning}")
        assert text in line


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("settings.py", "DATABASES = {}", "not Postgres, MySQL or SQLite"),
        ("shop/jobs.py", "@job(cron='0 25 * * *')\ndef bad(tick): ...", "ticklease.E002"),
        ("shop/jobs.py", "@job(every=1)\nasync def bad(tick): ...", "async_to_sync"),
        ("shop/jobs.py", "@job('shop.empty_baskets', every=1)\ndef b(tick): ...", "two jobs"),
        ("shop/jobs.py", "job(every=1)(empty_baskets)", "two jobs"),
        ("shop/jobs.py", "", "no job is named 'nightly'; the installed apps have shop.empty"),
    ],
)
def test_the_command_refuses_what_cannot_run(manage, append, file, text, message):
    append(file, text)
    command = manage("ticklease", "run", "nightly")
    assert command.wait() == 1
    assert message in command.errors


def test_code_can_call_the_command(manage):
    call = "from django.core.management import call_command; call_command('ticklease', 'status')"
    assert manage("shell", "-v0", "-c", call).succeed()[1].startswith("shop.empty_baskets")


def test_gunicorn_does_not_boot_with_a_bad_schedule(start, append):
    append("shop/jobs.py", "@job(cron='0 25 * * *')\ndef bad(tick): ...")
    master = start("-m", "gunicorn", "--bind", "unix:web.sock", "--no-control-socket", "shop.wsgi")
    assert master.wait() != 0
    assert "the job 'shop.bad' cannot run" in master.errors


def test_celery_takes_djangos_client_from_the_settings(start, append, tmp_path):
    append("settings.py", "import ticklease.django; CELERY_TICKLEASE = ticklease.django.get_client")
    program = """if True:
        import celery, django, ticklease.celery
        django.setup()
        app = celery.Celery()
        app.config_from_object("django.conf:settings", namespace="CELERY")

        @app.task(base=ticklease.celery.OncePerTick, ticklease={"every": "3000d"})
        def task():
            return 7

        print(task(), task())
    """
    assert start("-c", program).succeed() == ["7 None"]
    assert (tmp_path / STORE).exists()
