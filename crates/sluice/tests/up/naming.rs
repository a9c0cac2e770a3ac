//! One program under many names.

use std::fs;

use crate::cluster::{SLUICE, Site, outcome};

#[test]
fn a_command_is_picked_by_its_link_or_by_the_first_argument() {
    let site = Site::new();
    let version = format!("slurm 24.11.5 (sluice {})\n", env!("CARGO_PKG_VERSION"));
    for _ in 0..2 {
        assert_eq!(outcome(site.command(SLUICE).args(["link", "new/bin"])).status, Some(0));
    }
    for name in sluice_compat::COMMANDS {
        assert_eq!(outcome(site.command(site.path("new/bin").join(name)).arg("--version")).out, version);
        assert_eq!(outcome(site.command(SLUICE).args([name, "--version"])).out, version);
    }
}

#[test]
fn link_leaves_slurms_own_commands_alone() {
    let site = Site::new();
    fs::write(site.path("squeue"), "the real one").unwrap();
    let refused = outcome(site.command(SLUICE).args(["link", "."]));
    assert!(refused.status == Some(1) && refused.err.contains("squeue exists"), "{refused:?}");
    assert_eq!(fs::read_to_string(site.path("squeue")).unwrap(), "the real one");
    assert!(!site.path("sbatch").exists());
}

#[test]
fn every_option_that_help_lists_is_in_the_manual_and_bash_completes_it() {
    let site = Site::new();
    for which in [&["manuals", "share"][..], &["manuals", "--slurm", "share"]] {
        assert_eq!(outcome(site.command(SLUICE).args(which)).status, Some(0));
    }
    let pages = sluice_compat::COMMANDS.iter().map(|&name| (name, name.to_owned()));
    for (name, page) in pages.chain(["why", "up"].map(|name| (name, format!("sluice-{name}")))) {
        let page = fs::read_to_string(site.path(&format!("share/man/man1/{page}.1"))).unwrap().replace("\\-", "-");
        let help = outcome(site.command(SLUICE).args([name, "--help"])).out;
        let options: Vec<_> = help.split([' ', '\n', '=', '[', ',']).filter(|word| word.starts_with("--")).collect();
        assert!(!options.is_empty() && options.iter().all(|option| page.contains(option)), "{name}: {page}");
    }
    let complete = |words: &str| {
        let script = r#"COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); . "share/bash-completion/completions/$1"
            "_$1" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        outcome(site.command("bash").args(["-c", script, "bash"]).args(words.split(' '))).out
    };
    assert_eq!(complete("sbatch --mail"), "--mail-type --mail-user\n");
    assert_eq!(complete("sluice squeue --nohe"), "--noheader\n");
    assert_eq!(complete("sluice up --st"), "--state\n");
    assert_eq!(complete("squeue --yam"), "\n");
}
