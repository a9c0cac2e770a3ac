//! Most of a long listing's time would be spent waiting for memory. In a short loop those waits overlap.

use itertools::Itertools;

const BATCH: usize = 32;

/// The same items, after `fetch` has brought what is needed of each batch into the processor's cache.
pub(super) fn ahead<T>(items: impl Iterator<Item = T>, fetch: impl Fn(&[T])) -> impl Iterator<Item = T> {
    let batches = items.batching(move |items| {
        let mut batch = Vec::with_capacity(BATCH);
        batch.extend(items.take(BATCH));
        fetch(&batch);
        (!batch.is_empty()).then_some(batch)
    });
    batches.flatten()
}

/// Fetches what `read` reads. It should follow no pointer that has yet to be fetched itself.
pub(super) fn each<T, R>(batch: &[T], read: impl Fn(&T) -> R) {
    batch.iter().for_each(|item| _ = std::hint::black_box(read(item)));
}
