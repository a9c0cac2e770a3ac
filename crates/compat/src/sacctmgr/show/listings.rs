//! What can be listed: the rows of each, and its usual fields.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{Association, NodeConfig, ROOT_ACCOUNT, Resource};
use std::collections::{BTreeMap, BTreeSet};

use super::Listing;
use super::row::{Row, Switch, View};
use crate::failure::Failure;
use crate::sacctmgr::selection::{Entity, Selection};
use crate::sacctmgr::{Session, limits};

type Rows<'a> = Result<Vec<Row<'a>>, Failure>;

/// The version of Slurm's protocol that goes with the release which these commands follow.
const RPC_VERSION: &str = "10752";
/// Slurm numbers the TRES that it always has from 1, and a site's own from here.
const FIRST_OWN_TRES: usize = 1001;

fn format(always: &str, view: &View, optional: &[(Switch, &str)]) -> String {
    std::iter::once(always).chain(optional.iter().filter(|(switch, _)| view.has(*switch)).map(|more| more.1)).join(",")
}

pub const ACCOUNTS: Listing = Listing {
    entity: Entity::Account,
    format: |view| {
        let associations = "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,\
            GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
        format("Account,Descr,Org", view, &[(Switch::Associations, associations), (Switch::Coordinators, "Coord")])
    },
    rows: |view, selection, _| {
        let book = &view.site.book;
        let mut below = chosen(view, selection).into_iter().into_group_map_by(|each| &each.key.account);
        let accounts = book.accounts.values().filter(|account| selection.has_account(book, account));
        let row = |account| Row { account: Some(account), ..Row::new(view) };
        Ok(accounts.flat_map(|account| spread(row(account), below.remove(&account.name))).collect())
    },
};

pub const USERS: Listing = Listing {
    entity: Entity::User,
    format: |view| {
        let associations = "Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
        format(
            "User,DefaultAccount,Admin",
            view,
            &[(Switch::Coordinators, "Coord"), (Switch::Associations, associations)],
        )
    },
    rows: |view, selection, _| {
        let mut held = chosen(view, selection).into_iter().into_group_map_by(|each| each.key.user.as_ref());
        let users = view.site.book.users.values().filter(|user| selection.has_user(user));
        let row = |user| Row { user: Some(user), ..Row::new(view) };
        Ok(users.flat_map(|user| spread(row(user), held.remove(&Some(&user.name)))).collect())
    },
};

/// A row for each association, and one for a record that has none to show.
fn spread<'a>(row: Row<'a>, associations: Option<Vec<&'a Association>>) -> Vec<Row<'a>> {
    match associations.filter(|_| row.view.has(Switch::Associations)) {
        Some(all) => all.into_iter().map(|each| Row { association: Some(each), ..row.clone() }).collect(),
        None => vec![row],
    }
}

fn chosen<'a>(view: &View<'a>, selection: &Selection) -> Vec<&'a Association> {
    let is_default = |each: &Association| {
        let user = each.key.user.as_ref().and_then(|name| view.site.book.users.get(name));
        user.is_some_and(|user| user.default_account == each.key.account)
    };
    let mut all = selection.associations(view.site);
    all.retain(|association| !view.has(Switch::OnlyDefaults) || is_default(association));
    all
}

pub const ASSOCIATIONS: Listing = Listing {
    entity: Entity::Association,
    format: |view| {
        let limits = ",Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,\
            MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins";
        let brief = view.has(Switch::NoLimits) || view.has(Switch::NoParentLimits);
        format!("Cluster,Account,User,Partition{}", if brief { "" } else { limits })
    },
    rows: associations,
};

fn associations<'a>(view: &'a View<'a>, selection: &Selection, _: &Session) -> Rows<'a> {
    let mut depths = BTreeMap::new();
    let row = |association: &'a Association| {
        let above = view.site.book.above(association).filter(|_| view.has(Switch::Tree));
        let depth = above.and_then(|above| depths.get(&above.key)).map_or(0, |depth| depth + 1);
        depths.insert(&association.key, depth);
        Row { association: Some(association), depth, ..Row::new(view) }
    };
    Ok(chosen(view, selection).into_iter().map(row).collect())
}

pub const QOS: Listing = Listing {
    entity: Entity::Qos,
    format: |_| {
        "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThres,UsageFactor,GrpTRES,\
         GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,\
         MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA%22,MaxTRESRunMinsPU%22,MaxJobsPA,MaxSubmitPA,MinTRES"
            .into()
    },
    rows: |view, selection, _| {
        let chosen = view.site.book.qos.values().filter(|qos| selection.has_qos(qos)).sorted_by_key(|qos| qos.id);
        Ok(chosen.map(|qos| Row { qos: Some(qos), ..Row::new(view) }).collect())
    },
};

