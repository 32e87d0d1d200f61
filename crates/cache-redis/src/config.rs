//! Parsing a Redis URL. No error here repeats a part of the URL that could be a password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use jitkit_cache_remote::{ESCAPE_ADVICE, parse_duration, parse_options};
use percent_encoding::percent_decode_str;
use url::Host;

const DEFAULT_PORT: u16 = 6379;
const DEFAULT_SENTINEL_PORT: u16 = 26379;
const DEFAULT_PREFIX: &str = "jitkit:";
const LONGEST_TTL: Duration = Duration::from_secs(100 * 365 * 86_400);
const OPTIONS: &[&str] =
    &["prefix", "ttl", "max_record", "ca_file", "db", "sentinel_user", "sentinel_password"];

/// Each scheme, with what its URL names, and whether it uses TLS.
pub(crate) const SCHEMES: [(&str, Form, bool); 10] = [
    ("redis", Form::Servers, false),
    ("rediss", Form::Servers, true),
    ("redis+sentinel", Form::Sentinels, false),
    ("rediss+sentinel", Form::Sentinels, true),
    ("redis+unix", Form::Socket, false),
    ("valkey", Form::Servers, false),
    ("valkeys", Form::Servers, true),
    ("valkey+sentinel", Form::Sentinels, false),
    ("valkeys+sentinel", Form::Sentinels, true),
    ("valkey+unix", Form::Socket, false),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Servers,
    Sentinels,
    Socket,
}

/// Where one server listens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ServerAddress {
    /// A name or an address, without brackets, and a port.
    Tcp(String, u16),
    Socket(PathBuf),
}

/// It is not `Debug`, since it holds the password.
pub(crate) struct Config {
    /// The server, some nodes of a cluster, or the sentinels. There is at least one.
    pub(crate) seeds: Vec<ServerAddress>,
    /// The primary's name, if the seeds are sentinels.
    pub(crate) primary: Option<String>,
    pub(crate) login: Login,
    pub(crate) sentinel_login: Login,
    pub(crate) is_tls: bool,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) prefix: String,
    pub(crate) ttl: Option<Duration>,
    pub(crate) max_record: Option<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct Login {
    /// The arguments of `AUTH`: none, a password, or a user and a password.
    pub(crate) credentials: Vec<Vec<u8>>,
    pub(crate) database: u32,
}

impl Config {
    /// The `url` crate would not do: it takes one host only, and drops an empty password.
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let known = SCHEMES.iter().find(|(name, ..)| name.eq_ignore_ascii_case(scheme));
        let &(_, form, is_tls) = known.ok_or("it does not start with `redis://` or the like")?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if url.contains('#') || path.contains('@') || query.contains('@') {
            return Err(format!("it has a `#`, or an `@` after its host; {ESCAPE_ADVICE}"));
        }
        let (user_info, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let mut options = parse_options(query, OPTIONS).map_err(|cause| cause.to_string())?;

        let path = percent_decode_str(path).decode_utf8_lossy();
        let (seeds, primary, database) = match (form, path.trim_matches('/')) {
            (Form::Servers, database) => (addresses(hosts, DEFAULT_PORT)?, None, database),
            (Form::Sentinels, "") => {
                return Err("it lacks the primary's name, as in `://HOST/mymaster`".into());
            }
            (Form::Sentinels, path) => {
                let (name, database) = path.split_once('/').unwrap_or((path, ""));
                (addresses(hosts, DEFAULT_SENTINEL_PORT)?, Some(name.into()), database)
            }
            (Form::Socket, name) if name.is_empty() || !hosts.is_empty() => {
                return Err(
                    "it takes an absolute path, as in `redis+unix:///run/redis.sock`".into()
                );
            }
            (Form::Socket, _) => (vec![ServerAddress::Socket((&*path).into())], None, ""),
        };
        let database = match options.get("db").map_or(database, String::as_str) {
            "" => 0,
            number => {
                number.parse().map_err(|_| "its path or `db` is no database number, as in `/2`")?
            }
        };
        let sentinel_credentials =
            ["sentinel_user", "sentinel_password"].map(|name| options.remove(name));
        let config = Self {
            seeds,
            primary,
            login: Login { credentials: credentials(user_info), database },
            sentinel_login: Login {
                credentials: sentinel_credentials.into_iter().flatten().map(Vec::from).collect(),
                database: 0,
            },
            is_tls,
            ca_file: options.remove("ca_file").map(PathBuf::from),
            prefix: options.remove("prefix").unwrap_or_else(|| DEFAULT_PREFIX.into()),
            ttl: options.get("ttl").map(|ttl| parse_ttl(ttl)).transpose()?,
            max_record: options.get("max_record").map(|size| parse_size(size)).transpose()?,
        };
        if config.ca_file.is_some() && !config.is_tls {
            return Err("`ca_file` is for TLS: start the URL with `rediss://`".into());
        }
        Ok(config)
    }
}

