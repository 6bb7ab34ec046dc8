//! Tokens and stored values.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use proptest::{prelude::*, sample::select, strategy::Union};
use ticklease::{LedgerOptions, SweepOptions, Verdict};
use ticklease_core::{Backend, Commit, Key, Namespace, Read, Target, Write};

use super::{check, inputs::text_like};
use crate::support::{sim::Sim, *};

pub fn paused_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap()
}

#[test]
fn a_changed_token_never_frees_another_lease() {
    let runtime = paused_runtime();
    let (client, token, other) = runtime.block_on(async {
        let client = Sim::starting("00:00:30").client().await;
        let job = client.job("j", JobOptions::every(secs(60)).max_hold(secs(600))).unwrap();
        let other = take(&client, "k", &long()).await;
        (client, won(job.try_tick().await).detach().unwrap(), other)
    });
    let json = String::from_utf8(BASE64.decode(&token[4..]).unwrap()).unwrap();
    let contents = text_like(&[&json, &json.replace("[\"j\"]", "[\"k\",\"j\"]")]);
    let tokens = prop_oneof![
        1 => text_like(&[&token]),
        3 => contents.prop_map(|json| format!("tl1.{}", BASE64.encode(json))),
    ];
    check("tokens", 6000, tokens, |token| {
        runtime.block_on(async {
            let errors =
                [client.renew(&token, None).await.err(), client.release(&token).await.err()];
            for error in errors.iter().flatten() {
                assert!(
                    matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::LeaseLost),
                    "{error}"
                );
            }
            other.renew().await.unwrap();
        })
    });
}

const CLAIM: &str = r#"{"tick":"2029-12-31T23:59:00Z","attempt":1,"trigger":"loop","lease":"0","owner":"o","started":"2029-12-31T23:59:00Z","ended":"2029-12-31T23:59:01Z","outcome":"failure"}"#;

#[test]
fn a_stored_value_is_used_with_its_unknown_fields_kept_or_is_named_and_left_alone() {
    let job = format!(
        r#""schedule":{{"every":"1m","offset":"1s"}},"last":{CLAIM},"last_success":{CLAIM},"checkpoint":"AA==""#
    );
    let cron = r#""schedule":{"cron":"0 3 * * *","tz":"UTC"},"since":"2029-01-01T00:00:00Z","paused":{"by":"o","at":"2029-01-01T00:00:00Z"}"#;
    let target = r#""epoch":4,"down_since":"2029-12-31T23:00:00Z","empty_since":"2029-12-31T23:00:00Z","turn":9,"sealed":true"#;
    let record =
        r#""tombstone":true,"written":"2029-12-31T23:00:00Z","pins":[{"id":"1","anchor":"p:1"}]"#;
    let samples =
        [("k:acme", &*job), ("k:acme", cron), ("t:1:l/acme", target), ("r:1:l/4:acme/01", record)];
    let entries = Union::new(samples.map(|(key, fields)| (Just(key), text_like(&[fields]))));
    let formats = select(&[1, 1, 1, 2][..]);
    check("stored values", 2300, (entries, formats), |((key, fields), format)| {
        let value = format!(r#"{{"format":{format},"later":[7],{fields}}}"#);
        paused_runtime().block_on(assert_used_or_left_alone(key, value));
    });
}

#[test]
fn a_record_whose_pin_has_no_key_for_an_anchor_is_named_and_left_alone() {
    for anchor in [String::new(), "p".repeat(2000)] {
        let fields = format!(
            r#""tombstone":false,"written":"2029-12-31T23:00:00Z","pins":[{{"id":"1","anchor":"{anchor}"}}]"#
        );
        let value = format!(r#"{{"format":1,"later":[7],{fields}}}"#);
        paused_runtime().block_on(assert_used_or_left_alone("r:1:l/4:acme/01", value));
    }
}

async fn assert_used_or_left_alone(key: &str, value: String) {
    let sim = Sim::starting("00:00:30");
    let raw =
        sim.memory.open(&Target::new("memory://sim", Namespace::default(), secs(1))).await.unwrap();
    let (client, key) = (sim.client().await, Key::new(key).unwrap());
    raw.commit(&Commit::new(vec![], vec![Write::put(key.clone(), value.clone())])).await.unwrap();

    let (job, ledger) = (
        client.job("acme", JobOptions::every(secs(60)).attempts(2)).unwrap(),
        client.ledger("l", LedgerOptions::new()).unwrap(),
    );
    job.status().await.unwrap();
    let is_newer = value.starts_with(r#"{"format":2"#);
    let results = [
        job.try_run(async |_| Ok::<_, String>(())).await.map(drop),
        job.force_tick().await.map(drop),
        job.pause().await,
        ledger.put("acme", &[1]).await,
    ];
    ledger
        .sweep(&SweepOptions::new(), async |_| Ok::<_, String>(Verdict::alive([[1]])))
        .await
        .unwrap();
    client.close().await.unwrap();

    let stored =
        raw.read(&Read::Keys(vec![key])).await.unwrap().outcome.remove(0).value.unwrap().bytes;
    assert!(String::from_utf8_lossy(&stored).contains(r#""later":[7]"#), "{value}");
    assert!(!is_newer || results.iter().any(Result::is_err), "{value}");
    for error in results
        .into_iter()
        .filter_map(Result::err)
        .filter(|error| error.kind() != ErrorKind::ClockSkew)
    {
        assert!(
            error.kind() == ErrorKind::IncompatibleStore && error.message().contains("acme"),
            "{value}: {error}"
        );
        assert_eq!(stored, value);
    }
}
