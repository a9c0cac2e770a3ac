//! The controller, in a process of its own so that its memory can be read.

use anyhow::Context;
use sluice_controller::Options;
use sluice_model::config::Config;
use sluice_rpc::Client;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub const ROLE: &str = "controller";
pub const PATIENCE: Duration = Duration::from_secs(300);

pub fn serve(folder: &Path) -> anyhow::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    env_logger::builder().parse_filters("warn,sluice_controller::forecaster=debug").init();
    sluice_controller::run(
        Config::load(folder.join("slurm.conf"))?,
        Options { socket: folder.join("socket"), tcp: true },
    )
}

pub struct Controller {
    process: Child,
    pub client: Client,
    pub forecasts: mpsc::Receiver<ForecastMade>,
}

pub struct ForecastMade {
    pub began: Instant,
    pub took: Duration,
    pub jobs: usize,
}

impl Controller {
    /// Returns once it answers.
    pub fn start(folder: &Path) -> anyhow::Result<Controller> {
        let mut process =
            Command::new(std::env::current_exe()?).arg(ROLE).arg(folder).stderr(Stdio::piped()).spawn()?;
        let (log, (sender, forecasts)) = (process.stderr.take().context("no pipe")?, mpsc::channel());
        std::thread::spawn(move || {
            for line in BufReader::new(log).lines().map_while(Result::ok) {
                match forecast_in(&line) {
                    Some(forecast) => _ = sender.send(forecast),
                    None => eprintln!("{line}"),
                }
            }
        });
        let (mut controller, began) =
            (Controller { process, client: Client::at(folder.join("socket")), forecasts }, Instant::now());
        while controller.client.ping().is_err() {
            anyhow::ensure!(
                controller.process.try_wait()?.is_none() && began.elapsed() < PATIENCE,
                "the controller did not start"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(controller)
    }

    pub fn peak_mib(&self) -> anyhow::Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kib = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).context("no VmHWM")?;
        Ok(kib.parse::<u64>()? / 1024)
    }
}

fn forecast_in(line: &str) -> Option<ForecastMade> {
    let (jobs, time) = line.split_once("planned ")?.1.split_once(" jobs in ")?;
    let took = Duration::from_millis(time.strip_suffix(" ms")?.parse().ok()?);
    Some(ForecastMade { began: Instant::now() - took, took, jobs: jobs.parse().ok()? })
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
