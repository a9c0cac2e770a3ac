//! The server's half of `libpmix`, loaded at run time, behind a safe interface.
//!
//! Signatures and numbers are those of the PMIx standard. Attributes are built by the library's own list functions,
//! so nothing here depends on their layout. The process serves one step and is then killed, so what is allocated
//! once, at its start, is never freed.
#![allow(unsafe_code)]

use anyhow::{Result, anyhow, bail, ensure};
use bstr::{BString, ByteSlice};
use itertools::Itertools;
use libloading::os::unix::{Library as Loaded, RTLD_GLOBAL, RTLD_NOW};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use crate::mpi::Variables;

type Status = c_int;
type Opaque = *mut c_void;

const SUCCESS: Status = 0;
const NOT_FOUND: Status = -46;
const NOT_SUPPORTED: Status = -47;
/// Success, and the completion callback will not be called.
const DONE_AT_ONCE: Status = -157;
const ALL_RANKS: u32 = u32::MAX - 1;
const NAMESPACE_BYTES: usize = 256;

#[repr(u16)]
enum DataType {
    Bool = 1,
    String = 3,
    Uint16 = 13,
    Uint32 = 14,
    DataArray = 39,
    Rank = 40,
    Regex = 49,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Process {
    namespace: [u8; NAMESPACE_BYTES],
    rank: u32,
}

#[repr(C)]
struct DataArray {
    kind: u16,
    size: usize,
    array: Opaque,
}

type Release = unsafe extern "C" fn(Opaque);
type Deliver = unsafe extern "C" fn(Status, *const u8, usize, Opaque, Option<Release>, Opaque);
type Provide = unsafe extern "C" fn(Status, *const u8, usize, Opaque);
type Generate = unsafe extern "C" fn(*const c_char, *mut *mut c_char) -> Status;

/// `pmix_server_module_t`. The library answers "not supported" for each entry that is null.
#[repr(C)]
struct Callbacks {
    connected: unsafe extern "C" fn(*const Process, Opaque, Opaque, Opaque) -> Status,
    finalized: unsafe extern "C" fn(*const Process, Opaque, Opaque, Opaque) -> Status,
    abort: unsafe extern "C" fn(Opaque, Opaque, c_int, Opaque, Opaque, usize, Opaque, Opaque) -> Status,
    fence: unsafe extern "C" fn(*const Process, usize, Opaque, usize, *const u8, usize, Deliver, Opaque) -> Status,
    fetch: unsafe extern "C" fn(*const Process, Opaque, usize, Deliver, Opaque) -> Status,
    publish_to_allocate: [usize; 14],
    job_control: unsafe extern "C" fn(Opaque, Opaque, usize, Opaque, usize, Opaque, Opaque) -> Status,
    /// With room for the entries of versions to come.
    later: [usize; 64],
}

static CALLBACKS: Callbacks =
    Callbacks { connected, finalized, abort, fence, fetch, publish_to_allocate: [0; 14], job_control, later: [0; 64] };

/// The library's callbacks carry nothing of ours.
struct Listener {
    namespace: CString,
    hear: Box<dyn Fn(Call) + Send + Sync>,
}

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// What the library asks of us, on its own thread.
pub enum Call {
    Connected {
        rank: u32,
    },
    Finalized {
        rank: u32,
    },
    Abort {
        status: i32,
    },
    /// The ranks are ascending, or empty for all.
    Fence {
        ranks: Vec<u32>,
        payload: BString,
        delivery: Delivery,
    },
    Fetch {
        rank: u32,
        delivery: Delivery,
    },
    /// The answer to `Library::ask_for`.
    Provided {
        rank: u32,
        payload: Option<BString>,
    },
}

/// The right to answer one call, once.
pub struct Delivery {
    deliver: Deliver,
    request: Opaque,
}

// SAFETY: the standard lets a host answer from any thread, and we never look behind the pointer.
unsafe impl Send for Delivery {}

impl Delivery {
    pub fn make(self, payload: Option<BString>) {
        unsafe extern "C" fn release(payload: Opaque) {
            // SAFETY: it is the box from below, which the library hands back once.
            drop(unsafe { Box::from_raw(payload.cast::<BString>()) });
        }
        let status = if payload.is_some() { SUCCESS } else { NOT_FOUND };
        let payload = Box::new(payload.unwrap_or_default());
        let (bytes, length) = (if payload.is_empty() { null() } else { payload.as_ptr() }, payload.len());
        // SAFETY: the function and its argument came from the library together; the bytes live until `release`.
        unsafe { (self.deliver)(status, bytes, length, self.request, Some(release), Box::into_raw(payload).cast()) };
    }
}

pub enum Attribute {
    Flag,
    Text(BString),
    Count(u32),
    /// Among the tasks of a node.
    Place(u16),
    Rank(u32),
    /// `n1,n2`
    NodeMap(String),
    /// `0,1;2,3`
    RankMap(String),
    List(Vec<(&'static str, Attribute)>),
}

pub struct Library {
    namespace: CString,
    list_start: unsafe extern "C" fn() -> Opaque,
    list_add: unsafe extern "C" fn(Opaque, *const c_char, *const c_void, DataType) -> Status,
    list_convert: unsafe extern "C" fn(Opaque, *mut DataArray) -> Status,
    list_release: Release,
    node_map: Generate,
    rank_map: Generate,
    init: unsafe extern "C" fn(*const Callbacks, Opaque, usize) -> Status,
    register_namespace: unsafe extern "C" fn(*const u8, c_int, Opaque, usize, Opaque, Opaque) -> Status,
    register_client: unsafe extern "C" fn(*const Process, libc::uid_t, libc::gid_t, Opaque, Opaque, Opaque) -> Status,
    setup_fork: unsafe extern "C" fn(*const Process, *mut *mut *mut c_char) -> Status,
    request_data: unsafe extern "C" fn(*const Process, Provide, Opaque) -> Status,
}

fn check(status: Status, task: &str) -> Result<()> {
    ensure!(matches!(status, SUCCESS | DONE_AT_ONCE), "libpmix could not {task}: status {status}");
    Ok(())
}

/// The loader read `LD_LIBRARY_PATH` when the daemon started, so what it misses in the step's `folders` is
/// loaded first. Each is `tried` once, and nothing is ever unloaded.
fn open(path: &Path, folders: &[&Path], tried: &mut BTreeSet<PathBuf>) -> Result<ManuallyDrop<Loaded>> {
    loop {
        // SAFETY: this process is the user's own, so a library may do what it likes. Plug-ins need global symbols.
        let cause = match unsafe { Loaded::open(Some(path), RTLD_NOW | RTLD_GLOBAL) } {
            Ok(loaded) => return Ok(ManuallyDrop::new(loaded)),
            Err(error) => error.to_string(),
        };
        let missing = cause.split_once(": cannot open shared object file").map(|(name, _)| name);
        match missing.and_then(|name| folders.iter().map(|folder| folder.join(name)).find(|path| path.exists())) {
            Some(needed) if tried.insert(needed.clone()) => open(&needed, folders, tried)?,
            _ => bail!(cause),
        };
    }
}

impl Library {
    pub fn load(path: &Path, folders: &[&Path], namespace: &str) -> Result<Library> {
        ensure!(namespace.len() < NAMESPACE_BYTES, "the step's name is too long");
        let loaded = open(path, folders, &mut BTreeSet::new())?;
        // SAFETY: the library stays loaded, and each symbol is given the type that the standard gives it.
        unsafe {
            Ok(Library {
                namespace: CString::new(namespace)?,
                list_start: *loaded.get(b"PMIx_Info_list_start")?,
                list_add: *loaded.get(b"PMIx_Info_list_add")?,
                list_convert: *loaded.get(b"PMIx_Info_list_convert")?,
                list_release: *loaded.get(b"PMIx_Info_list_release")?,
                node_map: *loaded.get(b"PMIx_generate_regex")?,
                rank_map: *loaded.get(b"PMIx_generate_ppn")?,
                init: *loaded.get(b"PMIx_server_init")?,
                register_namespace: *loaded.get(b"PMIx_server_register_nspace")?,
                register_client: *loaded.get(b"PMIx_server_register_client")?,
                setup_fork: *loaded.get(b"PMIx_server_setup_fork")?,
                request_data: *loaded.get(b"PMIx_server_dmodex_request")?,
            })
        }
    }

    pub fn start(&self, settings: &[(&str, Attribute)], hear: impl Fn(Call) + Send + Sync + 'static) -> Result<()> {
        let listener = Listener { namespace: self.namespace.clone(), hear: Box::new(hear) };
        LISTENER.set(listener).map_err(|_| anyhow!("a process has one PMIx server"))?;
        let settings = self.array(settings)?;
        // SAFETY: the library copies the callbacks, and the array is its own making.
        check(unsafe { (self.init)(&CALLBACKS, settings.array, settings.size) }, "start")
    }

    pub fn register_step(&self, local_tasks: usize, description: &[(&str, Attribute)]) -> Result<()> {
        let (DataArray { array, size, .. }, name) = (self.array(description)?, self.process(ALL_RANKS).namespace);
        let tasks = local_tasks.try_into()?;
        // SAFETY: without a callback it returns only when it has finished with its arguments.
        let status = unsafe { (self.register_namespace)(name.as_ptr(), tasks, array, size, null_mut(), null_mut()) };
        check(status, "register the step")
    }

    /// Returns the variables that lead the task to this server.
    pub fn register_task(&self, rank: u32) -> Result<Variables> {
        let (task, uid, gid) = (self.process(rank), nix::unistd::getuid().as_raw(), nix::unistd::getgid().as_raw());
        // SAFETY: as in `register_step`.
        let status = unsafe { (self.register_client)(&task, uid, gid, null_mut(), null_mut(), null_mut()) };
        check(status, "register a task")?;
        let mut list = null_mut();
        // SAFETY: it takes a null list for an empty one, and replaces it.
        check(unsafe { (self.setup_fork)(&task, &mut list) }, "prepare a task")?;
        ensure!(!list.is_null(), "libpmix gave a task no variables");
        // SAFETY: the list holds C strings up to a null pointer.
        let entries =
            (0..).map_while(|index| unsafe { (*list.add(index)).as_ref().map(|entry| CStr::from_ptr(entry)) });
        let pairs = entries.filter_map(|entry| entry.to_bytes().split_once_str("="));
        Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// Asks for what a task on this node has made known. `Call::Provided` follows once it has.
    pub fn ask_for(&self, rank: u32) {
        // SAFETY: it copies the process. The last argument is only handed back to `provided`.
        let status = unsafe { (self.request_data)(&self.process(rank), provided, rank as usize as Opaque) };
        if status != SUCCESS {
            tell(Call::Provided { rank, payload: None });
        }
    }

    fn process(&self, rank: u32) -> Process {
        let (mut namespace, name) = ([0; NAMESPACE_BYTES], self.namespace.as_bytes());
        namespace[..name.len()].copy_from_slice(name);
        Process { namespace, rank }
    }

    fn array(&self, attributes: &[(&str, Attribute)]) -> Result<DataArray> {
        // SAFETY: it takes no arguments.
        let list = unsafe { (self.list_start)() };
        ensure!(!list.is_null(), "libpmix is out of memory");
        for (key, attribute) in attributes {
            self.add(list, &CString::new(*key)?, attribute)?;
        }
        let mut array = DataArray { kind: 0, size: 0, array: null_mut() };
        // SAFETY: the list is the library's. The array gets copies, so the list can go.
        let status = unsafe {
            let status = (self.list_convert)(list, &mut array);
            (self.list_release)(list);
            status
        };
        check(status, "list attributes").map(|()| array)
    }

    fn add(&self, list: Opaque, key: &CStr, attribute: &Attribute) -> Result<()> {
        // SAFETY: each use below points to a live value of the type that it names, which the library copies.
        let add = |value: *const c_void, kind| unsafe { (self.list_add)(list, key.as_ptr(), value, kind) };
        let compressed = |generate: Generate, text: &str| -> Result<*const c_void> {
            let (text, mut made) = (CString::new(text)?, null_mut());
            // SAFETY: it reads a C string, and stores a pointer to a new one.
            check(unsafe { generate(text.as_ptr(), &mut made) }, "describe the layout")
                .map(|()| made.cast_const().cast())
        };
        let status = match attribute {
            Attribute::Flag => add(std::ptr::from_ref(&true).cast(), DataType::Bool),
            Attribute::Text(text) => add(CString::new(text.as_slice())?.as_ptr().cast(), DataType::String),
            Attribute::Count(count) => add(std::ptr::from_ref(count).cast(), DataType::Uint32),
            Attribute::Place(place) => add(std::ptr::from_ref(place).cast(), DataType::Uint16),
            Attribute::Rank(rank) => add(std::ptr::from_ref(rank).cast(), DataType::Rank),
            Attribute::NodeMap(text) => add(compressed(self.node_map, text)?, DataType::Regex),
            Attribute::RankMap(text) => add(compressed(self.rank_map, text)?, DataType::Regex),
            Attribute::List(inner) => add(std::ptr::from_ref(&self.array(inner)?).cast(), DataType::DataArray),
        };
        check(status, "take an attribute")
    }
}

fn tell(call: Call) {
    if let Some(listener) = LISTENER.get() {
        (listener.hear)(call);
    }
}

impl Process {
    /// Absent for a task of another step.
    fn our_rank(&self) -> Option<u32> {
        let is_ours = CStr::from_bytes_until_nul(&self.namespace).ok()? == LISTENER.get()?.namespace.as_c_str();
        is_ours.then_some(self.rank)
    }
}

/// # Safety
/// `first` is null, or points to `count` values that outlive the result.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// # Safety
/// As for `slice`.
unsafe fn tell_of(task: *const Process, call: impl FnOnce(u32) -> Call) -> Option<()> {
    // SAFETY: the caller's promise.
    unsafe { task.as_ref() }?.our_rank().map(call).map(tell)
}

unsafe extern "C" fn connected(task: *const Process, _: Opaque, _: Opaque, _: Opaque) -> Status {
    // SAFETY: the library passes a process that lives during the call.
    unsafe { tell_of(task, |rank| Call::Connected { rank }) }.map_or(NOT_SUPPORTED, |()| DONE_AT_ONCE)
}

unsafe extern "C" fn finalized(task: *const Process, _: Opaque, _: Opaque, _: Opaque) -> Status {
    // SAFETY: as in `connected`.
    unsafe { tell_of(task, |rank| Call::Finalized { rank }) }.map_or(NOT_SUPPORTED, |()| DONE_AT_ONCE)
}

unsafe extern "C" fn fetch(task: *const Process, _: Opaque, _: usize, deliver: Deliver, request: Opaque) -> Status {
    let delivery = Delivery { deliver, request };
    // SAFETY: as in `connected`.
    unsafe { tell_of(task, |rank| Call::Fetch { rank, delivery }) }.map_or(NOT_FOUND, |()| SUCCESS)
}

/// The whole step ends, whichever tasks were named.
extern "C" fn abort(
    _: Opaque,
    _: Opaque,
    status: c_int,
    _: Opaque,
    _: Opaque,
    _: usize,
    _: Opaque,
    _: Opaque,
) -> Status {
    tell(Call::Abort { status });
    DONE_AT_ONCE
}

unsafe extern "C" fn fence(
    tasks: *const Process,
    count: usize,
    _: Opaque,
    _: usize,
    bytes: *const u8,
    length: usize,
    deliver: Deliver,
    request: Opaque,
) -> Status {
    // SAFETY: the library passes arrays of these lengths that live during the call.
    let (tasks, payload) = unsafe { (slice(tasks, count), slice(bytes, length).into()) };
    let Some(ranks) = tasks.iter().map(Process::our_rank).collect::<Option<Vec<_>>>() else { return NOT_SUPPORTED };
    let ranks = if ranks.contains(&ALL_RANKS) { Vec::new() } else { ranks.into_iter().sorted().dedup().collect() };
    tell(Call::Fence { ranks, payload, delivery: Delivery { deliver, request } });
    SUCCESS
}

unsafe extern "C" fn provided(status: Status, bytes: *const u8, length: usize, rank: Opaque) {
    // SAFETY: as in `fence`.
    let payload = (status == SUCCESS).then(|| unsafe { slice(bytes, length) }.into());
    tell(Call::Provided { rank: rank as usize as u32, payload });
}

/// Only if this entry is there does the library remove the files that tasks register for clean-up.
extern "C" fn job_control(_: Opaque, _: Opaque, _: usize, _: Opaque, _: usize, _: Opaque, _: Opaque) -> Status {
    NOT_SUPPORTED
}