pub const CLUSTERS: Listing = Listing {
    entity: Entity::Cluster,
    format: |view| {
        let limits = ",Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS";
        let usual =
            format!("Cluster,ControlHost,ControlPort,RPC{}", if view.has(Switch::NoLimits) { "" } else { limits });
        format(&usual, view, &[(Switch::Federation, "Federation,ID,Features,FedState")])
    },
    rows: cluster,
};

fn cluster<'a>(view: &'a View<'a>, selection: &Selection, session: &Session) -> Rows<'a> {
    let site = view.site;
    let nodes = session.client.cluster()?.nodes;
    let total = |resource: Resource| {
        limits::write_tres(&resource, nodes.iter().map(|node| amount_of(&resource, &node.config)).sum())
    };
    let facts = vec![
        ("Cluster", site.cluster.clone()),
        ("ControlHost", site.controller_address().into()),
        ("ControlPort", site.setting("SlurmctldPort").into()),
        ("RPC", RPC_VERSION.into()),
        ("NodeCount", nodes.len().to_string()),
        ("NodeName", hostlist::fold(nodes.iter().map(|node| node.config.name.as_str()))),
        ("TRES", site.tracked().map(total).sorted().join(",")),
        ("ID", "0".into()),
        ("Flags", String::new()),
        ("FedState", "NA".into()),
        ("FedStateRaw", "0".into()),
    ];
    let row = Row { association: site.book.account_association(ROOT_ACCOUNT), facts, ..Row::new(view) };
    Ok(Vec::from_iter(selection.has_cluster(site).then_some(row)))
}

fn amount_of(resource: &Resource, node: &NodeConfig) -> u64 {
    match resource {
        Resource::Cpu | Resource::Billing => node.cpus.into(),
        Resource::Memory => node.memory.0,
        Resource::Node => 1,
        Resource::Gres { name, kind } => {
            let same = node.gres.iter().filter(|gres| gres.name == *name && (kind.is_none() || gres.kind == *kind));
            same.map(|gres| gres.count).sum()
        }
        _ => 0,
    }
}

pub const TRES: Listing = Listing {
    entity: Entity::Tres,
    format: |_| "Type,Name%15,ID".into(),
    rows: |view, selection, _| {
        let is_own = |resource: &Resource| matches!(resource, Resource::Gres { .. } | Resource::License(_));
        let (own, usual): (Vec<_>, Vec<_>) = view.site.tracked().partition(is_own);
        let row = |(resource, id): (Resource, usize)| {
            let text = resource.to_string();
            let (kind, name) = text.split_once('/').unwrap_or((&text, ""));
            let facts = vec![("Type", kind.into()), ("Name", name.into()), ("ID", id.to_string())];
            selection.has_tres(kind, name, id).then(|| Row { facts, ..Row::new(view) })
        };
        Ok(usual.into_iter().zip(1..).chain(own.into_iter().zip(FIRST_OWN_TRES..)).filter_map(row).collect())
    },
};

pub const WCKEYS: Listing = Listing {
    entity: Entity::Wckey,
    format: |_| "WCKey,Cluster,User".into(),
    rows: |view, selection, _| {
        let site = view.site;
        let users = site.book.users.values().filter(|user| selection.has_cluster(site) && selection.has_user(user));
        let pairs = users.flat_map(|user| user.wckeys.iter().map(move |wckey| (wckey, user)));
        let wanted = pairs.filter(|(wckey, _)| selection.wckeys().is_empty() || selection.wckeys().contains(wckey));
        let row = |(wckey, user): (&String, _)| {
            let facts = vec![("WCKey", wckey.clone()), ("Name", wckey.clone()), ("Cluster", site.cluster.clone())];
            Row { user: Some(user), facts, ..Row::new(view) }
        };
        Ok(wanted.sorted_by_key(|(wckey, _)| *wckey).map(row).collect())
    },
};

pub const PROBLEMS: Listing =
    Listing { entity: Entity::Association, format: |_| "Cluster,Account,User,Problem".into(), rows: problems };

fn problems<'a>(view: &'a View<'a>, selection: &Selection, _: &Session) -> Rows<'a> {
    let book = &view.site.book;
    let row = |problem: &str| Row { facts: vec![("Problem", problem.into())], ..Row::new(view) };
    let peopled: BTreeSet<_> =
        book.associations.keys().filter(|key| key.user.is_some()).map(|key| &key.account).collect();
    let accounts = || book.accounts.values().filter(|account| selection.has_account(book, account));
    let placeless = accounts().filter(|account| book.account_association(&account.name).is_none());
    let empty = accounts().filter(|account| !peopled.contains(&account.name));
    let users = book.users.values().filter(|user| selection.has_user(user));
    let unknown = users.filter(|user| crate::users::user_id(&user.name).is_none());
    Ok((placeless.map(|account| Row { account: Some(account), ..row("Account has no Associations") }))
        .chain(
            (empty.filter_map(|account| book.account_association(&account.name)))
                .map(|place| Row { association: Some(place), ..row("Account has no users") }),
        )
        .chain(unknown.map(|user| Row { user: Some(user), ..row("User does not have a uid") }))
        .collect())
}
