//! The process groups that a command has started. Programs such as `timeout` make one of their
//! own, and must not outlive the lease either.

use std::{collections::BTreeSet, fs};

use nix::unistd::{Pid, getpgrp, getsid};

struct Process {
    pid: Pid,
    parent: Pid,
    group: Pid,
}

/// The live processes of a session. One that started its own has asked to be left alone.
/// Without Linux's `/proc` there are none.
fn session(id: Option<Pid>) -> Vec<Process> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let stat = getsid(Some(pid))
            .ok()
            .filter(|session| Some(*session) == id)
            .and_then(|_| fs::read(entry.path().join("stat")).ok())?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|state| *state != "Z")?;
        let mut id = || Some(Pid::from_raw(fields.next()?.parse().ok()?));
        Some(Process { pid, parent: id()?, group: id()? })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

/// The groups, other than `leader`'s and `guard`'s, of whatever descends from the leader's
/// group or was adopted by this process.
pub(super) fn other_groups(leader: Pid, guard: Pid) -> BTreeSet<Pid> {
    let mut rest = session(getsid(None).ok());
    let (mut family, mut groups) = (BTreeSet::from([Pid::this()]), BTreeSet::from([leader]));
    while let Some(found) =
        rest.iter().position(|process| family.contains(&process.parent) || process.group == leader)
    {
        let process = rest.swap_remove(found);
        family.insert(process.pid);
        groups.insert(process.group);
    }
    groups.retain(|group| ![leader, guard, getpgrp()].contains(group));
    groups
}

/// The groups, other than its own, in the session that `leader` has started.
pub(super) fn groups_in_session_of(leader: Pid) -> BTreeSet<Pid> {
    let groups = session(Some(leader)).into_iter().map(|process| process.group);
    groups.filter(|group| *group != leader).collect()
}
