//! Compiles the schema, and generates the conversions between its messages and the model's types.

mod conversions;

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files: Vec<PathBuf> =
        fs::read_dir("proto")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    let schema = protox::compile(files, ["proto"]).map_err(|error| format!("{error:?}"))?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("conversions.rs"), conversions::generate(&schema))?;
    let builder = tonic_prost_build::configure().build_transport(false).codec_path("crate::codec::LeanCodec");
    // Most views come without their record, and room for it would make each ten times as large.
    builder.boxed("JobView.record").compile_fds(schema)?;
    Ok(())
}
