//! The terms on which a class runs: its association, its QOS, and the limits that win among them.

use foldhash::fast::FixedState;
use sluice_model::{
    Association, AssociationKey, Book, Factor, Limit, LimitKind, LimitSource, Measure, Qos, QosFlag, Reach, Resource,
};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use crate::hardware::{Layout, NodeSet};
use crate::queue::ClassKey;

/// Whose jobs count together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pool {
    Cluster,
    Qos(String),
    QosAccount {
        qos: String,
        account: String,
    },
    QosUser {
        qos: String,
        user: String,
    },
    /// With everything below it.
    Association(AssociationKey),
}

/// One figure that is kept of a pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Meter {
    /// Of the rest, so that finding a meter compares no names but its own.
    digest: u64,
    pub pool: Pool,
    pub measure: Measure,
    pub resource: Resource,
}

impl Meter {
    pub fn new(pool: Pool, measure: Measure, resource: Resource) -> Self {
        Meter { digest: FixedState::default().hash_one((&pool, measure, &resource)), pool, measure, resource }
    }
}

impl Hash for Meter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}

/// A limit that binds a class.
#[derive(Clone, Debug)]
pub(crate) struct Cap {
    pub kind: LimitKind,
    pub source: LimitSource,
    pub meter: Arc<Meter>,
    pub value: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    /// It may have expired.
    pub membership: Option<Association>,
    pub qos: Option<Qos>,
    pub partition_qos: Option<Qos>,
    /// In the order in which Slurm names them.
    pub caps: Vec<Cap>,
    /// All that the class counts in. A limit that another overrides still binds other jobs, and so is here.
    pub meters: Vec<Arc<Meter>>,
}

impl Terms {
    pub fn new(key: &ClassKey, layout: &Layout, book: &Book) -> Self {
        let user = &key.owner.user;
        let account = key.account.as_ref().or(book.users.get(user).map(|user| &user.default_account));
        let membership = account.and_then(|account| book.membership(user, account, &key.partition));
        let partition = layout.partition_id(&key.partition);
        let mut terms = Terms {
            membership: membership.cloned(),
            qos: book.qos.get(key.qos.as_deref().unwrap_or(sluice_model::DEFAULT_QOS)).cloned(),
            partition_qos: partition.and_then(|id| book.qos.get(layout.partition(id).qos.as_ref()?)).cloned(),
            ..Terms::default()
        };
        if layout.config.enforce.limits {
            let partition_nodes = partition.map(|id| &layout.partition_nodes[id]);
            terms.add_qos_limits(key, account.map_or("", String::as_str), partition_nodes, layout);
            membership.into_iter().for_each(|membership| terms.add_association_limits(membership, book));
            terms.caps.sort_by_key(|cap| (cap.kind > LimitKind::MaxWall, !cap.source.is_qos()));
        }
        for wanted in key.resources.licenses.iter().filter(|license| license.count > 0) {
            let known = layout.config.licenses.iter().find(|license| license.name == wanted.name);
            let (resource, value) = (Resource::License(wanted.name.clone()), known.map_or(0, |known| known.count));
            terms.add(&Limit { kind: LimitKind::GrpTres, resource, value }, Pool::Cluster, Some(LimitSource::Cluster));
        }
        terms
    }

    pub fn has(&self, flag: QosFlag) -> bool {
        self.qos.as_ref().is_some_and(|qos| qos.has(flag))
    }

    pub fn usage_factor(&self) -> Factor {
        self.qos.as_ref().map_or(Factor::ONE, |qos| qos.usage_factor)
    }

    pub fn caps_on(&self, measure: Measure) -> impl Iterator<Item = &Cap> {
        self.caps.iter().filter(move |cap| cap.meter.measure == measure)
    }

    /// Whether a limit may come to have room though no job has ended.
    pub fn eases_with_time(&self) -> bool {
        self.caps.iter().any(|cap| matches!(cap.meter.measure, Measure::Consumed | Measure::MinutesLeft))
    }

    /// Whether a limit can tell one placement of a job from another.
    pub fn bind_placement(&self) -> bool {
        let is_hardware = |resource: &_| !matches!(resource, Resource::Jobs | Resource::Time | Resource::License(_));
        self.caps.iter().any(|cap| is_hardware(&cap.meter.resource))
    }

