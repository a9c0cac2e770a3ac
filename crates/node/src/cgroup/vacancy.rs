//! A version 1 cgroup between two jobs, or two steps, of one supervisor. Making and removing one costs as much as a
//! short job does.
//!
//! Version 2 cannot rename a cgroup, and has one folder where version 1 has three to six.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Cgroup, Controller, Limits, Version, cpu_time, file, memory};

const PREFIX: &str = "vacant.";
/// The next may inherit so many bytes, mostly cached files and the kernel's own records.
const MOST_LEFT_BEHIND: u64 = 2 << 20;

/// Unless it has been taken, it is removed when it is dropped. A step's lies in its job's group, and moves with that.
pub struct Vacancy {
    cgroup: Cgroup,
    limits: Limits,
}

impl Cgroup {
    pub fn take_over_or_create(&self, vacancy: Option<Vacancy>, limits: &Limits) -> anyhow::Result<()> {
        if vacancy.is_some_and(|vacancy| vacancy.offer_to(self, limits)) { Ok(()) } else { self.create(limits) }
    }

    /// Keeps the group of a job or step that has ended, under another name. If it is unfit for that, it stays as it is.
    pub fn vacate(&self, limits: &Limits) -> Option<Vacancy> {
        if self.version == Version::V2 || !self.is_unmarked(limits) {
            return None;
        }
        let vacancy = Vacancy { cgroup: self.vacant_sibling(), limits: limits.clone() };
        // The name goes first, so that nobody can join after the group was found empty.
        if !self.rename_to(&vacancy.cgroup) {
            return None;
        }
        if !vacancy.cgroup.start_afresh() {
            vacancy.cgroup.rename_to(self);
            return None;
        }
        Some(vacancy)
    }

    fn vacant_sibling(&self) -> Cgroup {
        let name = own_name();
        let folders = self.folders.iter().map(|(controller, folder)| (*controller, folder.with_file_name(&name)));
        Cgroup { version: self.version, folders: folders.collect() }
    }

    /// Whether nothing is left in it that could not be reset.
    fn is_unmarked(&self, limits: &Limits) -> bool {
        self.cpu_time().is_none_or(|ticks| ticks == (0, 0))
            && self.distinct_folders().all(has_nothing_below)
            && self.oom_kills() == 0
            && self.reached_process_limit(limits).is_none()
    }

    /// Whether it is now as good as new.
    fn start_afresh(&self) -> bool {
        let is_empty = |folder| file::read(folder, "tasks").is_ok_and(|members| members.is_empty());
        self.distinct_folders().all(|folder| has_nothing_below(folder) && is_empty(folder))
            && !self.is_frozen()
            && self.folder(Controller::Memory).is_none_or(|folder| memory::forget_peak(folder, MOST_LEFT_BEHIND))
            && self.folder(Controller::CpuTime).is_none_or(cpu_time::forget)
    }

    /// All of its folders, or none.
    fn rename_to(&self, other: &Cgroup) -> bool {
        let pairs = || self.distinct_folders().zip(other.distinct_folders());
        let renamed = pairs().take_while(|(from, to)| fs::rename(from, to).is_ok()).count();
        let is_whole = renamed == pairs().count();
        if !is_whole {
            pairs().take(renamed).for_each(|(from, to)| _ = fs::rename(to, from));
        }
        is_whole
    }

    /// Removes those below it. A supervisor that misses its own makes a new group.
    pub(super) fn remove_vacancies(&self) {
        let is_vacant =
            |folder: &Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
        let below = self.distinct_folders().flat_map(file::subfolders);
        below.filter(|folder| is_vacant(folder)).for_each(|folder| _ = file::remove_folder(&folder));
    }
}

