//! Asking Grid Engine.

use roxmltree::{Document, Node};
use sluice_model::text::screen::clean;
use sluice_remote::Output;
use std::collections::BTreeSet;

use super::standing::{Entry, Phase, Room, Standing, System};

/// Each site names its own resources.
const GPU_NAMES: [&str; 7] = ["gpu", "gpus", "ngpu", "ngpus", "num_gpus", "gpu_card", "cuda"];

/// Only asking for a kind of hold tells which kind a job has. qstat takes the kinds only in the order of its help.
pub fn commands(with_room: bool) -> Vec<String> {
    let jobs = ["prs", "hdhj", "ha"].map(|states| format!(r#"qstat -xml -u "$(id -un)" -s {states}"#));
    jobs.into_iter().chain(with_room.then(|| "qhost -xml -q -F".into())).collect()
}

pub fn read(outputs: &[Output]) -> Result<Standing, String> {
    let listing = |output| read_xml(output, "job_info", |root| listed(root).map(job).collect::<Result<Vec<_>, _>>());
    let ids = |output| listing(output).map(|jobs| jobs.into_iter().map(|job| job.id).collect::<BTreeSet<_>>());
    let (mut jobs, dependent, deferred) = (listing(&outputs[0])?, ids(&outputs[1])?, ids(&outputs[2])?);
    for job in jobs.iter_mut().filter(|job| job.phase == Phase::Pending) {
        match &*job.detail {
            "Held" if dependent.contains(&job.id) => job.detail = "Dependency".into(),
            "Queued" if deferred.contains(&job.id) => job.detail = "BeginTime".into(),
            _ => {}
        }
    }
    let room = outputs.get(3).map_or(Ok(Room::default()), |hosts| read_xml(hosts, "qhost", |root| Ok(room(root))));
    Ok(Standing { system: System::GridEngine, jobs, room })
}

/// With `-xml`, a failure too may come as a document, and with the status 0.
fn read_xml<T>(output: &Output, root: &str, read: impl Fn(Node) -> Result<T, String>) -> Result<T, String> {
    let text = clean(output.stdout.find("<?xml").map_or("", |start| &output.stdout[start..]));
    let document = Document::parse(&text);
    let top = document.as_ref().ok().map(Document::root_element);
    if let Some(top) = top.filter(|top| output.status == 0 && top.has_tag_name(root)) {
        return read(top);
    }
    let message = top.and_then(|top| top.descendants().find(|node| node.has_tag_name("AN_text"))?.text());
    let complaint = message.map(|text| format!("{:.300}", text.trim())).or_else(|| output.success().err());
    Err(complaint.unwrap_or_else(|| "the answer is not Grid Engine's".into()))
}

fn listed<'a, 'text>(root: Node<'a, 'text>) -> impl Iterator<Item = Node<'a, 'text>> {
    root.descendants().filter(|node| node.has_tag_name("job_list"))
}

fn job(node: Node) -> Result<Entry, String> {
    let field = |name| node.children().find(|child| child.has_tag_name(name))?.text().map(str::trim);
    let unreadable = || "cannot read a job that qstat lists".to_string();
    let id: u64 = field("JB_job_number").and_then(|id| id.parse().ok()).ok_or_else(unreadable)?;
    let tasks = field("tasks").map(str::parse).transpose().map_err(|()| unreadable())?;
    let state = field("state").ok_or_else(unreadable)?;
    let (phase, detail) = match () {
        () if state.contains('d') => (Phase::Other, "being deleted"),
        () if state.contains('E') => (Phase::Other, "in error"),
        () if state.contains(['s', 'S', 'T']) => (Phase::Other, "suspended"),
        () if state.contains(['r', 't']) => (Phase::Running, "running"),
        () if state.contains('h') => (Phase::Pending, "Held"),
        () if state.contains(['q', 'w']) => (Phase::Pending, "Queued"),
        () => (Phase::Other, state),
    };
    Ok(Entry { id: id.to_string(), tasks, phase, detail: detail.into() })
}

fn room(root: Node) -> Room {
    let hosts = root.children().filter(|node| node.has_tag_name("host"));
    hosts.filter(|host| host.children().any(|node| node.has_tag_name("queue"))).map(room_on).sum()
}

fn room_on(host: Node) -> Room {
    let queues = || host.children().filter(|node| node.has_tag_name("queue"));
    let used = |queue: Node| number(named(queue, "slots_used"));
    let is_open =
        |queue: Node| named(queue, "state_string").trim().is_empty() && used(queue) < number(named(queue, "slots"));
    let is_gpu = |node: &Node| {
        let name = node.attribute("name").unwrap_or_default().to_lowercase();
        node.attribute("dominance") == Some("hc") && GPU_NAMES.contains(&&*name)
    };
    let (takes_jobs, gpus) = (queues().any(is_open), host.children().find(is_gpu));
    Room {
        nodes: 1,
        free_nodes: (takes_jobs && queues().all(|queue| used(queue) == 0)).into(),
        gpus: gpus.is_none().then_some(0),
        free_gpus: gpus.filter(|_| takes_jobs).and_then(|gpus| gpus.text()).map_or(0, number),
    }
}

fn named<'a>(parent: Node<'a, '_>, name: &str) -> &'a str {
    parent.children().find(|node| node.attribute("name") == Some(name)).and_then(|node| node.text()).unwrap_or_default()
}

/// Of `4` or `4.000000`.
fn number(text: &str) -> u64 {
    let digits = text.trim().split(|c: char| !c.is_ascii_digit()).next();
    digits.and_then(|digits| digits.parse::<u32>().ok()).unwrap_or(0).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    fn xml(root: &str, body: &str) -> Output {
        Output { stdout: format!("<?xml version='1.0'?>\n<{root}>{body}</{root}>"), ..Output::default() }
    }

    fn listing(jobs: &[(u32, &str, &str)]) -> Output {
        let job = |(id, state, tasks): &(u32, &str, &str)| {
            let tasks = if tasks.is_empty() { String::new() } else { format!("<tasks>{tasks}</tasks>") };
            let fields = format!("<JB_job_number>{id}</JB_job_number><state>{state}</state>{tasks}");
            format!("<job_list><JB_name>a\x1bb</JB_name>{fields}</job_list>")
        };
        xml("job_info", &jobs.iter().map(job).join("\n"))
    }

    #[test]
    fn states_are_sorted_into_running_waiting_and_other() {
        let running = [(1, "r", ""), (2, "Rr", "1"), (2, "hr", "2"), (2, "dr", "3"), (2, "s", "4"), (3, "Eqw", "")];
        let waiting = [(2, "qw", "5,8-10:1"), (2, "hqw", "6,7"), (4, "hqw", ""), (5, "qw", ""), (6, "Rq", "")];
        let all = listing(&[&running[..], &waiting].concat());
        let found = read(&[all, listing(&waiting[2..3]), listing(&waiting[3..4])]).unwrap();
        assert_eq!(found.ids(Phase::Running).collect_vec(), ["1", "2.1", "2.2"]);
        assert_eq!(found.details(Phase::Pending), [("Queued", 5), ("Held", 2), ("BeginTime", 1), ("Dependency", 1)]);
        assert_eq!(found.details(Phase::Other), [("being deleted", 1), ("in error", 1), ("suspended", 1)]);
    }

    #[test]
    fn a_failure_is_not_zero_jobs() {
        let failure = |output: Output| read(&[output.clone(), output.clone(), output]).unwrap_err();
        assert_eq!(failure(xml("comunication_error", "<AN_text>no qmaster</AN_text>")), "no qmaster");
        assert_eq!(failure(Output { status: 2, stderr: "usage: qstat".into(), stdout: String::new() }), "usage: qstat");
        assert_eq!(failure(xml("Data", "")), "the answer is not Grid Engine's");
    }

    #[test]
    fn a_host_is_free_if_it_runs_nothing_and_a_queue_on_it_is_open() {
        let queue = |used: u32, state: &str| {
            let values = [("slots_used", &*used.to_string()), ("slots", "4"), ("state_string", state)]
                .map(|(name, value)| format!("<queuevalue name='{name}'>{value}</queuevalue>"));
            format!("<queue>{}</queue>", values.concat())
        };
        let hosts =
            [queue(0, "") + &queue(0, "d"), queue(0, "") + &queue(1, ""), queue(0, "au"), queue(4, ""), "".into()];
        let gpus = "<resourcevalue name='GPU' dominance='hc'>2.000000</resourcevalue>";
        let hosts = xml("qhost", &hosts.map(|queues| format!("<host>{gpus}{queues}</host>")).concat());
        let found = read(&[listing(&[]), listing(&[]), listing(&[]), hosts]).unwrap();
        assert_eq!(found.room, Ok(Room { nodes: 4, free_nodes: 1, gpus: None, free_gpus: 4 }));
    }
}
