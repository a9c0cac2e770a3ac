//! The rows of steps.

use rusqlite::Connection;
use sluice_model::{RunId, Step, StepId};

use crate::encoding::{decode, encode};
use crate::error::Result;
use crate::run;

pub fn write(connection: &Connection, step: &Step) -> Result<()> {
    let number = match step.id.step {
        StepId::Interactive => -1,
        StepId::Numbered(number) => i64::from(number),
    };
    let mut upsert = connection.prepare_cached(
        "INSERT INTO step VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET running = ?3, record = ?4",
    )?;
    upsert.execute((run::RunKey::from(step.id.run).0, number, !step.state.has_ended(), encode(step)?))?;
    Ok(())
}

pub fn running(connection: &Connection) -> Result<Vec<Step>> {
    let mut select = connection.prepare("SELECT record FROM step INDEXED BY step_running WHERE running")?;
    select.query_and_then([], |row| decode(&row.get::<_, Vec<u8>>(0)?))?.collect()
}

/// The interactive step first, then by number.
pub fn of_run(connection: &Connection, run: RunId) -> Result<Vec<Step>> {
    let mut select = connection.prepare_cached("SELECT record FROM step WHERE run = ? ORDER BY number")?;
    select.query_and_then([run::RunKey::from(run).0], |row| decode(&row.get::<_, Vec<u8>>(0)?))?.collect()
}
