//! `show licenses`.

use sluice_model::LicenseView;
use std::io::Write;

use crate::scontrol::{Outcome, Session};

pub fn show(session: &mut Session, name: Option<&str>) -> Outcome {
    let views = super::cluster(session, "slurm_load_licenses error")?.licenses;
    if views.is_empty() {
        return Ok(writeln!(session.console, "No licenses configured in Slurm.")?);
    }
    let separator = if session.one_line { " " } else { "\n    " };
    for LicenseView { name, total, used, reserved } in
        views.iter().filter(|view| name.is_none_or(|name| view.name == name))
    {
        let counts = format!("Total={total} Used={used} Free={} Reserved={reserved}", total.saturating_sub(*used));
        writeln!(session.console, "LicenseName={name}{separator}{counts} Remote=no")?;
    }
    Ok(())
}
