//! The network between the members of a store, from which one can be cut off.
//!
//! Each member is called at a loopback port that leads to its own. On loopback every caller has
//! the same address, so the kernel's tables say whose connection it is.

use std::{collections::HashMap, fs, path::Path, sync::Arc, time::Instant};

use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Mutex, watch},
    task::spawn_blocking,
};

use super::process::{Server, free_port};

#[derive(Clone)]
struct Partition {
    /// The place of the member that is cut off.
    alone: usize,
    callers: Arc<Mutex<Callers>>,
}

#[derive(Default)]
pub struct Network {
    /// Where each member is called.
    pub ports: Vec<u16>,
    partition: watch::Sender<Option<Partition>>,
}

impl Network {
    /// Adds the member that listens on `port`, and returns where to call it.
    pub fn add(&mut self, port: u16) -> u16 {
        let (callee, front) = (self.ports.len(), free_port());
        let listener = std::net::TcpListener::bind(("127.0.0.1", front)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let (listener, partition) =
            (TcpListener::from_std(listener).unwrap(), self.partition.subscribe());
        tokio::spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                tokio::spawn(relay(caller, callee, port, partition.clone()));
            }
        });
        self.ports.push(front);
        front
    }

    /// Nothing passes between this member and the others. Clients still reach all of them.
    pub fn isolate(&self, members: &[Server], alone: usize) {
        let pids = members.iter().map(Server::pid).collect();
        let callers = Arc::new(Mutex::new(Callers { pids, read_at: None, table: HashMap::new() }));
        self.partition.send_replace(Some(Partition { alone, callers }));
    }

    /// What was held up arrives, as it does when TCP sends it again.
    pub fn heal(&self) {
        self.partition.send_replace(None);
    }
}

async fn relay(
    mut caller: TcpStream,
    callee: usize,
    port: u16,
    mut partition: watch::Receiver<Option<Partition>>,
) -> Option<()> {
    let accepted = Instant::now();
    let ends = (caller.peer_addr().ok()?.port(), caller.local_addr().ok()?.port());
    let mut known = is_driver(&caller).await.then_some(Caller::Client);
    let mut server = TcpStream::connect(("127.0.0.1", port)).await.ok()?;
    let _ = (caller.set_nodelay(true), server.set_nodelay(true));
    let mut copy = std::pin::pin!(tokio::io::copy_bidirectional(&mut caller, &mut server));
    loop {
        let (current, mut is_cut) = (partition.borrow_and_update().clone(), false);
        if let Some(Partition { alone, callers }) = current {
            if known.is_none() {
                known = callers.lock().await.find(ends, accepted).await;
            }
            is_cut = match known {
                Some(Caller::Member(caller)) => (caller == alone) != (callee == alone),
                Some(Caller::Client) => false,
                // It has hung up, and may have been a member.
                None => true,
            };
        }
        tokio::select! {
            biased;
            changed = partition.changed() => changed.ok()?,
            _ = &mut copy, if !is_cut => return None,
        }
    }
}

/// Whether the first request names MongoDB's driver. Its connections are many and short of
/// patience, and would time out while the kernel's table is read.
async fn is_driver(caller: &TcpStream) -> bool {
    let mut request = [0; 1024];
    let length = caller.peek(&mut request).await.unwrap_or(0);
    String::from_utf8_lossy(&request[..length]).contains("mongo-rust-driver")
}

#[derive(Clone, Copy)]
enum Caller {
    Member(usize),
    Client,
}

/// The ports that a connection is from and to.
type Ends = (u16, u16);

/// Who has each connection. The kernel's table is slow to read, so one reading serves many.
struct Callers {
    pids: Vec<u32>,
    read_at: Option<Instant>,
    table: HashMap<Ends, Caller>,
}

impl Callers {
    async fn find(&mut self, ends: Ends, accepted: Instant) -> Option<Caller> {
        // A reading can skip a line while connections come and go, so it gets a second chance.
        for is_first in [true, false] {
            if !is_first || self.read_at.is_none_or(|read_at| read_at < accepted) {
                let pids = self.pids.clone();
                self.read_at = Some(Instant::now());
                self.table = spawn_blocking(move || read_table(&pids)).await.ok()?;
            }
            if let Some(caller) = self.table.get(&ends) {
                return Some(*caller);
            }
        }
        None
    }
}

fn read_table(pids: &[u32]) -> HashMap<Ends, Caller> {
    const ESTABLISHED: &str = " 01 ";
    // This comes first, or a socket that a member opens in between would pass for a client's.
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let mut members = HashMap::new();
    for (member, pid) in pids.iter().enumerate() {
        let open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let targets = open.filter_map(|fd| fs::read_link(fd.path()).ok());
        members.extend(targets.map(|target| (target, Caller::Member(member))));
    }
    let connection = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let port = |address: &str| u16::from_str_radix(&address[9..], 16).unwrap();
        let member = members.get(Path::new(&format!("socket:[{}]", fields[9])));
        ((port(fields[1]), port(fields[2])), member.copied().unwrap_or(Caller::Client))
    };
    let is_open =
        |line: &&str| line.split_once(": ").is_some_and(|it| &it.1[27..31] == ESTABLISHED);
    table.lines().filter(is_open).map(connection).collect()
}
