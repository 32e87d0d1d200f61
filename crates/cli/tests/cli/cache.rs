//! `jitkit cache`, on caches that the library fills.

mod bundles;
mod explain;
#[cfg(unix)]
mod foreign;
mod gc;
mod keygen;
mod list;
#[cfg(unix)]
mod programs;
mod push;
#[cfg(target_os = "linux")]
mod roots;
mod status;
#[path = "../../../../tests/toy.rs"]
mod toy;
mod verify;

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use jitkit_cache::{Inputs, Key, Settings, Unit};
use serde_json::Value;

use self::toy::Toy;
use crate::sandbox::Sandbox;

const KEY: &str = "jitkit-key-1:0101010101010101010101010101010101010101010101010101010101010101\n";
const OTHER_KEY: &str =
    "jitkit-key-1:0202020202020202020202020202020202020202020202020202020202020202\n";

/// A sandbox whose command acts on the root `cache`, with the key file `key`.
fn machine() -> Sandbox {
    let sandbox = Sandbox::new().with("key", KEY);
    sandbox.with_var("JITKIT_CACHE_DIR", "cache").with_var("JITKIT_CACHE_KEY_FILE", "key")
}

/// An overload of the toy compiler, which may use the global `rate`.
#[derive(Clone)]
struct Function {
    unit: Unit,
    inputs: Inputs,
    len: usize,
    rate: Option<&'static str>,
}

fn function(name: &str) -> Function {
    let inputs = Inputs::new().signature("(f64)").compiler_version("1.0");
    Function { unit: Unit::new("toy", "geometry", name), inputs, len: 100, rate: None }
}

impl Function {
    fn of_len(self, len: usize) -> Self {
        Self { len, ..self }
    }

    fn with_rate(self, rate: &'static str) -> Self {
        Self { rate: Some(rate), ..self }
    }

    fn compiler(&self) -> Toy {
        Toy::with_rate(self.rate)
    }

    /// Bytes that do not compress.
    fn code(&self) -> Vec<u8> {
        let mut code = vec![0; self.len];
        let seed = format!("{} {:?}", self.unit, self.rate);
        blake3::Hasher::new().update(seed.as_bytes()).finalize_xof().fill(&mut code);
        code
    }

    /// Gets it through the cache, as a program would, and says whether that was a hit.
    fn is_hit(&self, sandbox: &Sandbox, root: &str) -> bool {
        let store = Settings::new().dir(sandbox.path(root)).open().unwrap();
        let (unit, globals) = (self.unit.clone(), self.rate.map(|_| "rate"));
        self.compiler().is_hit(store, unit, &self.inputs, globals.as_slice(), &self.code())
    }

    /// Compiles it into the root `cache`, and returns the file at its base key.
    fn compile(&self, sandbox: &Sandbox) -> PathBuf {
        assert!(!self.is_hit(sandbox, "cache"));
        self.file(sandbox)
    }

    fn file(&self, sandbox: &Sandbox) -> PathBuf {
        let key = Key::new(&self.unit, &self.inputs);
        sandbox.path(&format!("cache/jitkit-cache/{}/{key}", self.unit.id()))
    }
}

fn set_days_unused(record: PathBuf, days: u64) {
    let used = SystemTime::now() - Duration::from_secs(days * 86_400);
    File::options().write(true).open(record).unwrap().set_modified(used).unwrap();
}

fn edit(file: PathBuf, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(&file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

fn make_newer_format(record: PathBuf) {
    edit(record, |bytes| *bytes.iter_mut().nth_back(7).unwrap() = 9);
}

/// The units that `list` shows with `options`, without their module.
fn listed(sandbox: &Sandbox, options: &str) -> Vec<String> {
    let listing = sandbox.json(&format!("cache list {options}"));
    let name = |entry: &Value| entry["unit"].as_str().unwrap().replace("geometry.", "");
    listing["entries"].as_array().unwrap().iter().map(name).collect()
}

/// The exit status and the JSON of a command that may find a problem.
fn verdict(sandbox: &Sandbox, args: &str) -> (i32, Value) {
    let ran = sandbox.run(&format!("{args} --json"));
    (ran.status, serde_json::from_str(&ran.stdout).unwrap())
}

#[test]
fn no_cache_is_made_just_to_look_at_it() {
    let sandbox = machine();
    for args in ["status", "list", "verify --repair", "gc", "clear"] {
        sandbox.json(&format!("cache {args}"));
    }
    sandbox.assert_fails("cache explain area", 2, "no unit");
    sandbox.assert_fails("cache export bundle", 1, "cache holds no cache");
    assert!(!sandbox.path("cache").exists());
}

#[test]
fn local_work_needs_neither_the_remote_nor_the_key() {
    let sandbox = machine().with("key", "lost").with_var("JITKIT_CACHE_REMOTE", "nosuch://x");
    function("area").compile(&sandbox);
    assert_eq!(sandbox.json("cache clear")["removed"], 1);
    sandbox.assert_fails("cache status", 2, "JITKIT_CACHE_KEY_FILE");
}

#[test]
fn a_wrong_size_or_age_is_told_the_forms() {
    machine().assert_fails("cache gc --max-size lots", 2, "`500M`");
    machine().assert_fails("cache gc --max-age 30", 2, "`30d`");
}
