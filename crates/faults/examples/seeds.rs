//! Plays many seeds, and names each that breaks a promise. usage: seeds COUNT [FIRST]

use anyhow::{Context, Result, ensure};
use sluice_faults::{Fault, Tally, play};

fn main() -> Result<()> {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let (count, first) = (*numbers.first().context("usage: seeds COUNT [FIRST]")?, *numbers.get(1).unwrap_or(&0));
    let (mut total, mut failed) = (Tally::default(), 0);
    for seed in first..first + count {
        let faults = Fault::of_seed(seed);
        match std::panic::catch_unwind(|| play(seed, &faults)) {
            Ok(Ok(tally)) => total += tally,
            failure => {
                failed += 1;
                println!("seed {seed}: {failure:?}, under {faults:?}");
            }
        }
    }
    println!("{count} seeds, {failed} failed: {total:#?}");
    ensure!(failed == 0, "a promise was broken");
    Ok(())
}
