//! The options of a remote's URL: `?NAME=VALUE&…`.

use std::collections::BTreeMap;

use jitkit_cache_core::{Error, ErrorKind};
use percent_encoding::percent_decode_str;

/// The advice for a URL that cannot be parsed, which its password is the usual cause of.
pub const ESCAPE_ADVICE: &str =
    "in a password, write `/`, `?`, `#`, `@` and `%` as %2F, %3F, %23, %40 and %25";

/// Reads `query`, the part of a URL after its `?`, into each option's name and decoded value.
///
/// `%26` is `&`, and `+` is itself. Of an option that is given twice, the last value counts.
///
/// ```
/// let options = jitkit_cache_remote::parse_options("prefix=a%26b", &["prefix", "ttl"])?;
/// assert_eq!((&*options["prefix"], options.get("ttl")), ("a&b", None));
/// # Ok::<_, jitkit_cache_core::Error>(())
/// ```
///
/// # Errors
///
/// If an option is not `known`, or has no value. The error repeats no value, which may be a secret.
pub fn parse_options<'a>(
    query: &str,
    known: &[&'a str],
) -> Result<BTreeMap<&'a str, String>, Error> {
    let parse = |option: &str| {
        let (name, value) = option.split_once('=').ok_or_else(|| {
            Error::new(ErrorKind::Invalid, "an option needs a value, as in `?NAME=VALUE`")
        })?;
        let name = known.iter().find(|&&known| known == name).ok_or_else(|| {
            let why = format!("`{name}` is no option: use `{}`", known.join("` or `"));
            Error::new(ErrorKind::Invalid, why)
        })?;
        Ok((*name, percent_decode_str(value).decode_utf8_lossy().into_owned()))
    };
    query.split('&').filter(|option| !option.is_empty()).map(parse).collect()
}
