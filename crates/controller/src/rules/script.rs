//! Keeps an interpreter running with the last version of `job_submit.lua` that loaded.

use anyhow::{Context, anyhow, bail};
use bstr::BString;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sluice_model::config::Config;
use sluice_scheduler::Scheduler;
use std::os::fd::OwnedFd;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use super::interpreter::{INTERPRETER_NAME, MEMORY_LIMIT_MIB};
use super::records;
use super::value::{self, Order, Outcome, Report, Value};

pub const FILE_NAME: &str = "job_submit.lua";
pub const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_REPORT_BYTES: u32 = 32 << 20;

#[derive(Default)]
pub struct Script {
    /// The last version that loaded.
    source: Option<BString>,
    /// What the file held when it was last read. It is not tried again until that changes.
    seen: Option<Result<BString, String>>,
    interpreter: Option<Interpreter>,
}

impl Script {
    /// Takes up the file as it is now. If that fails, the version before stays in force.
    pub async fn load(&mut self, config: &Config) -> anyhow::Result<()> {
        let found = read(config);
        let source = found.clone().map_err(|error| anyhow!(error));
        let loaded = async {
            let source = source?;
            self.interpreter = Some(Interpreter::start(config, &source).await?);
            self.source = Some(source);
            Ok(())
        };
        let loaded = loaded.await;
        self.seen = Some(found);
        loaded
    }

    /// Fails if the script came to no verdict: it ran out of time or memory, or ended its process.
    pub async fn call(&mut self, cluster: &Scheduler, order: Order) -> anyhow::Result<Outcome> {
        let config = cluster.config();
        if self.seen != Some(read(config)) {
            match self.load(config).await {
                Ok(()) => log::info!("read {FILE_NAME} again"),
                Err(error) => log::error!("the previous {FILE_NAME} stays in force: {error:#}"),
            }
        }
        // Taken out, so that one which is left in the middle of a call is never used again.
        let mut interpreter = match self.interpreter.take() {
            Some(running) => running,
            None => Interpreter::start(config, self.source.as_ref().context("it never loaded")?).await?,
        };
        let outcome = interpreter.ask(order, Some(cluster)).await?;
        self.interpreter = Some(interpreter);
        Ok(outcome)
    }
}

/// Its contents are compared, since two saves can share a size and a time.
fn read(config: &Config) -> Result<BString, String> {
    let path = config.path.with_file_name(FILE_NAME);
    std::fs::read(&path).map(BString::from).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

struct Interpreter {
    process: Child,
    connection: UnixStream,
}

impl Interpreter {
    async fn start(config: &Config, source: &BString) -> anyhow::Result<Interpreter> {
        let (connection, theirs) = std::os::unix::net::UnixStream::pair()?;
        connection.set_nonblocking(true)?;
        // This very program, even if an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(INTERPRETER_NAME).stdin(OwnedFd::from(theirs)).stdout(std::io::stderr()).process_group(0);
        crate::hooks::as_slurm_user(&mut command, config)?;
        let process = command.spawn().context("cannot start the interpreter")?;
        // It holds their end, which would hide that the process has died.
        drop(command);
        let mut interpreter = Interpreter { process, connection: UnixStream::from_std(connection)? };
        let load = Order::Load { name: FILE_NAME.into(), source: source.clone(), cluster: config.cluster_name.clone() };
        match interpreter.ask(load, None).await.context(FILE_NAME)?.error {
            Some(error) => bail!(error),
            None => Ok(interpreter),
        }
    }

    async fn ask(&mut self, order: Order, cluster: Option<&Scheduler>) -> anyhow::Result<Outcome> {
        let outcome = tokio::time::timeout(TIME_LIMIT, self.converse(order, cluster)).await;
        let outcome = outcome.map_err(|_| anyhow!("it ran for more than {} seconds", TIME_LIMIT.as_secs()))?;
        match outcome.context("its process ended")? {
            Outcome { out_of_memory: true, .. } => bail!("it used more than {MEMORY_LIMIT_MIB} MiB of memory"),
            outcome => Ok(outcome),
        }
    }

    async fn converse(&mut self, order: Order, cluster: Option<&Scheduler>) -> anyhow::Result<Outcome> {
        self.connection.write_all(&value::frame(&order)?).await?;
        loop {
            let length = self.connection.read_u32().await?;
            if length > MAX_REPORT_BYTES {
                bail!("it made a job of {length} bytes");
            }
            let mut body = vec![0; length as usize];
            self.connection.read_exact(&mut body).await?;
            match rmp_serde::from_slice(&body)? {
                Report::Done(outcome) => return Ok(outcome),
                Report::Log(level, text) => {
                    let level =
                        [log::Level::Error, log::Level::Warn, log::Level::Info].get(usize::from(level)).copied();
                    log::log!(level.unwrap_or(log::Level::Debug), "{FILE_NAME}: {}", super::loggable(&text));
                }
                Report::Wants(what) => {
                    let find = |cluster| tokio::task::block_in_place(|| records::find(cluster, &what));
                    let found = cluster.map_or(Value::Table(Default::default()), find);
                    self.connection.write_all(&value::frame(&Order::Found(found))?).await?;
                }
            }
        }
    }
}

/// With the programs that the script started.
impl Drop for Interpreter {
    fn drop(&mut self) {
        if let Some(group) = self.process.id() {
            let _ = killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL);
        }
    }
}
