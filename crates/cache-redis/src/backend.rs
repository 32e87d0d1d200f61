//! Records as Redis strings, each under `PREFIX` + `unit/key`.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Instant;

use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, UnitId};
use jitkit_cache_remote::{Deadline, Endpoint};
use redis::Pipeline;

use crate::MAX_VALUE_LEN;
use crate::client::Client;
use crate::config::Config;

/// How many keys the server looks at in one step of a listing, while its other clients wait.
const SCAN_STEP: usize = 1_000;
/// So much of a request may still be in the system's buffers when its last write returns.
const MAX_IN_FLIGHT: u64 = 4 << 20;

/// A database of a Redis server. Every request keeps to the endpoint's timeouts.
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
        Ok(Self { endpoint: endpoint.clone(), client: Client::new(config)? })
    }

    fn name(&self, address: Address<'_>) -> String {
        format!("{}{address}", self.client.config().prefix)
    }

    fn ttl_in_ms(&self) -> Option<u64> {
        self.client.config().ttl.map(|ttl| ttl.as_millis() as u64)
    }

    fn deadline(&self) -> Deadline {
        Deadline::start(&self.endpoint).with_max_in_flight(MAX_IN_FLIGHT)
    }

    fn change(&self, commands: &Pipeline) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        self.client.query(commands, &self.deadline())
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
        Ok(self.client.query::<Option<Vec<u8>>>(&commands, &self.deadline())?.map(Blob::from))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        if record.len() > MAX_VALUE_LEN {
            let why = format!("{} bytes are more than Redis's limit of 512 MiB", record.len());
            return Err(Error::new(ErrorKind::TooLarge, why));
        }
        let expiry = self.ttl_in_ms().map(|ttl| ("PX", ttl));
        self.change(redis::pipe().cmd("SET").arg(self.name(address)).arg(record).arg(expiry))
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.change(redis::pipe().cmd("DEL").arg(self.name(address)))
    }

    /// Scans the database, for one timeout at most. An index would be quicker, but it would outlive
    /// the records that the server evicts, and no load or save needs a remote's listing.
    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let folder = format!("{}{unit}/", self.client.config().prefix);
        let pattern: String = folder.chars().flat_map(|c| ['\\', c]).chain(['*']).collect();
        let key_of =
            |name: &Vec<u8>| Key::from_hex(str::from_utf8(name).ok()?.strip_prefix(&folder)?);

        // A set, since a scan may meet a key twice.
        let (started, mut cursor, mut keys) = (Instant::now(), 0, BTreeSet::new());
        let deadline = self.deadline();
        while keys.len() < limit {
            if started.elapsed() >= self.endpoint.timeout() {
                let why = "the database is too large to list in time: give the cache its own";
                return Err(Error::new(ErrorKind::TooLarge, why));
            }
            let mut scan = redis::pipe();
            scan.cmd("SCAN").arg(cursor).arg(("MATCH", &pattern)).arg(("COUNT", SCAN_STEP));
            let (next, names): (u64, Vec<Vec<u8>>) = self.client.query(&scan, &deadline)?;
            keys.extend(names.iter().filter_map(key_of));
            match next {
                0 => break,
                next => cursor = next,
            }
        }
        Ok(keys.into_iter().take(limit).collect())
    }
}

impl fmt::Debug for RedisBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RedisBackend({})", self.endpoint)
    }
}
