//! Compares an object's field names with a schema's. A field that isn't found is null and no error,
//! so names that don't match would otherwise give an empty result with no word of why.

use arrow::datatypes::Fields;

use super::scanner::{Scanner, Token};

/// The field names of the object that `token` began, or None if it is no object or no JSON.
pub(crate) fn field_names(scanner: &mut Scanner, token: Token) -> Option<Vec<String>> {
    let Token::Object = token else { return None };
    let mut names = Vec::new();
    while let Some(key) = scanner.key().ok()? {
        names.push(key.unescaped().into_owned());
        let token = scanner.value().ok()?;
        scanner.skip(token).ok()?;
    }
    Some(names)
}

/// Whether there are names, and none of them is a field's in any letter case.
pub(crate) fn match_no_field(names: &[String], fields: &Fields) -> bool {
    let is_field = |name: &String| fields.iter().any(|it| it.name().eq_ignore_ascii_case(name));
    !names.is_empty() && !fields.is_empty() && !names.iter().any(is_field)
}

/// The first few, for a message.
pub(crate) fn listed(fields: &Fields) -> String {
    let names = fields.iter().take(10).map(|it| format!("`{}`", it.name()));
    names.collect::<Vec<_>>().join(", ")
}
