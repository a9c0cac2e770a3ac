//! What holds of every book that the scheduler works from.

use sluice_model::{Association, Book, Limit, MAX_TEXT_BYTES, Qos, ROOT_ACCOUNT, Refusal, RefusalCode};
use std::collections::BTreeSet;

pub const MAX_DEPTH: usize = 100;
const MAX_NAME_BYTES: usize = 256;

pub fn check(book: &Book) -> Result<(), Refusal> {
    check_records(book).map_err(|fault| RefusalCode::InvalidAccounts.because(fault))?;
    match book.qos.values().find(|qos| preempts_itself(book, qos)) {
        Some(qos) => Err(RefusalCode::PreemptionLoop.because(format!("QOS {} would preempt itself", qos.name))),
        None => Ok(()),
    }
}

type Verdict = Result<(), String>;

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

fn check_records(book: &Book) -> Verdict {
    let root = book.account_association(ROOT_ACCOUNT);
    require(root.is_some_and(|root| root.parent.is_none()), || "the account root has to stay at the top".into())?;
    book.associations.values().try_for_each(|association| check_association(book, association))?;
    for account in book.accounts.values() {
        check_lower_case_name(&account.name)?;
        check_text(&account.description).and(check_text(&account.organization))?;
        account.coordinators.iter().try_for_each(|name| check_user_exists(book, name))?;
    }
    for user in book.users.values() {
        std::iter::once(&user.name).chain(&user.wckeys).try_for_each(|name| check_name(name))?;
        require(book.members(&user.default_account, &user.name).next().is_some(), || {
            format!("{} is no member of their default account, {}", user.name, user.default_account)
        })?;
        require(user.default_wckey.iter().all(|wckey| user.wckeys.contains(wckey)), || {
            format!("the default WCKey of {} is not one of theirs", user.name)
        })?;
    }
    for qos in book.qos.values() {
        check_lower_case_name(&qos.name).and(check_text(&qos.description)).and(check_limits(&qos.limits))?;
        qos.preempts.iter().try_for_each(|name| check_qos_exists(book, name))?;
    }
    Ok(())
}

fn check_association(book: &Book, association: &Association) -> Verdict {
    let Association { key, parent, qos, qos_added, qos_removed, default_qos, .. } = association;
    let account = &key.account;
    require(book.accounts.contains_key(account), || format!("there is no account {account}"))?;
    let top = book.lineage(association).take(MAX_DEPTH).last();
    require(top.is_some_and(|top| top.key.account == ROOT_ACCOUNT && top.key.user.is_none()), || {
        format!("account {account} does not lead up to root within {MAX_DEPTH} levels")
    })?;
    match &key.user {
        Some(user) => {
            check_user_exists(book, user).and(require(parent.is_none(), || format!("{user} has a parent")))?
        }
        None => require(key.partition.is_none() && association.expires.is_none(), || {
            format!("{account} is an account, and only a user's membership has a partition or expires")
        })?,
    }
    key.partition.iter().try_for_each(|name| check_name(name))?;
    association.comment.iter().try_for_each(|text| check_text(text))?;
    check_limits(&association.limits)?;
    qos.iter().chain(qos_added).chain(qos_removed).chain(default_qos).try_for_each(|name| check_qos_exists(book, name))
}

fn check_user_exists(book: &Book, name: &str) -> Verdict {
    require(book.users.contains_key(name), || format!("there is no user {name}"))
}

fn check_qos_exists(book: &Book, name: &str) -> Verdict {
    require(book.qos.contains_key(name), || format!("there is no QOS {name}"))
}

fn check_limits(limits: &[Limit]) -> Verdict {
    let mut seen = BTreeSet::new();
    limits.iter().try_for_each(|limit| {
        require(seen.insert((limit.kind, &limit.resource)), || format!("{} is set twice", limit.kind))
    })
}

fn check_lower_case_name(name: &str) -> Verdict {
    check_name(name).and(require(name == name.to_lowercase(), || format!("{name} is not in lower case")))
}

/// These would break a list, or a line of parsable output.
fn check_name(name: &str) -> Verdict {
    require((1..=MAX_NAME_BYTES).contains(&name.len()), || format!("a name has 1 to {MAX_NAME_BYTES} bytes"))?;
    require(!name.contains(|c: char| c.is_control() || ",|'\"".contains(c)), || {
        format!("the name {name:?} has a comma, a bar, a quote or a control character")
    })
}

fn check_text(text: &str) -> Verdict {
    require(text.len() <= MAX_TEXT_BYTES && !text.contains(char::is_control), || {
        format!("a description or comment is one line of at most {MAX_TEXT_BYTES} bytes")
    })
}

fn preempts_itself(book: &Book, qos: &Qos) -> bool {
    let (mut reached, mut next) = (BTreeSet::new(), Vec::from_iter(&qos.preempts));
    while let Some(name) = next.pop() {
        if reached.insert(name) {
            next.extend(book.qos.get(name).into_iter().flat_map(|victim| &victim.preempts));
        }
    }
    reached.contains(&qos.name)
}
