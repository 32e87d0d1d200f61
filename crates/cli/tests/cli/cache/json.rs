//! The names in each subcommand's JSON, which scripts rely on.

use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::Value;

use super::{edit, function, machine};

/// The path of each leaf, such as `.entries[].key`.
fn paths(above: &str, value: &Value) -> BTreeSet<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, it)| paths(&format!("{above}.{name}"), it)).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().flat_map(|it| paths(&format!("{above}[]"), it)).collect()
        }
        _ => [format!("{above}\n")].into(),
    }
}

/// `JITKIT_TEST_BLESS=1` writes the listing anew.
#[test]
fn the_names_are_as_listed() {
    let sandbox = machine();
    for rate in ["1", "2"] {
        function("area").with_rate(rate).compile(&sandbox);
    }
    let mut found =
        String::from("# Written by a test of jitkit-cli. Once released, a line here may not go.\n");
    let mut list = |args: &str| {
        let json = serde_json::from_str(&sandbox.run(&format!("cache {args} --json")).stdout);
        let name = args.split(' ').next().unwrap();
        found.extend(paths(&format!("jitkit cache {name} "), &json.unwrap()));
    };
    for args in ["status", "list", "explain area", "export bundle", "import bundle", "keygen new"] {
        list(args);
    }
    edit(function("volume").compile(&sandbox), |bytes| bytes[0] ^= 1);
    for args in ["verify --repair", "gc", "clear"] {
        list(args);
    }

    let path = "../../interface/command-json.txt";
    if env::var_os("JITKIT_TEST_BLESS").is_some() {
        fs::write(path, &found).unwrap();
    }
    assert_eq!(found, fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
}
