//! An election's operations.

use std::sync::Arc;

use crate::{
    call::{Call, Json},
    connection::{Derived, Source},
    task::{Kind, Task, run_loop},
};

/// An election.
#[derive(Clone)]
pub struct Election(pub(crate) Arc<Derived<ticklease::Election>>);

impl Election {
    /// Stands as a candidate. The task's work is each term as leader. Finishing it with a success
    /// keeps the lead; with a failure, the candidate steps down and stands again.
    #[doc(alias = "ticklease_election_start")]
    pub fn start(&self) -> Call<Task> {
        let connection = self.0.connection.clone();
        self.0.call(async |election| {
            Ok(Task::spawn(connection, Kind::Loop, |outbox, stop| {
                run_loop(election.start(move |lease| outbox.offer_term(lease)), stop)
            }))
        })
    }

    /// Whether this candidate leads.
    pub fn is_leader(&self) -> bool {
        self.0.here().is_some_and(ticklease::Election::is_leader)
    }

    /// The live candidates, the leader first, each with `owner`, `label`, `since` and `is_leader`.
    #[doc(alias = "ticklease_election_members")]
    pub fn members(&self) -> Call<Json> {
        self.0.report(async |election| election.members().await)
    }
}
