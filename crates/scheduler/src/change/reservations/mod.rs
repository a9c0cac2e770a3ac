//! Creating, changing and deleting reservations.

mod draft;
mod nodes;
mod parts;

use sluice_model::text::licenses;
use sluice_model::{
    Identity, JobState, ListEdit, PartitionConfig, Refusal, RefusalCode, Reservation, ReservationChange,
    ReservationFlag,
};

use super::check_length;
use crate::Scheduler;
use crate::hardware::PartitionId;
use crate::reservations::Reserved;
use crate::reservations::calendar::repeats;
use draft::{Draft, explained};

impl Scheduler {
    pub(super) fn create_reservation(
        &mut self,
        name: Option<String>,
        changes: &[ReservationChange],
    ) -> Result<String, Refusal> {
        let mut draft = Draft::new(Reservation { start: self.now, ..Default::default() }, changes, self.now)?;
        let name = name.unwrap_or_else(|| self.name_for(&draft.reservation));
        check_length(&name)?;
        if self.reservation(&name).is_some() {
            return Err(RefusalCode::DuplicateReservation.into());
        }
        if draft.reservation.end <= self.now {
            return Err(RefusalCode::InvalidTime.because("the reservation would be over already"));
        }
        let named = draft.reservation.nodes.len();
        if draft.replaces_nodes() && (named > 0 || draft.all_nodes) {
            let line = "REPLACE or REPLACE_DOWN flags should be used with the NodeCnt reservation option; \
                        do not specify Nodes";
            return Err(explained(RefusalCode::InvalidNodeName, line));
        }
        self.check_reserved_accounts(changes)?;
        draft.reservation.name = name.clone();
        draft.node_count = draft.node_count.filter(|&count| count > named);
        let names_no_size = named == 0 && draft.node_count.is_none() && !draft.wants_parts();
        draft.all_nodes |= names_no_size && draft.reservation.partition.is_some();
        let reserved = self.place_reservation(draft)?;
        self.check_free(&reserved)?;
        self.check_reserved_licenses(&reserved)?;
        self.save_reservation(reserved.reservation);
        Ok(name)
    }

    /// Its first account, user or group, and a number above those in use.
    fn name_for(&self, reservation: &Reservation) -> String {
        let first = [&reservation.accounts, &reservation.users, &reservation.groups].into_iter().flatten().next();
        let number = |other: &Reserved| other.reservation.name.rsplit_once('_')?.1.parse::<u32>().ok();
        let highest = self.reservations.iter().filter_map(number).max().unwrap_or(0);
        format!("{}_{}", first.map_or("", |name| name.trim_start_matches('-')), u64::from(highest) + 1)
    }

    pub(super) fn update_reservation(&mut self, name: &str, changes: &[ReservationChange]) -> Result<(), Refusal> {
        let old = self.reservation(name).ok_or(RefusalCode::InvalidReservation)?.clone();
        if changes.contains(&ReservationChange::Skip) {
            return self.skip_occurrence(&old.reservation, changes);
        }
        let before = old.as_of(self.now);
        changes.iter().try_for_each(|change| self.check_still_open(&old, change))?;
        self.check_reserved_accounts(changes)?;
        let draft = Draft::new(before.clone(), changes, self.now)?;
        if draft.replaces_nodes() && draft.reservation.has(ReservationFlag::SpecNodes) {
            let line = "Reservation can't be updated with REPLACE or REPLACE_DOWN flags; \
                        they should be updated on a NodeCnt reservation";
            return Err(explained(RefusalCode::NotSupported, line));
        }
        let new = self.place_reservation(draft)?;
        let after = &new.reservation;
        if after.has(ReservationFlag::TimeFloat) != before.has(ReservationFlag::TimeFloat) {
            return Err(RefusalCode::NotSupported.because("TIME_FLOAT is chosen when a reservation is created"));
        }
        let recurs_anew = repeats(after) && (after.flags != before.flags || after.start != before.start);
        if after.start < before.start || after.end > before.end || recurs_anew || !new.nodes.is_subset(&old.nodes) {
            self.check_free(&new)?;
        }
        self.check_reserved_licenses(&new)?;
        let mut users = self.live_jobs().filter(|job| job.request.reservation.as_deref() == Some(name));
        if let Some(job) = users.find(|job| !self.may_enter(&new, &job.owner, job.request.account.as_deref())) {
            return Err(RefusalCode::ReservationInUse.because(format!("job {} would be shut out", job.id)));
        }
        drop(users);
        self.save_reservation(new.reservation);
        Ok(())
    }

