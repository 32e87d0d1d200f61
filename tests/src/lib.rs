//! Tests that join several crates, or need several processes.
