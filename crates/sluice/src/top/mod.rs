//! `sluice top`: the nodes, the queue and the plan, live, and the explanation of one job.

mod draw;
mod explainer;
mod feed;
mod groups;
mod keys;
mod poller;
mod terminal;
#[cfg(test)]
mod tests;
mod view;

use anyhow::bail;
use clap::Args;
use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyEvent};
use ratatui::layout::Rect;
use sluice_model::OverviewScope;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{iter, thread};

use crate::screen;
use crate::source::On;
use feed::{Cluster, Feed};
use keys::Order;
use poller::Pace;
use terminal::Terminal;
use view::{News, View};

/// Of the one picture that a pipe gets.
const PICTURE: Rect = Rect::new(0, 0, 120, 40);
/// A chain of dependencies is explained by recursion.
const STACK_BYTES: usize = 32 << 20;

#[derive(Args)]
pub struct Arguments {
    /// Only this partition's nodes and jobs
    #[arg(long, short, value_name = "NAME")]
    partition: Option<String>,
    /// Only your jobs in the queue
    #[arg(long)]
    me: bool,
    /// The pause between two looks [default: 2; on Slurm 30, and at least 10]
    #[arg(long, short, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..))]
    interval: Option<u16>,
    #[command(flatten)]
    on: On,
}

enum Message {
    Key(KeyEvent),
    Redraw,
    News(News),
    /// A thread that the view depends on has ended.
    Lost(&'static str),
}

/// A thread's way to the view. It tells when the thread ends, however that comes about.
struct Line {
    sender: mpsc::Sender<Message>,
    last_words: &'static str,
}

impl Line {
    fn send(&self, message: Message) {
        let _ = self.sender.send(message);
    }

    fn spawn(self, work: impl FnOnce(&Line) + Send + 'static) -> io::Result<()> {
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(&self)).map(drop)
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.send(Message::Lost(self.last_words));
    }
}

pub fn run(Arguments { on, partition, me, interval }: Arguments) -> anyhow::Result<()> {
    let scope = OverviewScope { partition, only_mine: me };
    // Prompts and errors come while the terminal is still the shell's.
    let cluster = Cluster::open(on)?;
    let pace = cluster.pace().every(interval.map(|seconds| Duration::from_secs(seconds.into())))?;
    let view = View::new(cluster.system(), cluster.overview(&scope)?, scope);
    if io::stdout().is_terminal() { watch(view, Arc::new(cluster), pace) } else { print_once(view, &cluster) }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch(mut view: View, feed: Arc<dyn Feed>, pace: Pace) -> anyhow::Result<()> {
    let (sender, messages) = mpsc::channel();
    let line = |last_words| Line { sender: sender.clone(), last_words };
    let terminal = Terminal::take(line("signals are no longer heard"))?;
    line("the terminal cannot be read").spawn(|line| {
        while let Ok(event) = ratatui::crossterm::event::read() {
            line.send(if let Event::Key(key) = event { Message::Key(key) } else { Message::Redraw });
        }
    })?;
    let ((to_poller, wishes), (to_explainer, selections)) = (mpsc::channel(), mpsc::channel());
    let (mut wish, mut subject) = (view.wish(), None);
    let (polled, first) = (feed.clone(), wish.clone());
    line("the cluster is no longer read")
        .spawn(move |line| poller::serve(&*polled, pace, first, &wishes, |news| line.send(Message::News(news))))?;
    line("jobs are no longer explained")
        .spawn(move |line| explainer::serve(&*feed, &selections, |news| line.send(Message::News(news))))?;
    loop {
        if view.wish() != wish {
            wish = view.wish();
            let _ = to_poller.send(wish.clone());
        }
        if view.subject() != subject {
            subject = view.subject();
            let _ = to_explainer.send(subject.clone());
        }
        terminal.draw(|buffer| draw::everything(buffer, &mut view))?;
        for message in iter::once(messages.recv()?).chain(messages.try_iter()) {
            match message {
                Message::Key(key) => match view.press(key) {
                    Some(Order::Quit) => return Ok(()),
                    Some(Order::Suspend) => terminal.suspend()?,
                    Some(Order::Repaint) => terminal.wipe()?,
                    None => {}
                },
                Message::News(news) => view.learn(news),
                Message::Redraw => {}
                Message::Lost(words) => bail!(words),
            }
        }
    }
}

fn print_once(mut view: View, feed: &dyn Feed) -> anyhow::Result<()> {
    if let Some(subject) = view.subject() {
        view.learn(explainer::explain(feed, &subject, true));
    }
    let mut buffer = Buffer::empty(PICTURE);
    draw::everything(&mut buffer, &mut view);
    // The last line names keys, which a pipe does not have.
    let text = draw::plain_lines(&buffer).into_iter().dropping_back(1).join("\n");
    Ok(screen::print(&format!("{}\n", text.trim_end()))?)
}
