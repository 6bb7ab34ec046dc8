//! How a key's document is kept in a Lease object.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use sha2::{Digest, Sha256};
use ticklease_core::{
    Holder, Key, Namespace, Result, Timestamp,
    kit::{Document, Listing, Stored},
};

/// The annotations of an object hold 256 KiB in all, and a value may need base64.
pub(crate) const VALUE_BYTES: usize = 182 * 1024;

const KEY: &str = "ticklease/key";
const DOCUMENT: &str = "ticklease/document";
/// A label with a digest, and an annotation with the name.
const NAMESPACE: &str = "ticklease/namespace";
const HELD: &str = "ticklease/held";
const HAS_VALUE: &str = "ticklease/has-value";
/// Kubernetes cannot list by prefix. So each of these labels has a digest of the key up to its
/// first such character, which narrows a list whose prefix reaches that far.
const GROUPS: [(&str, char); 2] = [("ticklease/kind", ':'), ("ticklease/folder", '/')];

/// The part of a Lease that is read. Its `spec` is only for people.
#[derive(Deserialize)]
pub(crate) struct Lease {
    pub(crate) metadata: Metadata,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    name: String,
    /// An update that lacks it would create a Lease that was deleted.
    #[serde(skip_serializing_if = "String::is_empty")]
    uid: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    resource_version: String,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    /// What the server and other tools have added, which is written back.
    #[serde(flatten)]
    other: Map<String, Json>,
}

impl Metadata {
    pub(crate) fn key(&self) -> Option<Key> {
        Key::new(self.annotations.get(KEY)?).ok()
    }
}

/// A Lease without its document, and when it was read.
pub(crate) struct Revision {
    metadata: Metadata,
    time: Timestamp,
}

impl Revision {
    pub(crate) fn preconditions(&self) -> Json {
        json!({ "uid": self.metadata.uid, "resourceVersion": self.metadata.resource_version })
    }
}

impl Lease {
    /// A Lease that has lost its document, or has another key's, reads as a damaged one.
    pub(crate) fn into_stored(self, key: Key, time: Timestamp) -> Stored<Revision> {
        let mut metadata = self.metadata;
        metadata.other.remove("managedFields");
        let text = metadata.annotations.remove(DOCUMENT);
        let text = text.filter(|_| metadata.key().as_ref() == Some(&key)).unwrap_or_default();
        Stored::new(key, text, Revision { metadata, time })
    }
}

#[derive(Clone)]
pub(crate) struct Layout {
    namespace: Namespace,
    /// The path of the Kubernetes namespace's Leases.
    pub(crate) collection: String,
}

impl Layout {
    pub(crate) fn new(kubernetes_namespace: &str, namespace: Namespace) -> Self {
        let api = "/apis/coordination.k8s.io/v1";
        Self { namespace, collection: format!("{api}/namespaces/{kubernetes_namespace}/leases") }
    }

    /// The start of the key's words, for people, and a digest that tells all keys apart.
    pub(crate) fn name(&self, key: &Key) -> String {
        let readable = key.as_str().strip_prefix("k:").unwrap_or(key.as_str()).to_ascii_lowercase();
        let words =
            readable.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut start = ["ticklease"].into_iter().chain(words).collect::<Vec<_>>().join("-");
        start.truncate(42);
        let whole = format!("{}\0{}", self.namespace.as_str(), key.as_str());
        format!("{}-{}", start.trim_end_matches('-'), digest(&whole))
    }

    pub(crate) fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection, self.name(key))
    }

    /// The Lease to create, or to put in place of the `expected` one.
    pub(crate) fn lease(
        &self,
        key: &Key,
        document: &Document,
        expected: Option<&Revision>,
    ) -> Result<Json> {
        let mut metadata = expected.map(|it| it.metadata.clone()).unwrap_or_default();
        metadata.name = self.name(key);
        let labels = [
            ("app.kubernetes.io/managed-by", "ticklease".into()),
            (HELD, document.holder().is_some().to_string()),
            (HAS_VALUE, document.has_value().to_string()),
        ];
        let labels = labels.into_iter().chain(self.labels_of(key.as_str()));
        metadata.labels.extend(labels.map(|(name, value)| (name.into(), value)));
        metadata.annotations.extend([
            (NAMESPACE.into(), self.namespace.as_str().into()),
            (KEY.into(), key.as_str().into()),
            (DOCUMENT.into(), document.encode()?),
        ]);
        let held = document.holder().zip(expected);
        Ok(json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": metadata,
            "spec": held.map_or(json!({}), |(holder, read)| spec(holder, read.time)),
        }))
    }

    /// The path that lists what `listing` asks for, and perhaps more.
    pub(crate) fn listed(&self, listing: &Listing) -> String {
        let without_value = listing.only_without_value.then(|| (HAS_VALUE, "false".into()));
        let path = self.selected(self.labels_of(&listing.prefix).chain(without_value));
        match &listing.cursor {
            Some(cursor) => format!("{path}&continue={}", encoded(cursor)),
            None => path,
        }
    }

    /// The path that lists the Leases with no holder. A watch on it hears nothing of renewals.
    pub(crate) fn free(&self) -> String {
        self.selected(self.labels_of("").chain([(HELD, "false".into())]))
    }

    /// The labels that every key with this prefix has.
    fn labels_of<'a>(&self, prefix: &'a str) -> impl Iterator<Item = Label> + use<'a> {
        let group = |(label, end)| Some((label, digest(prefix.split_once::<char>(end)?.0)));
        let namespace = (NAMESPACE, digest(self.namespace.as_str()));
        [namespace].into_iter().chain(GROUPS.into_iter().filter_map(group))
    }

    fn selected(&self, labels: impl Iterator<Item = Label>) -> String {
        let selector: Vec<_> = labels.map(|(name, value)| format!("{name}={value}")).collect();
        format!("{}?labelSelector={}", self.collection, encoded(&selector.join(",")))
    }
}

type Label = (&'static str, String);

/// What kubectl shows. The renewal's time and the duration add up to the expiry.
fn spec(holder: &Holder, now: Timestamp) -> Json {
    let identity =
        if holder.owner.is_empty() { holder.id.to_string() } else { holder.owner.clone() };
    json!({
        "holderIdentity": identity,
        "acquireTime": format!("{:.6}", holder.since),
        "renewTime": format!("{now:.6}"),
        "leaseDurationSeconds": holder.until.duration_since(now).as_secs().clamp(1, i32::MAX.into()),
    })
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..10])
}

pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// A list of Leases, or a part of one.
#[derive(Deserialize)]
pub(crate) struct LeaseList {
    pub(crate) metadata: ListMetadata,
    pub(crate) items: Vec<Lease>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListMetadata {
    pub(crate) resource_version: String,
    #[serde(rename = "continue")]
    pub(crate) cursor: Option<String>,
}
