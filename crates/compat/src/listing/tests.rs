use bstr::{BString, ByteSlice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::cmp::Ordering;

use super::*;
use crate::failure::{Failure, Message};

struct Fruit;

impl Subject for Fruit {
    type Row<'a> = (&'a str, u32);
    type Tag = ();

    const FIELDS: &'static [Field<Self>] = &[
        Field::<Self>::new((), "Name", "NAME", |row| row.0.into()).letter('n').sortable(),
        Field::<Self>::new((), "Count", "COUNT", |row| row.1.into()).letter('c').sortable(),
        Field::<Self>::new((), "Marked", "MARKED", |row| Value::Starred(row.0)).letter('m'),
    ];
    const ALL: &'static str = "%n|%c";

    fn unknown_letter(letter: char) -> Message {
        Message::Plain(letter.into())
    }

    fn unknown_name(name: &str) -> Message {
        Message::Plain(name.into())
    }
}

const ROWS: [(&str, u32); 3] = [("pear", 10), ("fig", 9), ("apple", 10)];

/// Complaints, the header and the rows, with `/` for each line's end.
fn listed(format: Format, sort: &str) -> Result<BString, Failure> {
    let mut out = Vec::new();
    let layout = format.layout::<Fruit>(|complaint| out.extend(format!("{complaint:?}\n").bytes()))?;
    let key = |(letter, descending)| {
        Some(SortKey::<Fruit> { value: Field::<Fruit>::with_letter(letter)?.sort_key?, descending })
    };
    let keys: Vec<_> = sort_letters(sort).filter_map(key).collect();
    layout.write_header(&mut out)?;
    layout.write_rows(&mut out, &sorted(&ROWS, &keys))?;
    Ok(out.replace("\n", "/").into())
}

#[test]
fn a_width_pads_and_cuts_but_keeps_a_star() {
    let text = listed(Format::letters("<%4n|%.3c|%4m>"), "").unwrap();
    assert_eq!(text, "<NAME|COU|MARK>/<pear| 10|pea*>/<fig |  9|fig*>/<appl| 10|app*>/");
}

#[test]
fn an_unknown_field_is_named_and_the_rest_is_listed() {
    assert_eq!(listed(Format::letters("%5é %%c"), "").unwrap(), "Plain(\"é\")/%5é COUNT/%5é 10/%5é 9/%5é 10/");
    let text = listed(Format::Names("bad:4|,,COUNT:.3;".into()), "").unwrap();
    assert_eq!(text, "Plain(\"bad\")/|COU;/| 10;/|  9;/| 10;/");
}

#[test]
fn later_keys_settle_ties_and_numbers_sort_by_value() {
    let order = |sort| listed(Format::letters("%n"), sort).unwrap();
    assert_eq!(order("c"), "NAME/fig/pear/apple/");
    assert_eq!(order("-c"), "NAME/pear/apple/fig/");
    assert_eq!(order("-c,+n"), "NAME/apple/pear/fig/");
    assert_eq!(order("cn"), "NAME/fig/apple/pear/");
}

#[test]
fn a_width_past_the_limit_is_refused() {
    assert!(listed(Format::letters("%65536n"), "").is_ok());
    let refusal = Failure::error("a field is at most 65536 wide, not 99999999999999999999999");
    assert_eq!(listed(Format::letters("%99999999999999999999999n"), ""), Err(refusal.clone()));
    assert_eq!(listed(Format::Names("name:.99999999999999999999999".into()), ""), Err(refusal));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_format_gives_a_line_for_each_row(text in "(%|\\.|[0-9]x|0|-|:|,| |é|n|c|m|name|count){0,12}", sort in "[-+,ncé]{0,5}") {
        for format in [Format::letters(&text), Format::Names(text.as_str().into())] {
            let lines = listed(format, &sort).unwrap();
            let lines = lines.split_str("/").filter(|line| !line.starts_with(b"Plain("));
            prop_assert_eq!(lines.count(), ROWS.len() + 2);
        }
    }

    #[test]
    fn rows_come_in_the_order_of_a_plain_stable_sort(
        rows in prop::collection::vec((prop::sample::select(vec!["fig", "pear"]), 0..3_u32), 0..30),
        descending: [bool; 2],
    ) {
        let key = |place: usize| SortKey::<Fruit> { value: Fruit::FIELDS[place].value, descending: descending[place] };
        let turned = |order: Ordering, place: usize| if descending[place] { order.reverse() } else { order };
        let mut expected = Vec::from_iter(&rows);
        expected.sort_by(|left, right| turned(left.0.cmp(right.0), 0).then(turned(left.1.cmp(&right.1), 1)));
        let places = |order: Vec<&(&str, u32)>| Vec::from_iter(order.into_iter().map(|row| std::ptr::from_ref(row).addr()));
        prop_assert_eq!(places(sorted(&rows, &[key(0), key(1)])), places(expected));
    }

    #[test]
    fn every_line_has_the_width_asked_for(first in 1..40_usize, second in 1..40_usize) {
        let by_letter = listed(Format::letters(&format!("%{first}m%.{second}c")), "").unwrap();
        let by_name = listed(Format::Names(format!("marked:{first},count:.{second}").into()), "").unwrap();
        prop_assert_eq!(&by_letter, &by_name);
        prop_assert!(by_letter.split_str("/").take(4).all(|line| line.len() == first + second));
    }
}
