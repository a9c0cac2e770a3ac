//! The prologs and epilogs of a task or a batch script. They run as the user, within the task's limits.

use bstr::{BString, ByteSlice};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus, Stdio};

use super::confinement::Confinement;
use super::job_log;
use super::launch::{self, Wiring, os, wording};
use super::variables::Variables;
use crate::plan::{Environment, Plan, Task};
use sluice_model::{Exit, Hook};

/// Lets the site's prolog, then the user's, edit the environment. An error has the status to exit with.
pub fn run_prologs(task: &Task, variables: &mut Variables) -> Result<(), (String, i32)> {
    for (name, program) in [("TaskProlog", &task.hooks.site_prolog), ("--task-prolog", &task.hooks.user_prolog)] {
        if let Some(program) = program {
            variables.set(Hook::CONTEXT, Hook::TaskProlog.to_string());
            verdict(name, program, run_prolog(program, variables.edit()))?;
        }
    }
    Ok(())
}

fn run_prolog(program: &BString, environment: &mut Environment) -> io::Result<ExitStatus> {
    let mut child = command(program, environment).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    for line in child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n')) {
        obey(&line?, environment, &mut io::stdout())?;
    }
    child.wait()
}

/// A line that is none of the three commands means nothing.
fn obey(line: &[u8], environment: &mut Environment, output: &mut impl Write) -> io::Result<()> {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let Some((word, rest)) = line.split_once_str(" ").filter(|_| !line.contains(&0)) else { return Ok(()) };
    let rest = rest.trim_ascii_start();
    match (word, rest.split_once_str("=")) {
        (b"print", _) => output.write_all(&[rest, b"\n"].concat()).and_then(|()| output.flush())?,
        (b"export", Some((name, value))) if !name.is_empty() => {
            environment.insert(name.trim_ascii_end().into(), value.into());
        }
        (b"unset", _) => drop(environment.remove(rest.trim_ascii_end())),
        _ => {}
    }
    Ok(())
}

fn command(program: &BString, environment: &Environment) -> Command {
    let mut command = Command::new(os(program));
    command.env_clear().envs(environment.iter().map(|(name, value)| (os(name), os(value)))).stdin(Stdio::null());
    command
}

fn verdict(name: &str, program: &BString, outcome: io::Result<ExitStatus>) -> Result<(), (String, i32)> {
    match outcome.map(|status| status.code().unwrap_or(1)) {
        Ok(0) => Ok(()),
        Ok(status) => Err((format!("{name} failed status={status}"), status)),
        Err(error) => Err((format!("{name} failed: cannot run {program}: {}", wording(&error)), 1)),
    }
}

/// Puts an epilog in the place of each task that ends, and gives back the task's end when that is through.
#[derive(Default)]
pub struct Epilogs {
    due: BTreeMap<Pid, Epilog>,
    running: BTreeMap<Pid, (Pid, Exit)>,
}

pub struct Epilog {
    task: Task,
    /// The task's own standard error, where that is not a file.
    errors: Option<OwnedFd>,
}

pub enum Sequel {
    /// This process now stands for the task.
    Epilog(Pid),
    Ended(Pid, Exit),
}

impl Epilog {
    /// None for a task without one, which is the usual case and costs nothing.
    pub fn of(task: &Task, errors: Option<&OwnedFd>) -> Option<Epilog> {
        let errors = || errors.and_then(|errors| errors.try_clone().ok());
        task.hooks.has_epilog().then(|| Epilog { task: task.clone(), errors: errors() })
    }

    /// The `main` of a child: the user's epilog, then the site's. Their failure changes nothing.
    pub fn run(self, plan: &Plan, confinement: &Confinement) -> i32 {
        let Epilog { mut task, errors } = self;
        if launch::step_down(&plan.user, confinement, &Wiring::default()).is_err() {
            return 1;
        }
        let file = || launch::open_log(os(task.stderr.as_ref()?).as_ref(), true).ok().map(OwnedFd::from);
        let _ = errors.or_else(file).map(rustix::stdio::dup2_stderr);
        let _ = std::env::set_current_dir(os(&task.work_dir)).or_else(|_| std::env::set_current_dir("/tmp"));
        task.environment.insert(Hook::CONTEXT.into(), Hook::TaskEpilog.to_string().into());
        for (name, program) in [("--task-epilog", &task.hooks.user_epilog), ("TaskEpilog", &task.hooks.site_epilog)] {
            let Some(program) = program else { continue };
            let outcome = command(program, &task.environment).stdout(Stdio::null()).status();
            if let Err((complaint, _)) = verdict(name, program, outcome) {
                let _ = io::stderr().write_all(job_log::line(&plan.node, &complaint).as_bytes());
            }
        }
        0
    }
}

impl Epilogs {
    pub fn expect(&mut self, task: Pid, epilog: Option<Epilog>) {
        self.due.extend(epilog.map(|epilog| (task, epilog)));
    }

    /// What follows the end of a child. `start` is to fork, and call `Epilog::run`.
    pub fn after(&mut self, child: Pid, exit: Exit, start: impl FnOnce(Epilog) -> io::Result<Pid>) -> Sequel {
        if let Some(Ok(epilog)) = self.due.remove(&child).map(start) {
            self.running.insert(epilog, (child, exit));
            return Sequel::Epilog(epilog);
        }
        let (task, exit) = self.running.remove(&child).unwrap_or((child, exit));
        Sequel::Ended(task, exit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prolog_exports_unsets_and_prints() {
        let lines =
            "export A=b=c \"d\"\r\nunset  OLD \nprint  two words\nplain\nexport BARE\nexport =x\nexport N=a\0b\n";
        let (mut environment, mut output) = (Environment::from([("OLD".into(), "1".into())]), Vec::new());
        lines.split('\n').for_each(|line| obey(line.as_bytes(), &mut environment, &mut output).unwrap());
        assert_eq!(environment, Environment::from([("A".into(), "b=c \"d\"".into())]));
        assert_eq!(output, b"two words\n");
    }
}
