use futures_util::future::join_all;

use super::{PASSWORD, assert_password_is_checked, assert_tls_is_checked};
use crate::support::{
    certs::CERTS,
    etcd::{Etcd, SHARED},
    *,
};

#[tokio::test(flavor = "multi_thread")]
async fn a_user_with_rights_on_the_prefix_works_and_signs_in_again_when_its_token_expires() {
    let key = process::scratch().join("key");
    std::fs::write(
        &key,
        rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem(),
    )
    .unwrap();
    let etcd = Etcd::start(
        1,
        &format!(
            "--bcrypt-cost 4 --auth-token jwt,priv-key={},sign-method=RS256,ttl=2s",
            key.display()
        ),
    );
    for line in [
        "user add root:root",
        "user grant-role root root",
        &format!("user add app:{}", PASSWORD.0),
        "role add app",
        "role grant-permission app --prefix readwrite /ticklease/",
        "user grant-role app app",
        "auth enable",
    ] {
        etcd.ctl(line);
    }
    let url = format!("etcd://app:{}@{}", PASSWORD.1, etcd.addresses(""));
    assert_password_is_checked(&url).await;
    assert_eq!(
        (kind(connect(&etcd.url()).await), kind(connect(&format!("{url}?prefix=/other")).await)),
        (ErrorKind::Auth, ErrorKind::Auth)
    );

    let client = connect(&url).await.unwrap();
    let lease = take(&client, "x", &ttl(secs(3))).await;
    // Five renewals take five seconds, and so outlast two tokens.
    eventually!(client.metrics().renewals >= 5 || !lease.is_held());
    assert!(lease.release().await.unwrap());
}

