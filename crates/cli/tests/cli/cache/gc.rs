//! `jitkit cache gc` and `jitkit cache clear`.

use std::fs::File;
use std::thread;

use super::{function, listed, machine, set_days_unused};
use crate::sandbox::Sandbox;

/// Entries of 100 kB that were last used 1, 5 and 9 days ago.
fn aged() -> Sandbox {
    let sandbox = machine();
    for days in [1, 5, 9] {
        set_days_unused(function(&format!("d{days}")).of_len(100_000).compile(&sandbox), days);
    }
    sandbox
}

#[test]
fn the_least_recently_used_go_first_as_a_dry_run_foretells() {
    for (options, left) in [
        ("", "d1 d5 d9"),
        ("--max-size 250k", "d1 d5"),
        ("--max-size 0", ""),
        ("--max-age 3d", "d1"),
        ("--max-age 7d --max-size 150k", "d1"),
        ("--max-age 3d --max-size 250k", "d1"),
    ] {
        let sandbox = aged();
        let mut foretold = sandbox.json(&format!("cache gc {options} --dry-run"));
        assert_eq!(listed(&sandbox, "").len(), 3);
        foretold["dry_run"] = false.into();
        assert_eq!(sandbox.json(&format!("cache gc {options}")), foretold);
        assert_eq!(listed(&sandbox, "").join(" "), left, "{options}");
    }
}

#[test]
fn the_size_limit_applies_only_when_no_other_goal_is_given() {
    let sandbox = aged().with_var("JITKIT_CACHE_MAX_SIZE", "150k");
    assert_eq!(sandbox.json("cache gc --max-age 7d")["kept"], 2);
    assert_eq!(sandbox.json("cache gc")["kept"], 1);
}

#[test]
fn abandoned_temporaries_and_locks_go_and_those_in_use_stay() {
    let names = ["tmp/writing-a", "tmp/writing-b", "locks/evict", &format!("locks/{:064}", 1)];
    let sandbox = aged();
    let paths = names.map(|name| sandbox.path(&format!("cache/jitkit-cache/{name}")));
    // The abandoned ones are closed, or Windows would keep their names.
    let [_, writer, _, compiler] = paths.each_ref().map(|path| File::create(path).unwrap());
    writer.lock().and_then(|()| compiler.lock()).unwrap();
    sandbox.stdout("cache gc --dry-run");
    assert!(paths.iter().all(|path| path.exists()));
    sandbox.stdout("cache gc");
    assert_eq!(paths.map(|path| path.exists()), [false, true, false, true]);
}

#[test]
fn programs_and_maintenance_do_not_disturb_each_other() {
    let sandbox = aged();
    thread::scope(|scope| {
        let maintainer = scope.spawn(|| {
            for args in ["clear", "verify", "gc --max-size 20k", "export bundle", "list"].repeat(4)
            {
                sandbox.stdout(&format!("cache {args}"));
            }
        });
        let functions = [function("a"), function("b").with_rate("1"), function("b").with_rate("2")];
        for function in functions.iter().cycle().take_while(|_| !maintainer.is_finished()) {
            // This checks the code that it gets.
            function.is_hit(&sandbox, "cache");
        }
    });
}
