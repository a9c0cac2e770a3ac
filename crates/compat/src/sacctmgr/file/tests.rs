use proptest::prelude::*;
use sluice_model::{Book, KeyValue, PreemptMode, Seconds};

use super::load::{self, Manner};
use super::{dump, syntax};
use crate::failure::{Failure, Message};
use crate::sacctmgr::{draft::Draft, site::Site};

/// Written by Slurm 24.11.5, less its comments.
const FROM_SLURM: &str = include_str!("slurm-24.11.cfg");

fn load_into(book: Book, text: &str, manner: Manner) -> Result<Book, Failure> {
    let settings = [("ClusterName", "limits"), ("AccountingStorageTRES", "cpu,mem,node,gres/gpu,gres/gpu:a100")];
    let site = Site::new(book, settings.map(|(key, value)| KeyValue { key: key.into(), value: value.into() }).into());
    let entries = syntax::parse(text).map_err(|(line, fault)| Failure::plain(format_args!("{line}: {fault}")))?;
    let mut draft = Draft::new(&site);
    load::plan(&mut draft, &entries, manner).map(|()| draft.book)
}

fn load(text: &str) -> Book {
    load_into(Book::default(), text, Manner::default()).unwrap()
}

fn dumped(book: &Book) -> String {
    dump::lines(book, "limits").unwrap().join("\n") + "\n"
}

fn complaint(text: &str) -> String {
    let words = |message| match message {
        Message::Plain(text) | Message::Error(text) => text,
        _ => String::new(),
    };
    load_into(Book::default(), text, Manner::default()).unwrap_err().messages.into_iter().map(words).collect()
}

#[test]
fn a_dump_by_slurm_is_loaded_and_dumped_as_it_was() {
    assert_eq!(dumped(&load(&format!("{FROM_SLURM}QOS - q1\nQOS - q2"))), FROM_SLURM);
}

#[test]
fn a_file_as_people_type_it_reads_as_the_clean_one() {
    let clean = "Parent - 'root'\nAccount - 'ml':Description='bob's lab: #1':GrpTRES=cpu=8,gres/gpu:a100=2:MaxWall=90";
    let typed = "\u{feff}parent-root # top\n\n\taccount – “ML” : description = \"Bob's lab: #1\" : \
                 grptres=gres/gpu:a100=2,cpu=8 : maxwall=1:30:00:";
    assert_eq!(load(typed), load(clean));
    assert!(
        dumped(&load(clean)).contains("'bob's lab: #1':Organization='ml':Fairshare=1:GrpTRES=cpu=8,gres/gpu:a100=2:")
    );
}

#[test]
fn a_table_of_qos_may_name_one_further_down() {
    let book =
        load("Name|Priority|GraceTime|Preempt|PreemptMode\nuser-high|9|00:00:00|low|cluster\nlow|0|00:01:10||cancel");
    let (high, low) = (&book.qos["user-high"], &book.qos["low"]);
    assert_eq!((high.priority, &high.preempts[..], high.preempt_mode), (9, &["low".to_owned()][..], None));
    assert_eq!((low.grace_time, low.preempt_mode), (Seconds(70), Some(PreemptMode::Cancel)));
}

#[test]
fn a_load_adds_to_what_is_there_unless_it_is_clean() {
    let (before, text) =
        (load("Parent - root\nAccount - a:MaxJobs=1\nAccount - b"), "Parent - root\nAccount - a:GrpJobs=2");
    let lines = |clean| dumped(&load_into(before.clone(), text, Manner { clean, renamed: false }).unwrap());
    assert!(lines(false).contains("GrpJobs=2:MaxJobs=1\nAccount - 'b'"));
    assert!(lines(true).ends_with("'a':Fairshare=1:GrpJobs=2\n"));
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (text, cause) in [
        ("\nAccount - a", "No Parent line comes before it Problem with line(2)"),
        ("Parent - root\nAccount - a:Foo=1", "Unknown option: Foo=1 Problem with line(2)"),
        ("Parent - root\nAccount - a:QOS=gold", "bad qos 'gold'. Valid QOS's are normal Problem with line(2)"),
        ("Parent - root\nUser - u:DefaultAccount=x", "default account, x Problem with line(2)"),
        ("Parent - root\nAccount - a\nParent - a\nAccount - a", "part of it Problem with line(4)"),
        ("Cluster - other", "add Cluster=limits to load the file into it Problem with line(1)"),
        ("Parent - 'root", "1: a ' is not closed"),
        ("Group - a", "1: it does not start with Cluster -, Parent -, Account -, User - or QOS -"),
    ] {
        assert!(complaint(text).ends_with(cause), "{text}: {}", complaint(text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn quoted_text_is_read_back(text in "[a:#='\" é,-]{0,12}") {
        let line = format!("Account - a:Description={}:MaxJobs=1", syntax::quoted(&text).unwrap());
        prop_assert_eq!(&syntax::parse(&line).unwrap()[0].settings, &[format!("Description={text}"), "MaxJobs=1".into()]);
    }

    #[test]
    fn whatever_loads_survives_a_dump(
        lines in prop::collection::vec(
            "(Parent - (root|a)|(Account|User) ?[-–] ?[ab](:(MaxJobs=[1x]|QOS[+-]?=normal|GrpTRES=gres/gpu(:a100)?=1|\
             Fairshare=parent|Comment='?é'?|MaxWall=1:2:3|)){0,3})",
            0..5,
        )
    ) {
        if let Ok(book) = load_into(Book::default(), &format!("Parent - root\n{}", lines.join("\n")), Manner::default()) {
            prop_assert_eq!(dumped(&load(&dumped(&book))), dumped(&book));
        }
    }
}
