//! tokio's signal socket, which a daemon closes.
//!
//! tokio opens one socket for the whole process and remembers its number. Every new runtime copies
//! that descriptor and reads from it, although the library asks for no signal. In a child that has
//! closed what it inherited, the number names nothing, or a file of the host's. A runtime is then
//! given a stand-in under that number, on which nothing ever arrives.

use std::{
    io,
    os::{fd::AsRawFd, unix::net::UnixDatagram},
    sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst},
};

use tokio::runtime::Runtime;

use super::{
    descriptors,
    sockets::{self, Socket},
};

/// Like tokio's own, these outlive a fork. The number is negative until it is known.
static NUMBER: AtomicI32 = AtomicI32::new(-1);
static INODE: AtomicU64 = AtomicU64::new(0);

/// Calls `build` with a harmless descriptor under the socket's number. It must start no thread.
pub(crate) fn provide(build: impl FnOnce() -> io::Result<Runtime> + Send) -> io::Result<Runtime> {
    let socket = Socket { fd: NUMBER.load(SeqCst), inode: INODE.load(SeqCst) };
    if socket.fd < 0 || socket.is_open() {
        return build();
    }
    let stand_in = UnixDatagram::unbound()?;
    let copy = descriptors::copy_from(&stand_in, socket.fd)?;
    if [stand_in.as_raw_fd(), copy.as_raw_fd()].contains(&socket.fd) {
        return build();
    }
    descriptors::with_replaced(socket.fd, &stand_in, build)
}

/// Notes the socket. The first runtime must be watched, and have no other socket yet.
pub(crate) fn remember() {
    if NUMBER.load(SeqCst) < 0
        && let Some(socket) = sockets::list().iter().find_map(Socket::twin)
    {
        INODE.store(socket.inode, SeqCst);
        NUMBER.store(socket.fd, SeqCst);
    }
}
