//! A manifest with its trailer mended, beside real entries. Whatever it says, the code is right.

use jitkit_cache::inspect;

use super::toy::{self, Toy, base_key};
use crate::forge::{self, Kind};

pub(super) fn run(input: &[u8]) -> bool {
    let (payload, metadata) = forge::parts(input);
    let manifest = forge::record(Kind::Manifest, payload, metadata);
    let backend = toy::compiled([1, 2]);
    let own = toy::verify(&toy::record(&backend, base_key())).expect("a manifest");

    let backend = toy::with_base_record(backend, &manifest);
    let was_loaded = !Toy { rate: 1 }.get(&backend);
    assert!(Toy { rate: 3 }.get(&backend), "it was never compiled");
    assert!(!Toy { rate: 3 }.get(&backend), "the manifest does not heal");

    let Some(theirs) = toy::verify(&manifest) else { return false };
    for (newer, older) in [(&theirs, &own), (&own, &theirs)] {
        if let Some(merged) = inspect::merge_manifests(newer, older) {
            assert!(toy::verify(&merged).is_some(), "a merge gives a damaged manifest");
        }
    }
    was_loaded
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    [1..=1, 0..=4].map(|rates| toy::record(&toy::compiled(rates), base_key())).into()
}
