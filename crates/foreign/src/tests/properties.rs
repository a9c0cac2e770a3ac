//! Users' text cannot mislead the reading, and no text can crash it.

use proptest::prelude::*;
use sluice_model::{JobId, Submission};

use super::Lab;
use crate::holdings::deal;
use crate::record::Separator;
use crate::{Snapshot, queue};

fn hostile_text() -> impl Strategy<Value = String> {
    let known =
        ["\n", "\n\n", "|", "^", " ", "JobId=2 JobName=", " TimeMin=1 ", "ExcNodeList=n1 ", "NodeName=n1", "\x1b[2J"];
    let piece = prop_oneof![prop::sample::select(known.to_vec()).prop_map(String::from), "[ -~é]{0,4}"];
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

fn busy(name: &str) -> Lab {
    let text = [("Name", name), ("WorkDir", name), ("STDOUT", name)];
    let mut lab = Lab::new().node("n1", 5, [0, 0]).running(1, 5, "n1", &text).job(2, 4, &text);
    let details =
        format!("JobId=2 JobName={name}\n   TimeMin=N/A\n   ExcNodeList=(null)\n   NumNodes=1\n   Comment={name}\n");
    lab.extras.details.insert(JobId(2), details);
    lab
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn cells_come_back_as_they_were_printed(names in prop::collection::vec([hostile_text(), hostile_text()], 0..5)) {
        let separator = Separator::new();
        let line = |[one, other]: &[String; 2]| ["7", one, other, "\n"].join(&separator.0);
        let text = names.iter().map(line).fold("CLUSTER: lab\n".to_owned(), |text, line| text + &line);
        let rows = separator.rows(&text, &["id", "one", "other"]).unwrap();
        prop_assert!(rows.iter().all(|row| row.text("id") == "7"));
        prop_assert_eq!(rows.iter().map(|row| ["one", "other"].map(|key| row.text(key).to_owned())).collect::<Vec<_>>(), names);
    }

    #[test]
    fn a_name_or_comment_changes_no_answer(name in hostile_text()) {
        let (plain, odd) = (busy("plain").why(2), busy(&name).why(2));
        prop_assert_eq!(&odd.name, &name);
        prop_assert_eq!((&odd.causes[0].text, odd.planned, &odd.remedies), (&plain.causes[0].text, plain.planned, &plain.remedies));
    }

    #[test]
    fn damaged_output_is_refused_or_answered(
        cells in prop::collection::vec((prop::sample::select(queue::COLUMNS.to_vec()), damage()), 0..4),
        (part, at, length, inserted) in (0..4usize, any::<prop::sample::Index>(), 0..12usize, damage()),
    ) {
        let cells: Vec<_> = cells.iter().map(|(column, text)| (*column, text.as_str())).collect();
        let mut lab = busy("plain").job(3, 2, &cells).running(4, 1, "n1", &cells);
        let (site, moment) = (&mut lab.site, &mut lab.moment);
        let text = [&mut site.settings, &mut site.usage, moment.nodes.as_mut().unwrap(), moment.partitions.as_mut().unwrap()];
        let text = text.into_iter().nth(part).unwrap();
        let from = at.index(text.len());
        text.replace_range(from..text.len().min(from + length), &inserted);
        if let Ok(snapshot) = Snapshot::new(&lab.site, &lab.moment, &lab.extras) {
            prop_assert!(snapshot.why(Some(JobId(2).into()), true).is_ok());
            let _ = (snapshot.why(None, true), snapshot.when(Submission::default()), snapshot.vacancies());
            let _ = (snapshot.entitlements(), snapshot.cluster(), snapshot.jobs(Default::default(), true));
        }
    }

    #[test]
    fn dealing_keeps_the_total_and_the_rooms(total in 0..200u64, rooms in prop::collection::vec((0..40u64, any::<bool>()), 1..8)) {
        let dealt = deal(total, &rooms);
        prop_assert_eq!(dealt.iter().sum::<u64>(), total);
        let fits = total <= rooms.iter().map(|(room, _)| room).sum::<u64>();
        prop_assert!(!fits || dealt.iter().zip(&rooms).all(|(part, (room, _))| part <= room));
    }
}

fn damage() -> impl Strategy<Value = String> {
    let known =
        ["", "0", "-1", "4294967295", "UNLIMITED", "(", "n[1-3]", "gres/gpu:9", "1-3%1", "SUSPENDED", "COMPLETING"];
    prop_oneof![prop::sample::select(known.to_vec()).prop_map(String::from), hostile_text()]
}
