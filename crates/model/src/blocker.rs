//! What keeps a job from starting, with the numbers behind it.

use itertools::Itertools;
use std::fmt;

use crate::text::{date, hostlist, plain};
use crate::{Breach, Dependency, Factor, Hold, JobId, Measure, Origin, PartitionState, Reason, Resource, Timestamp};

/// One resource of which there is too little, on the nodes that come closest to holding a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortage {
    pub resource: Resource,
    pub requested: u64,
    pub origin: Origin,
    /// What those nodes have in all, and how much of that is in use.
    pub limit: u64,
    pub used: u64,
    pub nodes: Vec<String>,
    /// The jobs that hold it.
    pub jobs: Vec<JobId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessRule {
    RootOnly,
    NoRoot,
    Groups,
    Accounts,
    Qos,
    NeedsReservation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnavailableNode {
    pub name: String,
    /// Down or silent, rather than drained.
    pub down: bool,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocker {
    Held(Hold),
    Dependency(Dependency),
    BeginTime {
        at: Timestamp,
        origin: Origin,
    },
    ArrayThrottle {
        limit: u32,
        running: Vec<JobId>,
    },
    /// The request means nothing under today's configuration: its partition or a feature is gone, say.
    Invalid(String),
    /// The owner has no association for this account and partition, or has had one until `expired`.
    NoMembership {
        account: Option<String>,
        partition: String,
        expired: Option<Timestamp>,
    },
    /// The QOS is gone, is not the association's to use, or is only for jobs in a reservation.
    QosClosed {
        qos: String,
        needs_reservation: bool,
    },
    /// The owner's fair-share factor is below what the QOS wants.
    UsageThreshold {
        qos: String,
        threshold: Factor,
        fair_share: Factor,
    },
    /// A limit of an association or a QOS, or the number of licences.
    Limit(Box<Breach>),
    PartitionState {
        partition: String,
        state: PartitionState,
    },
    NotAllowed {
        partition: String,
        rule: AccessRule,
    },
    /// The request is above the limit, or for a least number of nodes, below it.
    PartitionLimit {
        partition: String,
        resource: Resource,
        limit: u64,
        requested: u64,
        origin: Origin,
    },
    /// The partition could not hold the job even if it were empty.
    TooLarge {
        partition: String,
        shortage: Shortage,
    },
    /// The job could run only with some of these nodes. `specific` if other nodes are left but will not do.
    NodeState {
        nodes: Vec<UnavailableNode>,
        specific: bool,
    },
    /// The job's own reservation has not begun.
    ReservationAhead {
        name: String,
        start: Timestamp,
    },
    /// The job's time limit reaches into a reservation that it may not use.
    Reserved {
        name: String,
        start: Timestamp,
        end: Timestamp,
        maintenance: bool,
    },
    Resources(Shortage),
    /// The hardware is free, and is kept for these jobs.
    Priority {
        ahead: Vec<JobId>,
    },
}

/// Whether waiting can help. Later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Outlook {
    WillStart,
    NeedsYou,
    NeedsAdmin,
    Never,
    Running,
    Ended,
}

impl Blocker {
    /// For a job that lacks only hardware, Slurm's code also depends on its place in the queue.
    pub fn reason(&self) -> Reason {
        match self {
            Blocker::Held(hold) => hold.reason(),
            Blocker::Dependency(dependency) if dependency.has_failed() => Reason::DependencyNeverSatisfied,
            Blocker::Dependency(_) => Reason::Dependency,
            Blocker::BeginTime { .. } => Reason::BeginTime,
            Blocker::ArrayThrottle { .. } => Reason::JobArrayTaskLimit,
            Blocker::Invalid(_) => Reason::BadConstraints,
            Blocker::NoMembership { .. } => Reason::InvalidAccount,
            Blocker::QosClosed { .. } => Reason::InvalidQos,
            Blocker::UsageThreshold { .. } => Reason::QosUsageThreshold,
            Blocker::Limit(breach) => breach.reason(),
            Blocker::PartitionState { state: PartitionState::Inactive, .. } => Reason::PartitionInactive,
            Blocker::PartitionState { .. } => Reason::PartitionDown,
            Blocker::NotAllowed { rule: AccessRule::Accounts, .. } => Reason::AccountNotAllowed,
            Blocker::NotAllowed { rule: AccessRule::Qos, .. } => Reason::QosNotAllowed,
            Blocker::NotAllowed { .. } | Blocker::TooLarge { .. } => Reason::PartitionConfig,
            Blocker::PartitionLimit { resource: Resource::Time, .. } => Reason::PartitionTimeLimit,
            Blocker::PartitionLimit { resource: Resource::Memory, .. } => Reason::MaxMemPerLimit,
            Blocker::PartitionLimit { .. } => Reason::PartitionNodeLimit,
            Blocker::NodeState { specific: false, .. } => Reason::NodesUnavailable,
            Blocker::NodeState { nodes, .. } if nodes.iter().any(|node| node.down) => Reason::ReqNodeNotAvail,
            Blocker::ReservationAhead { .. } => Reason::Reservation,
            Blocker::Reserved { maintenance: true, .. } => Reason::ReservedForMaintenance,
            Blocker::NodeState { .. } | Blocker::Reserved { .. } => Reason::ReservedForOthers,
            Blocker::Resources(_) => Reason::Resources,
            Blocker::Priority { .. } => Reason::Priority,
        }
    }

    pub fn outlook(&self) -> Outlook {
        match self {
            Blocker::Held(Hold::Admin | Hold::MaxRequeue)
            | Blocker::PartitionState { .. }
            | Blocker::NodeState { .. } => Outlook::NeedsAdmin,
            Blocker::Held(_) => Outlook::NeedsYou,
            Blocker::Dependency(dependency) if dependency.has_failed() => Outlook::Never,
            Blocker::Limit(breach) if breach.is_lasting() => Outlook::Never,
            // A budget comes back only as use decays or is reset.
            Blocker::Limit(breach) if breach.kind.measure() == Measure::Consumed => Outlook::NeedsAdmin,
            Blocker::Invalid(_)
            | Blocker::NoMembership { .. }
            | Blocker::QosClosed { .. }
            | Blocker::NotAllowed { .. }
            | Blocker::PartitionLimit { .. }
            | Blocker::TooLarge { .. } => Outlook::Never,
            Blocker::Dependency(_)
            | Blocker::BeginTime { .. }
            | Blocker::ArrayThrottle { .. }
            | Blocker::UsageThreshold { .. }
            | Blocker::Limit(_)
            | Blocker::ReservationAhead { .. }
            | Blocker::Reserved { .. }
            | Blocker::Resources(_)
            | Blocker::Priority { .. } => Outlook::WillStart,
        }
    }
}

impl Hold {
    pub fn reason(self) -> Reason {
        match self {
            Hold::User => Reason::JobHeldUser,
            Hold::Admin => Reason::JobHeldAdmin,
            Hold::Requeued | Hold::SpecialExit => Reason::RequeuedHeld,
            Hold::MaxRequeue => Reason::JobHoldMaxRequeue,
            Hold::LaunchFailed => Reason::LaunchFailedHeld,
            Hold::ReservationGone => Reason::ReservationDeleted,
        }
    }

    fn cause(self) -> &'static str {
        match self {
            Hold::User => "on its owner's behalf",
            Hold::Admin => "by an administrator",
            Hold::Requeued | Hold::SpecialExit => "since it was requeued",
            Hold::MaxRequeue => "since it was requeued too often",
            Hold::LaunchFailed => "since a node could not start it",
            Hold::ReservationGone => "since its reservation is gone",
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::CommandLine => write!(f, "from the command line"),
            Origin::ScriptLine(line) => write!(f, "from line {line} of the script"),
            Origin::Variable(name) => write!(f, "from ${name}"),
            Origin::Update(_) => write!(f, "set with scontrol update"),
            Origin::PartitionDefault(key) => write!(f, "by the partition's {key}"),
            Origin::ClusterDefault(key) => write!(f, "by the cluster's {key}"),
            Origin::SiteRule => write!(f, "by the site's submission rules"),
            Origin::Membership => write!(f, "as the default of your account"),
            Origin::Limit(limit) => write!(f, "inherited from {limit}"),
            Origin::BuiltIn => write!(f, "by default"),
            Origin::Slurm => write!(f, "as Slurm has it"),
        }
    }
}

