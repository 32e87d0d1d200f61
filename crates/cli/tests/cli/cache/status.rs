//! `jitkit cache status`.

use super::{OTHER_KEY, function, machine};

#[test]
fn entries_are_counted_apart_from_manifests() {
    let sandbox = machine();
    function("area").of_len(50_000).compile(&sandbox);
    function("tax").with_rate("1").compile(&sandbox);
    let status = sandbox.json("cache status");
    assert_eq!([&status["entries"], &status["manifests"]], [2, 1]);
    assert!((50_000..53_000).contains(&status["bytes"].as_u64().unwrap()));
}

#[test]
fn hits_and_misses_add_up_over_programs_until_a_clear() {
    let sandbox = machine();
    function("area").of_len(1 << 20).compile(&sandbox);
    (0..3).for_each(|_| assert!(function("area").of_len(1 << 20).is_hit(&sandbox, "cache")));
    let status = sandbox.json("cache status");
    assert_eq!([&status["hits"], &status["misses"]], [3, 1]);
    assert!(status["saved_seconds"].as_f64().unwrap() > 0.0);
    assert!(sandbox.stdout("cache status").contains("3 (75.0%)"));
    sandbox.stdout("cache clear");
    assert_eq!(sandbox.json("cache status")["hits"], 0);
}

#[test]
fn counts_in_the_first_format_are_read_and_added_to() {
    let sample = "hits 00000000000000000012\nremote_hits 00000000000000000002\n\
                  misses 00000000000000000004\nsaved_micros 00000000000001500000\n";
    let sandbox = machine().with("cache/jitkit-cache/jitkit.usage", sample);
    function("area").compile(&sandbox);
    let status = sandbox.json("cache status");
    assert_eq!([&status["hits"], &status["remote_hits"], &status["misses"]], [12, 2, 5]);
    assert_eq!(status["saved_seconds"], 1.5);
}

#[test]
fn uncachable_compiles_are_counted() {
    let sandbox = machine();
    let store = jitkit_cache::Settings::new().dir(sandbox.path("cache")).open().unwrap();
    let (unit, inputs) = (jitkit_cache::Unit::new("toy", "m", "f"), jitkit_cache::Inputs::new());
    jitkit_cache::lookup::Search::new(&store, &unit, &inputs).refuse("it holds an address");
    drop(store);
    assert_eq!(sandbox.json("cache status")["uncachable"], 1);
}

#[test]
fn the_settings_in_force_are_shown_and_the_key_is_not() {
    let sandbox = machine().with("key", OTHER_KEY).with_var("JITKIT_CACHE_MAX_SIZE", "2M");
    let status = sandbox.json("cache status --dir elsewhere");
    assert!(status["root"].as_str().unwrap().ends_with("elsewhere"));
    assert_eq!(status["settings"]["max_size"], 2_000_000);
    assert_eq!([&status["settings"]["mode"], &status["settings"]["sharing"]], ["on", "user"]);
    assert_eq!(status["settings"]["key_ids"].as_array().unwrap().len(), 1);
    assert!(!status.to_string().contains("02020202"));
}

#[test]
fn a_remotes_password_is_not_repeated() {
    let ran =
        machine().with_var("JITKIT_CACHE_REMOTE", "nosuch://me:hunter2@x").run("cache status");
    assert!(ran.status == 2 && !format!("{ran:?}").contains("hunter2"), "{ran:?}");
}

#[cfg(unix)]
#[test]
fn a_remote_that_does_not_answer_is_a_problem() {
    use serde_json::json;

    use super::verdict;

    let sandbox = machine();
    let url = format!("file://{}", sandbox.path("remote").display());
    let sandbox = sandbox.with_var("JITKIT_CACHE_REMOTE", &url);
    let (exit, status) = verdict(&sandbox, "cache status");
    assert_eq!((exit, &status["remote"]["error"]), (0, &json!(null)));

    // A link to itself, so that every request fails.
    std::fs::remove_dir_all(sandbox.path("remote")).unwrap();
    std::os::unix::fs::symlink("remote", sandbox.path("remote")).unwrap();
    let (exit, status) = verdict(&sandbox, "cache status");
    assert_eq!((exit, &status["remote"]["answer_seconds"]), (1, &json!(null)));
}
