//! What `--cpu-bind` and `--tres-bind` say.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::whole_number;
use crate::MAX_TASKS_PER_NODE;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unrecognized binding \"{0}\"")]
pub struct InvalidBinding(pub String);

/// For each task of a node in turn, the numbers of the things that it is bound to. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskList(Vec<BTreeSet<u32>>);

impl TaskList {
    /// A list with fewer entries than there are tasks starts over.
    pub fn of_task(&self, local_rank: usize) -> &BTreeSet<u32> {
        &self.0[local_rank % self.0.len()]
    }

    /// `0*4,3`: one number for each task.
    fn of_numbers(text: &str) -> Option<TaskList> {
        let number = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => whole_number(text)?.try_into().ok(),
        };
        TaskList::parse(text, |entry| Some([number(entry)?].into()))
    }

    /// `0x0f*4,f0`: a hexadecimal mask for each task.
    fn of_masks(text: &str) -> Option<TaskList> {
        const MAX_DIGITS: usize = 1024;
        TaskList::parse(text, |entry| {
            let digits = entry.strip_prefix("0x").unwrap_or(entry);
            let digits: Vec<_> = digits.chars().rev().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
            let is_set = |bit: &u32| digits[*bit as usize / 4] >> (bit % 4) & 1 == 1;
            (1..=MAX_DIGITS).contains(&digits.len()).then(|| (0..digits.len() as u32 * 4).filter(is_set).collect())
        })
    }

    fn parse(text: &str, entry: impl Fn(&str) -> Option<BTreeSet<u32>>) -> Option<TaskList> {
        TaskList::entries(text)?.into_iter().map(entry).collect::<Option<_>>().map(TaskList)
    }

    /// With repeats spelled out, up to the most tasks that a node can have.
    fn entries(text: &str) -> Option<Vec<&str>> {
        let mut entries = Vec::new();
        for item in text.split(',') {
            let (value, times) = item.split_once('*').unwrap_or((item, "1"));
            let room = u64::from(MAX_TASKS_PER_NODE) - entries.len() as u64;
            entries
                .extend(std::iter::repeat_n(value, whole_number(times).filter(|&times| times > 0)?.min(room) as usize));
        }
        Some(entries)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuBinding {
    pub verbose: bool,
    pub target: CpuTarget,
    /// The list of a map or a mask, as typed.
    pub list: String,
}

impl CpuBinding {
    /// `1*2,0` as `1,1,0`.
    pub fn list_in_full(&self) -> String {
        TaskList::entries(&self.list).unwrap_or_default().join(",")
    }
}

/// A domain is a NUMA node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CpuTarget {
    #[default]
    Automatic,
    None,
    Threads,
    Cores,
    Sockets,
    Domains,
    DomainByRank,
    CpuMap(TaskList),
    CpuMasks(TaskList),
    DomainMap(TaskList),
    DomainMasks(TaskList),
}

