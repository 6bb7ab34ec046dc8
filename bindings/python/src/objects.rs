//! One class for each of the host crate's objects.

use pyo3::prelude::*;
use ticklease_host::{self as host, Error, Verdict};

use crate::{
    arguments::{Any, duration, page_size, read, time},
    call::Call,
    convert::Object,
    errors::raise,
};

fn call(call: host::Result<host::Call>) -> PyResult<Object<Call>> {
    call.map(Into::into).map_err(raise)
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Client(pub(crate) host::Client);

#[pymethods]
impl Client {
    fn info(&self) -> Object<Call> {
        self.0.info().into()
    }

    fn close(&self) -> Object<Call> {
        self.0.close().into()
    }

    fn try_acquire(&self, keys: &Any<'_>, options: &Any<'_>) -> PyResult<Object<Call>> {
        call(self.0.try_acquire(read("a key", keys)?, read("an option", options)?))
    }

    fn acquire(&self, keys: &Any<'_>, options: &Any<'_>) -> PyResult<Object<Call>> {
        call(self.0.acquire(read("a key", keys)?, read("an option", options)?))
    }

    fn renew(&self, token: &Any<'_>, ttl: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.renew(read("token", token)?, duration("ttl", ttl)?).into())
    }

    fn release(&self, token: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.release(read("token", token)?).into())
    }

    fn revoke(&self, key: &Any<'_>, force: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.revoke(read("key", key)?, read("force", force)?).into())
    }

    fn holders(
        &self,
        prefix: &Any<'_>,
        after: &Any<'_>,
        limit: &Any<'_>,
    ) -> PyResult<Object<Call>> {
        Ok(self.0.holders(read("prefix", prefix)?, read("after", after)?, page_size(limit)?).into())
    }

    fn jobs(&self, prefix: &Any<'_>, after: &Any<'_>, limit: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.jobs(read("prefix", prefix)?, read("after", after)?, page_size(limit)?).into())
    }

    fn job_status(&self, name: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.job_status(read("name", name)?).into())
    }

    fn pause(&self, name: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.pause(read("name", name)?).into())
    }

    fn resume(&self, name: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.resume(read("name", name)?).into())
    }

    fn forget(&self, name: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.forget(read("name", name)?).into())
    }

    fn delete_job(&self, name: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.delete_job(read("name", name)?).into())
    }

    fn doctor(&self) -> Object<Call> {
        self.0.doctor().into()
    }

    fn job(&self, name: &Any<'_>, options: &Any<'_>) -> PyResult<Object<Job>> {
        host::Job::new(&self.0, read("name", name)?, read("an option", options)?)
            .map(Job)
            .map(Object)
            .map_err(raise)
    }

    fn election(&self, name: &Any<'_>, options: &Any<'_>) -> PyResult<Object<Election>> {
        host::Election::new(&self.0, read("name", name)?, read("an option", options)?)
            .map(Election)
            .map(Object)
            .map_err(raise)
    }

    fn ledger(&self, name: &Any<'_>, options: &Any<'_>) -> PyResult<Object<Ledger>> {
        host::Ledger::new(&self.0, read("name", name)?, read("an option", options)?)
            .map(Ledger)
            .map(Object)
            .map_err(raise)
    }

    fn scheduler(&self, concurrency: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(host::Task::scheduler(&self.0, read("concurrency", concurrency)?).into())
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Job(host::Job);

#[pymethods]
impl Job {
    fn try_tick(&self, at_micros: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.try_tick(time(at_micros)?).into())
    }

    fn force_tick(&self) -> Object<Call> {
        self.0.force_tick().into()
    }

    fn wait_tick(&self) -> Object<Call> {
        self.0.wait_tick().into()
    }

    fn status(&self) -> Object<Call> {
        self.0.status().into()
    }

    fn try_run(&self, at_micros: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.try_run(time(at_micros)?).into())
    }

    fn start(&self) -> Object<Call> {
        self.0.start().into()
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Lease(pub(crate) host::Lease);

#[pymethods]
impl Lease {
    fn id(&self) -> String {
        self.0.id()
    }

    fn fence(&self) -> u64 {
        self.0.fence()
    }

    fn keys(&self) -> Object<Vec<&str>> {
        Object(self.0.keys())
    }

    fn tick(&self) -> Object<Option<(i64, u32)>> {
        Object(self.0.tick().map(|(at, attempt)| (at.as_microsecond(), attempt)))
    }

    fn receive(&self) {
        self.0.receive();
    }

    fn is_held(&self) -> bool {
        self.0.ensure_held().is_ok()
    }

    fn ensure_held(&self) -> PyResult<()> {
        self.0.ensure_held().map_err(raise)
    }

    fn is_stopping(&self) -> bool {
        self.0.is_stopping()
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    fn remaining(&self) -> f64 {
        self.0.remaining().as_secs_f64()
    }

    fn checkpoint(&self) -> Option<Vec<u8>> {
        self.0.checkpoint()
    }

    fn detach(&self) -> PyResult<String> {
        self.0.detach().map_err(raise)
    }

    fn collect(&self) -> bool {
        self.0.collect()
    }

    fn let_expire(&self) -> bool {
        self.0.let_expire()
    }

    fn wait_lost(&self, timeout: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.wait_lost(duration("timeout", timeout)?).into())
    }

    fn wait_stopping(&self, timeout: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.wait_stopping(duration("timeout", timeout)?).into())
    }

    fn wait_cancelled(&self, timeout: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.wait_cancelled(duration("timeout", timeout)?).into())
    }

    fn renew(&self, ttl: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.renew(duration("ttl", ttl)?).into())
    }

    fn save_checkpoint(&self, checkpoint: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.save_checkpoint(read("checkpoint", checkpoint)?).into())
    }

    fn release(&self) -> Object<Call> {
        self.0.release().into()
    }

    fn abandon(&self) -> Object<Call> {
        self.0.abandon().into()
    }

    fn finish(&self, error: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.finish(read("error", error)?).into())
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Task(pub(crate) host::Task);

