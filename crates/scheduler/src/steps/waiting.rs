//! Steps that were refused, and those among them that wait for their sisters.
//!
//! A waiting `srun` asks again every few seconds. What it asked for is remembered that long, and is not stored.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{
    GPU, Job, NodeShare, Refusal, RefusalCode, Resource, Seconds, Step, StepRef, StepRequest, StepShare, Timestamp,
};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout;
use crate::Scheduler;

/// An `srun` that has not asked again by then is gone.
const REMEMBERED: Seconds = Seconds(12);
/// For each job.
const MOST_REMEMBERED: usize = 32;
const MOST_NAMED: usize = 6;

#[derive(Clone)]
pub(crate) struct WaitingStep {
    pub request: Arc<StepRequest>,
    pub since: Timestamp,
    last_asked: Timestamp,
}

/// One resource of which a job's steps leave another too little, summed over the nodes where that is so.
pub(crate) struct StepShortage {
    pub resource: Resource,
    pub requested: u64,
    pub used: u64,
    pub limit: u64,
    pub nodes: Vec<String>,
    steps: Vec<StepRef>,
}

impl WaitingStep {
    fn is_from(&self, request: &StepRequest) -> bool {
        (self.request.submit_pid, &self.request.submit_host) == (request.submit_pid, &request.submit_host)
    }

    fn is_current(&self, now: Timestamp) -> bool {
        now.since(self.last_asked) <= REMEMBERED
    }
}

impl StepShortage {
    /// `your own step 1.0 holds all the job's memory (4G) on n1, and it needs 4G`
    pub fn words(&self, whose: &str) -> String {
        let named = self.steps.iter().take(MOST_NAMED).join(", ");
        let holders = match self.steps.len() {
            1 => format!("step {named} holds"),
            0..=MOST_NAMED => format!("steps {named} hold"),
            all => format!("steps {named} and {} more hold", all - MOST_NAMED),
        };
        let [requested, used, limit] = [self.requested, self.used, self.limit].map(|n| self.resource.figure(n));
        let part = if self.used < self.limit { format!("{used} of") } else { "all".into() };
        let (noun, nodes) = (self.noun(), hostlist::fold(&self.nodes));
        format!("{whose} {holders} {part} the job's {noun} ({limit} on {nodes}), and the new step needs {requested}")
    }

    pub fn noun(&self) -> String {
        match &self.resource {
            Resource::Memory => "memory".into(),
            Resource::Gres { name, kind } => {
                kind.iter().map(String::as_str).chain([if name == GPU { "GPUs" } else { name }]).join(" ")
            }
            _ => "CPUs".into(),
        }
    }

    pub fn advice(shortages: &[StepShortage]) -> String {
        let options = shortages.iter().map(|shortage| match shortage.resource {
            Resource::Memory => "--mem",
            Resource::Gres { .. } => "--gres",
            _ => "--exact",
        });
        match options.unique().join(" and ") {
            none if none.is_empty() => "srun --overlap lets steps share".into(),
            options => format!("srun --overlap lets steps share, and with {options} each takes only its part"),
        }
    }
}

impl Scheduler {
    /// Puts numbers to the refusal of a step's layout, and remembers a step that is going to wait.
    pub(super) fn turn_step_away(&mut self, job: &Job, request: &StepRequest, refusal: Refusal) -> Refusal {
        if refusal.code != RefusalCode::NodesBusy {
            return if refusal.detail.is_empty() { refusal.code.because(sizes(job, request)) } else { refusal };
        }
        let (now, waiting) = (self.now, self.waiting_steps.entry(job.id).or_default());
        waiting.retain(|step| step.is_current(now));
        if let Some(known) = waiting.iter_mut().find(|step| step.is_from(request)) {
            known.last_asked = now;
        } else if waiting.len() < MOST_REMEMBERED {
            waiting.push(WaitingStep { request: Arc::new(request.clone()), since: now, last_asked: now });
        }
        let shortages = self.step_shortages(job, request);
        let causes = shortages.iter().map(|shortage| shortage.words("your own")).join("; ");
        let causes = if shortages.is_empty() { refusal.detail } else { causes };
        refusal.code.because(format!("{causes}; {}", StepShortage::advice(&shortages)))
    }

    pub(super) fn stop_waiting(&mut self, request: &StepRequest) {
        if let Some(waiting) = self.waiting_steps.get_mut(&request.job) {
            waiting.retain(|step| !step.is_from(request));
        }
    }

    /// The one that has waited longest comes first.
    pub(crate) fn waiting_steps_of(&self, job: &Job) -> Vec<&WaitingStep> {
        self.waiting_steps.get(&job.id).into_iter().flatten().filter(|step| step.is_current(self.now)).collect()
    }

