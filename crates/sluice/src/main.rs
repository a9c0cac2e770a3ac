//! A cluster workload manager that takes Slurm's place.

fn main() {}
