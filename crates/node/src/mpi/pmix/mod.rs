//! PMIx, which Open MPI speaks. The site's `libpmix` talks to the tasks; we tell it where they are, and carry what
//! has to pass between nodes.

mod gate;
mod library;

use anyhow::{Context, Result, anyhow};
use bstr::{BString, ByteSlice};
use itertools::Itertools;
use std::collections::{BTreeMap, VecDeque};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::world::World;
use super::{Greeting, Variables, receive, send};
use crate::plan::Environment;
use crate::supervisor::launch::os;
use library::{Attribute, Call, Delivery, Library};
use sluice_model::{FromHub, MpiFrames, ToHub};

const LIBRARY: &str = "libpmix.so.2";

/// Shared with the library's thread.
struct Exchange {
    keeper: UnixStream,
    barriers: BTreeMap<Vec<u32>, VecDeque<Delivery>>,
    fetches: BTreeMap<u32, Vec<Delivery>>,
}

impl Exchange {
    fn take(&mut self, call: Call) {
        let message = match call {
            Call::Connected { rank } => ToHub::Joined { rank },
            Call::Finalized { rank } => ToHub::Left { rank },
            Call::Abort { status } => ToHub::Abort { status: Some(status) },
            Call::Provided { rank, payload } => ToHub::Provide { rank, payload },
            Call::Fence { ranks, payload, delivery } => {
                self.barriers.entry(ranks.clone()).or_default().push_back(delivery);
                ToHub::Gather { ranks, payload }
            }
            Call::Fetch { rank, delivery } => {
                self.fetches.entry(rank).or_default().push(delivery);
                ToHub::Fetch { rank }
            }
        };
        // If the keeper has gone, `serve` is about to end.
        let _ = send(&self.keeper, &message);
    }
}

pub struct Server {
    library: Library,
    exchange: Arc<Mutex<Exchange>>,
    variables: Vec<Variables>,
}

impl Server {
    pub fn start(world: &World, folder: &Path, environment: &Environment, keeper: &UnixStream) -> Result<Server> {
        gate::guard()?;
        let library = find_library(environment, format!("slurm.pmix.{}", world.name))?;
        let exchange = Exchange { keeper: keeper.try_clone()?, barriers: BTreeMap::new(), fetches: BTreeMap::new() };
        let exchange = Arc::new(Mutex::new(exchange));
        let shared = exchange.clone();
        let folder = || Attribute::Text(folder.as_os_str().as_bytes().into());
        let host = Attribute::Text(world.nodes[world.here].0.as_str().into());
        let settings = [("pmix.srvr.tmpdir", folder()), ("pmix.sys.tmpdir", folder()), ("pmix.hname", host)];
        library.start(&settings, move |call| shared.lock().unwrap_or_else(PoisonError::into_inner).take(call))?;

        let mut description = describe(world);
        description.extend([
            ("pmix.tmpdir", folder()),
            ("pmix.nsdir", folder()),
            ("pmix.tdir.rmclean", Attribute::Flag),
        ]);
        library.register_step(world.local_ranks().len(), &description)?;
        let variables = world.local_ranks().iter().map(|&rank| library.register_task(rank)).try_collect()?;
        Ok(Server { library, exchange, variables })
    }

    /// Until the keeper goes.
    pub fn serve(self, keeper: &UnixStream) -> Result<()> {
        send(keeper, &Greeting::Ok(self.variables))?;
        // The lock is never held while the library is called, since that may call back.
        let exchange = || self.exchange.lock().unwrap_or_else(PoisonError::into_inner);
        let mut frames = MpiFrames::default();
        while let Some(message) = receive(keeper, &mut frames)? {
            match message {
                FromHub::Gathered { ranks, payloads } => {
                    let delivery = exchange().barriers.get_mut(&ranks).and_then(VecDeque::pop_front);
                    delivery.context("a barrier ended that had not begun")?.make(Some(bstr::concat(payloads).into()));
                }
                FromHub::Wanted { rank } => self.library.ask_for(rank),
                FromHub::Fetched { rank, payload } => {
                    let deliveries = exchange().fetches.remove(&rank);
                    deliveries.into_iter().flatten().for_each(|delivery| delivery.make(payload.clone()));
                }
                // Only PMI looks up names.
                FromHub::Found { .. } => {}
            }
        }
        Ok(())
    }
}

