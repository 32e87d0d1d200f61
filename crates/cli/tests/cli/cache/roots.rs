//! Which roots the command covers.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};

use super::{function, machine};
use crate::sandbox::Sandbox;

/// With an entry in the user's own cache, one in `numba`, and one in `cache`.
fn with_three_caches(sandbox: Sandbox) -> Sandbox {
    for (name, root) in [("own", "home"), ("jitted", "numba"), ("named", "cache")] {
        assert!(!function(name).is_hit(&sandbox, root));
    }
    let home = sandbox.path("home").display().to_string();
    sandbox.with_var("XDG_CACHE_HOME", &home).with_var("NUMBA_CACHE_DIR", "numba")
}

#[test]
fn numbas_folder_is_covered_beside_the_users_own() {
    let sandbox = with_three_caches(Sandbox::new());
    let status = sandbox.json("cache status");
    assert_eq!((&status["entries"], status["roots"].as_array().unwrap().len()), (&2.into(), 2));
    assert_eq!(sandbox.json("cache list")["entries"].as_array().unwrap().len(), 2);
    assert_eq!(sandbox.json("cache gc --max-size 0 --dry-run")["removed"], 2);
    assert_eq!(sandbox.json("cache clear --dir numba")["removed"], 1);
    assert!(!function("jitted").is_hit(&sandbox, "numba"));
    assert_eq!(sandbox.json("cache clear")["removed"], 2);
}

#[test]
fn a_root_that_no_program_would_reach_is_left_alone() {
    let sandbox = with_three_caches(machine());
    assert_eq!(sandbox.json("cache clear")["removed"], 1);
    assert!(
        function("own").is_hit(&sandbox, "home") && function("jitted").is_hit(&sandbox, "numba")
    );
}

#[test]
fn the_root_behind_one_that_is_passed_over_is_cleared_whatever_becomes_of_that() {
    let sandbox = with_three_caches(machine());
    let folder = sandbox.path("cache/jitkit-cache");
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let is_superuser = chown(&folder, Some(61_021), None).is_ok();
    // Only the superuser may trim a cache that is not trusted, and nobody may sign what it holds.
    assert_eq!(sandbox.run("cache status").status, i32::from(!is_superuser));
    sandbox.assert_fails("cache export bundle", 1, "not trusted");
    assert_eq!(sandbox.run("cache clear").status, i32::from(!is_superuser));
    assert!(!function("own").is_hit(&sandbox, "home"));
    let left = fs::read_dir(folder.join(function("named").unit.id().as_str()));
    assert_eq!(left.is_err(), is_superuser);
}
