use ticklease_core::async_trait;

use crate::support::{Store, fixture::Fixture, unique};

pub struct MemoryFixture;

#[async_trait]
impl Fixture for MemoryFixture {
    fn shared(&self) -> String {
        unique("memory://")
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        ticklease::Memory::new().stored_in(&store.target().namespace)
    }
}
