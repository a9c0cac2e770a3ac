//! Eligible jobs, in classes. Jobs that agree in all that decides where they may run are judged once.

mod class;
mod rank;
mod waits;

use imbl::{OrdMap, OrdSet};
use smallvec::SmallVec;
use std::ops::Bound;
use std::sync::Arc;

use crate::Scheduler;
use crate::planning::Want;
pub(crate) use class::{Class, ClassId, ClassKey, Spec};
pub(crate) use rank::{Rank, Seat, Standing};
pub(crate) use waits::{Stint, Waits};

/// What has happened since the last scheduling pass.
#[derive(Clone, Debug, Default)]
pub(crate) struct News {
    /// Nodes or reservations changed, so every barrier is in doubt.
    pub rejudge: bool,
    /// A node is in service, which puts in doubt only the barriers that are about nodes.
    pub node_gained: bool,
    /// Hardware, room under a limit, or a place in the plan came free.
    pub replan: bool,
    /// A job has started. The bookings still stand, but may now lie better elsewhere and so let another job in.
    pub repack: bool,
    pub arrivals: Vec<(Rank, ClassId)>,
}

#[derive(Clone, Default)]
pub(crate) struct Queue {
    /// By the digest of their keys.
    ids: OrdMap<u64, SmallVec<[ClassId; 1]>>,
    pub classes: OrdMap<ClassId, Arc<Class>>,
    members: OrdSet<(ClassId, Seat)>,
    /// The first member of each class.
    pub heads: OrdSet<(Rank, ClassId)>,
    /// The same, with what a pass needs to dismiss most of them without looking them up.
    pub wants: OrdMap<(Rank, ClassId), Want>,
    last_id: ClassId,
    pub news: News,
    /// When time alone may next let a class start.
    pub next_look: Option<sluice_model::Timestamp>,
}

impl Queue {
    pub fn disturb(&mut self) {
        (self.news.rejudge, self.news.replan) = (true, true);
    }

    pub fn find(&self, key: &ClassKey) -> Option<(ClassId, &Class)> {
        self.ids.get(&key.digest())?.iter().map(|&id| (id, &*self.classes[&id])).find(|(_, class)| *class.key == *key)
    }

    pub fn class_mut(&mut self, id: ClassId) -> &mut Class {
        Arc::make_mut(&mut self.classes[&id])
    }

    /// The class goes again with its last member.
    pub fn open(&mut self, class: Class) -> ClassId {
        self.last_id = self.last_id.next();
        self.ids.entry(class.key.digest()).or_default().push(self.last_id);
        self.classes.insert(self.last_id, Arc::new(class));
        self.last_id
    }

    fn close(&mut self, id: ClassId) {
        let Some(digest) = self.classes.remove(&id).map(|class| class.key.digest()) else { return };
        let others: SmallVec<[ClassId; 1]> =
            self.ids.remove(&digest).into_iter().flatten().filter(|&other| other != id).collect();
        self.ids.extend((!others.is_empty()).then_some((digest, others)));
    }

    pub fn members(&self, class: ClassId) -> impl Iterator<Item = Seat> {
        self.members.range((class, Seat::FIRST)..(class.next(), Seat::FIRST)).map(|&(_, seat)| seat)
    }

    pub fn has(&self, class: ClassId, seat: Seat) -> bool {
        self.members.contains(&(class, seat))
    }

    pub fn head(&self, class: ClassId) -> Option<Seat> {
        self.first_from(class, Bound::Included((class, Seat::FIRST)))
    }

    pub fn last(&self, class: ClassId) -> Option<Seat> {
        let last = self.members.get_prev(&(class.next(), Seat::FIRST));
        last.filter(|(found, _)| *found == class).map(|&(_, seat)| seat)
    }

    pub fn after(&self, class: ClassId, seat: Seat) -> Option<Seat> {
        self.first_from(class, Bound::Excluded((class, seat)))
    }

    /// The first member whose age would count, but for a limit.
    pub fn first_ageless(&self, class: ClassId) -> Option<Seat> {
        self.first_from(class, Bound::Included((class, Seat::FIRST_AGELESS))).filter(Seat::is_ageless)
    }

    fn first_from(&self, class: ClassId, from: Bound<(ClassId, Seat)>) -> Option<Seat> {
        let next = self.members.range((from, Bound::Unbounded)).next();
        next.filter(|(found, _)| *found == class).map(|&(_, seat)| seat)
    }
}

impl Scheduler {
    /// Unless the seat is there already.
    pub(crate) fn join_class(&mut self, id: ClassId, seat: Seat) {
        if self.queue.members.insert((id, seat)).is_some() {
            return;
        }
        let class = &self.queue.classes[&id];
        let is_first = class.head.is_none_or(|head| seat < head.seat);
        if !self.queue.news.replan {
            self.queue.news.arrivals.push((self.rank(class, seat), id));
        }
        if is_first {
            self.find_head(id);
        }
    }

    pub(crate) fn leave_class(&mut self, class: ClassId, seat: Seat) {
        self.queue.members.remove(&(class, seat));
        self.find_head(class);
    }

    fn find_head(&mut self, id: ClassId) {
        let Some(class) = self.queue.classes.get(&id) else { return };
        let (old, new) = (class.head, self.queue.head(id).map(|seat| self.rank(class, seat)));
        let want = class.spec.as_ref().map(|spec| spec.want);
        if let Some(old) = old.filter(|&old| Some(old) != new) {
            self.queue.heads.remove(&(old, id));
            self.queue.wants.remove(&(old, id));
        }
        if let Some(new) = new.filter(|&new| Some(new) != old) {
            self.queue.heads.insert((new, id));
            self.queue.wants.extend(want.map(|want| ((new, id), want)));
            self.queue.class_mut(id).head = Some(new);
        }
        if new.is_none() {
            self.queue.close(id);
        }
    }

    /// Priorities have moved. The order within a class never does, so only the heads are ranked again.
    pub(crate) fn rerank(&mut self) {
        self.grant_accrual();
        self.renew_classes(|scheduler, class, job| Class { standing: scheduler.standing(job, class), ..class.clone() });
    }

    /// `renew` is given each class with its first member.
    pub(crate) fn renew_classes(&mut self, renew: impl Fn(&Scheduler, &Class, &sluice_model::Job) -> Class) {
        self.queue.wants.clear();
        for (rank, id) in std::mem::take(&mut self.queue.heads) {
            let Some(job) = self.job(rank.job()) else { continue };
            let class = &self.queue.classes[&id];
            self.queue.classes[&id] =
                Arc::new(Class { head: None, clock: class.clock.clone(), ..renew(self, class, job) });
            self.find_head(id);
        }
        self.queue.disturb();
    }
}
