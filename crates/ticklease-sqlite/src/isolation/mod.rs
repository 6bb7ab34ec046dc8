//! Makes each of ticklease's connections behave as a process of its own would.
//!
//! SQLite locks its files with POSIX locks, which belong to the process. Another copy of SQLite
//! in the host, such as Python's, does not see them, and closing any descriptor of the file drops
//! the locks of both. Either can corrupt the file. So the system calls that SQLite lets a program
//! replace are replaced, and for ticklease's descriptors alone:
//!
//! - Locks belong to the open file description. They conflict with the host's, and outlast its
//!   closes.
//! - A descriptor is closed only while nobody has a lock on its file.
//! - Each seems to be on a device of its own, so that SQLite shares no lock state between
//!   connections, nor between a forked child and its parent.
//! - A forked child gets no descriptor and no mapping, which would keep a dead parent's locks.
#![expect(unsafe_code)]

mod calls;
mod descriptors;
mod fork;

use std::{
    ffi::{CStr, c_char, c_int},
    ptr,
};

use libsqlite3_sys::{
    SQLITE_CANTOPEN, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, SQLITE_OK, sqlite3_db_config, sqlite3_file,
    sqlite3_vfs, sqlite3_vfs_find, sqlite3_vfs_register,
};
use sqlx::SqliteConnection;

const NAME: &CStr = c"ticklease";

/// The name of the file system with which to open a connection. `None` if this SQLite does not
/// let its calls be replaced.
pub(crate) fn vfs() -> Option<&'static str> {
    fork::register();
    let mut descriptors = descriptors::lock();
    // SAFETY: the lock keeps out other installs, and forks.
    descriptors.is_installed = descriptors.is_installed || unsafe { install() }.is_some();
    NAME.to_str().ok().filter(|_| descriptors.is_installed)
}

/// Sets whether the connection leaves the write-ahead log in place if it seems the last to close.
pub(crate) async fn keep_log(connection: &mut SqliteConnection, keeps: bool) -> sqlx::Result<()> {
    let mut locked = connection.lock_handle().await?;
    let (handle, no_answer) = (locked.as_raw_handle().as_ptr(), ptr::null_mut::<c_int>());
    // SAFETY: the lock keeps the driver's thread away, and these are the option's arguments.
    unsafe {
        sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, c_int::from(keeps), no_answer);
    }
    Ok(())
}

unsafe fn install() -> Option<()> {
    // SAFETY: SQLite's own file systems last as long as the process, and so does this copy of one.
    unsafe {
        let unix = sqlite3_vfs_find(c"unix".as_ptr());
        let ours = sqlite3_vfs {
            zName: NAME.as_ptr(),
            pNext: ptr::null_mut(),
            xOpen: Some(open),
            ..*unix.as_ref()?
        };
        calls::replace(unix)?;
        (sqlite3_vfs_register(Box::leak(Box::new(ours)), 0) == SQLITE_OK).then_some(())
    }
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    out_flags: *mut c_int,
) -> c_int {
    calls::IS_OURS.set(true);
    // SAFETY: the arguments are SQLite's, and `vfs` is a copy of the file system that gets them.
    unsafe {
        match sqlite3_vfs_find(c"unix".as_ptr()).as_ref().and_then(|unix| unix.xOpen) {
            Some(open) => open(vfs, name, file, flags, out_flags),
            None => SQLITE_CANTOPEN,
        }
    }
}
