//! Reading settings from variables. Case, surrounding space and a stray CR make no difference.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use jitkit_cache_core::LOG_TARGET;
use jitkit_cache_remote::parse_duration;
use tracing::level_filters::LevelFilter;

use super::sharing::{KEY_FILE, REMOTE};
use super::{Mode, Settings, SettingsError};
use crate::journal;
use crate::log::Log;

type Vars<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub(super) fn read(vars: Vars<'_>) -> Result<Settings, SettingsError> {
    let mode = parse(vars, "JITKIT_CACHE", "`on`, `off`, `read-only` or `verify`", mode)?
        .unwrap_or_default();
    let mut settings = Settings::new().mode(mode);
    if let Some(path) = value(vars, journal::VARIABLE) {
        settings = settings.observe(move |event| journal::record(path.as_ref(), event));
    }
    match read_rest(settings.clone(), vars) {
        // `JITKIT_CACHE=off` gets a user past any wrong setting, so the error is only kept.
        Err(error) if mode == Mode::Off => Ok(Settings { deferred_error: Some(error), ..settings }),
        read => read,
    }
}

fn read_rest(mut settings: Settings, vars: Vars<'_>) -> Result<Settings, SettingsError> {
    if let Some(folder) = value(vars, "JITKIT_CACHE_DIR") {
        settings = settings.dir(expand_home(folder.as_ref()));
    }
    let sizes = "a size of 4 KiB or more, such as `500M`, `2 GiB` or `1.5gb`";
    if let Some(bytes) = parse(vars, "JITKIT_CACHE_MAX_SIZE", sizes, size)? {
        settings = settings.max_size(bytes);
    }
    settings =
        paths(vars, "JITKIT_CACHE_READ_ONLY").into_iter().fold(settings, Settings::read_only);
    if let Some(shared) = parse(vars, "JITKIT_CACHE_SHARING", "`user` or `group`", sharing)? {
        settings = settings.shared_with_group(shared);
    }
    if let Some(url) = value(vars, REMOTE) {
        let not_text = |_| SettingsError::new(REMOTE, "is not UTF-8; write other bytes as `%FF`");
        settings = settings.remote(url.into_string().map_err(not_text)?);
    }
    if let Some(only) = parse(vars, "JITKIT_CACHE_REMOTE_READ_ONLY", "`on` or `off`", switch)? {
        settings = settings.remote_read_only(only);
    }
    let times = "a time from 1 ms to a day, such as `500ms` or `2s`";
    if let Some(timeout) = parse(vars, "JITKIT_CACHE_REMOTE_TIMEOUT", times, timeout)? {
        settings = settings.remote_timeout(timeout);
    }
    settings = paths(vars, KEY_FILE).into_iter().fold(settings, Settings::key_file);
    let filters = "`off`, `error`, `warn`, `info`, `debug` or `trace`, or a list such as \
                   `warn,jitkit::cache=info`";
    settings.log = Log(parse(vars, "JITKIT_LOG", filters, filter)?.flatten());
    Ok(settings)
}

/// The variable's value, unless it is unset or blank.
fn value(vars: Vars<'_>, variable: &str) -> Option<OsString> {
    let value = vars(variable)?;
    Some(value.to_str().map_or(value.clone(), |text| text.trim().into()))
        .filter(|value| !value.is_empty())
}

/// A list as in `PATH`.
fn paths(vars: Vars<'_>, variable: &str) -> Vec<PathBuf> {
    let list = value(vars, variable).unwrap_or_default();
    let paths = env::split_paths(&list).filter(|path| !path.as_os_str().is_empty());
    paths.map(|path| expand_home(&path)).collect()
}

fn parse<T>(
    vars: Vars<'_>,
    variable: &'static str,
    forms: &'static str,
    parser: fn(&str) -> Option<T>,
) -> Result<Option<T>, SettingsError> {
    let Some(value) = value(vars, variable) else { return Ok(None) };
    let value = value.to_string_lossy();
    match parser(&value.to_ascii_lowercase()) {
        Some(parsed) => Ok(Some(parsed)),
        None => {
            Err(SettingsError::new(variable, format_args!("is {value:?}, but it takes {forms}")))
        }
    }
}

fn mode(text: &str) -> Option<Mode> {
    let plain = switch(text).map(|on| if on { Mode::On } else { Mode::Off });
    plain.or(match text {
        "read-only" => Some(Mode::ReadOnly),
        "verify" => Some(Mode::Verify),
        _ => None,
    })
}

/// A bare number is seconds.
fn timeout(text: &str) -> Option<Duration> {
    let time = parse_duration(text).or_else(|| parse_duration(&format!("{text}s")));
    time.filter(|time| (1..=86_400_000).contains(&time.as_millis()))
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "on" | "1" | "true" | "yes" => Some(true),
        "off" | "0" | "false" | "no" => Some(false),
        _ => None,
    }
}

/// A size under 4 KiB is refused as a typo, such as `500` for `500M`. That includes zero, which
/// means "no limit" to some caches and "no cache" to others.
fn size(text: &str) -> Option<u64> {
    text.parse::<ByteSize>().ok().map(|size| size.as_u64()).filter(|&bytes| bytes >= 4096)
}

fn sharing(text: &str) -> Option<bool> {
    match text {
        "user" => Some(false),
        "group" => Some(true),
        _ => None,
    }
}

