//! The fuzz targets. `fuzz/run` builds this with libFuzzer, and gives it a folder and inputs to start from.
//!
//! Inputs name files to read and to write, so the process first makes its working folder its root. A panic leaves its
//! input in `finds/`, and the run goes on. Without libFuzzer, each argument is the file of one input.
#![allow(unexpected_cfgs, reason = "fuzz/instrument sets `fuzzing`")]
#![cfg_attr(fuzzing, no_main)]

mod cluster;
mod commands;
#[cfg(fuzzing)]
mod libfuzzer;
mod sleepless;
mod texts;

use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, panic};

type Target = fn(&[u8]);

const TARGETS: &[(&str, Target)] = &[
    ("config", texts::configuration),
    ("values", texts::values),
    ("steps", texts::step_frames),
    ("slurm", texts::slurm_outputs),
    ("commands", commands::lines),
    ("script", commands::script),
    ("accounts", commands::accounts),
    ("wire", commands::frames),
];

static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("use fuzz/run");
    std::os::unix::fs::chroot(".").and_then(|()| env::set_current_dir("/")).expect("use fuzz/run");
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!("{}:{}", place.file(), place.line())).unwrap_or_default();
        let (find, input) = (Path::new("/finds").join(place.replace('/', "-")), INPUT.lock().unwrap());
        if fs::metadata(&find).ok().is_none_or(|known| known.len() > input.len() as u64) {
            let _ = (fs::write(&find, &*input), fs::write(find.with_added_extension("txt"), format!("{panic}\n")));
        }
    }));
    TARGETS.iter().find(|(known, _)| *known == name).expect("no such target").1
});

fn try_input(input: &[u8]) {
    input.clone_into(&mut INPUT.lock().unwrap());
    let _ = panic::catch_unwind(|| TARGET(input));
}

#[cfg(not(fuzzing))]
fn main() {
    LazyLock::force(&TARGET);
    env::args_os().skip(1).for_each(|file| try_input(&fs::read(file).unwrap()));
}
