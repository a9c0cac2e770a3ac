//! What Slurm's reason for a waiting job means.

use sluice_model::{CauseKind, Hold, Outlook, Reason, Timestamp};
use sluice_scheduler::Opinion;
use strum::IntoEnumIterator;

/// The first row with a part of the words decides. Words that match none are taken for a limit.
const MEANINGS: [(&[&str], CauseKind, Outlook); 11] = [
    (&["Reserved for maintenance", "May be reserved", "Reservation"], CauseKind::Reservation, Outlook::WillStart),
    (&["ReqNodeNotAvail", "NodeDown", "FrontEndDown"], CauseKind::NodeState, Outlook::NeedsAdmin),
    (&["Nodes required", "Resources", "Licenses", "Cleaning", "Prolog"], CauseKind::Resources, Outlook::WillStart),
    (&["Priority"], CauseKind::Priority, Outlook::WillStart),
    (&["PartitionDown", "PartitionInactive"], CauseKind::PartitionState, Outlook::NeedsAdmin),
    (&["DependencyNeverSatisfied"], CauseKind::Dependency, Outlook::Never),
    (&["Dependency"], CauseKind::Dependency, Outlook::WillStart),
    (&["BeginTime"], CauseKind::BeginTime, Outlook::WillStart),
    (&["Held", "held", "Hold"], CauseKind::Hold, Outlook::NeedsYou),
    (&["BadConstraints", "PartitionConfig"], CauseKind::Resources, Outlook::Never),
    (
        &["PerJob", "PerNode", "Partition", "Invalid", "NotAllowed", "not permitted", "QOSMin", "MaxMemPer"],
        CauseKind::Limit,
        Outlook::Never,
    ),
];

/// `Reason::None` for words that are not known here.
pub(crate) fn reason(words: &str) -> Reason {
    let named = |words: &str| Reason::iter().find(|&reason| <&str>::from(reason) == words);
    named(words).or_else(|| named(words.split([',', ':']).next()?)).unwrap_or_default()
}

pub(crate) fn opinion(words: &str, start: Option<Timestamp>) -> Opinion {
    let meaning = MEANINGS.iter().find(|(parts, ..)| parts.iter().any(|part| words.contains(part)));
    let (kind, outlook) = meaning.map_or((CauseKind::Limit, Outlook::WillStart), |&(_, kind, outlook)| (kind, outlook));
    let is_silent = ["", "None", "SchedDefer"].contains(&words);
    Opinion { words: words.into(), reason: reason(words), kind: (!is_silent).then_some(kind), outlook, start }
}

/// Of a job whose priority is zero. Slurm also does that to one that fits no node, which is no hold.
pub(crate) fn hold(words: &str) -> Option<Hold> {
    let all = [Hold::User, Hold::Admin, Hold::Requeued, Hold::MaxRequeue, Hold::LaunchFailed, Hold::ReservationGone];
    let reason = reason(words);
    all.into_iter().find(|hold| hold.reason() == reason).or(words.contains("held").then_some(Hold::Requeued))
}
