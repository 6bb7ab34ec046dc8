//! Closes the parent's connections in a forked child, without a goodbye. Left open there, they
//! would keep the server from seeing the parent die.
//!
//! The drivers do not show their sockets, but each is registered with the runtime's epoll, and
//! Linux lists those. Elsewhere they stay open, unused, until the child execs or exits.
#![expect(unsafe_code)]

use std::{
    fs,
    os::fd::{AsRawFd, RawFd},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use nix::libc;
use tokio::runtime::Runtime;

use crate::process::PerProcess;

/// The file that describes the runtime's epoll.
static EPOLL: PerProcess<OnceLock<PathBuf>> = PerProcess::new();

pub(crate) struct Socket {
    fd: RawFd,
    inode: u64,
}

/// Finds the runtime's epoll, as the one that lists a socket made for the purpose.
pub(crate) fn watch(runtime: &Runtime) -> Option<()> {
    let _context = runtime.enter();
    let marker = tokio::net::UnixDatagram::unbound().ok()?;
    let is_marker = |socket: &Socket| socket.fd == marker.as_raw_fd() && socket.is_open();
    let mut files = fs::read_dir("/proc/self/fdinfo").ok()?.flatten().map(|entry| entry.path());
    EPOLL.get_or_default().set(files.find(|file| registered(file).iter().any(is_marker))?).ok()
}

pub(crate) fn list() -> Vec<Socket> {
    EPOLL.get().and_then(OnceLock::get).map(|file| registered(file)).unwrap_or_default()
}

fn registered(file: &Path) -> Vec<Socket> {
    let parse = |line: &str| {
        let fd = line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok()?;
        Some(Socket {
            fd,
            inode: u64::from_str_radix(line.split_once("ino:")?.1.split(' ').next()?, 16).ok()?,
        })
    };
    fs::read_to_string(file).unwrap_or_default().lines().filter_map(parse).collect()
}

impl Socket {
    /// Whether the number still names this socket, and has not gone to a file of the host's.
    fn is_open(&self) -> bool {
        // SAFETY: zeros are a valid `stat`, and fstat only writes to it.
        let stat = unsafe {
            let mut stat: libc::stat = std::mem::zeroed();
            libc::fstat(self.fd, &raw mut stat);
            stat
        };
        stat.st_mode & libc::S_IFMT == libc::S_IFSOCK && stat.st_ino == self.inode
    }
}

/// Makes only async-signal-safe calls.
pub(crate) fn close(sockets: &[Socket]) {
    for socket in sockets.iter().filter(|socket| socket.is_open()) {
        // SAFETY: the socket's owner belongs to the parent, and is never used or dropped here.
        unsafe { libc::close(socket.fd) };
    }
}
