//! A loopback TCP proxy that resets connections or makes them silent.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// Connections are numbered as they arrive. Those below each bound are affected.
#[derive(Clone, Copy, Default)]
struct Rules {
    reset_below: usize,
    silent_below: usize,
}

pub struct Proxy {
    pub port: u16,
    accepted: Arc<AtomicUsize>,
    rules: watch::Sender<Rules>,
}

impl Proxy {
    pub async fn to(upstream: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            accepted: Arc::default(),
            rules: watch::Sender::default(),
        };
        let (accepted, rules) = (proxy.accepted.clone(), proxy.rules.subscribe());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(
                    client,
                    upstream,
                    accepted.fetch_add(1, Ordering::SeqCst),
                    rules.clone(),
                ));
            }
        });
        proxy
    }

    /// Closes the open connections.
    pub fn reset(&self) {
        self.rules.send_modify(|rules| rules.reset_below = self.accepted.load(Ordering::SeqCst));
    }

    /// The open connections carry nothing more, ever. New ones work.
    pub fn silence_open(&self) {
        self.rules.send_modify(|rules| rules.silent_below = self.accepted.load(Ordering::SeqCst));
    }

    /// No connection carries anything, until `silence_open`.
    pub fn silence_all(&self) {
        self.rules.send_modify(|rules| rules.silent_below = usize::MAX);
    }
}

async fn relay(
    mut client: TcpStream,
    upstream: u16,
    number: usize,
    mut rules: watch::Receiver<Rules>,
) {
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)).await else { return };
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    tokio::select! {
        biased;
        _ = rules.wait_for(|rules| number < rules.reset_below.max(rules.silent_below)) => {}
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
    }
    let _ = rules.wait_for(|rules| number < rules.reset_below).await;
}
