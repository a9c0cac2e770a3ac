//! What is said to the shell, and how its answers are told apart.

use sluice_model::text::screen::clean;

/// What one command wrote. The text is the host's: clean it before it reaches a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Its standard output if it succeeded, and else its complaint as one clean line.
    pub fn success(&self) -> Result<&str, String> {
        match self.status {
            0 => Ok(&self.stdout),
            status => Err(last_words(&self.stderr).unwrap_or_else(|| format!("a command ended with status {status}"))),
        }
    }
}

pub(crate) fn last_words(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).rfind(|line| !line.is_empty())?;
    Some(clean(&line.chars().take(300).collect::<String>()))
}

/// One word for a POSIX shell.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Random, so that no banner, job name or comment holds it.
pub(crate) struct Mark(String);

impl Mark {
    pub fn new() -> Self {
        Self(format!("sluice{:032x}", fastrand::u128(..)))
    }

    /// Both of a command's streams come back on standard output, so that standard error is ssh's alone.
    pub fn round(&self, commands: &[impl AsRef<str>]) -> String {
        let Self(mark) = self;
        let framed = commands.iter().map(|command| {
            format!(
                "printf %s {mark}:; {{ complaint=$( (eval {}) 2>&1 >&3 3>&- </dev/null); status=$?; }} 3>&1; \
                 printf %s {mark}: \"$status\" {mark}: \"$complaint\"\n",
                quote(command.as_ref())
            )
        });
        framed.chain([format!("printf %s {mark}: {mark}.\n")]).collect()
    }

    /// What ends the answer to a round.
    pub fn end(&self) -> String {
        format!("{}.", self.0)
    }

    /// Drops whatever came before the first command began.
    pub fn outputs(&self, answer: &str) -> Vec<Output> {
        let pieces: Vec<_> = answer.split(&format!("{}:", self.0)).skip(1).collect();
        let output = |&[stdout, status, stderr]: &[&str; 3]| Output {
            status: status.parse().unwrap_or(-1),
            stdout: stdout.into(),
            stderr: stderr.into(),
        };
        pieces.as_chunks().0.iter().map(output).collect()
    }

    /// Takes over the variables of the user's login shell, and of `sh -l` too unless `enough` then succeeds.
    ///
    /// The login shell gets its command on standard input: csh allows nothing beside `-l`, and a profile that ends in
    /// `exec zsh` would lose a `-c`. The blank lines are for a profile that asks a question.
    pub fn log_in(&self, enough: &str) -> String {
        let Self(mark) = self;
        format!(
            r#"log_in() {{
  sluice_path=$PATH
  command eval "$(printf '\n\n\n%s\n' "exec /bin/sh -c 'echo; echo {mark}A; export -p; echo {mark}Z'" |
    "$1" -l 2>/dev/null | LC_ALL=C sed -n -e '/^{mark}Z$/q' -e '1,/^{mark}A$/!p')"
  PATH=$PATH:$sluice_path
}}
{{ log_in "${{SHELL:-/bin/sh}}"; {enough} || log_in /bin/sh; }} >/dev/null 2>&1
"#
        )
    }
}
