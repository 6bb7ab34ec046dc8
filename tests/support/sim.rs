//! The real client over the memory backend, on tokio's paused time.

use std::time::Duration;

use parking_lot::Mutex;
use ticklease::{Client, ClientBuilder, Clock, Entropy, Memory, Registry, Timestamp, VirtualClock};

use super::faulty::Faults;

pub struct Sim {
    clock: VirtualClock,
    pub memory: Memory,
    seeds: Mutex<fastrand::Rng>,
}

struct Seeded(Mutex<fastrand::Rng>);

impl Entropy for Seeded {
    fn draw(&self) -> ticklease::Result<u128> {
        Ok(self.0.lock().u128(..))
    }
}

/// A clock whose time of day is wrong by some seconds.
pub struct Skewed<C>(pub C, pub i64);

impl<C: Clock> Clock for Skewed<C> {
    fn monotonic(&self) -> Duration {
        self.0.monotonic()
    }

    fn wall(&self) -> Timestamp {
        Timestamp::from_microsecond(self.0.wall().as_microsecond() + self.1 * 1_000_000).unwrap()
    }
}

/// A time of day on 2030-01-01 (UTC), or any whole timestamp.
pub fn at(text: &str) -> Timestamp {
    text.parse().unwrap_or_else(|_| format!("2030-01-01T{text}Z").parse().unwrap())
}

impl Sim {
    pub fn starting(time: &str) -> Self {
        let clock = VirtualClock::starting_at(at(time));
        Self {
            clock,
            memory: Memory::isolated(clock),
            seeds: Mutex::new(fastrand::Rng::with_seed(1)),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.wall()
    }

    pub async fn go_to(&self, time: &str) {
        tokio::time::sleep(at(time).duration_since(self.now()).try_into().unwrap()).await;
    }

    pub fn registry(&self) -> Registry {
        Registry::new().with(self.memory.clone())
    }

    pub fn builder(&self) -> ClientBuilder {
        let entropy = Seeded(Mutex::new(self.seeds.lock().fork()));
        Client::builder("memory://sim").registry(self.registry()).clock(self.clock).entropy(entropy)
    }

    pub async fn client(&self) -> Client {
        self.builder().connect().await.unwrap()
    }

    pub async fn skewed(&self, seconds: i64) -> Client {
        self.builder().clock(Skewed(self.clock, seconds)).connect().await.unwrap()
    }

    pub async fn faulty(&self) -> (Client, Faults) {
        let faults = Faults::default();
        (self.builder().registry(faults.wrap(self.registry())).connect().await.unwrap(), faults)
    }
}