    /// On the nodes that the step would get if it were alone.
    pub(crate) fn step_shortages(&self, job: &Job, request: &StepRequest) -> Vec<StepShortage> {
        let wanted = layout::lay_out(job, request, &[], &self.layout).unwrap_or_default();
        let own = job.allocation.iter().flat_map(|given| &given.nodes);
        let own: BTreeMap<&String, &NodeShare> = own.map(|share| (&share.node, share)).collect();
        let mut held: BTreeMap<&String, Vec<(&Step, &StepShare)>> = BTreeMap::new();
        for step in self.steps_of(job.run()).filter(|step| !step.overlap) {
            for part in step.nodes.iter().filter(|part| part.end.is_none()) {
                held.entry(&part.share.node).or_default().push((&**step, part));
            }
        }
        let shortage = |resource: Resource| {
            let (nodes, steps) = (Vec::new(), Vec::new());
            let mut sum = StepShortage { resource, requested: 0, used: 0, limit: 0, nodes, steps };
            for part in &wanted {
                let (node, resource) = (&part.share.node, &sum.resource);
                let holders = held.get(node).into_iter().flatten().map(|(step, part)| (step.id, kept(part, resource)));
                let holders = holders.filter(|&(_, amount)| amount > 0).collect_vec();
                let used: u64 = holders.iter().map(|(_, amount)| amount).sum();
                let (requested, limit) = (kept(part, resource), amount(own.get(node)?, resource));
                if requested > 0 && used > 0 && used + requested > limit {
                    (sum.requested, sum.used, sum.limit) =
                        (sum.requested + requested, sum.used + used, sum.limit + limit);
                    sum.nodes.push(node.clone());
                    sum.steps.extend(holders.into_iter().map(|(step, _)| step));
                }
            }
            sum.steps.sort();
            sum.steps.dedup();
            (!sum.nodes.is_empty()).then_some(sum)
        };
        let wants = &request.resources;
        let asked = [&wants.gres_per_node, &wants.gres_per_job, &wants.gres_per_task].into_iter().flatten();
        let gres = wanted.iter().flat_map(|part| &part.share.gres).map(|grant| Resource::Gres {
            name: grant.name.clone(),
            kind: grant.kind.clone().filter(|_| asked.clone().any(|gres| gres.kind == grant.kind)),
        });
        [Resource::Cpu, Resource::Memory].into_iter().chain(gres.sorted().dedup()).filter_map(shortage).collect()
    }
}

fn amount(share: &NodeShare, resource: &Resource) -> u64 {
    match resource {
        Resource::Memory => share.memory.0,
        Resource::Gres { name, kind } => {
            let grants =
                share.gres.iter().filter(|grant| grant.name == *name && (kind.is_none() || grant.kind == *kind));
            grants.map(|grant| grant.count).sum()
        }
        _ => share.cpu_ids.len() as u64,
    }
}

/// What a step keeps from the others.
fn kept(part: &StepShare, resource: &Resource) -> u64 {
    if *resource == Resource::Memory && !part.holds_memory { 0 } else { amount(&part.share, resource) }
}

/// What a step asks for, beside what its job has.
fn sizes(job: &Job, request: &StepRequest) -> String {
    let wants = &request.resources;
    let memory = wants.memory.map(|memory| match memory {
        sluice_model::Memory::PerNode(each) => format!("--mem={}", Resource::Memory.figure(each.0)),
        sluice_model::Memory::PerCpu(each) => format!("--mem-per-cpu={}", Resource::Memory.figure(each.0)),
        sluice_model::Memory::PerGpu(each) => format!("--mem-per-gpu={}", Resource::Memory.figure(each.0)),
    });
    let of = |name: &String, kind: &Option<String>| Resource::Gres { name: name.clone(), kind: kind.clone() };
    let gres = [(&wants.gres_per_job, "in all"), (&wants.gres_per_node, "a node"), (&wants.gres_per_task, "a task")];
    let gres = gres.into_iter().flat_map(|(list, each)| list.iter().map(move |gres| (gres, each)));
    let gres = gres.map(|(gres, each)| format!("{} {each}", of(&gres.name, &gres.kind).amount(gres.count)));
    let counts = [("-N", wants.nodes.map(|nodes| nodes.min)), ("-n", wants.tasks), ("-c", wants.cpus_per_task)];
    let counts = counts.into_iter().filter_map(|(option, count)| Some(format!("{option} {}", count?)));
    let asked = counts.chain(memory).chain(gres).join(", ");

    let shares = || job.allocation.iter().flat_map(|given| &given.nodes);
    let gres = shares().flat_map(|share| &share.gres).map(|grant| of(&grant.name, &grant.kind)).sorted().dedup();
    let totals = [Resource::Cpu, Resource::Memory].into_iter().chain(gres).filter_map(|resource| {
        let total: u64 = shares().map(|share| amount(share, &resource)).sum();
        (total > 0).then(|| resource.amount(total))
    });
    let has = format!("job {} has {} on {}", job.id, totals.format(", "), hostlist::fold(shares().map(|s| &s.node)));
    if asked.is_empty() { has } else { format!("the step asks for {asked}, and {has}") }
}
