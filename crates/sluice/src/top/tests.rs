//! Keys in, screens out.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use sluice_model::*;
use std::cell::RefCell;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use super::feed::Feed;
use super::poller::{self, Pace};
use super::view::{News, View};
use super::{draw, explainer};

const NOW: Timestamp = Timestamp(1_800_000_000);

fn after(minutes: u64) -> Timestamp {
    NOW + Seconds(60 * minutes)
}

fn span(kind: SpanKind, id: u32, user: &str, [start, end]: [u64; 2], gpus: u64) -> Span {
    let (job, label, start, end) = (Some(JobId(id)), id.to_string(), after(start), after(end));
    Span { kind, job, label, user: user.into(), mine: user == "alice", start, end, cpus: 2, gpus }
}

fn idle(name: &str) -> NodeUse {
    let [cpus, memory, gpus] = [8, 65_536, 4].map(|total| Gauge { total, ..Gauge::default() });
    NodeUse { name: name.into(), state: NodeState::Idle, cpus, memory, gpus, ..NodeUse::default() }
}

fn job(id: u32, user: &str, reason: &str, start: u64) -> ListedJob {
    ListedJob {
        id: JobId(id),
        job: JobId(id).into(),
        name: "train".into(),
        user: user.into(),
        mine: user == "alice",
        partition: "gpu".into(),
        state: if start == 0 { JobState::Running } else { JobState::Pending },
        reason: reason.into(),
        cpus: 2,
        memory: Mib(16_384),
        gpus: if start == 0 { 3 } else { 4 },
        nodes: "g1".into(),
        start: Some(after(start)),
        end: Some(after(start + 60)),
    }
}

/// Bob has three of g1's GPUs, and the fourth is kept for Alice.
fn cluster() -> Overview {
    let g1 = NodeUse {
        state: NodeState::Mixed,
        cpus: Gauge { used: 2, kept: 0, total: 8 },
        memory: Gauge { used: 16_384, kept: 0, total: 65_536 },
        gpus: Gauge { used: 3, kept: 1, total: 4 },
        spans: vec![span(SpanKind::Running, 1, "bob", [0, 60], 3), span(SpanKind::Booked, 2, "alice", [60, 120], 4)],
        kept_for: Some(1),
        ..idle("g1")
    };
    let g3 = NodeUse { flags: vec![NodeFlag::Drain], remark: "fan".into(), ..idle("g3") };
    Overview {
        cluster: "campus".into(),
        now: NOW,
        partitions: vec!["cpu".into(), "gpu".into()],
        nodes: vec![g1, idle("g2"), g3],
        running: 1,
        waiting: 1,
        jobs: vec![job(2, "alice", "Resources", 60), job(1, "bob", "None", 0)],
    }
}

fn explained(id: u32, text: &str) -> News {
    let cause = Cause { title: text.into(), text: text.into(), reason: Reason::Resources, ..Cause::default() };
    let explanation = Explanation {
        job: JobId(id).into(),
        name: text.into(),
        state: JobState::Pending,
        outlook: Outlook::WillStart,
        summary: format!("Job {id} waits."),
        expected: None,
        planned: None,
        causes: vec![cause],
        remedies: Vec::new(),
        waited: Vec::new(),
        notes: (1..=30).map(|number| format!("Note {number}.")).collect(),
        alike: Vec::new(),
    };
    News::Explained(JobId(id), Ok(vec![explanation]))
}

fn view_of(overview: Overview) -> View {
    View::new("sluice", overview, OverviewScope::default())
}

/// `>` is the end key.
fn press(view: &mut View, keys: &str) {
    for key in keys.chars() {
        let named = [('\t', KeyCode::Tab), ('\n', KeyCode::Enter), ('\x1b', KeyCode::Esc), ('>', KeyCode::End)];
        let code = named.into_iter().find(|named| named.0 == key).map_or(KeyCode::Char(key), |named| named.1);
        view.press(KeyEvent::from(code));
    }
}

fn screen(view: &mut View, width: u16, height: u16) -> Vec<String> {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw::everything(frame.buffer_mut(), view)).unwrap();
    draw::plain_lines(terminal.backend().buffer())
}

#[track_caller]
fn shows(view: &mut View, expected: &[&str]) {
    let text = screen(view, 80, 24).join("\n");
    expected.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not on\n{text}"));
}

