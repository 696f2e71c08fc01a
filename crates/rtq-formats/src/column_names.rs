//! Finds a schema's column among the names that a file gives.

/// Where `wanted` is among a file's column names: in its own letter case, or else in any.
pub(crate) fn find_column<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    wanted: &str,
) -> Result<usize, String> {
    let positions = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
        names
            .clone()
            .enumerate()
            .filter(|(_, name)| matches(name.trim()))
            .map(|(index, _)| index)
            .collect()
    };
    let mut found = positions(&|name| name == wanted);
    if found.is_empty() {
        let wanted = wanted.to_lowercase();
        found = positions(&|name| name.to_lowercase() == wanted);
    }
    match found[..] {
        [index] => Ok(index),
        [] => Err(format!("there is no column `{wanted}`")),
        _ => Err(format!("more than one column is named `{wanted}`")),
    }
}
