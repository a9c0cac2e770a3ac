//! One run of a job as a row: the columns that searches need, the parts that it shares, and the rest as a record.

use rusqlite::{Connection, OptionalExtension, Transaction, params};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sluice_model::{Identity, Job, JobRequest, Needs, ResourceRequest, RunId, Timestamp};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::Result;
use crate::blob::sha256;
use crate::encoding::{SparseEncoder, decode, encode};

/// The SQL for "this job has no later attempt than the row `run`".
pub const IS_LATEST: &str =
    "NOT EXISTS (SELECT 1 FROM run AS later WHERE later.key > run.key AND later.key <= run.key | 0x7fffffff)";

/// How many decoded parts of each kind a reader remembers before it starts afresh.
const REMEMBERED_PARTS: usize = 4096;

/// The job id above 31 bits of attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunKey(pub i64);

impl From<RunId> for RunKey {
    fn from(run: RunId) -> Self {
        RunKey(i64::from(run.job.0) << 31 | i64::from(run.attempt.0))
    }
}

/// When it left the queue, if it has.
pub fn left_queue(job: &Job) -> Option<Timestamp> {
    (!job.is_live()).then(|| job.ended.unwrap_or(job.submitted))
}

/// Writes the runs of one transaction.
pub struct RunWriter<'a> {
    transaction: &'a Transaction<'a>,
    encoder: &'a SparseEncoder<Job>,
    /// By address: the tasks of an array point at the same parts, and `'a` keeps them all alive.
    part_ids: HashMap<*const (), i64>,
}

impl<'a> RunWriter<'a> {
    pub fn new(transaction: &'a Transaction, encoder: &'a SparseEncoder<Job>) -> Self {
        RunWriter { transaction, encoder, part_ids: HashMap::new() }
    }

    pub fn write(&mut self, job: &'a Job) -> Result<()> {
        let Job { owner, request, needs, .. } = self.encoder.default_record();
        let rest = Job { owner: owner.clone(), request: request.clone(), needs: needs.clone(), ..job.clone() };
        let mut upsert = self.transaction.prepare_cached(
            "INSERT INTO run VALUES (?, ?, ?, ?, ?, ?,
                 (SELECT id FROM blob WHERE hash = ?), (SELECT id FROM blob WHERE hash = ?), ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET (array_id, task, uid, submitted, ended, script, environment, owner, request,
                 needs, record) = (excluded.array_id, excluded.task, excluded.uid, excluded.submitted, excluded.ended,
                 excluded.script, excluded.environment, excluded.owner, excluded.request, excluded.needs,
                 excluded.record)",
        )?;
        upsert.execute(params![
            RunKey::from(job.run()).0,
            job.array.as_ref().map(|array| array.id.0),
            job.task(),
            job.owner.uid.0,
            job.submitted.0,
            left_queue(job).unwrap_or(Timestamp::NEVER).0,
            job.script.0,
            job.environment.0,
            self.part_id(&job.owner)?,
            self.part_id(&job.request)?,
            self.part_id(&job.needs)?,
            self.encoder.encode(&rest)?,
        ])?;
        Ok(())
    }

    fn part_id<T: Serialize>(&mut self, part: &'a Arc<T>) -> Result<i64> {
        let address = Arc::as_ptr(part).cast();
        if let Some(&id) = self.part_ids.get(&address) {
            return Ok(id);
        }
        let record = encode(part)?;
        let hash = sha256(&record);
        let mut find = self.transaction.prepare_cached("SELECT id FROM part WHERE hash = ?")?;
        let id = match find.query_row([hash], |row| row.get(0)).optional()? {
            Some(id) => id,
            None => self.transaction.prepare_cached("INSERT INTO part VALUES (NULL, ?, ?)")?.insert((hash, record))?,
        };
        self.part_ids.insert(address, id);
        Ok(id)
    }
}

/// Reads runs, so that those with equal parts share one copy in memory.
pub struct RunReader<'a> {
    connection: &'a Connection,
    owners: HashMap<i64, Arc<Identity>>,
    requests: HashMap<i64, Arc<JobRequest>>,
    needs: HashMap<i64, Arc<Needs>>,
    resources: HashSet<Arc<ResourceRequest>>,
}

impl<'a> RunReader<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        let (owners, requests, needs, resources) = Default::default();
        RunReader { connection, owners, requests, needs, resources }
    }

    pub fn read(&mut self, key: RunKey) -> Result<Job> {
        let connection = self.connection;
        let mut select = connection.prepare_cached("SELECT owner, request, needs, record FROM run WHERE key = ?")?;
        let (owner, request, needs, record): (_, _, _, Vec<u8>) = select.query_row([key.0], |row| row.try_into())?;
        let share_resources = |mut request: JobRequest| {
            match self.resources.get(&request.resources) {
                Some(known) => request.resources = known.clone(),
                None => _ = self.resources.insert(request.resources.clone()),
            }
            request
        };
        Ok(Job {
            owner: part(connection, &mut self.owners, owner, |owner| owner)?,
            request: part(connection, &mut self.requests, request, share_resources)?,
            needs: part(connection, &mut self.needs, needs, |needs| needs)?,
            ..decode(&record)?
        })
    }

    /// For a stream of runs that are not kept, whose memory must not grow with its length.
    pub fn limit_memory(&mut self) {
        if self.requests.len().max(self.needs.len()).max(self.owners.len()) > REMEMBERED_PARTS {
            *self = RunReader::new(self.connection);
        }
    }
}

fn part<T: DeserializeOwned>(
    connection: &Connection,
    known: &mut HashMap<i64, Arc<T>>,
    id: i64,
    adjust: impl FnOnce(T) -> T,
) -> Result<Arc<T>> {
    if let Some(part) = known.get(&id) {
        return Ok(part.clone());
    }
    let mut select = connection.prepare_cached("SELECT record FROM part WHERE id = ?")?;
    let record: Vec<u8> = select.query_row([id], |row| row.get(0))?;
    Ok(known.entry(id).or_insert(Arc::new(adjust(decode(&record)?))).clone())
}

/// The job's name in a request, without decoding the rest.
pub fn request_name(connection: &Connection, request: i64) -> Result<String> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let mut select = connection.prepare_cached("SELECT record FROM part WHERE id = ?")?;
    let record: Vec<u8> = select.query_row([request], |row| row.get(0))?;
    Ok(decode::<Named>(&record)?.name)
}

/// Runs a search whose one column is a run's key.
pub fn find(connection: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<RunKey>> {
    let mut search = connection.prepare_cached(sql)?;
    Ok(search.query_map(parameters, |row| row.get(0).map(RunKey))?.collect::<rusqlite::Result<_>>()?)
}

pub fn read_all(connection: &Connection, mut keys: Vec<RunKey>) -> Result<Vec<Job>> {
    keys.sort_unstable();
    let mut runs = RunReader::new(connection);
    keys.into_iter().map(|key| runs.read(key)).collect()
}
