//! The crate's build script, which compiles two of librdkafka's files with the patches beside it.
//!
//! librdkafka limits a fetch in compressed bytes, and decompresses the whole answer at once. None of
//! its settings or callbacks bounds that, so a fetch that is large enough for a distant broker can
//! take gigabytes. With the patches:
//!
//! - A broker's thread decompresses an answer a few batches at a time, and waits while the fetch
//!   queue is full. After a second it drops the rest, which it fetches again later.
//! - The queue's size counts keys and headers, as well as values.
//! - `fetch.wait.max.ms` can be changed on a running client, under the client's lock.
//!
//! The patched files define every symbol of the originals, so the linker leaves those in
//! librdkafka's archive. If an upgrade changes the patched lines, the build fails.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const PATCHES: &str = "src/kafka/native/librdkafka";
const FILES: [&str; 2] = ["rdkafka_fetcher.c", "rdkafka_msgset_reader.c"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PATCHES}");
    // The copy that `rdkafka-sys` configured and built, so that structs have the same layout.
    let sources = PathBuf::from(env::var("DEP_RDKAFKA_ROOT")?).join("src");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut build = cc::Build::new();
    for name in FILES {
        let patch = fs::read_to_string(format!("{PATCHES}/{name}.patch"))?;
        let original = fs::read_to_string(sources.join(name))?;
        let patched = diffy::apply(&original, &diffy::Patch::from_str(&patch)?)
            .map_err(|error| format!("{name}.patch doesn't fit this librdkafka: {error}"))?;
        fs::write(out.join(name), patched)?;
        build.file(out.join(name));
    }
    build
        .include(sources)
        // As librdkafka's own build does in every profile.
        .opt_level(2)
        .extra_warnings(false)
        .link_lib_modifier("+whole-archive")
        .try_compile("rdkafka_patched")?;
    Ok(())
}
