//! ticklease does its host no harm, keeps one fault from spreading, and answers truly under faults.

mod answers;
mod bad_key;
mod connections;
mod echoes;
mod renewal;
mod sizes;

use crate::support::*;

/// The store, in a database of its own where a test locks or counts what all clients share.
fn apart(store: Store) -> Store {
    match store.kind {
        Kind::Postgres => {
            Store { url: postgres::SHARED.url(&postgres::SHARED.new_database()), ..store }
        }
        _ => store,
    }
}

/// An application's session that has run `statements`, and keeps their transaction open.
async fn postgres_session(store: &Store, statements: &'static str) -> sqlx::PgConnection {
    use sqlx::{Connection, Executor};
    let mut session = sqlx::PgConnection::connect(&store.url).await.unwrap();
    session.execute(statements).await.unwrap();
    session
}
