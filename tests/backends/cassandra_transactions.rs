//! Cassandra's writes are decided before they are sent, and may arrive long after.

use std::sync::Arc;

use ticklease::LeaseId;
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Coordinator, Fence, Key, Read, Release,
    Renewal, Target, Write,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy},
    net::{TcpListener, TcpStream},
    sync::{mpsc, oneshot},
};

use crate::support::{
    cassandra::{SHARED, cql, in_namespace, table},
    *,
};

/// A coordinator whose transactions each wait on the way, until the test lets them go.
struct Gated {
    coordinator: Arc<dyn Coordinator>,
    waiting: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
}

impl Gated {
    async fn new(store: &Store) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url =
            store.url.replace(&SHARED.addresses(), &listener.local_addr().unwrap().to_string());
        let (gate, waiting) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, gate.clone()));
            }
        });
        let target = Target::new(&url, store.target().namespace, 10 * PATIENCE);
        let coordinator = ticklease::registry().backend(&target).unwrap().open(&target).await;
        Self { coordinator: coordinator.unwrap(), waiting }
    }

    /// Makes `call`, and does `meanwhile` while its transaction of that `number`, from 1, is on its way.
    async fn around<T, U>(
        &mut self,
        number: usize,
        call: impl AsyncFnOnce(&dyn Coordinator) -> T,
        meanwhile: impl Future<Output = U>,
    ) -> (T, U) {
        let (mut call, waiting) = (Box::pin(call(&*self.coordinator)), &mut self.waiting);
        for _ in 1..number {
            tokio::select! {
                _ = &mut call => panic!("the call wrote too little"),
                _ = waiting.recv() => {}
            }
        }
        let held = tokio::select! {
            _ = &mut call => panic!("the call wrote too little"),
            held = waiting.recv() => held,
        };
        let done = meanwhile.await;
        drop(held);
        loop {
            tokio::select! {
                answer = &mut call => return (answer, done),
                _ = waiting.recv() => {}
            }
        }
    }
}

async fn relay(client: TcpStream, gate: mpsc::UnboundedSender<oneshot::Sender<()>>) -> Option<()> {
    const BATCH: u8 = 0x0d;
    let server = TcpStream::connect(SHARED.addresses()).await.ok()?;
    let ((mut requests, mut to_client), (mut replies, mut to_server)) =
        (client.into_split(), server.into_split());
    tokio::spawn(async move { copy(&mut replies, &mut to_client).await });
    loop {
        let mut frame = vec![0; 9];
        requests.read_exact(&mut frame).await.ok()?;
        frame.resize(9 + u32::from_be_bytes(frame[5..].try_into().unwrap()) as usize, 0);
        requests.read_exact(&mut frame[9..]).await.ok()?;
        if frame[4] == BATCH {
            let (hold, let_go) = oneshot::channel();
            gate.send(hold).ok()?;
            let _ = let_go.await;
        }
        to_server.write_all(&frame).await.ok()?;
    }
}

fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

fn lease(names: &[&str]) -> Acquire {
    let keys: Vec<Key> = names.iter().copied().map(key).collect();
    Acquire::new(LeaseId::new(fastrand::u128(..)), keys, secs(600))
}

async fn granted(store: &dyn Coordinator, request: &Acquire) -> Fence {
    match store.acquire(request).await.unwrap().outcome {
        Acquired::Granted(grant) => grant.fence,
        Acquired::Refused(entry) => panic!("refused: {entry:?}"),
    }
}

async fn free(store: &dyn Coordinator, request: &Acquire) {
    store.release(&Release::new(request.id, request.keys.clone())).await.unwrap();
}

async fn renewed(store: &dyn Coordinator, request: &Acquire, seconds: u64) -> bool {
    let renewal = Renewal::new(request.id, request.keys.clone(), secs(seconds));
    store.renew(&[renewal]).await.unwrap().outcome == [true]
}