fn credentials(user_info: &str) -> Vec<Vec<u8>> {
    let parts = match user_info.split_once(':') {
        _ if matches!(user_info, "" | ":") => vec![],
        // A lone word is a password, as it is to redis-cli.
        None => vec![user_info],
        Some(("", password)) => vec![password],
        Some((user, password)) => vec![user, password],
    };
    parts.into_iter().map(|part| percent_decode_str(part).collect()).collect()
}

fn addresses(hosts: &str, default_port: u16) -> Result<Vec<ServerAddress>, String> {
    if hosts.is_empty() {
        return Err("it names no host, as in `redis://localhost`".into());
    }
    let address = |text: &str| {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (text, default_port),
        };
        Some(match Host::parse(host).ok()? {
            Host::Ipv6(address) => ServerAddress::Tcp(address.to_string(), port),
            host => ServerAddress::Tcp(host.to_string(), port),
        })
    };
    let addresses: Option<_> = hosts.split(',').map(address).collect();
    addresses
        .ok_or_else(|| format!("it is no URL, since a host or a port is wrong; {ESCAPE_ADVICE}"))
}

fn parse_ttl(text: &str) -> Result<Duration, &'static str> {
    let ttl =
        parse_duration(text).filter(|ttl| (Duration::from_secs(1)..=LONGEST_TTL).contains(ttl));
    ttl.ok_or("`ttl` takes a time from `1s` to `99y`, such as `30d`")
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let size = text.parse().ok().map(|ByteSize(bytes)| bytes).filter(|&bytes| bytes >= 4096);
    size.ok_or("`max_record` takes a size from `4KiB`, such as `50M`")
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tcp(host: &str, port: u16) -> ServerAddress {
        ServerAddress::Tcp(host.into(), port)
    }

    #[test]
    fn every_part_of_a_url_is_read() {
        let url = "rediss://ann:p%40ss@[::1]:7000,b/3?ttl=2h&prefix=a%26b:&ca_file=/ca+1.pem";
        let config = Config::parse(url).unwrap();
        assert_eq!(config.seeds, [tcp("::1", 7000), tcp("b", 6379)]);
        assert_eq!(config.login.credentials, [&b"ann"[..], b"p@ss"]);
        assert_eq!((&*config.prefix, config.ttl), ("a&b:", Some(Duration::from_secs(7200))));
        assert_eq!((config.ca_file, config.login.database), (Some("/ca+1.pem".into()), 3));
    }

    #[test]
    fn sentinels_and_sockets_have_their_own_forms() {
        let config = Config::parse("VALKEY+sentinel://a,b:1/main/2?sentinel_password=x").unwrap();
        assert_eq!(config.seeds, [tcp("a", 26379), tcp("b", 1)]);
        assert_eq!((config.primary.as_deref(), config.login.database), (Some("main"), 2));
        assert_eq!(config.sentinel_login.credentials, [b"x"]);

        let config = Config::parse("redis+unix://:pw@/run/my%20redis.sock?db=4").unwrap();
        assert_eq!(config.seeds, [ServerAddress::Socket("/run/my redis.sock".into())]);
        assert_eq!((config.login.credentials, config.login.database), (vec![b"pw".into()], 4));
    }

    #[test]
    fn a_password_needs_no_colon_and_a_user_no_password() {
        for url in ["redis://secret@host", "redis://:secret@host"] {
            assert_eq!(Config::parse(url).unwrap().login.credentials, [b"secret"]);
        }
        assert_eq!(Config::parse("redis://ci:@host").unwrap().login.credentials, [&b"ci"[..], b""]);
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, expected) in [
            ("redis://", "no host"),
            ("redis://:secret@host:port", "no URL"),
            ("redis://ann:12?secret=1@host", "%3F"),
            ("redis://ann:12/secret@host", "%2F"),
            ("redis://:secret@host/cache", "database number"),
            ("redis://host?password=secret", "`password` is no option"),
            ("redis://host?ttl", "needs a value"),
            ("redis://host?ttl=0s", "`30d`"),
            ("redis://host?max_record=50", "`50M`"),
            ("redis://host?ca_file=ca.pem", "rediss://"),
            ("redis+sentinel://host", "primary's name"),
            ("redis+unix://run/redis.sock", "absolute path"),
        ] {
            let error = Config::parse(url).err().expect(url);
            assert!(error.contains(expected) && !error.contains("secret"), "{url}: {error}");
        }
    }
}
