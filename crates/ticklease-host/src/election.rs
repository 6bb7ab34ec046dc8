use std::sync::Arc;

use ticklease::Result;

use crate::{
    Call, Client, Options, Task,
    client::Derived,
    outbox::Outbox,
    task::{Kind, until},
};

/// An election.
#[derive(Clone)]
pub struct Election(Arc<Derived<ticklease::Election>>);

impl Election {
    /// The election called `name`. The options are `ttl`, `label` and `grace`.
    pub fn new(client: &Client, name: String, options: Options) -> Result<Self> {
        let options = options.election()?;
        Derived::new(client, move |client| client.election(&name, options.clone())).map(Self)
    }

    /// Gives a candidacy, as a task whose work is each term as leader.
    pub fn start(&self) -> Call {
        let (client, election) = (self.0.client.clone(), self.0.clone().get());
        Call::new(async move {
            let election = election.await?;
            let lead = |outbox: Outbox, stop| {
                until(election.start(move |lease| outbox.offer_term(lease)), stop)
            };
            Ok(Task::spawn(client, Kind::Loop, lead))
        })
    }

    /// Whether this candidate leads.
    pub fn is_leader(&self) -> bool {
        self.0.here().is_some_and(ticklease::Election::is_leader)
    }

    /// Gives the members, the leader first.
    pub fn members(&self) -> Call {
        let election = self.0.clone().get();
        Call::json(async move { election.await?.members().await })
    }
}