impl Vacancy {
    /// Gives it the name of `next`, if it can be had with these limits. True if `next` now has them all.
    fn offer_to(mut self, next: &Cgroup, limits: &Limits) -> bool {
        self.cgroup = next.vacant_sibling();
        // CPUs can be set anew. A denied device stays denied, and memory cannot be raised in one step.
        let lasting = |limits: &Limits| Limits { cpus: limits.cpus.as_ref().map(|_| Vec::new()), ..limits.clone() };
        let is_taken = lasting(&self.limits) == lasting(limits) && self.cgroup.rename_to(next);
        if is_taken {
            self.cgroup.folders.clear();
        }
        is_taken && self.limits == *limits
    }
}

impl Drop for Vacancy {
    fn drop(&mut self) {
        let _ = self.cgroup.remove();
    }
}

fn own_name() -> String {
    format!("{PREFIX}{}", std::process::id())
}

/// But for a vacancy. A folder has two links, and one more for each below it.
fn has_nothing_below(folder: &Path) -> bool {
    let links = fs::metadata(folder).map_or(0, |found| found.nlink());
    links == 2 || (links == 3 && folder.join(own_name()).exists())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cgroup::{MemoryLimit, Tree, mounts::Mounts};
    use sluice_model::Mib;
    use sluice_model::config::{CgroupConfig, Config};
    use std::io::Write;
    use std::process::{Child, Command, Stdio};

    const HOLD_20_MB: &str = r"x=$(head -c 20000000 /dev/zero | tr '\0' x)";

    fn config() -> CgroupConfig {
        CgroupConfig { enabled: true, constrain_ram: true, constrain_swap: true, ..Config::default().cgroup }
    }

    fn plant(name: &str) -> Tree {
        Tree::plant(&format!("sluice-test-{}-{name}", std::process::id()), &config()).unwrap()
    }

    /// So that one reason to refuse a group does not hide another.
    fn only(group: &Cgroup, controller: Controller) -> Cgroup {
        Cgroup { version: group.version, folders: vec![(controller, group.require(controller).unwrap().into())] }
    }

    fn memory(mib: u64) -> Limits {
        Limits { memory: MemoryLimit::of(Mib(mib), Mib(1000), &config()), ..Limits::default() }
    }

    /// Gives the test a tree of its own and the group of a first job. Afterwards nothing may be left in the tree.
    fn with_a_job(name: &str, test: impl FnOnce(&Cgroup, Cgroup)) {
        let own = Mounts::read(&config().mountpoint).unwrap().own_v1(Controller::Memory);
        let tree = own.map(|_| plant(name));
        let Some(root) = tree.as_ref().and_then(Tree::root).filter(|root| root.distinct_folders().count() == 3) else {
            tree.iter().for_each(Tree::uproot);
            // Not `eprintln!`, which the test harness hides.
            return writeln!(std::io::stderr(), "NOT RUN: this user gets no version 1 cgroups ({name})").unwrap();
        };
        let first = root.child("first", &memory(100));
        first.create(&memory(100)).unwrap();
        test(root, first);
        let left = root.distinct_folders().flat_map(file::subfolders).collect::<Vec<_>>();
        tree.iter().for_each(Tree::uproot);
        assert!(left.is_empty(), "{left:?}");
    }

    fn identity(group: &Cgroup) -> Vec<Option<u64>> {
        group.distinct_folders().map(|folder| Some(fs::metadata(folder).ok()?.ino())).collect()
    }

    /// A shell in the group, which runs `script` when its input is closed.
    fn member(group: &Cgroup, script: &str) -> Child {
        let shell = Command::new("sh").args(["-c", &format!("read go; {script}")]).stdin(Stdio::piped()).spawn();
        let shell = shell.unwrap();
        group.distinct_folders().for_each(|folder| file::write(folder, "cgroup.procs", shell.id()).unwrap());
        shell
    }

    fn assert_refused(group: &Cgroup) {
        let before = identity(group);
        assert!(group.vacate(&memory(100)).is_none());
        assert_eq!(identity(group), before);
    }

    #[test]
    fn only_a_job_with_the_same_limits_gets_the_group() {
        with_a_job("limits", |root, first| {
            let (before, next) = (identity(&first), root.child("next", &memory(100)));
            assert!(first.vacate(&memory(100)).unwrap().offer_to(&next, &memory(100)));
            assert_eq!((identity(&first), identity(&next)), (vec![None; 3], before));
            assert!(!next.vacate(&memory(100)).unwrap().offer_to(&first, &memory(200)));
            assert_eq!(identity(&first), [None; 3]);
        });
    }

    #[test]
    fn a_group_that_is_taken_for_other_cpus_is_yet_to_get_them() {
        with_a_job("cpus", |root, first| {
            let [these, those] = [0, 1].map(|cpu| Limits { cpus: Some(vec![cpu]), ..memory(100) });
            let (before, next) = (identity(&first), root.child("next", &those));
            assert!(!first.vacate(&these).unwrap().offer_to(&next, &those));
            assert_eq!(identity(&next), before);
            next.remove().unwrap();
        });
    }

    #[test]
    fn a_steps_group_is_handed_on_within_its_jobs() {
        with_a_job("step", |root, first| {
            let (step, next) = (first.child("step.4", &memory(50)), root.child("next", &memory(100)));
            step.create(&memory(50)).unwrap();
            let (before, of_step) = (identity(&step), step.vacate(&memory(50)).unwrap());
            first.vacate(&memory(100)).unwrap().offer_to(&next, &memory(100));
            let step = next.child("step.0", &memory(50));
            of_step.offer_to(&step, &memory(50));
            assert_eq!(identity(&step), before);
            next.remove().unwrap();
        });
    }

    #[test]
    fn a_group_with_a_member_or_a_group_below_it_or_in_the_freezer_is_not_kept() {
        with_a_job("occupied", |_, first| {
            first.set_frozen(true).unwrap();
            assert_refused(&first);
            first.set_frozen(false).unwrap();

            let step = first.child("step", &Limits::default());
            step.create(&Limits::default()).unwrap();
            assert_refused(&first);
            step.remove().unwrap();

            let mut shell = member(&first, "");
            assert_refused(&first);
            shell.wait().unwrap();
            first.remove().unwrap();
        });
    }

    #[test]
    fn the_next_job_inherits_no_peak() {
        with_a_job("peak", |root, first| {
            member(&only(&first, Controller::Memory), HOLD_20_MB).wait().unwrap();
            assert!(first.peak_memory() > Some(20_000_000));
            let next = root.child("next", &memory(100));
            first.vacate(&memory(100)).unwrap().offer_to(&next, &memory(100));
            assert!(next.peak_memory().is_some_and(|peak| peak <= MOST_LEFT_BEHIND));
            next.remove().unwrap();
        });
    }

    #[test]
    fn a_group_that_shows_time_or_a_kill_or_is_charged_for_files_is_not_kept() {
        let kept = tempfile::NamedTempFile::new().unwrap();
        let uses = [
            ("time", Controller::CpuTime, "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"),
            ("kill", Controller::Memory, "head -c 200M /dev/zero | tail >/dev/null"),
            ("files", Controller::Memory, &format!("head -c 8M /dev/zero >{}", kept.path().display())),
        ];
        for (name, controller, script) in uses {
            with_a_job(name, |_, first| {
                member(&only(&first, controller), script).wait().unwrap();
                assert_refused(&first);
                first.remove().unwrap();
            });
        }
    }

    #[test]
    fn what_a_killed_supervisor_kept_goes_when_the_tree_is_planted_or_uprooted() {
        with_a_job("planted", |_, first| {
            std::mem::forget(first.vacate(&memory(100)).unwrap());
            plant("planted");
        });
        with_a_job("uprooted", |root, first| {
            let tree = plant("uprooted");
            std::mem::forget(first.vacate(&memory(100)).unwrap());
            tree.uproot();
            assert_eq!(identity(root), [None; 3]);
        });
    }
}
