//! `#PBS` and `#BSUB` lines, which are turned into sbatch's own options. As in Slurm they count anywhere in the
//! script, and beat `#SBATCH`.

use bstr::ByteSlice;
use itertools::Itertools;

use super::TABLE;
use super::directives::{Words, line_words};
use super::script::Script;
use crate::options::{Given, Opt, Table};
use crate::request::table::Key;
use crate::{console::Console, failure::Failure};

#[derive(Clone, Copy)]
enum Meaning {
    /// This option of sbatch, with the same value.
    Same(&'static str),
    PbsResources,
    PbsAttributes,
    PbsMail,
    LsfTasks,
    LsfKilobytes,
}

const fn same(spelling: &'static str, option: &'static str) -> Opt<Meaning> {
    Opt::new(Meaning::Same(option), spelling, "")
}

const fn dialect(sections: &'static [(&'static str, &'static [Opt<Meaning>])]) -> Table<Meaning> {
    let (command, order) = (TABLE.command, TABLE.order);
    Table { command, order, sections, about: "", operands: "", misuse_status: 1, points_to_help: false, epilogue: "" }
}

const PBS: &[Opt<Meaning>] = &[
    same("-a=WHEN", "--begin"),
    same("-A=ACCOUNT", "--account"),
    same("-d=FOLDER", "--chdir"),
    same("-e=FILE", "--error"),
    same("-h", "--hold"),
    same("-J, -t=TASKS", "--array"),
    same("-M=ADDRESS", "--mail-user"),
    same("-N=NAME", "--job-name"),
    same("-o=FILE", "--output"),
    same("-p=N", "--nice"),
    same("-q=QUEUE", "--partition"),
    same("-v=VARIABLES", "--export"),
    Opt::new(Meaning::PbsResources, "-l=LIST", ""),
    Opt::new(Meaning::PbsAttributes, "-W=ATTRIBUTE", ""),
    Opt::new(Meaning::PbsMail, "-m=EVENTS", ""),
    Opt::not_needed("-V", "every variable is passed on anyway"),
    Opt::not_needed("-j=HOW", "output and errors share a file unless -e is given"),
    Opt::not_needed("-k=WHICH", "output is written in place"),
    Opt::warned("-S=SHELL", "the #! line picks the shell"),
    Opt::warned("-r=y|n", "use #SBATCH --requeue or --no-requeue"),
    Opt::warned("-c=WHEN", "there are no checkpoints"),
    Opt::warned("-C=PREFIX", "directives start with #PBS"),
    Opt::warned("-u=USER", "a job runs as its submitter"),
    Opt::warned("-I", "a batch job is not interactive"),
    Opt::warned("-z", "use sbatch -Q"),
];

const BSUB: &[Opt<Meaning>] = &[
    same("-c=FOLDER", "--chdir"),
    same("-e=FILE", "--error"),
    same("-J=NAME", "--job-name"),
    same("-m=HOSTS", "--nodelist"),
    same("-o=FILE", "--output"),
    same("-q=QUEUE", "--partition"),
    same("-W=TIME", "--time"),
    same("-x", "--exclusive"),
    Opt::new(Meaning::LsfTasks, "-n=MIN,MAX", ""),
    Opt::new(Meaning::LsfKilobytes, "-M=KB", ""),
];

const DIALECTS: [(&str, Table<Meaning>); 2] = [("#BSUB", dialect(&[("", BSUB)])), ("#PBS", dialect(&[("", PBS)]))];

pub fn read(script: &Script, console: &mut Console) -> Result<Vec<Given<Key>>, Failure> {
    let mut translated = Words::new();
    let mut present =
        DIALECTS.iter().filter(|(marker, _)| script.text.lines().any(|line| line.starts_with_str(marker)));
    let chosen = present.next();
    if present.next().is_some() {
        console.note("the #PBS lines are not read, since there are #BSUB lines");
    }
    if let Some((marker, table)) = chosen {
        let lines =
            script.text.lines().zip(1..).filter_map(|(line, n)| Some((line.strip_prefix(marker.as_bytes())?, n)));
        let words: Words = lines.map(|(rest, number)| line_words(script, rest, number)).flatten_ok().try_collect()?;
        let advice = |failure: Failure| failure.note(format_args!("this is a {marker} line; --ignore-pbs skips them"));
        let parsed = table.words(console, words);
        let parsed = parsed.map_err(|failure| advice(failure.then_error("Unrecognized command line parameter ?")))?;
        if let Some(stray) = parsed.operands.first() {
            return Err(advice(Failure::error(format_args!("Invalid argument: {stray}"))));
        }
        for given in parsed.options {
            let options = translate(&given, console);
            translated.extend(options.into_iter().map(|option| (option.into(), given.origin.clone())));
        }
    }
    Ok(TABLE.words(console, translated)?.options)
}

fn translate(given: &Given<Meaning>, console: &mut Console) -> Vec<String> {
    let value = given.word();
    let mut known = |item: &str, options: Option<Vec<String>>| {
        options.unwrap_or_else(|| {
            console.warning(format_args!("{item} in {} is not supported and has no effect", given.citation()));
            Vec::new()
        })
    };
    match given.key {
        Meaning::Same(option) if given.value.is_none() => vec![option.into()],
        Meaning::Same(option) => vec![format!("{option}={value}")],
        Meaning::PbsResources => value.split(',').flat_map(|item| known(item, resource(item))).collect(),
        Meaning::PbsAttributes => {
            known(&value, value.strip_prefix("depend=").map(|list| vec![format!("--dependency={list}")]))
        }
        Meaning::PbsMail => {
            let events = [('a', "FAIL"), ('b', "BEGIN"), ('e', "END"), ('n', "NONE")];
            let wanted = events.iter().filter(|(letter, _)| value.contains(*letter));
            vec![format!("--mail-type={}", wanted.map(|(_, event)| event).join(","))]
        }
        Meaning::LsfTasks => vec![format!("--ntasks={}", value.rsplit(',').next().unwrap_or_default())],
        Meaning::LsfKilobytes => vec![format!("--mem-per-cpu={value}K")],
    }
}

/// One entry of `#PBS -l`.
fn resource(item: &str) -> Option<Vec<String>> {
    let (name, value) = item.split_once('=')?;
    let option = match name {
        "nodes" => return nodes(value),
        "select" => return chunks(value),
        "walltime" | "cput" | "pcput" => "--time=",
        "mem" => "--mem=",
        "file" => "--tmp=",
        "ncpus" => "--mincpus=",
        "nice" => "--nice=",
        "proc" => "--constraint=",
        "naccelerators" => "--gres=gpu:",
        _ => return None,
    };
    Some(vec![format!("{option}{value}")])
}

/// `2:ppn=4:gpus=1`, or several such parts joined by `+`, where a host's name may stand for the count.
fn nodes(value: &str) -> Option<Vec<String>> {
    let (mut nodes, mut tasks, mut hosts, mut options) = (0u32, 0u32, Vec::new(), Vec::new());
    for part in value.split('+') {
        let (mut count, mut per_node) = (1, 0u32);
        for field in part.split(':') {
            match (field.split_once('='), field.parse()) {
                (Some(("ppn", number)), _) => per_node = number.parse().ok()?,
                (Some(("gpus", number)), _) => options.push(format!("--gpus-per-node={number}")),
                (Some(_), _) => return None,
                (None, Ok(number)) => count = number,
                (None, Err(_)) => hosts.push(field),
            }
        }
        (nodes, tasks) = (nodes.saturating_add(count), tasks.saturating_add(per_node.saturating_mul(count)));
    }
    options.push(format!("--nodes={nodes}"));
    options.extend((tasks > 0).then(|| format!("--ntasks={tasks}")));
    options.extend((!hosts.is_empty()).then(|| format!("--nodelist={}", hosts.join(","))));
    Some(options)
}

/// `2:ncpus=8:mpiprocs=2:mem=4gb`.
fn chunks(value: &str) -> Option<Vec<String>> {
    let mut fields = value.split(':');
    let mut options = vec![format!("--nodes={}", fields.next()?)];
    let (mut cpus, mut tasks) = (None::<u32>, None::<u32>);
    for field in fields {
        match field.split_once('=')? {
            ("ncpus", number) => cpus = Some(number.parse().ok()?),
            ("mpiprocs", number) => tasks = Some(number.parse().ok()?),
            ("mem", size) => options.push(format!("--mem={size}")),
            ("ngpus", number) => options.push(format!("--gpus-per-node={number}")),
            _ => return None,
        }
    }
    options.extend(cpus.map(|cpus| format!("--mincpus={cpus}")));
    options.extend(tasks.map(|tasks| format!("--ntasks-per-node={tasks}")));
    let each = cpus.zip(tasks).filter(|&(cpus, tasks)| cpus > tasks && cpus.is_multiple_of(tasks));
    options.extend(each.map(|(cpus, tasks)| format!("--cpus-per-task={}", cpus / tasks)));
    Some(options)
}
