//! The cases that need exact times. The simulation and the conformance suite have the rest.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::sleep;

use super::*;
use crate::{kit::Lane, *};

const SECOND: Duration = Duration::from_secs(1);

/// A store whose clock has whole seconds, and which lists one document at a time, backwards.
#[derive(Clone)]
struct Coarse {
    documents: Arc<Mutex<BTreeMap<Key, Stored<String>>>>,
    clock: VirtualClock,
    /// How long a read takes between the document and the clock.
    stall: Duration,
    /// How long a put takes to arrive.
    put_stall: Duration,
}

impl Coarse {
    fn new() -> Self {
        let clock = VirtualClock::starting_at(Timestamp::UNIX_EPOCH);
        Self { documents: Arc::default(), clock, stall: Duration::ZERO, put_stall: Duration::ZERO }
    }

    fn open(&self) -> Cas<Self> {
        Cas::with_clock(self.clone(), self.clock)
    }

    async fn reply<T>(&self, outcome: T) -> Result<Reply<T>> {
        sleep(self.stall).await;
        Ok(Reply::at(Timestamp::from_second(self.clock.wall().as_second()).unwrap(), outcome))
    }

    fn edit(&self, from: &str, to: &str) {
        self.documents.lock().values_mut().for_each(|it| it.text = it.text.replace(from, to));
    }
}

#[async_trait]
impl CasStore for Coarse {
    type Revision = String;

    async fn get(&self, key: &Key, _: Lane) -> Result<Reply<Option<Stored<String>>>> {
        let found = self.documents.lock().get(key).cloned();
        self.reply(found).await
    }

    async fn put(
        &self,
        key: &Key,
        document: &Document,
        expected: Option<&String>,
        _: Lane,
    ) -> Result<Option<String>> {
        sleep(self.put_stall).await;
        let (mut documents, text) = (self.documents.lock(), document.encode()?);
        Ok((documents.get(key).map(|it| &it.revision) == expected).then(|| {
            documents.insert(key.clone(), Stored::new(key.clone(), &text, text.clone()));
            text
        }))
    }

    async fn delete(&self, key: &Key, expected: &String) -> Result<()> {
        self.documents.lock().retain(|_, it| (&it.key, &it.revision) != (key, expected));
        Ok(())
    }

    async fn list(&self, listing: &Listing) -> Result<Reply<Listed<String>>> {
        let is_next = |key: &Key| listing.cursor.as_deref().is_none_or(|it| key.as_str() < it);
        let next = self.documents.lock().values().rfind(|it| is_next(&it.key)).cloned();
        let cursor = next.as_ref().map(|it| it.key.as_str().into());
        self.reply(Listed { documents: Vec::from_iter(next), cursor }).await
    }

    fn clock_resolution(&self) -> Duration {
        SECOND
    }
}

fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

async fn take(cas: &Cas<Coarse>, name: &str, ttl: Duration) -> Renewal {
    let request = Acquire::new(LeaseId::new(1), [key(name)], ttl);
    assert!(matches!(cas.acquire(&request).await.unwrap().outcome, Acquired::Granted(_)));
    Renewal::new(request.id, request.keys, ttl)
}

async fn put(cas: &Cas<Coarse>, name: &str) -> Result<Reply<Committed>> {
    cas.commit(&Commit::new(vec![], vec![Write::put(key(name), "value")])).await
}

#[tokio::test(start_paused = true)]
async fn a_lease_from_the_end_of_a_second_lasts_for_its_whole_ttl() {
    let (cas, read) = (Coarse::new().open(), Read::Keys(vec![key("a")]));
    sleep(Duration::from_millis(999)).await;
    take(&cas, "a", 2 * SECOND).await;
    sleep(2 * SECOND).await;
    assert_eq!(cas.read(&read).await.unwrap().outcome.len(), 1);
    sleep(Duration::from_millis(1)).await;
    assert_eq!(cas.read(&read).await.unwrap().outcome, []);
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_is_renewed_during_a_slow_read_is_not_shown_as_expired() {
    for read in [Read::Keys(vec![key("a")]), Read::Page(Page::new("", None, 9))] {
        let store = Coarse::new();
        let (holder, reader) = (store.open(), Coarse { stall: 5 * SECOND, ..store }.open());
        let renewal = Renewal { ttl: 60 * SECOND, ..take(&holder, "a", 2 * SECOND).await };
        let renew = async {
            sleep(SECOND).await;
            holder.renew(&[renewal]).await.unwrap().outcome
        };
        let (entries, renewed) = tokio::join!(reader.read(&read), renew);
        assert_eq!((entries.unwrap().outcome.len(), renewed), (1, vec![true]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_renewal_does_not_revive_a_lease_that_was_seen_to_have_expired() {
    for read in [Read::Keys(vec![key("a")]), Read::Page(Page::new("", None, 9))] {
        let store = Coarse::new();
        let (reader, holder) = (store.open(), Coarse { put_stall: 5 * SECOND, ..store }.open());
        let batch = [Renewal { ttl: 60 * SECOND, ..take(&reader, "a", 2 * SECOND).await }];
        let look = async {
            sleep(4 * SECOND).await;
            reader.read(&read).await.unwrap().outcome
        };
        let (renewed, entries) = tokio::join!(holder.renew(&batch), look);
        assert_eq!((renewed.unwrap().outcome, entries), (vec![false], vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_gets_finer_than_the_servers_unit_and_is_never_ahead() {
    let store = Coarse::new();
    let cas = store.open();
    for poll in 0..100 {
        sleep(Duration::from_millis(760)).await;
        let time = cas.read(&Read::Keys(vec![key("a")])).await.unwrap().time.unwrap();
        let lag = store.clock.wall().duration_since(time).as_millis();
        assert!((0..if poll < 4 { 1000 } else { 250 }).contains(&lag), "{lag} ms behind");
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_has_the_first_keys_of_a_listing_that_comes_in_parts_and_backwards() {
    let cas = Coarse::new().open();
    for name in ["a", "p/1", "p/2", "p/3", "p/4", "z"] {
        put(&cas, name).await.unwrap();
    }
    let page = Read::Page(Page::new("p/", Some(key("p/1")), 2));
    let keys: Vec<_> =
        cas.read(&page).await.unwrap().outcome.into_iter().map(|it| it.key).collect();
    assert_eq!(keys, [key("p/2"), key("p/3")]);
}

#[tokio::test(start_paused = true)]
async fn a_later_releases_fields_are_kept_and_its_format_is_refused() {
    let store = Coarse::new();
    let cas = store.open();
    put(&cas, "a").await.unwrap();
    store.edit(r#""format":1"#, r#""format":1,"later":[7]"#);
    put(&cas, "a").await.unwrap();
    assert!(store.documents.lock()[&key("a")].text.contains(r#""later":[7]"#));
    store.edit(r#""format":1"#, r#""format":2"#);
    assert!(put(&cas, "a").await.unwrap_err().message().contains("upgrade"));
}

#[tokio::test(start_paused = true)]
async fn a_renewal_names_the_damaged_keys_of_its_batch() {
    let store = Coarse::new();
    let cas = store.open();
    let batch = [take(&cas, "a", SECOND).await, take(&cas, "b", SECOND).await];
    store.documents.lock().get_mut("b").unwrap().text = "torn".into();
    assert_eq!(cas.renew(&batch).await.unwrap_err().locked_keys(), [key("b")]);
}

#[tokio::test]
async fn the_floor_cannot_be_written_as_a_key() {
    let refusal = put(&Coarse::new().open(), ":floor").await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::InvalidArgument);
}
