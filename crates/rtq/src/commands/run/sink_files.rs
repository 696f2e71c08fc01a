//! Which file is for which sink, in `--output` and `--expect`.

use std::path::{Path, PathBuf};

use anyhow::bail;
use rtq_plan::Plan;

use crate::usage;

/// For each of the plan's sinks, its file among `values`, which are FILE or SINK=FILE.
pub fn by_sink<'a>(
    flag: &str,
    values: &'a [PathBuf],
    plan: &Plan,
) -> anyhow::Result<Vec<Option<&'a Path>>> {
    let mut files = vec![None; plan.sinks.len()];
    let names = Vec::from_iter(plan.sinks.iter().map(|sink| sink.name.as_str()));
    for value in values {
        // With the short form, an equals sign is part of the file's name.
        let parts = value
            .to_str()
            .and_then(|it| it.split_once('='))
            .filter(|_| plan.sinks[0].is_named());
        let named = parts.and_then(|(name, path)| {
            let index = names.iter().position(|it| it.eq_ignore_ascii_case(name))?;
            Some((index, Path::new(path)))
        });
        let (index, path) = match (named, parts) {
            (Some(named), _) => named,
            (None, Some((name, _))) if !name.contains('/') => {
                bail!(usage(format!(
                    "{flag} names `{name}`, but the query's sinks are: {}",
                    names.join(", ")
                )))
            }
            _ if names.len() == 1 => (0, value.as_path()),
            _ => bail!(usage(format!(
                "the query has several sinks, so write the name first, as in {flag} {}={}",
                names[0],
                value.display()
            ))),
        };
        if files[index].replace(path).is_some() {
            bail!(usage(format!(
                "{flag} gives `{}` a file twice",
                names[index]
            )));
        }
    }
    Ok(files)
}