async fn is_free(store: &dyn Coordinator, name: &str) -> bool {
    store.read(&Read::Keys(vec![key(name)])).await.unwrap().outcome.is_empty()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_grant_has_a_fence_above_that_of_a_lease_which_came_and_went() {
    let store = Store::shared(Kind::Cassandra);
    let (other, mut gated) = (store.coordinator().await, Gated::new(&store).await);
    // First with no counter, and then with one.
    for name in ["a", "b"] {
        let came_and_went = async {
            let request = lease(&[name]);
            let fence = granted(&*other, &request).await;
            free(&*other, &request).await;
            fence
        };
        let late = async |store: &dyn Coordinator| granted(store, &lease(&[name])).await;
        let (late, earlier) = gated.around(1, late, came_and_went).await;
        assert!(late > earlier, "{late} after {earlier}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewal_that_arrives_after_the_expiry_revives_nothing() {
    let store = Store::shared(Kind::Cassandra);
    let (other, mut gated) = (store.coordinator().await, Gated::new(&store).await);
    let request = Acquire::new(LeaseId::new(1), [key("a")], secs(15));
    granted(&*other, &request).await;
    let expired = async { eventually!(is_free(&*other, "a").await) };
    let late = async |store: &dyn Coordinator| renewed(store, &request, 600).await;
    assert!(!gated.around(1, late, expired).await.0 && is_free(&*other, "a").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_checkpoint_is_refused_once_its_lease_has_been_taken_over() {
    let store = Store::shared(Kind::Cassandra);
    let (other, mut gated) = (store.coordinator().await, Gated::new(&store).await);
    let request = lease(&["a"]);
    granted(&*other, &request).await;
    let commit =
        Commit::new(vec![Condition::Held(key("a"), request.id)], vec![Write::delete(key("b"))]);
    other.commit(&Commit::new(vec![], vec![Write::put(key("b"), "kept")])).await.unwrap();
    let taken_over = async {
        free(&*other, &request).await;
        granted(&*other, &lease(&["a"])).await;
    };
    let late = async |store: &dyn Coordinator| store.commit(&commit).await.unwrap().outcome;
    assert!(matches!(gated.around(1, late, taken_over).await.0, Committed::Refused(_)));
    assert!(!is_free(&*other, "b").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewal_is_not_held_up_by_its_leases_checkpoints_or_by_other_keys() {
    let store = Store::shared(Kind::Cassandra);
    let (other, mut gated) = (store.coordinator().await, Gated::new(&store).await);
    let request = lease(&["a"]);
    granted(&*other, &request).await;
    let coordinator = gated.coordinator.clone();
    let renewal = tokio::spawn(async move { renewed(&*coordinator, &request, 900).await });
    let held = gated.waiting.recv().await;
    other.commit(&Commit::new(vec![], vec![Write::put(key("a"), "page 2")])).await.unwrap();
    granted(&*other, &lease(&["b"])).await;
    drop(held);
    tokio::select! {
        renewed = renewal => assert!(renewed.unwrap()),
        _ = gated.waiting.recv() => panic!("it had to try again"),
    }
}

/// A lease on so many keys that its release always merges tombstones.
fn large_lease(prefix: usize) -> Acquire {
    let names: Vec<String> = (0..64).map(|n| format!("{prefix}-{n}")).collect();
    lease(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

#[tokio::test(flavor = "multi_thread")]
async fn one_off_keys_leave_few_tombstones_for_a_listing_to_meet() {
    let store = Store::shared(Kind::Cassandra);
    let coordinator = store.coordinator().await;
    let (table, rows) = (table(&store), in_namespace(&store));
    // The server warns of a read that meets over 1,000.
    let warns =
        async || cql(&format!("SELECT key FROM {table} {rows}")).await.warnings().count() > 0;
    let names: Vec<String> = (0..1100).map(|n| format!("'{n}'")).collect();
    cql(&format!("DELETE FROM {table} {rows} AND key IN ({})", names.join(","))).await;
    assert!(warns().await);
    for request in (0..20).map(large_lease) {
        granted(&*coordinator, &request).await;
        free(&*coordinator, &request).await;
    }
    assert!(!warns().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_merge_of_tombstones_deletes_no_row_that_was_made_meanwhile() {
    let store = Store::shared(Kind::Cassandra);
    let (other, mut gated) = (store.coordinator().await, Gated::new(&store).await);
    let (request, newer) = (large_lease(1), lease(&["1-new"]));
    granted(&*other, &request).await;
    let release = async |store: &dyn Coordinator| free(store, &request).await;
    gated.around(2, release, granted(&*other, &newer)).await;
    assert!(renewed(&*other, &newer, 600).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn fences_grow_when_the_table_is_made_anew() {
    let store = Store::empty(Kind::Cassandra);
    let before = granted(&*store.coordinator().await, &lease(&["a"])).await;
    cql(&format!("DROP TABLE {}", table(&store))).await;
    assert!(granted(&*store.coordinator().await, &lease(&["a"])).await > before);
}
