//! The options of the keys that enforce accounts, and that preempt.

use super::cluster::Draft;
use super::{Key, always, honoured, not_needed, others_ignored, warned};
use crate::config::value::number;
use crate::config::{Enforcement, PreemptBy, PreemptMode};

type Table = &'static [Key<Draft>];

pub const FEWEST: &str = "no job is preempted that could be spared";

pub static ENFORCE: Table = &[
    always("none no 0"),
    honoured!("associations 1", |d, _| _ = enforced(d)),
    honoured!("limits 2", |d, _| enforced(d).limits = true),
    honoured!("qos", |d, _| enforced(d).qos = true),
    honoured!("safe", |d, _| *enforced(d) = Enforcement { limits: true, safe: true, ..*enforced(d) }),
    honoured!("wckeys", |d, _| enforced(d).wckeys = true),
    honoured!("all", |d, _| {
        d.config.enforce = Enforcement { associations: true, limits: true, qos: true, safe: true, wckeys: true }
    }),
    warned("nojobs nosteps", "jobs and steps are recorded all the same"),
];

/// Every value implies `associations`.
fn enforced(draft: &mut Draft) -> &mut Enforcement {
    draft.config.enforce.associations = true;
    &mut draft.config.enforce
}

pub static PREEMPT_TYPE: Table = &[
    honoured!("preempt/none none", |d, _| d.config.preemption.by = None),
    honoured!("preempt/partition_prio partition_prio", |d, _| d.config.preemption.by = Some(PreemptBy::PartitionTier)),
    honoured!("preempt/qos qos", |d, _| d.config.preemption.by = Some(PreemptBy::Qos)),
];

pub static PREEMPT_MODE: Table = &[
    honoured!("OFF", |d, _| d.config.preemption.mode = PreemptMode::Off),
    honoured!("CANCEL", |d, _| d.config.preemption.mode = PreemptMode::Cancel),
    honoured!("REQUEUE", |d, _| d.config.preemption.mode = PreemptMode::Requeue),
    honoured!("SUSPEND", |d, _| d.config.preemption.mode = PreemptMode::Suspend),
    honoured!("GANG", |d, _| d.config.preemption.gang = true),
    honoured!("WITHIN", |d, _| d.config.preemption.within = true),
];

pub static PREEMPT: Table = &[
    honoured!("min_exempt_priority", |d, text| d.config.preemption.exempt_priority = Some(number(text)?)),
    honoured!("reclaim_licenses", |d, _| d.config.preemption.reclaim_licenses = true),
    honoured!("send_user_signal", |d, _| d.config.preemption.send_user_signal = true),
    honoured!("youngest_first", |d, _| d.config.preemption.youngest_first = true),
    not_needed("reorder_count strict_order", FEWEST),
    warned("suspend_grace_time", "a job is suspended at once"),
    others_ignored(),
];