impl fmt::Display for AccessRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            AccessRule::RootOnly => "is for root alone",
            AccessRule::NoRoot => "is closed to root",
            AccessRule::Groups => "is closed to your groups",
            AccessRule::Accounts => "is closed to this account",
            AccessRule::Qos => "is closed to this QOS",
            AccessRule::NeedsReservation => "takes only jobs that name a reservation",
        })
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs = |short: &Shortage| format!("needs {} ({})", short.resource.amount(short.requested), short.origin);
        match self {
            Blocker::Held(hold) => write!(f, "it is held {}", hold.cause()),
            Blocker::Dependency(dependency) => write!(f, "it depends on {dependency}"),
            Blocker::BeginTime { at, origin } => write!(f, "it may begin at {} ({origin})", date::write_standard(*at)),
            Blocker::ArrayThrottle { limit, .. } => {
                write!(f, "its array runs at most {} at a time", plain::count(*limit as usize, "task"))
            }
            Blocker::Invalid(why) => f.write_str(why),
            Blocker::NoMembership { account: None, .. } => f.write_str("you belong to no account"),
            Blocker::NoMembership { account: Some(account), expired: Some(time), .. } => {
                write!(f, "your membership of account {account} expired at {}", date::write_standard(*time))
            }
            Blocker::NoMembership { account: Some(account), partition, .. } => {
                write!(f, "you may not use account {account} in partition {partition}")
            }
            Blocker::QosClosed { qos, needs_reservation: true } => {
                write!(f, "QOS {qos} takes only jobs that name a reservation")
            }
            Blocker::QosClosed { qos, .. } => write!(f, "you may not use QOS {qos} with this account"),
            Blocker::UsageThreshold { qos, threshold, fair_share } => {
                let (threshold, fair_share) = (threshold.get(), fair_share.get());
                write!(f, "QOS {qos} wants a fair-share factor of {threshold}, and yours is {fair_share:.3}")
            }
            Blocker::Limit(breach) => breach.fmt(f),
            Blocker::PartitionState { partition, state } => write!(f, "partition {partition} is {state}"),
            Blocker::NotAllowed { partition, rule } => write!(f, "partition {partition} {rule}"),
            Blocker::PartitionLimit { partition, resource, limit, requested, origin } => {
                let bound = if requested > limit { "allows at most" } else { "wants at least" };
                let (requested, limit) = (resource.amount(*requested), resource.amount(*limit));
                write!(f, "it asks for {requested} ({origin}), and partition {partition} {bound} {limit}")
            }
            Blocker::TooLarge { partition, shortage } => {
                let most = shortage.resource.amount(shortage.limit);
                write!(f, "it {}, and the best that partition {partition} has for it is {most}", needs(shortage))
            }
            Blocker::NodeState { nodes, .. } => {
                write!(f, "it needs nodes that are out of service: {}", hostlist::fold(nodes.iter().map(|n| &n.name)))
            }
            Blocker::ReservationAhead { name, start } => {
                write!(f, "its reservation {name} begins at {}", date::write_standard(*start))
            }
            Blocker::Reserved { name, start, .. } => {
                write!(f, "it would run into reservation {name}, from {}", date::write_standard(*start))
            }
            Blocker::Resources(short) => {
                let free = short.resource.amount(short.limit.saturating_sub(short.used));
                write!(f, "it {}, with {free} free on {}", needs(short), hostlist::fold(&short.nodes))
            }
            Blocker::Priority { ahead } => write!(f, "the hardware is kept for job {}", ahead.iter().format(", ")),
        }
    }
}