#[pymethods]
impl Task {
    fn next(&self) -> Object<Call> {
        self.0.next().into()
    }

    fn stop(&self) -> Object<Call> {
        self.0.stop().into()
    }

    fn add(&self, job: &Any<'_>) -> PyResult<Object<Call>> {
        call(self.0.add(&read::<Bound<'_, Job>>("job", job)?.get().0))
    }

    fn remove(&self, name: &Any<'_>) -> PyResult<Object<Call>> {
        call(self.0.remove(read("name", name)?))
    }

    fn names(&self, after: &Any<'_>, limit: &Any<'_>) -> PyResult<Object<Call>> {
        call(self.0.names(read("after", after)?, page_size(limit)?))
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Election(host::Election);

#[pymethods]
impl Election {
    fn start(&self) -> Object<Call> {
        self.0.start().into()
    }

    fn is_leader(&self) -> bool {
        self.0.is_leader()
    }

    fn members(&self) -> Object<Call> {
        self.0.members().into()
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Ledger(host::Ledger);

#[pymethods]
impl Ledger {
    fn get(&self, target: &Any<'_>, id: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.get(read("target", target)?, read("id", id)?).into())
    }

    fn put(&self, target: &Any<'_>, id: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.put(read("target", target)?, read("id", id)?).into())
    }

    fn tombstone(&self, target: &Any<'_>, id: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.tombstone(read("target", target)?, read("id", id)?).into())
    }

    fn admit(&self, target: &Any<'_>, id: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.admit(read("target", target)?, read("id", id)?).into())
    }

    fn mark_down(&self, target: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.mark_down(read("target", target)?).into())
    }

    fn resume(&self, target: &Any<'_>) -> PyResult<Object<Call>> {
        Ok(self.0.resume(read("target", target)?).into())
    }

    fn targets(&self) -> Object<Call> {
        self.0.targets().into()
    }

    fn sweep(&self, options: &Any<'_>, under: &Any<'_>) -> PyResult<Object<Call>> {
        let under: Option<Bound<'_, Lease>> = read("under", under)?;
        call(self.0.sweep(read("an option", options)?, under.as_ref().map(|lease| &lease.get().0)))
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Pin(pub(crate) host::Pin);

#[pymethods]
impl Pin {
    fn is_held(&self) -> bool {
        self.0.is_held()
    }

    fn finish(&self) -> Object<Call> {
        self.0.finish().into()
    }

    fn collect(&self) -> bool {
        self.0.collect()
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Probe(pub(crate) host::Probe);

#[pymethods]
impl Probe {
    fn target(&self) -> &str {
        self.0.target()
    }

    fn wait_cancelled(&self) -> Object<Call> {
        self.0.wait_cancelled().into()
    }

    fn answer(&self, verdict: &Any<'_>, ids: &Any<'_>) -> PyResult<()> {
        let (verdict, ids): (String, Vec<Vec<u8>>) = (read("kind", verdict)?, read("an id", ids)?);
        self.0.answer(Ok(match verdict.as_str() {
            "alive" => Verdict::alive(ids),
            "gone" => Verdict::Gone,
            "unreachable" => Verdict::Unreachable,
            "unknown" => Verdict::Unknown,
            _ => return Err(raise(Error::invalid(format!("{verdict:?} is not a verdict")))),
        }));
        Ok(())
    }

    fn fail(&self, error: String) {
        self.0.answer(Err(error));
    }
}
