//! The commands that are run there. Every one of them only reads.

use itertools::Itertools;
use sluice_model::{DependencyStatus, Identity, JobId, JobRef, Uid};
use sluice_remote::{Output, Shell, quote};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::record::{Record, Separator};
use crate::settings::Settings;
use crate::{Error, Snapshot, accounts, history, queue, request};

/// A host has one of these on its `PATH` if it runs either system.
pub const PROGRAMS: [&str; 4] = ["scontrol", OUR_PROGRAMS[0], OUR_PROGRAMS[1], OUR_PROGRAMS[2]];
/// The last two are those of `sluice up`, seen from the home folder.
pub const OUR_PROGRAMS: [&str; 3] = ["sluice", ".local/state/sluice/bin/sluice", "/var/lib/sluice/bin/sluice"];

/// The configuration and the accounts are read again after this time.
const KEPT_FOR: Duration = Duration::from_secs(600);
/// Of waiting jobs that are asked about, so many are looked at closely, and so many names are looked up in the history.
const MOST_DETAILS: usize = 5;
const MOST_PAST_JOBS: usize = 200;
const MOST_PAST_LINES: usize = 4000;

/// Undoes the user's own settings of formats and filters. A call to slurmdbd must not hang while that is down.
pub const PREAMBLE: &str =
    "unset $(env | sed -nE 's/^((SQUEUE|SINFO|SCONTROL|SACCT|SACCTMGR)_[A-Z0-9_]*|SLURM_(JSON|YAML))=.*/\\1/p') SQUEUE_ALL
export SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 LC_ALL=C
briefly() { if command -v timeout >/dev/null; then timeout 20 \"$@\"; else \"$@\"; fi; }
";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum System {
    Slurm,
    /// With the path of the program.
    Sluice(String),
}

impl System {
    /// Slurm's commands decide, since sluice may lie in the home of a user of either system.
    pub fn of(shell: &mut Shell) -> Result<System, Error> {
        let ours = OUR_PROGRAMS.map(|program| format!("command -v {program}")).join(" || ");
        let found = shell.run(&["readlink -f \"$(command -v scontrol)\"", &ours])?;
        Ok(match [0, 1].map(|call| found[call].success().map(str::trim).ok().filter(|path| !path.is_empty())) {
            [Some(path), _] if !path.ends_with("/sluice") => System::Slurm,
            [Some(path), _] | [None, Some(path)] => System::Sluice(path.into()),
            [None, None] => return Err(sluice_remote::Error::Missing(PROGRAMS.map(Into::into).into()).into()),
        })
    }
}

/// What changes seldom. A part that is hidden or has failed is absent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Site {
    pub caller: Identity,
    pub settings: String,
    pub qos: Option<String>,
    pub associations: Option<String>,
    /// `scontrol show assoc_mgr`.
    pub usage: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Moment {
    pub now: i64,
    pub separator: Separator,
    pub nodes: Option<String>,
    pub partitions: Option<String>,
    pub reservations: String,
    pub licenses: String,
    pub jobs: String,
}

/// About the jobs that a question concerns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    /// `scontrol show job`.
    pub details: BTreeMap<JobId, String>,
    /// Of those, the ones that were submitted without a number of nodes.
    pub any_nodes: BTreeSet<JobId>,
    /// Absent if `sacct` has failed.
    pub runs: Option<String>,
    pub namesakes: String,
    /// What is wrong with a job's output file, as this host finds it.
    pub log_faults: BTreeMap<JobId, String>,
}

/// A shell on a host that has Slurm's commands.
pub struct Slurm {
    shell: Shell,
    site: Option<(Instant, Site)>,
}

impl Slurm {
    pub fn over(shell: Shell) -> Self {
        Slurm { shell, site: None }
    }

    /// The queue and the hardware. Calling it again asks only for what changes often.
    pub fn read(&mut self) -> Result<Snapshot, Error> {
        let (site, moment) = self.present()?;
        Snapshot::new(&site, &moment, &Extras::default())
    }

    /// With all that `why` needs of these jobs, or else of the caller's.
    pub fn read_about(&mut self, jobs: &[JobRef]) -> Result<Snapshot, Error> {
        let (site, moment) = self.present()?;
        let extras = self.extras(&site, &moment, jobs)?;
        Snapshot::new(&site, &moment, &extras)
    }

