//! Closes the parent's connections in a forked child, without a goodbye. Left open there, they
//! would keep the server from seeing the parent die.
//!
//! The drivers do not show their sockets, but each is registered with a runtime's epoll, and
//! Linux lists those. Elsewhere they stay open, unused, until the child execs or exits.
#![expect(unsafe_code)]

use std::{
    fs,
    os::fd::{AsRawFd, RawFd},
    sync::atomic::{AtomicI32, Ordering::SeqCst},
};

use nix::libc;
use tokio::runtime::Runtime;

const NONE: RawFd = -1;

/// The epolls of this process's two runtimes. A fork handler reads them, so they have no lock.
static EPOLLS: [AtomicI32; 2] = [const { AtomicI32::new(NONE) }; 2];

pub(crate) struct Socket {
    pub(crate) fd: RawFd,
    pub(crate) inode: u64,
}

/// Finds the runtime's epoll, as the one that lists a socket made for the purpose.
pub(crate) fn watch(runtime: &Runtime) -> Option<()> {
    let _context = runtime.enter();
    let marker = tokio::net::UnixDatagram::unbound().ok()?;
    let is_marker = |socket: &Socket| socket.fd == marker.as_raw_fd() && socket.is_open();
    let epoll = open_descriptors()?.find(|fd| registered(*fd).iter().any(is_marker))?;
    EPOLLS.iter().find_map(|slot| slot.compare_exchange(NONE, epoll, SeqCst, SeqCst).ok()).map(drop)
}

/// For a child, to which the parent's runtimes are nothing.
pub(crate) fn unwatch_all() {
    EPOLLS.iter().for_each(|slot| slot.store(NONE, SeqCst));
}

fn open_descriptors() -> Option<impl Iterator<Item = RawFd>> {
    let entries = fs::read_dir("/proc/self/fd").ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

/// The sockets of every runtime that is watched.
pub(crate) fn list() -> Vec<Socket> {
    let epolls = EPOLLS.iter().map(|slot| slot.load(SeqCst));
    epolls.filter(|epoll| *epoll != NONE).flat_map(registered).collect()
}

fn registered(epoll: RawFd) -> Vec<Socket> {
    let parse = |line: &str| {
        let fd = line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok()?;
        Some(Socket {
            fd,
            inode: u64::from_str_radix(line.split_once("ino:")?.1.split(' ').next()?, 16).ok()?,
        })
    };
    let description = fs::read_to_string(format!("/proc/self/fdinfo/{epoll}"));
    description.unwrap_or_default().lines().filter_map(parse).collect()
}

impl Socket {
    /// Whether the number still names this socket, and has not gone to a file of the host's.
    pub(crate) fn is_open(&self) -> bool {
        // SAFETY: zeros are a valid `stat`, and fstat only writes to it.
        let stat = unsafe {
            let mut stat: libc::stat = std::mem::zeroed();
            libc::fstat(self.fd, &raw mut stat);
            stat
        };
        stat.st_mode & libc::S_IFMT == libc::S_IFSOCK && stat.st_ino == self.inode
    }

    /// The same socket under another number.
    pub(crate) fn twin(&self) -> Option<Self> {
        let others = open_descriptors()?.filter(|fd| *fd != self.fd);
        others.map(|fd| Self { fd, ..*self }).find(Self::is_open)
    }
}

/// Makes only async-signal-safe calls.
pub(crate) fn close(sockets: &[Socket]) {
    for socket in sockets.iter().filter(|socket| socket.is_open()) {
        // SAFETY: the socket's owner belongs to the parent, and is never used or dropped here.
        unsafe { libc::close(socket.fd) };
    }
}
