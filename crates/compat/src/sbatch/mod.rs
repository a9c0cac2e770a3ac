//! `sbatch`: reads a script and its options, and submits it.

mod agreement;
mod choices;
mod directives;
mod draft;
mod environment;
mod foreign;
mod gres;
mod launch;
mod place;
mod script;
mod shape;
mod submit;
mod table;
#[cfg(test)]
mod tests;
pub mod values;
mod verbose;
mod wait;

use sluice_rpc::Client;
use std::{ffi::OsString, io::Write};

use crate::options::{Given, Parsed};
use crate::{cluster, console::Console, failure::Failure};
use choices::Choices;
use draft::Draft;
use script::Script;
use table::{Command, GresKey, Key, Label, TABLE};

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let client = Client::new();
    let (job, choices) = submit(&client, console, args).map_err(with_chosen_status)?;
    if choices.has(Command::Wait) && !choices.has(Command::TestOnly) { wait::until_ended(&client, job) } else { Ok(()) }
}

/// `SLURM_EXIT_ERROR` lets a caller tell sbatch's own failures from those of a job that it waited for.
fn with_chosen_status(failure: Failure) -> Failure {
    match std::env::var("SLURM_EXIT_ERROR").ok().and_then(|status| status.parse().ok()) {
        Some(status @ 1..) if failure.status == 1 => failure.status(status),
        _ => failure,
    }
}

fn submit(
    client: &Client,
    console: &mut Console,
    args: Vec<OsString>,
) -> Result<(sluice_model::JobId, Choices), Failure> {
    let Parsed { options, operands } = TABLE.read(console, args)?;
    let outside = Choices::new(options);
    console.set_quiet(outside.has(Command::Quiet));
    if outside.has(Command::Quiet) && outside.has(Command::Verbose) {
        return Err(Failure::error("don't specify both --verbose (-v) and --quiet (-Q)"));
    }
    if outside.word(GresKey::Gres).is_some_and(|list| matches!(list.as_str(), "help" | "list")) {
        return Err(list_gres(client, console).err().unwrap_or(Failure::silent(0)));
    }
    let script = match outside.last(Command::Wrap) {
        Some(_) if !operands.is_empty() => {
            return Err(Failure::error("Script arguments not permitted with --wrap option"));
        }
        Some(command) => Script::wrapping(command.bytes()),
        None => Script::read(operands, outside.last(table::Script::Chdir).map(Given::bytes))?,
    };
    let choices = gather(&script, &outside, console)?;
    let draft = prepare(script, &choices, console)?;
    if outside.has(Command::Verbose) {
        verbose::list(&draft, &choices, console);
    }
    if let Some(names) = choices.word(Command::Clusters) {
        cluster::check(console, &names, &client.cluster().map_err(submit::failed)?.name)?;
    }
    let submitted = submit::send(client, draft, &choices)?;
    submit::announce(&submitted, &choices, console)?;
    Ok((submitted.job, choices))
}

/// Puts the script's own options beneath those from `outside` it.
fn gather(script: &Script, outside: &Choices, console: &mut Console) -> Result<Choices, Failure> {
    let mut options = directives::read(script, console)?;
    let is_given =
        |options: &[Given<Key>], key: Command| outside.iter().chain(options).any(|given| given.key == key.into());
    console.set_quiet(is_given(&options, Command::Quiet));
    if !is_given(&options, Command::IgnorePbs) {
        options.extend(foreign::read(script, console)?);
    }
    if let Some(wrap) = options.iter().find(|given| given.key == Command::Wrap.into()) {
        console.note(format_args!("{} has no effect inside a script", wrap.citation()));
    }
    options.extend(outside.iter().cloned());
    let mut choices = Choices::new(options);
    choices.settle_rivals()?;
    Ok(choices)
}

fn prepare(script: Script, choices: &Choices, console: &mut Console) -> Result<Draft, Failure> {
    let mut draft = Draft::new(choices, console)?;
    let request = &mut draft.submission.request;
    if !choices.has(Label::Name) {
        request.name = script.name;
    }
    (request.launch.command, request.launch.arguments) = (script.path, script.arguments);
    launch::inherit(&mut request.launch)?;
    draft.submission.script = script.text;
    environment::fill(&mut draft, choices)?;
    Ok(draft)
}

fn list_gres(client: &Client, console: &mut Console) -> Result<(), Failure> {
    writeln!(console, "Valid gres options are:")?;
    for name in submit::gres_names(client)? {
        writeln!(console, "{name}[[:type]:count]")?;
    }
    Ok(console.flush()?)
}
