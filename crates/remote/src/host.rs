//! Names that are safe to hand to ssh.

use std::{fmt, str::FromStr};

const MAX_BYTES: usize = 320;

/// `[USER@]HOST` or `ssh://[USER@]HOST[:PORT]`. ssh pastes these parts into the shell commands of `ProxyCommand` and
/// `Match exec`, so they hold nothing that a shell or an option parser would act on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host(String);

#[derive(Debug, thiserror::Error)]
#[error("{name:?} is not a host: {problem}")]
pub struct BadHost {
    name: String,
    problem: &'static str,
}

impl Host {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Host {
    type Err = BadHost;

    fn from_str(name: &str) -> Result<Self, BadHost> {
        let name = name.trim();
        let mut parts = name.strip_prefix("ssh://").unwrap_or(name).split('@');
        let plain = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "._-+:".contains(c));
        let problem = if name.len() > MAX_BYTES {
            "it is too long"
        } else if !parts.clone().all(plain) {
            "write [USER@]HOST in letters, digits and . _ - + :, and put anything else into ~/.ssh/config"
        } else if parts.clone().any(str::is_empty) {
            "a name is missing"
        } else if parts.any(|part| part.starts_with('-')) {
            "a name cannot start with -"
        } else {
            return Ok(Self(name.into()));
        };
        Err(BadHost { name: name.chars().take(MAX_BYTES).collect(), problem })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

#[test]
fn a_host_is_neither_an_option_nor_a_command() {
    for good in ["login", "me@login-1.example.org", "me@realm@login", "ssh://me@login:2222", "fe80::1", "10.0.0.1"] {
        assert_eq!(good.parse::<Host>().unwrap().as_str(), good);
    }
    let options = ["-oProxyCommand=id", "-V", " -V", "me@-V", "-l@login", "ssh://-V", "ssh://me@-V"];
    let commands = ["a;id", "a id", "$(id)", "`id`@a", "a|id", "a\nid", "a'", "a%h", "ssh://a%3bid@b", "*", "a\x1b[2J"];
    for bad in [&options[..], &commands, &["", "@", "me@", "ssh://", &"a".repeat(400)]].concat() {
        assert!(!bad.parse::<Host>().expect_err(bad).to_string().contains(char::is_control));
    }
}
