//! `dump`.

use itertools::Itertools;
use sluice_model::text::date;
use sluice_model::{AdminLevel, Association, Book, LimitKind, LimitKind::*, ROOT_ACCOUNT, Resource, Shares, Uid};

use super::syntax::{self, Title};
use crate::sacctmgr::terms::{PARENT_SHARES, signed};
use crate::sacctmgr::{Outcome, Session, limits, show::row::qos_edits, site::Site, tree, words};
use crate::scontrol::word::abbreviates;
use crate::{failure::Failure, users};

const PREAMBLE: &str = "\
# The accounts and users of a cluster, for sacctmgr load.
# Each Account and User line belongs below the last Parent line, and a parent has its own Account line further up.
# Settings follow the name, each after a colon. The Cluster line has those that everyone inherits.
";

const LIMITS: &[(LimitKind, &str)] = &[
    (GrpTresMins, "GrpTRESMins"),
    (GrpTresRunMins, "GrpTRESRunMins"),
    (GrpTres, "GrpTRES"),
    (GrpJobs, "GrpJobs"),
    (GrpJobsAccrue, "GrpJobsAccrue"),
    (GrpSubmitJobs, "GrpSubmitJobs"),
    (GrpWall, "GrpWall"),
    (MaxTresMinsPerJob, "MaxTRESMinsPerJob"),
    (MaxTresPerJob, "MaxTRESPerJob"),
    (MaxTresPerNode, "MaxTRESPerNode"),
    (MaxJobs, "MaxJobs"),
    (MaxJobsAccrue, "MaxJobsAccrue"),
    (MaxSubmitJobs, "MaxSubmitJobs"),
    (MaxWall, "MaxWallDurationPerJob"),
    (MinPrioThreshold, "MinPrioThreshold"),
];

pub fn run(session: &mut Session, args: &[&str]) -> Outcome {
    let (mut cluster, mut path) = (None, None);
    for given in args.iter().map(|word| words::assignment(word)) {
        match given.key {
            key if key == "Names" || abbreviates(key, "Cluster", 1) => cluster = Some(given.value.to_lowercase()),
            key if abbreviates(key, "File", 1) => path = Some(given.value.to_owned()),
            _ => return Err(Failure::plain(format_args!(" Unknown option: {}", given.word))),
        }
    }
    let site = Site::read(&session.client)?;
    let own = format!("this cluster is named {}", site.cluster);
    let cluster = cluster.ok_or_else(|| Failure::plain(" We need a cluster to dump.").note(&own))?;
    if cluster != site.cluster {
        return Err(Failure::plain(format_args!(" Cluster {cluster} doesn't exist.")).note(&own));
    } else if !is_administrator(&site) {
        return Err(Failure::plain(" Your user does not have sufficient privileges to dump clusters."));
    }
    let path = path.unwrap_or_else(|| {
        session.console.plain(format_args!(" No filename given, using ./{cluster}.cfg."));
        format!("./{cluster}.cfg")
    });
    let lines = lines(&site.book, &cluster)?;
    std::fs::write(&path, format!("{PREAMBLE}{}\n", lines.join("\n")))
        .map_err(|error| Failure::plain(format_args!("Can't open file {path}, {error}")))?;
    lines.iter().for_each(|line| session.console.info(line));
    Ok(())
}

/// This guards nothing. Under `PrivateData` another's dump would lack records without saying so.
fn is_administrator(site: &Site) -> bool {
    let is_named = |name: String| {
        site.setting("SlurmUser").split('(').next() == Some(&name)
            || site.book.users.get(&name).is_some_and(|user| user.admin_level == AdminLevel::Administrator)
    };
    users::me() == Uid::ROOT || users::user_name(users::me()).is_some_and(is_named)
}

pub(super) fn lines(book: &Book, cluster: &str) -> Result<Vec<String>, Failure> {
    let all = tree::in_order(book);
    let mut below = all.iter().into_group_map_by(|each| book.above(each).map(|above| &above.key.account));
    let mut lines = vec![Line::new(Title::Cluster, cluster)];
    book.account_association(ROOT_ACCOUNT).into_iter().for_each(|root| lines[0].terms(root));
    for account in all.iter().map(|each| &each.key.account) {
        if let Some(children) = below.remove(&Some(account)) {
            lines.push(Line::new(Title::Parent, account));
            lines.extend(children.into_iter().map(|child| Line::of(book, child)));
        }
    }
    lines.into_iter().map(|line| line.0).collect()
}

struct Line(Result<String, Failure>);

fn quoted(text: &str) -> Result<String, Failure> {
    syntax::quoted(text).ok_or_else(|| Failure::error(format_args!("no quotes can hold the text {text:?}")))
}

impl Line {
    fn new(title: Title, name: &str) -> Line {
        Line(quoted(name).map(|name| format!("{title} - {name}")))
    }

    fn of(book: &Book, association: &Association) -> Line {
        let key = &association.key;
        let mut line =
            key.user.as_ref().map_or(Line::new(Title::Account, &key.account), |user| Line::new(Title::User, user));
        line.text("Partition", key.partition.as_deref().unwrap_or(""));
        if let Some(user) = key.user.as_ref().and_then(|name| book.users.get(name)) {
            line.text("DefaultAccount", &user.default_account);
            line.text("DefaultWCKey", user.default_wckey.as_deref().unwrap_or(""));
            if user.admin_level != AdminLevel::None {
                line.text("AdminLevel", &format!("{:?}", user.admin_level));
            }
            let coordinated = book.accounts.values().filter(|account| account.coordinators.contains(&user.name));
            line.text("Coordinator", &coordinated.map(|account| &account.name).join(","));
            line.text("WCKeys", &user.wckeys.iter().sorted().join(","));
        } else if let Some(account) = book.accounts.get(&key.account) {
            line.text("Description", &account.description);
            line.text("Organization", &account.organization);
            line.text("Flags", if account.users_are_coordinators { "UsersAreCoords" } else { "" });
        }
        line.terms(association);
        line
    }

    fn terms(&mut self, association: &Association) {
        self.text("Comment", association.comment.as_deref().unwrap_or(""));
        self.text("DefaultQOS", association.default_qos.as_deref().unwrap_or(""));
        let shares = if let Shares::Own(count) = association.shares { count } else { PARENT_SHARES };
        self.plain("Fairshare", Some(shares.to_string()));
        for &(kind, key) in LIMITS {
            let wall = association.limits.iter().find(|limit| limit.kind == kind && limit.resource == Resource::Time);
            let minutes = wall.map(|limit| limit.value.div_ceil(60).to_string());
            self.plain(key, minutes.or_else(|| limits::write(&association.limits, kind)));
        }
        self.plain("Priority", association.priority.map(|priority| priority.to_string()));
        self.text("QOS", &qos_edits(association).map(|(edit, name)| signed(edit, name)).join(","));
        self.text("Expires", &association.expires.map(date::write_standard).unwrap_or_default());
    }

    fn plain(&mut self, key: &str, value: Option<String>) {
        if let (Ok(line), Some(value)) = (&mut self.0, value) {
            *line += &format!(":{key}={value}");
        }
    }

    fn text(&mut self, key: &str, text: &str) {
        match quoted(text) {
            Ok(value) => self.plain(key, (!text.is_empty()).then_some(value)),
            Err(failure) => self.0 = Err(failure),
        }
    }
}
