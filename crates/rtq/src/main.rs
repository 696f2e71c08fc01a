//! The `rtq` command.

fn main() {}
