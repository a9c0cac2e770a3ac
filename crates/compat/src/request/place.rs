//! Which nodes a job may use, and how its tasks are dealt to them.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{Distribution, NodeRange, RefusalCode, ResourceRequest, Sharing, SocketDistribution};

use super::draft::Draft;
use super::table::{Key, Place};
use super::values;
use crate::{failure::Failure, hosts, options::Given};

pub fn set(draft: &mut Draft, key: Place, given: &Given<Key>) -> Result<(), Failure> {
    let (request, word) = (&mut draft.resources, given.word());
    match key {
        Place::Constraint => request.constraint = Some(word).filter(|word| !word.is_empty()),
        Place::Prefer => request.prefer = Some(word).filter(|word| !word.is_empty()),
        Place::NodeList => request.required_nodes = required(&hosts::list_or_file(&word)?)?,
        Place::NodeFile => {
            let refusal = || values::misuse(given, "Invalid --nodefile node file", "expected a file of node names");
            request.required_nodes = required(&hosts::file(&word).map_err(|cause| cause.followed_by(refusal()))?)?;
        }
        Place::Exclude => match hostlist::expand(&hosts::list_or_file(&word)?) {
            Ok(names) => request.excluded_nodes = names,
            Err(error) => draft.refuse(RefusalCode::InvalidNodeName.because(format!("{}: {error}", given.citation()))),
        },
        Place::Exclusive => request.sharing = sharing(given)?,
        Place::Oversubscribe => request.sharing = Sharing::Willing,
        Place::Distribution => draft.dealing = Some(Dealing::parse(given)?),
        Place::Contiguous => request.contiguous = true,
        Place::Spread => request.spread = true,
        Place::UseMinNodes => request.use_min_nodes = true,
    }
    Ok(())
}

fn required(list: &str) -> Result<Vec<String>, Failure> {
    hostlist::expand(list).map_err(|error| Failure::fatal("Invalid node list specified").note(error))
}

fn sharing(given: &Given<Key>) -> Result<Sharing, Failure> {
    use Sharing::{Exclusive, User, Willing};
    let word = given.word().to_ascii_lowercase();
    if matches!(word.as_str(), "mcs" | "topo") {
        return Err(Failure::error(format_args!("--exclusive={word} is not supported: use --exclusive or =user")));
    }
    values::one_of(given, &[("", Exclusive), ("exclusive", Exclusive), ("user", User), ("oversubscribe", Willing)])
}

/// What `--distribution` says.
#[derive(Clone)]
pub struct Dealing {
    over_nodes: Option<Distribution>,
    over_sockets: Option<SocketDistribution>,
    /// One task for each mention of a node in the node list.
    arbitrary: bool,
    /// In full, for the job's steps.
    pub text: String,
}

impl Dealing {
    fn parse(given: &Given<Key>) -> Result<Self, Failure> {
        let invalid = || values::invalid(given, "expected block, cyclic, block:cyclic, plane=SIZE or arbitrary");
        let word = given.word().to_ascii_lowercase();
        let (packing, methods): (Vec<_>, Vec<_>) = word.split(',').partition(|part| matches!(*part, "pack" | "nopack"));
        let mut levels = methods.iter().flat_map(|method| method.split(':')).collect_vec();
        for level in 0..levels.len() {
            if levels[level] == "*" {
                levels[level] = ["block", "cyclic"].get(level).copied().unwrap_or_else(|| levels[1]);
            }
        }
        let within_node = |level: &&str| matches!(*level, "block" | "cyclic" | "fcyclic");
        let over_nodes = match levels[..] {
            [] | ["arbitrary"] => None,
            [plane] if plane.split('=').next() == Some("plane") => {
                let size = plane.strip_prefix("plane=").map(Into::into).or(std::env::var("SLURM_DIST_PLANESIZE").ok());
                let size = size.and_then(|size| size.parse().ok()).filter(|&size| size > 0);
                let lacking = || Failure::error("Invalid plane size or size not specified").followed_by(invalid());
                levels = vec!["plane"];
                Some(Distribution::Plane(size.ok_or_else(lacking)?))
            }
            [_, ref rest @ ..] if rest.len() > 2 || !rest.iter().all(within_node) => return Err(invalid()),
            ["block", ..] => Some(Distribution::Block),
            ["cyclic", ..] => Some(Distribution::Cyclic),
            _ => return Err(invalid()),
        };
        let over_sockets = levels.get(1).map(|level| match *level {
            "block" => SocketDistribution::Block,
            "fcyclic" => SocketDistribution::FullCyclic,
            _ => SocketDistribution::Cyclic,
        });
        let methods = levels.join(":");
        let text =
            [methods.as_str()].into_iter().chain(packing.last().copied()).filter(|part| !part.is_empty()).join(",");
        Ok(Dealing { over_nodes, over_sockets, arbitrary: methods == "arbitrary", text })
    }
}

/// Applies `SLURM_HOSTFILE` and the distribution, and drops repeated names.
pub fn settle(draft: &mut Draft) -> Result<(), Failure> {
    let request = &mut draft.resources;
    if request.required_nodes.is_empty()
        && let Ok(path) = std::env::var("SLURM_HOSTFILE")
    {
        request.required_nodes = required(&hosts::file(&path)?)?;
        draft.dealing =
            Some(Dealing { over_nodes: None, over_sockets: None, arbitrary: true, text: "arbitrary".into() });
    }
    request.distribution = draft.dealing.as_ref().and_then(|dealing| dealing.over_nodes);
    request.socket_distribution = draft.dealing.as_ref().and_then(|dealing| dealing.over_sockets);
    if draft.dealing.as_ref().is_some_and(|dealing| dealing.arbitrary) {
        if request.required_nodes.is_empty() {
            return Err(Failure::error(
                "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option",
            ));
        }
        request.tasks = request.tasks.or(request.required_nodes.len().try_into().ok());
        draft.task_hosts = Some(hostlist::fold(&request.required_nodes));
    }
    request.required_nodes.sort_by(|left, right| hostlist::compare(left, right));
    request.required_nodes.dedup();
    Ok(())
}

/// Every node has to get some of the tasks. `srun` does not ask this, and gives each node one first.
pub fn check_planes(request: &ResourceRequest) -> Result<(), Failure> {
    match (request.distribution, request.tasks, request.nodes) {
        (Some(Distribution::Plane(size)), Some(tasks), Some(NodeRange { min, .. })) if tasks.div_ceil(size) < min => {
            Err(Failure::error("Too few processes for the requested {plane,node} distribution"))
        }
        _ => Ok(()),
    }
}
