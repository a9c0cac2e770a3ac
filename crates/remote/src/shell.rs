//! A POSIX shell, here or on a host, that runs rounds of commands.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use crate::link::{Bounds, Link};
use crate::prompt::Desk;
use crate::script::Mark;
use crate::{Error, Host, Output, Prompt, quote};

const MAX_GREETING_BYTES: usize = 4 << 20;

pub struct Shell {
    link: Link,
    mark: Mark,
    /// For each round. The time that a prompt stands open does not count.
    pub timeout: Duration,
    /// For each round's output.
    pub max_bytes: usize,
}

impl Shell {
    /// Logs in to `host`, with the variables that its login shell sets, or without a host starts a shell here.
    /// Fails unless at least one of `programs` is on the PATH. `ask` is usually [`Prompt::ask`].
    pub fn open(
        host: Option<&Host>,
        programs: &[&str],
        timeout: Duration,
        ask: impl Fn(&Prompt) -> Option<String>,
    ) -> Result<Self, Error> {
        let Some(host) = host else {
            let link = Link::start(Command::new("/bin/sh").process_group(0));
            let link = link.map_err(|cause| Error::Start { program: "/bin/sh", cause })?;
            return Self::greet(link, false, programs, timeout, None);
        };
        let mut ssh = Command::new("ssh");
        // Undoes what ~/.ssh/config may hold for interactive use. Every login shell understands the last word.
        ssh.args(["-T", "-x", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes"]);
        ssh.args(["--", host.as_str(), "exec /bin/sh"]);
        let desk = Desk::open(&mut ssh, host, &ask)?;
        let link = Link::start(&mut ssh).map_err(|cause| Error::Start { program: "ssh", cause })?;
        Self::greet(link, true, programs, timeout, desk.as_ref())
    }

    fn greet(
        mut link: Link,
        log_in: bool,
        programs: &[&str],
        timeout: Duration,
        desk: Option<&Desk>,
    ) -> Result<Self, Error> {
        let tests: Vec<_> = programs.iter().map(|program| format!("command -v {}", quote(program))).collect();
        let (mark, found) = (Mark::new(), if tests.is_empty() { "true".into() } else { tests.join(" || ") });
        let script = if log_in { mark.log_in(&found) } else { String::new() } + &mark.round(&[&found]);
        let answer = link.exchange(&script, &mark.end(), Bounds { time: timeout, bytes: MAX_GREETING_BYTES }, desk)?;
        match mark.outputs(&answer)[..] {
            [Output { status: 0, .. }] => Ok(Self { link, mark, timeout, max_bytes: 256 << 20 }),
            _ => Err(Error::Missing(programs.iter().map(|&program| program.into()).collect())),
        }
    }

    /// Runs each command in a subshell of its own, in order, in one round trip, and returns an output for each.
    /// After an error the shell is closed.
    pub fn run(&mut self, commands: &[impl AsRef<str>]) -> Result<Vec<Output>, Error> {
        let bounds = Bounds { time: self.timeout, bytes: self.max_bytes };
        let answer = self.link.exchange(&self.mark.round(commands), &self.mark.end(), bounds, None)?;
        let outputs = self.mark.outputs(&answer);
        if outputs.len() == commands.len() { Ok(outputs) } else { Err(Error::Lost("the answer is garbled".into())) }
    }

    pub fn is_closed(&self) -> bool {
        self.link.is_closed()
    }

    /// How long the login and all rounds have taken, apart from prompts.
    pub fn waited(&self) -> Duration {
        self.link.waited
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::fs;

    const LONG: Duration = Duration::from_secs(120);

    fn local() -> Shell {
        Shell::open(None, &["cat"], LONG, |_| None).unwrap()
    }

    #[test]
    fn each_command_has_its_own_streams_and_status() {
        let mut shell = local();
        let outputs = shell.run(&["printf a; echo b >&2; exit 3", "cat", "if", r"printf 'c\377\n'"]).unwrap();
        assert_eq!(outputs[0], Output { status: 3, stdout: "a".into(), stderr: "b".into() });
        assert_eq!(outputs[1], Output::default());
        assert!(outputs[2].success().is_err());
        assert_eq!(outputs[3].success(), Ok("c\u{fffd}\n"));
        let large = "x".repeat(300_000);
        assert_eq!(shell.run(&[format!("echo {large}"), format!("echo {large}")]).unwrap()[1].stdout, large + "\n");
    }

    #[test]
    fn a_round_is_bounded_in_time_and_size() {
        let mut shell = local();
        shell.timeout = Duration::from_millis(50);
        assert!(matches!(shell.run(&["sleep 600"]), Err(Error::TimedOut(_))));
        assert!(matches!(shell.run(&["true"]), Err(Error::Lost(_))));
        let mut shell = local();
        shell.max_bytes = 1 << 20;
        assert_eq!(shell.run(&["yes"]).unwrap_err().to_string(), "the answer is longer than 1 MiB");
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = Shell::open(None, &["no-such-a", "no-such-b"], LONG, |_| None).err().unwrap();
        assert_eq!(error.to_string(), "there is no no-such-a or no-such-b on the PATH");
    }

    #[test]
    fn a_talkative_login_gives_its_variables_and_nothing_else() {
        for ending in ["", "read answer", "exec /bin/sh", "sleep 5 &"] {
            let home = tempfile::tempdir().unwrap();
            let profile = format!("printf 'Welcome\\377'; echo oops >&2; export SITE='a\n\"b\" $c'\n{ending}\n");
            fs::write(home.path().join(".profile"), profile).unwrap();
            let mut login = Command::new("/bin/sh");
            login.args(["-c", "printf banner; exec /bin/sh"]).env("HOME", home.path()).env("SHELL", "/bin/sh");
            let mut shell = Shell::greet(Link::start(&mut login).unwrap(), true, &["cat"], LONG, None).unwrap();
            assert_eq!(shell.run(&["printf %s \"$SITE\""]).unwrap()[0].stdout, "a\n\"b\" $c", "{ending}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 16,
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_quoted_word_comes_back_as_it_went(words in prop::collection::vec("[ -~\n\té]{0,12}", 1..20)) {
            let commands: Vec<_> = words.iter().map(|word| format!("printf %s {}", quote(word))).collect();
            let outputs = local().run(&commands).unwrap();
            prop_assert_eq!(outputs.into_iter().map(|output| output.stdout).collect::<Vec<_>>(), words);
        }
    }
}
