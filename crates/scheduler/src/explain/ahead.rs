//! Who is ahead of a job, and on what grounds.

use itertools::Itertools;
use sluice_model::text::plain;
use sluice_model::{Cause, CauseKind, Job, JobId, PriorityFactor, Reason};

use super::{Explainer, MOST_JOBS, cause};
use crate::limits::Against;

impl Explainer<'_> {
    /// The jobs that get the same nodes first. Those that wait for a limit are in nobody's way.
    pub(super) fn jobs_ahead(&self, job: &Job, choice: usize) -> Option<Cause> {
        let (scheduler, queue) = (self.scheduler, &self.scheduler.queue);
        let (ours, spec) = (scheduler.rank_of(job, choice), scheduler.class_of(job, choice).spec?);
        let rivals = queue.heads.iter().take_while(|(head, _)| *head < ours).filter(|(_, class)| {
            let class = &queue.classes[class];
            class.spec.as_ref().filter(|_| class.barrier.is_none()).is_some_and(|theirs| {
                let shares_nodes = !theirs.demand.candidates.is_disjoint(&spec.demand.candidates);
                (shares_nodes || theirs.demand.partition == spec.demand.partition)
                    && scheduler.excesses(theirs, theirs.least_size(), Against::PresentUse).next().is_none()
            })
        });
        let members = rivals.map(|&(head, class)| {
            let seats = std::iter::successors(Some(head.seat), move |&seat| queue.after(class, seat));
            seats.map(move |seat| scheduler.rank(&queue.classes[&class], seat)).take_while(move |&rank| rank < ours)
        });
        let ahead: Vec<JobId> =
            members.kmerge().map(|rank| rank.job()).filter(|&id| id != job.id).unique().take(MOST_JOBS).collect();
        let at_least = if ahead.len() == MOST_JOBS { "At least " } else { "" };
        let verb = if ahead.len() == 1 { "is" } else { "are" };
        let title = format!("{at_least}{} {verb} ahead of it", plain::count(ahead.len(), "job"));
        let mut behind = Cause { reason: Reason::Priority, ..cause(CauseKind::Priority, title, "") };
        self.list_jobs(&mut behind, &ahead);
        behind.text = self.comparison(job, choice, scheduler.job(*ahead.first()?)?).join("\n");
        Some(behind)
    }

    pub(super) fn add_comparison(&self, cause: &mut Cause, job: &Job, choice: usize) {
        let first = cause
            .jobs
            .first()
            .and_then(|first| self.scheduler.named(first).into_iter().find(|found| found.job.allocation.is_none()));
        let lines = first.into_iter().flat_map(|first| self.comparison(job, choice, first.job));
        cause.text = [cause.text.clone()].into_iter().chain(lines).join("\n");
    }

    /// Why `other` goes first.
    fn comparison(&self, job: &Job, choice: usize, other: &Job) -> Vec<String> {
        let scheduler = self.scheduler;
        let their_choice =
            (0..other.request.partitions.len()).min_by_key(|&choice| scheduler.rank_of(other, choice)).unwrap_or(0);
        let (ours, theirs) = (scheduler.rank_of(job, choice), scheduler.rank_of(other, their_choice));
        let partitions = [&job.request.partitions[choice], &other.request.partitions[their_choice]];
        let first = format!("{} goes first", self.mention(other.id));
        let said = |grounds: String| vec![plain::sentence(format_args!("{first} {grounds}"))];
        if let Some(grounds) = theirs.precedence_over(&ours) {
            return said(format!("whatever the priorities, as {grounds}"));
        }
        let priorities = format!("with priority {} against {}", theirs.priority(), ours.priority());
        if other.priority_fixed || job.priority_fixed {
            return said(format!("{priorities}, one of which was set by hand"));
        } else if other.request.nice < job.request.nice && !scheduler.is_multifactor() {
            return said(format!("as this job has a nice value of {}", job.request.nice));
        } else if !scheduler.is_multifactor() || theirs.priority() == ours.priority() {
            return said("as it came earlier".into());
        }
        let factors = [(job, partitions[0]), (other, partitions[1])]
            .map(|(job, partition)| scheduler.priority_factors(job, partition));
        // Factors that were worked out here say why Slurm's priorities differ only if they come close to those.
        let leeway = theirs.priority().abs_diff(ours.priority()) / 4;
        let is_off =
            factors.iter().zip([ours, theirs]).any(|(sum, given)| sum.priority.abs_diff(given.priority()) > leeway);
        if scheduler.observed.is_some() && is_off {
            return said(format!("{priorities} (sprio -j {},{} shows the factors)", other.id, job.id));
        }
        let [our_terms, their_terms] = factors.map(|each| each.terms);
        let gaps =
            our_terms.iter().zip(&their_terms).map(|(ours, theirs)| (theirs.points() - ours.points(), ours, theirs));
        let by_hand =
            f64::from(other.request.site_factor) - f64::from(other.request.nice) - f64::from(job.request.site_factor)
                + f64::from(job.request.nice);
        let Some((_, ours, theirs)) = gaps.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(gap, ..)| *gap > by_hand) else {
            return said(format!("{priorities}, by their nice values and site factors"));
        };
        let mut lines = said(format!(
            "{priorities}, mostly for {}: {:.0} points against {:.0}",
            factor_name(&ours.factor),
            theirs.points(),
            ours.points()
        ));
        if ours.factor == PriorityFactor::FairShare {
            lines.extend(self.deciding_shares([(job, partitions[0]), (other, partitions[1])]));
        }
        lines
    }

    fn deciding_shares(&self, jobs: [(&Job, &str); 2]) -> Vec<String> {
        let Some([ours, theirs]) = self.scheduler.deciding_level(jobs) else { return Vec::new() };
        let standing = |level: &sluice_model::ShareView| {
            let who =
                level.key.user.as_ref().map_or(format!("account {}", level.key.account), |user| format!("user {user}"));
            format!(
                "{who} is due {:.0}% and has lately used {:.0}%",
                100.0 * level.fair_share.shares,
                100.0 * level.fair_share.effective_usage
            )
        };
        let is_private = self.scheduler.config().private_data.usage && !self.scheduler.sees_everything(self.caller);
        let mut lines = vec![match is_private {
            true => format!("Among its peers, your {}.", standing(&ours)),
            false => format!("Among their peers, your {}, while {}.", standing(&ours), standing(&theirs)),
        }];
        if ours.key.user.is_none() {
            lines.push("That is decided between the accounts, however little you have used yourself.".into());
        }
        lines
    }
}

fn factor_name(factor: &PriorityFactor) -> String {
    match factor {
        PriorityFactor::Age => "having waited longer".into(),
        PriorityFactor::Association => "its account's priority".into(),
        PriorityFactor::FairShare => "fair share".into(),
        PriorityFactor::JobSize => "its size".into(),
        PriorityFactor::Partition => "its partition".into(),
        PriorityFactor::Qos => "its QOS".into(),
        PriorityFactor::Tres(resource) => format!("its {resource}"),
    }
}
