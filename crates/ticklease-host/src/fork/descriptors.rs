//! Shows one function another file under a descriptor's number, unseen by the host.
//!
//! Replacing the descriptor in place would not do, however briefly: the host's threads may be using
//! it, and closing any copy of it drops the host's locks on the file. So the function runs on a
//! thread with a descriptor table of its own, and what it opens there is passed back.
#![expect(unsafe_code)]

use std::{
    io,
    os::fd::{AsFd, FromRawFd, OwnedFd, RawFd},
};

use nix::fcntl::{FcntlArg, fcntl};

/// A copy of `file`, under the first free number from `lowest` up.
pub(crate) fn copy_from(file: impl AsFd, lowest: RawFd) -> io::Result<OwnedFd> {
    let copy = fcntl(file, FcntlArg::F_DUPFD_CLOEXEC(lowest))?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

#[cfg(target_os = "linux")]
pub(crate) use linux::with_replaced;

#[cfg(not(target_os = "linux"))]
pub(crate) fn with_replaced<T>(
    number: RawFd,
    _stand_in: impl AsFd,
    _make: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    Err(reused(number, io::ErrorKind::Unsupported.into()))
}

fn reused(number: RawFd, cause: io::Error) -> io::Error {
    io::Error::other(format!(
        "its descriptor {number} was closed and reused, and cannot be replaced ({cause}); \
         make the first connection after becoming a daemon"
    ))
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        io::{self, IoSlice, IoSliceMut},
        mem::{self, ManuallyDrop},
        os::{
            fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd},
            unix::net::UnixDatagram,
        },
        thread,
    };

    use nix::{
        errno::Errno,
        fcntl::OFlag,
        libc,
        sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg},
        unistd::dup3,
    };

    use super::{copy_from, reused};
    use crate::signals::with_signals_blocked;

    /// More descriptors than the function opens. A runtime has four.
    const PLACES: usize = 8;

    /// Calls `make` with `stand_in` under `number`. The descriptors that it leaves open are this
    /// process's afterwards, under the same numbers.
    pub(crate) fn with_replaced<T: Send>(
        number: RawFd,
        stand_in: impl AsFd,
        make: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        let stand_in = stand_in.as_fd();
        let (sender, receiver) = UnixDatagram::pair()?;
        // All are above `number`, which the host may free at any moment.
        let sender = copy_from(sender, number + 1)?;
        let places = (0..PLACES).map(|_| copy_from(stand_in, number + 1));
        let places = places.collect::<io::Result<Vec<OwnedFd>>>()?;
        let numbers: Vec<RawFd> = places.iter().map(AsRawFd::as_raw_fd).collect();

        let apart = || {
            leave_shared_table().map_err(|cause| reused(number, cause))?;
            // SAFETY: the table is this thread's alone, and the thread ends after this.
            unsafe { rearrange(number, stand_in, &numbers) }?;
            let made = make()?;
            let opened: Vec<RawFd> = numbers.iter().copied().filter(|fd| is_open(*fd)).collect();
            if opened.len() == PLACES {
                return Err(io::Error::other("too many descriptors were opened to pass back"));
            }
            let (byte, files) = ([IoSlice::new(&[0])], [ControlMessage::ScmRights(&opened)]);
            sendmsg::<()>(sender.as_raw_fd(), &byte, &files, MsgFlags::empty(), None)?;
            // Until its descriptors are in their places, dropping it would close the wrong ones.
            Ok((ManuallyDrop::new(made), opened))
        };
        let (made, opened) = thread::scope(|scope| {
            let thread =
                with_signals_blocked(|| thread::Builder::new().spawn_scoped(scope, apart))?;
            thread.join().map_err(|_| io::Error::other("ticklease panicked"))?
        })?;

        let files = receive(&receiver)?;
        let mut taken: Vec<OwnedFd> =
            places.into_iter().filter(|place| opened.contains(&place.as_raw_fd())).collect();
        if files.len() != taken.len() {
            return Err(Errno::EMFILE.into());
        }
        for (file, place) in files.iter().zip(&mut taken) {
            dup3(file, place, OFlag::O_CLOEXEC)?;
        }
        // What was made owns them.
        taken.into_iter().for_each(mem::forget);
        Ok(ManuallyDrop::into_inner(made))
    }

    /// Gives this thread its own copy of the descriptor table. Of the two calls that do so, the
    /// first needs Linux 5.9, and the second is not allowed in most containers.
    fn leave_shared_table() -> io::Result<()> {
        let none = libc::c_uint::MAX;
        // SAFETY: neither takes a pointer, and the range that is closed holds no descriptor.
        let has_left = unsafe {
            libc::syscall(libc::SYS_close_range, none, none, libc::CLOSE_RANGE_UNSHARE) == 0
                || libc::unshare(libc::CLONE_FILES) == 0
        };
        if has_left { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Puts `stand_in` under `number`, and makes `places` the next numbers to be given out.
    ///
    /// # Safety
    ///
    /// No other thread may share the table, and this one must not use what is closed here.
    unsafe fn rearrange(number: RawFd, stand_in: BorrowedFd, places: &[RawFd]) -> io::Result<()> {
        // SAFETY: the caller's promise.
        Errno::result(unsafe { libc::dup2(stand_in.as_raw_fd(), number) })?;
        while let Ok(gap) = copy_from(stand_in, 0)
            && places.iter().any(|place| gap.as_raw_fd() < *place)
        {
            mem::forget(gap);
        }
        for place in places {
            // SAFETY: the caller's promise.
            unsafe { libc::close(*place) };
        }
        Ok(())
    }

    fn is_open(number: RawFd) -> bool {
        // SAFETY: this only reads a descriptor's flags.
        unsafe { libc::fcntl(number, libc::F_GETFD) >= 0 }
    }

    fn receive(receiver: &UnixDatagram) -> io::Result<Vec<OwnedFd>> {
        let (mut byte, mut room) = ([0], nix::cmsg_space!([RawFd; PLACES]));
        let mut byte = [IoSliceMut::new(&mut byte)];
        let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
        let message = recvmsg::<()>(receiver.as_raw_fd(), &mut byte, Some(&mut room), flags)?;
        let numbers = message.cmsgs()?.flat_map(|part| match part {
            ControlMessageOwned::ScmRights(numbers) => numbers,
            _ => Vec::new(),
        });
        // SAFETY: the descriptors are new, so nothing else owns them.
        Ok(numbers.map(|number| unsafe { OwnedFd::from_raw_fd(number) }).collect())
    }
}
