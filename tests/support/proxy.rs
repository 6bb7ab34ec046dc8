//! A loopback TCP proxy that resets connections, delays them or makes them silent.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// Connections are numbered as they arrive. Those below each bound are affected.
#[derive(Clone, Copy, Default)]
struct Rules {
    upstream: u16,
    longest_delay: std::time::Duration,
    reset_below: usize,
    silent_below: usize,
    /// Closes the connection in place of the reply to the next request that holds this text.
    cut_reply_to: Option<&'static str>,
    /// Silences every connection in place of passing on the next request that holds this text.
    silence_from: Option<&'static str>,
    /// Once that has happened, new connections are closed at once.
    refuses_after_cut: bool,
    /// How many requests have been answered.
    round_trips: usize,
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
            rules: watch::Sender::new(Rules { upstream, ..Rules::default() }),
        };
        let (accepted, rules) = (proxy.accepted.clone(), proxy.rules.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, accepted.fetch_add(1, Ordering::SeqCst), rules.clone()));
            }
        });
        proxy
    }

    /// Sends new connections to another port, and returns the one before. Nothing listens on 0.
    pub fn lead_to(&self, upstream: u16) -> u16 {
        let before = self.rules.borrow().upstream;
        self.rules.send_modify(|rules| rules.upstream = upstream);
        before
    }

    /// Holds each request and each reply back for a random time. A request that is held back
    /// still arrives if its client has gone meanwhile.
    pub fn delay_by_up_to(&self, longest: std::time::Duration) {
        self.rules.send_modify(|rules| rules.longest_delay = longest);
    }

    pub fn cut_reply_to(&self, text: &'static str) {
        self.rules.send_modify(|rules| rules.cut_reply_to = Some(text));
    }

    pub fn silence_from(&self, text: &'static str) {
        self.rules.send_modify(|rules| rules.silence_from = Some(text));
    }

    pub fn is_silent(&self) -> bool {
        self.rules.borrow().silent_below == usize::MAX
    }

    /// Like `cut_reply_to`, and no connection that is opened afterwards works.
    pub fn fail_from(&self, text: &'static str) {
        self.rules.send_modify(|rules| {
            (rules.cut_reply_to, rules.refuses_after_cut) = (Some(text), true);
        });
    }

    /// How many connections have arrived.
    pub fn connections(&self) -> usize {
        self.accepted.load(Ordering::SeqCst)
    }

    pub fn round_trips(&self) -> usize {
        self.rules.borrow().round_trips
    }

    pub fn has_cut(&self) -> bool {
        self.rules.borrow().cut_reply_to.is_none()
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

async fn relay(mut client: TcpStream, number: usize, shared: watch::Sender<Rules>) {
    let (mut rules, upstream) = (shared.subscribe(), shared.borrow().upstream);
    if matches!(*shared.borrow(), Rules { refuses_after_cut: true, cut_reply_to: None, .. }) {
        return;
    }
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)).await else { return };
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    tokio::select! {
        biased;
        _ = rules.wait_for(|rules| number < rules.reset_below.max(rules.silent_below)) => {}
        _ = copy(&mut client, &mut server, &shared) => return,
    }
    let _ = rules.wait_for(|rules| number < rules.reset_below).await;
}

async fn copy(
    client: &mut TcpStream,
    server: &mut TcpStream,
    rules: &watch::Sender<Rules>,
) -> Option<()> {
    let (mut request, mut reply, mut is_doomed) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    let mut is_asked = false;
    let more = |read: std::io::Result<usize>| read.ok().filter(|length| *length > 0);
    let delay = async || {
        let delay = rules.borrow().longest_delay.mul_f64(fastrand::f64());
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
    };
    loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let request = &request[..more(read)?];
                let is_chosen = |text: &mut &str| String::from_utf8_lossy(request).contains(*text);
                if rules.send_if_modified(|rules| rules.silence_from.take_if(is_chosen).is_some()) {
                    rules.send_modify(|rules| rules.silent_below = usize::MAX);
                    std::future::pending::<()>().await;
                }
                is_doomed |= rules.send_if_modified(|rules| rules.cut_reply_to.take_if(is_chosen).is_some());
                delay().await;
                is_asked = true;
                server.write_all(request).await.ok()?;
            }
            read = server.read(&mut reply) => {
                let reply = &reply[..more(read).filter(|_| !is_doomed)?];
                delay().await;
                // No rule has changed, so nobody is woken.
                rules.send_if_modified(|rules| {
                    rules.round_trips += usize::from(std::mem::take(&mut is_asked));
                    false
                });
                client.write_all(reply).await.ok()?;
            }
        }
    }
}
