//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::time::Instant;

use super::draw::{HORIZONS, horizon};
use super::view::{List, Mode, View};

const MOST_SEARCH_BYTES: usize = 100;

pub const HELP: [(&str, &str); 12] = [
    ("↑ ↓  j k", "move; also PgUp, PgDn, Home and End"),
    ("Tab", "go from the queue to the nodes, and back"),
    ("Enter", "the whole explanation of the job, or the whole plan of the node"),
    ("z", "the list alone on the screen"),
    ("/", "search for a job, name, user, reason or node"),
    ("m", "only my jobs, or everybody's"),
    ("p", "the next partition"),
    ("s", "sort the nodes: most free, most kept, out of service, by name"),
    ("+ -", "a shorter or a longer timeline; 0 fits it to the plan"),
    ("r", "look at the cluster again"),
    ("Esc", "go back, or end the search"),
    ("q", "quit"),
];

/// What a key asks of the program, beyond the view.
#[derive(Debug, PartialEq, Eq)]
pub enum Order {
    Quit,
    Suspend,
    Repaint,
}

impl View {
    pub fn press(&mut self, KeyEvent { code, modifiers, .. }: KeyEvent) -> Option<Order> {
        self.last_key = Instant::now();
        match (code, modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c'), true) => return Some(Order::Quit),
            (KeyCode::Char('z'), true) => return Some(Order::Suspend),
            (KeyCode::Char('l'), true) => return Some(Order::Repaint),
            (KeyCode::Char('h'), true) if self.is_typing => self.type_search(KeyCode::Backspace),
            (_, true) => {}
            _ if self.is_typing => self.type_search(code),
            (KeyCode::Char('q'), _) => return Some(Order::Quit),
            _ => self.command(code),
        }
        None
    }

    fn type_search(&mut self, code: KeyCode) {
        self.rearrange(|view| match code {
            KeyCode::Char(letter) if view.search.len() < MOST_SEARCH_BYTES => view.search.push(letter),
            KeyCode::Char(_) => {}
            KeyCode::Backspace => _ = view.search.pop(),
            KeyCode::Esc => (view.search, view.is_typing) = (String::new(), false),
            _ => view.is_typing = false,
        });
    }

    fn command(&mut self, code: KeyCode) {
        match code {
            KeyCode::Up | KeyCode::Char('k') => self.step(|_| -1),
            KeyCode::Down | KeyCode::Char('j') => self.step(|_| 1),
            KeyCode::PageUp => self.step(|page| -page),
            KeyCode::PageDown | KeyCode::Char(' ') => self.step(|page| page),
            KeyCode::Home | KeyCode::Char('g') => self.step(|_| isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.step(|_| isize::MAX),
            KeyCode::Tab | KeyCode::BackTab => {
                self.focus = if self.focus == List::Queue { List::Nodes } else { List::Queue };
                self.scroll = 0;
            }
            KeyCode::Enter => self.toggle(Mode::Detail),
            KeyCode::Char('z') => self.toggle(Mode::List),
            KeyCode::Char('?' | 'h') | KeyCode::F(1) => self.toggle(Mode::Help),
            KeyCode::Esc if self.mode != Mode::Everything => self.mode = Mode::Everything,
            KeyCode::Esc => self.rearrange(|view| view.search.clear()),
            KeyCode::Char('/') => self.rearrange(|view| (view.search, view.is_typing) = (String::new(), true)),
            KeyCode::Char('m') => self.scope.only_mine ^= true,
            KeyCode::Char('p') => {
                let all = &self.overview.partitions;
                let present = all.iter().position(|name| Some(name) == self.scope.partition.as_ref());
                self.scope.partition = all.get(present.map_or(0, |at| at + 1)).cloned();
            }
            KeyCode::Char('s') => {
                self.rearrange(|view| view.sorting = view.sorting.next());
                self.node_cursor.at = 0;
            }
            KeyCode::Char('+' | '=') => {
                let present = horizon(self);
                self.horizon = HORIZONS.into_iter().rfind(|&other| other < present).or(Some(present));
            }
            KeyCode::Char('-') => {
                let present = horizon(self);
                self.horizon = HORIZONS.into_iter().find(|&other| other > present).or(Some(present));
            }
            KeyCode::Char('0') => self.horizon = None,
            KeyCode::Char('r') => self.hurried = Some(Instant::now()),
            _ => {}
        }
    }

    fn toggle(&mut self, mode: Mode) {
        self.mode = if self.mode == mode { Mode::Everything } else { mode };
        self.scroll = 0;
    }

    /// `distance` is given the length of a page.
    fn step(&mut self, distance: fn(isize) -> isize) {
        let by = |height: usize| distance(height.max(1).cast_signed());
        match (self.mode, self.focus) {
            (Mode::Detail | Mode::Help, _) => self.scroll = self.scroll.saturating_add_signed(by(self.page)),
            (_, List::Nodes) => self.node_cursor.step(by(self.node_cursor.height), self.node_rows.len()),
            (_, List::Queue) => {
                self.job_cursor.step(by(self.job_cursor.height), self.job_rows.len());
                self.find_nodes_of_job();
            }
        }
    }
}
