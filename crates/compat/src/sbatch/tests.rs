//! From a script and a command line to the request, without a cluster.

use itertools::Itertools;
use proptest::prelude::*;
use sluice_model::text::gres;
use sluice_model::{MailEvent, Memory, Mib, NodeRange, Origin, Setting, TimeLimit};

use super::*;
use crate::failure::Message;

fn draft(header: &str, line: &str) -> Result<Draft, Failure> {
    let mut console = Console::new("sbatch");
    let parsed = TABLE.command_line(&mut console, line.split_whitespace().map(Into::into).collect())?;
    let text = crate::input::clean(format!("#!/bin/sh\n{header}\ntrue\n").into());
    let script = Script { text, path: None, arguments: Vec::new(), name: "job".into() };
    Draft::new(&gather(&script, &Choices::new(parsed.options), &mut console)?, &mut console)
}

fn understood(header: &str) -> (sluice_model::ResourceRequest, sluice_model::JobRequest) {
    let Draft { resources, submission, .. } = draft(header, "").unwrap();
    (resources, sluice_model::JobRequest { origins: Default::default(), ..submission.request })
}

/// The status and the first line.
fn refusal(header: &str, line: &str) -> (u8, String) {
    let failure = draft(header, line).err().expect("it was accepted");
    match &failure.messages[0] {
        Message::Error(text) | Message::Fatal(text) => (failure.status, text.clone()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn no_name_stands_twice_in_the_table() {
    assert_eq!(TABLE.faulty_names(), [""; 0]);
}

#[test]
fn the_command_line_beats_the_script_and_each_setting_knows_its_origin() {
    let request = draft("#SBATCH -t 5 -p fast\n\n#SBATCH --mem=1.5G", "-t 7").unwrap();
    assert_eq!(request.resources.memory, Some(Memory::PerNode(Mib(1536))));
    let request = request.submission.request;
    assert_eq!(request.time_limit, Some(TimeLimit::Minutes(7)));
    let origins = [Setting::Time, Setting::Partition, Setting::Memory, Setting::Nodes].map(|key| request.origin(key));
    assert_eq!(origins, [Some(&Origin::CommandLine), Some(&Origin::ScriptLine(2)), Some(&Origin::ScriptLine(4)), None]);
}

#[test]
fn pasted_and_resaved_headers_mean_what_the_clean_one_does() {
    let clean = understood("#SBATCH --time=5 -c 2\n#SBATCH --mail-type=BEGIN,END");
    for header in [
        "#SBATCH --time=5 -c 2\r\n#SBATCH --mail-type=BEGIN,END\r",
        "#SBATCH –time=5 –c 2\n#SBATCH —mail-type=begin,end",
        "#SBATCH\u{a0}--time\u{a0}5\u{a0}-c\u{a0}2\u{a0}\n#SBATCH\t--mail-type='BEGIN, END'\u{a0} # both",
    ] {
        assert_eq!(understood(header), clean, "{header:?}");
    }
    assert_eq!(crate::input::clean("\u{feff}#!/bin/sh\rtrue\r".into()), "#!/bin/sh\ntrue\n");
}

#[test]
fn pbs_and_lsf_lines_become_options() {
    assert_eq!(
        understood("#PBS -N a -l walltime=1:00:00,nodes=2:ppn=4,mem=1gb -m ae -q fast"),
        understood("#SBATCH -J a -t 60 -N 2 -n 8 --mem=1G --mail-type=END,FAIL -p fast"),
    );
    assert_eq!(understood("#PBS -N a\n#BSUB -n 2,4"), understood("#SBATCH -n 4"));
    assert_eq!(understood("#SBATCH --ignore-pbs\n#PBS -N a"), understood(""));
}

#[test]
fn options_imply_what_they_do_in_slurm() {
    let resources = |line| draft("", line).unwrap().resources;
    assert_eq!(resources("-Q -N4 -n2").nodes, Some(NodeRange { min: 2, max: 2 }));
    assert_eq!(resources("-N1-9:4,2").node_counts, [1, 2, 5, 9]);
    assert_eq!(resources("-N2 -B1:4:1").tasks, Some(8));
    assert_eq!(resources("--hint=nomultithread").threads_per_core, Some(1));
    assert_eq!(resources("--hint=nomultithread --ntasks-per-core=1").threads_per_core, None);
    assert_eq!(resources("-w n[2,1],n2 -m arbitrary").tasks, Some(3));
    let per_task = resources("-n2 --tres-per-task=cpu=3,gres/gpu:a100=1");
    assert_eq!((per_task.cpus_per_task, gres::write(&per_task.gres_per_task).as_str()), (Some(3), "gpu:a100:1"));
    let mail = draft("#SBATCH --mail-type=FAIL", "--mail-type=BEGIN").unwrap().submission.request.mail;
    assert_eq!(mail, [MailEvent::Begin, MailEvent::Fail]);
}

#[test]
fn generic_resources_are_shown_as_typed_until_they_change() {
    let Draft { resources, submission, .. } = draft("", "--gres=gpu,scratch:1G").unwrap();
    assert_eq!(submission.request.write_gres(&resources.gres_per_node).unwrap(), "gres/gpu,gres/scratch:1G");
    assert_eq!(submission.request.write_gres(&gres::parse("gpu:2").unwrap()).unwrap(), "gres/gpu:2");
}

#[test]
fn mistakes_are_refused_in_slurms_words() {
    for (header, line, status, words) in [
        ("#SBATCH -t 2h", "-t 5", 255, "Invalid --time specification"),
        ("#SBATCH --mem=1G", "--mem-per-cpu=1G", 1, "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive."),
        ("#SBATCH -J \"a", "", 1, "stdin: line 2: Unmatched `\"` in [ \"a]"),
        ("#SBATCH hetjob", "", 1, "heterogeneous jobs (hetjob, or options around a \":\") are not supported"),
        ("#SBATCH --reboot", "", 1, "--reboot (line 2) is not supported: nodes are never rebooted"),
        ("", "-n 99999999999", 1, "Numeric argument (99999999999) too large for --ntasks."),
        ("", "-N 1-2000000000:1", 255, "\"1-2000000000:1\" is not a valid node count"),
        ("", "-w n[1-99999999999]", 1, "Invalid node list specified"),
        ("", "-G1 -N2", 1, "Failed to validate job spec, --gpus < -N"),
        ("", "--cpus-per-gpu=2", 1, "Requested cpus_per_tres=gres/gpu:2 but did not request any GPU."),
    ] {
        assert_eq!(refusal(header, line), (status, words.to_owned()), "{header} {line}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_name_survives_quoting(name in "[a-c #'\"\\\\é–:=]{0,12}") {
        let escaped = name.chars().map(|c| format!("\\{c}")).join("");
        let quoted = name.replace('\\', "\\\\").replace('"', "\\\"");
        for header in [format!("#SBATCH --job-name={escaped} # c"), format!("#SBATCH --job-name=\"{quoted}\"")] {
            prop_assert_eq!(&understood(&header).1.name, &name);
        }
    }

    #[test]
    fn any_value_of_any_option_is_taken_or_refused_with_a_reason(
        lines in prop::collection::vec((any::<prop::sample::Index>(), "([-,:=@%*\\[\\]é]|0|1|2147483647|k|gpu|plane|cpu){0,5}"), 1..4),
    ) {
        let names = TABLE.rows().filter(|row| matches!(row.effect, crate::options::Effect::Honoured(_)));
        let names = names.filter_map(|row| row.spelling.rsplit(' ').next()?.split_once('=')).collect_vec();
        let line = |(index, value): &(prop::sample::Index, String)| format!("#SBATCH -Q {}={value}", index.get(&names).0.trim_end_matches('['));
        prop_assert!(draft(&lines.iter().map(line).join("\n"), "").err().is_none_or(|failure| !failure.messages.is_empty()));
    }
}