    /// What the login there has set for `sbatch`. A few of its variables also have a name with `SLURM_`.
    pub fn sbatch_variables(&mut self) -> Result<BTreeMap<String, String>, Error> {
        let listing = self.shell.run(&["env | grep -E '^(SBATCH|SLURM)_'"])?.swap_remove(0).stdout;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect())
    }

    /// Its shell has failed, and takes no more calls.
    pub fn is_closed(&self) -> bool {
        self.shell.is_closed()
    }

    fn run(&mut self, commands: &[impl AsRef<str>]) -> Result<Vec<Output>, Error> {
        Ok(self.shell.run(&commands.iter().map(|command| [PREAMBLE, command.as_ref()].concat()).collect_vec())?)
    }

    fn present(&mut self) -> Result<(Site, Moment), Error> {
        let kept = self.site.take().filter(|(read, _)| read.elapsed() < KEPT_FOR);
        let is_fresh = kept.is_none();
        let (read, mut site) = kept.map_or_else(|| self.site().map(|site| (Instant::now(), site)), Ok)?;
        let (settings, separator) = (Settings::new(&site.settings), Separator::new());
        let format = queue::COLUMNS.iter().map(|column| format!("{column}:{}", separator.0)).join(",");
        // Where jobs are hidden, only the controller's count says how full a limit is.
        let counts = settings.has_accounting() && (is_fresh || settings.hides("jobs"));
        // Nodes come before jobs, so that a job which starts meanwhile is not taken for a hidden one.
        let outputs = self.run(&[
            "scontrol --all --details show node",
            "scontrol --all show partition",
            "scontrol show reservation",
            "scontrol --oneliner show licenses",
            if counts { "scontrol show assoc_mgr" } else { "false" },
            // Other users can read a command's arguments, and cannot read its environment.
            &format!("SQUEUE_FORMAT2={} squeue --all --states=all --noheader --noconvert", quote(&format)),
            "date +%s",
        ])?;
        let unless_hidden = |call: usize, what| match required(&outputs[call], "scontrol") {
            Err(_) if settings.hides(what) => Ok(None),
            answer => answer.map(Some),
        };
        let moment = Moment {
            nodes: unless_hidden(0, "nodes")?,
            partitions: unless_hidden(1, "partitions")?,
            reservations: required(&outputs[2], "scontrol")?,
            licenses: optional(&outputs[3]).unwrap_or_default(),
            jobs: required(&outputs[5], "squeue")?,
            now: required(&outputs[6], "date")?.trim().parse().map_err(|_| Error::Unreadable("date"))?,
            separator,
        };
        if counts {
            site.usage = optional(&outputs[4]).unwrap_or_default();
        }
        self.site = Some((read, site.clone()));
        Ok((site, moment))
    }

    fn site(&mut self) -> Result<Site, Error> {
        let outputs = self.run(&["id -u; id -g; id -un; id -gn; id -Gn; true", "scontrol show config"])?;
        let caller = identity(&outputs[0].stdout).ok_or(Error::Unreadable("id"))?;
        let mut site = Site { caller, settings: required(&outputs[1], "scontrol")?, ..Site::default() };
        let settings = Settings::new(&site.settings);
        if settings.has_accounting() {
            // The controller tells the rest, unless it hides the accounts above the user's own.
            let whose =
                if settings.hides_accounts() { String::new() } else { format!("user={}", quote(&site.caller.user)) };
            let (show, cluster) =
                ("briefly sacctmgr --readonly --noheader --parsable2 show", quote(settings.cluster()));
            let outputs = self.run(&[
                format!("{show} qos format={}", accounts::qos_columns().join(",")),
                format!("{show} assoc cluster={cluster} {whose} format={}", accounts::association_columns().join(",")),
            ])?;
            (site.qos, site.associations) = (optional(&outputs[0]), optional(&outputs[1]));
        }
        Ok(site)
    }

    fn extras(&mut self, site: &Site, moment: &Moment, asked: &[JobRef]) -> Result<Extras, Error> {
        let (settings, rows) = (Settings::new(&site.settings), queue::rows(moment)?);
        let is_asked = |row: &&Record| match asked {
            [] => row.parsed("UserID") == Some(site.caller.uid.0) && !queue::is_over(row),
            _ => asked.iter().any(|job| ["JobID", "ArrayJobID"].iter().any(|key| row.parsed(key) == Some(job.id.0))),
        };
        let concerned = rows.iter().filter(is_asked).collect_vec();
        let waiting = concerned.iter().filter(|row| row.text("State") == "PENDING");
        let detailed = waiting.clone().unique_by(|row| request::likeness(row)).chain(waiting.clone());
        let detailed = detailed.unique_by(|row| queue::id(row)).take(MOST_DETAILS);
        let detailed = detailed.filter_map(|&row| Some((queue::id(row)?, row))).collect_vec();

        let sacct = sacct(&moment.separator, &history::columns(&settings));
        let own = rows.iter().filter(|row| !queue::is_over(row) && row.parsed("UserID") == Some(site.caller.uid.0));
        let conditions = concerned.iter().copied().chain(own).flat_map(|row| queue::dependency(row).conditions);
        let failed = conditions.filter(|each| each.status == DependencyStatus::Failed).filter_map(|each| each.job);
        let requeued =
            concerned.iter().filter(|row| row.count("RestartCnt").is_some()).filter_map(|row| queue::id(row));
        // A job that waits or runs for the first time has no past.
        let is_new = |job: &JobRef| {
            let is_it = |row: &&Record| queue::id(row) == Some(job.id) && row.get("ArrayTaskID").is_none();
            concerned.iter().any(|row| is_it(row) && !queue::is_over(row))
        };
        let named = asked.iter().filter(|job| !is_new(job)).map(|job| job.id);
        let past = named.chain(requeued).chain(failed).unique().take(MOST_PAST_JOBS).join(",");
        let names = waiting.filter(|row| row.parsed("UserID") == Some(site.caller.uid.0)).map(|row| row.text("Name"));
        let names = names.filter(|name| !name.contains([',', '\n', '"', '\''])).unique().take(MOST_DETAILS).join(",");
        let unless_empty =
            |list: &str, call| if list.is_empty() || !settings.has_accounting() { "true".into() } else { call };
        let mut calls = vec![
            unless_empty(&past, format!("{sacct} --allusers --jobs={past}")),
            unless_empty(
                &names,
                format!("{sacct} --starttime=now-14days --name={} | tail -n {MOST_PAST_LINES}", quote(&names)),
            ),
        ];
        calls.extend(detailed.iter().map(|(id, _)| format!("scontrol show job {id}")));
        let outputs = self.run(&calls)?;
        let mut extras = Extras {
            runs: optional(&outputs[0]),
            namesakes: optional(&outputs[1]).unwrap_or_default(),
            details: detailed
                .iter()
                .zip(&outputs[2..])
                .filter_map(|((id, _), output)| Some((*id, optional(output)?)))
                .collect(),
            any_nodes: self.without_node_count(&detailed, site, &moment.separator)?,
            log_faults: BTreeMap::new(),
        };
        let logs = history::unopened_logs(&concerned, &extras, moment, site);
        if !logs.is_empty() {
            let outputs = self.run(&logs.iter().take(MOST_DETAILS).map(|(_, path)| probe(path)).collect_vec())?;
            let faults = logs.iter().zip(outputs).map(|((id, _), output)| (*id, output.stdout.trim().to_owned()));
            extras.log_faults = faults.filter(|(_, fault)| !fault.is_empty()).collect();
        }
        Ok(extras)
    }

    /// Accounting keeps the command line, and the script is read where it lay.
    fn without_node_count(
        &mut self,
        jobs: &[(JobId, &Record)],
        site: &Site,
        separator: &Separator,
    ) -> Result<BTreeSet<JobId>, Error> {
        let is_own = |row: &Record| row.parsed("UserID") == Some(site.caller.uid.0);
        let doubtful = jobs.iter().filter(|(_, row)| is_own(row) && request::may_spread(row)).collect_vec();
        if doubtful.is_empty() || site.qos.is_none() {
            return Ok(BTreeSet::new());
        }
        let (ids, columns) = (doubtful.iter().map(|(id, _)| id).join(","), ["JobIDRaw", "SubmitLine"]);
        let sacct = format!("{} --allocations --jobs={ids}", sacct(separator, &columns));
        let outputs =
            self.run(&[sacct].into_iter().chain(doubtful.iter().map(|(_, row)| directives(row))).collect_vec())?;
        let lines = separator.rows(&outputs[0].stdout, &columns).unwrap_or_default();
        let is_open = |id: JobId, script: &Output| {
            let line = lines.iter().rfind(|line| line.parsed("JobIDRaw") == Some(id.0));
            line.is_some_and(|line| request::names_no_nodes(line.text("SubmitLine"), script.success().ok()))
        };
        let ids = doubtful.iter().map(|(id, _)| *id).zip(&outputs[1..]);
        Ok(ids.filter(|&(id, script)| is_open(id, script)).map(|(id, _)| id).collect())
    }
}

