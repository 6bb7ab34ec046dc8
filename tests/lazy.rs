//! A client that connects on its first call.

use crate::support::*;

on_stores! { [Server]
    async fn a_loop_starts_while_the_store_is_down_and_runs_once_it_is_up(store) {
        let (store, proxy) = store.proxied().await;
        proxy.silence_all();
        let client = store.builder().timeout(secs(2)).lazy(true).connect().await.unwrap();
        let ticks = Log::new();
        let running = client.job("j", JobOptions::every(ms(200))).unwrap().start(ticks.work());
        let error = client.try_acquire("k", &long()).await.unwrap_err();
        assert!(error.is_transient() && error.message().contains(client.store()), "{error}");

        proxy.silence_open();
        eventually!(ticks.len() > 1);
        running.stop().await.unwrap();
        ticks.assert_no_tick_twice();
    }
}

#[tokio::test]
async fn a_bad_url_fails_at_once_and_closing_connects_to_nothing() {
    for url in ["postgres://db/app?colour=red", "redis://cache:port", "nothing://here"] {
        let connect = Client::builder(url).lazy(true).connect();
        assert_eq!(kind(connect.await), ErrorKind::InvalidArgument, "{url}");
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("postgres://{}/app", listener.local_addr().unwrap());
    Client::builder(&url).lazy(true).connect().await.unwrap().close().await.unwrap();
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_store_whose_time_stands_still_can_be_advanced() {
    let url = format!("memory://{}?now=2027-01-01T00:00:00Z", unique("m"));
    Client::builder(&url).lazy(true).connect().await.unwrap().advance(secs(1)).await.unwrap();
}
