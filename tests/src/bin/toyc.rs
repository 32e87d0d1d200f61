//! A toy compiler on the real cache, for tests that need processes. It checks all code that it
//! gets, and takes steps as arguments:
//!
//! | step | meaning |
//! |---|---|
//! | `NAME`, or `A..B` | get that function, or those with these numbers |
//! | `size=N` | later functions have N bytes of code |
//! | `source=PATH` | later functions are keyed by that file; `in-tree` before it opts in |
//! | `open` | open the cache, and look nothing up |
//! | `pause` | print `paused`, and wait for a line of input |
//! | `stall`, `fork` | later compiles pause; or fork a child that lives until the input ends |
//! | `in-child` | later steps run in a forked child, for which the parent waits |
//! | `churn` | flush and get functions until killed |

use std::io::stdin;
use std::process::ExitCode;

use jitkit_cache::{
    Cache, FunctionCache, Inputs, Origin, RawBytes, Settings, Source, SourceCaches, Store, Unit,
};
use jitkit_tests::code;

struct Compiler {
    settings: Settings,
    store: Option<Store>,
    size: usize,
    source: Option<Source>,
    while_compiling: Vec<fn()>,
}

fn main() -> ExitCode {
    let settings = match Settings::from_env().and_then(|it| it.check().map(|()| it)) {
        Ok(settings) => settings,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    let mut compiler =
        Compiler { settings, store: None, size: 10_000, source: None, while_compiling: Vec::new() };
    std::env::args().skip(1).for_each(|step| compiler.step(&step));
    ExitCode::SUCCESS
}

impl Compiler {
    fn step(&mut self, step: &str) {
        let number = |text: &str| text.parse::<usize>().expect("a number");
        match (step, step.split_once('='), step.split_once("..")) {
            ("open", ..) => drop(self.cache("")),
            ("pause", ..) => pause(),
            ("stall", ..) => self.while_compiling.push(pause),
            #[cfg(unix)]
            ("fork", ..) => self.while_compiling.push(fork),
            #[cfg(unix)]
            ("in-child", ..) => go_on_in_a_child(),
            ("in-tree", ..) => self.settings = self.settings.clone().in_tree(true),
            ("churn", ..) => loop {
                for name in ["0", "1", "2", "3"] {
                    self.cache(name).flush();
                    self.get(name);
                }
            },
            (_, Some(("size", size)), _) => self.size = number(size),
            (_, Some(("source", path)), _) => {
                self.source = Some(Source::file(path, std::fs::read(path).expect("a source"), 1))
            }
            (.., Some((a, b))) => (number(a)..number(b)).for_each(|n| self.get(&n.to_string())),
            (name, ..) => self.get(name),
        }
    }

    fn cache(&mut self, name: &str) -> FunctionCache<RawBytes> {
        let (unit, settings) = (Unit::new("toyc", "m", name), &self.settings);
        match &self.source {
            Some(it) => {
                SourceCaches::new(settings.clone()).unwrap().function_cache(unit, it, RawBytes)
            }
            None => {
                let store = self.store.get_or_insert_with(|| settings.open().unwrap());
                FunctionCache::new(store.clone(), unit, RawBytes)
            }
        }
    }

    fn get(&mut self, name: &str) {
        let inputs = Inputs::new().with("size", self.size.to_string());
        let Ok(overload) = self.cache(name).get_or_compile(&inputs, |_| {
            self.while_compiling.iter().for_each(|action| action());
            Ok::<_, std::convert::Infallible>(code(name, self.size))
        });
        assert!(overload.artifact == code(name, self.size), "wrong code for {name}");
        match overload.origin {
            Origin::Loaded => println!("loaded"),
            Origin::Compiled(miss) => println!("compiled: {miss}"),
            Origin::Uncachable(reason) => println!("uncachable: {reason}"),
            other => panic!("{other:?}"),
        }
    }
}

fn pause() {
    println!("paused");
    stdin().read_line(&mut String::new()).expect("a line of input");
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot fork")]
fn go_on_in_a_child() {
    let mut status = 0;
    // SAFETY: Only the cache has other threads, and that it survives this is what is tested.
    if unsafe { libc::fork() != 0 && libc::wait(&mut status) > 0 } {
        std::process::exit((status != 0).into());
    }
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot fork")]
fn fork() {
    // SAFETY: This program has one thread.
    if unsafe { libc::fork() } == 0 {
        stdin().lines().for_each(drop);
        std::process::exit(0);
    }
}
