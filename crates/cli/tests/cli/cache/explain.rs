//! `jitkit cache explain`.

use jitkit_cache::{Inputs, Unit};
use serde_json::json;

use super::{Function, function, machine, set_days_unused};

#[test]
fn only_what_differs_is_named() {
    let sandbox = machine();
    set_days_unused(function("area").compile(&sandbox), 1);
    let inputs = Inputs::new().signature("(f64)").compiler_version("1.1");
    for rate in ["1", "2"] {
        Function { inputs: inputs.clone(), ..function("area") }.with_rate(rate).compile(&sandbox);
    }
    let explanation = sandbox.json("cache explain area");
    let oldest = json!([explanation["entries"][0]["key"]]);
    let [version, rate] = &explanation["differences"].as_array().unwrap()[..] else {
        panic!("{explanation}")
    };
    assert_eq!([&version["kind"], &version["name"]], ["input", "compiler_version"]);
    assert_eq!([&version["values"][0]["text"], &version["values"][1]["text"]], ["1.0", "1.1"]);
    assert_eq!(version["values"][0]["entries"], oldest);
    assert_eq!([&rate["kind"], &rate["name"]], ["dependency", "rate"]);
    assert_eq!((rate["values"].as_array().unwrap().len(), &rate["absent_from"]), (2, &oldest));
    assert!(sandbox.stdout("cache explain area").contains(r#"compiler_version  "1.0""#));
}

#[test]
fn a_long_name_is_abbreviated_in_the_table_and_whole_in_json() {
    let (sandbox, name) = (machine(), format!("start{}end", "é".repeat(600)));
    for value in ["1", "2"] {
        let inputs = Inputs::new().with(name.clone(), value);
        Function { inputs, ..function("area") }.compile(&sandbox);
    }
    let abbreviated = format!("start{}…{}end ", "é".repeat(18), "é".repeat(21));
    assert!(sandbox.stdout("cache explain area").contains(&abbreviated));
    assert_eq!(sandbox.json("cache explain area")["differences"][0]["name"], name);
}

#[test]
fn a_unit_is_found_by_its_name_or_by_a_part_that_fits_no_other() {
    let sandbox = machine();
    function("area").compile(&sandbox);
    function("area_of_disc").compile(&sandbox);
    assert_eq!(sandbox.json("cache explain geometry.area")["unit"], "geometry.area");
    assert_eq!(sandbox.json("cache explain Disc")["unit"], "geometry.area_of_disc");
    sandbox.assert_fails("cache explain area", 2, "geometry.area_of_disc");
    sandbox.assert_fails("cache explain volume", 2, "jitkit cache list");
}

#[test]
fn units_of_one_name_are_told_apart_by_id() {
    let (sandbox, unit) = (machine(), Unit::new("other", "geometry", "area"));
    let id = unit.id().to_string();
    function("area").compile(&sandbox);
    Function { unit, ..function("") }.compile(&sandbox);
    sandbox.assert_fails("cache explain geometry.area", 2, &id);
    assert_eq!(sandbox.json(&format!("cache explain {id}"))["entries"][0]["compiler"], "other");
}
