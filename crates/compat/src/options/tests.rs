use itertools::Itertools;
use proptest::prelude::*;
use sluice_model::Origin;

use super::*;
use crate::console::Console;
use crate::failure::{Failure, Message};

const TABLE: Table<()> = Table {
    command: "try",
    about: "Tries options.",
    operands: "[WORD...]",
    order: Order::Mixed,
    misuse_status: 255,
    points_to_help: false,
    sections: &[(
        "Options",
        &[
            Opt::new((), "-t, --time=TIME", "a limit").env(&["TRY_TIME"]),
            Opt::new((), "--time-min=TIME", "a lower limit"),
            Opt::new((), "-H, --hold", "hold it"),
            Opt::new((), "-k, --no-kill[=off]", "go on"),
            Opt::new((), "-M, --clusters, --cluster=NAMES", "where"),
            Opt::new((), "--me", "mine"),
            Opt::not_needed("--local", "there is one cluster"),
            Opt::JSON,
        ],
    )],
    epilogue: "",
};

fn parse(table: &Table<()>, line: &str) -> Result<Parsed<()>, Failure> {
    table.words(&mut Console::new("try"), line.split(' ').map(|word| (word.into(), Origin::CommandLine)))
}

fn read(table: &Table<()>, line: &str) -> String {
    match parse(table, line) {
        Ok(Parsed { options, operands }) => {
            let options = options.iter().map(|given| format!("{}({})", given.name, given.text()));
            options.chain(operands.iter().map(ToString::to_string)).join(" ")
        }
        Err(failure) => match &failure.messages[..] {
            [Message::Info(text) | Message::Error(text)] => format!("{}: {text}", failure.status),
            other => panic!("{other:?}"),
        },
    }
}

#[test]
fn words_are_read_as_getopt_long_reads_them() {
    for (line, meaning) in [
        ("-t5 -t 6 --time 7 --time=8 -t=9", "--time(5) --time(6) --time(7) --time(8) --time(=9)"),
        ("-Ht5 --ho --time-m -H", "--hold() --time(5) --hold() --time-min(-H)"),
        ("-k off -koff --no-kill=off", "--no-kill() --no-kill(off) --no-kill(off) off"),
        ("--clu a --local - -- -H", "--clusters(a) - -H"),
        ("--tim=5", "255: option '--tim=5' is ambiguous; possibilities: '--time' '--time-min'"),
        ("--colour=red", "255: unrecognized option '--colour=red'"),
        ("-HY", "255: invalid option -- 'Y'"),
        ("-t", "255: option requires an argument -- 't'"),
        ("--time-m", "255: option '--time-min' requires an argument"),
        ("--hol=1", "255: option '--hold' doesn't allow an argument"),
        ("--json", "1: --json is not supported: there is no JSON output yet"),
    ] {
        assert_eq!(read(&TABLE, line), meaning, "{line}");
    }
}

#[test]
fn the_first_operand_can_end_the_options() {
    assert_eq!(read(&Table { order: Order::OptionsFirst, ..TABLE }, "-H job.sh -t 5 –me"), "--hold() job.sh -t 5 –me");
}

#[test]
fn typographic_dashes_work_in_options_and_stay_in_values() {
    assert_eq!(read(&TABLE, "–me —hold –-time=1 -–time 2 –t 3 −t4"), read(&TABLE, "--me -H -t1 -t2 -t3 -t4"));
    assert_eq!(read(&TABLE, "-M –me"), "--clusters(–me)");
}

#[test]
fn a_name_in_two_rows_is_found() {
    const ROWS: &[Opt<()>] = &[Opt::new((), "-t, --time=T", ""), Opt::new((), "-t, -top", "")];
    assert!(TABLE.faulty_names().is_empty());
    assert_eq!(Table { sections: &[("", ROWS)], ..TABLE }.faulty_names(), ["-t", "-top"]);
}

#[test]
fn help_names_variables_and_what_is_unsupported() {
    let help = TABLE.help();
    assert!(help.contains("  -t, --time=TIME                  a limit [TRY_TIME]\n"), "{help}");
    assert!(help.contains("--json[=PARSER]              unsupported, refused: "), "{help}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_value_survives_every_way_of_giving_it(value in "[-–=é\\\\a-z0-9]{1,8}") {
        for line in [format!("-t{value}"), format!("-t {value}"), format!("--time {value}"), format!("--time={value}")] {
            prop_assert_eq!(read(&TABLE, &line), format!("--time({value})"));
        }
    }

    #[test]
    fn any_line_is_read_or_refused_with_a_reason(line in "[-–—=é tHkMme]{0,16}") {
        prop_assert!(parse(&TABLE, &line).err().is_none_or(|failure| !failure.messages.is_empty()));
    }
}
