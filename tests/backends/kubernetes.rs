//! What Kubernetes shows and does, and what a client does about it.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Instant,
};

use futures_util::future::join_all;
use serde_json::json;
use ticklease::{ElectionOptions, Severity};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use crate::support::{
    kubernetes::{SHARED, VERBS, lease, leases},
    *,
};

#[tokio::test]
async fn kubectl_shows_each_key_with_its_holder_and_what_other_tools_add_is_kept() {
    let account = SHARED.account();
    let store = Store::at(Kind::Kubernetes, account.url.clone());
    let client = store.builder().owner("billing-0:14").connect().await.unwrap();
    let held = take(&client, "Nightly invoices", &long()).await;
    let listed = account.kubectl("get leases --no-headers");
    let [name, holder, _age] = listed.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("{listed}")
    };
    assert!(
        name.starts_with("ticklease-nightly-invoices-") && holder == "billing-0:14",
        "{listed}"
    );

    let (mut object, path) = lease(&store, "k:Nightly invoices");
    assert_eq!(object["spec"]["leaseDurationSeconds"], 601);
    object["metadata"]["labels"]["team"] = "money".into();
    SHARED.request("PUT", &path, object);
    held.save_checkpoint(b"page 1").await.unwrap();
    assert!(held.release().await.unwrap());
    let listed = account.kubectl("get leases --no-headers --selector team=money");
    assert!(listed.starts_with(name) && !listed.contains(holder), "{listed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_that_was_decided_before_its_lease_was_deleted_does_not_bring_it_back() {
    let store = Store::shared(Kind::Kubernetes);
    let first = take(&store.client().await, "x", &long()).await;
    let (token, (_, path)) = (first.detach().unwrap(), lease(&store, "k:x"));
    // The relay deletes the Lease between the renewal's read and its write.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "{}?server=http://{}",
        store.url.split('?').next().unwrap(),
        listener.local_addr().unwrap()
    );
    let relay = tokio::spawn(async move {
        loop {
            let (client, path) = (listener.accept().await.unwrap().0, path.clone());
            let server = tokio::net::TcpStream::connect(("127.0.0.1", SHARED.proxy.port)).await;
            let ((mut requests, mut to_client), (mut replies, mut to_server)) =
                (client.into_split(), server.unwrap().into_split());
            tokio::spawn(async move { tokio::io::copy(&mut replies, &mut to_client).await });
            tokio::spawn(async move {
                let mut request = vec![0; 1 << 16];
                while let Ok(length @ 1..) = requests.read(&mut request).await {
                    if request.starts_with(b"PUT ") {
                        SHARED.request("DELETE", &path, "");
                    }
                    to_server.write_all(&request[..length]).await.unwrap();
                }
            });
        }
    });
    let late = Store { url, ..store.clone() }.client().await;
    assert_eq!(kind(late.renew(&token, Some(secs(900))).await), ErrorKind::LeaseLost);
    assert!(leases(&store).is_empty());
    relay.abort();

    eventually!(Timestamp::now().as_microsecond() > first.fence().as_i64() + 1_000_000);
    assert!(take(&store.client().await, "x", &long()).await.fence() > first.fence());
}

#[tokio::test]
async fn one_off_keys_leave_only_the_floor() {
    let store = Store::shared(Kind::Kubernetes);
    let client = store.client().await;
    // More than one reply lists.
    for n in 0..120 {
        take(&client, n.to_string(), &long()).await.release().await.unwrap();
    }
    let _held = take(&client, "held", &long()).await;
    eventually!({
        let next = store.client().await;
        assert_eq!(reason(next.try_acquire("held", &long()).await), SkipReason::Busy);
        next.close().await.is_ok() && leases(&store).len() == 2
    });
}

#[tokio::test]
async fn a_leader_is_elected_listed_and_succeeded() {
    let clients: [_; 2] = Store::shared(Kind::Kubernetes).clients().await;
    let [a, b] = clients.each_ref().map(|it| it.election("a/b", ElectionOptions::new()).unwrap());
    let first = a.start(async |_| Ok::<_, String>(()));
    eventually!(a.is_leader());
    let _second = b.start(async |_| Ok::<_, String>(()));
    eventually!(b.members().await.unwrap().len() == 2);
    assert!(!b.is_leader());
    first.stop().await.unwrap();
    eventually!(b.is_leader());
    assert_eq!(a.members().await.unwrap()[0].owner, "replica-1");
}

async fn finding(url: &str, check: &str) -> ticklease::Finding {
    let findings = connect(url).await.unwrap().doctor().await.unwrap();
    findings.iter().find(|it| it.check == check).unwrap_or_else(|| panic!("{findings:?}")).clone()
}

#[tokio::test]
async fn the_manuals_role_is_enough_and_the_doctor_names_each_verb_that_is_missing() {
    let url = SHARED.account().url;
    for check in ["lease", "server", "rights", "clocks"] {
        assert_eq!(finding(&url, check).await.severity, Severity::Ok, "{check}");
    }
    for verb in VERBS.split(", ").skip(1) {
        let url = SHARED.account_with(&VERBS.replace(&format!(", {verb}"), "")).url;
        let (rights, is_optional) =
            (finding(&url, "rights").await, ["watch", "delete"].contains(&verb));
        assert_eq!(rights.severity, if is_optional { Severity::Warning } else { Severity::Error });
        assert!(rights.message.contains(&format!("may not {verb} Leases")), "{rights:?}");

        let client = connect(&url).await.unwrap();
        let used =
            async { client.try_acquire("x", &long()).await.and(client.holders("").await) }.await;
        assert_eq!(used.err().map(|error| error.kind()), (!is_optional).then_some(ErrorKind::Auth));
    }
}

