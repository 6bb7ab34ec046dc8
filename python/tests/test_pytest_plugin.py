import re

from support import ROOT, code_blocks

MORE_TESTS = """
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import ticklease

earlier = []


@pytest.mark.parametrize("_", range(2))
def test_each_test_has_a_new_store_and_its_clients_are_closed(ticklease_clock, _):
    for client in earlier:
        with pytest.raises(ticklease.ClosedError):
            client.jobs()
    earlier.append(client := ticklease_clock.connect(namespace="shop"))
    assert (client.jobs(), client.info().namespace) == ([], "shop")
    assert client.job("j", every="1h").try_run(print)
    ticklease_clock.advance(timedelta(hours=2))
    assert ticklease_clock.now() == datetime(2027, 1, 1, 2, tzinfo=timezone.utc)


@pytest.mark.ticklease_clock(start=datetime(2030, 7, 1, 12, tzinfo=ZoneInfo("Europe/Paris")))
def test_code_that_connects_by_itself_shares_the_time(ticklease_clock):
    hours = []
    with ticklease.connect(ticklease_clock.url) as client:
        client.job("j", every="1h").start(lambda tick: hours.append(tick.at.hour))
        ticklease_clock.advance("2h")
    assert hours == [11, 12]


@pytest.mark.ticklease_clock(datetime(2030, 7, 1))
def test_no_zone(request):
    with pytest.raises(ticklease.InvalidArgumentError, match="now"):
        request.getfixturevalue("ticklease_clock")
"""


def test_pytest_finds_the_fixture_and_passes_the_manuals_test(start, tmp_path):
    # What an install of the package writes.
    project = (ROOT / "pyproject.toml").read_text()
    name, module = re.search(r'entry-points\.pytest11\]\n(\w+) = "(.*)"', project).groups()
    (installed := tmp_path / "ticklease-0.dist-info").mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: ticklease\nVersion: 0\n")
    (installed / "entry_points.txt").write_text(f"[pytest11]\n{name} = {module}\n")

    (block,) = (block for block in code_blocks("docs/python.md") if "ticklease_clock" in block)
    (tmp_path / "test_jobs.py").write_text(block + MORE_TESTS)
    pytest = start("-m", "pytest", "--strict-markers", "-q")
    assert (pytest.wait(), pytest.lines()[-1][:8]) == (0, "5 passed"), pytest.lines()
