//! Where the database is, and how to get in.

use postgres::NoTls;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Postgres;
use crate::{Error, Result};

const CONNECT_PATIENCE: Duration = Duration::from_secs(3);
/// For a server that has vanished without a word.
const SILENCE_PATIENCE: Duration = Duration::from_secs(10);
const MAX_PASSWORD_BYTES: u64 = 4096;

/// Every statement has an index, also while the tables are so small that a plan would do without it. A site may ask
/// for more than a local sync, but not for less.
const SETTINGS: &str = "
    SET enable_seqscan = off; SET jit = off; SET statement_timeout = 0; SET lock_timeout = 0;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub struct Server {
    config: postgres::Config,
    password_file: Option<PathBuf>,
}

impl Server {
    /// Does not connect yet.
    pub fn new(url: &str, password_file: Option<&Path>) -> Result<Server> {
        let mut config: postgres::Config = url.parse().map_err(|error| Error::Address(crate::error::causes(&error)))?;
        if config.get_ssl_mode() == postgres::config::SslMode::Require {
            return Err(Error::Address(
                "sslmode=require is not supported; use a socket, a tunnel or a private network".into(),
            ));
        }
        config.application_name("sluice").connect_timeout(CONNECT_PATIENCE).tcp_user_timeout(SILENCE_PATIENCE);
        config.keepalives_idle(SILENCE_PATIENCE / 2).keepalives_interval(SILENCE_PATIENCE / 10);
        // Of several hosts, the one that is not a replica.
        config.target_session_attrs(postgres::config::TargetSessionAttrs::ReadWrite);
        password_file.map(read_password).transpose()?;
        Ok(Server { config, password_file: password_file.map(Into::into) })
    }

    /// The password is read each time, so that it can be changed while controllers run.
    pub(crate) fn connect(&self) -> Result<Postgres> {
        let mut config = self.config.clone();
        if let Some(path) = &self.password_file {
            config.password(read_password(path)?);
        }
        let mut client = config.connect(NoTls).map_err(|error| Error::Unreachable(crate::error::causes(&error)))?;
        client.batch_execute(SETTINGS)?;
        Ok(Postgres::new(client))
    }
}

/// The first line.
fn read_password(path: &Path) -> Result<String> {
    let read = || {
        let (file, mut text) = (std::fs::File::open(path)?, String::new());
        let (found, own) = (file.metadata()?, rustix::process::geteuid());
        if found.mode() & 0o077 != 0 || !(own.is_root() || [0, own.as_raw()].contains(&found.uid())) {
            return Err(io::Error::other("others have access to this password; give it mode 600"));
        }
        file.take(MAX_PASSWORD_BYTES).read_to_string(&mut text)?;
        let line = text.trim_start_matches('\u{feff}').lines().next().filter(|line| !line.is_empty());
        line.map(String::from).ok_or_else(|| io::Error::other("its first line is empty, and should be the password"))
    };
    read().map_err(|cause| Error::File { path: path.into(), cause })
}
