//! The fixed answers are those of Slurm 24.11, except where a comment says otherwise.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::hostlist::HostlistError;
use super::memory::{Unit, Units};
use super::*;
use crate::{Gres, Mib, Seconds, TimeLimit, Tres};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn host_lists_expand() {
    for (list, names) in [
        ("gpu[008-010,020],login cpu7", "gpu008 gpu009 gpu010 gpu020 login cpu7"),
        ("r[1-2]-n[01-02]", "r1-n01 r1-n02 r2-n01 r2-n02"),
        ("a[1-2]b[1-2]c[1-2]", "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("n[01-3],m[1-02]", "n01 n02 n03 m1 m2"),
        ("", ""),
    ] {
        assert_eq!(hostlist::expand(list).unwrap().join(" "), names);
    }
}

#[test]
fn bad_and_huge_host_lists_are_refused() {
    for (list, error) in [
        ("n[1", HostlistError::Brackets),
        ("n[3-1]", HostlistError::Range("3-1".into())),
        ("n[1,,2]", HostlistError::Range("".into())),
        ("n[1-99999999999]", HostlistError::TooMany),
        ("n[0-18446744073709551615]", HostlistError::TooMany),
        ("a[1-9999]b[1-9999]c[1-9999]d[1-9999]e[1-9999]", HostlistError::TooMany),
        (&format!("{}[1-1000000]", "n".repeat(250)), HostlistError::NameTooLong),
    ] {
        assert_eq!(hostlist::expand(list), Err(error), "{list}");
    }
}

#[test]
fn host_lists_fold() {
    for (names, kept, sorted) in [
        ("n3,n1,n2,g1", "n[3,1-2],g1", "g1,n[1-3]"),
        ("n1,n1,n2", "n[1,1-2]", "n[1,1-2]"),
        ("n099,n100", "n[099-100]", "n[099-100]"),
        ("n1,n01,n2,n02", "n[1,01,2,02]", "n[1-2,01-02]"),
        ("n10,n9,n08,n001,n2", "n[10,9,08,001,2]", "n[2,9,08,10,001]"),
        ("r10n1,r2n1,r2n2,r", "r10n1,r2n[1-2],r", "r,r2n[1-2],r10n1"),
        ("n,n1,n", "n,n1,n", "n,n,n1"),
        ("n1a,n2a", "n1a,n2a", "n1a,n2a"),
    ] {
        assert_eq!(hostlist::fold(names.split(',')), kept);
        assert_eq!(hostlist::fold_sorted(names.split(',')), sorted);
    }
}

#[test]
fn nodes_sort_by_name_and_number() {
    let order = "Z3 a2 a10 z z-1 z001 z08 z1x2 z1x10 z2x1 z9 z10 z10x1";
    assert_eq!(order.split(' ').rev().sorted_by(|a, b| hostlist::compare(a, b)).join(" "), order);
}

#[test]
fn time_limits_take_every_form() {
    let forms = [("90", 90), ("0:30", 1), ("1:70", 3), ("1:30:01", 91), ("1-", 1440), ("2-12", 3600), ("1-0:5", 1445)];
    for (text, minutes) in forms.into_iter().chain([("1-1:1:1", 1502), ("0", 0)]) {
        assert_eq!(text.parse(), Ok(TimeLimit::Minutes(minutes)), "{text}");
    }
    for text in ["infinite", "UNLIMITED", "-1"] {
        assert_eq!(text.parse(), Ok(TimeLimit::Unlimited));
    }
    for text in ["", "1:", ":5", "1::2", "1-2:3:4:5", "1-2-3", "1.5", "+5", "5m", "999999999999999999-0"] {
        assert!(text.parse::<TimeLimit>().is_err(), "{text}");
    }
}

#[test]
fn lengths_are_written_in_both_styles() {
    for (seconds, short, long) in
        [(180, "3:00", "00:03:00"), (5400, "1:30:00", "01:30:00"), (90_061, "1-01:01:01", "1-01:01:01")]
    {
        assert_eq!([duration::short(Seconds(seconds)), duration::long(Seconds(seconds))], [short, long]);
    }
}

#[test]
fn memory_is_read_in_megabytes() {
    // Slurm refuses the fractions.
    for (text, megabytes) in [("500", 500), ("1KB", 1), ("1025K", 2), ("1gb", 1024), ("1.5G", 1536), ("0.1g", 103)] {
        assert_eq!(memory::parse(text), Ok(Mib(megabytes)), "{text}");
    }
    for text in ["", "G", "1GiB", "1B", "1P", "1 G", "-5", "1,5G", "99999999999999999T"] {
        assert!(memory::parse(text).is_err(), "{text}");
    }
}

#[test]
fn memory_is_written_in_the_unit_that_fits() {
    for (megabytes, text) in [(0, "0"), (1500, "1500M"), (1536, "1.50G"), (64_000, "62.50G"), (1_049_088, "1.00T")] {
        assert_eq!(memory::write(Mib(megabytes)), text);
    }
    assert_eq!(memory::write_in(Mib(1536), Units::Fixed(Unit::K)), "1572864K");
    assert_eq!(memory::write_in(Mib(2048), Units::Unconverted), "2048M");
    assert_eq!(memory::write_in(Mib(1500), Units::Rounded), "1.46G");
}

#[test]
fn generic_resources_take_every_form() {
    let list = gres::parse("gpu,gpu:a100,gres/gpu:2,gres/gpu:1g.5gb=3,gres:bw:4k").unwrap();
    assert_eq!(gres::write(&list), "gpu:1,gpu:a100:1,gpu:2,gpu:1g.5gb:3,bw:4096");
    for text in ["gpu:", ":2", "gpu:a100:x", "gpu=x", "gpu:a:1:2", "gpu:a:99999999999p"] {
        assert!(gres::parse(text).is_err(), "{text}");
    }
}

#[test]
fn totals_are_written_in_both_orders() {
    let tres = Tres {
        cpus: 1,
        memory: Mib(2048),
        nodes: 1,
        billing: 1,
        gres: gres::parse("gpu:2,gpu:t4:2").unwrap(),
        licenses: vec![],
    };
    assert_eq!(tres::write(&tres), "cpu=1,mem=2G,node=1,billing=1,gres/gpu=2,gres/gpu:t4=2");
    assert_eq!(tres::write_sorted(&tres, Units::Exact), "billing=1,cpu=1,gres/gpu:t4=2,gres/gpu=2,mem=2G,node=1");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn folded_names_expand_to_themselves(names in prop::collection::vec("(n|é|r1n)[019]{0,3}", 0..12)) {
        prop_assert_eq!(hostlist::expand(&hostlist::fold(&names)).unwrap(), names);
    }

    #[test]
    fn only_equal_names_share_a_place(left in "[a0-2é-]{0,4}", right in "[a0-2é-]{0,4}") {
        prop_assert_eq!(hostlist::compare(&left, &right).is_eq(), left == right);
    }

    #[test]
    fn written_lengths_read_back(seconds: u32) {
        let length = Seconds(seconds.into());
        prop_assert_eq!(duration::parse_seconds(&duration::short(length)), Ok(length));
        prop_assert_eq!(duration::parse_seconds(&duration::long(length)), Ok(length));
    }

    #[test]
    fn written_memory_reads_back(halves in 0..2048_u64, odd in 0..2_u64) {
        let amount = Mib(halves * 512 + odd);
        prop_assert_eq!(memory::parse(&memory::write(amount)), Ok(amount));
    }

    #[test]
    fn whatever_is_read_as_a_resource_reads_back(text in "[gk19:=é]{0,8}") {
        if let Ok(gres) = text.parse::<Gres>() {
            prop_assert_eq!(gres.to_string().parse(), Ok(gres));
        }
    }

    #[test]
    fn no_text_panics_a_parser(text in "([n:,.Gé\\[\\]-]|[0-9]|9{19}){0,8}") {
        let _ = (text.parse::<TimeLimit>(), memory::parse(&text), gres::parse(&text));
        prop_assert!(hostlist::expand(&text).map_or(true, |names| names.len() <= hostlist::MAX_HOSTS));
    }
}
