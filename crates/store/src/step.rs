//! The rows of steps.

use rusqlite::Connection;
use sluice_model::{Step, StepId};

use crate::encoding::{decode, encode};
use crate::error::Result;
use crate::run;

pub fn write(connection: &Connection, step: &Step) -> Result<()> {
    let number = match step.id.step {
        StepId::Interactive => -1,
        StepId::Numbered(number) => i64::from(number),
    };
    let mut upsert = connection.prepare_cached("INSERT OR REPLACE INTO step VALUES (?, ?, ?, ?)")?;
    upsert.execute((run::RunKey::from(step.id.run).0, number, !step.state.has_ended(), encode(step)?))?;
    Ok(())
}

pub fn running(connection: &Connection) -> Result<Vec<Step>> {
    let mut select = connection.prepare("SELECT record FROM step INDEXED BY step_running WHERE running")?;
    select.query_and_then([], |row| decode(&row.get::<_, Vec<u8>>(0)?))?.collect()
}
