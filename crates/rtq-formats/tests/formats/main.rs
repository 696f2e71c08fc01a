//! Tests of the types and codecs.
