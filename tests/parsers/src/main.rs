//! Feeds the parsers in a process of their own, where their output is kept and their memory capped.
//!
//! | arguments | meaning |
//! |---|---|
//! | `seeds TARGET` | run a target on its seeds, each of which it must accept |
//! | `replay TARGET FILE…` | run a target on files |
//! | `load` | load the overload `toy.f` from the cache that the environment names; a miss is an error |
//! | `jitkit ARGS…` | the command |

#![forbid(unsafe_code)]

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

use jitkit_cache::{Cache, FunctionCache, Inputs, RawBytes, Unit};
use jitkit_test_parsers::Target;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<_> = env::args().skip(1).collect();
    let target = |name| Target::named(name).ok_or("there is no such target");
    match args.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["seeds", name] => {
            let Target { run, seeds, .. } = target(name)?;
            for (index, seed) in seeds().iter().enumerate() {
                assert!(run(seed), "seed {index} is refused");
                assert!(!run(&seed[1..seed.len() / 3]), "a piece of seed {index} is accepted");
            }
        }
        ["replay", name, files @ ..] => {
            for file in files {
                (target(name)?.run)(&fs::read(file)?);
            }
        }
        ["load"] => {
            let cache =
                FunctionCache::new(jitkit_cache::open()?, Unit::new("", "toy", "f"), RawBytes);
            cache.load_overload(&Inputs::new()).map_err(|miss| miss.to_string())?;
        }
        ["jitkit", ..] => return Ok(jitkit_cli::run(env::args_os().skip(1)).into()),
        _ => return Err("it takes `seeds`, `replay`, `load` or `jitkit`".into()),
    }
    Ok(ExitCode::SUCCESS)
}
