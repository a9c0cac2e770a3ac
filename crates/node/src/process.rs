//! Finding a job's processes in `/proc`, for hosts that give us no cgroups.

use bstr::ByteSlice;
use itertools::Itertools;
use nix::unistd::Pid;
use std::fs;
use std::os::unix::fs::MetadataExt;

use sluice_model::Uid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub id: Pid,
    parent: Pid,
    session: Pid,
    pub resident_pages: u64,
}

impl Process {
    /// Reads a line of `/proc/PID/stat`. The name in brackets is the user's to choose, and may hold anything.
    fn parse(stat: &[u8]) -> Option<Process> {
        let (head, tail) = stat.rsplit_once_str(") ")?;
        let fields = tail.to_str().ok()?.split(' ').collect_vec();
        let pid = |text: &str| text.parse().ok().map(Pid::from_raw);
        // A zombie with a single thread is dead. With more, only its first thread is.
        if fields[0] == "Z" && *fields.get(17)? == "1" {
            return None;
        }
        Some(Process {
            id: pid(head.split_once_str(" ")?.0.to_str().ok()?)?,
            parent: pid(fields.get(1)?)?,
            session: pid(fields.get(3)?)?,
            resident_pages: fields.get(21)?.parse().ok()?,
        })
    }

    fn belongs_to(&self, user: Uid) -> bool {
        fs::metadata(format!("/proc/{}", self.id)).is_ok_and(|folder| folder.uid() == user.0)
    }
}

fn living() -> Vec<Process> {
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    ids.filter_map(|id| Process::parse(&fs::read(format!("/proc/{id}/stat")).ok()?)).collect()
}

/// Adds the descendants of `roots` to `found`.
fn with_descendants(mut found: Vec<Process>, roots: Vec<Pid>, all: Vec<Process>) -> Vec<Process> {
    let mut children = all.into_iter().into_group_map_by(|process| process.parent);
    let mut parents = roots;
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}

/// Parents before their children, and without the branches that are `cut_off`.
pub fn descendants(ancestor: Pid, cut_off: &[Pid]) -> Vec<Process> {
    let all = living().into_iter().filter(|process| !cut_off.contains(&process.id)).collect();
    with_descendants(Vec::new(), vec![ancestor], all)
}

/// The user's processes in the session of a dead leader, and their descendants.
pub fn left_in_session(session: Pid, user: Uid) -> Vec<Process> {
    let all = living();
    // The kernel gives a number out again only when no session has it, so this one is somebody else's.
    // Unless it has no memory: a dying process lets go of that before it closes its sockets.
    if all.iter().any(|process| process.id == session && process.resident_pages > 0) {
        return Vec::new();
    }
    let (members, others): (Vec<_>, _) =
        all.into_iter().partition(|process| process.session == session && process.belongs_to(user));
    let roots = members.iter().map(|member| member.id).collect();
    with_descendants(members, roots, others)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::{Command, Stdio};

    #[test]
    fn a_name_cannot_pose_as_other_fields() {
        let stat = b"7 (a) S 1 1 1 \xff) R 5 7 3 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 9 4096 12 0";
        let [id, parent, session] = [7, 5, 3].map(Pid::from_raw);
        assert_eq!(Process::parse(stat), Some(Process { id, parent, session, resident_pages: 12 }));
    }

    #[test]
    fn a_child_is_a_descendant_until_it_ends() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let id = Pid::from_raw(child.id() as i32);
        let is_found = || descendants(Pid::this(), &[]).iter().any(|process| process.id == id);
        assert!(is_found());
        child.wait().unwrap();
        assert!(!is_found());
    }
}
