//! `create` and `update ReservationName=...`.

use sluice_model::text::hostlist;
use sluice_model::{Change, ListEdit, RefusalCode, ReservationChange, ReservationFlag, TimeLimit};
use sluice_rpc::ClientError;
use std::{fmt::Display, io::Write};

use super::word::{self, Assignment, Keyword, comma_list};
use super::{Outcome, Session, UPDATE_ERROR, unsupported};
use crate::{failure::Failure, users};

const CREATE_ERROR: &str = "Error creating the reservation";
const NO_BUFFERS: &str = "there are no burst buffers";

#[derive(Clone, Copy)]
enum Key {
    Name,
    Text(fn(String) -> ReservationChange),
    List(fn(ListEdit, Vec<String>) -> ReservationChange),
    Start,
    End,
    Duration,
    Flags,
    Nodes,
    NodeCount,
    CoreCount,
    Tres { per_node: bool },
    MaxStartDelay,
    Skip,
    Unsupported(&'static str),
}

const KEYS: &[Keyword<Key>] = &[
    ("ReservationName", 1, Key::Name),
    ("Accounts", 1, Key::List(|edit, names| ReservationChange::Accounts { edit, names })),
    ("Groups", 1, Key::List(|edit, names| ReservationChange::Groups { edit, names })),
    ("Users", 1, Key::List(|edit, names| ReservationChange::Users { edit, names })),
    ("Comment", 3, Key::Text(ReservationChange::Comment)),
    ("Features", 2, Key::Text(ReservationChange::Features)),
    ("PartitionName", 1, Key::Text(ReservationChange::Partition)),
    ("StartTime", 2, Key::Start),
    ("EndTime", 1, Key::End),
    ("Duration", 1, Key::Duration),
    ("Flags", 2, Key::Flags),
    ("Nodes", 5, Key::Nodes),
    ("NodeCnt", 5, Key::NodeCount),
    ("NodeCount", 5, Key::NodeCount),
    ("TRES", 1, Key::Tres { per_node: false }),
    ("TRESPerNode", 5, Key::Tres { per_node: true }),
    ("BurstBuffer", 2, Key::Unsupported(NO_BUFFERS)),
    ("CoreCnt", 5, Key::CoreCount),
    ("CoreCount", 5, Key::CoreCount),
    ("CPUCnt", 5, Key::CoreCount),
    ("Licenses", 1, Key::Text(ReservationChange::Licenses)),
    ("MaxStartDelay", 2, Key::MaxStartDelay),
    ("Skip", 2, Key::Skip),
];

const FLAGS: &[Keyword<ReservationFlag>] = &[
    ("MAINTENANCE", 3, ReservationFlag::Maint),
    ("OVERLAP", 1, ReservationFlag::Overlap),
    ("IGNORE_JOBS", 1, ReservationFlag::IgnoreJobs),
    ("PART_NODES", 2, ReservationFlag::PartNodes),
    ("NO_HOLD_JOBS_AFTER_END", 1, ReservationFlag::NoHoldJobsAfterEnd),
    ("ANY_NODES", 1, ReservationFlag::AnyNodes),
    ("LICENSE_ONLY", 1, ReservationFlag::AnyNodes),
    ("DAILY", 1, ReservationFlag::Daily),
    ("HOURLY", 1, ReservationFlag::Hourly),
    ("WEEKDAY", 6, ReservationFlag::Weekday),
    ("WEEKEND", 6, ReservationFlag::Weekend),
    ("WEEKLY", 1, ReservationFlag::Weekly),
    ("TIME_FLOAT", 1, ReservationFlag::TimeFloat),
    ("FLEX", 1, ReservationFlag::Flex),
    ("MAGNETIC", 3, ReservationFlag::Magnetic),
    ("PURGE_COMP", 2, ReservationFlag::PurgeComp),
    ("REPLACE", 1, ReservationFlag::Replace),
    ("REPLACE_DOWN", 8, ReservationFlag::ReplaceDown),
    ("STATIC_ALLOC", 1, ReservationFlag::Static),
    ("USER_DELETE", 1, ReservationFlag::UserDelete),
];

#[derive(Debug, PartialEq, Eq)]
struct Request {
    creating: bool,
    name: Option<String>,
    changes: Vec<ReservationChange>,
}

/// Whether the request has a change of this form.
macro_rules! has {
    ($request:expr, $form:pat $(if $guard:expr)?) => {
        $request.changes.iter().any(|change| matches!(change, $form $(if $guard)?))
    };
}

pub fn create(session: &mut Session, args: &[&str]) -> Outcome {
    let request = Request::parse(true, args)?;
    request.check_times()?;
    request.check_contents()?;
    request.check_names()?;
    let nodes_are_named = has!(request, ReservationChange::Nodes { .. } | ReservationChange::AllNodes);
    match session.client.change(Change::CreateReservation { name: request.name, changes: request.changes }) {
        Ok(changed) => Ok(writeln!(session.console, "Reservation created: {}", changed.name.unwrap_or_default())?),
        Err(error) => {
            let lacks_nodes = matches!(&error, ClientError::Refused(refusal)
                if matches!(refusal.code, RefusalCode::NodesBusy | RefusalCode::NodeConfigUnavailable));
            let status = session.report(Err(session.failed(CREATE_ERROR, &error)));
            if lacks_nodes && !nodes_are_named {
                session.inform(
                    "Note, unless nodes are directly requested a reservation must exist in a single partition.\n\
                     If no partition is requested the default partition is assumed.",
                )?;
            }
            Err(Failure::silent(status))
        }
    }
}

pub fn update(session: &mut Session, args: &[&str]) -> Outcome {
    let mut request = Request::parse(false, args)?;
    let name = request.name.take().ok_or_else(|| request.complaint("Reservation must be given"))?;
    request.check_names()?;
    session.change(UPDATE_ERROR, Change::UpdateReservation { name, changes: request.changes })?;
    Ok(writeln!(session.console, "Reservation updated.")?)
}

impl Request {
    fn parse(creating: bool, args: &[&str]) -> Result<Request, Failure> {
        let mut request = Request { creating, name: None, changes: Vec::new() };
        for arg in args {
            match (Assignment::parse(arg), word::look_up(KEYS, arg)) {
                (Some(given), _) => request.take(given)?,
                (None, Some((_, Key::Name))) => {}
                (None, Some((_, Key::Skip))) if !creating => request.changes.push(ReservationChange::Skip),
                (None, Some((name, Key::Unsupported(why)))) => return Err(unsupported(name, why)),
                (None, _) => {
                    let what = format!("Misformatted parameter '{arg}', most options have a parameter after '='");
                    return Err(request.complaint(what));
                }
            }
        }
        Ok(request)
    }