    fn add_qos_limits(&mut self, key: &ClassKey, account: &str, partition_nodes: Option<&NodeSet>, layout: &Layout) {
        let mut levels = [(self.partition_qos.clone(), Some(&key.partition)), (self.qos.clone(), None)];
        if self.has(QosFlag::OverPartQos) {
            levels.reverse();
        }
        for (qos, partition) in levels.iter().filter_map(|(qos, partition)| Some((qos.as_ref()?, *partition))) {
            for limit in in_order(&qos.limits) {
                let name = qos.name.clone();
                let pool = match limit.kind.reach() {
                    Reach::Group => Pool::Qos(name),
                    Reach::Account => Pool::QosAccount { qos: name, account: account.into() },
                    Reach::User => Pool::QosUser { qos: name, user: key.owner.user.clone() },
                };
                let mut limit = limit.clone();
                if qos.has(QosFlag::Relative) && counts_hardware(&limit) {
                    let whole = capacity(&limit.resource, partition.and(partition_nodes), layout);
                    limit.value = whole.saturating_mul(limit.value) / 100;
                }
                let source = LimitSource::Qos { name: qos.name.clone(), partition: partition.cloned() };
                let wins = !self.is_set(limit.kind, &limit.resource, |_| true);
                self.add(&limit, pool, wins.then_some(source));
            }
        }
    }

    fn add_association_limits(&mut self, membership: &Association, book: &Book) {
        let factor = self.qos.as_ref().and_then(|qos| qos.limit_factor).unwrap_or(Factor::ONE);
        for level in book.lineage(membership) {
            for limit in in_order(&level.limits) {
                let is_group = limit.kind.reach() == Reach::Group;
                let overridden = self.is_set(limit.kind.in_qos(), &limit.resource, LimitSource::is_qos)
                    || (!is_group && self.is_set(limit.kind, &limit.resource, |_| true));
                let value = if counts_hardware(limit) { factor.of(limit.value) } else { limit.value };
                let pool = Pool::Association(if is_group { level } else { membership }.key.clone());
                let source = (!overridden).then(|| LimitSource::Association(level.key.clone()));
                self.add(&Limit { value, ..limit.clone() }, pool, source);
            }
        }
    }

    fn is_set(&self, kind: LimitKind, resource: &Resource, by: impl Fn(&LimitSource) -> bool) -> bool {
        self.caps.iter().any(|cap| cap.kind == kind && cap.meter.resource == *resource && by(&cap.source))
    }

    /// Without a source, the class only counts towards the limit.
    fn add(&mut self, limit: &Limit, pool: Pool, source: Option<LimitSource>) {
        let meter = Arc::new(Meter::new(pool, limit.kind.measure(), limit.resource.clone()));
        if meter.measure.is_pooled() && !self.meters.contains(&meter) {
            self.meters.push(meter.clone());
        }
        self.caps.extend(source.map(|source| Cap { kind: limit.kind, source, meter, value: limit.value }));
    }
}

fn in_order(limits: &[Limit]) -> impl Iterator<Item = &Limit> {
    itertools::sorted(limits)
}

/// An amount of a TRES, rather than minutes or a number of jobs.
fn counts_hardware(limit: &Limit) -> bool {
    matches!(limit.kind.measure(), Measure::Job | Measure::JobAtLeast | Measure::JobOnNode | Measure::Held)
        && !matches!(limit.resource, Resource::Jobs | Resource::Time)
}

/// What `nodes` have of a resource, or else the whole cluster.
fn capacity(resource: &Resource, nodes: Option<&NodeSet>, layout: &Layout) -> u64 {
    if let Resource::License(name) = resource {
        return layout.config.licenses.iter().find(|known| known.name == *name).map_or(0, |known| known.count);
    }
    let ids = (0..layout.config.nodes.len()).filter(|&id| nodes.is_none_or(|nodes| nodes.contains(id)));
    let each = |id: usize| {
        let node = layout.node(id);
        let gres = node.gres.iter().map(|gres| (&*gres.name, gres.kind.as_deref(), gres.count));
        layout.tres(layout.shapes[id].cpus, node.memory, 1, gres).of(resource)
    };
    ids.map(each).fold(0, u64::saturating_add)
}
