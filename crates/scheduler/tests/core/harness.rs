//! A cluster in memory: the core, a disk that keeps its writes, and nodes that do as they are told.

use sluice_model::config::Config;
use sluice_model::text::{gres, hostlist};
use sluice_model::*;
use sluice_scheduler::{Applicant, Effect, Scheduler, Stored};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub const START: Timestamp = Timestamp(1_800_000_000);

pub fn minutes(count: u64) -> Seconds {
    Seconds(60 * count)
}

pub fn user(uid: u32) -> Identity {
    let name = format!("user{uid}");
    Identity { uid: Uid(uid), gid: Gid(uid), user: name.clone(), group: name, groups: Vec::new() }
}

/// A submission, written like a command line: `-c 4 -t 30 --mem 1000`.
pub fn submission(options: &str) -> Submission {
    let (mut submission, mut wants) = (Submission::default(), ResourceRequest::default());
    let mut words = options.split_whitespace();
    while let Some(option) = words.next() {
        let request = &mut submission.request;
        match option {
            "-H" => submission.hold = true,
            "--exclusive" => wants.sharing = Sharing::Exclusive,
            "--exclusive=user" => wants.sharing = Sharing::User,
            "--oversubscribe" => wants.sharing = Sharing::Willing,
            "--contiguous" => wants.contiguous = true,
            "--no-requeue" => request.requeue = Some(false),
            _ => {
                let value = words.next().unwrap();
                let number = || value.parse::<u32>().unwrap();
                match option {
                    "-J" => request.name = value.into(),
                    "-p" => request.partitions = value.split(',').map(String::from).collect(),
                    "-t" => request.time_limit = Some(TimeLimit::Minutes(number())),
                    "--time-min" => request.time_min = Some(TimeLimit::Minutes(number())),
                    "--nice" => request.nice = number() as i32,
                    "--begin" => submission.begin = Some(START + minutes(number().into())),
                    "--deadline" => request.deadline = Some(START + minutes(number().into())),
                    "--reservation" => request.reservation = Some(value.into()),
                    "-A" => request.account = Some(value.into()),
                    "-q" => request.qos = Some(value.into()),
                    "-L" => wants.licenses = text::licenses::parse(value).unwrap(),
                    "-a" => submission.array = Some(value.parse().unwrap()),
                    "-d" => submission.dependency = value.parse().unwrap(),
                    "-N" => wants.nodes = Some(NodeRange { min: number(), max: number() }),
                    "-n" => wants.tasks = Some(number()),
                    "-c" => wants.cpus_per_task = Some(number()),
                    "--threads-per-core" => wants.threads_per_core = Some(number()),
                    "--mem" => wants.memory = Some(Memory::PerNode(Mib(number().into()))),
                    "--gres" => wants.gres_per_node = gres::parse(value).unwrap(),
                    "--gpus" => wants.gres_per_job = gres::parse(&format!("gpu:{value}")).unwrap(),
                    "-C" => wants.constraint = Some(value.into()),
                    "--prefer" => wants.prefer = Some(value.into()),
                    "-w" => wants.required_nodes = hostlist::expand(value).unwrap(),
                    _ => panic!("no option {option}"),
                }
            }
        }
    }
    submission.request.resources = Arc::new(wants);
    submission
}

#[derive(Clone)]
pub struct Cluster {
    pub core: Scheduler,
    pub now: Timestamp,
    /// Every attempt of every job, as last written.
    pub records: BTreeMap<RunId, Arc<Job>>,
    nodes: BTreeMap<String, NodeRecord>,
    reservations: BTreeMap<String, Reservation>,
    /// Each run that a node holds, with that node.
    pub runs: BTreeSet<(RunId, String)>,
    pub steps: BTreeMap<StepRef, Arc<Step>>,
    accounts: Vec<AccountEdit>,
    consumption: BTreeMap<Consumer, Consumption>,
    pub launches: Vec<RunId>,
    pub signals: Vec<(Timestamp, Signal)>,
    pub mails: Vec<Mail>,
    pub silent: Vec<String>,
    keys: u64,
}

impl Cluster {
    /// Lines of `slurm.conf`. Memory is counted, by single CPUs, unless they say otherwise.
    pub fn new(conf: &str) -> Self {
        let defaults = "GresTypes=gpu\nSelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=100\nReturnToService=2";
        let config = Arc::new(Config::from_text(&format!("{defaults}\n{conf}")).unwrap());
        let mut cluster = Cluster {
            core: Scheduler::restore(config, SavedState::default(), START),
            now: START,
            records: BTreeMap::new(),
            nodes: BTreeMap::new(),
            reservations: BTreeMap::new(),
            runs: BTreeSet::new(),
            steps: BTreeMap::new(),
            accounts: Vec::new(),
            consumption: BTreeMap::new(),
            launches: Vec::new(),
            signals: Vec::new(),
            mails: Vec::new(),
            silent: Vec::new(),
            keys: 0,
        };
        cluster.greet_all();
        cluster
    }