    fn complaint(&self, what: impl Display) -> Failure {
        Failure::error(format_args!("{what}.  No reservation {}.", if self.creating { "created" } else { "update" }))
    }

    fn label(&self) -> &'static str {
        if self.creating { CREATE_ERROR } else { UPDATE_ERROR }
    }

    fn take(&mut self, given: Assignment) -> Outcome {
        let Assignment { word, edit, value, .. } = given;
        let (name, key) =
            word::look_up(KEYS, given.key).ok_or_else(|| self.complaint(format_args!("Unknown parameter {word}")))?;
        if !matches!(key, Key::List(_) | Key::Duration | Key::Flags | Key::Nodes) {
            given.require_plain(name)?;
        }
        let time = |which: &str| {
            word::time(value)
                .map_err(|failure| failure.followed_by(self.complaint(format_args!("Invalid {which} time {word}"))))
        };
        let change = match key {
            Key::Name => {
                self.name = Some(value.to_owned()).filter(|name| !name.is_empty());
                return Ok(());
            }
            Key::Nodes => return self.take_nodes(given),
            Key::Flags => return self.take_flags(given),
            Key::Text(change) => change(value.into()),
            Key::List(change) if self.creating && edit == ListEdit::Remove => {
                change(ListEdit::Set, comma_list(value).iter().map(|name| format!("-{name}")).collect())
            }
            Key::List(change) => change(edit, comma_list(value)),
            Key::Start => ReservationChange::Start(time("start")?),
            Key::End => ReservationChange::End(time("end")?),
            Key::Duration => duration(given).ok_or_else(|| self.complaint(format_args!("Invalid duration {word}")))?,
            Key::NodeCount | Key::CoreCount if value.contains(',') => {
                let name = if matches!(key, Key::NodeCount) { "NodeCnt" } else { "CoreCnt" };
                return Err(Failure::error(format_args!(
                    "Using a comma separated array for {name} is no longer valid."
                )));
            }
            Key::NodeCount => ReservationChange::NodeCount(word::node_count(value)?),
            Key::CoreCount => {
                let count = value.parse().map_err(|_| Failure::error(format_args!("Invalid core count {value}")));
                ReservationChange::CoreCount(count?)
            }
            Key::Tres { per_node } => return self.take_tres(value, per_node),
            Key::MaxStartDelay => {
                let delay = value.parse().map_err(|_| self.complaint(format_args!("Invalid duration {word}")));
                ReservationChange::MaxStartDelay(delay?)
            }
            Key::Skip if self.creating => return Err(self.complaint(format_args!("Unknown parameter {word}"))),
            Key::Skip => ReservationChange::Skip,
            Key::Unsupported(why) => return Err(unsupported(name, why)),
        };
        self.changes.push(change);
        Ok(())
    }

