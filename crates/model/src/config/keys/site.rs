//! The options of `PrivateData` and `JobSubmitPlugins`.

use super::cluster::Draft;
use super::{Key, REMOVED, always, honoured, not_needed};

pub static PRIVATE: &[Key<Draft>] = &[
    always("none"),
    honoured!("accounts account", |d, _| d.config.private_data.accounts = true),
    honoured!("jobs job", |d, _| d.config.private_data.jobs = true),
    honoured!("nodes node", |d, _| d.config.private_data.nodes = true),
    honoured!("partitions partition", |d, _| d.config.private_data.partitions = true),
    honoured!("reservations reservation", |d, _| d.config.private_data.reservations = true),
    honoured!("usage", |d, _| d.config.private_data.usage = true),
    honoured!("users user", |d, _| d.config.private_data.users = true),
    not_needed("events event", "there is no list of events"),
    not_needed("cloud", REMOVED),
];
