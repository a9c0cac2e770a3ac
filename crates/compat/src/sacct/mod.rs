//! `sacct`: jobs past and present, with how they ended and what they used.

pub mod fields;
pub mod format;
mod listing;
mod options;
mod request;
pub mod row;
pub mod run;
pub mod selection;
pub mod site;
pub mod table;
pub mod usage;
pub mod values;
mod window;

use sluice_model::{HistoryFilter, JobState, Reason, Timestamp};
use sluice_rpc::Client;
use std::ffi::OsString;
use std::io::Write;
use std::ops::ControlFlow;
use std::time::SystemTime;
use strum::IntoEnumIterator;

use crate::console::Console;
use crate::failure::Failure;
use listing::Listing;
use options::Key;
use request::Request;
use row::Context;
use site::Site;

pub fn outline() -> crate::options::Outline {
    options::TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let now = SystemTime::now().into();
    let request = Request::new(options::TABLE.read(console, args)?, now)?;
    match word_list(&request) {
        Some(words) => Ok(console.write_all(&words)?),
        None => list(console, &request, now),
    }
}

/// The answer to `--helpformat`, `--helpstate` or `--helpreason`.
fn word_list(request: &Request) -> Option<Vec<u8>> {
    if request.has(Key::HelpFormat) {
        Some(table::grid(fields::FIELDS.iter().map(|field| field.name), 4))
    } else if request.has(Key::HelpState) {
        Some(table::grid(JobState::iter().take_while(|&state| state < JobState::Requeued).map(Into::into), 4))
    } else {
        request.has(Key::HelpReason).then(|| table::grid(Reason::iter().map(Into::into), 2))
    }
}

fn list(console: &mut Console, request: &Request, now: Timestamp) -> Result<(), Failure> {
    let filter = HistoryFilter { with_steps: !request.has(Key::Allocations), ..request.selection.filter(now)? };
    if request.has(Key::Verbose) {
        console.info(window::describe(&filter));
    }
    let client = Client::new();
    let site = Site::new(&client);
    let context = Context {
        now,
        truncate: request.has(Key::Truncate).then_some((filter.since, filter.until)),
        expand_patterns: request.has(Key::ExpandPatterns),
        local_uids: request.has(Key::UseLocalUid),
        ..Context::new(&site, request.units())
    };
    let (columns, layout) = (format::parse(&request.format(), fields::FIELDS, Some("ALL"))?, request.layout());
    let listing = Listing { client: &client, request, context, columns, layout };

    // The heading waits for the first answer, so that a controller out of reach does not look like an empty history.
    let mut heading = Some(|console: &mut Console| listing.heading(console));
    let mut written = Ok(());
    if request.selection.can_match(|| site.cluster_name().into()) {
        let each = |job, steps: Vec<_>| {
            if request.selection.admits(&job, &site, now) {
                written = heading
                    .take()
                    .map_or(Ok(()), |write| write(console))
                    .and_then(|()| listing.job(console, &job, &steps));
            }
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        client.history_with_steps(filter, each)?;
    }
    written?;
    site.check()?;
    heading.map_or(Ok(()), |write| write(console))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_of_options_is_sound() {
        assert_eq!(super::options::TABLE.faulty_names(), [""; 0]);
    }
}