fn folders<'a>(environment: &'a Environment, variable: &str) -> Vec<&'a Path> {
    let list = environment.get(variable.as_bytes()).into_iter().flat_map(|list| list.split_str(":"));
    list.map(|folder| Path::new(os(folder))).filter(|folder| folder.is_absolute()).collect()
}

/// Where the tasks' loader would look; then beside the programs on their `PATH`, as in a conda environment.
fn library_paths(environment: &Environment) -> Vec<PathBuf> {
    let named = folders(environment, "LD_LIBRARY_PATH").into_iter().map(|folder| folder.join(LIBRARY));
    let beside = folders(environment, "PATH").into_iter().map(|folder| folder.with_file_name("lib").join(LIBRARY));
    named.chain([LIBRARY.into()]).chain(beside).collect()
}

fn find_library(environment: &Environment, namespace: String) -> Result<Library> {
    let mut causes = Vec::new();
    for path in library_paths(environment).iter().filter(|path| path.is_relative() || path.exists()) {
        match Library::load(path, &folders(environment, "LD_LIBRARY_PATH"), &namespace) {
            Ok(library) => return Ok(library),
            Err(cause) => causes.push(cause),
        }
    }
    Err(anyhow!(
        "--mpi=pmix needs {LIBRARY}, version 4.1 or later, on each node: install libpmix2 (Debian, Ubuntu) or pmix \
         (Fedora, RHEL), or name its folder in LD_LIBRARY_PATH ({})",
        causes.iter().map(ToString::to_string).unique().join("; ")
    ))
}

/// The step, in the attributes of the PMIx standard.
fn describe(world: &World) -> Vec<(&'static str, Attribute)> {
    use Attribute::{Count, List, NodeMap, Place, Rank, RankMap, Text};
    let (size, local) = (world.size(), world.local_ranks());
    let text = |text: String| Text(BString::from(text));
    let mut attributes = vec![
        ("pmix.jobid", text(world.name.clone())),
        ("pmix.univ.size", Count(size)),
        ("pmix.job.size", Count(size)),
        ("pmix.max.size", Count(size)),
        ("pmix.job.napps", Count(1)),
        ("pmix.app.size", Count(size)),
        ("pmix.aldr", Rank(0)),
        ("pmix.num.nodes", Count(world.nodes.len() as u32)),
        ("pmix.nmap", NodeMap(world.nodes.iter().map(|(name, _)| name).join(","))),
        ("pmix.pmap", RankMap(world.nodes.iter().map(|(_, ranks)| ranks.iter().join(",")).join(";"))),
        ("pmix.local.size", Count(local.len() as u32)),
        ("pmix.node.size", Count(local.len() as u32)),
        ("pmix.lpeers", text(local.iter().join(","))),
        ("pmix.lldr", Rank(local[0])),
    ];
    attributes.extend(world.seats().map(|(rank, node, place)| {
        // The rank has to come first.
        let task = vec![
            ("pmix.rank", Rank(rank)),
            ("pmix.grank", Rank(rank)),
            ("pmix.apprank", Rank(rank)),
            ("pmix.appnum", Count(0)),
            ("pmix.lrank", Place(place as u16)),
            ("pmix.nrank", Place(place as u16)),
            ("pmix.nodeid", Count(node as u32)),
            ("pmix.hname", text(world.nodes[node].0.clone())),
        ];
        ("pmix.pdata", List(task))
    }));
    attributes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_is_looked_for_as_the_loader_would_and_then_beside_the_programs() {
        let variables = [("LD_LIBRARY_PATH", "/a::relative"), ("PATH", "/conda/bin/:.")];
        let paths = library_paths(&variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect());
        assert_eq!(paths, ["/a/libpmix.so.2", "libpmix.so.2", "/conda/lib/libpmix.so.2"].map(PathBuf::from));
    }
}
