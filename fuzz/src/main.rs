//! Fuzzes the target that `FUZZ_TARGET` names, after putting its seeds in the folder `FUZZ_CORPUS`.
//! With no target, it lists them.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, process};

use jitkit_test_parsers::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = env::var("FUZZ_TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    Target::named(&name).expect("the name of a target")
});

fn write_seeds() {
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        let corpus = PathBuf::from(env::var_os("FUZZ_CORPUS").expect("a corpus"));
        fs::write(corpus.join(format!("seed-{index}")), seed).expect("room for a seed");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
});
