//! Who leads: one row, which expires by the database's clock.
//!
//! The lease only says when another may take over. What keeps a former leader from writing is the epoch, which each
//! transaction holds and a takeover changes.

use postgres::Client;
use postgres::error::SqlState;
use sluice_model::Epoch;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Postgres, Server};
use crate::{Error, FORMAT, Result, Store};

const TERM: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// Any number would do, as long as every release has the same.
const CREATION_LOCK: i64 = 0x736c_7569_6365;

/// Never behind the clock, so that nodes also accept a controller whose state was wiped.
const TAKE: &str = "
    UPDATE lease SET epoch = greatest(epoch + 1, extract(epoch FROM clock_timestamp())::bigint), holder = $1,
        expires = clock_timestamp() + make_interval(secs => $2), dismissed = false
    WHERE expires <= clock_timestamp() RETURNING epoch";

/// A leader that was stopped in the middle of a commit holds the epoch until its session ends.
const END_SESSIONS_IN_THE_WAY: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_locks, lease
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND relation = 'lease'::regclass
        AND mode IN ('RowShareLock', 'RowExclusiveLock') AND pid <> pg_backend_pid() AND expires <= clock_timestamp()";

const RENEW: &str = "
    UPDATE lease SET expires = clock_timestamp() + make_interval(secs => $2) WHERE epoch = $1
    RETURNING array(SELECT host FROM standby WHERE host <> holder AND seen > now() - make_interval(secs => $2) ORDER BY 1)";

pub fn exists(client: &mut Client) -> Result<bool> {
    let select = "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'lease'";
    Ok(!client.query(select, &[])?.is_empty())
}

/// A controller that would lead.
pub struct Candidate {
    server: Server,
    cluster: String,
    host: String,
    connection: Option<Postgres>,
    /// The last epoch that it saw being led.
    witnessed: Option<i64>,
    /// Another host, which alone may make the tables.
    founder: Option<String>,
}

pub enum Standing {
    Leading(Store),
    /// The host that leads.
    Behind(String),
    /// The leader was shut down together with its cluster.
    Dismissed,
    /// There is no state yet, and this host is to begin it.
    Empty(String),
}

impl Candidate {
    pub fn new(server: Server, cluster: &str, host: &str) -> Candidate {
        Candidate {
            server,
            cluster: cluster.into(),
            host: host.into(),
            connection: None,
            witnessed: None,
            founder: None,
        }
    }

    pub fn leaving_the_start_to(self, founder: Option<&str>) -> Candidate {
        Candidate { founder: founder.map(Into::into), ..self }
    }

    /// Takes the lead if nobody has it, and then creates or upgrades the tables. Otherwise it is to be called again.
    pub fn stand(&mut self) -> Result<Standing> {
        let mut connection = self.connection.take().map_or_else(|| self.connect(), Ok)?;
        let select = "SELECT epoch, holder, expires > clock_timestamp(), dismissed, cluster_name, format FROM lease";
        let row = connection.client().query_one(select, &[])?;
        let (epoch, holder, is_held): (i64, String, bool) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        let (is_dismissed, cluster, format): (bool, String, i64) = (row.try_get(3)?, row.try_get(4)?, row.try_get(5)?);
        if cluster != self.cluster {
            return Err(Error::OtherCluster(cluster));
        } else if format as usize > FORMAT {
            return Err(Error::NewerFormat { found: format as usize, known: FORMAT });
        } else if is_dismissed && self.witnessed == Some(epoch) {
            return Ok(Standing::Dismissed);
        } else if let Some(founder) = self.founder.clone().filter(|_| format == 0) {
            self.connection = Some(connection);
            return Ok(Standing::Empty(founder));
        }
        let asked = Instant::now();
        if is_held {
            self.witnessed = Some(epoch);
            let present = "INSERT INTO standby VALUES ($1, now()) ON CONFLICT (host) DO UPDATE SET seen = now()
                           WHERE standby.seen NOT BETWEEN now() - interval '1 second' AND now()";
            connection.client().execute(present, &[&self.host])?;
        } else if let Some(epoch) = self.take(connection.client())? {
            return Store::leading(&self.server, Lease::keep(connection, epoch, asked)?).map(Standing::Leading);
        }
        self.connection = Some(connection);
        Ok(Standing::Behind(holder))
    }

