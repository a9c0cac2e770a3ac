//! The generated site: nodes of eight GPUs each, a user for every ten nodes, and five kinds of job for each user.

use fastrand::Rng;
use sluice_model::config::Config;
use sluice_model::text::gres;
use sluice_model::*;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const LEAST_NODES: usize = 400;
const NODES_IN_A_RACK: usize = 40;
const USERS_IN_AN_ACCOUNT: usize = 20;
const CLASSES_OF_A_USER: usize = 5;
const FIRST_UID: u32 = 100_000;

pub struct Site {
    pub folder: PathBuf,
    pub config: Arc<Config>,
    pub users: Vec<Arc<Identity>>,
    /// Whoever runs the measurements.
    pub operator: Identity,
    pub classes: Vec<(Arc<Identity>, JobRequest)>,
}

impl Site {
    /// Writes its `slurm.conf` and key into `folder`.
    pub fn create(folder: &Path, nodes: usize) -> anyhow::Result<Site> {
        let uid = Uid(nix::unistd::getuid().as_raw());
        let operator = sluice_rpc::identity_of(uid)?.ok_or_else(|| anyhow::anyhow!("user {uid} has no name"))?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        std::fs::write(folder.join("slurm.conf"), configuration(folder, port, nodes, &operator.user))?;
        let mut secret = [0u8; 64];
        rustix::rand::getrandom(&mut secret, rustix::rand::GetRandomFlags::empty())?;
        std::fs::File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(folder.join("slurm.key"))?
            .write_all(&secret)?;

        let user = |number: usize| {
            let (id, name) = (FIRST_UID + number as u32, format!("user{number}"));
            Arc::new(Identity { uid: Uid(id), gid: Gid(id), user: name.clone(), group: name, groups: Vec::new() })
        };
        let (users, mut random): (Vec<_>, _) = ((0..nodes / 10).map(user).collect(), Rng::with_seed(1));
        let owners = users.iter().flat_map(|user| [user; CLASSES_OF_A_USER]);
        let classes = owners.map(|user| (user.clone(), request(&user.user, &mut random))).collect();
        let config = Arc::new(Config::load(folder.join("slurm.conf"))?);
        Ok(Site { folder: folder.into(), config, users, operator, classes })
    }

    /// No user may have more than a fiftieth of the GPUs, and no account more than three times its share.
    pub fn accounts(&self) -> Vec<AccountEdit> {
        let gpus = |kind, value: usize| Limit {
            kind,
            resource: Resource::Gres { name: GPU.into(), kind: None },
            value: value as u64,
        };
        let queued = Limit { kind: LimitKind::MaxSubmitJobsPerUser, resource: Resource::Jobs, value: 2_000_000 };
        let limits = vec![gpus(LimitKind::MaxTresPerUser, (self.config.nodes.len() * 8 / 50).max(128)), queued];
        let mut edits = vec![AccountEdit::PutQos(Qos { limits, ..Book::default().qos[DEFAULT_QOS].clone() })];
        let names: Vec<_> = self.users.iter().map(|user| &user.user).chain([&self.operator.user]).collect();
        for (number, members) in names.chunks(USERS_IN_AN_ACCOUNT).enumerate() {
            let account = format!("group{number}");
            let key = |user: Option<&String>| AssociationKey {
                account: account.clone(),
                user: user.cloned(),
                partition: None,
            };
            edits.push(AccountEdit::PutAccount(Account { name: account.clone(), ..Account::default() }));
            edits.push(AccountEdit::PutAssociation(Association {
                id: 10 + edits.len() as u32,
                key: key(None),
                parent: Some(ROOT_ACCOUNT.into()),
                limits: vec![gpus(LimitKind::GrpTres, 3 * 80 * USERS_IN_AN_ACCOUNT)],
                ..Association::default()
            }));
            for &name in members {
                let (id, default_account) = (10 + edits.len() as u32, account.clone());
                edits.push(AccountEdit::PutUser(User { name: name.clone(), default_account, ..User::default() }));
                edits.push(AccountEdit::PutAssociation(Association { id, key: key(Some(name)), ..Default::default() }));
            }
        }
        edits
    }
}