fn sacct(separator: &Separator, columns: &[&str]) -> String {
    let (delimiter, columns) = (quote(&separator.0), columns.join(","));
    format!("briefly sacct --noheader --parsable --noconvert --duplicates --delimiter={delimiter} --format={columns}")
}

/// Prints the lines of the job's script that hold options, and fails if that cannot be read.
fn directives(row: &Record) -> String {
    // Slurm 22.05 puts the arguments after the path.
    match row.text("Command").split(' ').next().filter(|path| path.starts_with('/')).map(quote) {
        Some(path) => format!("[ -f {path} ] && sed -nE '/^#(SBATCH|PBS|BSUB)/p; 1000q' {path}"),
        None => "false".into(),
    }
}

/// Says why the file could not be written now, if it could not.
fn probe(path: &str) -> String {
    let (file, folder) = (quote(path), quote(path.rsplit_once('/').map_or(".", |(folder, _)| &path[..=folder.len()])));
    format!(
        "if [ ! -d {folder} ]; then echo 'its folder does not exist'
         elif [ -d {file} ]; then echo 'it is a folder'
         elif [ -e {file} ]; then [ -w {file} ] || echo 'you may not write to it'
         else [ -w {folder} ] || echo 'you may not write to its folder'; fi"
    )
}

fn required(output: &Output, command: &'static str) -> Result<String, Error> {
    output.success().map(Into::into).map_err(|complaint| Error::Failed { command, complaint })
}

fn optional(output: &Output) -> Option<String> {
    output.success().ok().map(Into::into)
}

fn identity(text: &str) -> Option<Identity> {
    let (uid, gid, user, group, groups) = text.lines().collect_tuple()?;
    Some(Identity {
        uid: Uid(uid.parse().ok()?),
        gid: sluice_model::Gid(gid.parse().ok()?),
        user: user.into(),
        group: group.into(),
        groups: groups.split(' ').map_into().collect(),
    })
}
