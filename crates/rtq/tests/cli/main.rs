//! Tests of the `rtq` command.

mod manifests;
