//! The rows of steps.

use itertools::Itertools;
use sluice_model::{RunId, Step, StepId};

use crate::Result;
use crate::encoding::{decode, encode};
use crate::run::RunKey;
use crate::sql::{Sql, Value};
use crate::tables::STEP;

pub fn write<'a>(sql: &mut dyn Sql, steps: impl Iterator<Item = &'a Step>) -> Result<()> {
    let encoded = steps.map(|step| Ok((step, encode(step)?))).collect::<Result<Vec<_>>>()?;
    let rows = encoded.iter().flat_map(|(step, record)| {
        let number = match step.id.step {
            StepId::Interactive => -1,
            StepId::Numbered(number) => i64::from(number),
        };
        let (run, running) = (RunKey::from(step.id.run).0, !step.state.has_ended());
        [Value::Int(run), Value::Int(number), Value::Int(running.into()), Value::Bytes(record)]
    });
    sql.put(&STEP, &rows.collect_vec())
}

pub fn running(sql: &mut dyn Sql) -> Result<Vec<Step>> {
    sql.all("SELECT record FROM step INDEXED BY step_running WHERE running = 1", &[], |row| decode(row.bytes(0)?))
}

/// The interactive step first, then by number.
pub fn of_run(sql: &mut dyn Sql, run: RunId) -> Result<Vec<Step>> {
    let select = "SELECT record FROM step WHERE run = ?1 ORDER BY number";
    sql.all(select, &[Value::Int(RunKey::from(run).0)], |row| decode(row.bytes(0)?))
}
