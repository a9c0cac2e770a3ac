//! `delete account`, `delete user` and `delete qos`.

use itertools::Itertools;
use sluice_model::{Association, AssociationKey, Book, ROOT_ACCOUNT};
use std::collections::BTreeSet;

use super::selection::{Entity, Selection};
use super::{Outcome, Session, commit::with_request, draft::Draft, tree};
use crate::failure::Failure;

pub fn accounts(session: &mut Session, args: &[&str]) -> Outcome {
    delete(session, Entity::Account, args, plan_accounts)
}

pub fn users(session: &mut Session, args: &[&str]) -> Outcome {
    delete(session, Entity::User, args, plan_users)
}

pub fn qos(session: &mut Session, args: &[&str]) -> Outcome {
    delete(session, Entity::Qos, args, plan_qos)
}

fn delete(
    session: &mut Session,
    entity: Entity,
    args: &[&str],
    plan: fn(&mut Draft, &Selection) -> Outcome,
) -> Outcome {
    session.commit(with_request, |draft| {
        let selection = Selection::read(entity, args, draft.site)?;
        if selection.is_empty() {
            return Err(Failure::plain(" No conditions given to remove, not executing."));
        }
        plan(draft, &selection)?;
        if draft.report.is_empty() { Err(draft.fail(" Nothing deleted")) } else { Ok(()) }
    })
}

/// As in Slurm, a sub-account loses its place in the tree with its parent, and keeps its record.
fn plan_accounts(draft: &mut Draft, selection: &Selection) -> Outcome {
    let (book, narrows) = (&draft.site.book, selection.narrows(Entity::Account));
    let mut chosen = selection.associations(draft.site);
    chosen.retain(|association| narrows || association.key.user.is_none());
    if chosen.iter().any(|each| each.key.account == ROOT_ACCOUNT && each.key.user.is_none()) {
        return Err(Failure::plain(" You are not allowed to remove the root account.\n Use remove cluster instead."));
    }
    if narrows {
        draft.section(" Deleting account associations...", chosen.iter().map(|each| line(draft, each)).collect());
    } else {
        let named = book.accounts.values().filter(|account| selection.has_account(book, account));
        draft.list(" Deleting accounts...", named.map(|account| &account.name));
        draft.book.accounts.retain(|_, account| !selection.has_account(book, account));
    }
    let chosen: BTreeSet<&AssociationKey> = chosen.iter().map(|association| &association.key).collect();
    draft.book.associations.retain(|_, each| !book.lineage(each).any(|level| chosen.contains(&level.key)));
    settle_users(draft).map(drop)
}

fn plan_users(draft: &mut Draft, selection: &Selection) -> Outcome {
    if !selection.wckeys().is_empty() {
        remove_wckeys(draft, selection);
        return Ok(());
    }
    let chosen = selection.associations(draft.site).into_iter().filter(|each| each.key.user.is_some()).collect_vec();
    chosen.iter().for_each(|association| drop(draft.book.associations.remove(&association.key)));
    let gone = settle_users(draft)?;
    if selection.narrows(Entity::User) {
        draft.section(" Deleting user associations...", chosen.iter().map(|each| line(draft, each)).collect());
        draft.list(" Deleting users (No Associations)...", &gone);
    } else {
        draft.list(" Deleting users...", &gone);
    }
    Ok(())
}

fn remove_wckeys(draft: &mut Draft, selection: &Selection) {
    let (cluster, mut lines) = (&draft.site.cluster, Vec::new());
    for user in draft.book.users.values_mut().filter(|user| selection.has_user(user)) {
        let gone = user.wckeys.extract_if(.., |wckey| selection.wckeys().contains(wckey));
        lines.extend(gone.map(|wckey| format!("  C = {cluster:<10} W = {wckey:<20} U = {:<9}", user.name)));
        user.default_wckey.take_if(|wckey| !user.wckeys.contains(wckey));
    }
    draft.section(" Deleting user WCKeys...", lines);
}

/// Deletes, and names, the users who have no membership left. The others have to keep their default account.
fn settle_users(draft: &mut Draft) -> Result<Vec<String>, Failure> {
    let Book { users, associations, accounts, .. } = &mut draft.book;
    let members: BTreeSet<&String> = associations.keys().filter_map(|key| key.user.as_ref()).collect();
    let gone = users.keys().filter(|name| !members.contains(name)).cloned().collect_vec();
    users.retain(|name, _| members.contains(name));
    accounts.values_mut().for_each(|account| account.coordinators.retain(|name| !gone.contains(name)));

    let (book, cluster) = (&draft.book, &draft.site.cluster);
    let homeless = book.users.values().filter(|user| book.members(&user.default_account, &user.name).next().is_none());
    let lines =
        homeless.map(|user| format!("  C = {cluster:<15} A = {:<10} U = {:<9}\n", user.default_account, user.name));
    match lines.collect::<String>() {
        lines if lines.is_empty() => Ok(gone),
        lines => Err(Failure::plain(format_args!(
            " Error with request: You can not remove the default account of a user\n{lines} You must change the default \
             account of these users or remove the users completely from the affected clusters to allow these changes.\n \
             Changes Discarded"
        ))),
    }
}

fn line(draft: &Draft, association: &Association) -> String {
    let cluster = &draft.site.cluster;
    match &association.parent {
        Some(parent) => format!("  C = {cluster:<10} A = {} of {parent}", association.key.account),
        None => draft.line_of_width(&association.key, 10),
    }
}

fn plan_qos(draft: &mut Draft, selection: &Selection) -> Outcome {
    let book = &draft.site.book;
    let chosen = book.qos.values().filter(|qos| selection.has_qos(qos)).sorted_by_key(|qos| qos.id);
    let names = chosen.map(|qos| &qos.name).collect_vec();
    let default_line = |association: &Association| {
        let name = association.default_qos.as_ref().filter(|name| names.contains(name))?;
        Some(format!("  DefQOS = {name:<9}{}\n", draft.line(&association.key)))
    };
    let lines: String = tree::in_order(book).into_iter().filter_map(default_line).collect();
    if !lines.is_empty() {
        return Err(Failure::plain(format_args!(
            " Associations listed below have these as their Default QOS.\n{lines} Please either remove the qos' listed \
             above from list and resubmit,\n or change the default qos to remove the qos.\n Changes Discarded"
        )));
    }
    draft.list(" Deleting QOS(s)...", names.iter().copied());
    let Book { qos, associations, .. } = &mut draft.book;
    qos.retain(|name, _| !names.contains(&name));
    let lists = associations.values_mut().flat_map(|each| [&mut each.qos, &mut each.qos_added, &mut each.qos_removed]);
    for list in lists.chain(qos.values_mut().map(|qos| &mut qos.preempts)) {
        list.retain(|name| !names.contains(&name));
    }
    Ok(())
}