    fn greet_all(&mut self) {
        for node in &self.core.config().clone().nodes {
            if !self.silent.contains(&node.name) {
                self.hello(&node.name, "first boot");
            }
        }
        self.settle();
    }

    pub fn hello(&mut self, name: &str, incarnation: &str) {
        let node = self.core.config().nodes.iter().find(|node| node.name == name).unwrap();
        let gres = node.gres.iter().map(|g| Gres { name: g.name.clone(), kind: g.kind.clone(), count: g.count });
        let facts = NodeFacts {
            incarnation: incarnation.into(),
            cpus: node.cpus,
            memory: node.memory,
            gres: gres.collect(),
            discovery: node.discovery(),
            ..NodeFacts::default()
        };
        let runs: Vec<RunId> = self.runs.iter().filter(|(_, host)| host == name).map(|(run, _)| *run).collect();
        self.silent.retain(|other| other != name);
        self.core.node_hello(name, facts, &runs, &[], self.now).unwrap();
    }

    /// A new controller, which knows only what was written.
    pub fn restart(&mut self) {
        let latest: BTreeMap<JobId, Job> = self.records.values().map(|job| (job.id, (**job).clone())).collect();
        let saved = SavedState {
            last_job: latest.keys().copied().max().unwrap_or_default(),
            jobs: latest.into_values().collect(),
            steps: self.steps.values().filter(|step| step.ended.is_none()).map(|step| (**step).clone()).collect(),
            accounts: self.accounts.clone(),
            consumption: self.consumption.values().cloned().collect(),
            nodes: self.nodes.values().cloned().collect(),
            reservations: self.reservations.values().cloned().collect(),
        };
        self.core = Scheduler::restore(self.core.config().clone(), saved, self.now);
        let mut ended: Vec<_> = self.records.values().filter(|job| !job.is_live()).collect();
        ended.sort_by_key(|job| job.ended);
        ended.into_iter().for_each(|job| self.core.learn_length(job));
        self.greet_all();
    }

    pub fn settle(&mut self) {
        loop {
            let effects = self.core.settle_promptly(self.now);
            if effects.is_empty() {
                return;
            }
            effects.into_iter().for_each(|effect| self.carry_out(effect));
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Write(Write::Job(job)) => drop(self.records.insert(job.run(), job)),
            Effect::Write(Write::Node(node)) => drop(self.nodes.insert(node.name.clone(), node)),
            Effect::Write(Write::Reservation(r)) => drop(self.reservations.insert(r.name.clone(), *r)),
            Effect::Write(Write::DeleteReservation(name)) => drop(self.reservations.remove(&name)),
            Effect::Write(Write::Step(step)) => drop(self.steps.insert(step.id, step)),
            Effect::Write(Write::Account(edit)) => self.accounts.push(edit),
            Effect::Write(Write::Consumption(used)) => drop(self.consumption.insert(used.consumer.clone(), used)),
            Effect::Prolog(_) | Effect::Epilog(_) => {}
            Effect::Launch(job) => {
                let host = job.allocation.as_ref().unwrap().batch_host().unwrap().to_string();
                if !self.silent.contains(&host) {
                    self.launches.push(job.run());
                    self.runs.insert((job.run(), host));
                }
            }
            Effect::Order { node, .. } if self.silent.contains(&node) => {}
            Effect::Order { node, task: NodeTask::Terminate { run, .. } } => {
                self.report_end(&node, run, ScriptResult::Exited(Exit::Signal(Signal(15))))
            }
            Effect::Order { task: NodeTask::Signal { signal, .. }, .. } => self.signals.push((self.now, signal)),
            Effect::Order { node, task: NodeTask::Forget(run) } => drop(self.runs.remove(&(run, node))),
            Effect::Order { node, task: NodeTask::Join(job) } => drop(self.runs.insert((job.run(), node))),
            Effect::Order { node, task: NodeTask::TerminateStep { step, .. } } => {
                let killed = ScriptEnd::bare(self.now, ScriptResult::Exited(Exit::Signal(Signal(9))));
                self.core.step_ended(&node, step, killed, self.now)
            }
            Effect::Order { .. } => {}
            Effect::Mail(mail) => self.mails.push(mail),
        }
    }

