//! Records as Redis strings, each under `PREFIX` + `unit/key`.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Instant;

use bytesize::ByteSize;
use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, UnitId};
use jitkit_cache_remote::{Deadline, Endpoint};

use crate::MAX_VALUE_LEN;
use crate::client::Client;
use crate::config::{Config, ServerAddress};

/// How many keys the server looks at in one step of a listing, while its other clients wait.
const SCAN_STEP: usize = 1_000;
/// So much of a request may still be in the system's buffers when its last write returns.
const MAX_IN_FLIGHT: u64 = 4 << 20;

/// A server makes room for a value by evicting others, and evicts them all for one that it cannot
/// hold. So a record may take this fraction of its `maxmemory`.
const SHARE_OF_MEMORY: u64 = 4;
/// The limit if this user may not ask for `maxmemory`.
const LIMIT_IF_UNKNOWN: u64 = 8 << 20;
/// A record up to this size is uploaded without asking for `maxmemory`.
const ALWAYS_FITS: u64 = 256 << 10;

/// A database of a Redis server, or a cluster. Every request keeps to the endpoint's timeouts.
pub struct RedisBackend {
    endpoint: Endpoint,
    client: Client,
}

impl RedisBackend {
    /// Checks the URL. Nothing is read and no connection is made until the first request.
    ///
    /// # Errors
    ///
    /// If the URL is malformed, or has an unknown option.
    pub fn open(endpoint: &Endpoint) -> Result<Self, Error> {
        let config =
            Config::parse(endpoint.url()).map_err(|why| Error::new(ErrorKind::Invalid, why))?;
        Ok(Self { endpoint: endpoint.clone(), client: Client::new(config) })
    }

    fn name(&self, address: Address<'_>) -> String {
        format!("{}{address}", self.client.config.prefix)
    }

    fn ttl_in_ms(&self) -> Option<u64> {
        self.client.config.ttl.map(|ttl| ttl.as_millis() as u64)
    }

    fn deadline(&self) -> Deadline {
        Deadline::start(&self.endpoint).with_max_in_flight(MAX_IN_FLIGHT)
    }

    /// Refuses a record that would push too many others out of the server that is to hold it.
    fn check_fits(&self, name: &str, len: u64) -> Result<(), Error> {
        let (limit, reason) = match self.client.config.max_record {
            _ if len > MAX_VALUE_LEN as u64 => (MAX_VALUE_LEN as u64, "Redis's limit of 512 MiB"),
            Some(limit) => (limit, "the URL's `max_record`"),
            None if len <= ALWAYS_FITS => return Ok(()),
            None => match self.max_memory(name)? {
                Some(0) => return Ok(()),
                Some(all) => (all / SHARE_OF_MEMORY, "a quarter of the server's `maxmemory`"),
                None => (LIMIT_IF_UNKNOWN, "the limit for a user who may not ask for `INFO`"),
            },
        };
        if len <= limit {
            return Ok(());
        }
        let why = format!("{} are more than {}, {reason}", ByteSize(len), ByteSize(limit));
        Err(Error::new(ErrorKind::TooLarge, why))
    }

    /// The `maxmemory` of the server that has the key `name`. Zero means no limit.
    fn max_memory(&self, name: &str) -> Result<Option<u64>, Error> {
        let mut ask = redis::pipe();
        ask.cmd("INFO").arg("memory");
        let info: String = match self.client.query(name, &ask, &self.deadline()) {
            // Hosted services may hide the command, too.
            Err(refusal) if refusal.code() == Some("NOPERM") || refusal.is_unknown_command() => {
                return Ok(None);
            }
            info => info?,
        };
        Ok(info.lines().find_map(|line| line.strip_prefix("maxmemory:")?.trim().parse().ok()))
    }

    /// Adds the unit's keys on one server to `keys`, until those are `limit`.
    fn scan(
        &self,
        server: &ServerAddress,
        folder: &str,
        limit: usize,
        keys: &mut BTreeSet<Key>,
    ) -> Result<(), Error> {
        let pattern: String = folder.chars().flat_map(|c| ['\\', c]).chain(['*']).collect();
        let key_of =
            |name: &Vec<u8>| Key::from_hex(str::from_utf8(name).ok()?.strip_prefix(folder)?);
        let (started, deadline, mut cursor) = (Instant::now(), self.deadline(), 0);
        while keys.len() < limit {
            if started.elapsed() >= self.endpoint.timeout() {
                let why = "the database is too large to list in time: give the cache its own";
                return Err(Error::new(ErrorKind::TooLarge, why));
            }
            let mut scan = redis::pipe();
            scan.cmd("SCAN").arg(cursor).arg(("MATCH", &pattern)).arg(("COUNT", SCAN_STEP));
            let (next, names): (u64, Vec<Vec<u8>>) =
                self.client.query_at(server, &scan, &deadline)?;
            keys.extend(names.iter().filter_map(key_of));
            match next {
                0 => break,
                next => cursor = next,
            }
        }
        Ok(())
    }
}

impl Backend for RedisBackend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let (name, mut commands) = (self.name(address), redis::pipe());
        commands.cmd("GET").arg(&name);
        // Not `GETEX`, which a replica, or a user who may only read, would be refused as a whole.
        if let Some(ttl) = self.ttl_in_ms().filter(|_| !self.endpoint.is_read_only()) {
            commands.cmd("PEXPIRE").arg(&name).arg(ttl);
        }
        Ok(self
            .client
            .query::<Option<Vec<u8>>>(&name, &commands, &self.deadline())?
            .map(Blob::from))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let (name, mut set) = (self.name(address), redis::pipe());
        self.check_fits(&name, record.len() as u64)?;
        set.cmd("SET").arg(&name).arg(record).arg(self.ttl_in_ms().map(|ttl| ("PX", ttl)));
        Ok(self.client.query(&name, &set, &self.deadline())?)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let name = self.name(address);
        Ok(self.client.query(&name, redis::pipe().cmd("DEL").arg(&name), &self.deadline())?)
    }

    /// Scans the database, for one timeout at most. An index would be quicker, but it would outlive
    /// the records that the server evicts, and no load or save needs a remote's listing.
    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let folder = format!("{}{unit}/", self.client.config.prefix);
        // A set, since a scan may meet a key twice.
        let mut keys = BTreeSet::new();
        for server in self.client.primaries(&self.deadline())? {
            self.scan(&server, &folder, limit, &mut keys)?;
        }
        Ok(keys.into_iter().take(limit).collect())
    }
}

impl fmt::Debug for RedisBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RedisBackend({})", self.endpoint)
    }
}
