//! The scalar functions, one family to a file. `function` says how to write one.

pub mod conditional;
mod higher_order;
mod structs;

use crate::function::Function;
use crate::{cast, operators};

/// Every function, under its heading in the manual. Families with one heading are listed together.
pub const FAMILIES: &[(&str, &[Function])] = &[
    ("Arithmetic", operators::arithmetic::FUNCTIONS),
    ("Bits", operators::bitwise::FUNCTIONS),
    ("Casts", cast::FUNCTIONS),
    ("Comparison and logic", operators::comparison::FUNCTIONS),
    ("Comparison and logic", operators::logic::FUNCTIONS),
    ("Conditionals", conditional::FUNCTIONS),
    ("Lambdas", higher_order::FUNCTIONS),
    ("Structs", structs::FUNCTIONS),
];
