//! The site's programs that run around jobs.

use std::path::PathBuf;

use crate::Seconds;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hooks {
    /// Each of these four holds full paths, which may be patterns.
    pub controller_prolog: Vec<String>,
    pub controller_epilog: Vec<String>,
    pub prolog: Vec<String>,
    pub epilog: Vec<String>,
    /// `PrologEpilogTimeout`, for each program.
    pub time_limit: Option<Seconds>,
    /// `PrologFlags=Serial`: a node runs one job's prolog or epilog at a time.
    pub serial: bool,
    /// False for `SchedulerParameters=nohold_on_prolog_fail`.
    pub hold_after_failed_prolog: bool,
    /// `PrologFlags=ForceRequeueOnFail`: even with `--no-requeue`.
    pub requeue_after_failed_prolog: bool,
    pub task_prolog: Option<String>,
    pub task_epilog: Option<String>,
    pub health_check: HealthCheck,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HealthCheck {
    pub program: Option<PathBuf>,
    /// Zero runs it only when a node's daemon starts.
    pub interval: Seconds,
    /// Empty for any state.
    pub states: Vec<CheckedState>,
    /// `CYCLE`: the nodes take turns, rather than all running it at once.
    pub staggered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckedState {
    Any,
    Allocated,
    Mixed,
    Idle,
    IdleAndNotDrained,
}

impl Default for Hooks {
    fn default() -> Self {
        Hooks {
            controller_prolog: Vec::new(),
            controller_epilog: Vec::new(),
            prolog: Vec::new(),
            epilog: Vec::new(),
            time_limit: None,
            serial: false,
            hold_after_failed_prolog: true,
            requeue_after_failed_prolog: false,
            task_prolog: None,
            task_epilog: None,
            health_check: HealthCheck::default(),
        }
    }
}
