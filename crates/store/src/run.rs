//! One run of a job as a row: the columns that searches need, the parts that it shares, and the rest as a record.

use itertools::Itertools;
use serde::de::DeserializeOwned;
use sluice_model::{
    Identity, Job, JobId, JobRequest, Needs, ProcessLimit, ResourceRequest, RunId, SettingOrigin, Timestamp,
};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::blob::sha256;
use crate::encoding::{SparseEncoder, decode, encode};
use crate::shelf::Shelf;
use crate::sql::{Sql, Value};
use crate::tables::{BLOB, PART, RUN};
use crate::{Error, Result};

/// How many runs one statement reads or writes.
pub const RUNS_AT_ONCE: usize = 512;
/// How many decoded parts of each kind a reader remembers before it starts afresh.
const REMEMBERED_PARTS: usize = 4096;
const ATTEMPT_BITS: u32 = 31;

/// The job id above 31 bits of attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunKey(pub i64);

impl From<RunId> for RunKey {
    fn from(run: RunId) -> Self {
        RunKey(i64::from(run.job.0) << ATTEMPT_BITS | i64::from(run.attempt.0))
    }
}

impl RunKey {
    pub fn first_of(job: JobId) -> RunKey {
        RunId { job, ..RunId::default() }.into()
    }

    /// The highest that a run of the same job can have.
    pub fn last(self) -> RunKey {
        RunKey(self.0 | ((1 << ATTEMPT_BITS) - 1))
    }

    pub fn job(self) -> JobId {
        JobId((self.0 >> ATTEMPT_BITS) as u32)
    }
}

/// When it left the queue, or never.
fn left_queue(job: &Job) -> Timestamp {
    if job.is_live() { Timestamp::NEVER } else { job.ended.unwrap_or(job.submitted) }
}

pub struct RunWriter {
    pub parts: Shelf,
    pub blobs: Shelf,
    blank: Job,
    jobs: SparseEncoder,
    requests: SparseEncoder,
}

/// By address: the tasks of an array point at the same parts.
type PartIds = HashMap<*const (), i64>;

impl RunWriter {
    pub fn open(sql: &mut dyn Sql) -> Result<Self> {
        let blank = Job::default();
        Ok(RunWriter {
            parts: Shelf::open(sql, &PART)?,
            blobs: Shelf::open(sql, &BLOB)?,
            jobs: SparseEncoder::new(&blank, &[])?,
            requests: SparseEncoder::new(&blank.request, &["resources", "launch"])?,
            blank,
        })
    }

    pub fn write(&mut self, sql: &mut dyn Sql, jobs: &[&Job]) -> Result<()> {
        let mut known = PartIds::new();
        for jobs in jobs.chunks(RUNS_AT_ONCE) {
            let records: Vec<_> = jobs.iter().map(|job| self.record(job)).try_collect()?;
            let mut rows = Vec::with_capacity(jobs.len() * RUN.columns.len());
            for (job, record) in jobs.iter().zip(&records) {
                let RunWriter { parts, blobs, requests, .. } = self;
                rows.extend([
                    Value::Int(RunKey::from(job.run()).0),
                    Value::optional(job.array.as_ref().map(|array| array.id.0)),
                    Value::optional(job.task()),
                    Value::Int(job.owner.uid.0.into()),
                    Value::Int(job.submitted.0),
                    Value::Int(left_queue(job).0),
                    Value::optional(blobs.find(sql, &job.script.0)?),
                    Value::optional(blobs.find(sql, &job.environment.0)?),
                    part_id(sql, parts, &mut known, &job.owner, encode)?,
                    part_id(sql, parts, &mut known, &job.request, |request| requests.encode(request))?,
                    part_id(sql, parts, &mut known, &job.needs, encode)?,
                    Value::Bytes(record),
                ]);
            }
            sql.put(&RUN, &rows)?;
        }
        Ok(())
    }

    fn record(&self, job: &Job) -> Result<Vec<u8>> {
        let Job { owner, request, needs, .. } = &self.blank;
        self.jobs.encode(&Job { owner: owner.clone(), request: request.clone(), needs: needs.clone(), ..job.clone() })
    }
}

fn part_id<T>(
    sql: &mut dyn Sql,
    shelf: &mut Shelf,
    known: &mut PartIds,
    part: &Arc<T>,
    encode: impl FnOnce(&T) -> Result<Vec<u8>>,
) -> Result<Value<'static>> {
    let address = Arc::as_ptr(part).cast();
    if let Some(&id) = known.get(&address) {
        return Ok(Value::Int(id));
    }
    let record = encode(part)?;
    let id = shelf.keep(sql, &sha256(&record), &record)?;
    known.insert(address, id);
    Ok(Value::Int(id))
}