#[test]
fn everything_fits_on_80_by_24() {
    let mut view = view_of(cluster());
    view.learn(explained(2, "Too few GPUs"));
    let lines = screen(&mut view, 80, 24);
    assert!(lines[0].starts_with(" campus (sluice)  1 running, 1 waiting  3 nodes, 1 out  "), "{}", lines[0]);
    let expected = [
        " CPUs ██··········· 2/16  Memory ██··········· 16G/128G  GPUs █████▒▒······ 3/8",
        " Node CPUs     Memory   GPUs     now    +30m   +1h    +1h30m  Kept idle for",
        " g1   ██······ ██······ ██████▒▒ 1 bob━━━━━━━━━2 alice═══════ 2 alice in 1h",
        " g2   ········ ········ ········",
        " g3   xxxxxxxx xxxxxxxx xxxxxxxx                              drained: fan",
        " Job User  Name  Partition CPUs Mem GPUs State or reason Time    Nodes",
        ">2   alice train gpu          2 16G    4 Resources       in 1h   g1",
        " 1   bob   train gpu          2 16G    3 running         1h left g1",
        " Why 2                                                     Enter: 20 more lines",
        " Job 2 waits.",
        " Too few GPUs (Resources)",
        "   Too few GPUs",
        " Note 1.",
    ];
    assert_eq!(lines[1..14].join("\n"), expected.join("\n"));
    assert!(lines[23].starts_with(" q quit  ? help  Tab nodes") && lines[23].ends_with("1/2"), "{}", lines[23]);
}

#[test]
fn a_node_says_for_whom_its_idle_hardware_is_kept() {
    let mut view = view_of(cluster());
    press(&mut view, "\t");
    shows(&mut view, &["Plan of g1", "GPUs 3/4.", "Kept idle for job 2 of alice: 1 GPU. It starts at", "booked for"]);
    press(&mut view, ">");
    shows(&mut view, &["Plan of g3", "Out of service (drained). fan"]);
}

#[test]
fn a_long_explanation_can_be_read_to_its_end() {
    let mut view = view_of(cluster());
    view.learn(explained(2, "Too few GPUs"));
    press(&mut view, "\n>");
    shows(&mut view, &["Note 30."]);
    press(&mut view, "k");
    shows(&mut view, &["↓: 1 more line"]);
}

#[test]
fn the_selection_stays_with_its_job_and_never_gets_the_explanation_of_another() {
    let (mut view, mut later) = (view_of(cluster()), cluster());
    view.learn(explained(2, "Too few GPUs"));
    later.jobs.insert(0, job(3, "bob", "Resources", 5));
    view.learn(News::Overview(OverviewScope::default(), later));
    shows(&mut view, &[">2 ", "Job 2 waits."]);
    press(&mut view, "j");
    assert_eq!(view.subject().unwrap().id, JobId(1));
    assert!(!screen(&mut view, 80, 24).concat().contains("Job 2 waits."));
}

#[test]
fn keys_narrow_the_scope_and_the_timeline() {
    let mut view = view_of(cluster());
    press(&mut view, "mpp");
    assert_eq!(view.wish().scope, OverviewScope { partition: Some("gpu".into()), only_mine: true });
    press(&mut view, "mp--");
    assert_eq!(view.wish().scope, OverviewScope::default());
    shows(&mut view, &["+6h"]);
    press(&mut view, "0+");
    shows(&mut view, &["+45m"]);
}

#[test]
fn a_failed_look_is_shown_until_one_succeeds() {
    let mut view = view_of(cluster());
    view.learn(News::Trouble("no answer".into()));
    view.learn(News::Overview(OverviewScope::default(), cluster()));
    shows(&mut view, &["Out of date: no answer", "alice"]);
    view.learn(News::Overview(OverviewScope::default(), Overview { now: after(1), ..cluster() }));
    shows(&mut view, &["q quit"]);
}