    fn check_still_open(&self, old: &Reserved, change: &ReservationChange) -> Result<(), Refusal> {
        use ReservationChange::{AllNodes, CoreCount, Features, NodeCount, Nodes, Start, Tres};
        let of_cores = "Updating core/node TRES not supported for core-based reservations";
        Err(match change {
            Start(_) if old.reservation.start <= self.now && !old.has(ReservationFlag::TimeFloat) => {
                RefusalCode::ReservationStarted.into()
            }
            Features(features) if !features.is_empty() => {
                RefusalCode::NotSupported.because("its nodes were chosen when it was created")
            }
            CoreCount(_) | Tres { .. } => explained(RefusalCode::ReservationOfCores, of_cores),
            AllNodes | NodeCount(_) | Nodes { .. } if !old.is_whole() => {
                explained(RefusalCode::ReservationOfCores, of_cores)
            }
            _ => return Ok(()),
        })
    }

    fn skip_occurrence(&mut self, reservation: &Reservation, changes: &[ReservationChange]) -> Result<(), Refusal> {
        if !repeats(reservation) || changes.len() > 1 {
            return Err(RefusalCode::ReservationNoSkip.because("Skip stands alone, and is for one that repeats"));
        }
        let name = Some(&reservation.name);
        if self.live_jobs().any(|job| job.state != JobState::Pending && job.request.reservation.as_ref() == name) {
            return Err(RefusalCode::ReservationInUse.into());
        }
        self.end_occurrence(reservation);
        Ok(())
    }

    /// A `PART_NODES` reservation has whatever nodes its partition has.
    pub(super) fn follow_partition(&mut self, id: PartitionId) {
        let PartitionConfig { name, nodes, .. } = self.layout.partition(id).clone();
        for Reserved { reservation, .. } in self.reservations.clone().iter() {
            let follows = reservation.has(ReservationFlag::PartNodes) && reservation.partition.as_ref() == Some(&name);
            if follows && reservation.nodes != nodes {
                self.save_reservation(Reservation { nodes: nodes.clone(), ..reservation.clone() });
            }
        }
    }

    pub(super) fn user_may_delete(&self, caller: &Identity, name: &str) -> bool {
        let reserved = self.reservation(name).filter(|reserved| reserved.has(ReservationFlag::UserDelete));
        reserved.is_some_and(|reserved| self.could_use(reserved, caller))
    }

    pub(super) fn delete_reservation(&mut self, name: &str) -> Result<(), Refusal> {
        self.reservation(name).ok_or(RefusalCode::InvalidReservation)?;
        if self.live_jobs().any(|job| job.request.reservation.as_deref() == Some(name)) {
            return Err(RefusalCode::ReservationInUse.into());
        }
        self.remove_reservation(name);
        Ok(())
    }

    /// One that is taken off the list may be gone.
    fn check_reserved_accounts(&self, changes: &[ReservationChange]) -> Result<(), Refusal> {
        let added = changes.iter().flat_map(|change| match change {
            ReservationChange::Accounts { edit: ListEdit::Set | ListEdit::Add, names } => &names[..],
            _ => &[],
        });
        let mut names = added.map(|name| name.trim_start_matches('-')).filter(|_| self.config().enforce.associations);
        match names.find(|name| !self.book().accounts.contains_key(*name)) {
            Some(name) => Err(RefusalCode::InvalidAccount.because(format!("there is no account {name}"))),
            None => Ok(()),
        }
    }

    fn check_reserved_licenses(&self, reserved: &Reserved) -> Result<(), Refusal> {
        let typed = reserved.reservation.licenses.as_deref().unwrap_or_default();
        let rivals = self.clashing(reserved);
        for wanted in licenses::parse(typed).map_err(|error| RefusalCode::InvalidLicense.because(error))? {
            let count =
                |list: &[sluice_model::License]| list.iter().find(|it| it.name == wanted.name).map(|it| it.count);
            let unknown = || RefusalCode::InvalidLicense.because(format!("there is no licence {}", wanted.name));
            let total = count(&self.config().licenses).ok_or_else(unknown)?;
            let left = rivals.iter().filter_map(|other| count(&other.licenses)).fold(total, u64::saturating_sub);
            if wanted.count > left {
                return Err(RefusalCode::InvalidLicense.because(format!("{left} of {} are unreserved", wanted.name)));
            }
        }
        Ok(())
    }
}
