use std::sync::Arc;

use ticklease::{Admission, ElectionOptions, Lease, Ledger, LedgerOptions, SweepOptions, Verdict};

use super::{Actor, LEADER};
use crate::oracle::{Intent, Probe, RETENTION};

pub(super) const TARGETS: [&str; 2] = ["x", "y"];
const IDS: [&str; 4] = ["1", "2", "3", "4"];

impl Actor {
    pub(super) fn ledger(&self) -> Ledger {
        self.client.ledger("l", LedgerOptions::new().retention(RETENTION).ttl(self.ttl())).unwrap()
    }

    async fn probe(&self, lease: &Lease, target: String) -> Result<Verdict, &'static str> {
        let dice = &self.world.dice;
        let verdict = match dice.below(8) {
            0 => Verdict::Gone,
            1..3 => Verdict::Unreachable,
            3..5 => Verdict::Unknown,
            _ => Verdict::alive(IDS.into_iter().filter(|_| dice.percent(60))),
        };
        let note = |verdict: &Verdict, entries: &Vec<_>| {
            let Intent::Sweep(probes) = &mut *self.link.intent.lock() else { return };
            let probe =
                Probe { lease: lease.id(), verdict: verdict.clone(), entries: entries.clone() };
            Arc::make_mut(probes).insert(target.clone(), probe);
        };
        // If the probe times out, nothing was learned.
        let entries = self.world.entries();
        note(&Verdict::Unknown, &entries);
        self.nap(0..1200).await;
        note(&verdict, &entries);
        Ok(verdict)
    }
}

pub(super) async fn write(actor: Actor) {
    let (ledger, world) = (actor.ledger(), &actor.world);
    while !world.is_calm() {
        actor.nap(10..700).await;
        let (target, id) = (world.dice.pick(&TARGETS), world.dice.pick(&IDS));
        match world.dice.below(4) {
            0 => _ = actor.maybe_cancel(ledger.put(target, id.as_bytes())).await,
            1 => _ = actor.maybe_cancel(ledger.tombstone(target, id.as_bytes())).await,
            _ => {
                let admit = actor.maybe_cancel(ledger.admit(target, id.as_bytes()));
                let Some(Ok(Admission::Admitted(pin))) = admit.await else { continue };
                let pin = Arc::new(pin);
                let belief = world.believe_pin(target, id, pin.clone());
                actor.nap(0..2500).await;
                drop(belief);
                actor.maybe_cancel(pin.finish()).await;
            }
        }
    }
}

/// Stands for election, and sweeps while it leads.
pub(super) async fn sweep(actor: Actor) {
    actor.intend(Intent::Sweep(Arc::default()));
    let options = ElectionOptions::new().ttl(actor.ttl()).grace(actor.world.dice.millis(0..500));
    let election = actor.client.election(LEADER, options).unwrap();
    let lead = move |lease: Lease| {
        let (actor, belief) = (actor.clone(), actor.world.believe(&lease));
        async move {
            let (_belief, ledger) = (belief, actor.ledger());
            let options =
                SweepOptions::new().under(&lease).probe_timeout(actor.world.dice.millis(800..2000));
            while actor.world.mischief(95) {
                actor
                    .maybe_cancel(ledger.sweep(&options, |target| actor.probe(&lease, target)))
                    .await;
                actor.nap(10..300).await;
            }
            actor.work(&lease).await
        }
    };
    let _ = election.run(lead).await;
}
