//! The simulation's time, and its luck.

use sluice_model::Timestamp;
use std::collections::BTreeMap;
use strum::IntoEnumIterator;

pub type Tick = u64;
pub const SECOND: Tick = 4;
const FIRST_SECOND: i64 = 1_800_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Fault {
    /// Of what was on its way some is lost, and each end notices in its own time.
    BrokenConnection,
    RepeatedMessage,
    LateMessage,
    /// A command hears nothing, and asks again.
    LostReply,
    /// Some nodes reach no controller, perhaps until they are given up on.
    Partition,
    ControllerCrash,
    /// The controller dies when the disk has its writes, before it has told anyone.
    CrashInCommit,
    /// The controller stands still. If that lasts, another takes over, and the first wakes beside it.
    Pause,
    /// The commit reports an error, and may have gone through all the same.
    FailedCommit,
    DaemonCrash,
    SupervisorCrash,
    Reboot,
    /// On the controller or on a node, either way.
    ClockJump,
    /// Nothing survives this or the next two. They are here to show that the checker notices.
    ForgetfulDisk,
    /// A node loses its spool folder, and passes for the same as before.
    UnnoticedWipe,
    EndlessPartition,
}

impl Fault {
    pub fn survivable() -> impl Iterator<Item = Fault> {
        Fault::iter().take_while(|&fault| fault != Fault::ForgetfulDisk)
    }

    /// Every fourth seed has them all. The others have a part, so that a harsh fault does not hide a subtle one.
    pub fn of_seed(seed: u64) -> Vec<Fault> {
        let mut random = fastrand::Rng::with_seed(!seed);
        Fault::survivable().filter(|_| seed.is_multiple_of(4) || random.bool()).collect()
    }

    /// Whether a job may have to start again because of it.
    pub(crate) fn can_cost_an_attempt(self) -> bool {
        use Fault::*;
        !matches!(
            self,
            RepeatedMessage | LostReply | ControllerCrash | CrashInCommit | Pause | FailedCommit | ClockJump
        )
    }
}

pub struct Chance {
    pub now: Tick,
    pub random: fastrand::Rng,
    /// Those that can still happen.
    pub faults: Vec<Fault>,
    pub struck: BTreeMap<Fault, u64>,
}

impl Chance {
    pub fn new(seed: u64, faults: &[Fault]) -> Self {
        Chance { now: 0, random: fastrand::Rng::with_seed(seed), faults: faults.into(), struck: BTreeMap::new() }
    }

    pub fn one_in(&mut self, times: u64) -> bool {
        self.random.u64(..times) == 0
    }

    pub fn strikes(&mut self, fault: Fault, once_in: u64) -> bool {
        let strikes = self.faults.contains(&fault) && self.one_in(once_in);
        if strikes {
            *self.struck.entry(fault).or_default() += 1;
        }
        strikes
    }

    /// A moment within so many seconds. Soon is likelier than late, as races are found there.
    pub fn within(&mut self, seconds: u64) -> Tick {
        let latest = self.random.u64(..=seconds * SECOND);
        self.now + self.random.u64(..=latest)
    }
}

/// What one host takes for the time.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    seconds_ahead: i64,
}

impl Clock {
    pub fn read(self, chance: &Chance) -> Timestamp {
        Timestamp(FIRST_SECOND + (chance.now / SECOND).cast_signed() + self.seconds_ahead)
    }

    pub fn may_jump(&mut self, chance: &mut Chance) {
        if chance.strikes(Fault::ClockJump, 100 * SECOND) {
            self.seconds_ahead = chance.random.i64(-600..=600);
        }
    }
}
