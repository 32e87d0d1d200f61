//! `jitkit cache` on large caches: how its time grows with the entries, and its peak memory.
//!
//! Each run is a process of its own, in which this executable does what the `jitkit` binary does,
//! and then reports its peak memory. A parent cannot measure that: the kernel would count its own.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use jitkit_benches::{report, scratch};
use jitkit_cache::{Cache, FunctionCache, Inputs, Overload, RawBytes, Saved, Settings, Unit};
use jitkit_test_servers::Redis;

const RUNS: usize = 3;
const GIB: usize = 1 << 30;

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("cache") {
        let status = jitkit_cli::run(env::args_os());
        eprint!("{}", peak_mebibytes().unwrap_or(f64::NAN));
        return status.into();
    }
    let filter = env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    for (name, group) in [("scale", scale as fn()), ("memory", memory)] {
        if name.contains(&filter) {
            group();
        }
    }
    ExitCode::SUCCESS
}

fn peak_mebibytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}

/// Runs `jitkit cache ARGS` in `folder`, and returns its time and its peak memory.
fn jitkit(folder: &Path, args: &str) -> (Duration, f64) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("cache").args(args.split(' ')).current_dir(folder).stdout(Stdio::null());
    command.env_clear().env("JITKIT_CACHE_DIR", "cache").env("JITKIT_CACHE_KEY_FILE", "key");
    let server = (args == "push").then(|| Redis::start().expect("a server to push to"));
    command.envs(server.iter().flat_map(Redis::variables));
    let started = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{args}: {output:?}");
    (started.elapsed(), String::from_utf8(output.stderr).unwrap().parse().unwrap())
}

/// A key, and a cache of `entries`, ten to a unit, which do not compress.
fn fill(folder: &Path, entries: usize, len: usize) {
    jitkit(folder, "keygen key");
    let store = Settings::new().dir(folder.join("cache")).open().unwrap();
    let mut state = 1_u64;
    let mut random = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state.to_le_bytes()
    };
    for entry in 0..entries {
        let unit = Unit::new("bench", "module", &format!("f{}", entry / 10));
        let inputs = Inputs::new().signature("(int64, float64[:])").code(&entry.to_le_bytes());
        let payload = Overload::new((0..len / 8).flat_map(|_| random()).collect());
        let cache = FunctionCache::new(store.clone(), unit, RawBytes);
        assert_eq!(cache.save_overload(&inputs, &payload), Saved::Stored);
    }
}

fn scale() {
    for entries in [10_000, 100_000] {
        let folder = scratch();
        fill(folder.path(), entries, 2 << 10);
        // Or else only the larger cache has reached the disk, where removing a file costs more.
        assert!(Command::new("sync").status().unwrap().success());
        let measure = |name: &str, args: &str, runs: usize| {
            let best = (0..runs).map(|_| jitkit(folder.path(), args).0).min().unwrap();
            report(&format!("{name}/{entries}"), best.as_secs_f64() * 1e6 / entries as f64);
        };
        for name in ["status", "verify", "gc"] {
            measure(name, name, RUNS);
        }
        let (time, memory) = jitkit(folder.path(), "push");
        report(&format!("push/{entries}"), time.as_secs_f64() * 1e6 / entries as f64);
        report(&format!("push/memory/{entries}"), memory);
        measure("gc-all", "gc --max-size 0", 1);
    }
}

/// The higher peak, of one huge entry and of many.
fn memory() {
    let [one, many] = [1, 16_384].map(|entries| {
        let folder = scratch();
        fill(folder.path(), entries, GIB / entries);
        ["export bundle", "import bundle --dir other"].map(|args| jitkit(folder.path(), args).1)
    });
    report("export/memory", one[0].max(many[0]));
    report("import/memory", one[1].max(many[1]));
}