#[test]
fn a_thousand_nodes_are_folded_sorted_and_searched() {
    let mut overview = cluster();
    let busy = |number: u32| NodeUse {
        cpus: Gauge { used: 8, kept: 0, total: 8 },
        gpus: Gauge { used: 4, kept: 0, total: 4 },
        spans: vec![span(SpanKind::Running, 100 + number, "carol", [0, 30], 4)],
        ..idle(&format!("n{number}"))
    };
    let nodes = (1..=997).map(|number| if number % 10 == 0 { idle(&format!("n{number}")) } else { busy(number) });
    overview.nodes.splice(..0, nodes);
    let mut view = view_of(overview);
    // The selected job's node is the last but two.
    shows(&mut view, &["1000 nodes, 1 out", " g1 ", "2 alice in 1h"]);
    press(&mut view, "\ts");
    shows(&mut view, &[">n10 +99 ", "Plan of n[10,20,", "on each of 100 nodes", "1/901"]);
    press(&mut view, "s");
    shows(&mut view, &[">g1 "]);
    press(&mut view, "s");
    shows(&mut view, &[">g3 "]);
    press(&mut view, "/N777\n");
    shows(&mut view, &[">n777 ", "877 carol", "No job matches."]);
}

fn hostile(text: &str) -> View {
    let mut overview = cluster();
    let (node, job) = (&mut overview.nodes[0], &mut overview.jobs[0]);
    let texts = [&mut overview.cluster, &mut node.name, &mut job.name, &mut job.user, &mut job.reason, &mut job.nodes];
    let spans = node.spans.iter_mut().flat_map(|span| [&mut span.label, &mut span.user]);
    texts.into_iter().chain(spans).for_each(|each| *each = text.into());
    overview.nodes[2].remark = text.into();
    let mut view = view_of(overview);
    view.learn(explained(2, text));
    view
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_size_key_or_name_breaks_the_screen_or_steers_the_terminal(
        text in "(\x1b\\[1m|\x1b\\]0;|[\x00-\x1f\x7f\u{9b}\u{202e}a漢🙂\u{301} ]){0,30}",
        keys in "[\t\n\x1bjk>z?/s+0a-]{0,6}",
        (width, height) in prop_oneof![(0..12_u16, 0..8_u16), (12..200_u16, 4..40_u16)],
    ) {
        let mut view = hostile(&text);
        for key in keys.chars().chain(['0']) {
            let drawn = screen(&mut view, width, height).concat();
            prop_assert!(!drawn.contains(|c: char| c.is_control() || c == '\u{202e}'), "{drawn:?}");
            press(&mut view, &key.to_string());
        }
    }
}

#[test]
fn a_control_code_shows_as_a_question_mark() {
    let lines = screen(&mut hostile("a\x1b[2J"), 120, 24);
    assert!(lines.iter().filter(|line| line.contains("a?[2J")).collect_vec().len() >= 5, "{lines:#?}");
}

#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Recorder {
    fn note<T: Default>(&self, call: String) -> anyhow::Result<T> {
        self.0.lock().unwrap().push(call);
        Ok(T::default())
    }
}

impl Feed for Recorder {
    fn refresh(&self) -> anyhow::Result<()> {
        self.note("refresh".into())
    }

    fn overview(&self, scope: &OverviewScope) -> anyhow::Result<Overview> {
        self.note(format!("mine: {}", scope.only_mine))
    }

    fn why(&self, job: &JobRef, with_remedies: bool) -> anyhow::Result<Vec<Explanation>> {
        self.note(format!("why {job}, remedies: {with_remedies}"))
    }
}

#[test]
fn keys_do_not_have_the_cluster_read_anew() {
    let (mut view, feed, (sender, wishes)) = (view_of(cluster()), Recorder::default(), mpsc::channel());
    let (first, hour) = (view.wish(), Duration::from_secs(3600));
    press(&mut view, "jrm");
    sender.send(view.wish()).unwrap();
    drop(sender);
    poller::serve(&feed, Pace { usual: hour, least: hour, slows_unwatched: true }, first, &wishes, drop);
    assert_eq!(*feed.0.lock().unwrap(), ["mine: true"]);
}

#[test]
fn only_the_last_selection_is_explained_and_its_remedies_follow() {
    let (mut view, feed, (sender, selections)) = (view_of(cluster()), Recorder::default(), mpsc::channel());
    for key in ["j", "k"] {
        press(&mut view, key);
        sender.send(view.subject()).unwrap();
    }
    // The second answer ends the thread's work.
    let senders = RefCell::new(vec![sender.clone(), sender]);
    explainer::serve(&feed, &selections, |_| drop(senders.borrow_mut().pop()));
    assert_eq!(*feed.0.lock().unwrap(), ["why 2, remedies: false", "why 2, remedies: true"]);
}
