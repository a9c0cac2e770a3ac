//! `add coordinator` and `delete coordinator`.

use itertools::Itertools;

use super::{Outcome, Session, commit::with_request, words};
use crate::failure::Failure;
use crate::scontrol::word::look_up;

/// The users, and the accounts.
fn read(args: &[&str]) -> Result<(Vec<String>, Vec<String>), Failure> {
    let keys = [("Names", 1, true), ("Users", 1, true), ("Accounts", 1, false), ("Acct", 4, false)];
    let (mut users, mut accounts) = (Vec::new(), Vec::new());
    for given in args.iter().filter(|word| !word.eq_ignore_ascii_case("where")).map(|word| words::assignment(word)) {
        match look_up(&keys, given.key) {
            Some((_, true)) => users.extend(words::user_names(given.value)),
            Some((_, false)) => accounts.extend(words::names(given.value)),
            None => return Err(Failure::plain(format_args!(" Unknown condition: {}", given.word))),
        }
    }
    Ok((users, accounts))
}

pub fn add(session: &mut Session, args: &[&str]) -> Outcome {
    let (users, accounts) = read(args)?;
    if let Some((_, what)) = [(&users, "a user"), (&accounts, "an account")].iter().find(|(list, _)| list.is_empty()) {
        return Err(Failure::plain(format_args!(" You need to specify {what} list here.")));
    }
    let missing = |kind, name| Failure::plain(format_args!(" You specified a non-existent {kind} '{name}'."));
    session.commit(
        |refusal| Failure::plain(format_args!(" Problem adding coordinator: {refusal}")),
        |draft| {
            for name in &accounts {
                let account = draft.book.accounts.get_mut(name).ok_or_else(|| missing("account", name))?;
                account.coordinators = account.coordinators.iter().chain(&users).cloned().sorted().dedup().collect();
            }
            if let Some(name) = users.iter().find(|name| !draft.book.users.contains_key(*name)) {
                return Err(missing("user", name));
            }
            draft.list(" Adding Coordinator User(s)", &users);
            draft.list(" To Account(s) and all sub-accounts", &accounts);
            Ok(())
        },
    )
}

pub fn delete(session: &mut Session, args: &[&str]) -> Outcome {
    let (users, accounts) = read(args)?;
    if users.is_empty() && accounts.is_empty() {
        return Err(Failure::plain(" You need to specify a user list or account list here."));
    }
    let is_meant = |list: &[String], name: &String| list.is_empty() || list.contains(name);
    session.commit(with_request, |draft| {
        draft.list(" Removing Coordinators with user name", &users);
        draft.list(if users.is_empty() { " Removing all users from Accounts" } else { " From Account(s)" }, &accounts);
        if accounts.is_empty() {
            draft.say(" From all accounts");
        }
        let mut lines = Vec::new();
        for account in draft.book.accounts.values_mut().filter(|account| is_meant(&accounts, &account.name)) {
            let gone = account.coordinators.extract_if(.., |name| is_meant(&users, name));
            lines.extend(gone.map(|user| format!("  U = {user:<9} A = {:<10}", account.name)));
        }
        if lines.is_empty() {
            return Err(draft.fail(" Nothing removed"));
        }
        draft.section(" Removed Coordinators (sub accounts not listed)...", lines);
        Ok(())
    })
}
