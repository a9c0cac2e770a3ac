//! Users and groups, by name and by number. Each call may ask a directory server: keep answers that are needed again.

use nix::unistd::{self, Group, User};
use sluice_model::{Gid, Uid};

pub fn me() -> Uid {
    Uid(unistd::getuid().as_raw())
}

pub fn user_name(uid: Uid) -> Option<String> {
    Some(User::from_uid(uid.0.into()).ok()??.name)
}

pub fn group_name(gid: Gid) -> Option<String> {
    Some(Group::from_gid(gid.0.into()).ok()??.name)
}

/// The user with that name, or else with that number.
pub fn user_id(text: &str) -> Option<Uid> {
    let named = User::from_name(text).ok().flatten().map(|user| Uid(user.uid.as_raw()));
    named.or_else(|| text.parse().ok().map(Uid).filter(|&uid| user_name(uid).is_some()))
}

/// The group with that name, or else with that number.
pub fn group_id(text: &str) -> Option<Gid> {
    let named = Group::from_name(text).ok().flatten().map(|group| Gid(group.gid.as_raw()));
    named.or_else(|| text.parse().ok().map(Gid).filter(|&gid| group_name(gid).is_some()))
}
