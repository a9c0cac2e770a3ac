//! The words of a command: names, `Key=Value`, `where` and `set`.

use itertools::Itertools;
use sluice_model::{AdminLevel, ListEdit};

use crate::failure::{Failure, Message};
use crate::scontrol::word::{Assignment, abbreviates, look_up, signed};
use crate::users;

/// A word without `=` is a value of `Names`.
pub fn assignment(word: &str) -> Assignment<'_> {
    let given = Assignment::parse(word).unwrap_or(Assignment { word, key: "Names", edit: ListEdit::Set, value: word });
    Assignment { value: unquoted(given.value), ..given }
}

pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// The conditions, and the settings.
pub fn where_and_set<'a>(words: &[&'a str]) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut conditions, mut settings, mut setting) = (Vec::new(), Vec::new(), false);
    for &word in words {
        match word.to_ascii_lowercase().as_str() {
            "where" => setting = false,
            "set" => setting = true,
            _ if setting => settings.push(word),
            _ => conditions.push(word),
        }
    }
    (conditions, settings)
}

/// The entries of a list, as typed.
pub fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(unquoted).filter(|entry| !entry.is_empty())
}

pub fn names(text: &str) -> Vec<String> {
    entries(text).map(str::to_lowercase).unique().collect()
}

pub fn user_names(text: &str) -> Vec<String> {
    entries(text).map(user_name).unique().collect()
}

/// In lower case, unless the system knows a user by the very spelling.
pub fn user_name(typed: &str) -> String {
    let lower = typed.to_lowercase();
    if lower != typed && users::user_id(typed).is_some() { typed.into() } else { lower }
}

/// `Key+=a,b`, or `Key=+a,-b`.
pub fn list_edits(given: &Assignment) -> Vec<(ListEdit, String)> {
    let edit = |(sign, name): (Option<ListEdit>, &str)| (sign.unwrap_or(given.edit), name.to_lowercase());
    entries(given.value).map(signed).map(edit).collect()
}

/// Nothing for `-1`, which clears a setting.
pub fn count(name: &str, text: &str) -> Result<Option<u32>, Failure> {
    match text {
        "-1" => Ok(None),
        _ => text.parse().map(Some).map_err(|_| Failure::error(format_args!("Invalid value for {name} ({text})"))),
    }
}

pub fn admin_level(text: &str) -> Result<AdminLevel, Failure> {
    use AdminLevel::*;
    let levels = [("None", 1, None), ("Operator", 1, Operator), ("Administrator", 1, Administrator)];
    let found = look_up(&levels, text).map(|(_, level)| level);
    let found = found.or(abbreviates(text, "SuperUser", 1).then_some(Administrator));
    found.ok_or_else(|| Failure::error(format_args!("AdminLevel is None, Operator or Admin, and not {text:?}")))
}

/// Whether an account's `Flags` make its users its coordinators.
pub fn users_are_coordinators(given: &Assignment) -> Result<bool, Failure> {
    let flags = [("UsersAreCoords", 1, true), ("NoUsersAreCoords", 1, false)];
    let unknown = || Failure::error(format_args!("Unknown account flag {}", given.value));
    look_up(&flags, given.value).map(|(_, set)| set != (given.edit == ListEdit::Remove)).ok_or_else(unknown)
}

pub fn unknown_option(word: &str) -> Failure {
    Failure::plain(format_args!(" Unknown option: {word}\n Use keyword 'where' to modify condition"))
}

/// Slurm follows its complaint about a value with the one about an unknown key.
pub fn bad_value(word: &str, complaint: Failure) -> Failure {
    let (notes, messages) = complaint.messages.into_iter().partition(|message| matches!(message, Message::Note(_)));
    Failure { messages, status: 1 }
        .followed_by(unknown_option(word))
        .followed_by(Failure { messages: notes, status: 1 })
}

/// What is wrong with a value, without what `bad_value` adds for a command line.
pub fn first_complaint(mut failure: Failure) -> Failure {
    failure.messages.retain(|message| !matches!(message, Message::Plain(text) if text.starts_with(" Unknown option")));
    failure
}
