//! `jitkit cache` on large caches: how its time grows with the entries, and its peak memory.
//!
//! Each run is a process of its own, in which this executable does what the `jitkit` binary does,
//! and then reports its peak memory. A parent cannot measure that: the kernel would count its own.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use jitkit_benches::scratch;
use jitkit_cache::{Cache, FunctionCache, Inputs, Overload, RawBytes, Saved, Settings, Unit};

const RUNS: usize = 5;
const GIB: usize = 1 << 30;

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("cache") {
        let status = jitkit_cli::run(env::args_os());
        eprint!("{}", peak_memory().as_deref().unwrap_or("unknown on this system"));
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

fn peak_memory() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some(format!("{:.1} MiB", kibibytes / 1024.0))
}

/// Runs `jitkit cache ARGS` in `folder`, and returns its time and its peak memory.
fn jitkit(folder: &Path, args: &str) -> (Duration, String) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("cache").args(args.split(' ')).current_dir(folder).stdout(Stdio::null());
    command.env_clear().env("JITKIT_CACHE_DIR", "cache").env("JITKIT_CACHE_KEY_FILE", "key");
    let started = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{args}: {output:?}");
    (started.elapsed(), String::from_utf8(output.stderr).unwrap())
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
    // The last removes every entry, so it can run only once.
    let commands = [("status", RUNS), ("verify", RUNS), ("gc", RUNS), ("gc --max-size 0", 1)];
    let [small, large] = [10_000, 100_000].map(|entries| {
        let folder = scratch();
        fill(folder.path(), entries, 2 << 10);
        commands.map(|(args, runs)| {
            let best = (0..runs).map(|_| jitkit(folder.path(), args).0).min().unwrap();
            best.as_secs_f64() * 1e6 / entries as f64
        })
    });
    for (((args, _), small), large) in commands.into_iter().zip(small).zip(large) {
        let ratio = large / small;
        println!("{args}: {small:.1} µs an entry at 10,000, {large:.1} at 100,000: {ratio:.2}x");
    }
}

fn memory() {
    for entries in [1, 16_384] {
        let folder = scratch();
        fill(folder.path(), entries, GIB / entries);
        for args in ["export bundle", "import bundle --dir other"] {
            let (time, peak) = jitkit(folder.path(), args);
            println!("{args}, 1 GiB in {entries}: {time:.1?}, peak memory {peak}");
        }
    }
}