/// Reads runs, so that those with equal parts share one copy in memory.
#[derive(Default)]
pub struct RunReader {
    owners: HashMap<i64, Arc<Identity>>,
    requests: HashMap<i64, Arc<JobRequest>>,
    needs: HashMap<i64, Arc<Needs>>,
    resources: HashSet<Arc<ResourceRequest>>,
    origins: HashSet<Arc<Vec<SettingOrigin>>>,
    limits: HashSet<Arc<Vec<ProcessLimit>>>,
}

impl RunReader {
    /// In the order of `keys`, without those that have been purged meanwhile.
    pub fn read_all(&mut self, sql: &mut dyn Sql, keys: &[i64]) -> Result<Vec<Job>> {
        let mut jobs = Vec::with_capacity(keys.len());
        keys.chunks(RUNS_AT_ONCE).try_for_each(|keys| self.read_into(&mut jobs, sql, keys))?;
        Ok(jobs)
    }

    fn read_into(&mut self, jobs: &mut Vec<Job>, sql: &mut dyn Sql, keys: &[i64]) -> Result<()> {
        let select = "SELECT record, owner, request, needs FROM run WHERE key IN (SELECT value FROM json_each(?1))";
        let (first, mut parts) = (jobs.len(), Vec::with_capacity(keys.len()));
        sql.query(select, &[Value::List(keys)], &mut |row| {
            jobs.push(decode(row.bytes(0)?)?);
            parts.push([row.int(1)?, row.int(2)?, row.int(3)?]);
            Ok(())
        })?;
        let share_parts = |mut request: JobRequest| {
            share(&mut self.resources, &mut request.resources);
            share(&mut self.origins, &mut request.origins);
            share(&mut self.limits, &mut request.launch.limits);
            request
        };
        let ids = |kind: usize| parts.iter().map(move |ids| ids[kind]);
        fetch_parts(sql, &mut self.owners, ids(0), |owner| owner)?;
        fetch_parts(sql, &mut self.requests, ids(1), share_parts)?;
        fetch_parts(sql, &mut self.needs, ids(2), |needs| needs)?;
        let jobs = &mut jobs[first..];
        for (job, [owner, request, needs]) in jobs.iter_mut().zip(&parts) {
            let found = (self.owners.get(owner), self.requests.get(request), self.needs.get(needs));
            let (Some(owner), Some(request), Some(needs)) = found else {
                return Err(Error::Damaged("a part of a job's record is missing"));
            };
            (job.owner, job.request, job.needs) = (owner.clone(), request.clone(), needs.clone());
        }
        let key = |job: &Job| RunKey::from(job.run()).0;
        if !jobs.iter().map(key).eq(keys.iter().copied()) {
            let places: HashMap<i64, usize> = keys.iter().copied().zip(0..).collect();
            jobs.sort_by_cached_key(|job| places.get(&key(job)));
        }
        Ok(())
    }

    /// For a stream of runs that are not kept, whose memory must not grow with its length.
    pub fn limit_memory(&mut self) {
        if self.requests.len().max(self.needs.len()).max(self.owners.len()) > REMEMBERED_PARTS {
            *self = RunReader::default();
        }
    }
}

fn share<T: Eq + Hash>(known: &mut HashSet<Arc<T>>, own: &mut Arc<T>) {
    match known.get(own) {
        Some(equal) => *own = equal.clone(),
        None => _ = known.insert(own.clone()),
    }
}

pub fn fetch_parts<T: DeserializeOwned>(
    sql: &mut dyn Sql,
    known: &mut HashMap<i64, Arc<T>>,
    wanted: impl Iterator<Item = i64>,
    mut adjust: impl FnMut(T) -> T,
) -> Result<()> {
    let lacking = wanted.dedup().filter(|id| !known.contains_key(id)).collect_vec();
    if lacking.is_empty() {
        return Ok(());
    }
    let select = "SELECT id, record FROM part WHERE id IN (SELECT value FROM json_each(?1))";
    sql.query(select, &[Value::List(&lacking)], &mut |row| {
        known.insert(row.int(0)?, Arc::new(adjust(decode(row.bytes(1)?)?)));
        Ok(())
    })
}
