//! The system calls that SQLite makes. A Rust host may share this copy of SQLite, so whatever is
//! not ticklease's goes on unchanged to the call that was there before.

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int, c_void},
    mem::transmute_copy,
    sync::OnceLock,
};

use libsqlite3_sys::{SQLITE_OK, sqlite3_vfs};

use super::descriptors;

thread_local! {
    /// Whether this thread serves one of ticklease's connections. The driver gives each its own.
    pub(super) static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

struct Calls {
    open: unsafe extern "C" fn(*const c_char, c_int, c_int) -> c_int,
    close: unsafe extern "C" fn(c_int) -> c_int,
    fstat: unsafe extern "C" fn(c_int, *mut libc::stat) -> c_int,
    fcntl: unsafe extern "C" fn(c_int, c_int, ...) -> c_int,
    mmap: unsafe extern "C" fn(*mut c_void, usize, c_int, c_int, c_int, i64) -> *mut c_void,
}

/// Set before any call is replaced.
static BEFORE: OnceLock<Calls> = OnceLock::new();

/// Safety: `unix` is SQLite's file system of that name.
pub(super) unsafe fn replace(unix: *mut sqlite3_vfs) -> Option<()> {
    // SAFETY: each name's function has the type that SQLite declares for it. On 64-bit Linux a
    // variadic pointer is passed as a fixed one is, so `fcntl` may take its third argument as such.
    unsafe {
        let (get, set) = ((*unix).xGetSystemCall?, (*unix).xSetSystemCall?);
        let before = Calls {
            open: transmute_copy(&get(unix, c"open".as_ptr())?),
            close: transmute_copy(&get(unix, c"close".as_ptr())?),
            fstat: transmute_copy(&get(unix, c"fstat".as_ptr())?),
            fcntl: transmute_copy(&get(unix, c"fcntl".as_ptr())?),
            mmap: transmute_copy(&get(unix, c"mmap".as_ptr())?),
        };
        BEFORE.get_or_init(|| before);
        let ours: [(&CStr, *const ()); 5] = [
            (c"open", open as _),
            (c"close", close as _),
            (c"fstat", fstat as _),
            (c"fcntl", fcntl as _),
            (c"mmap", mmap as _),
        ];
        let is_set = |(name, call): &(&CStr, *const ())| {
            set(unix, name.as_ptr(), Some(transmute_copy(call))) == SQLITE_OK
        };
        ours.iter().all(is_set).then_some(())
    }
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the arguments are SQLite's.
    let (open, path) =
        unsafe { (|| (BEFORE.wait().open)(path, flags, mode), CStr::from_ptr(path)) };
    if IS_OURS.get() { descriptors::lock().open(path, flags, open) } else { open() }
}

unsafe extern "C" fn close(fd: c_int) -> c_int {
    let was_ours = descriptors::lock().close(fd);
    // SAFETY: the argument is SQLite's.
    if was_ours { 0 } else { unsafe { (BEFORE.wait().close)(fd) } }
}

unsafe extern "C" fn fstat(fd: c_int, stat: *mut libc::stat) -> c_int {
    let device = descriptors::lock().device(fd);
    // SAFETY: the arguments are SQLite's, and a call that succeeds has filled `stat` in.
    unsafe {
        let result = (BEFORE.wait().fstat)(fd, stat);
        if let (0, Some(device)) = (result, device) {
            (*stat).st_dev = device;
        }
        result
    }
}

unsafe extern "C" fn fcntl(fd: c_int, command: c_int, argument: *mut libc::flock) -> c_int {
    let own = match command {
        libc::F_GETLK => Some(libc::F_OFD_GETLK),
        libc::F_SETLK => Some(libc::F_OFD_SETLK),
        libc::F_SETLKW => Some(libc::F_OFD_SETLKW),
        _ => None,
    };
    let own = own.filter(|_| descriptors::lock().device(fd).is_some());
    // SAFETY: the arguments are SQLite's, and those three commands take a `flock`.
    unsafe {
        if own.is_some() {
            (*argument).l_pid = 0;
        }
        (BEFORE.wait().fcntl)(fd, own.unwrap_or(command), argument)
    }
}

unsafe extern "C" fn mmap(
    address: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // Held, so that no fork comes between the two calls.
    let descriptors = descriptors::lock();
    // SAFETY: the arguments are SQLite's, and the advice is for the mapping just made.
    unsafe {
        let mapping = (BEFORE.wait().mmap)(address, length, protection, flags, fd, offset);
        if mapping != libc::MAP_FAILED && descriptors.device(fd).is_some() {
            libc::madvise(mapping, length, libc::MADV_DONTFORK);
        }
        mapping
    }
}
