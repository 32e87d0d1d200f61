//! The `llvm` example, in new processes. The oldest and the newest LLVM need `--include-ignored`.

#![cfg(target_os = "linux")]

mod keys;
mod language;
mod real_programs;
mod session;

/// Makes tests of functions that take a `Session`, one for each version of LLVM.
macro_rules! on_each_llvm {
    ($($test:ident),* $(,)?) => {
        $crate::on_llvm!(usual, USUAL, $($test),*);
        $crate::on_llvm!(oldest, OLDEST, $(#[ignore = "needs the oldest LLVM"] $test),*);
        $crate::on_llvm!(newest, NEWEST, $(#[ignore = "needs the newest LLVM"] $test),*);
    };
}

macro_rules! on_llvm {
    ($module:ident, $version:ident, $($(#[$attribute:meta])* $test:ident),*) => {
        mod $module {
            $(#[test] $(#[$attribute])* fn $test() {
                if let Some(session) = $crate::session::Session::new(jitkit_test_llvm::$version) {
                    super::$test(&session);
                }
            })*
        }
    };
}

use {on_each_llvm, on_llvm};
