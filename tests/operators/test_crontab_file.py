"""How a crontab is read."""

import re

import pytest

CLEAN = """\
# Nightly work
SHELL=/bin/sh
CRON_TZ=Europe/Paris
# ticklease: name=invoices attempts=3 catch-up=2d
0 3 1 1 * /opt/billing/invoices.sh
@yearly cd /srv && PGPASSWORD=hunter2 pg_dump app | gzip > backup.gz
"""


def check(cluster, text, *flags, status=0, **variables):
    (cluster.folder / "crontab").write_bytes(text if isinstance(text, bytes) else text.encode())
    return cluster.run(
        "crontab", "crontab", "--check", *flags, status=status, TICKLEASE_URL=None, **variables
    )


def rows(cluster, text, *flags, **variables):
    table = check(cluster, text, *flags, **variables).stdout.splitlines()[1:]
    return [re.split(r"  +", row) for row in table]


def names(cluster, text, *flags):
    return [row[1] for row in rows(cluster, text, *flags)]


def test_check_shows_names_and_ticks_with_no_store_and_runs_nothing(cluster):
    invoices, backup, _ = rows(cluster, CLEAN + "@every 1s touch ran\n")
    assert invoices[:3] == ["5", "invoices", "0 3 1 1 * Europe/Paris"]
    assert [tick[4:] for tick in invoices[3:]] == ["-01-01T02:00:00Z"] * 3
    # Hosts of every release must derive this same name.
    assert backup[:2] == ["6", "pg_dump-93ccb40eaa"]
    assert not (cluster.folder / "ran").exists()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", " \n  "),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("=Europe/Paris", ' = "Europe/Paris"').replace("=/bin/sh", "='/bin/sh'"),
        CLEAN.replace("# ticklease: name=invoices", '#Ticklease: name="invoices",'),
        CLEAN.replace("Nightly", "Café").encode("latin-1"),
    ],
    ids=["crlf", "cr", "tabs", "blanks", "bom", "unended", "quoted", "options", "latin-1-comment"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(cluster, saved):
    assert rows(cluster, saved) == rows(cluster, CLEAN)


def test_a_name_follows_the_command_and_not_its_time_or_place(cluster):
    first, second = names(cluster, "0 3 * * * ./a.sh x\n0 4 * * * ./a.sh y\n")
    assert first != second
    assert names(cluster, "@hourly ./a.sh y\n\n5 5 * * * ./a.sh x\n") == [second, first]


def test_the_options_of_a_job_that_is_commented_out_do_not_pass_to_the_next(cluster):
    text = "# ticklease: name=old\n# 0 3 * * * ./old.sh\n0 4 * * * ./other.sh\n"
    text += "# ticklease: name=new\n# 3 times a day\n0 */8 * * * ./new.sh\n"
    assert names(cluster, text) == [*names(cluster, "@daily ./other.sh"), "new"]


def test_every_mistake_is_reported_at_once_with_its_line(cluster):
    lines = [
        ("61 * * * * true", "not a cron schedule"),
        ("@reboot true", "@reboot"),
        ("0 3 * * * ./same.sh", None),
        ("0 4 * * * ./same.sh", "also that of line 3"),
        ("# ticklease: atempts=3", '"atempts" is not an option'),
        ("@daily ./a.sh", None),
        ("# ticklease: catch-up=2", "not a duration"),
        ("@daily ./b.sh", None),
        ("# ticklease: name=gone", "no job follows"),
        ("", None),
        ("CRON_TZ=Europe/Pariss", "not a time zone"),
        ("export A=b", "neither NAME=VALUE nor a job"),
        ('A="b" # why', "closing quote"),
        ("*/5 * * * * * ./c.sh", "more than five fields"),
        ("0 3 * * *", "no command"),
        ("@daily ./d.sh # ticklease: name=d", "a line of its own"),
        ("SHELL=/no/shell", None),
        ("@daily ./e.sh", "SHELL"),
    ]
    ran = check(cluster, "\n".join(line for line, _ in lines), status=2)
    expected = [(number, words) for number, (_, words) in enumerate(lines, 1) if words]
    for error, (number, words) in zip(ran.stderr.splitlines(), expected, strict=True):
        assert f"crontab, line {number}: " in error
        assert words in error
    assert ran.stdout == ""


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"#" * (1 << 20) + b"\n", "1 MiB"),
        ("".join(f"@daily echo {n}\n" for n in range(10_001)), "10001 jobs"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        ("@daily echo café".encode("latin-1"), "line 1: it is not UTF-8"),
    ],
    ids=["large", "many", "utf-16", "latin-1"],
)
def test_a_file_that_is_too_large_or_not_utf_8_is_refused(cluster, content, words):
    assert words in check(cluster, content, status=2).stderr


def test_what_cron_would_do_otherwise_than_it_looks_is_warned_of(cluster):
    warnings = check(cluster, "MAILTO=ops\nPATH=$PATH:/opt\n@daily touch $(date +%F)\n").stderr
    assert re.search(r"line 1: no mail.*line 2: .*not expanded.*line 3: .*\\%", warnings, re.DOTALL)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# ticklease: name=a\n# @daily was too rare\n@hourly a", "line 2: it reads as a job"),
        ("# ticklease: name=a\n#@reboot a\n@hourly b", "line 2: it reads as a job"),
        ("# ticklease name=a\n@hourly a", "with the colon"),
        ("@hourly curl http://db/a%20b", "ends at its first %"),
        (r"@hourly echo 'a\\b'", "both backslashes"),
        ("@hourly ./a.sh &", "leave the & out"),
    ],
)
def test_a_likely_slip_is_warned_of(cluster, text, words):
    assert words in check(cluster, text).stderr


@pytest.mark.parametrize("zone", ["JST-9", "GMT0BST,M3.5.0/1,M10.5.0"])
def test_a_host_that_is_not_on_utc_all_year_must_be_given_a_zone(cluster, zone):
    line = "0 3 * * * true\n"
    assert "give --tz" in check(cluster, line, status=2, TZ=zone).stderr
    assert rows(cluster, line)[0][2] == "0 3 * * * UTC"
    assert rows(cluster, "@every 1h true", TZ=zone)[0][2] == "every 1h"
    both = rows(
        cluster, f"{line}CRON_TZ=Europe/Rome\n0 3 * * * false", "--tz", "Asia/Tokyo", TZ=zone
    )
    assert [row[2] for row in both] == ["0 3 * * * Asia/Tokyo", "0 3 * * * Europe/Rome"]


def test_a_system_crontab_needs_users_that_exist(cluster):
    assert (
        'user "./a.sh" is not known'
        in check(cluster, "@daily ./a.sh now", "--system", status=2).stderr
    )
