//! The lines of the file: `Account - 'physics':Fairshare=3:GrpTRES=gres/gpu:a100=4`.

use itertools::Itertools;

use crate::options::DASHES;

const QUOTES: [(char, char); 4] = [('\'', '\''), ('"', '"'), ('‘', '’'), ('“', '”')];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(ascii_case_insensitive)]
pub enum Title {
    Cluster,
    Parent,
    Account,
    User,
    Qos,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub line: usize,
    pub title: Title,
    pub name: String,
    /// Each `Key=Value`, without its quotes.
    pub settings: Vec<String>,
}

/// The number of a line, and what is wrong with it.
pub type Fault = (usize, String);

/// Slurm's dump has no QOS, so the file may also hold what `sacctmgr -P show qos` prints.
pub fn parse(text: &str) -> Result<Vec<Entry>, Fault> {
    let (mut entries, mut headings) = (Vec::new(), Vec::new());
    for (line, content) in (1..).zip(text.lines().map(|line| line.trim_start_matches('\u{feff}').trim())) {
        let (title, name, settings) = match titled(content) {
            _ if content.is_empty() || content.starts_with('#') => continue,
            _ if content.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("Name|")) => {
                headings = content.split('|').collect();
                continue;
            }
            Some((title, rest)) if headings.is_empty() || content.split('|').count() != headings.len() => {
                let mut parts = parts(rest).map_err(|fault| (line, fault))?.into_iter();
                (title, parts.next().unwrap_or_default(), parts.filter(|part| !part.is_empty()).collect())
            }
            _ => table_row(content, &headings).map_err(|fault| (line, fault))?,
        };
        if name.is_empty() {
            return Err((line, format!("the {title} has no name")));
        }
        entries.push(Entry { line, title, name, settings });
    }
    Ok(entries)
}

fn titled(content: &str) -> Option<(Title, &str)> {
    let (title, rest) = content.split_once(DASHES)?;
    Some((title.trim().parse().ok()?, rest))
}

fn table_row(content: &str, headings: &[&str]) -> Result<(Title, String, Vec<String>), String> {
    let cells = content.split('|').map(str::trim).collect_vec();
    if headings.is_empty() || cells.len() == 1 {
        return Err("it does not start with Cluster -, Parent -, Account -, User - or QOS -".into());
    } else if cells.len() != headings.len() {
        return Err(format!("it has {} values, and the table of QOS has {} headings", cells.len(), headings.len()));
    }
    let filled = headings.iter().zip(&cells).skip(1).filter(|(_, value)| !value.is_empty());
    Ok((Title::Qos, cells[0].into(), filled.map(|(key, value)| format!("{}={value}", key.trim())).collect()))
}

/// The name, and then each setting.
fn parts(mut rest: &str) -> Result<Vec<String>, String> {
    let mut parts = Vec::new();
    loop {
        let key_end = rest.find(['=', ':', '#']).filter(|&at| !parts.is_empty() && rest[at..].starts_with('='));
        let (key, after_key) = key_end.map_or((None, rest), |at| (Some(rest[..at].trim()), &rest[at + 1..]));
        let (value, after) = value(after_key.trim_start(), key.is_some())?;
        parts.push(key.map_or(value.into(), |key| format!("{key}={value}")));
        match after.trim_start().strip_prefix(':') {
            Some(next) => rest = next,
            None => return Ok(parts),
        }
    }
}

/// And the text after it.
fn value(text: &str, has_key: bool) -> Result<(&str, &str), String> {
    let ends_part = |after: &str| after.trim_start().chars().next().is_none_or(|next| matches!(next, ':' | '#'));
    for (open, close) in QUOTES {
        if let Some(inside) = text.strip_prefix(open) {
            // Slurm does not escape the apostrophe in 'Bob's lab'.
            let mut splits =
                inside.match_indices(close).map(|(at, quote)| (&inside[..at], &inside[at + quote.len()..]));
            return splits.find(|(_, after)| ends_part(after)).ok_or_else(|| format!("a {open} is not closed"));
        }
    }
    let mut start = 0;
    for (at, c) in text.match_indices([':', '#', ',']) {
        // The colons of `gres/gpu:a100=4` and of `1:30:00` end nothing.
        let (item, after) = (&text[start..at], &text[at + 1..]);
        let in_gres = || item.get(..5).is_some_and(|name| name.eq_ignore_ascii_case("gres/")) && !item.contains('=');
        if c == "#" || c == ":" && !(has_key && (in_gres() || after.starts_with(|next: char| next.is_ascii_digit()))) {
            return Ok((text[..at].trim_end(), &text[at..]));
        }
        start = at + 1;
    }
    Ok((text, ""))
}

/// So that it is read back as it is, if any quotes can do that.
pub fn quoted(text: &str) -> Option<String> {
    let mut candidates = QUOTES.iter().map(|(open, close)| format!("{open}{text}{close}"));
    candidates.find(|quoted| value(quoted, true) == Ok((text, "")))
}