fn configuration(folder: &Path, port: u16, nodes: usize, administrator: &str) -> String {
    let racks = (0..nodes).step_by(NODES_IN_A_RACK).map(|first| {
        let (kind, cpus, memory) = match first * 10 / nodes {
            0..5 => ("a100", 64, 512_000),
            5..9 => ("h100", 128, 1_024_000),
            _ => ("l40", 64, 256_000),
        };
        let (last, rack) = ((first + NODES_IN_A_RACK).min(nodes) - 1, first / NODES_IN_A_RACK);
        format!(
            "NodeName=n[{first}-{last}] Sockets=2 CoresPerSocket={} RealMemory={memory} Gres=gpu:{kind}:8 Features={kind},rack{rack}\n",
            cpus / 2
        )
    });
    format!(
        "ClusterName=load
         SlurmctldHost=localhost
         SlurmctldPort={port}
         SlurmUser={administrator}
         StateSaveLocation={}/state
         MaxJobCount=5000000
         MaxArraySize=1000001
         ReturnToService=2
         GresTypes=gpu
         SelectType=select/cons_tres
         SelectTypeParameters=CR_Core_Memory
         DefMemPerCPU=2000
         AccountingStorageTRES=gres/gpu
         AccountingStorageEnforce=associations,limits,qos
         PriorityType=priority/multifactor
         PriorityWeightAge=1000
         PriorityWeightFairshare=10000
         PriorityWeightJobSize=1000
         {}
         NodeSet=h100 Feature=h100
         NodeSet=l40 Feature=l40
         PartitionName=main Nodes=ALL Default=YES MaxTime=2-0
         PartitionName=large Nodes=h100 MaxTime=2-0
         PartitionName=short Nodes=l40 MaxTime=4:00:00\n",
        folder.display(),
        racks.collect::<String>()
    )
}

/// Mostly parts of one node, with some jobs of many nodes.
pub fn request(user: &str, random: &mut Rng) -> JobRequest {
    let mut pick = |choices: &[u32]| choices[random.usize(..choices.len())];
    let (gpus, cpus_each) = (pick(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 4, 4, 4, 8, 8, 8, 8]), pick(&[2, 4, 6, 8]));
    let nodes = if gpus == 8 { pick(&[1, 1, 1, 1, 1, 2, 2, 4, 8, 16]) } else { 1 };
    let minutes = pick(&[30, 60, 90, 120, 180, 240, 360, 480, 720, 1440, 1440, 2880]);
    let (partition, kind) = match pick(&[0, 0, 0, 1, 2]) {
        1 if gpus == 8 => ("large", "gpu"),
        1 if minutes <= 240 => ("short", "gpu"),
        2 => ("main", ["gpu:a100", "gpu:h100"][pick(&[0, 1]) as usize]),
        _ => ("main", "gpu"),
    };
    let mut resources = ResourceRequest {
        nodes: Some(NodeRange { min: nodes, max: nodes }),
        cpus_per_task: Some(cpus_each * gpus),
        memory: Some(Memory::PerNode(Mib((pick(&[8, 12, 16, 20, 24, 30]) * 1024 * gpus).into()))),
        ..ResourceRequest::default()
    };
    let wanted = gres::parse(&format!("{kind}:{gpus}")).unwrap_or_default();
    match nodes == 1 && pick(&[0, 1]) == 1 {
        true => resources.gres_per_job = wanted,
        false => resources.gres_per_node = wanted,
    }
    let limits = ["AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"];
    let mut request = JobRequest {
        name: "train.sh".into(),
        partitions: vec![partition.into()],
        resources: Arc::new(resources),
        time_limit: Some(TimeLimit::Minutes(minutes)),
        launch: LaunchRequest {
            command: Some(format!("/home/{user}/project/train.sh").into()),
            work_dir: format!("/home/{user}/project").into(),
            stdout: Some("logs/%j.out".into()),
            limits: Arc::new(limits.map(|name| ProcessLimit { name: name.into(), value: None }).into()),
            submit_host: "login1".into(),
            submit_line: "sbatch train.sh".into(),
            ..LaunchRequest::default()
        },
        ..JobRequest::default()
    };
    for setting in [Setting::Nodes, Setting::Cpus, Setting::Memory, Setting::Gres, Setting::Time] {
        request.set_origin(setting, Origin::CommandLine);
    }
    request
}

pub const SCRIPT: &str = "#!/bin/sh\npython train.py \"$@\"\n";
pub const ENVIRONMENT: &str = "PATH=/usr/bin\0";

pub fn facts(node: &NodeConfig) -> NodeFacts {
    NodeFacts { incarnation: "first boot".into(), ..NodeFacts::as_configured(node) }
}
