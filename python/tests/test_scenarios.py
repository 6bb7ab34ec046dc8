import pytest

import ticklease
import ticklease.aio
from scenario_steps import Steps, done
from support import MAX_WAIT, ROOT


def scenarios():
    found = []
    for line in (ROOT / "tests/scenarios/scenarios.txt").read_text("utf-8").splitlines():
        if line.startswith("scenario "):
            steps = []
            found.append(pytest.param(steps, id=line.removeprefix("scenario ")))
        elif line and not line.startswith("#"):
            steps.append(line.split(" => "))
    assert found
    return found


@pytest.mark.store
@pytest.mark.parametrize("api", [ticklease, ticklease.aio], ids=["blocking", "asyncio"])
@pytest.mark.parametrize("scenario", scenarios())
async def test_the_shared_scenario_holds(api, scenario, url, namespace):
    clients = {
        owner: await done(api.connect(url, namespace=namespace, owner=owner, timeout=MAX_WAIT))
        for owner in "ab"
    }
    steps = Steps(api, clients)
    try:
        for step, expected in scenario:
            assert await steps.run(step) == expected, step
    finally:
        await steps.close()
