//! `-S P,-t`.

use itertools::Itertools;

use super::field::Getter;
use super::{Subject, Value};

pub struct SortKey<S: Subject> {
    pub value: Getter<S>,
    pub descending: bool,
}

/// Each letter, and whether it sorts downwards. The commas between letters may be left out.
pub fn sort_letters(list: &str) -> impl Iterator<Item = (char, bool)> + '_ {
    let with_previous = std::iter::once(',').chain(list.chars()).tuple_windows();
    with_previous.filter(|(_, letter)| !",+-".contains(*letter)).map(|(sign, letter)| (letter, sign == '-'))
}

/// Rows that tie keep their order.
pub fn sorted<'r, 'a: 'r, S: Subject>(rows: &'r [S::Row<'a>], keys: &[SortKey<S>]) -> Vec<&'r S::Row<'a>> {
    let mut order = rows.iter().collect_vec();
    for key in keys.iter().rev() {
        // On a real queue most keys have only one value, or follow the order of the ids.
        let is_in_order = |left: &Value, right: &Value| if key.descending { left >= right } else { left <= right };
        let values = || order.iter().map(|row| (key.value)(row));
        if values().is_sorted_by(is_in_order) {
            continue;
        } else if values().is_sorted_by(|left, right| !is_in_order(left, right)) {
            order.reverse();
            continue;
        }
        let mut keyed: Vec<(Value, _)> = order.drain(..).map(|row| ((key.value)(row), row)).collect();
        match key.descending {
            true => keyed.sort_by(|(left, _), (right, _)| right.cmp(left)),
            false => keyed.sort_by(|(left, _), (right, _)| left.cmp(right)),
        }
        order.extend(keyed.into_iter().map(|(_, row)| row));
    }
    order
}
