//! What a site hides from its users, and the rules that it applies to their jobs.

/// `PrivateData`: what only operators and administrators see in full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrivateData {
    pub accounts: bool,
    pub jobs: bool,
    pub nodes: bool,
    pub partitions: bool,
    pub reservations: bool,
    pub usage: bool,
    pub users: bool,
}

/// One of `JobSubmitPlugins`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubmitRule {
    AllPartitions,
    Lua,
    RequireTimeLimit,
}