    fn connect(&self) -> Result<Postgres> {
        let mut connection = self.server.connect()?;
        let client = connection.client();
        if !exists(client)? {
            client.batch_execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({CREATION_LOCK})"))?;
            if !exists(client)? {
                client.batch_execute(include_str!("../../migrations/postgres/lease.sql"))?;
                client.execute("INSERT INTO lease VALUES (0, '', '-infinity', false, $1, 0)", &[&self.cluster])?;
            }
            client.batch_execute("COMMIT")?;
        }
        client.batch_execute("SET lock_timeout = '500ms'")?;
        Ok(connection)
    }

    fn take(&self, client: &mut Client) -> Result<Option<Epoch>> {
        match client.query_opt(TAKE, &[&self.host, &TERM.as_secs_f64()]) {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                client.batch_execute(END_SESSIONS_IN_THE_WAY)?;
                Ok(None)
            }
            taken => Ok(taken?.map(|row| row.try_get::<_, i64>(0)).transpose()?.map(|it| Epoch(it.cast_unsigned()))),
        }
    }
}

struct Tenure {
    /// By our own clock, and so no later than by the database's.
    until: Instant,
    standing_by: Vec<String>,
}

struct Resignation {
    dismissed: bool,
    least_epoch: Epoch,
    _done: mpsc::Sender<()>,
}

/// The lead, which a thread renews for as long as there is a clone of this.
#[derive(Clone)]
pub struct Lease {
    pub(crate) epoch: Epoch,
    tenure: Arc<Mutex<Tenure>>,
    resignations: mpsc::Sender<Resignation>,
}

fn lock(tenure: &Mutex<Tenure>) -> MutexGuard<'_, Tenure> {
    tenure.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lease {
    fn keep(mut connection: Postgres, epoch: Epoch, asked: Instant) -> Result<Lease> {
        // A renewal must not wait for the disk. One that a crash undoes only ends the lease sooner.
        connection.client().batch_execute("SET synchronous_commit = off; SET lock_timeout = 0")?;
        let tenure = Arc::new(Mutex::new(Tenure { until: asked + TERM, standing_by: Vec::new() }));
        let ((resignations, resigned), kept) = (mpsc::channel(), tenure.clone());
        std::thread::spawn(move || {
            if let Err(error) = renew(connection.client(), epoch, &kept, &resigned) {
                log::error!("cannot renew the lease: {error}");
            }
            lock(&kept).until = asked;
        });
        Ok(Lease { epoch, tenure, resignations })
    }

    /// Once false, it stays so.
    pub fn is_held(&self) -> bool {
        Instant::now() < lock(&self.tenure).until
    }

    /// The hosts whose controllers would take over.
    pub fn standing_by(&self) -> Vec<String> {
        lock(&self.tenure).standing_by.clone()
    }

    /// Lets another take over at once or, if `dismissed`, tells those that stand by to stop.
    pub fn resign(&self, dismissed: bool) {
        self.resign_after(dismissed, self.epoch);
    }

    /// The next leader's epoch will be above `least_epoch`.
    pub(crate) fn resign_after(&self, dismissed: bool, least_epoch: Epoch) {
        let (_done, done) = mpsc::channel();
        let _ = self.resignations.send(Resignation { dismissed, least_epoch, _done });
        let _ = done.recv_timeout(TERM);
    }
}

fn renew(
    client: &mut Client,
    epoch: Epoch,
    tenure: &Mutex<Tenure>,
    resigned: &mpsc::Receiver<Resignation>,
) -> Result<()> {
    let number = epoch.0.cast_signed();
    let resignation = loop {
        let asked = Instant::now();
        let row = client.query_opt(RENEW, &[&number, &TERM.as_secs_f64()])?.ok_or(Error::Superseded(epoch))?;
        match &mut *lock(tenure) {
            tenure if Instant::now() < tenure.until => {
                *tenure = Tenure { until: asked + TERM, standing_by: row.try_get(0)? }
            }
            _ => break None,
        }
        match resigned.recv_timeout(RENEW_EVERY) {
            Err(RecvTimeoutError::Timeout) => {}
            last => break last.ok(),
        }
    };
    lock(tenure).until = Instant::now();
    let (dismissed, least) = resignation.as_ref().map_or((false, epoch), |it| (it.dismissed, it.least_epoch));
    let give_up =
        "UPDATE lease SET expires = '-infinity', dismissed = $2, epoch = greatest(epoch, $3) WHERE epoch = $1";
    client.execute(give_up, &[&number, &dismissed, &least.0.cast_signed()])?;
    Ok(())
}
