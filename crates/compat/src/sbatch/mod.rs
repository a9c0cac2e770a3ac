//! `sbatch`: reads a script and its options, and submits it.

mod directives;
mod foreign;
mod script;
#[cfg(test)]
mod tests;
mod wait;

use bstr::ByteSlice;
use sluice_model::{Explanation, Submission, Submitted};
use sluice_rpc::Client;
use std::{ffi::OsString, io::Write};

use crate::options::{Given, Order, Parsed, Table};
use crate::request::submit::{self, Wording};
use crate::request::table::{self, Command, Key, Label, MISUSE_STATUS, SECTIONS};
use crate::request::{self, choices::Choices, draft::Draft, environment, verbose, warnings};
use crate::{console::Console, failure::Failure};
use script::Script;

const WORDING: Wording = Wording("Batch job submission failed");

const TABLE: Table<Key> = Table {
    command: "sbatch",
    about: "Puts a script into the queue. Without SCRIPT it is read from standard input.",
    operands: "[SCRIPT [ARGUMENT...]]",
    order: Order::OptionsFirst,
    misuse_status: MISUSE_STATUS,
    points_to_help: true,
    sections: SECTIONS,
    epilogue: "Options may also stand in the script, on #SBATCH lines before its first command.\n\
               The command line beats the environment, which beats the script.",
};

pub fn outline() -> crate::options::Outline {
    TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let client = Client::new();
    let (Submitted { job, cluster, .. }, choices) =
        submit(&client, console, args).map_err(request::with_chosen_status)?;
    match (choices.has(Command::Parsable), choices.has(Command::Clusters)) {
        _ if choices.has(Command::Quiet) => {}
        (true, false) => writeln!(console, "{job}")?,
        (true, true) => writeln!(console, "{job};{cluster}")?,
        (false, false) => writeln!(console, "Submitted batch job {job}")?,
        (false, true) => writeln!(console, "Submitted batch job {job} on cluster {cluster}")?,
    }
    console.flush()?;
    if choices.has(Command::Wait) { wait::until_ended(&client, job) } else { Ok(()) }
}

/// Without a script, the options alone are the request.
pub fn foretell(client: &Client, console: &mut Console, args: Vec<OsString>) -> Result<Explanation, Failure> {
    let (mut draft, choices) = read(client, console, args, false)?;
    (draft.submission.explain, draft.submission.test_only) = (true, true);
    let answer = submit::send(client, &draft, &choices, Wording("It would be refused"), console)?;
    answer.explanation.map(|answer| *answer).ok_or_else(|| Failure::error("the controller is too old to answer"))
}

pub fn submission(console: &mut Console, args: Vec<OsString>) -> Result<Submission, Failure> {
    let (Draft { mut submission, resources, refusal, .. }, choices) = read(&Client::new(), console, args, false)?;
    if let Some(refusal) = refusal {
        return Err(Wording("It would be refused").failed(refusal));
    } else if choices.has(Command::Clusters) {
        return Err(Failure::error("--clusters cannot be answered here; name that cluster's login host with --on"));
    }
    submission.request.resources = resources.into();
    Ok(submission)
}

fn submit(client: &Client, console: &mut Console, args: Vec<OsString>) -> Result<(Submitted, Choices), Failure> {
    let (draft, choices) = read(client, console, args, true)?;
    Ok((submit::send(client, &draft, &choices, WORDING, console)?, choices))
}

fn read(
    client: &Client,
    console: &mut Console,
    args: Vec<OsString>,
    needs_script: bool,
) -> Result<(Draft, Choices), Failure> {
    let Parsed { options, operands } = TABLE.read(console, args)?;
    let outside = Choices::new(options);
    console.set_quiet(outside.has(Command::Quiet));
    submit::preliminaries(client, &outside, console)?;
    let script = match outside.last(Command::Wrap) {
        Some(_) if !operands.is_empty() => {
            return Err(Failure::error("Script arguments not permitted with --wrap option"));
        }
        Some(command) => Script::wrapping(command.bytes()),
        None if operands.is_empty() && !needs_script => Script::wrapping(b"true"),
        None => Script::read(operands, outside.last(table::Script::Chdir).map(Given::bytes))?,
    };
    let choices = gather(&script, &outside, console)?;
    let draft = prepare(script, &choices, console)?;
    if outside.has(Command::Verbose) {
        verbose::list(&draft, &choices, console);
    }
    Ok((draft, choices))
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
    if console.shows_notes() {
        let in_force = options.iter().filter(|given| !outside.has(given.key));
        in_force.filter_map(warnings::unexpanded).for_each(|warning| console.note(warning));
    }
    options.extend(outside.iter().cloned());
    let mut choices = Choices::new(options);
    choices.settle_rivals()?;
    Ok(choices)
}

fn prepare(script: Script, choices: &Choices, console: &mut Console) -> Result<Draft, Failure> {
    let mut draft = Draft::new(choices, console)?;
    request::place::check_planes(&draft.resources)?;
    let mut variables = environment::of_options(&draft, choices)?;
    environment::add_submitter(&mut variables, &draft)?;
    environment::add_manner(&mut variables, choices);
    variables.remove(b"SLURM_UMASK".as_bstr());
    let request = &mut draft.submission.request;
    if !choices.has(Label::Name) {
        request.name = script.name;
    }
    (request.launch.command, request.launch.arguments) = (script.path, script.arguments);
    request.launch.login_environment = environment::needs_login(choices);
    environment::set(&mut variables, [("SLURM_GET_USER_ENV", request.launch.login_environment.then_some("1"))]);
    (draft.submission.script, draft.submission.environment) = (script.text, environment::pack(&variables));
    Ok(draft)
}
