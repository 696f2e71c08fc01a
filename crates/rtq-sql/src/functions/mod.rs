//! The scalar functions, one family to a file. `function` says how to write one.

mod array;
mod array_search;
mod charset;
pub mod conditional;
mod encoding;
mod formatting;
mod hash;
mod higher_order;
mod like;
mod map;
mod math;
mod number_picture;
mod random;
mod regexp;
mod rounding;
mod sequence;
mod spelling;
mod string;
mod structs;
mod substring;
mod url;

use crate::function::Function;
use crate::{cast, operators};

/// Every function, under its heading in the manual. Families with one heading are listed together.
pub const FAMILIES: &[(&str, &[Function])] = &[
    ("Arithmetic", operators::arithmetic::FUNCTIONS),
    ("Arrays", array::FUNCTIONS),
    ("Arrays", array_search::FUNCTIONS),
    ("Arrays", sequence::FUNCTIONS),
    ("Bits", operators::bitwise::FUNCTIONS),
    ("Casts", cast::FUNCTIONS),
    ("Comparison and logic", operators::comparison::FUNCTIONS),
    ("Comparison and logic", operators::logic::FUNCTIONS),
    ("Conditionals", conditional::FUNCTIONS),
    ("Hashes and encodings", hash::FUNCTIONS),
    ("Hashes and encodings", encoding::FUNCTIONS),
    ("Hashes and encodings", charset::FUNCTIONS),
    ("Lambdas", higher_order::FUNCTIONS),
    ("Maps", map::FUNCTIONS),
    ("Maths", math::FUNCTIONS),
    ("Maths", rounding::FUNCTIONS),
    ("Random values", random::FUNCTIONS),
    ("Regular expressions", regexp::FUNCTIONS),
    ("Strings", string::FUNCTIONS),
    ("Strings", substring::FUNCTIONS),
    ("Strings", like::FUNCTIONS),
    ("Strings", spelling::FUNCTIONS),
    ("Strings", formatting::FUNCTIONS),
    ("Structs", structs::FUNCTIONS),
    ("URLs", url::FUNCTIONS),
];