#[tokio::test]
async fn tls_with_client_certificates_is_checked() {
    let certs = &*CERTS;
    let etcd = Etcd::start(
        1,
        &format!(
            "--cert-file {} --key-file {} --trusted-ca-file {} --client-cert-auth",
            certs.cert, certs.key, certs.ca
        ),
    );
    let url = format!("etcds://{}?cacert=CA", etcd.addresses(""));
    assert_tls_is_checked(&format!("{url}&cert={}&key={}", certs.cert, certs.key)).await;
    assert_eq!(
        kind(connect(&url.replace("=CA", &format!("={}", certs.ca))).await),
        ErrorKind::Unavailable
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn three_members_go_on_without_one_stop_without_two_and_recover() {
    let mut etcd = Etcd::start(3, "");
    let store = Store::at(Kind::Etcd, etcd.url());
    let client = store.builder().timeout(secs(3)).connect().await.unwrap();
    let lease = take(&client, "x", &ttl(secs(12))).await;
    for member in 0..3 {
        etcd.members[member].kill();
        eventually!(lease.renew().await.is_ok());
        eventually!(client.holders("x").await.is_ok_and(|holders| holders.len() == 1));
        etcd.members[member].restart();
        eventually!(
            connect(&format!("etcd://127.0.0.1:{}", etcd.members[member].port)).await.is_ok()
        );
    }

    etcd.members[..2].iter_mut().for_each(process::Server::kill);
    assert!(client.try_acquire("y", &ttl(secs(2))).await.unwrap_err().is_transient());
    lease.wait_lost().await;
    etcd.members[..2].iter_mut().for_each(process::Server::restart);
    assert!(client.acquire("x", None, &long()).await.unwrap().fence() > lease.fence());
    exercise(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn keep_alives_share_a_stream_and_no_etcd_lease_is_left_behind() {
    let etcd = Etcd::start(1, "");
    let (client, options) = (connect(&etcd.url()).await.unwrap(), ttl(secs(9)));
    let leases = join_all((0..100).map(|n| take(&client, n.to_string(), &options))).await;
    eventually!(client.metrics().renewals >= 200);
    let metrics = http_get(etcd.members[0].port, "/metrics").await;
    let streams = metrics
        .lines()
        .find(|line| line.starts_with("grpc_server_started_total{grpc_method=\"LeaseKeepAlive\""));
    assert!(streams.unwrap().rsplit(' ').next().unwrap().parse::<u32>().unwrap() <= 3);

    assert_eq!(reason(client.try_acquire("0", &long()).await), SkipReason::Busy);
    leases[0].renew_for(secs(600)).await.unwrap();
    client.force_revoke("1").await.unwrap();
    client.close().await.unwrap();
    assert_eq!(etcd.ctl("lease list"), "found 0 leases");
}

async fn http_get(port: u16, path: &str) -> String {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (mut stream, mut page) =
        (tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap(), String::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
    stream.read_to_string(&mut page).await.unwrap();
    page
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let store = Store::named("etcd");
    SHARED.ctl(&format!("put /ticklease/{}/format 2", store.namespace));
    assert_eq!(kind(store.builder().connect().await), ErrorKind::IncompatibleStore);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reused_etcd_lease_starts_its_ttl_again() {
    let etcd = Etcd::start(1, "");
    let (client, options) = (connect(&etcd.url()).await.unwrap(), ttl(secs(60)).auto_renew(false));
    take(&client, "x", &options).await.release().await.unwrap();
    let spare = etcd.ctl("lease list").lines().last().unwrap().to_owned();
    let left = || {
        let status = etcd.ctl(&format!("lease timetolive {spare} -w json"));
        serde_json::from_str::<serde_json::Value>(&status).unwrap()["ttl"].as_u64().unwrap()
    };
    eventually!(left() <= 55);
    let lease = take(&client, "y", &options).await;
    assert!(etcd.ctl("lease list").starts_with("found 1 "));
    assert!(secs(left() + 1) >= lease.remaining());
}

/// Relays gRPC to etcd, and adds to its status the field in which etcd 3.6 gives its quota.
async fn telling_its_quota(upstream: u16, quota: i64) -> u16 {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let relay = move |client: tokio::net::TcpStream| async move {
        let server = tokio::net::TcpStream::connect(("127.0.0.1", upstream)).await.ok()?;
        let ((sender, connection), mut calls) =
            (h2::client::handshake(server).await.ok()?, h2::server::handshake(client).await.ok()?);
        tokio::spawn(connection);
        while let Some(Ok((request, mut respond))) = calls.accept().await {
            let sender = sender.clone();
            tokio::spawn(async move {
                let (is_status, (head, mut body)) =
                    (request.uri().path().ends_with("/Status"), request.into_parts());
                let (response, mut upload) = sender
                    .ready()
                    .await
                    .ok()?
                    .send_request(http::Request::from_parts(head, ()), false)
                    .ok()?;
                tokio::spawn(async move {
                    while let Some(Ok(data)) = body.data().await {
                        upload.send_data(data, false).ok()?;
                    }
                    upload.send_data(Default::default(), true).ok()
                });
                let (head, mut body) = response.await.ok()?.into_parts();
                let mut download = respond
                    .send_response(http::Response::from_parts(head, ()), body.is_end_stream())
                    .ok()?;
                while let Some(Ok(data)) = body.data().await {
                    let mut message = data.to_vec();
                    if is_status {
                        prost::encoding::int64::encode(12, &quota, &mut message);
                        let length = message.len() as u32 - 5;
                        message[1..5].copy_from_slice(&length.to_be_bytes());
                    }
                    download.send_data(ticklease_core::Bytes::from(message), false).ok()?;
                }
                download.send_trailers(body.trailers().await.ok()??).ok()
            });
        }
        Some(())
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client));
        }
    });
    port
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_measures_the_database_against_the_quota_that_etcd_tells() {
    let etcd = Etcd::start(1, "");
    let status: serde_json::Value =
        serde_json::from_str(&etcd.ctl("endpoint status -w json")).unwrap();
    let size = status[0]["Status"]["dbSize"].as_i64().unwrap();
    for (quota, severity) in [(size * 64 / 60, "warning"), (64 << 20, "ok")] {
        let port = telling_its_quota(etcd.members[0].port, quota).await;
        let findings =
            connect(&format!("etcd://127.0.0.1:{port}")).await.unwrap().doctor().await.unwrap();
        let finding = findings.iter().find(|finding| finding.check == "quota").unwrap();
        assert_eq!(finding.severity.as_str(), severity, "{finding:?}");
    }
}
