//! Cuts files into lines of `key=value` pairs, following `Include`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::config::value::{self, Parsed};
use crate::config::{Finding, Place, Verdict};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_FILES: usize = 1000;
const MAX_DEPTH: usize = 32;
const QUOTES: [char; 3] = ['"', '\u{201c}', '\u{201d}'];

pub struct Pair {
    pub key: String,
    pub value: String,
}

pub struct Line {
    pub place: Place,
    /// Never empty.
    pub pairs: Vec<Pair>,
}

impl Line {
    pub fn starts_with(&self, key: &str) -> bool {
        self.pairs[0].key.eq_ignore_ascii_case(key)
    }

    /// `NodeName=n[1-4]`: what a finding about the whole line is called.
    pub fn subject(&self) -> String {
        format!("{}={}", self.pairs[0].key, self.pairs[0].value)
    }

    pub fn finding(&self, verdict: Verdict) -> Finding {
        self.place.finding(self.subject(), verdict)
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.pairs.iter().rfind(|pair| pair.key.eq_ignore_ascii_case(key)).map(|pair| pair.value.as_str())
    }
}

#[derive(Default)]
pub struct LineReader {
    pub lines: Vec<Line>,
    pub problems: Vec<Finding>,
    /// What `%c` stands for.
    pub cluster_name: Option<String>,
    being_read: Vec<PathBuf>,
    files_read: usize,
}

impl LineReader {
    pub fn for_cluster(cluster_name: Option<String>) -> Self {
        LineReader { cluster_name, ..LineReader::default() }
    }

    pub fn read_file(&mut self, path: &Path) -> io::Result<()> {
        let real_path = path.canonicalize()?;
        if self.being_read.contains(&real_path) {
            return Err(io::Error::other("it includes itself"));
        }
        self.files_read += 1;
        if self.files_read > MAX_FILES || self.being_read.len() >= MAX_DEPTH {
            return Err(io::Error::other(format!("the limit is {MAX_FILES} included files, {MAX_DEPTH} deep")));
        }
        let mut bytes = Vec::new();
        if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        if bytes.contains(&0) {
            return Err(io::Error::other("it has NUL bytes, as UTF-16 does; save it as UTF-8"));
        }
        self.being_read.push(real_path);
        self.read_text(path, &String::from_utf8_lossy(&bytes));
        self.being_read.pop();
        Ok(())
    }

    pub fn read_text(&mut self, path: &Path, text: &str) {
        let file = Place::whole(path).file;
        for (number, line) in joined_lines(text) {
            let place = Place { file: file.clone(), line: Some(number) };
            let outcome = match line.split_once(char::is_whitespace) {
                Some((word, pattern)) if word.eq_ignore_ascii_case("Include") => self.include(path, pattern),
                _ => self.add(&place, &line),
            };
            self.problems.extend(outcome.err().map(|problem| place.finding("", Verdict::error(problem))));
        }
    }

    /// Keeps the pairs before a mistake, so that one mistake is reported once.
    fn add(&mut self, place: &Place, mut rest: &str) -> Parsed<()> {
        let mut line = Line { place: place.clone(), pairs: Vec::new() };
        let mut outcome = Ok(());
        while !rest.is_empty() && outcome.is_ok() {
            outcome = next_pair(&mut rest).map(|pair| line.pairs.push(pair));
        }
        if let Some(name) = line.value("ClusterName") {
            self.cluster_name = Some(name.to_lowercase());
        }
        self.lines.extend(Some(line).filter(|line| !line.pairs.is_empty()));
        outcome
    }

    fn include(&mut self, from: &Path, pattern: &str) -> Parsed<()> {
        let mut pattern = pattern.trim().trim_matches(QUOTES).to_owned();
        if pattern.contains("%c") {
            let name = self.cluster_name.as_ref().ok_or("Include: %c needs a ClusterName before it")?;
            pattern = pattern.replace("%c", name);
        }
        let folder = from.parent().unwrap_or(Path::new(""));
        let mut paths = vec![folder.join(&pattern)];
        if pattern.contains('*') {
            let escaped = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy())).join(&pattern);
            let matches = value::explained(glob::glob(&escaped.to_string_lossy()))?;
            paths = value::explained(matches.collect())?;
        }
        let read =
            |path: &PathBuf| self.read_file(path).map_err(|why| format!("cannot include {}: {why}", path.display()));
        paths.iter().map(read).fold(Ok(()), Result::and)
    }
}

/// The lines that say something, with comments dropped and continuations joined, and where each starts.
fn joined_lines(text: &str) -> Vec<(usize, String)> {
    let text = text.replace('\u{feff}', "").replace("\r\n", "\n");
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut continues = false;
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let line = without_comment(line);
        let continued = line.trim_end().strip_suffix('\\');
        match lines.last_mut().filter(|_| continues) {
            // A list that is continued after a comma may be indented.
            Some((_, start)) if start.ends_with(',') => start.push_str(continued.unwrap_or(&line).trim_start()),
            Some((_, start)) => start.push_str(continued.unwrap_or(&line)),
            None => lines.push((number, continued.unwrap_or(&line).into())),
        }
        continues = continued.is_some();
    }
    lines
        .into_iter()
        .map(|(number, line)| (number, line.trim().to_owned()))
        .filter(|(_, line)| !line.is_empty())
        .collect()
}

/// A `#` is text inside quotes and after a backslash.
fn without_comment(line: &str) -> String {
    let mut kept = String::new();
    let mut quoted = false;
    for character in line.chars() {
        quoted ^= QUOTES.contains(&character);
        if character == '#' && kept.ends_with('\\') {
            kept.pop();
        } else if character == '#' && !quoted {
            break;
        }
        kept.push(character);
    }
    kept
}

fn next_pair(rest: &mut &str) -> Parsed<Pair> {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    let Some((key, after)) = rest.split_once('=').filter(|(key, _)| is_key(key.trim_end())) else {
        let word: String = rest.chars().take_while(|c| !c.is_whitespace()).take(40).collect();
        return Err(format!("expected Key=Value at \"{word}\"; a value with spaces needs double quotes"));
    };
    let (key, after) = (key.trim_end(), after.trim_start());
    let (value, after) = match after.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split_once(QUOTES).ok_or_else(|| format!("{key}: the quote is not closed"))?,
        None => after.split_once(char::is_whitespace).unwrap_or((after, "")),
    };
    *rest = after.trim_start();
    Ok(Pair { key: key.into(), value: value.trim().into() })
}
