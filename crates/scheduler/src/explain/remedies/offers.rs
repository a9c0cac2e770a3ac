//! Remedies that leave the job's size alone: opening its gates, moving it, and clearing its way.

use itertools::Itertools;
use sluice_model::config::PreemptBy;
use sluice_model::text::{gres, hostlist, plain};
use sluice_model::{
    Blocker, Change, Dependency, GPU, Gres, Hold, Job, JobAction, JobChange, JobState, KeyValue, NodeChange,
    NodeCommand, Remedy, Seconds, Start,
};
use std::sync::Arc;

use super::trial::Effect;
use super::{Adviser, Edit, Offer, act, edit, quoted, remedy};
use crate::explain::Dialect;
use crate::explain::chain::{Chain, Snag};

/// Of each kind of alternative, and of the user's own jobs that are in the way.
const MOST_TRIED: usize = 6;

impl Adviser<'_> {
    pub fn gate_offers(&self, chain: &Chain) -> Vec<Offer> {
        let offer = |gate: &Blocker| match gate {
            Blocker::Held(_) => Some(release(self.job, self.explainer.dialect)),
            Blocker::Dependency(_) => {
                let dropped = edit(JobChange::Dependency(Dependency::default()), "Dependency", "", "");
                Some(self.update(vec![dropped], "runs it without waiting for those jobs or their results".into()))
            }
            Blocker::BeginTime { .. } => {
                let now = edit(JobChange::Begin(self.explainer.now()), "StartTime", "", "now");
                Some(self.update(vec![now], "drops its begin time".into()))
            }
            Blocker::ArrayThrottle { limit, .. } => {
                let wider = limit.saturating_mul(2);
                let throttle = edit(JobChange::ArrayThrottle(wider), "ArrayTaskThrottle", "", wider);
                Some(self.update_job(self.throttled(), vec![throttle], format!("lets {wider} tasks run at a time")))
            }
            _ => None,
        };
        let upstream = match &chain.snag {
            Some(Snag::Stuck(other)) if other.hold.is_some() && other.owner.uid == self.job.owner.uid => {
                Some(release(other, self.explainer.dialect))
            }
            _ => None,
        };
        let singly = self.verdict.gates.iter().filter_map(offer).collect_vec();
        let together = singly.iter().cloned().reduce(Offer::then).filter(|_| singly.len() > 1);
        upstream.into_iter().chain(singly).chain(together).collect()
    }

    /// The whole array, unless some of its tasks have ended and would make the command fail.
    fn throttled(&self) -> sluice_model::JobRef {
        let (scheduler, array) = (self.explainer.scheduler, self.job.array_id().into());
        let has_ended = scheduler.named(&array).iter().any(|found| found.job.state.has_ended());
        scheduler.job(self.job.id).filter(|_| has_ended).map_or(array, |record| record.reference())
    }

    pub fn administrator_offers(&self) -> Vec<Offer> {
        let offer = |blocker: &Blocker| {
            let (change, command, text) = match blocker {
                Blocker::NodeState { nodes, .. } => {
                    let names = nodes.iter().map(|node| node.name.clone()).collect_vec();
                    let command = format!("scontrol update NodeName={} State=RESUME", quoted(hostlist::fold(&names)));
                    let changes = vec![NodeChange::State(NodeCommand::Resume)];
                    (Change::Nodes { names, changes }, command, "puts the nodes back into service")
                }
                Blocker::PartitionState { partition, .. } => {
                    let command = format!("scontrol update PartitionName={} State=UP", quoted(partition));
                    let settings = vec![KeyValue { key: "State".into(), value: "UP".into() }];
                    (Change::UpdatePartition { name: partition.clone(), settings }, command, "opens the partition")
                }
                _ => return None,
            };
            Some(Offer { changes: vec![change], command, option: None, by_administrator: true, text: text.into() })
        };
        self.verdict.all().filter_map(offer).collect()
    }

    /// Another GPU type, partition, QOS or account, or fewer demands on the nodes.
    pub fn moving_offers(&self) -> Vec<Offer> {
        let (scheduler, request) = (self.explainer.scheduler, &self.job.request);
        let (book, owner) = (scheduler.book(), &self.job.owner);
        let partitions = scheduler
            .config()
            .partitions
            .iter()
            .filter(|other| !request.partitions.contains(&other.name) && !scheduler.conceals(other, owner));
        let partitions = partitions.map(|other| {
            let change = JobChange::Partitions { names: vec![other.name.clone()] };
            (edit(change, "Partition", "--partition", &other.name), format!("moves it to partition {}", other.name))
        });
        let membership = request
            .account
            .as_ref()
            .and_then(|account| book.membership(&owner.user, account, request.partitions.first()?));
        let qos = membership
            .into_iter()
            .flat_map(|membership| book.allowed_qos(membership))
            .filter(|&name| request.qos.as_deref() != Some(name));
        let qos = qos.map(|name| {
            (
                edit(JobChange::Qos(name.into()), "QOS", "--qos", name),
                format!("moves it to QOS {name}{}", self.risk_in(name)),
            )
        });
        let accounts = book.memberships(&owner.user).map(|membership| &membership.key.account).dedup();
        let accounts = accounts.filter(|&name| request.account.as_ref() != Some(name)).map(|name| {
            (
                edit(JobChange::Account(name.clone()), "Account", "--account", name),
                format!("charges it to account {name}"),
            )
        });
        let wants = &request.resources;
        let loosened = [
            (
                !wants.required_nodes.is_empty(),
                edit(JobChange::RequiredNodes { names: Vec::new() }, "ReqNodeList", "", ""),
                "lets it run on other nodes than those named",
            ),
            (
                wants.constraint.is_some(),
                edit(JobChange::Constraint(String::new()), "Features", "--constraint", ""),
                "lets it run on nodes without the features asked for",
            ),
            (
                request.reservation.is_some(),
                edit(JobChange::Reservation(String::new()), "ReservationName", "", ""),
                "lets it run outside its reservation",
            ),
        ];
        let loosened =
            loosened.into_iter().filter(|(applies, ..)| *applies).map(|(_, edit, text)| (edit, text.to_string()));
        let all = self
            .other_gpu_types()
            .into_iter()
            .chain(partitions.take(MOST_TRIED))
            .chain(qos.take(MOST_TRIED))
            .chain(accounts.take(MOST_TRIED));
        all.chain(loosened).map(|(edit, text)| self.update(vec![edit], text)).collect()
    }

    fn risk_in(&self, qos: &str) -> &'static str {
        let scheduler = self.explainer.scheduler;
        let all = &scheduler.book().qos;
        match scheduler.config().preemption.by {
            Some(PreemptBy::Qos) if all.values().any(|other| other.preempts.iter().any(|prey| prey == qos)) => {
                ", where it can be preempted"
            }
            Some(PreemptBy::Qos) if all.get(qos).is_some_and(|own| !own.preempts.is_empty()) => {
                ", which may preempt others' jobs"
            }
            _ => "",
        }
    }

    fn other_gpu_types(&self) -> Vec<(Edit, String)> {
        let may_change = self.explainer.dialect != Dialect::OldSlurm;
        let Some(asked) = self.gpus().filter(|asked| asked.kind.is_some() && may_change) else { return Vec::new() };
        let pools = self.explainer.scheduler.config().nodes.iter().flat_map(|node| &node.gres);
        let kinds = pools
            .filter(|pool| pool.name == GPU && pool.kind != asked.kind)
            .filter_map(|pool| pool.kind.as_ref())
            .sorted()
            .dedup();
        let offer = |kind: &String| {
            Some((
                self.edit_gpus(Gres { kind: Some(kind.clone()), ..asked.clone() })?,
                format!("runs it on {kind} GPUs instead"),
            ))
        };
        kinds.take(MOST_TRIED).filter_map(offer).collect()
    }

    /// The job's GPUs, if it asks for them in one way and for nothing else with them.
    pub fn gpus(&self) -> Option<&Gres> {
        let wants = &self.job.request.resources;
        let lists = [&wants.gres_per_node, &wants.gres_per_job, &wants.gres_per_task, &wants.gres_per_socket];
        lists.into_iter().flatten().exactly_one().ok().filter(|gres| gres.name == GPU)
    }

    pub fn edit_gpus(&self, gpus: Gres) -> Option<Edit> {
        let wants = &self.job.request.resources;
        let short = gpus.kind.iter().cloned().chain([gpus.count.to_string()]).join(":");
        let (gres, with_option) =
            (vec![gpus], |edit, option| Edit { option: Some(format!("{option}={}", quoted(&short))), ..edit });
        // Slurm 22.05 passes over `gres/`, and every version takes `gres:`.
        let (plain, is_slurm) = (gres::write(&gres), self.explainer.dialect != Dialect::Sluice);
        let prefixed = if is_slurm { format!("gres:{plain}") } else { gres::write_prefixed(&gres) };
        let total = Gres { count: gres[0].count.saturating_mul(self.job.needs.tasks.into()), ..gres[0].clone() };
        match (wants.gres_per_node.len(), wants.gres_per_job.len(), wants.gres_per_task.len()) {
            (1, ..) => Some(edit(JobChange::GresPerNode { gres }, "Gres", "--gres", plain)),
            (_, 1, _) => Some(with_option(edit(JobChange::GresPerJob { gres }, "TresPerJob", "", prefixed), "--gpus")),
            (.., 1) => {
                let mut each = edit(JobChange::GresPerTask { gres }, "TresPerTask", "", prefixed);
                // Slurm 22.05 holds the new number against the total that it worked out from the old one.
                if self.explainer.dialect == Dialect::OldSlurm {
                    each.words += &format!(" TresPerJob={}", quoted(format!("gres:{total}")));
                }
                Some(with_option(each, "--gpus-per-task"))
            }
            _ => None,
        }
    }

    /// Holding the user's own jobs that are ahead, or else cancelling the youngest that are in the way.
    pub fn sacrifice(&self) -> Option<Remedy> {
        let scheduler = self.explainer.scheduler;
        let named = self.answer.causes.iter().flat_map(|cause| &cause.jobs).flat_map(|job| scheduler.named(job));
        let own = named
            .map(|found| found.job)
            .filter(|other| other.owner.uid == self.job.owner.uid && other.id != self.job.id);
        let own = own.filter(|other| !other.state.has_ended()).unique_by(|other| other.id);
        let (waiting, running): (Vec<_>, Vec<_>) = own.partition(|other| other.state == JobState::Pending);
        let running = running
            .into_iter()
            .sorted_by_key(|other| (other.run_time(scheduler.now), !other.id.0))
            .take(MOST_TRIED)
            .collect_vec();
        let holds = (1..=MOST_TRIED).contains(&waiting.len()).then(|| hold(&waiting, self.explainer.dialect));
        let singly = running.iter().map(|&other| self.cancel(&[other]));
        let together = (2..=running.len()).map(|count| self.cancel(&running[..count]));
        let offer =
            holds.into_iter().chain(singly).chain(together).find(|offer| self.effect_of(offer) == Effect::Starts)?;
        Some(remedy(Start::Now, offer))
    }

    fn cancel(&self, jobs: &[&Arc<Job>]) -> Offer {
        let lost = Seconds(jobs.iter().map(|job| job.run_time(self.explainer.now()).0).sum());
        let references = jobs.iter().sorted_by_key(|job| job.id).map(|job| job.reference()).collect_vec();
        let command =
            format!("scancel {}", references.iter().map(|job| quoted(self.explainer.dialect.id(job))).join(" "));
        act(references, JobAction::Cancel, command, format!("loses {} of work", plain::length(lost)))
    }
}

fn release(job: &Job, dialect: Dialect) -> Offer {
    let command = format!("scontrol release {}", quoted(dialect.id(&job.reference())));
    let offer =
        act(vec![job.reference()], JobAction::Release, command, format!("lets job {} be scheduled", job.reference()));
    Offer { by_administrator: job.hold == Some(Hold::Admin), ..offer }
}

fn hold(jobs: &[&Arc<Job>], dialect: Dialect) -> Offer {
    let references = jobs.iter().map(|job| job.reference()).collect_vec();
    let command = format!("scontrol hold {}", quoted(references.iter().map(|job| dialect.id(job)).join(",")));
    let text = "lets it pass your own jobs ahead of it; release them afterwards".into();
    act(references, JobAction::Hold { owner_may_release: true }, command, text)
}
