//! The counters of `jitkit-stats`: from their list to Rust, Python stubs and the docs' table.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::generated::{Generated, with_section};

const LIST: &str = "crates/stats/counters.txt";
const PAGE: &str = "docs/stats.md";

/// This one is counted through a reason, so it has no method of its own.
const FAILURE: &str = "specialization_failure";

#[derive(Debug, PartialEq)]
struct Counter<'a> {
    name: &'a str,
    meaning: &'a str,
}

pub(super) fn generate(sh: &Shell) -> Result<Vec<Generated>> {
    let list = sh.read_file(LIST)?;
    let counters = parse(&list)?;
    let formatted = |name: &str, code: String| {
        let text = cmd!(sh, "rustfmt --edition 2024").stdin(code).quiet().read()? + "\n";
        anyhow::Ok(Generated { path: format!("crates/stats/src/{name}.rs"), text })
    };
    Ok(vec![
        formatted("counters", rust_types(&counters))?,
        formatted("counting", rust_trait(&counters))?,
        Generated {
            path: "crates/python/python/jitkit/_counters.pyi".into(),
            text: stubs(&counters),
        },
        Generated {
            path: PAGE.into(),
            text: with_section(&sh.read_file(PAGE)?, "counters", &table(&counters))?,
        },
    ])
}

fn parse(list: &str) -> Result<Vec<Counter<'_>>> {
    let mut counters: Vec<Counter<'_>> = Vec::new();
    for (number, line) in (1..).zip(list.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, meaning) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let is_name =
            name.split('_').all(|it| !it.is_empty() && it.bytes().all(|b| b.is_ascii_lowercase()));
        ensure!(is_name && !meaning.is_empty(), "{LIST}:{number}: expected `snake_case  Meaning.`");
        ensure!(
            counters.iter().all(|it| it.name != name),
            "{LIST}:{number}: {name} is listed twice"
        );
        counters.push(Counter { name, meaning: meaning.trim() });
    }
    Ok(counters)
}

impl Counter<'_> {
    fn variant(&self) -> String {
        self.name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
    }
}

/// `template` once for each counter, with `NAME`, `VARIANT` and `MEANING` filled in.
fn each<'a>(counters: impl IntoIterator<Item = &'a Counter<'a>>, template: &str) -> String {
    let fill = |it: &Counter<'_>| {
        template
            .replace("NAME", it.name)
            .replace("VARIANT", &it.variant())
            .replace("MEANING", it.meaning)
    };
    counters.into_iter().map(fill).collect()
}

fn with_methods<'a>(counters: &'a [Counter<'a>]) -> impl Iterator<Item = &'a Counter<'a>> {
    counters.iter().filter(|counter| counter.name != FAILURE)
}

fn rust_types(counters: &[Counter<'_>]) -> String {
    let variants = each(counters, "/// MEANING\nVARIANT,\n");
    let all = each(counters, "Self::VARIANT,");
    let names = each(counters, "Self::VARIANT => \"NAME\",");
    let fields = each(counters, "/// MEANING\npub NAME: u64,\n");
    let zeros = each(counters, "NAME: 0,");
    let places = each(counters, "Counter::VARIANT => &self.NAME,");
    let mutable_places = each(counters, "Counter::VARIANT => &mut self.NAME,");
    format!(
        "//! The counters. `cargo xtask codegen` writes this file from `counters.txt`: do not edit it.

        use std::ops::{{Index, IndexMut}};

        use serde::Serialize;

        /// One of the counters that every family has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Counter {{ {variants} }}

        impl Counter {{
            /// All of them.
            pub const ALL: &[Self] = &[{all}];

            /// Its name in dumps and reports.
            pub const fn name(self) -> &'static str {{ match self {{ {names} }} }}
        }}

        /// A value for each [`Counter`].
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Counts {{ {fields} }}

        impl Counts {{ pub(crate) const ZERO: Self = Self {{ {zeros} }}; }}

        impl Index<Counter> for Counts {{
            type Output = u64;

            fn index(&self, counter: Counter) -> &u64 {{ match counter {{ {places} }} }}
        }}

        impl IndexMut<Counter> for Counts {{
            fn index_mut(&mut self, counter: Counter) -> &mut u64 {{ match counter {{ {mutable_places} }} }}
        }}"
    )
}

fn rust_trait(counters: &[Counter<'_>]) -> String {
    let methods = each(
        with_methods(counters),
        "/// MEANING\n#[inline(always)]\nfn NAME() { Self::add(Counter::VARIANT, 1); }\n\n",
    );
    format!(
        "//! The methods that count. `cargo xtask codegen` writes this file: do not edit it.

        use crate::family::Declared;
        use crate::{{Counter, Detail, live}};

        /// An instruction family, as [`family!`](crate::family!) declares it. Its values are the
        /// reasons why specializing can fail.
        pub trait Family: Declared {{
            {methods}
            /// Adds `count` to a counter.
            #[inline(always)]
            fn add(counter: Counter, count: u64) {{ live::add(Self::DECLARATION, counter, count); }}

            /// Counts a failure to specialize, for this reason.
            #[inline(always)]
            fn fail(self) {{ live::fail(Self::DECLARATION, self.index()); }}

            /// Like [`fail`](Self::fail), with a row in the `detailed` table if details are on.
            #[inline(always)]
            fn fail_with(self, detail: impl FnOnce() -> Detail) {{
                self.fail();
                live::note(Self::DECLARATION.name, Self::DECLARATION.reasons[self.index()], detail);
            }}
        }}"
    )
}

fn stubs(counters: &[Counter<'_>]) -> String {
    let fields = each(counters, "    NAME: int\n");
    let methods = each(
        with_methods(counters),
        "    def NAME(self, count: int = 1) -> None:\n        \"\"\"MEANING\"\"\"\n",
    );
    format!(
        "# `cargo xtask codegen` writes this file from `counters.txt`: do not edit it.

from typing import NotRequired, TypedDict

class FamilyStats(TypedDict):
{fields}    failure_kinds: dict[str, int]
    detailed: dict[tuple[str, str, str], int]
    sites: NotRequired[dict[tuple[str, str, str, str, int], int]]

class Counting:
{methods}"
    )
}

fn table(counters: &[Counter<'_>]) -> String {
    format!("| counter | what it counts |\n|---|---|\n{}", each(counters, "| `NAME` | MEANING |\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let expected = [Counter { name: "slow_path", meaning: "It was slow." }];
        assert_eq!(
            parse("\u{feff}# Note\r\n\r\n slow_path\t It was slow. \r\n").unwrap(),
            expected
        );
    }

    #[test]
    fn a_bad_line_is_named() {
        for list in ["hit Yes.\nHit Yes.", "hit Yes.\nmiss", "hit Yes.\nhit Again.", "\na__b No."] {
            assert!(parse(list).unwrap_err().to_string().contains("counters.txt:2"), "{list}");
        }
    }

    #[test]
    fn a_new_counter_reaches_every_output() {
        let counters = parse("slow_path It was slow.").unwrap();
        assert!(
            rust_trait(&counters).contains("fn slow_path() { Self::add(Counter::SlowPath, 1); }")
        );
        assert!(stubs(&counters).contains("def slow_path("));
        assert!(table(&counters).contains("| `slow_path` | It was slow. |"));
    }
}