/// The level of the most specific directive that covers the cache, if one does.
fn filter(text: &str) -> Option<Option<LevelFilter>> {
    let mut best: Option<(usize, LevelFilter)> = None;
    for directive in text.split(',').map(str::trim).filter(|directive| !directive.is_empty()) {
        let (target, level) = directive.split_once('=').unwrap_or(("", directive));
        let level = Some(level.trim()).filter(|level| !level.is_empty())?.parse().ok()?;
        // A crate's name, `jitkit_cache`, is the other spelling that people try.
        let target = target.trim().replace(['_', '-'], "::");
        if LOG_TARGET.starts_with(&target) && best.is_none_or(|(len, _)| len <= target.len()) {
            best = Some((target.len(), level));
        }
    }
    Some(best.map(|(_, level)| level))
}

/// A shell expands `~`, but a Dockerfile, a unit file or a `.env` file does not.
fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use jitkit_cache_fs::DirOptions;

    use super::*;

    fn with(variable: &str, value: &str) -> Result<Settings, SettingsError> {
        read(&|name| (name == variable).then(|| value.into()))
    }

    #[test]
    fn sizes_read_as_people_write_them() {
        for (text, bytes) in [
            ("500M", 500_000_000),
            ("2 GiB", 2 << 30),
            ("1.5gb", 1_500_000_000),
            (" 64 kib\r", 64 << 10),
            ("10Mi", 10 << 20),
            ("123456", 123_456),
            ("", 5 << 30),
        ] {
            let settings = with("JITKIT_CACHE_MAX_SIZE", text).unwrap();
            assert_eq!(settings.dir_options, DirOptions::new().max_size(bytes), "{text:?}");
        }
    }

    #[test]
    fn a_bad_value_is_an_error_with_the_variable_and_its_forms() {
        let sizes = ["lots", "-1G", "0", "500", "1,5G", "5 parsecs", "G", "1.2.3M", "nan", "inf"];
        let bad = sizes.map(|value| ("JITKIT_CACHE_MAX_SIZE", value, "`2 GiB`"));
        for (variable, value, form) in bad.into_iter().chain([
            ("JITKIT_CACHE", "maybe", "`off`"),
            ("JITKIT_CACHE_SHARING", "world", "`group`"),
            ("JITKIT_CACHE_REMOTE_TIMEOUT", "0", "`500ms`"),
            ("JITKIT_CACHE_REMOTE_READ_ONLY", "maybe", "`on`"),
            ("JITKIT_LOG", "inof", "`info`"),
            ("JITKIT_LOG", "jitkit=", "`info`"),
        ]) {
            let error = with(variable, value).expect_err(value);
            assert_eq!(error.variable(), variable);
            let message = error.to_string();
            assert!([variable, value, form].iter().all(|part| message.contains(part)), "{message}");
        }
    }

    #[test]
    fn a_cache_that_is_off_needs_no_other_setting_to_be_right() {
        for wrong in
            ["JITKIT_CACHE_MAX_SIZE", "JITKIT_CACHE_SHARING", "JITKIT_LOG", REMOTE, KEY_FILE]
        {
            let vars = |name: &str| match name {
                "JITKIT_CACHE" => Some("off".into()),
                _ => (name == wrong).then(|| "nonsense".into()),
            };
            let settings = read(&vars).unwrap();
            assert!(!settings.open().unwrap().is_active());
            assert_eq!(settings.in_force().unwrap_err().variable(), wrong);
            assert_eq!(settings.mode(Mode::On).check().unwrap_err().variable(), wrong);
        }
    }

    #[test]
    fn the_most_specific_log_directive_wins() {
        for (text, level) in [
            ("INFO", Some(LevelFilter::INFO)),
            ("jitkit=debug,warn", Some(LevelFilter::DEBUG)),
            ("off, jitkit::cache=info, jitkit=error", Some(LevelFilter::INFO)),
            ("jitkit_cache=info", Some(LevelFilter::INFO)),
            ("other=trace", None),
        ] {
            assert_eq!(with("JITKIT_LOG", text).unwrap().log.0, level, "{text}");
        }
    }

    #[test]
    fn switches_ignore_case() {
        let modes = ["Off", "ON", "Read-Only", "Verify\r"]
            .map(|text| with("JITKIT_CACHE", text).unwrap().mode);
        assert_eq!(modes, [Mode::Off, Mode::On, Mode::ReadOnly, Mode::Verify]);
    }

    #[test]
    fn timeouts_read_as_people_write_them() {
        for (text, millis) in
            [("500ms", 500), ("2", 2000), ("0.5", 500), ("1.5 S", 1500), ("1m", 60_000)]
        {
            let timeout = with("JITKIT_CACHE_REMOTE_TIMEOUT", text).unwrap().sharing.timeout;
            assert_eq!(timeout, Some(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn folders_may_start_with_a_tilde_and_lists_may_have_gaps() {
        let home = env::home_dir().unwrap();
        assert_eq!(with("JITKIT_CACHE_DIR", "~/c").unwrap().dir, Some(home.join("c")));
        assert_eq!(with("JITKIT_CACHE_DIR", "~c").unwrap().dir, Some("~c".into()));
        let list = env::join_paths(["a", "", "~"]).unwrap();
        let settings = with("JITKIT_CACHE_READ_ONLY", list.to_str().unwrap()).unwrap();
        assert_eq!(settings.read_only, [PathBuf::from("a"), home]);
    }
}
