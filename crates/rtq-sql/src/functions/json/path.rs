//! The paths of `get_json_object`, with the ways of nesting results that Spark keeps from Hive.

use rtq_formats::json::{Scanner, SyntaxError, Token, copy_value};

use super::lookup_scanner;

pub struct Path(Vec<Step>);

enum Step {
    Field(String),
    Index(u64),
    EveryElement,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// The only result, so a string loses its quotes.
    Bare,
    Quoted,
    /// After `[*][*]`: an array gives its elements.
    Flattened,
}

impl Path {
    /// `None` for a path that can match nothing, as a malformed one can't.
    pub fn parse(path: &str) -> Option<Self> {
        let mut rest = path.strip_prefix('$')?;
        let mut steps = Vec::new();
        let field = |name: &str| {
            (!name.trim().is_empty() && name != "*")
                .then(|| Step::Field(name.trim_start().to_owned()))
        };
        while !rest.is_empty() {
            let inside;
            if let Some(after) = rest.strip_prefix('.') {
                (inside, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
                steps.push(field(inside).filter(|_| !inside.starts_with('*'))?);
            } else if let Some(after) = rest.strip_prefix("['") {
                (inside, rest) = after.split_once("']")?;
                steps.push(field(inside).filter(|_| !inside.contains('\''))?);
            } else {
                (inside, rest) = rest.strip_prefix('[')?.split_once(']')?;
                let index = || inside.parse().ok().filter(|_| !inside.starts_with('+'));
                steps.push(if inside == "*" {
                    Step::EveryElement
                } else {
                    Step::Index(index()?)
                });
            }
        }
        Some(Self(steps))
    }

    /// `None` if nothing is there, or the JSON is malformed.
    pub fn select(&self, json: &str) -> Option<String> {
        let mut scanner = lookup_scanner(json);
        let token = scanner.value().ok()?;
        let mut out = String::new();
        select(&mut scanner, token, &self.0, Style::Bare, &mut out)
            .ok()?
            .then_some(out)
    }
}

/// Writes what the steps find in the value that `token` began, and says whether there was any.
fn select(
    scanner: &mut Scanner,
    token: Token,
    steps: &[Step],
    style: Style,
    out: &mut String,
) -> Result<bool, SyntaxError> {
    let mut found = false;
    match (token, steps) {
        (Token::String(text), []) if style == Style::Bare => {
            text.write(out);
            found = true;
        }
        (Token::Array, []) if style == Style::Flattened => {
            found = select_each(scanner, steps, style, out)? > 0
        }
        (_, []) => {
            copy_value(scanner, token, separated(out))?;
            found = true;
        }
        (Token::Object, [Step::Field(name), rest @ ..]) => {
            while let Some(key) = scanner.key()? {
                let token = scanner.value()?;
                if !found && key.unescaped() == *name && !matches!(token, Token::Null) {
                    found = select(scanner, token, rest, style, out)?;
                } else {
                    scanner.skip(token)?;
                }
            }
        }
        (Token::Array, [Step::Index(index), rest @ ..]) => {
            let style = if matches!(rest, [Step::EveryElement, ..]) {
                Style::Quoted
            } else {
                style
            };
            let mut position = 0;
            while let Some(token) = scanner.element()? {
                if position == *index {
                    found = select(scanner, token, rest, style, out)?;
                } else {
                    scanner.skip(token)?;
                }
                position += 1;
            }
        }
        (Token::Array, [Step::EveryElement, rest @ ..]) => {
            let (rest, inner, keeps_brackets) = match (rest, style) {
                ([Step::EveryElement, rest @ ..], _) => (rest, Style::Flattened, true),
                (_, Style::Bare) => (rest, Style::Quoted, false),
                _ => (rest, style, style == Style::Quoted),
            };
            let mut items = String::new();
            let count = select_each(scanner, rest, inner, &mut items)?;
            found = count > 0;
            if keeps_brackets || count > 1 {
                separated(out).extend(["[", &items, "]"]);
            } else if found {
                separated(out).push_str(&items);
            }
        }
        _ => scanner.skip(token)?,
    }
    Ok(found)
}

/// Returns in how many of an array's elements the steps found something.
fn select_each(
    scanner: &mut Scanner,
    steps: &[Step],
    style: Style,
    out: &mut String,
) -> Result<usize, SyntaxError> {
    let mut count = 0;
    while let Some(token) = scanner.element()? {
        count += usize::from(select(scanner, token, steps, style, out)?);
    }
    Ok(count)
}

fn separated(out: &mut String) -> &mut String {
    if !out.is_empty() {
        out.push(',');
    }
    out
}
