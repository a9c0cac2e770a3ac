//! Most of a long listing's time would be spent waiting for memory. In a short loop those waits overlap.

use itertools::Itertools;

const BATCH: usize = 32;

/// The same items, each with what `read` reads of it already in the processor's cache.
pub(super) fn ahead<T, R>(items: impl Iterator<Item = T>, read: impl Fn(&T) -> R) -> impl Iterator<Item = T> {
    let batches = items.batching(move |items| {
        let batch = items.take(BATCH).collect_vec();
        batch.iter().for_each(|item| _ = std::hint::black_box(read(item)));
        (!batch.is_empty()).then_some(batch)
    });
    batches.flatten()
}
