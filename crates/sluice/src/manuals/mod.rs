//! `sluice manuals`: manual pages and shell completions, from the definitions that also read the options.

mod slurm;

use anyhow::Context;
use clap::Command;
use clap_complete::Shell;
use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str = concat!("sluice ", env!("CARGO_PKG_VERSION"));

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that holds man/ and the shells' folders, such as /usr/local/share or ~/.local/share
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write those of sbatch and Slurm's other commands, instead of those of sluice itself
    #[arg(long)]
    slurm: bool,
}

pub fn run(Arguments { folder, slurm }: Arguments, own: Command) -> anyhow::Result<()> {
    let outlines = sluice_compat::outlines();
    if slurm {
        return outlines.iter().try_for_each(|outline| {
            write_page(&folder, outline.command, slurm::page(outline).as_bytes())?;
            write_completions(&folder, slurm::command(outline))
        });
    }
    write_completions(&folder, own.clone().subcommands(outlines.iter().map(slurm::command)))?;
    let mut own = own.disable_help_subcommand(true);
    own.build();
    write_own_pages(&folder, &own)
}

fn write_own_pages(folder: &Path, command: &Command) -> anyhow::Result<()> {
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).source(SOURCE).render(&mut page)?;
    write_page(folder, command.get_display_name().unwrap_or(command.get_name()), &page)?;
    command.get_subcommands().filter(|below| !below.is_hide_set()).try_for_each(|below| write_own_pages(folder, below))
}

fn write_page(folder: &Path, name: &str, page: &[u8]) -> anyhow::Result<()> {
    write(&folder.join(format!("man/man1/{name}.1")), page)
}

fn write_completions(folder: &Path, mut command: Command) -> anyhow::Result<()> {
    let name = command.get_name().to_owned();
    let places = [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Zsh, format!("zsh/site-functions/_{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
    ];
    places.into_iter().try_for_each(|(shell, place)| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        write(&folder.join(place), &script)
    })
}

fn write(path: &Path, text: &[u8]) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
