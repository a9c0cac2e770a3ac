//! The options in force: those of the script, the environment and the command line, in rising precedence.

use itertools::Itertools;
use sluice_model::{Origin, Setting, SettingOrigin};

use super::table::{GresKey, Key, Label, Place, Queue, Shape};
use crate::{failure::Failure, options::Given};

#[derive(Clone)]
pub struct Choices(Vec<Given<Key>>);

/// Ways to say one thing, of which a job may use one. An option beats another's variable.
struct Rivals {
    keys: &'static [Key],
    as_options: &'static str,
    as_variables: &'static str,
}

pub const CPU_RIVALS: &str = "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive";
const SHARING_RIVALS: &str = "--exclusive and --oversubscribe options are mutually exclusive";

const RIVALS: [Rivals; 3] = [
    Rivals {
        keys: &[Key::Shape(Shape::Mem), Key::Shape(Shape::MemPerCpu), Key::Shape(Shape::MemPerGpu)],
        as_options: "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.",
        as_variables: "SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.",
    },
    Rivals {
        keys: &[Key::Shape(Shape::CpusPerTask), Key::Shape(Shape::CpusPerGpu)],
        as_options: CPU_RIVALS,
        as_variables: CPU_RIVALS,
    },
    Rivals {
        keys: &[Key::Place(Place::Exclusive), Key::Place(Place::Oversubscribe)],
        as_options: SHARING_RIVALS,
        as_variables: SHARING_RIVALS,
    },
];

/// What `--hint` would set, and gives way to.
const HINTED: [Key; 3] = [Key::Shape(Shape::Topology), Key::Shape(Shape::Threads), Key::Shape(Shape::TasksPerCore)];

pub fn is_variable(given: &Given<Key>) -> bool {
    matches!(given.origin, Origin::Variable(_))
}

impl Choices {
    pub fn new(given: Vec<Given<Key>>) -> Self {
        Choices(given)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Given<Key>> + Clone {
        self.0.iter()
    }

    pub fn last(&self, key: impl Into<Key>) -> Option<&Given<Key>> {
        let key = key.into();
        self.0.iter().rfind(|given| given.key == key)
    }

    pub fn has(&self, key: impl Into<Key>) -> bool {
        self.last(key).is_some()
    }

    /// The winning value, without the spaces around it. An empty one counts as none.
    pub fn word(&self, key: impl Into<Key>) -> Option<String> {
        self.last(key).map(Given::word).filter(|word| !word.is_empty())
    }

    pub fn retain(&mut self, keep: impl FnMut(&Given<Key>) -> bool) {
        self.0.retain(keep);
    }

    /// Given by an option rather than by a variable.
    pub fn has_option(&self, key: impl Into<Key>) -> bool {
        self.last(key).is_some_and(|given| !is_variable(given))
    }

    /// Drops the options that give way to others, and refuses those that contradict each other.
    pub fn settle_rivals(&mut self) -> Result<(), Failure> {
        for rivals in RIVALS {
            let present = self.iter().filter(|given| rivals.keys.contains(&given.key));
            let by_option = present.clone().any(|given| !is_variable(given));
            let contenders = present.filter(|given| is_variable(given) != by_option).collect_vec();
            match contenders.iter().map(|given| given.key).all_equal_value() {
                Ok(winner) => self.0.retain(|given| given.key == winner || !rivals.keys.contains(&given.key)),
                Err(None) => {}
                Err(Some(_)) => {
                    let failure = Failure::fatal(if by_option { rivals.as_options } else { rivals.as_variables });
                    return Err(failure.note(contenders.iter().map(|given| given.citation()).join(" and ")));
                }
            }
        }
        if self.has_option(GresKey::TresPerTask) {
            self.0.retain(|given| !(is_variable(given) && given.key == Key::Shape(Shape::CpusPerTask)));
        }
        let hint = Key::Shape(Shape::Hint);
        let by_option = |keys: &[Key]| self.iter().any(|given| keys.contains(&given.key) && !is_variable(given));
        if by_option(&[hint]) && !by_option(&HINTED) {
            self.0.retain(|given| !HINTED.contains(&given.key));
        } else if HINTED.iter().any(|&key| self.has(key)) {
            self.0.retain(|given| given.key != hint);
        }
        Ok(())
    }

    pub fn origins(&self) -> Vec<SettingOrigin> {
        let latest_first = self.iter().rev().filter_map(|given| Some((setting(given.key)?, &given.origin)));
        let winners = latest_first.sorted_by_key(|&(setting, _)| setting).dedup_by(|left, right| left.0 == right.0);
        winners.map(|(setting, origin)| SettingOrigin { setting, origin: origin.clone() }).collect()
    }
}

fn setting(key: Key) -> Option<Setting> {
    use {GresKey::*, Shape::*};
    Some(match key {
        Key::Shape(Nodes) => Setting::Nodes,
        Key::Shape(Tasks | TasksPerNode | TasksPerGpu) => Setting::Tasks,
        Key::Shape(CpusPerTask | CpusPerGpu | MinCpus) => Setting::Cpus,
        Key::Shape(Mem | MemPerCpu | MemPerGpu) => Setting::Memory,
        Key::Gres(Gres | Gpus | GpusPerNode | GpusPerSocket | GpusPerTask | TresPerTask) => Setting::Gres,
        Key::Place(Place::Constraint) => Setting::Constraint,
        Key::Place(Place::NodeList | Place::NodeFile | Place::Exclude) => Setting::NodeList,
        Key::Place(Place::Exclusive | Place::Oversubscribe) => Setting::Sharing,
        Key::Queue(Queue::Partition) => Setting::Partition,
        Key::Queue(Queue::Time) => Setting::Time,
        Key::Queue(Queue::Begin) => Setting::Begin,
        Key::Queue(Queue::Dependency) => Setting::Dependency,
        Key::Queue(Queue::Hold) => Setting::Hold,
        Key::Queue(Queue::Array) => Setting::Array,
        Key::Label(Label::Reservation) => Setting::Reservation,
        Key::Label(Label::Account) => Setting::Account,
        Key::Label(Label::Qos) => Setting::Qos,
        _ => return None,
    })
}
