//! `modify ... set RawUsage=N`.

use itertools::Itertools;
use sluice_model::{Change, Consumer};
use std::io::Write;

use super::selection::{Entity, Selection};
use super::{Outcome, Session, site::Site, words};
use crate::failure::Failure;
use crate::scontrol::word::abbreviates;

/// Takes it out of the settings.
pub fn take(entity: Entity, settings: &mut Vec<&str>) -> Result<Option<u64>, Failure> {
    let is_usage =
        |word: &mut &str| entity != Entity::Cluster && abbreviates(words::assignment(word).key, "RawUsage", 7);
    let Some(word) = settings.extract_if(.., is_usage).last() else { return Ok(None) };
    let value = words::assignment(word).value;
    match value.parse::<f64>() {
        Ok(1.0..) if entity != Entity::Qos => Err(Failure::error("Raw usage can only be set to 0 (zero)")),
        Ok(seconds @ 0.0..=1e18) => Ok(Some(seconds as u64)),
        _ => Err(Failure::error(format_args!("Invalid value for RawUsage ({value})"))),
    }
}

pub fn set(session: &mut Session, entity: Entity, conditions: &[&str], seconds: u64) -> Outcome {
    let site = Site::read(&session.client)?;
    let selection = Selection::read(entity, conditions, &site)?;
    let consumers = if entity == Entity::Qos {
        let chosen = site.book.qos.values().filter(|qos| selection.has_qos(qos));
        chosen.map(|qos| Consumer::Qos(qos.name.clone())).collect_vec()
    } else if selection.names_accounts() {
        let keys = selection.associations(&site).into_iter().map(|association| association.key.clone());
        keys.filter(|key| key.user.is_some() == (entity == Entity::User)).map(Consumer::Association).collect()
    } else {
        return Err(Failure::error("An account must be specified"));
    };
    if consumers.is_empty() {
        writeln!(session.console, " Nothing modified")?;
        return Err(Failure::silent(1));
    }
    if !selection.names_clusters() {
        writeln!(session.console, "No cluster specified, resetting on local cluster {}", site.cluster)?;
    }
    if !session.confirm("Would you like to reset usage?")? {
        return Ok(writeln!(session.console, " Changes Discarded")?);
    }
    session.client.change(Change::SetUsage { consumers, seconds })?;
    Ok(())
}
