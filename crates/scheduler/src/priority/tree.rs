//! Fair share over the tree of accounts: Fair Tree, and the classic and depth-oblivious formulas.

use itertools::Itertools;
use sluice_model::config::{PriorityFlag, PriorityPolicy};
use sluice_model::{Association, AssociationKey, Book, FairShare, ROOT_ACCOUNT, Shares};
use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::factors::part;

pub(super) type Tree = BTreeMap<AssociationKey, FairShare>;

/// An association's place among those that it competes with.
pub(super) struct Branch<'a> {
    pub association: &'a Association,
    /// The position of the nearest account above that has shares of its own. For the root, its own.
    pub parent: usize,
}

/// From the root down: each account, its users, then its accounts.
pub(super) fn branches(book: &Book) -> Vec<Branch<'_>> {
    let mut children: BTreeMap<&str, Vec<&Association>> = BTreeMap::new();
    for association in book.associations.values() {
        if let Some(above) = book.above(association) {
            children.entry(&above.key.account).or_default().push(association);
        }
    }
    let mut branches = Vec::new();
    let root = book.account_association(ROOT_ACCOUNT);
    let mut stack = Vec::from_iter(root.map(|association| Branch { association, parent: 0 }));
    while let Some(branch) = stack.pop() {
        let Association { key, shares, .. } = branch.association;
        if key.user.is_none() {
            let parent = if *shares == Shares::Parent { branch.parent } else { branches.len() };
            let below = children.remove(key.account.as_str()).unwrap_or_default();
            let below = below.into_iter().sorted_by_key(|child| child.key.user.is_none()).rev();
            stack.extend(below.map(|association| Branch { association, parent }));
        }
        branches.push(branch);
    }
    branches
}

/// What the formulas start from.
#[derive(Clone, Copy, Default)]
struct Input {
    /// Its part of its siblings' shares; none for `Fairshare=parent`.
    shares: Option<f64>,
    /// Its part of the cluster's usage.
    usage: f64,
    /// Its part of its parent's usage.
    local_usage: f64,
    /// The part of the cluster's usage of all its siblings that have shares of their own.
    siblings_usage: f64,
}

pub(super) fn grow(book: &Book, policy: &PriorityPolicy, raw_usage: impl Fn(&AssociationKey) -> f64) -> Tree {
    let branches = branches(book);
    let inputs = inputs(&branches, raw_usage);
    let figures = match policy.has(PriorityFlag::NoFairTree) {
        true => classic(&branches, &inputs, policy),
        false => fair_tree(&branches, &inputs),
    };
    branches.iter().map(|branch| branch.association.key.clone()).zip(figures).collect()
}

fn inputs(branches: &[Branch], raw_usage: impl Fn(&AssociationKey) -> f64) -> Vec<Input> {
    let used = branches.iter().map(|branch| raw_usage(&branch.association.key)).collect_vec();
    let own_shares = |branch: &Branch| match branch.association.shares {
        Shares::Own(shares) => Some(f64::from(shares)),
        Shares::Parent => None,
    };
    let (mut shares_below, mut used_below) = (vec![0.0; used.len()], vec![0.0; used.len()]);
    for (branch, used) in branches.iter().zip(&used).skip(1) {
        if let Some(shares) = own_shares(branch) {
            shares_below[branch.parent] += shares;
            used_below[branch.parent] += used;
        }
    }
    let input = |(branch, &own): (&Branch, &f64)| Input {
        shares: own_shares(branch).map(|shares| part(shares, shares_below[branch.parent])),
        usage: part(own, used[0]),
        local_usage: part(own, used[branch.parent]),
        siblings_usage: part(used_below[branch.parent], used[0]),
    };
    branches.iter().zip(&used).map(input).collect()
}

/// Users are ranked by the `level` of each association on the way down to them.
fn fair_tree(branches: &[Branch], inputs: &[Input]) -> Vec<FairShare> {
    let mut figures = vec![FairShare { usage: 1.0, effective_usage: 1.0, ..FairShare::default() }];
    let mut paths: Vec<Vec<f64>> = vec![Vec::new()];
    for (branch, input) in branches.iter().zip(inputs).skip(1) {
        let level = match input.shares {
            None => f64::INFINITY,
            Some(0.0) => 0.0,
            Some(shares) => shares / input.local_usage,
        };
        let shares = input.shares.unwrap_or(figures[branch.parent].shares);
        figures.push(FairShare { shares, usage: input.usage, effective_usage: input.local_usage, level, factor: None });
        paths.push([&paths[branch.parent][..], &[level]].concat());
    }
    let users = branches.iter().positions(|branch| branch.association.key.user.is_some());
    let ranked = users.sorted_by(|&left, &right| order(&paths[left], &paths[right])).collect_vec();
    let mut ahead = 0;
    for (place, &user) in ranked.iter().enumerate() {
        // A user who is level with an account shares the rank of that account's first user.
        if place > 0 && !paths[user].starts_with(&paths[ranked[place - 1]]) {
            ahead = place;
        }
        figures[user].factor = Some((ranked.len() - ahead) as f64 / ranked.len() as f64);
    }
    figures
}

fn order(left: &[f64], right: &[f64]) -> Ordering {
    let first_difference = left.iter().zip(right).map(|(left, right)| right.total_cmp(left)).find(|each| each.is_ne());
    first_difference.unwrap_or(left.len().cmp(&right.len()))
}

fn classic(branches: &[Branch], inputs: &[Input], policy: &PriorityPolicy) -> Vec<FairShare> {
    let figures_of = |shares: f64, usage, effective_usage: f64| {
        let factor = if shares > 0.0 { (-effective_usage / shares / f64::from(policy.dampening)).exp2() } else { 0.0 };
        FairShare { shares, usage, effective_usage, level: 0.0, factor: Some(factor) }
    };
    let mut figures = vec![figures_of(1.0, 1.0, 1.0)];
    for (branch, input) in branches.iter().zip(inputs).skip(1) {
        let parent = figures[branch.parent];
        let effective = match input.shares {
            None => parent.effective_usage,
            Some(_) if branch.parent == 0 => input.usage,
            Some(shares) if policy.has(PriorityFlag::DepthOblivious) => depth_oblivious(shares, input, &parent),
            Some(shares) => input.usage + (parent.effective_usage - input.usage) * shares,
        };
        figures.push(figures_of(input.shares.unwrap_or(1.0) * parent.shares, input.usage, effective));
    }
    figures
}

/// The further its parent is from its target, the less an association's own use counts against that.
fn depth_oblivious(local_shares: f64, input: &Input, parent: &FairShare) -> f64 {
    if local_shares * parent.shares == 0.0 {
        return input.usage;
    }
    let inherited = parent.effective_usage / parent.shares;
    let local = part(input.usage, input.siblings_usage) / local_shares;
    if inherited == 0.0 || local == 0.0 {
        return 0.0;
    }
    let opposed = inherited.ln() * local.ln() < 0.0;
    let influence = if opposed { 1.0 / (1.0 + (5.0 * inherited.ln()).powi(2)) } else { 1.0 };
    inherited * local.powf(influence) * local_shares * parent.shares
}
