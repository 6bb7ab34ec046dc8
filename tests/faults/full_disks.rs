//! Sites whose disk fills up. They run inside `with_small_disk`.

use std::{thread::sleep, time::Instant};

use tokio::runtime::Handle;

use super::{
    sites::{Site, site},
    storm::Replicas,
};
use crate::support::{
    disk::{self, Ballast},
    etcd::Etcd,
    postgres::Postgres,
    redis::Redis,
    *,
};

const NO_SPACE: &str = "o space left on device";

/// Fills the disk, and stores checkpoints until the store has used up the room in its own files
/// and `has_noticed` the cause of a failure. The disk stays full while the result is kept.
fn fill(replicas: &Replicas, has_noticed: impl Fn(&ticklease::Error) -> bool) -> Ballast {
    Handle::current().block_on(async {
        let client =
            Store::at(Kind::of(replicas.url), replicas.url.into()).builder().timeout(secs(5));
        let client = client.connect().await.unwrap();
        let save = async || {
            let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(60_000).collect();
            let lease = client.acquire(unique("k"), Some(secs(0)), &ttl(secs(10))).await?;
            lease.save_checkpoint(&noise).await
        };
        let (mut ballast, end) = (Ballast::new(), Instant::now() + PATIENCE);
        loop {
            let saved = save().await;
            if saved.as_ref().is_err_and(&has_noticed) {
                return ballast;
            }
            assert!(Instant::now() < end, "the store has not noticed the full disk: {saved:?}");
            ballast.top_up();
        }
    })
}

/// Mostly for longer than the replicas' TTL.
fn linger(ballast: Ballast) {
    sleep(ms(fastrand::u64(1500..4000)));
    drop(ballast);
}

pub fn sqlite() -> Site {
    site(&format!("sqlite://{}/store.db", disk::folder().display()), Vec::new(), |replicas| {
        linger(fill(replicas, |error| error.message().contains("full")));
        replicas.await_ticks();
        "full disk"
    })
}

/// A table that cannot grow fails a statement. A log that cannot grow stops the server.
pub fn postgres() -> Site {
    let settings = "-c wal_recycle=off -c min_wal_size=32MB";
    let (mut postgres, mut turn) = (Postgres::start_in(disk::folder(), settings), 0);
    site("postgres://postgres@{0}/postgres", vec![postgres.server.port], move |replicas| {
        turn += 1;
        let is_down = || postgres.try_sql("postgres", "select 1").is_err();
        let ballast = fill(replicas, |error| error.message().contains(NO_SPACE) || is_down());
        if turn % 2 == 0 {
            let next_segment = "select pg_switch_wal(), pg_logical_emit_message(true, '', '')";
            postgres.server.await_that(|| postgres.try_sql("postgres", next_segment).is_err());
        }
        linger(ballast);
        assert!(postgres.server.has_logged(NO_SPACE));
        let has_stopped = is_down();
        if has_stopped {
            postgres.server.restart();
            postgres.await_ready();
        }
        replicas.await_ticks();
        if has_stopped { "full disk and a crash" } else { "full disk" }
    })
}

/// With `appendfsync always`, Redis exits rather than acknowledge what it could not write.
pub fn redis() -> Site {
    let folder = disk::folder();
    let mut redis =
        Redis::start(&format!("appendonly yes\nappendfsync always\ndir {}", folder.display()));
    site("redis://{0}", vec![redis.0.port], move |replicas| {
        linger(fill(replicas, |_| has_exited(&redis.0)));
        redis.0.restart();
        replicas.await_ticks();
        "full disk and a crash"
    })
}

pub fn etcd() -> Site {
    let mut etcd = Etcd::start(1, &format!("--data-dir {}/data", disk::folder().display()));
    site("etcd://{0}", vec![etcd.members[0].port], move |replicas| {
        linger(fill(replicas, |_| has_exited(&etcd.members[0])));
        etcd.members[0].restart();
        etcd.await_health();
        replicas.await_ticks();
        "full disk and a crash"
    })
}

fn has_exited(server: &process::Server) -> bool {
    std::net::TcpStream::connect(("127.0.0.1", server.port)).is_err()
}