    fn report_end(&mut self, node: &str, run: RunId, result: ScriptResult) {
        self.core.run_ended(node, run, ScriptEnd::bare(self.now, result), self.now);
    }

    pub fn try_submit(&mut self, uid: u32, mut submission: Submission) -> Result<Submitted, Refusal> {
        self.keys += 1;
        if submission.key == SubmitKey(0) {
            submission.key = SubmitKey(self.keys << 32);
        }
        let owner = Arc::new(user(uid));
        let forgotten = self.core.forgotten_targets(&submission.dependency);
        let past = self.records.values().filter(|job| forgotten.contains(&job.array_id())).map(|job| (**job).clone());
        let stored = Stored { past: past.collect(), ..Stored::default() };
        let answer = self.core.submit(
            &Applicant { caller: owner.clone(), owner, favoured: false },
            submission,
            &stored,
            self.now,
        );
        self.settle();
        answer
    }

    pub fn submit(&mut self, options: &str) -> JobId {
        self.try_submit(1001, submission(options)).unwrap().job
    }

    pub fn change(&mut self, uid: u32, change: Change) -> Result<Changed, Refusal> {
        let answer = self.core.change(&user(uid), change, &[], self.now);
        self.settle();
        answer
    }

    /// As root. `job` is written as for `scancel`.
    pub fn act(&mut self, job: impl ToString, action: JobAction) -> Changed {
        let filter = JobFilter { jobs: vec![job.to_string().parse().unwrap()], ..JobFilter::default() };
        self.change(0, Change::Jobs { filter: Box::new(filter), action }).unwrap()
    }

    pub fn set_node(&mut self, name: &str, state: NodeCommand) {
        let changes = vec![NodeChange::State(state), NodeChange::Reason("testing".into())];
        let _ = self.change(0, Change::Nodes { names: vec![name.into()], changes });
    }

    /// For user 1002, from and until so many minutes after the start.
    pub fn reserve(&mut self, nodes: &str, from: u64, until: u64) -> Result<Changed, Refusal> {
        let changes = vec![
            ReservationChange::Start(START + minutes(from)),
            ReservationChange::End(START + minutes(until)),
            ReservationChange::Nodes { edit: ListEdit::Set, names: hostlist::expand(nodes).unwrap() },
            ReservationChange::Users { edit: ListEdit::Set, names: vec![user(1002).user] },
        ];
        self.change(0, Change::CreateReservation { name: Some(format!("from{from}")), changes })
    }

    pub fn subjects(&self) -> Vec<String> {
        self.mails.iter().map(Mail::subject).collect()
    }

    /// The script exits with `status`.
    pub fn finish(&mut self, job: JobId, status: u32) {
        let run = self.job(job).run();
        let node = self.job(job).allocation.as_ref().unwrap().nodes[0].node.clone();
        self.report_end(&node, run, ScriptResult::Exited(Exit::Code(status)));
        self.settle();
    }

    /// Stops at every moment that the core asks to be woken at.
    pub fn wait(&mut self, length: Seconds) {
        let until = self.now + length;
        while self.now < until {
            self.now = self.core.next_wake().unwrap_or(until).clamp(self.now + Seconds(1), until);
            for node in self.core.config().clone().nodes.iter().filter(|node| !self.silent.contains(&node.name)) {
                self.core.node_heartbeat(&node.name, NodeVitals::default(), self.now);
            }
            self.settle();
        }
    }

    pub fn job(&self, id: JobId) -> &Job {
        self.records.values().rfind(|job| job.id == id).unwrap()
    }

    pub fn task(&self, array: JobId, task: u32) -> &Job {
        self.records.values().rfind(|job| job.array_id() == array && job.task() == Some(task)).unwrap()
    }

    pub fn views(&self) -> Vec<JobView> {
        let (caller, filter, forecast) = (user(0), JobFilter::default(), self.core.forecast());
        self.core.job_views(&caller, &filter, true, &forecast).unwrap().collect()
    }

    pub fn view(&self, id: JobId) -> JobView {
        self.views().into_iter().find(|view| view.id == id).unwrap()
    }

    /// The job's nodes if it has any, or else its reason.
    pub fn place(&self, id: JobId) -> String {
        let view = self.view(id);
        if view.state == JobState::Pending { format!("({})", view.reason) } else { view.node_list }
    }

    /// In minutes from the start.
    pub fn planned(&self, id: JobId) -> Option<u64> {
        self.core.forecast().start(id).map(|start| start.since(START).0 / 60)
    }

    pub fn blockers(&self, id: JobId) -> Vec<Blocker> {
        self.core.clone().blockers(id, self.now)
    }
}
