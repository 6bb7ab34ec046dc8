//! One class for each of the host crate's objects.

use pyo3::prelude::*;
use ticklease_host::{self as host, Error, Verdict};

use crate::{
    call::Call,
    convert::{Setting, Settings, duration, raise, time},
};

fn call(call: host::Result<host::Call>) -> PyResult<Call> {
    call.map(Into::into).map_err(raise)
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Client(pub(crate) host::Client);

#[pymethods]
impl Client {
    fn info(&self) -> Call {
        self.0.info().into()
    }

    fn close(&self) -> Call {
        self.0.close().into()
    }

    fn try_acquire(&self, keys: Vec<String>, options: Settings) -> PyResult<Call> {
        call(self.0.try_acquire(keys, options.into()))
    }

    fn acquire(&self, keys: Vec<String>, options: Settings) -> PyResult<Call> {
        call(self.0.acquire(keys, options.into()))
    }

    fn renew(&self, token: String, ttl: Option<Setting>) -> PyResult<Call> {
        Ok(self.0.renew(token, duration("ttl", ttl)?).into())
    }

    fn release(&self, token: String) -> Call {
        self.0.release(token).into()
    }

    fn revoke(&self, key: String, force: bool) -> Call {
        self.0.revoke(key, force).into()
    }

    fn holders(&self, prefix: String, after: Option<String>, limit: Option<usize>) -> Call {
        self.0.holders(prefix, after, limit.unwrap_or(usize::MAX)).into()
    }

    fn jobs(&self, prefix: String, after: Option<String>, limit: Option<usize>) -> Call {
        self.0.jobs(prefix, after, limit.unwrap_or(usize::MAX)).into()
    }

    fn job_status(&self, name: String) -> Call {
        self.0.job_status(name).into()
    }

    fn pause(&self, name: String) -> Call {
        self.0.pause(name).into()
    }

    fn resume(&self, name: String) -> Call {
        self.0.resume(name).into()
    }

    fn forget(&self, name: String) -> Call {
        self.0.forget(name).into()
    }

    fn delete_job(&self, name: String) -> Call {
        self.0.delete_job(name).into()
    }

    fn doctor(&self) -> Call {
        self.0.doctor().into()
    }

    fn job(&self, name: String, options: Settings) -> PyResult<Job> {
        host::Job::new(&self.0, name, options.into()).map(Job).map_err(raise)
    }

    fn election(&self, name: String, options: Settings) -> PyResult<Election> {
        host::Election::new(&self.0, name, options.into()).map(Election).map_err(raise)
    }

    fn ledger(&self, name: String, options: Settings) -> PyResult<Ledger> {
        host::Ledger::new(&self.0, name, options.into()).map(Ledger).map_err(raise)
    }

    fn scheduler(&self, concurrency: usize) -> Call {
        host::Task::scheduler(&self.0, concurrency).into()
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Job(host::Job);

#[pymethods]
impl Job {
    fn try_tick(&self, at_micros: Option<i64>) -> PyResult<Call> {
        Ok(self.0.try_tick(time(at_micros)?).into())
    }

    fn force_tick(&self) -> Call {
        self.0.force_tick().into()
    }

    fn wait_tick(&self) -> Call {
        self.0.wait_tick().into()
    }

    fn status(&self) -> Call {
        self.0.status().into()
    }

    fn try_run(&self, at_micros: Option<i64>) -> PyResult<Call> {
        Ok(self.0.try_run(time(at_micros)?).into())
    }

    fn start(&self) -> Call {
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

    fn keys(&self) -> Vec<&str> {
        self.0.keys()
    }

    fn tick(&self) -> Option<(i64, u32)> {
        self.0.tick().map(|(at, attempt)| (at.as_microsecond(), attempt))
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

    fn wait_lost(&self, timeout: Option<Setting>) -> PyResult<Call> {
        Ok(self.0.wait_lost(duration("timeout", timeout)?).into())
    }

    fn wait_stopping(&self, timeout: Option<Setting>) -> PyResult<Call> {
        Ok(self.0.wait_stopping(duration("timeout", timeout)?).into())
    }

    fn wait_cancelled(&self, timeout: Option<Setting>) -> PyResult<Call> {
        Ok(self.0.wait_cancelled(duration("timeout", timeout)?).into())
    }

    fn renew(&self, ttl: Option<Setting>) -> PyResult<Call> {
        Ok(self.0.renew(duration("ttl", ttl)?).into())
    }

    fn save_checkpoint(&self, checkpoint: Option<&[u8]>) -> Call {
        self.0.save_checkpoint(checkpoint.map(Into::into)).into()
    }

    fn release(&self) -> Call {
        self.0.release().into()
    }

    fn abandon(&self) -> Call {
        self.0.abandon().into()
    }

    fn finish(&self, error: Option<String>) -> Call {
        self.0.finish(error).into()
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Task(pub(crate) host::Task);

#[pymethods]
impl Task {
    fn next(&self) -> Call {
        self.0.next().into()
    }

    fn stop(&self) -> Call {
        self.0.stop().into()
    }

    fn add(&self, job: &Job) -> PyResult<Call> {
        call(self.0.add(&job.0))
    }

    fn remove(&self, name: String) -> PyResult<Call> {
        call(self.0.remove(name))
    }

    fn names(&self, after: Option<String>, limit: Option<usize>) -> PyResult<Call> {
        call(self.0.names(after, limit.unwrap_or(usize::MAX)))
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Election(host::Election);

#[pymethods]
impl Election {
    fn start(&self) -> Call {
        self.0.start().into()
    }

    fn is_leader(&self) -> bool {
        self.0.is_leader()
    }

    fn members(&self) -> Call {
        self.0.members().into()
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Ledger(host::Ledger);

#[pymethods]
impl Ledger {
    fn get(&self, target: String, id: &[u8]) -> Call {
        self.0.get(target, id.into()).into()
    }

    fn put(&self, target: String, id: &[u8]) -> Call {
        self.0.put(target, id.into()).into()
    }

    fn tombstone(&self, target: String, id: &[u8]) -> Call {
        self.0.tombstone(target, id.into()).into()
    }

    fn admit(&self, target: String, id: &[u8]) -> Call {
        self.0.admit(target, id.into()).into()
    }

    fn mark_down(&self, target: String) -> Call {
        self.0.mark_down(target).into()
    }

    fn resume(&self, target: String) -> Call {
        self.0.resume(target).into()
    }

    fn targets(&self) -> Call {
        self.0.targets().into()
    }

    fn sweep(&self, options: Settings, under: Option<PyRef<'_, Lease>>) -> PyResult<Call> {
        call(self.0.sweep(options.into(), under.as_ref().map(|lease| &lease.0)))
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Pin(pub(crate) host::Pin);

#[pymethods]
impl Pin {
    fn is_held(&self) -> bool {
        self.0.is_held()
    }

    fn finish(&self) -> Call {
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

    fn wait_cancelled(&self) -> Call {
        self.0.wait_cancelled().into()
    }

    fn answer(&self, verdict: &str, ids: Vec<Vec<u8>>) -> PyResult<()> {
        self.0.answer(Ok(match verdict {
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
