//! From the options in force to what the job asks for.

use itertools::Itertools;
use sluice_model::{
    Condition, Dependency, DependencyKind, JobId, Refusal, RefusalCode, ResourceRequest, Submission, Uid,
};

use super::choices::Choices;
use super::place::Dealing;
use super::table::{Key, Label, Queue, Step};
use super::{agreement, gres, launch, place, shape, values};
use crate::{console::Console, failure::Failure, options::Given, users};

#[derive(Clone, Default)]
pub struct Draft {
    /// Its resources are kept apart, in `resources`, until it is sent.
    pub submission: Submission,
    pub resources: ResourceRequest,
    pub dealing: Option<Dealing>,
    /// For an arbitrary distribution: the host of each task, folded.
    pub task_hosts: Option<String>,
    /// A mistake that Slurm leaves to its controller, and words accordingly.
    pub refusal: Option<Refusal>,
}

impl Draft {
    /// Every value is checked, also one that a later one overrides.
    pub fn of_values(choices: &Choices) -> Result<Self, Failure> {
        let mut draft = Draft::default();
        for given in choices.iter() {
            match given.key {
                Key::Shape(key) => shape::set(&mut draft.resources, key, given)?,
                Key::Place(key) => place::set(&mut draft, key, given)?,
                Key::Queue(key) => draft.set_queueing(key, given)?,
                Key::Label(key) => draft.set_label(key, given)?,
                Key::Script(key) => launch::set(&mut draft.submission.request.launch, key, given)?,
                Key::Gres(_) | Key::Command(_) | Key::Step(_) | Key::Attend(_) => {}
            }
        }
        Ok(draft)
    }

    /// With what the options imply together.
    pub fn new(choices: &Choices, console: &mut Console) -> Result<Self, Failure> {
        let mut draft = Draft::of_values(choices)?;
        place::settle(&mut draft)?;
        shape::settle(&mut draft.resources, choices, console)?;
        gres::settle(&mut draft, choices, console)?;
        // A step's amounts are parts of its job's, and it is for the controller to say whether they fit.
        if !choices.has(Step::JobId) {
            agreement::check(&draft.resources)?;
        }
        draft.settle_lists(choices);
        if let (Some(begin), Some(deadline)) = (draft.submission.begin, draft.submission.request.deadline)
            && begin > deadline
        {
            return Err(Failure::error("Incompatible begin and deadline time specification"));
        }
        launch::inherit(&mut draft.submission.request.launch)?;
        draft.submission.request.origins = choices.origins().into();
        Ok(draft)
    }

    /// The first refusal stands.
    pub fn refuse(&mut self, refusal: Refusal) {
        self.refusal.get_or_insert(refusal);
    }

    fn set_queueing(&mut self, key: Queue, given: &Given<Key>) -> Result<(), Failure> {
        let request = &mut self.submission.request;
        match key {
            Queue::Time => request.time_limit = Some(values::time_limit(given)?),
            Queue::TimeMin => request.time_min = Some(values::time_limit(given)?),
            Queue::Begin => self.submission.begin = Some(values::moment(given)?),
            Queue::Deadline => request.deadline = Some(values::moment(given)?),
            Queue::KillOnInvalidDependency => {
                request.kill_on_invalid_dependency = Some(values::one_of(given, &[("yes", true), ("no", false)])?);
            }
            Queue::Hold => self.submission.hold = true,
            Queue::Nice => request.nice = values::nice(given)?,
            Queue::Priority => self.submission.priority = Some(values::priority(given)?),
            Queue::Requeue => request.requeue = Some(true),
            Queue::NoRequeue => request.requeue = Some(false),
            Queue::NoKill => {
                request.no_kill = values::one_of(given, &[("", true), ("set", true), ("off", false), ("no", false)])?;
            }
            Queue::Signal => request.warning = Some(values::end_warning(given)?),
            Queue::Partition | Queue::Dependency | Queue::Array => {}
        }
        Ok(())
    }

    /// Of these options only the last use is looked at.
    fn settle_lists(&mut self, choices: &Choices) {
        if let Some(names) = choices.word(Queue::Partition) {
            let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
            self.submission.request.partitions = names.unique().map(Into::into).collect();
        }
        if let Some((given, tasks)) = choices.last(Queue::Array).zip(choices.word(Queue::Array)) {
            match tasks.parse() {
                Ok(array) => self.submission.array = Some(array),
                Err(error) => self.refuse(RefusalCode::InvalidArray.because(format!("{}: {error}", given.citation()))),
            }
        }
        if let Some(list) = choices.word(Queue::Dependency) {
            self.submission.dependency = list.parse().unwrap_or_else(|_| unreadable_dependency());
        }
    }

    fn set_label(&mut self, key: Label, given: &Given<Key>) -> Result<(), Failure> {
        let request = &mut self.submission.request;
        let word = Some(given.word()).filter(|word| !word.is_empty());
        match key {
            Label::Name => request.name = given.text(),
            Label::Comment => request.comment = Some(given.text()),
            Label::Extra => request.extra = Some(given.text()),
            Label::Account => request.account = word,
            Label::Qos => request.qos = word,
            Label::Reservation => request.reservation = word,
            Label::WcKey => request.wckey = word,
            Label::MailUser => request.mail_user = word,
            Label::MailType => {
                let invalid = || values::invalid(given, "expected BEGIN, END, FAIL, ALL, NONE or the like");
                let events = values::mail_events(&given.word()).ok_or_else(invalid)?;
                request.mail = request.mail.iter().copied().chain(events).sorted().dedup().collect();
            }
            Label::Uid => self.submission.as_user = Some(for_root(given, users::user_id)?),
            Label::Gid => self.submission.as_group = Some(for_root(given, users::group_id)?),
        }
        Ok(())
    }
}

/// The controller checks this too. Slurm has its own words for it here.
fn for_root<T>(given: &Given<Key>, look_up: fn(&str) -> Option<T>) -> Result<T, Failure> {
    if users::me() != Uid::ROOT {
        let line = format!("{} only permitted by root user", given.name);
        return Err(values::misuse(given, line, "only root may submit for others"));
    }
    look_up(&given.word()).ok_or_else(|| values::invalid(given, "that name is not known on this host"))
}

/// In Slurm a dependency that cannot be read uses up a job id. So this one, on job 0, goes to the controller.
fn unreadable_dependency() -> Dependency {
    let condition = Condition { job: Some(JobId(0)), ..Condition::new(DependencyKind::AfterAny) };
    Dependency { conditions: vec![condition], any: false }
}
