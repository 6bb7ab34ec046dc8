"""The counts of the long runs, as text for docs/guarantees.md."""

import re
from collections.abc import Iterable

# The storms' names for their set-ups, in the page's order. A new one is shown by its own name.
SET_UPS = {
    "postgres": "Postgres",
    "postgres_through_two_pools_and_a_url": "Postgres, two replicas through pools of their own",
    "postgres_with_a_synchronous_standby": "Postgres, synchronous standby",
    "postgres, full disk": "Postgres",
    "mariadb": "MariaDB",
    "redis": "Redis, `appendfsync always`",
    "redis, full disk": "Redis, `appendfsync always`",
    "redis_under_sentinel": "Redis under Sentinel, `replicas=1`",
    "redis cluster": "Redis Cluster, `replicas=1`",
    "etcd": "etcd, three members",
    "etcd, partitioned": "etcd, three members",
    "etcd, full disk": "etcd, one member",
    "mongodb": "MongoDB, one member",
    "mongodb_of_three": "MongoDB, three members",
    "mongodb, partitioned": "MongoDB, three members",
    "kubernetes": "Kubernetes",
    "cassandra": "Cassandra, one node",
    "cassandra of three": "Cassandra, three nodes",
    "sqlite": "SQLite",
    "sqlite, full disk": "SQLite",
    "redis_that_saves_nothing": "**Redis that saves nothing**",
}
TO_REPLICAS = {"kill", "stop", "reset", "delay", "silence"}
CHECKED = {
    "ticks": "Ticks",
    "handovers": "Changes of holder",
    "takeovers": "Of those, not by release",
    "checkpoints": "Checkpoints",
    "pins": "Pins",
}
# Each `{a + b}` is the sum of these counts of the simulation.
SIMULATED = {
    "work": "{store calls} store calls, {leases granted} leases, {permits granted} permits, "
    "{checkpoints saved} checkpoints, {pins} pins, "
    "{records swept + tombstones swept} records and tombstones swept",
    "ticks": "{ticks on schedule} on schedule, {ticks caught up} caught up, "
    "{ticks triggered} triggered, {ticks forced} forced and {ticks granted to old replicas} by "
    "replicas of 0.1; {hand-overs} hand-overs; {limited ticks} ticks under a limit",
    "faults in calls": "{requests lost} requests lost, {requests late} late and "
    "{requests repeated} repeated; {replies lost} replies lost and {replies late} late; "
    "{cancellations} calls cancelled midway",
    "faults in hosts": "{partitions} partitions, {crashes} crashes, {pauses} pauses, "
    "{suspends} suspends and {stops} clean stops; in all {leases lost} leases lost",
    "changes": "{schedule changes} of a schedule; {operator commands} operator commands",
}
SIMULATED_CAS = (
    "They had about {store calls} calls, {leases granted} leases, {permits granted} permits and "
    "{documents purged} purged documents. {puts refused after a purge} puts were refused because "
    "their document had been purged, and {puts that landed after their lease's expiry} landed "
    "after their lease had expired."
)
PROPERTIES = {
    "zones": "the previous and the next tick agree in every time zone, around its clock changes",
    "periods": "they agree for every period",
    "cron": "any text is a cron schedule, or is refused",
    "dialects": "the same in the dialects of other schedulers",
    "durations": "any text is a duration, or is refused",
    "URLs": "any text is a URL, or is refused",
    "encoded URLs": "a URL's parts come back as they were",
    "passwords": "a URL's password is never shown",
    "tokens": "a changed token frees no other lease",
    "stored values": "a stored value is used, with its unknown fields kept, or is named in an "
    "error and left alone",
    "records": "no value in a job's record or history makes a call panic or hang",
}


def rounded(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:,.{1 if count < 100_000_000 else 0}f} million"
    return f"{float(f'{count:.3g}'):,.0f}"


def filled(template: str, counts: dict[str, int]) -> str:
    def total(names: re.Match[str]) -> str:
        return rounded(sum(counts.get(name, 0) for name in names[1].split(" + ")))

    return re.sub(r"\{(.*?)\}", total, template)


def table(header: list[str], body: Iterable[Iterable[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *body]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def labelled(results: list[dict], labels: dict[str, str]) -> list[tuple[str, dict]]:
    order = {name: place for place, name in enumerate(labels)}
    results = sorted(results, key=lambda it: (order.get(it["name"], len(order)), it["name"]))
    return [(labels.get(it["name"], it["name"]), it) for it in results]


def each(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items())


def storms(results: list[dict], seconds: int) -> str:
    body, broken = [], []
    for label, storm in labelled(results, SET_UPS):
        faults = {name.replace("restart", "crash"): n for name, n in storm["faults"].items()}
        violations = storm["violations"]
        others = sum(count for name, count in faults.items() if name in TO_REPLICAS)
        body.append(
            [
                label,
                each({name: count for name, count in faults.items() if name not in TO_REPLICAS}),
                f"{others}" if "reset" in faults else rf"{others}\*",
                *(f"{storm['checked'].get(name, 0):,}" for name in CHECKED),
                "**see below**" if violations else "0",
            ]
        )
        if violations:
            broken.append(f"{label} had these violations: {each(violations)}.")
    header = ["Set-up", "Faults in the servers", "Other faults", *CHECKED.values(), "Violations"]
    note = r"\* Kills and stops only: these clients cannot be kept behind a proxy."
    lead = f"Each storm lasted at least {seconds} s."
    return "\n\n".join([lead, table(header, body), note, *broken])


def simulation(counts: dict[str, int]) -> str:
    body = [[name, filled(template, counts)] for name, template in SIMULATED.items()]
    lead = f"{counts['seeds']:,} seeds showed no violation. They came to about:"
    return f"{lead}\n\n{table(['Of', 'Counts'], body)}"


def cas(counts: dict[str, int]) -> str:
    return f"{counts['seeds']:,} seeds showed no violation. {filled(SIMULATED_CAS, counts)}"


def planted(output: str) -> str:
    seeds = [int(seed) for seed in re.findall(r"^\S+: seed (\d+):", output, re.MULTILINE)]
    if not seeds:
        raise RuntimeError("plant-bugs named no bug that was found")
    return f"It found all {len(seeds)} of them, within the first {max(seeds) + 1:,} seeds."


def fuzz(results: list[dict], seconds: int) -> str:
    body = [[label, rounded(it["cases"])] for label, it in labelled(results, PROPERTIES)]
    return f"Each property held for {seconds} s.\n\n{table(['Property', 'Cases'], body)}"


def churn(results: list[dict], seconds: int) -> str:
    (leak,) = (it["planted"] for it in results if "planted" in it)
    runs = [it for it in results if "planted" not in it]
    growth = {(it["store"].replace("Etcd", "etcd"), it["name"]): it["growth"] for it in runs}
    stores, languages = (sorted(set(names)) for names in zip(*growth, strict=True))
    body = [[store, *(f"{growth[store, it]:.1f}" for it in languages)] for store in stores]

    def span(field: str) -> str:
        return f"{min(it[field] for it in runs)} to {max(it[field] for it in runs)}"

    lead = (
        f"Each process ran for at least {seconds} s and {min(it['rounds'] for it in runs):,} "
        f"rounds. Its threads ({span('threads')}) and file descriptors ({span('descriptors')}) did "
        f"not grow. The planted leak measured {leak:.0f} bytes a round."
    )
    return f"{lead}\n\n{table(['Growth of the heap, bytes a round', *languages], body)}"
