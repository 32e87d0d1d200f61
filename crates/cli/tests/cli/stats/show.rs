//! What `stats show` prints.

use serde_json::json;

use super::jitkit_dump;
use crate::sandbox::Sandbox;

fn run() -> Sandbox {
    let row = json!({"type": "(int64,)", "name": "recompiled", "reason": "new code", "count": 2});
    let families = json!({
        "app.add": {"hit": 9999, "miss": 1, "failure_kinds": {"rare": 1, "usual": 3}},
        "app.sum": {"hit": 1, "miss": 3, "deopt": 2, "detailed": [row]},
        "idle": {},
    });
    Sandbox::new().with("dump", jitkit_dump(families))
}

#[test]
fn the_worst_family_and_the_commonest_reason_come_first() {
    let expected = "\
family   ratio              lost    hit  miss  deopt
app.sum  25.0%  ███░░░░░░░     3      1     3      2
app.add  99.9%  ██████████     1  9,999     1      0

app.sum

count  type      name        reason
    2  (int64,)  recompiled  new code

app.add

failures  share  reason
       3  75.0%  usual

1 more; `--all` lists them.
";
    assert_eq!(run().stdout("stats show dump --top 1"), expected);
    assert!(run().stdout("stats show dump --all").contains("rare"));
}

#[test]
fn a_family_that_barely_ran_is_not_first_however_low_its_ratio() {
    let families = json!({"rare": {"deferred": 5}, "hot": {"hit": 900, "miss": 100}});
    let shown = Sandbox::new().with("dump", jitkit_dump(families)).stdout("stats show dump");
    assert!(shown.find("hot").unwrap() < shown.find("rare").unwrap(), "{shown}");
}

#[test]
fn families_are_chosen_by_name_or_by_counter() {
    for (options, expected) in [
        ("--having deopt", &["app.sum"][..]),
        ("--family app.*", &["app.add", "app.sum"]),
        ("--family *p*d --family idle", &["app.add", "idle"]),
        ("--family app", &[]),
    ] {
        let shown = run().json(&format!("stats show dump {options}"));
        assert_eq!(Vec::from_iter(shown["families"].as_object().unwrap().keys()), expected);
    }
}

#[test]
fn its_json_reads_back_as_a_dump() {
    let json = run().stdout("stats show dump --json");
    assert_eq!(run().with("saved", json).stdout("stats diff dump saved"), "Nothing moved.\n");
}

#[test]
fn names_stay_text_in_every_format() {
    let name = "a_b|<i>__c\n\u{1b}\u{9b}";
    let sandbox = Sandbox::new().with("dump", jitkit_dump(json!({name: {"hit": 1}})));
    assert!(sandbox.stdout("stats show dump").contains(r"a_b|<i>__c\n\u{1b}\u{9b}"));
    let markdown = sandbox.stdout("stats show dump --markdown");
    assert!(markdown.contains(r"| a_b\|\<i\>\_\_c\\n\\u{1b}\\u{9b} | 100.0% |"), "{markdown}");
    assert!(!sandbox.stdout("stats show dump --json").contains('\u{9b}'));
    assert_eq!(sandbox.json("stats show dump")["families"][name]["hit"], 1);
}
