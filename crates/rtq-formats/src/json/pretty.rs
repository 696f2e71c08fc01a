//! Jackson's indented layout, for the option `pretty` of `to_json`.

use super::copy::{copy_value, write_string};
use super::scanner::{Dialect, Scanner, SyntaxError, Token};

/// Lays out what an [`Encoder`](super::Encoder) wrote.
pub fn pretty(json: &str) -> String {
    let mut scanner = Scanner::new(json, Dialect::default());
    let mut out = String::new();
    scanner
        .value()
        .and_then(|token| lay_out(&mut scanner, token, 0, &mut out))
        .expect("our own JSON");
    out
}

fn lay_out(
    scanner: &mut Scanner,
    token: Token,
    depth: usize,
    out: &mut String,
) -> Result<(), SyntaxError> {
    let new_line = |depth| "\n".to_owned() + &"  ".repeat(depth);
    let mut separator = "";
    match token {
        Token::Object => {
            out.push('{');
            while let Some(key) = scanner.key()? {
                out.extend([std::mem::replace(&mut separator, ","), &new_line(depth + 1)]);
                write_string(&key.unescaped(), out);
                out.push_str(" : ");
                let token = scanner.value()?;
                lay_out(scanner, token, depth + 1, out)?;
            }
            let space = if separator.is_empty() {
                " ".to_owned()
            } else {
                new_line(depth)
            };
            out.extend([&space, "}"]);
        }
        Token::Array => {
            out.push('[');
            while let Some(token) = scanner.element()? {
                out.extend([std::mem::replace(&mut separator, ","), " "]);
                lay_out(scanner, token, depth, out)?;
            }
            out.push_str(" ]");
        }
        Token::Float(number) => out.push_str(number),
        scalar => copy_value(scanner, scalar, out)?,
    }
    Ok(())
}