    fn take_nodes(&mut self, given: Assignment) -> Outcome {
        let label = self.label();
        let invalid = |error| Failure::plain(format_args!("{label}: {}", RefusalCode::InvalidNodeName)).note(error);
        for (edit, list) in given.node_edits() {
            self.changes.push(match edit != ListEdit::Remove && list.eq_ignore_ascii_case("ALL") {
                true => ReservationChange::AllNodes,
                false => ReservationChange::Nodes { edit, names: hostlist::expand(list).map_err(invalid)? },
            });
        }
        Ok(())
    }

    fn take_tres(&mut self, list: &str, per_node: bool) -> Outcome {
        let (mut cpus, mut gres, mut licenses, label) = (0, Vec::new(), Vec::new(), self.label());
        for item in comma_list(list) {
            let invalid = || {
                let expected = "expected cpu=N, node=N, gres/NAME[:TYPE]=N or license/NAME=N";
                Failure::plain(format_args!("{label}: {}", RefusalCode::InvalidReservedTres)).note(expected)
            };
            let (kind, rest) = item.split_once(['/', '=']).ok_or_else(invalid)?;
            match kind.to_ascii_lowercase().as_str() {
                "cpu" => cpus = rest.parse().map_err(|_| invalid())?,
                "gres" => gres.push(rest.parse().map_err(|_| invalid())?),
                "node" if !per_node => self.changes.push(ReservationChange::NodeCount(word::node_count(rest)?)),
                "license" if !per_node => licenses.push(rest.replace('=', ":")),
                "bb" => return Err(unsupported(&item, NO_BUFFERS)),
                "mem" => return Err(unsupported(&item, "memory is reserved only with whole nodes")),
                _ => return Err(invalid()),
            }
        }
        self.changes.extend((!licenses.is_empty()).then(|| ReservationChange::Licenses(licenses.join(","))));
        self.changes.extend((cpus > 0 || !gres.is_empty()).then_some(ReservationChange::Tres { cpus, gres, per_node }));
        Ok(())
    }

    /// `Flags=` adds to those that there are.
    fn take_flags(&mut self, given: Assignment) -> Outcome {
        use ReservationFlag::{NoHoldJobsAfterEnd, Overlap, PurgeComp, Replace, ReplaceDown, TimeFloat};
        for item in comma_list(given.value) {
            let (sign, typed) = word::signed(&item);
            let edit = sign.unwrap_or(if given.edit == ListEdit::Remove { ListEdit::Remove } else { ListEdit::Add });
            let shown_sign = [(ListEdit::Add, "+"), (ListEdit::Remove, "-")].into_iter().find(|it| it.0 == given.edit);
            let shown = format!("{}{}", shown_sign.map_or("", |it| it.1), given.value);
            let malformed = || self.complaint(format_args!("Error parsing flags {shown}"));
            let (typed, length) = typed.split_once('=').map_or((typed, None), |(name, length)| (name, Some(length)));
            let (_, flag) = word::look_up(FLAGS, typed).ok_or_else(malformed)?;
            let stays = matches!(flag, Overlap | Replace | ReplaceDown | NoHoldJobsAfterEnd | TimeFloat);
            if stays && edit == ListEdit::Remove || flag == TimeFloat && given.edit == ListEdit::Add && !self.creating {
                return Err(malformed().note("this flag is fixed once a reservation has been created"));
            }
            let idle = length.filter(|_| flag == PurgeComp).map(|length| length.parse().map_err(|_| malformed()));
            self.changes.extend(idle.transpose()?.map(ReservationChange::PurgeAfter));
            self.changes.push(ReservationChange::Flags { edit, flags: vec![flag] });
        }
        Ok(())
    }

