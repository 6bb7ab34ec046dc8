//! Detached leases: text that any process can renew or release.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde::{Deserialize, Serialize};
use ticklease_core::{
    Error, ErrorKind, Key, LeaseId, Release, Renewal, Result, Timestamp,
    kit::{later, quoted},
    limits,
};

use crate::{
    Client, Lease, Outcome,
    env::between,
    job::{Ended, claim_of},
    lease::{ReleaseWrite, check_span, lease_keys, send_release},
    record::Claim,
    semaphore::pass_on,
    space::semaphore_of,
};

const PREFIX: &str = "tl1.";

#[derive(Serialize, Deserialize)]
struct Token {
    namespace: String,
    lease: String,
    keys: Vec<String>,
    ttl_ms: u64,
    /// When `max_hold` runs out, by the store's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claim: Option<Claim>,
    /// The stored key, if the lease is a semaphore's.
    #[serde(skip_serializing_if = "Option::is_none")]
    ticket: Option<String>,
}

impl Token {
    fn parse(text: &str, namespace: &str) -> Result<(Self, LeaseId, Arc<[Key]>)> {
        let json = text.trim().strip_prefix(PREFIX).and_then(|rest| BASE64.decode(rest).ok());
        let token: Self =
            json.and_then(|json| serde_json::from_slice(&json).ok()).ok_or_else(|| {
                Error::invalid(
                    "this is not a lease token; pass the whole text that detach returned",
                )
            })?;
        if token.namespace != namespace {
            let theirs = quoted(&token.namespace);
            return Err(Error::invalid(format!(
                "the token is for namespace {theirs}, not {namespace:?}"
            )));
        }
        let (id, keys) = (token.lease.parse()?, lease_keys(&token.keys)?);
        let ticket = token.ticket.as_deref().map(Key::new).transpose()?;
        let keys =
            ticket.filter(|key| semaphore_of(key).is_some()).map_or(keys, |key| [key].into());
        Ok((token, id, keys))
    }
}

impl Lease {
    /// Turns the lease into a token for [`Client::renew`] and [`Client::release`]. This client
    /// stops renewing it, and this handle counts as no longer held.
    ///
    /// Whoever has the token can release the lease, and the process that does the work is not
    /// told. Only the fence protects that work.
    pub fn detach(&self) -> Result<String> {
        let (hold, store) = (self.hold(), &self.shared().store);
        if hold.tether.is_some() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "this lease ends with its connection, so it cannot be detached; connect without release=disconnect",
            ));
        }
        if hold.permit.get().is_some() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the tick of a job with a limit cannot be detached, as its permit would stay behind",
            ));
        }
        if !hold.is_held() || hold.dispose() != Some(true) {
            return Err(hold.lost_error());
        }
        self.shared().keeper.reschedule(hold.id, None);
        let state = hold.state.lock();
        let token = Token {
            namespace: self.shared().namespace.as_str().into(),
            lease: hold.id.to_string(),
            keys: self.keys().map(Into::into).collect(),
            ttl_ms: state.term.ttl.as_micros().div_ceil(1000) as u64,
            until: state
                .term
                .hold_end
                .map(|end| later(store.time(), end.saturating_sub(store.env.now()))),
            claim: claim_of(self).cloned(),
            ticket: hold.queued.get().map(|_| hold.key().as_str().into()),
        };
        let json =
            serde_json::to_vec(&token).map_err(|cause| Error::internal(cause.to_string()))?;
        Ok([PREFIX, &BASE64.encode(json)].concat())
    }
}

impl Client {
    /// Sets a [detached](Lease::detach) lease to expire `ttl` from now, even if that is sooner.
    /// `None` means the TTL that it had.
    ///
    /// # Errors
    ///
    /// `lease_lost` if it has expired, or was released or revoked.
    pub async fn renew(&self, token: &str, ttl: Option<Duration>) -> Result<()> {
        let (token, id, keys) = Token::parse(token, self.namespace())?;
        let (store, mut ttl) = (&self.0.store, ttl.unwrap_or(Duration::from_millis(token.ttl_ms)));
        check_span("ttl", ttl)?;
        if let Some(until) = token.until {
            // Any reply brings the store's time.
            store.entry(&keys[0]).await?;
            ttl = ttl.min(between(store.time(), until));
        }
        if ttl >= limits::MIN_TTL
            && self.0.keeper.send_one(Renewal::new(id, keys, ttl)).await.result?
        {
            return Ok(());
        }
        let message =
            format!("the lease on {:?} has expired, or was released or revoked", token.keys[0]);
        Err(Error::new(ErrorKind::LeaseLost, message))
    }

    /// Releases a [detached](Lease::detach) lease, and returns whether it was still held. For a
    /// tick this records a success.
    pub async fn release(&self, token: &str) -> Result<bool> {
        let (token, id, keys) = Token::parse(token, self.namespace())?;
        let (client, store) = (self.clone(), self.0.store.clone());
        let release = async move {
            // Read first, as a release that has to be repeated cannot tell whether it had expired.
            let entry = store.entry(&keys[0]).await?;
            let claim =
                token.claim.map(|claim| claim.ended(store.time(), Outcome::Success.as_str(), None));
            let claim = claim.map(|claim| Ended { claim, archiver: None });
            let (was_held, release) = (entry.is_held_by(id), Release::new(id, keys));
            let write = claim.as_ref().map(|claim| claim as &dyn ReleaseWrite);
            let freed = send_release(&store, release, write, entry.value).await?;
            if let Some(semaphore) = semaphore_of(&entry.key) {
                pass_on(&client, &semaphore).await;
            }
            Ok(freed && was_held)
        };
        self.0.background.run_to_end(release).await
    }
}
