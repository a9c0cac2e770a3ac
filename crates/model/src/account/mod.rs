//! Who may use the cluster, and on what terms: accounts, users, associations and QOS.
//!
//! The names of accounts and QOS are in lower case.

mod book;
mod breach;
mod limit;

use serde::{Deserialize, Serialize};

use crate::{PreemptMode, Resource, Seconds, Timestamp};
pub use book::Book;
pub use breach::*;
pub use limit::*;

/// The account at the top of the tree.
pub const ROOT_ACCOUNT: &str = "root";
/// What a job has where nothing gives it another QOS.
pub const DEFAULT_QOS: &str = "normal";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub name: String,
    pub description: String,
    pub organization: String,
    pub coordinators: Vec<String>,
    pub users_are_coordinators: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AdminLevel {
    #[default]
    None,
    Operator,
    Administrator,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub name: String,
    pub default_account: String,
    pub admin_level: AdminLevel,
    pub wckeys: Vec<String>,
    pub default_wckey: Option<String>,
}

/// Without a user, it is the account's own place in the tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct AssociationKey {
    pub account: String,
    pub user: Option<String>,
    pub partition: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shares {
    Own(u32),
    Parent,
}

impl Default for Shares {
    fn default() -> Self {
        Shares::Own(1)
    }
}

/// Only what was set on it: `Book` adds what it inherits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Association {
    pub id: u32,
    pub key: AssociationKey,
    /// The account above an account. A user lies below the account of their key.
    pub parent: Option<String>,
    pub shares: Shares,
    pub priority: Option<u32>,
    pub limits: Vec<Limit>,
    /// If empty, the list of the level above.
    pub qos: Vec<String>,
    pub qos_added: Vec<String>,
    pub qos_removed: Vec<String>,
    pub default_qos: Option<String>,
    pub expires: Option<Timestamp>,
    pub comment: Option<String>,
}

/// A number that is not below zero, in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Factor(pub u64);

impl Factor {
    pub const ONE: Factor = Factor(1_000_000);

    pub fn get(self) -> f64 {
        self.0 as f64 / Self::ONE.0 as f64
    }

    /// Rounded down.
    pub fn of(self, amount: u64) -> u64 {
        (u128::from(amount) * u128::from(self.0) / u128::from(Self::ONE.0)).try_into().unwrap_or(u64::MAX)
    }
}

impl Default for Factor {
    fn default() -> Self {
        Factor::ONE
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
pub enum QosFlag {
    DenyOnLimit,
    EnforceUsageThreshold,
    NoDecay,
    NoReserve,
    #[strum(to_string = "OverPartQOS")]
    OverPartQos,
    PartitionMaxNodes,
    PartitionMinNodes,
    PartitionTimeLimit,
    Relative,
    RequiresReservation,
    UsageFactorSafe,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Qos {
    pub id: u32,
    pub name: String,
    pub description: String,
    pub priority: u32,
    pub flags: Vec<QosFlag>,
    pub limits: Vec<Limit>,
    /// The QOS whose jobs its own may preempt.
    pub preempts: Vec<String>,
    /// How its own jobs are preempted, if not as the cluster says.
    pub preempt_mode: Option<PreemptMode>,
    /// `PreemptMode=WITHIN`: its jobs may preempt one another.
    pub preempts_within: bool,
    pub grace_time: Seconds,
    pub preempt_exempt_time: Option<Seconds>,
    pub usage_factor: Factor,
    pub usage_threshold: Option<Factor>,
    pub limit_factor: Option<Factor>,
}

impl Qos {
    pub fn has(&self, flag: QosFlag) -> bool {
        self.flags.contains(&flag)
    }
}

/// All the records, as they are stored and sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccountRecords {
    pub accounts: Vec<Account>,
    pub users: Vec<User>,
    pub associations: Vec<Association>,
    pub qos: Vec<Qos>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccountEdit {
    PutAccount(Account),
    PutUser(User),
    PutAssociation(Association),
    PutQos(Qos),
    DeleteAccount(String),
    DeleteUser(String),
    DeleteAssociation(AssociationKey),
    DeleteQos(String),
}

/// Whom jobs are charged to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Consumer {
    /// With everything below it.
    Association(AssociationKey),
    Qos(String),
}

/// Past use, as it has decayed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consumption {
    pub consumer: Consumer,
    pub as_of: Timestamp,
    /// Billing with its fraction, times milliseconds: what fair share goes by.
    #[serde(default)]
    pub raw: u64,
    /// Each resource times the milliseconds for which it was held. `Resource::Time` is the time itself.
    pub amounts: Vec<(Resource, u64)>,
}
