//! Bytes, in the unit that suits them.

use std::fmt;

const MAX_PRECISION: usize = 12;

/// A number of bytes, printed as a [`Report`](crate::Report) prints it, for a host that lays out a report of its
/// own. It takes `{:+}`, and a precision of up to 12 digits, which is 1 by default.
///
/// ```
/// # use jitkit_memprof::Size;
/// assert_eq!(format!("{} {:+.2} {:+}", Size(1057), Size(64 << 20), Size(0)), "1.0 KiB +64.00 MiB 0");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub i128);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let Some(bits) = self.0.unsigned_abs().checked_ilog2() else { return f.write_str("0") };
        let power = (bits as usize / 10).min(UNITS.len() - 1);
        let digits = if power == 0 { 0 } else { f.precision().unwrap_or(1).min(MAX_PRECISION) };
        let sign = if f.sign_plus() && self.0 > 0 { "+" } else { "" };
        let amount = self.0 as f64 / (1u64 << (10 * power)) as f64;
        write!(f, "{sign}{amount:.digits$} {}", UNITS[power])
    }
}
