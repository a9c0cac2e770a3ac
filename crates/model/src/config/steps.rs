//! The settings that `srun`, `salloc` and `sbcast` follow.

use super::keys::{self, cluster::Draft};
use super::value::is_one_of;
use crate::{KeyValue, Seconds};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepPolicy {
    /// `MpiDefault`, as `--mpi` would give it.
    pub mpi: Option<String>,
    /// `LaunchParameters=use_interactive_step`: `salloc` opens its shell on a node.
    pub interactive_step: bool,
    pub interactive_options: String,
    /// `LaunchParameters=test_exec`: `srun` looks for the program before it asks for anything.
    pub test_exec: bool,
    pub kill_on_bad_exit: bool,
    /// `WaitTime`: how long the other tasks get after the first has ended. Zero is for ever.
    pub wait_time: Seconds,
    pub max_tasks_per_node: u32,
    /// `CR_Pack_Nodes`.
    pub pack_nodes: bool,
    /// `TaskPluginParam`, as `--cpu-bind` would give it: `none`, `cores`, `sockets` or `threads`.
    pub cpu_bind: Option<String>,
    pub verbose_binding: bool,
    /// `OOMKillStep`.
    pub oom_kills_step: bool,
    pub bcast_folder: Option<String>,
    pub srun_prolog: Option<String>,
    pub srun_epilog: Option<String>,
}

impl Default for StepPolicy {
    fn default() -> Self {
        StepPolicy {
            mpi: None,
            interactive_step: false,
            interactive_options: "--interactive --preserve-env --pty $SHELL".into(),
            test_exec: false,
            kill_on_bad_exit: false,
            wait_time: Seconds(0),
            max_tasks_per_node: 512,
            pack_nodes: false,
            cpu_bind: None,
            verbose_binding: false,
            oom_kills_step: false,
            bcast_folder: None,
            srun_prolog: None,
            srun_epilog: None,
        }
    }
}

impl StepPolicy {
    /// Commands read no files, so they take this from what the controller shows of its own.
    pub fn from_settings(settings: &[KeyValue]) -> StepPolicy {
        const KEYS: &str = "MpiDefault LaunchParameters InteractiveStepOptions KillOnBadExit WaitTime MaxTasksPerNode
            SelectTypeParameters TaskPluginParam BcastParameters SrunProlog SrunEpilog";
        let mut draft = Draft::default();
        for KeyValue { key, value } in settings.iter().filter(|setting| is_one_of(&setting.key, KEYS)) {
            if !value.starts_with("(null") {
                keys::apply(keys::cluster::KEYS, &mut draft, key, value.trim_end_matches(" sec"));
            }
        }
        draft.config.steps
    }
}
