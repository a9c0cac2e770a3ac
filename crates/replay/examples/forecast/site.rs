//! The cluster that the workload is put to: its configuration, its accounts, and how an order is submitted there.

use sluice_model::config::Config;
use sluice_model::{
    Account, AccountEdit, Association, AssociationKey, Book, DEFAULT_QOS, GPU, Gid, Gres, Identity, JobId, Limit,
    LimitKind, NodeRange, Qos, Resource, ResourceRequest, Submission, Uid, User,
};
use sluice_replay::workload::Order;
use sluice_scheduler::Applicant;
use std::error::Error;
use std::sync::Arc;

pub const USERS: u32 = 40;
pub const GPUS: u32 = NODES * GPUS_OF_A_NODE;
const NODES: u32 = 8;
const GPUS_OF_A_NODE: u32 = 8;
const GROUPS: u32 = 8;
const CPUS_OF_A_GPU: u32 = 8;
const MOST_GPUS_OF_A_USER: u64 = 32;

/// Without fair share, jobs go in order of submission.
pub fn config(fair_share: bool) -> Result<Config, Box<dyn Error>> {
    let weights = if fair_share { "PriorityWeightFairshare=10000\nPriorityWeightAge=5000" } else { "" };
    let cpus = CPUS_OF_A_GPU * GPUS_OF_A_NODE;
    let text = format!(
        "GresTypes=gpu\nSelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=7000\n{weights}\n\
         AccountingStorageEnforce=limits,qos\nAccountingStorageTRES=gres/gpu\n\
         NodeName=g[1-{NODES}] CPUs={cpus} RealMemory=500000 Gres=gpu:{GPUS_OF_A_NODE}\n\
         PartitionName=gpu Nodes=ALL Default=YES"
    );
    Ok(Config::from_text(&text)?)
}

fn identity(user: u32) -> Identity {
    let (name, id) = (format!("user{user}"), 1000 + user);
    Identity { uid: Uid(id), gid: Gid(id), user: name.clone(), group: name, groups: Vec::new() }
}

/// Groups of equal shares, and one limit for each user.
pub fn accounts() -> Vec<AccountEdit> {
    let key = |group: u32, user| AssociationKey { account: format!("group{group}"), user, partition: None };
    let resource = Resource::Gres { name: GPU.into(), kind: None };
    let limits = vec![Limit { kind: LimitKind::MaxTresPerUser, resource, value: MOST_GPUS_OF_A_USER }];
    let mut edits = vec![AccountEdit::PutQos(Qos { limits, ..Book::default().qos[DEFAULT_QOS].clone() })];
    for group in 0..GROUPS {
        let (id, key, parent) = (100 + group, key(group, None), Some("root".into()));
        edits.push(AccountEdit::PutAccount(Account { name: key.account.clone(), ..Account::default() }));
        edits.push(AccountEdit::PutAssociation(Association { id, key, parent, ..Association::default() }));
    }
    for user in 0..USERS {
        let Identity { user: name, uid, .. } = identity(user);
        let key = key(user % GROUPS, Some(name.clone()));
        edits.push(AccountEdit::PutUser(User { name, default_account: key.account.clone(), ..User::default() }));
        edits.push(AccountEdit::PutAssociation(Association { id: uid.0, key, ..Association::default() }));
    }
    edits
}

/// `previous` is the job that the order before it became.
pub fn application(order: &Order, previous: JobId) -> Result<(Applicant, Submission), Box<dyn Error>> {
    let (nodes, gpus) = (order.gpus.div_ceil(GPUS_OF_A_NODE), order.gpus.min(GPUS_OF_A_NODE));
    let mut submission = Submission::default();
    submission.request.name = order.name.clone();
    submission.request.time_limit = Some(order.limit);
    submission.request.resources = Arc::new(ResourceRequest {
        nodes: Some(NodeRange { min: nodes, max: nodes }),
        cpus_per_task: Some(gpus * CPUS_OF_A_GPU),
        gres_per_node: vec![Gres { name: GPU.into(), kind: None, count: gpus.into() }],
        ..ResourceRequest::default()
    });
    if order.tasks.len() > 1 {
        submission.array = Some(format!("0-{}", order.tasks.len() - 1).parse()?);
    }
    if order.follows {
        submission.dependency = format!("afterany:{previous}").parse()?;
    }
    let owner = Arc::new(identity(order.user));
    Ok((Applicant { caller: owner.clone(), owner, favoured: false }, submission))
}
