//! Ranges, merging, files and reports.

use jitkit_memprof::{Change, CodeId, CodeMap, Function, Profile, Stack};

/// One hit of each line, which allocates the bytes given.
fn profile(function: Function, lines: &[(u32, u64)]) -> Profile {
    let (mut map, mut stack) = (CodeMap::new(), Stack::new());
    map.register(CodeId(1), function);
    for &(line, bytes) in lines {
        stack.line(&mut map, CodeId(1), line);
        stack.account(Change::allocation(bytes));
    }
    stack.leave_all(&mut map);
    map.profile()
}

fn f() -> Function {
    Function::new("f", "a.py", 10)
}

/// Line, hits, allocated and peak.
fn rows(profile: &Profile) -> Vec<(u32, u64, u64, u64)> {
    let lines = profile.tables().iter().flat_map(|table| table.lines());
    lines.map(|(line, it)| (line, it.hits, it.allocated, it.peak)).collect()
}

#[test]
fn only_a_stated_range_shows_unvisited_lines_and_none_outside_it_is_lost() {
    let lines = [(8, 1), (11, 2), (20, 3)];
    let measured = [(8, 1, 1, 1), (11, 1, 2, 2), (20, 1, 3, 3)];
    assert_eq!(rows(&profile(f().with_source(["a", "b", "c"]), &lines)), measured);
    let stated = [measured[0], (10, 0, 0, 0), measured[1], (12, 0, 0, 0), measured[2]];
    assert_eq!(rows(&profile(f().through(12), &lines)), stated);
}

#[test]
fn merging_sums_and_takes_the_highest_peak_and_what_is_known_of_the_text() {
    let mut merged = profile(f(), &[(11, 5)]);
    merged.merge(profile(f().with_source(["def f():\r\n"]).through(11), &[(11, 7)]));
    assert_eq!(rows(&merged), [(10, 0, 0, 0), (11, 2, 12, 7)]);
    assert_eq!(merged.tables()[0].function().source(), ["def f():"]);
}

#[test]
fn a_function_that_was_edited_between_runs_keeps_two_tables() {
    let mut merged = profile(f().with_source(["old"]), &[(10, 5)]);
    merged.merge(profile(f().with_source(["new"]), &[(10, 7)]));
    assert_eq!(rows(&merged), [(10, 1, 5, 5), (10, 1, 7, 7)]);
}

#[test]
fn version_1_reads_whole_and_is_written_back_the_same() {
    let text = include_str!("samples/profile-v1.json").replace("\r\n", "\n");
    let read = Profile::from_json(&text).unwrap();
    let expected = [(10, 0, 0, 0), (11, 2, 4096, 3000), (12, 1, 0, 0), (40, 1, 64, 64)];
    assert_eq!(rows(&read), expected);
    assert_eq!(read.to_json(), text);
    assert_eq!(
        Profile::from_json(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(),
        read
    );
}

#[test]
fn a_text_that_is_no_profile_is_refused_with_the_cause() {
    let file = |functions| format!(r#"{{"format":"jitkit-memprof","version":1{functions}}}"#);
    let huge =
        r#","functions":[{"name":"","file":"","first_line":1,"last_line":4000000000,"lines":[]}]"#;
    for (text, cause) in [
        (String::new(), "cut off at line 1"),
        (r#"{"format":"jitkit-stats","version":1}"#.into(), r#"its format is "jitkit-stats""#),
        (r#"{"format":"jitkit-memprof","version":2,"functions":0}"#.into(), "upgrade jitkit"),
        (file(""), r#"no "functions""#),
        (file(r#","functions":[{"name":"f"}]"#), "missing field `file`"),
        (file(huge), "more than 10000000 lines"),
    ] {
        let error = Profile::from_json(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_report_annotates_the_source_and_keeps_it_text() {
    let source = ["def f():", "\tbig()  # \x1b[2J", "\tsmall()"];
    let profile = profile(f().with_source(source), &[(11, 3 << 20), (12, 1 << 20)]);
    let expected = r"f (a.py:10)

line  hits  allocated  freed        net      peak
  10                                                           def f():
  11     1   3.00 MiB      0  +3.00 MiB  3.00 MiB  ##########      big()  # \u{1b}[2J
  12     1   1.00 MiB      0  +1.00 MiB  1.00 MiB  ###             small()
";
    assert_eq!(profile.report().precision(2).ascii().to_string(), expected);
}

const WITH_OWNERS: &str = include_str!("samples/profile-v1-with-owners.json");

#[test]
fn a_report_opens_with_the_top_lines_and_abridges_what_was_not_asked_for() {
    let read = Profile::from_json(WITH_OWNERS).unwrap();
    assert_eq!(read.to_json(), WITH_OWNERS.replace("\r\n", "\n"));
    let expected = "\
Alive at the peak: 4 MiB

3 MiB  #######     a.py:2  scratch = big()
1 MiB  ##          a.py:3  keep(small())

Retained at the end: 2 MiB

1 MiB  #####       a.py:3  keep(small())
1 MiB  #####       (other threads)

On no measured line

allocated  freed  retained  at peak
    2 MiB  1 MiB     1 MiB        0              other threads

f (/srv/a.py:1)

line  hits  allocated  freed     net   peak  retained  at peak
   1                                                                        def f():
   2     1      3 MiB      0  +3 MiB  3 MiB         0    3 MiB  ##########      scratch = big()
   3     1      1 MiB      0  +1 MiB  1 MiB     1 MiB    1 MiB  ###             keep(small())

<module> (/srv/b.py:1)

line  hits  allocated  freed  net  peak  retained  at peak  uncounted
   2     1          0      0    0     0         0        0      2 MiB              loud = mapped()
";
    assert_eq!(read.report().precision(0).ascii().to_string(), expected);
}

#[test]
fn merging_sums_what_is_retained_and_takes_the_most_at_a_peak() {
    let mut merged = Profile::from_json(WITH_OWNERS).unwrap();
    merged.merge(merged.clone());
    let (_, line) = merged.tables()[0].lines().last().unwrap();
    assert_eq!((line.retained, line.at_peak, merged.processes().len()), (2 << 20, 1 << 20, 2));
}

#[test]
fn lines_are_compared_across_an_edit_and_another_checkout() {
    let of = |file: &str, source: &[&str], lines: &[(u32, u64)]| {
        profile(Function::new("f", file, 1).with_source(source), lines)
    };
    let mut before = of("/old/a/x.py", &["one()", "two()"], &[(1, 1), (2, 2)]);
    before.merge(of("/old/b/x.py", &["one()"], &[(1, 3)]));
    let after = of("/new/a/x.py", &["new()", "one()"], &[(1, 10), (2, 20)]);
    let compared = before.compare(&after).into_iter();
    let found = compared.map(|it| (it.file, it.line, it.before.allocated, it.after.allocated));
    let expected =
        [("a/x.py", 1, 0, 10), ("a/x.py", 2, 1, 20), ("a/x.py", 2, 2, 0), ("b/x.py", 1, 3, 0)];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}
