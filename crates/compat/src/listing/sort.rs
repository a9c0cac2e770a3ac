//! `-S P,-t`.

use itertools::Itertools;

use super::Subject;
use super::field::Getter;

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
        // On a real queue most rows have the value of the one above, so runs of them are sorted as one.
        let values = order.iter().map(|row| (key.value)(row)).dedup_with_count();
        let mut rest = order.as_slice();
        let mut runs = Vec::from_iter(values.map(|(length, value)| (value, rest.split_off(..length))));
        match key.descending {
            true => runs.sort_by(|(left, _), (right, _)| right.cmp(left)),
            false => runs.sort_by(|(left, _), (right, _)| left.cmp(right)),
        }
        order = runs.into_iter().filter_map(|(_, rows)| rows).collect_vec().concat();
    }
    order
}
