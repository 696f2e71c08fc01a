//! Hashes the source that goes into the binary, by which workers tell that they run one program.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

fn main() -> io::Result<()> {
    // Relative, so that the hash doesn't depend on where the checkout is.
    let mut roots: Vec<PathBuf> = vec!["../../Cargo.lock".into(), "../../python/rtq".into()];
    for entry in fs::read_dir("..")? {
        roots.extend(Some(entry?.path().join("src")).filter(|path| path.is_dir()));
    }
    roots.sort();
    let mut hasher = DefaultHasher::new();
    for root in &roots {
        println!("cargo::rerun-if-changed={}", root.display());
        hash(root, &mut hasher)?;
    }
    println!("cargo::rustc-env=RTQ_SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash(path: &Path, hasher: &mut impl Hasher) -> io::Result<()> {
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        return paths.iter().try_for_each(|path| hash(path, hasher));
    }
    let extension = path.extension().and_then(|it| it.to_str());
    if matches!(extension, Some("rs" | "py" | "txt" | "lock" | "patch")) {
        hasher.write(path.as_os_str().as_encoded_bytes());
        hasher.write(&fs::read(path)?);
    }
    Ok(())
}