    fn check_times(&self) -> Outcome {
        let (mut start, mut end, mut length) = (None, None, None);
        for change in &self.changes {
            match *change {
                ReservationChange::Start(time) => start = Some(time),
                ReservationChange::End(time) => end = Some(time),
                ReservationChange::Duration(limit) => length = Some(limit.planned()),
                _ => {}
            }
        }
        Err(self.complaint(match (start, end, length) {
            (None, _, _) => "A start time must be given",
            (_, None, None) => "An end time or duration must be given",
            (Some(start), Some(end), Some(length)) if start + length != end => {
                "StartTime + Duration does not equal EndTime"
            }
            (Some(start), Some(end), _) if start > end => "Start time cannot be after end time",
            _ => return Ok(()),
        }))
    }

    /// The scheduler looks nobody up, so a mistyped name is caught here. One that is taken off a list may be gone.
    fn check_names(&self) -> Outcome {
        for change in &self.changes {
            let (what, names, exists): (_, _, fn(&str) -> bool) = match change {
                ReservationChange::Users { edit: ListEdit::Set | ListEdit::Add, names } => {
                    ("user", names, |name| users::user_id(name.trim_start_matches('-')).is_some())
                }
                ReservationChange::Groups { edit: ListEdit::Set | ListEdit::Add, names } => {
                    ("group", names, |name| users::group_id(name).is_some())
                }
                _ => continue,
            };
            if let Some(name) = names.iter().find(|name| !exists(name)) {
                let failure = Failure::plain(format_args!("{}: Invalid {what} id", self.label()));
                return Err(failure.note(format_args!("there is no {what} {name}")));
            }
        }
        Ok(())
    }

    fn check_contents(&self) -> Outcome {
        use ReservationChange::{
            Accounts, AllNodes, CoreCount, Flags, Groups, Licenses, NodeCount, Nodes, Partition, Tres, Users,
        };
        let users = has!(self, Users { names, .. } if !names.is_empty());
        let groups = has!(self, Groups { names, .. } if !names.is_empty());
        let some_nodes = has!(self, Nodes { names, .. } if !names.is_empty()) || has!(self, NodeCount(1..));
        let follows_partition = has!(self, Flags { flags, .. } if flags.contains(&ReservationFlag::PartNodes));
        Err(self.complaint(if follows_partition && (some_nodes || !has!(self, Partition(_))) {
            "PART_NODES flag requires specifying a Partition and ALL nodes"
        } else if !some_nodes && !has!(self, AllNodes | Partition(_) | CoreCount(1..) | Tres { .. } | Licenses(_)) {
            "CoreCnt, Nodes, NodeCnt, TRES or Watts must be specified"
        } else if users && groups {
            "Users and Groups are mutually exclusive.  You can have one or the other, but not both"
        } else if !users && !groups && !has!(self, Accounts { names, .. } if !names.is_empty()) {
            "Either Users/Groups and/or Accounts must be specified"
        } else {
            return Ok(());
        }))
    }
}

fn duration(given: Assignment) -> Option<ReservationChange> {
    let length: TimeLimit = given.value.parse().ok()?;
    match given.edit {
        ListEdit::Set => Some(ReservationChange::Duration(length)),
        edit => word::minutes_by(edit, length).map(ReservationChange::DurationBy),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_and_flag_can_be_reached() {
        assert_eq!([word::shadowed(KEYS), word::shadowed(FLAGS)].concat(), [""; 0]);
    }

    #[test]
    fn taking_users_from_a_new_reservation_lets_everyone_else_in() {
        let users = |edit, name: &str| vec![ReservationChange::Users { edit, names: vec![name.into()] }];
        assert_eq!(Request::parse(true, &["res", "users-=a"]).unwrap().changes, users(ListEdit::Set, "-a"));
        assert_eq!(Request::parse(false, &["res=r", "users-=a"]).unwrap().changes, users(ListEdit::Remove, "a"));
    }
}
