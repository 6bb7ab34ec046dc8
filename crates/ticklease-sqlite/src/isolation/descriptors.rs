//! The descriptors of ticklease's connections.

use std::{
    ffi::{CStr, OsStr, c_int, c_short},
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, FromRawFd, IntoRawFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    sync::{Mutex, MutexGuard, PoisonError},
};

pub(super) struct Descriptors {
    pub(super) is_installed: bool,
    all: Vec<Descriptor>,
    /// Counts down from the greatest number, far from those of real devices.
    last_device: u64,
}

struct Descriptor {
    file: File,
    /// The file's real device and inode, and the mode of access.
    identity: (u64, u64, c_int),
    /// The device that SQLite is told. `None` once SQLite has closed the descriptor, which then
    /// waits to be closed in truth, or to be used again.
    device: Option<u64>,
}

pub(super) fn lock() -> MutexGuard<'static, Descriptors> {
    static DESCRIPTORS: Mutex<Descriptors> =
        Mutex::new(Descriptors { is_installed: false, all: Vec::new(), last_device: u64::MAX });
    DESCRIPTORS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Descriptors {
    /// A descriptor for `path`: one that waits to be closed, or else the one that `open` gives.
    pub(super) fn open(&mut self, path: &CStr, flags: c_int, open: impl Fn() -> c_int) -> c_int {
        self.last_device -= 1;
        let device = Some(self.last_device);
        let identity = |found: fs::Metadata| (found.dev(), found.ino(), flags & libc::O_ACCMODE);
        let wanted = fs::metadata(OsStr::from_bytes(path.to_bytes())).ok().map(identity);
        let fits = |it: &&mut Descriptor| it.device.is_none() && Some(it.identity) == wanted;
        if let Some(unused) = self.all.iter_mut().find(fits) {
            unused.device = device;
            return unused.file.as_raw_fd();
        }
        let fd = open();
        // SQLite closes a descriptor of the standard streams at once, and opens another.
        if fd <= libc::STDERR_FILENO {
            return fd;
        }
        // SAFETY: the descriptor is new, and SQLite closes it only through `close` below.
        let file = unsafe { File::from_raw_fd(fd) };
        match file.metadata().ok().filter(fs::Metadata::is_file) {
            Some(found) => self.all.push(Descriptor { file, identity: identity(found), device }),
            None => _ = file.into_raw_fd(),
        }
        fd
    }

    /// The device that SQLite is told, if `fd` is ticklease's.
    pub(super) fn device(&self, fd: c_int) -> Option<u64> {
        self.all.iter().find(|it| it.file.as_raw_fd() == fd)?.device
    }

    /// Closes `fd` as soon as that is safe. False if it is not ticklease's.
    pub(super) fn close(&mut self, fd: c_int) -> bool {
        let Some(closed) = self.all.iter_mut().find(|it| it.file.as_raw_fd() == fd) else {
            return false;
        };
        closed.device = None;
        let _ = lock_whole(fd, libc::F_UNLCK);
        // While this lock is held the host has none for the close to drop, and can take none.
        let may_be_locked = |fd| {
            let refusal = lock_whole(fd, libc::F_WRLCK).err().and_then(|e| e.raw_os_error());
            matches!(refusal, Some(libc::EAGAIN | libc::EACCES | libc::EBADF))
        };
        self.all.retain(|it| it.device.is_some() || may_be_locked(it.file.as_raw_fd()));
        true
    }

    /// For a forked child, which has no locks that a close could drop.
    pub(super) fn close_all(&mut self) {
        self.all.clear();
    }
}

fn lock_whole(fd: c_int, kind: c_int) -> io::Result<()> {
    // SAFETY: zeros are a valid `flock`, for the whole file, and the call only reads it.
    let result = unsafe {
        let lock = libc::flock { l_type: kind as c_short, ..std::mem::zeroed() };
        libc::fcntl(fd, libc::F_OFD_SETLK, &raw const lock)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