impl FromStr for CpuBinding {
    type Err = InvalidBinding;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let mut binding = CpuBinding::default();
        let mut words = text.split([',', ';']).peekable();
        while let Some(word) = words.next() {
            let (name, first) = word.split_once([':', '=']).unwrap_or((word, ""));
            let mut listed = |parse: fn(&str) -> Option<TaskList>| {
                let is_entry =
                    |word: &&str| word.starts_with(|first: char| first.is_ascii_hexdigit()) && !word.starts_with("co");
                let entries = std::iter::once(first).chain(std::iter::from_fn(|| words.next_if(is_entry)));
                binding.list = entries.collect::<Vec<_>>().join(",");
                parse(&binding.list).ok_or_else(|| InvalidBinding(format!("{name}:{}", binding.list)))
            };
            binding.target = match name {
                "q" | "quiet" | "v" | "verbose" => {
                    binding.verbose = name.starts_with('v');
                    continue;
                }
                "no" | "none" => CpuTarget::None,
                "thread" | "threads" | "rank" => CpuTarget::Threads,
                "core" | "cores" => CpuTarget::Cores,
                "socket" | "sockets" => CpuTarget::Sockets,
                "ldom" | "ldoms" => CpuTarget::Domains,
                "rank_ldom" => CpuTarget::DomainByRank,
                "map_cpu" | "mapcpu" => CpuTarget::CpuMap(listed(TaskList::of_numbers)?),
                "mask_cpu" | "maskcpu" => CpuTarget::CpuMasks(listed(TaskList::of_masks)?),
                "map_ldom" => CpuTarget::DomainMap(listed(TaskList::of_numbers)?),
                "mask_ldom" => CpuTarget::DomainMasks(listed(TaskList::of_masks)?),
                _ => return Err(InvalidBinding(word.into())),
            };
        }
        Ok(binding)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GresBinding {
    pub name: String,
    pub verbose: bool,
    pub target: GresTarget,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GresTarget {
    /// `none`, and `closest`, since no device is known to be closer than another.
    All,
    Listed(TaskList),
    /// So many devices for each task.
    PerTask(u32),
    /// One device for so many tasks.
    Single(u32),
}

/// `gres/gpu:verbose,map:0,1+gres/nic:closest`.
pub fn gres_bindings(text: &str) -> Result<Vec<GresBinding>, InvalidBinding> {
    let binding = |text: &str| {
        let (name, how) = text.strip_prefix("gres/")?.split_once(':')?;
        let verbose = how.starts_with("verbose");
        let how = how.trim_start_matches("verbose").trim_start_matches(',');
        let count = |text| whole_number(text)?.try_into().ok().filter(|&count| count > 0);
        let target = match how.split_once(':').unwrap_or((how, "")) {
            ("none" | "closest", "") => GresTarget::All,
            ("", "") if verbose => GresTarget::All,
            ("map" | "map_gpu", list) => GresTarget::Listed(TaskList::of_numbers(list)?),
            ("mask" | "mask_gpu", list) => GresTarget::Listed(TaskList::of_masks(list)?),
            ("per_task", devices) => GresTarget::PerTask(count(devices)?),
            ("single", tasks) => GresTarget::Single(count(tasks)?),
            _ => return None,
        };
        Some(GresBinding { name: name.into(), verbose, target })
    };
    text.trim()
        .split('+')
        .map(|part| binding(&part.to_ascii_lowercase()).ok_or_else(|| InvalidBinding(part.into())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn list(tasks: &[&[u32]]) -> TaskList {
        TaskList(tasks.iter().map(|task| task.iter().copied().collect()).collect())
    }

    #[test]
    fn a_list_runs_up_to_the_next_word() {
        let binding: CpuBinding = "MASK_CPU:0x3*2,c0,verbose".parse().unwrap();
        let target = CpuTarget::CpuMasks(list(&[&[0, 1], &[0, 1], &[6, 7]]));
        assert_eq!(binding, CpuBinding { verbose: true, target, list: "0x3*2,c0".into() });
        assert_eq!("q".parse(), Ok(CpuBinding::default()));
    }

    #[test]
    fn resources_are_bound_one_by_one() {
        let found = gres_bindings("gres/gpu:verbose,map_gpu:1*2,0+gres/nic:single:2").unwrap();
        assert_eq!((found[0].verbose, &found[0].target), (true, &GresTarget::Listed(list(&[&[1], &[1], &[0]]))));
        assert_eq!((found[1].name.as_str(), &found[1].target), ("nic", &GresTarget::Single(2)));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "x", "map_cpu", "map_cpu:1*0", "map_cpu:-1", "mask_cpu:0x", "mask_cpu:é"] {
            assert!(text.parse::<CpuBinding>().is_err(), "{text}");
        }
        for text in ["gpu:none", "gres/gpu:", "gres/gpu:per_task:0", "gres/gpu:single"] {
            assert!(gres_bindings(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn a_list_is_never_empty_or_huge(text in r"[0-9af]{1,3}(\*[0-9]{1,21})?(,[0-9xé]{1,3}(\*[0-9]{1,12})?){0,3}") {
            if let Some(TaskList(tasks)) = TaskList::of_masks(&text) {
                prop_assert!((1..=MAX_TASKS_PER_NODE as usize).contains(&tasks.len()));
            }
        }
    }
}
