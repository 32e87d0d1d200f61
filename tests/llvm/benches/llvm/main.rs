//! A hit on Lua and SQLite, beside their compile and beside the floor: reading and linking the object.
//!
//! Each side starts from a parsed module and a new LLJIT, and ends with the address of `main`.

#[cfg(target_os = "linux")]
#[macro_use]
#[path = "../../../../crates/cache-llvm/examples/llvm/host.rs"]
mod host;
#[cfg(target_os = "linux")]
mod sides;

fn main() {
    #[cfg(target_os = "linux")]
    sides::measure();
}
