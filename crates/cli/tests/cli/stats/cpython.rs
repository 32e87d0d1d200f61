//! CPython's dumps: their figures, their releases, and the names of their failure kinds.

use serde_json::{Value, json};

use super::cpython_dump;
use crate::sandbox::Sandbox;

fn failure(opcode: &str, kind: u32) -> String {
    format!("    opcode[{opcode}].specialization.failure_kinds[{kind}] : 1\n")
}

fn kinds(text: &str, options: &str, family: &str) -> Value {
    let shown = Sandbox::new().with("dump", text).json(&format!("stats show dump {options}"));
    shown["families"][family]["failure_kinds"].clone()
}

#[test]
fn a_family_has_its_own_figures_and_members_add_nothing() {
    let figures = "\
        opcode[LOAD_ATTR].specializable : 1
        opcode[LOAD_ATTR].specialization.success : 5
        opcode[LOAD_ATTR].specialization.failure : 6
        opcode[LOAD_ATTR].specialization.hit : 1
        opcode[LOAD_ATTR].specialization.deferred : 3
        opcode[LOAD_ATTR].specialization.miss : 2
        opcode[LOAD_ATTR].specialization.deopt : 4
        opcode[LOAD_ATTR].execution_count : 90
        opcode[LOAD_ATTR].specialization.failure_kinds[18] : 6
        opcode[LOAD_ATTR].pair_count[POP_TOP] : 90
        opcode[LOAD_ATTR_SLOT].specialization.miss : 2\n";
    let sandbox = Sandbox::new().with("dump", cpython_dump(13, figures));
    let load_attr = json!({
        "hit": 1, "miss": 2, "deferred": 3, "deopt": 4, "unquickened": 0,
        "specialization_success": 5, "specialization_failure": 6, "executions": 15,
        "failure_kinds": {"not managed dict": 6}, "detailed": [],
    });
    let shown = sandbox.json("stats show dump --family LOAD*");
    assert_eq!(shown, json!({"families": {"load_attr": load_attr}}));
}

#[test]
fn a_miss_counts_once_in_every_release_and_after_saving() {
    // Half of 10,600 executions miss. From 3.13, all but those that specialize anew are deferred.
    for (minor, id, deferred) in
        [(11, "106", 0), (12, "106", 0), (13, "LOAD_ATTR", 5200), (14, "LOAD_ATTR", 5200)]
    {
        let figures = [("hit", 5300), ("miss", 5300), ("success", 100), ("deferred", deferred)]
            .map(|(name, count)| format!("opcode[{id}].specialization.{name} : {count}\n"));
        let dump = cpython_dump(minor, &figures.concat());
        let sandbox = Sandbox::new().with("all/a", &dump).with("all/b", &dump);
        let saved = sandbox.stdout("stats show all --json");
        let sandbox = sandbox.with("saved", saved);
        for path in ["all/a", "all", "saved"] {
            let shown = sandbox.stdout(&format!("stats show {path}"));
            assert!(shown.contains("load_attr  50.0%"), "3.{minor} {path}: {shown}");
        }
    }
}

#[test]
fn a_kind_has_the_name_that_its_release_and_family_give_it() {
    for (minor, opcode, kind, family, name) in [
        (11, "106", 18, "load_attr", "non string or split"),
        (12, "106", 18, "load_attr", "not managed dict"),
        (12, "171", 21, "call", "python class"),
        (13, "CALL", 21, "call", "init not python"),
        (13, "STORE_SUBSCR", 15, "store_subscr", "buffer int"),
        (14, "STORE_SUBSCR", 12, "store_subscr", "buffer int"),
        (14, "BINARY_OP", 42, "binary_op", "subscr deque"),
        (14, "SEND", 4, "send", "out of range"),
        (13, "LOAD_ATTR", 99, "load_attr", "99"),
        // CPython 3.11 counts two things under each of these.
        (11, "160", 19, "load_method", "19"),
        (11, "25", 9, "binary_subscr", "9"),
    ] {
        let dump = cpython_dump(minor, &failure(opcode, kind));
        assert_eq!(kinds(&dump, "", family), json!({name: 1}), "3.{minor} {opcode}");
    }
}

#[test]
fn an_excerpt_has_only_the_names_on_which_the_possible_releases_agree() {
    let excerpt = failure("106", 4) + &failure("106", 18);
    assert_eq!(kinds(&excerpt, "", "load_attr"), json!({"out of range": 1, "18": 1}));
    let named = json!({"out of range": 1, "not managed dict": 1});
    assert_eq!(kinds(&excerpt, "--python 3.12", "load_attr"), named);
}

#[test]
fn an_unfamiliar_release_has_no_names_until_one_is_given() {
    let dump = cpython_dump(14, &(failure("CALL", 24) + "opcode[NOVEL].specializable : 1\n"));
    assert_eq!(kinds(&dump, "", "call"), json!({"24": 1}));
    assert_eq!(kinds(&dump, "", "novel"), json!({}));
    assert_eq!(kinds(&dump, "--python 3.14", "call"), json!({"vectorcall": 1}));
}

#[test]
fn a_release_that_the_dump_rules_out_is_refused() {
    let sandbox = Sandbox::new().with("dump", cpython_dump(11, ""));
    sandbox.assert_fails("stats show dump --python 3.12", 2, "CPython 3.12 did not write");
}

#[test]
fn releases_in_one_folder_are_summed_by_name_and_not_by_number() {
    let shown = Sandbox::new()
        .with("all/a", cpython_dump(11, &failure("106", 17)))
        .with("all/b", cpython_dump(12, &failure("106", 17)))
        .with("all/c", cpython_dump(13, &failure("LOAD_ATTR", 18)))
        .json("stats show all");
    let summed = json!({"not managed dict": 2, "audited slot": 1});
    assert_eq!(shown["families"]["load_attr"]["failure_kinds"], summed);
}

#[test]
fn the_dumps_in_one_log_are_summed() {
    let log = format!("Specialization stats:\n{}done\n", cpython_dump(13, &failure("CALL", 0)));
    assert_eq!(kinds(&log.repeat(2), "", "call"), json!({"other": 2}));
}

#[test]
fn a_dump_that_stops_at_any_line_is_cut_off_even_if_another_follows() {
    for minor in 11..=14 {
        let whole = cpython_dump(minor, "");
        for kept in 1..whole.lines().count() {
            let cut: String = whole.split_inclusive('\n').take(kept).collect();
            let sandbox = Sandbox::new().with("cut", &cut).with("log", cut + &whole);
            for (name, line) in [("cut", kept), ("log", kept + 1)] {
                let message = format!("{name}:{line}: the CPython pystats dump is cut off");
                sandbox.assert_fails(&format!("stats show {name}"), 1, &message);
            }
        }
    }
}

#[test]
fn a_dump_that_starts_among_its_executions_has_lost_its_beginning() {
    let dump = format!("opcode[CALL].pair_count[POP_TOP] : 3\n{}", cpython_dump(13, ""));
    Sandbox::new().with("dump", dump).assert_fails("stats show dump", 1, "dump:2: the CPython");
}

#[test]
fn a_line_of_a_json_log_is_a_banner() {
    let dump = format!("{{\"version\": \"1.2\"}}\n{}", cpython_dump(13, &failure("LOAD_ATTR", 18)));
    assert_eq!(kinds(&dump, "", "load_attr"), json!({"not managed dict": 1}));
}
