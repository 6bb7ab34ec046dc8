//! Checks that the store works, and that it is set up to keep the guarantees.

use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use ticklease_core::{Finding, Key, Reply, Result, Timestamp, format_duration};

use crate::{Client, LeaseOptions, env::between, lease::acquire, space::probe_key};

/// To a tenth of a millisecond.
fn millis(duration: Duration) -> String {
    format!("{:.1} ms", duration.as_secs_f64() * 1000.0)
}

impl Client {
    /// The store's time now, or this host's if the store has no clock.
    pub async fn store_time(&self) -> Result<Timestamp> {
        self.0.store.entry(&probe_key(&self.0.store.env)?).await?;
        Ok(self.0.store.time())
    }

    /// Takes and releases a real lease, measures the round trip and the clocks, and asks the
    /// backend for missing rights and weak settings. A check that fails is a finding too.
    pub async fn doctor(&self) -> Result<Vec<Finding>> {
        self.0.check_open()?;
        let (store, key) = (&self.0.store, probe_key(&self.0.store.env)?);
        let failed = |check, error: ticklease_core::Error| {
            let (cause, cure) =
                error.message().rsplit_once("; ").unwrap_or((error.message(), "check the store"));
            vec![Finding::error(check, cause, cure)]
        };
        let mut findings =
            self.try_lease(&key).await.unwrap_or_else(|error| failed("lease", error));
        findings.extend(self.measure(&key).await.unwrap_or_else(|error| failed("latency", error)));
        findings.extend(store.capabilities_finding());
        findings.extend(crate::namespace::finding(&self.0.namespace));
        let settings = store.once("diagnose", store.timeout, |store| {
            store.diagnose().map_ok(Reply::untimed).boxed()
        });
        findings.extend(settings.await.unwrap_or_else(|error| failed("settings", error)));
        Ok(findings)
    }

    async fn try_lease(&self, key: &Key) -> Result<Vec<Finding>> {
        let lease =
            acquire(&self.0, &[key.clone()].into(), Some(Duration::ZERO), &LeaseOptions::new())
                .await?;
        lease.renew().await?;
        lease.save_checkpoint(b"doctor").await?;
        lease.clear_checkpoint().await?;
        lease.release().await?;
        Ok(vec![Finding::ok("lease", "acquired, renewed, saved a checkpoint and released")])
    }

    async fn measure(&self, key: &Key) -> Result<Vec<Finding>> {
        let (store, env) = (&self.0.store, &self.0.store.env);
        let mut samples = Vec::new();
        for _ in 0..5 {
            let sent = env.now();
            store.entry(key).await?;
            samples.push((env.now().saturating_sub(sent), env.clock.wall(), store.time()));
        }
        samples.sort();
        let (median, (quickest, host, there)) = (samples[2].0, samples[0]);
        let round_trip = format!("a read takes {} (median of 5)", millis(median));
        let latency = match median > store.timeout / 10 {
            true => Finding::warning(
                "latency",
                round_trip,
                format!(
                    "move closer to the store, or raise the timeout from {}",
                    format_duration(store.timeout)
                ),
            ),
            false => Finding::ok("latency", round_trip),
        };
        if !store.has_clock() {
            let message = "this store has no clock, so ticks follow each host's: one that is ahead runs them early";
            return Ok(vec![
                latency,
                Finding::warning("clock", message, "keep every host's clock set, with NTP"),
            ]);
        }
        let (gap, side) = if host > there {
            (between(there, host), "ahead of")
        } else {
            (between(host, there), "behind")
        };
        let clocks = format!(
            "this host is {} {side} the store, give or take {}",
            millis(gap),
            millis(quickest)
        );
        let clock = match gap > quickest + Duration::from_secs(1) {
            true => Finding::warning(
                "clock",
                format!(
                    "{clocks}; ticks follow the store, so this host's own timers may ask for the wrong one"
                ),
                "set both clocks, with NTP",
            ),
            false => Finding::ok("clock", clocks),
        };
        Ok(vec![latency, clock])
    }
}
