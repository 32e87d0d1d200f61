//! A manifest with its trailer mended, beside real entries. Whatever it says, the code is right.

use jitkit_cache::inspect;

use super::sample::{self, base_key, is_hit};
use crate::forge::{self, Kind};

pub(super) fn run(input: &[u8]) -> bool {
    let (payload, metadata) = forge::parts(input);
    let manifest = forge::record(Kind::Manifest, payload, metadata);
    let backend = sample::compiled([1, 2]);
    let own = sample::verify(&sample::record(&backend, base_key())).expect("a manifest");

    let backend = sample::with_base_record(backend, &manifest);
    let was_loaded = is_hit(&backend, 1);
    assert!(!is_hit(&backend, 3), "it was never compiled");
    assert!(is_hit(&backend, 3), "the manifest does not heal");

    let Some(theirs) = sample::verify(&manifest) else { return false };
    for (newer, older) in [(&theirs, &own), (&own, &theirs)] {
        if let Some(merged) = inspect::merge_manifests(newer, older) {
            assert!(sample::verify(&merged).is_some(), "a merge gives a damaged manifest");
        }
    }
    was_loaded
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    [1..=1, 0..=4].map(|rates| sample::record(&sample::compiled(rates), base_key())).into()
}
