//! Room for a long list. Faulting it in by pages of 4 kB would take longer than filling it.
#![allow(unsafe_code)]

use nix::libc::{MADV_HUGEPAGE, madvise};

const PAGE_BYTES: usize = 4 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;
/// A shorter list is not worth clearing a huge page for.
const LONG_BYTES: usize = HUGE_PAGE_BYTES / 8;
/// What is never written to takes no memory.
const LEAST_ROOM_BYTES: usize = 16 * HUGE_PAGE_BYTES;

pub fn push<T>(list: &mut Vec<T>, item: T) {
    if list.len() == list.capacity() && size_of_val(list.as_slice()) >= LONG_BYTES {
        list.reserve(LEAST_ROOM_BYTES / size_of::<T>());
        ask_for_huge_pages(list);
    }
    list.push(item);
}

/// From the start of the first page, since `realloc` would have to copy a mapping that the advice had split in two.
fn ask_for_huge_pages<T>(list: &mut Vec<T>) {
    let before = list.as_ptr().addr() % PAGE_BYTES;
    let start = list.as_mut_ptr().wrapping_byte_sub(before);
    // SAFETY: this advice changes no byte of any page. A kernel without huge pages refuses it, which does no harm.
    unsafe { madvise(start.cast(), before + list.capacity() * size_of::<T>(), MADV_HUGEPAGE) };
}

#[test]
fn only_a_long_list_is_given_much_room() {
    let mut list = Vec::new();
    (0..LONG_BYTES).for_each(|_| push(&mut list, 0_u8));
    assert!(list.capacity() < HUGE_PAGE_BYTES);
    push(&mut list, 0);
    assert!(list.capacity() >= LEAST_ROOM_BYTES);
}

#[test]
fn a_list_keeps_its_items_while_it_outgrows_its_room() {
    let (mut list, length) = (Vec::new(), 2 * LEAST_ROOM_BYTES / size_of::<[usize; 64]>());
    (0..length).for_each(|number| push(&mut list, [number; 64]));
    assert!(list.iter().map(|item| item[63]).eq(0..length));
}
