//! What the cache did not write is neither deleted, changed nor believed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{function, listed, machine, verdict};

const DESTRUCTIVE: [&str; 3] = ["cache gc --max-size 0", "cache clear", "cache verify --repair"];

#[test]
fn foreign_files_survive_even_in_a_home_folder() {
    let (area, key) = (function("area"), "a".repeat(64));
    let unit = format!("cache/jitkit-cache/{}", area.unit.id());
    let mut names = vec![
        "cache/thesis.tex".into(),
        format!("cache/{}/{key}", area.unit.id()),
        format!("cache/jitkit-cache/photos/{key}"),
        "cache/jitkit-cache/tmp/notes".into(),
        format!("cache/jitkit-cache/locks/{key}"),
        "cache/jitkit-cache/locks/evict".into(),
        format!("{unit}/notes"),
        format!("{unit}/{}/inner", "b".repeat(64)),
    ];
    let sandbox = machine();
    let record = area.compile(&sandbox);
    names.push(format!("{unit}/{key}"));
    let sandbox = names.iter().fold(sandbox, |sandbox, name| sandbox.with(name, "mine"));
    DESTRUCTIVE.into_iter().for_each(|args| drop(sandbox.stdout(args)));
    assert!(!record.exists());

    // The last had a record's name, which the repair has freed.
    names.pop();
    let files = fs::read_dir(sandbox.path(&unit)).unwrap().map(|entry| entry.unwrap().path());
    let renamed = files.filter(|path| path.to_str().unwrap().contains(".foreign-"));
    let kept: Vec<_> = names.iter().map(|name| sandbox.path(name)).chain(renamed).collect();
    assert_eq!(kept.len(), names.len() + 1);
    kept.iter().for_each(|path| assert_eq!(fs::read(path).unwrap(), b"mine", "{path:?}"));
}

#[test]
fn no_link_is_followed() {
    let (sandbox, outside) = (machine(), machine());
    let [linked_unit, linked_record] = [function("unit"), function("record")];
    // Real records, which a command that followed a link would take for its own.
    let targets = [linked_unit.compile(&outside), linked_record.compile(&outside)];
    let outside = outside.with("tmp/writing-a", "").with("locks/evict", "").with("count", "mine");
    fs::remove_file(linked_record.compile(&sandbox)).unwrap();
    symlink(&targets[1], linked_record.file(&sandbox)).unwrap();
    symlink(targets[0].parent().unwrap(), linked_unit.file(&sandbox).parent().unwrap()).unwrap();
    for (name, target) in
        [("tmp", "tmp"), ("locks", "locks"), ("jitkit.tally", "count"), ("jitkit.usage", "count")]
    {
        let link = sandbox.path("cache/jitkit-cache").join(name);
        fs::remove_dir(&link).or_else(|_| fs::remove_file(&link)).unwrap();
        symlink(outside.path(target), link).unwrap();
    }
    let untouched = || {
        assert_eq!(listed(&outside, "").len(), 2);
        assert!(outside.path("tmp/writing-a").exists() && outside.path("locks/evict").exists());
        assert_eq!(fs::read(outside.path("count")).unwrap(), b"mine");
    };

    assert_eq!(sandbox.json("cache export bundle")["entries"], 0);
    DESTRUCTIVE.into_iter().for_each(|args| drop(sandbox.stdout(args)));
    assert!(linked_record.file(&sandbox).is_symlink());
    untouched();

    outside.stdout("cache export bundle");
    fs::copy(outside.path("bundle"), sandbox.path("bundle")).unwrap();
    assert_eq!(sandbox.json("cache import bundle")["entries"], 2);
    assert_eq!(listed(&sandbox, ""), ["record", "unit"]);
    untouched();
}

#[test]
fn what_others_could_have_written_is_not_signed() {
    let sandbox = machine();
    function("good").compile(&sandbox);
    fs::set_permissions(function("open").compile(&sandbox), Permissions::from_mode(0o666)).unwrap();
    let (exit, exported) = verdict(&sandbox, "cache export bundle");
    assert_eq!((exit, exported["entries"].as_u64()), (1, Some(1)));

    fs::set_permissions(sandbox.path("cache/jitkit-cache"), Permissions::from_mode(0o777)).unwrap();
    sandbox.assert_fails("cache export other", 1, "not trusted");
    assert!(!sandbox.path("other").exists());
}
