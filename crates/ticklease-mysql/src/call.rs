//! Writes a call of the procedure. Values go into its text: numbers as digits, and everything
//! that a user wrote as hex, which no `sql_mode` or character set reads in another way.

use std::time::Duration;

use ticklease_core::{
    Acquire, Commit, Condition, Key, LeaseId, Namespace, Page, Release, Renewal, Swap, Version,
    kit::{PurgeTimer, ttl_in},
};

use crate::schema::{REVISION, Schema};

/// The procedure's arguments, under their names there. An operation leaves the others null.
#[derive(Default)]
pub(crate) struct Call {
    operation: &'static str,
    items: Vec<Item>,
    writes: Vec<String>,
    id: Option<LeaseId>,
    amount: Option<i64>,
    new_owner: Option<String>,
    new_label: Option<String>,
    new_tether: Option<String>,
    expected: Option<Version>,
    new_value: Option<String>,
    low: Option<String>,
    high: Option<String>,
    max_bytes: Option<i64>,
}

struct Item {
    key: Key,
    n: Option<i64>,
    holder: Option<LeaseId>,
}

impl Call {
    /// The items are put in the order in which they must be locked.
    fn new(operation: &'static str, items: impl Iterator<Item = Item>) -> Self {
        let mut items: Vec<Item> = items.collect();
        items.sort_by(|one, other| one.key.as_bytes().cmp(other.key.as_bytes()));
        Self { operation, items, ..Self::default() }
    }

    pub(crate) fn on_keys(operation: &'static str, keys: &[Key]) -> Self {
        let item = |(key, n): (&Key, i64)| Item { key: key.clone(), n: Some(n), holder: None };
        Self::new(operation, keys.iter().zip(0..).map(item))
    }

    fn swapping(self, swap: Option<&Swap>) -> Self {
        let expected = swap.and_then(|swap| swap.expected);
        Self { expected, new_value: swap.map(|swap| bytes(&swap.bytes)), ..self }
    }

    pub(crate) fn acquire(request: &Acquire, tether: Option<&str>) -> Self {
        Self {
            id: Some(request.id),
            amount: Some(micros(request.ttl)),
            new_owner: Some(bytes(&*request.owner)),
            new_label: Some(bytes(&*request.label)),
            new_tether: tether.map(bytes),
            ..Self::on_keys("acquire", &request.keys).swapping(request.swap.as_ref())
        }
    }

    /// With `probe` it does not queue for a locked key, but tries for that long.
    pub(crate) fn renew(batch: &[Renewal], probe: Option<Duration>) -> Self {
        let items = batch.iter().flat_map(|renewal| {
            let (n, holder) = (Some(micros(renewal.ttl)), Some(renewal.id));
            renewal.keys.iter().map(move |key| Item { key: key.clone(), n, holder })
        });
        Self { amount: probe.map(micros), ..Self::new("renew", items) }
    }

    pub(crate) fn release(request: &Release) -> Self {
        let call = Self::on_keys("release", &request.keys).swapping(request.swap.as_ref());
        Self { id: Some(request.id), ..call }
    }

    pub(crate) fn commit(commit: &Commit) -> Self {
        let conditions = commit.conditions.iter().map(|condition| match condition {
            Condition::Held(key, id) => Item { key: key.clone(), n: None, holder: Some(*id) },
            Condition::Version(key, version) => {
                Item { key: key.clone(), n: Some(version.map_or(0, Version::as_i64)), holder: None }
            }
        });
        let written = commit.writes.iter().map(|write| Item {
            key: write.key.clone(),
            n: None,
            holder: None,
        });
        let writes = commit.writes.iter().map(|write| {
            let value = write.bytes.as_ref().map(|it| format!(r#","v":"{}""#, hex::encode(it)));
            format!(
                r#"{{"k":"{}"{}}}"#,
                hex::encode(write.key.as_bytes()),
                value.unwrap_or_default()
            )
        });
        Self { writes: writes.collect(), ..Self::new("commit", conditions.chain(written)) }
    }

    pub(crate) fn page(page: &Page) -> Self {
        let number = |count: usize| Some(i64::try_from(count).unwrap_or(i64::MAX));
        Self {
            operation: "page",
            amount: number(page.limit),
            low: Some(bytes(page.start())),
            high: Some(bytes(page.end())),
            max_bytes: number(page.max_bytes),
            ..Self::default()
        }
    }

    pub(crate) fn purge() -> Self {
        Self { operation: "purge", amount: PurgeTimer::BATCH.try_into().ok(), ..Self::default() }
    }

    /// The keys of the items, in the order in which the procedure numbers them.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.items.iter().map(|item| &item.key)
    }

    pub(crate) fn statement(&self, schema: &Schema, namespace: &Namespace) -> String {
        let items: Vec<String> = self.items.iter().map(Item::json).collect();
        let arguments = [
            format!("'{}'", self.operation),
            bytes(namespace.as_str()),
            format!("'[{}]'", items.join(",")),
            format!("'[{}]'", self.writes.join(",")),
            or_null(self.id.map(|id| format!("x'{id}'"))),
            or_null(self.amount),
            or_null(self.new_owner.as_ref()),
            or_null(self.new_label.as_ref()),
            or_null(self.new_tether.as_ref()),
            or_null(self.expected),
            or_null(self.new_value.as_ref()),
            or_null(self.low.as_ref()),
            or_null(self.high.as_ref()),
            or_null(self.max_bytes),
        ];
        format!("call {}ticklease_r{REVISION}({})", schema.prefix, arguments.join(","))
    }
}

impl Item {
    /// What is `None` is left out, as the two servers read JSON's null in different ways.
    fn json(&self) -> String {
        let n = self.n.map(|n| format!(r#","n":{n}"#)).unwrap_or_default();
        let holder = self.holder.map(|id| format!(r#","holder":"{id}""#)).unwrap_or_default();
        format!(r#"{{"k":"{}"{n}{holder}}}"#, hex::encode(self.key.as_bytes()))
    }
}

fn bytes(bytes: impl AsRef<[u8]>) -> String {
    format!("x'{}'", hex::encode(bytes))
}

fn micros(duration: Duration) -> i64 {
    ttl_in(duration, Duration::from_micros(1))
}

fn or_null(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "null".into(), |value| value.to_string())
}
