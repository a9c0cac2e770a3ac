//! The real core behind a real socket, with nothing on disk, so that each input can start from the same state.

use sluice_model::config::Config;
use sluice_model::*;
use sluice_rpc::{LocalSocket, Service};
use sluice_scheduler::{Applicant, Dialect, Explainer, Past, Scheduler, Stored};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use tokio::sync::mpsc;

pub const START: Timestamp = Timestamp(1_800_000_000);
pub const SOCKET: &str = "/controller.sock";
/// For one input. Commands that wait for something end with the refusal of the next.
const CALLS: u32 = 40;

const CONFIGURATION: &str = "ClusterName=fuzz GresTypes=gpu,shard Licenses=matlab:4 DefMemPerCPU=500
SelectTypeParameters=CR_Core_Memory PriorityType=priority/multifactor PriorityWeightFairshare=1000 PriorityWeightAge=100
AccountingStorageType=accounting_storage/slurmdbd AccountingStorageTRES=gres/gpu,gres/gpu:a100,license/matlab
AccountingStorageEnforce=limits,qos PreemptType=preempt/qos PreemptMode=REQUEUE
NodeName=n[1-3] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16000 Features=intel
NodeName=g1 CPUs=16 RealMemory=64000 Features=amd Gres=gpu:a100:4
PartitionName=fast Nodes=n[1-3] Default=YES MaxTime=1-0 DefaultTime=60
PartitionName=gpu Nodes=g1,n3";

pub struct Cluster(Mutex<(Scheduler, u32)>);

impl Cluster {
    pub fn serve() -> Arc<Cluster> {
        let config = Arc::new(Config::from_text(CONFIGURATION).unwrap());
        let mut core = Scheduler::restore(config.clone(), SavedState::default(), START);
        for node in &config.nodes {
            let gres = node.gres.iter().map(|g| Gres { name: g.name.clone(), kind: g.kind.clone(), count: g.count });
            let facts = NodeFacts { cpus: node.cpus, memory: node.memory, gres: gres.collect(), ..Default::default() };
            core.node_hello(&node.name, facts, &[], &[], START).unwrap();
        }
        let cluster = Arc::new(Cluster(Mutex::new((core, u32::MAX))));
        let served = sluice_rpc::serve_local(LocalSocket::bind(SOCKET.as_ref()).unwrap(), cluster.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || runtime.block_on(served));
        cluster
    }

    pub fn state(&self) -> Scheduler {
        self.0.lock().unwrap().0.clone()
    }

    pub fn return_to(&self, state: &Scheduler) {
        *self.0.lock().unwrap() = (state.clone(), CALLS);
    }

    /// Explains and forecasts what an input has left in the queue, as the controller would.
    pub fn look_ahead(&self, since: &Scheduler) {
        let (core, caller) = (self.state(), Identity::default());
        if core.last_job_id() > since.last_job_id() {
            let (scheduler, forecast, dialect) = (&core, &core.forecast(), Dialect::Sluice);
            let explainer =
                Explainer { scheduler, caller: &caller, forecast, past: self, dialect, with_remedies: true };
            let _ = explainer.explain(&core.last_job_id().into());
        }
    }

    fn with_core<T>(&self, work: impl FnOnce(&mut Scheduler) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let (core, calls_left) = &mut *self.0.lock().unwrap();
        *calls_left = calls_left.checked_sub(1).ok_or(RefusalCode::NotSupported)?;
        let settled = AssertUnwindSafe(|| {
            let outcome = work(core);
            core.settle(START);
            outcome
        });
        catch_unwind(settled).map_err(|_| RefusalCode::NotSupported).inspect_err(|_| *calls_left = 0)?
    }
}

fn answer(core: &Scheduler, caller: &Identity, query: Query) -> Result<Answer, Refusal> {
    Ok(match query {
        Query::Jobs { filter, with_records, .. } => {
            let mut table = JobTable::default();
            core.job_views(caller, &filter, with_records, &Default::default())?.for_each(|view| table.push(view));
            Answer::JobTable(table)
        }
        Query::History(filter) => Answer::History {
            jobs: core.known_jobs().filter(|job| filter.admits(job)).map(|job| (**job).clone()).collect(),
        },
        Query::Steps(filter) => Answer::Steps { steps: core.steps_in(&filter).cloned().collect() },
        Query::Priorities(filter) => Answer::Priorities { jobs: core.job_priorities(caller, &filter).collect() },
        Query::Shares => Answer::Shares { associations: core.share_views(caller) },
        Query::Cluster => Answer::Cluster(core.cluster_view(caller)),
        Query::Accounts => core.account_records_for(caller),
        Query::Settings => Answer::Settings { settings: core.config().settings(), started: START },
        _ => return Err(RefusalCode::NotSupported.into()),
    })
}

impl Service for Cluster {
    async fn submit(&self, caller: Identity, submission: Submission) -> Result<Submitted, Refusal> {
        let applicant = Applicant { owner: caller.clone().into(), caller: caller.into(), favoured: false };
        self.with_core(|core| core.submit(&applicant, submission, &Stored::default(), START))
    }

    async fn change(&self, caller: Identity, change: Change) -> Result<Changed, Refusal> {
        self.with_core(|core| core.change(&caller, change, &[], START))
    }

    async fn query(&self, caller: Identity, query: Query) -> Result<mpsc::Receiver<Result<Answer, Refusal>>, Refusal> {
        let (answers, receiver) = mpsc::channel(1);
        let _ = answers.try_send(self.with_core(|core| answer(core, &caller, query)));
        Ok(receiver)
    }

    async fn attach(&self, _: mpsc::Receiver<Report>) -> mpsc::UnboundedReceiver<Order> {
        mpsc::unbounded_channel().1
    }
}

impl Past for Cluster {
    fn runs(&self, _: JobId) -> Vec<Job> {
        Vec::new()
    }

    fn steps(&self, _: RunId) -> Vec<Step> {
        Vec::new()
    }

    fn habit(&self, _: &Job) -> Option<Habit> {
        None
    }

    fn user_name(&self, _: Uid) -> Option<String> {
        None
    }
}
