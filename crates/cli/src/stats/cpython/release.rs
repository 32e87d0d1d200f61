//! How the dumps of CPython's releases differ, after the printers in `Python/specialize.c`.

use std::fmt;

use clap::ValueEnum;

use Release::{V3_11, V3_12, V3_13, V3_14};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(in crate::stats) enum Release {
    #[value(name = "3.11")]
    V3_11,
    #[value(name = "3.12")]
    V3_12,
    #[value(name = "3.13")]
    V3_13,
    #[value(name = "3.14")]
    V3_14,
}

const NUMBERING: Releases = Releases::of(&[V3_11, V3_12]);
const NAMING: Releases = Releases::of(&[V3_13, V3_14]);
const SINCE_3_12: Releases = Releases::of(&[V3_12, V3_13, V3_14]);

/// The opcodes that are marked `specializable`: the family, its number before 3.13, and by whom.
const FAMILIES: &[(&str, &str, Releases)] = &[
    ("binary_op", "122", Releases::ALL),
    ("binary_slice", "26", SINCE_3_12),
    ("binary_subscr", "25", Releases::of(&[V3_11, V3_12, V3_13])),
    ("call", "171", Releases::ALL),
    ("call_kw", "", Releases::of(&[V3_14])),
    ("compare_op", "107", Releases::ALL),
    ("contains_op", "", NAMING),
    ("for_iter", "93", Releases::ALL),
    ("get_iter", "", Releases::of(&[V3_14])),
    ("load_attr", "106", Releases::ALL),
    ("load_global", "116", Releases::ALL),
    ("load_method", "160", Releases::of(&[V3_11])),
    ("load_super_attr", "141", SINCE_3_12),
    ("pop_jump_if_false", "", Releases::of(&[V3_13])),
    ("pop_jump_if_none", "", Releases::of(&[V3_13])),
    ("pop_jump_if_not_none", "", Releases::of(&[V3_13])),
    ("pop_jump_if_true", "", Releases::of(&[V3_13])),
    ("precall", "166", Releases::of(&[V3_11])),
    ("send", "123", SINCE_3_12),
    ("store_attr", "95", Releases::ALL),
    ("store_slice", "27", SINCE_3_12),
    ("store_subscr", "60", Releases::ALL),
    ("to_bool", "", NAMING),
    ("unpack_sequence", "92", Releases::ALL),
];

impl Release {
    /// The key of a whole dump's last line.
    pub(super) fn last_key(self) -> &'static str {
        match self {
            V3_11 => "Object materialize dict (str subclass)",
            V3_12 => "Object method cache dunder misses",
            V3_13 | V3_14 => "Rare event (watched_globals_modification)",
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// A set of releases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Releases(u8);

impl Releases {
    pub(super) const NONE: Self = Self::of(&[]);
    pub(super) const ALL: Self = Self::of(&[V3_11, V3_12, V3_13, V3_14]);

    pub(super) const fn of(releases: &[Release]) -> Self {
        match releases {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u8 | Self::of(rest).0),
        }
    }

    /// Those that write an opcode as `id` is written: as a number, or as a name.
    pub(super) fn spelling(id: &str) -> Self {
        if is_number(id) { NUMBERING } else { NAMING }
    }

    /// Those that mark the opcode `id` as a family.
    pub(super) fn with_family(id: &str) -> Self {
        find_family(id).map_or(Self::NONE, |(_, releases)| releases)
    }

    /// Those that may write a total under `key`.
    pub(super) fn writing_total(key: &[u8]) -> Self {
        match key {
            b"Calls via PyEval_EvalFrame[0]" => SINCE_3_12,
            b"Object interpreter increfs" => Self::of(&[V3_12, V3_13]),
            b"Object interpreter mortal increfs" => Self::of(&[V3_14]),
            _ => Self::ALL,
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Release> {
        Release::value_variants().iter().copied().filter(move |&it| self.0 & 1 << it as u8 != 0)
    }

    /// The name of the family whose opcode is `id`, if it is one in all of these.
    pub(super) fn family(self, id: &str) -> Option<&'static str> {
        let (name, releases) = find_family(id)?;
        (self != Self::NONE && self.and(releases) == self).then_some(name)
    }

    /// The answer that all of these give, if they give one.
    pub(super) fn agreed<T: PartialEq>(self, ask: impl Fn(Release) -> Option<T>) -> Option<T> {
        self.iter().map(ask).reduce(|a, b| if a == b { a } else { None })?
    }
}

pub(super) fn is_number(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_digit())
}

fn find_family(id: &str) -> Option<(&'static str, Releases)> {
    let mut families = FAMILIES.iter();
    let found = families.find(|(name, number, _)| *number == id || name.eq_ignore_ascii_case(id));
    found.map(|&(name, _, releases)| (name, releases))
}
