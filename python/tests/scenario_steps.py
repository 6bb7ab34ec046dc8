"""The verbs of tests/scenarios/README.md. One set serves both APIs, which have the same names."""

import asyncio
import inspect
import time
import uuid
from datetime import datetime, timedelta

import ticklease
from support import MAX_WAIT


class WorkFailedError(Exception):
    pass


async def done(result):
    return await result if inspect.isawaitable(result) else result


def show(value):
    match value:
        case ticklease.Skip(reason="busy", holder=holder):
            return f"skip busy {holder.owner}"
        case ticklease.Skip():
            return f"skip {value.reason}"
        case ticklease.Refusal():
            return value.reason
        case bool():
            return str(value).lower()
        case None | []:
            return "none"
        case list():
            return ",".join(map(show, value))
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
        case bytes():
            return value.decode()
        case int() | str():
            return str(value)
    return "ok"


async def comes_true(condition):
    deadline = time.monotonic() + MAX_WAIT
    while time.monotonic() < deadline:
        if await done(condition()):
            return True
        await asyncio.sleep(0.02)
    return False


class Steps:
    def __init__(self, api, objects):
        self.api = api
        self.objects = objects
        self.loops = {}
        self.manual_store = f"memory://{uuid.uuid4().hex}"

    def time(self, text):
        tick = self.objects.get(text)
        return tick.at if tick else datetime.fromisoformat(text.replace("Z", "+00:00"))

    def option(self, name, text):
        if text in ("true", "false"):
            return text == "true"
        if name in ("label", "cron", "tz", "dialect", "reason", "id"):
            return text.replace("+", " ")
        if name in ("at", "until"):
            return self.time(text)
        if name == "limit":
            return self.objects[text]
        return int(text) if name in ("attempts", "history", "permits", "take") else float(text)

    async def close(self):
        for client in self.objects.values():
            if isinstance(client, self.api.Client):
                await done(client.close())

    async def run(self, step):
        words = step.split(" ")
        name = words[-1] if words[-2] == "as" else None
        subject, verb, *rest = words[:-2] if name else words
        pairs = [word.split("=", 1) for word in rest if "=" in word]
        options = {key: self.option(key, text) for key, text in pairs}
        arguments = [word for word in rest if "=" not in word]
        subject = self.objects[subject]
        kinds = ("Client", "Lease", "Job", "Election", "Semaphore", "Ledger", "Pin")
        (kind,) = (kind for kind in kinds if isinstance(subject, getattr(self.api, kind)))
        try:
            result = await getattr(self, kind.lower())(subject, [verb, *arguments], options)
        except ticklease.Error as error:
            return f"error {error.kind}"
        if name:
            self.objects[name] = result
        return "ok" if verb == "detach" else show(result)

    def work(self, function):
        async def awaited(argument):
            return await done(function(argument))

        return function if self.api is ticklease else awaited

    async def client(self, client, words, options):
        match words:
            case ["try_acquire" | "acquire" as verb, keys]:
                return await done(getattr(client, verb)(keys.split(","), **options))
            case ["holders", prefix]:
                return [f"{h.key}:{h.owner}:{h.label}" for h in await done(client.holders(prefix))]
            case ["revoke", key]:
                holder = await done(client.revoke(key, **options))
                return holder and holder.owner
            case ["renew", token]:
                return await done(client.renew(self.objects[token])) or "ok"
            case ["release", token]:
                return await done(client.release(self.objects[token]))
            case ["job" | "election" | "semaphore" | "ledger" as verb, name]:
                return getattr(client, verb)(name, **options)
            case ["jobs", prefix]:
                return [job.name for job in await done(client.jobs(prefix))]
            case ["semaphores", prefix]:
                return [
                    f"{s.name}:{s.permits}:{s.taken}" for s in await done(client.semaphores(prefix))
                ]
            case ["connect_at", now]:
                owner = (await done(client.info())).owner
                return await done(self.api.connect(f"{self.manual_store}?now={now}", owner=owner))
            case ["advance", seconds]:
                return await done(client.advance(float(seconds))) or "ok"
            case ["close"]:
                return await done(client.close()) or "ok"
        raise NotImplementedError(words)

    async def lease(self, lease, words, _):
        match words:
            case ["is_held" | "release" | "detach" as verb]:
                return await done(getattr(lease, verb)())
            case ["keys" | "checkpoint" | "attempt" | "cause" | "at" as name]:
                return getattr(lease, name)
            case ["wait_lost", seconds]:
                return await done(lease.wait_lost(float(seconds)))
            case ["fence_above", name]:
                return lease.fence > self.objects[name].fence
            case ["millis_after", name]:
                return (lease.at - self.objects[name].at) // timedelta(milliseconds=1)
            case ["hand_over"]:
                lease.hand_over()
            case ["renew"]:
                await done(lease.renew())
            case ["save_checkpoint", text]:
                await done(lease.save_checkpoint(text.encode()))
            case ["clear_checkpoint"]:
                await done(lease.clear_checkpoint())
            case ["finish", *failure]:
                await done(lease.finish(*failure))
            case _:
                raise NotImplementedError(words)
        return "ok"

    async def job(self, job, words, options):
        match words:
            case ["try_tick"]:
                return await done(job.try_tick())
            case ["pause" | "resume" | "forget" as verb]:
                return await done(getattr(job, verb)(**options)) or "ok"
            case ["try_run" | "run_owed" as verb, *failure]:

                def work(tick):
                    if options.get("hand_over"):
                        tick.hand_over()
                    if failure:
                        raise WorkFailedError(*failure)

                try:
                    ran = await done(getattr(job, verb)(self.work(work)))
                except WorkFailedError:
                    return "failed"
                return ran and ("ran" if verb == "try_run" else ran.value)
            case ["start"]:
                self.loops[job] = await done(job.start(self.work(lambda _: None)))
                return "ok"
            case ["stop"]:
                return await done(self.loops.pop(job).stop()) or "ok"
            case ["status", field]:
                value = await done(job.status())
                for name in field.split("."):
                    value = value and getattr(value, name)
                return value
            case ["wait_status", field, count]:

                async def is_reached():
                    return getattr(await done(job.status()), field) >= int(count)

                return await comes_true(is_reached)
            case ["history", limit]:
                entries = await done(job.history(limit=int(limit)))
                return [f"{e.outcome}:{e.cause}:{e.attempt}" for e in entries]
            case ["gaps"]:
                gaps = [e for e in await done(job.history()) if e.outcome == "missed"]
                return [f"{show(e.tick)}/{show(e.last_tick)}/{e.count}" for e in gaps]
            case ["trigger"]:
                answer = await done(job.trigger(**options))
                return f"{len(answer.requested)}:{show([tick.reason for tick in answer.left_out])}"
            case ["cancel_triggers"]:
                return await done(job.cancel_triggers())
            case ["ticks", after, count]:
                return await done(job.ticks(self.time(after), int(count)))
            case ["outcome"]:
                run = (await done(job.status())).last_run
                return run and run.outcome
            case ["is_paused"]:
                return (await done(job.status())).paused is not None
        raise NotImplementedError(words)

    async def election(self, election, words, _):
        match words:
            case ["start"]:
                work = self.work(lambda lease: lease.wait_stopping())
                self.loops[election] = await done(election.start(work))
                return "ok"
            case ["stop"]:
                return await done(self.loops.pop(election).stop()) or "ok"
            case ["wait_leader"]:
                return await comes_true(election.is_leader)
            case ["members"]:
                members = await done(election.members())
                return [f"{m.owner}:{m.label}" + ":leader" * m.is_leader for m in members]
        raise NotImplementedError(words)

    async def semaphore(self, semaphore, words, options):
        match words:
            case ["try_acquire" | "acquire" as verb]:
                return await done(getattr(semaphore, verb)(**options))
            case ["holders"]:
                holders = (await done(semaphore.status())).holders
                return [f"{h.owner}:{h.take}:{h.label}" for h in holders]
        raise NotImplementedError(words)

    async def ledger(self, ledger, words, _):
        match words:
            case ["put", target, record]:
                return await done(ledger.put(target, record.encode())) or "ok"
            case ["mark_down" | "resume" as verb, target]:
                return await done(getattr(ledger, verb)(target)) or "ok"
            case ["tombstone" | "admit" as verb, target, record]:
                return await done(getattr(ledger, verb)(target, record.encode()))
            case ["get", target, record]:
                found = await done(ledger.get(target, record.encode()))
                return found and ("tombstone" if found.tombstone else "record")
            case ["sweep", kind, *ids]:
                verdict = getattr(ticklease.Verdict, kind)(*(i.encode().split(b",") for i in ids))
                reports = await done(ledger.sweep(self.work(lambda _: verdict)))
                return [f"{report.target}:{report.deleted}" for report in reports]
        raise NotImplementedError(words)

    async def pin(self, pin, words, _):
        if words != ["finish"]:
            raise NotImplementedError(words)
        await done(pin.finish())
        return "ok"