#[tokio::test]
async fn an_account_that_may_only_read_lists_the_jobs_beside_a_holder_that_has_expired() {
    let reader = Store::at(Kind::Kubernetes, SHARED.account_with("get, list").url);
    let writer = Store { url: reader.kind.unencrypted(&reader.url), ..reader.clone() };
    let (reader, writer) = (reader.client().await, writer.client().await);
    let token = won(writer.job("j", rarely()).unwrap().try_tick().await).detach().unwrap();
    writer.renew(&token, Some(ms(10))).await.unwrap();
    eventually!(
        reader.jobs("").await.unwrap()[0].last_run.as_ref().unwrap().outcome == Outcome::Lost
    );
}

#[tokio::test]
async fn another_namespace_is_forbidden_and_one_that_is_not_there_is_named() {
    let account = SHARED.account();
    let url = account.url.replace(&account.namespace, "nowhere");
    let error = connect(&url).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Auth && error.message().contains("Role"), "{error}");
    let as_administrator = connect(&Kind::Kubernetes.unencrypted(&url)).await.unwrap();
    let error = as_administrator.try_acquire("x", &long()).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidArgument
            && error.message().contains("\"nowhere\" not found"),
        "{error}"
    );
}

#[tokio::test]
async fn plain_http_to_the_tls_port_is_told_to_use_https() {
    let url = format!("kubernetes://app?server=http://127.0.0.1:{}", SHARED.api.port);
    // The server closes the connection as it answers, so the answer can be lost.
    eventually!(connect(&url).await.unwrap_err().message().contains("https://"));
}

/// A stand-in for an API server that has no Lease. `head` gives a reply's status and first headers,
/// from the number of its connection and the request's first line.
async fn stand_in(head: impl Fn(usize, &str) -> String + Clone + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("kubernetes://app?server=http://{}", listener.local_addr().unwrap());
    let body = json!({ "details": { "kind": "leases" } }).to_string();
    let serve = async move |stream, number| {
        let mut stream = BufReader::new(stream);
        loop {
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                stream.read_line(&mut request).await.ok().filter(|length| *length > 0)?;
            }
            let length =
                request.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            stream.read_exact(&mut vec![0; length.unwrap_or(0)]).await.ok()?;
            let head = head(number, request.lines().next()?);
            let reply = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            if stream.write_all(reply.as_bytes()).await.is_err() {
                return Some(());
            }
        }
    };
    tokio::spawn(async move {
        for number in 0.. {
            let (stream, serve) = (listener.accept().await.unwrap().0, serve.clone());
            tokio::spawn(async move { serve(stream, number).await });
        }
    });
    url
}

fn dated(status: &str, ahead: u64) -> String {
    format!(
        "{status}\r\nDate: {}",
        (Timestamp::now() + secs(ahead)).strftime("%a, %d %b %Y %T GMT")
    )
}

#[tokio::test]
async fn the_doctor_warns_of_api_servers_whose_clocks_differ() {
    let url = stand_in(|connection, line| {
        dated(
            if line.contains("/leases") { "404 Not Found" } else { "200 OK" },
            connection as u64 % 2 * 40,
        )
    });
    let clocks = finding(&url.await, "clocks").await;
    assert!(
        clocks.severity == Severity::Warning && clocks.message.contains("differ"),
        "{clocks:?}"
    );
}

#[tokio::test]
async fn after_a_429_no_call_is_sent_until_its_retry_after_has_passed() {
    static PAUSE_SECONDS: AtomicUsize = AtomicUsize::new(0);
    let requests = Log::new();
    let seen = requests.clone();
    let url = stand_in(move |connection, _| {
        seen.push((connection, Instant::now()));
        match PAUSE_SECONDS.swap(0, Ordering::SeqCst) {
            0 => dated("404 Not Found", 0),
            pause => format!("429 Too Many Requests\r\nRetry-After: {pause}"),
        }
    });
    let client = connect(&url.await).await.unwrap();
    PAUSE_SECONDS.store(2, Ordering::SeqCst);
    assert_eq!(client.job_status("j").await, Ok(None));
    let [_connect, (_, refused), (_, again)] = requests.all()[..] else { panic!("{requests:?}") };
    assert!(again - refused >= secs(2));

    assert!(join_all((0..50).map(|_| client.job_status("j"))).await.iter().all(Result::is_ok));
    assert!(requests.all().iter().all(|(connection, _)| *connection < 4));

    // A pause that is too long to wait for.
    PAUSE_SECONDS.store(60, Ordering::SeqCst);
    let before = requests.len();
    for _ in 0..5 {
        let error = client.job_status("j").await.unwrap_err();
        assert!(error.is_transient() && error.message().contains("429"), "{error}");
    }
    assert_eq!(requests.len(), before + 1);
}
