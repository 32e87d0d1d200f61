//! Reading the fixed-size fields of a bundle, where an early end is a refusal and not an I/O error.

use std::io::{self, ErrorKind, Read};

use crate::error::BundleError;

/// Reads `N` bytes, and fails with `if_short` if the input ends early.
pub(super) fn field<const N: usize>(
    reader: &mut impl Read,
    if_short: BundleError,
) -> io::Result<[u8; N]> {
    let mut field = [0; N];
    fill(reader, &mut field, if_short).map(|()| field)
}

/// `read_exact`, which fails with `if_short` if the input ends early.
pub(super) fn fill(
    reader: &mut impl Read,
    buffer: &mut [u8],
    if_short: BundleError,
) -> io::Result<()> {
    reader.read_exact(buffer).map_err(|cause| match cause.kind() {
        ErrorKind::UnexpectedEof => if_short.into(),
        _ => cause,
    })
}
