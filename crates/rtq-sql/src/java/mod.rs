//! The parts of Java's library whose behaviour shows in Spark's functions.

pub(crate) mod decimal_format;
pub(crate) mod digits;
pub(crate) mod formatter;
pub(crate) mod pattern;
pub(crate) mod uri;
