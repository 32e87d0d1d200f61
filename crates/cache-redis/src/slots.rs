//! Which node of a cluster has which key.

use std::collections::BTreeMap;

use redis::{FromRedisValue, Value};

use crate::config::ServerAddress;

const SLOT_COUNT: u16 = 16_384;

/// Maps the first slot of each range to its last slot and its primary. Empty for a lone server.
#[derive(Default)]
pub(crate) struct Slots(BTreeMap<u16, (u16, ServerAddress)>);

impl Slots {
    /// Reads the reply to `CLUSTER SLOTS` from the node at `asked`.
    pub(crate) fn parse(ranges: Vec<Vec<Value>>, asked: &ServerAddress) -> Self {
        let range = |fields: Vec<Value>| {
            let mut fields = fields.into_iter();
            let (first, last) = (next(&mut fields)?, next(&mut fields)?);
            let Value::Array(primary) = fields.next()? else { return None };
            let mut primary = primary.into_iter();
            let host: Option<String> = next(&mut primary)?;
            Some((first, (last, node(&host.unwrap_or_default(), next(&mut primary)?, asked))))
        };
        Self(ranges.into_iter().filter_map(range).collect())
    }

    /// Notes the owner of one key's slot, for a user who may not run `CLUSTER SLOTS`.
    pub(crate) fn learn(&mut self, key: &str, owner: ServerAddress) {
        self.0.insert(slot(key), (slot(key), owner));
    }

    pub(crate) fn owner(&self, key: &str) -> Option<&ServerAddress> {
        let slot = (!self.0.is_empty()).then(|| slot(key))?;
        let (_, (last, owner)) = self.0.range(..=slot).next_back()?;
        (slot <= *last).then_some(owner)
    }

    pub(crate) fn primaries(&self) -> Vec<ServerAddress> {
        let mut primaries = Vec::new();
        for (_, primary) in self.0.values() {
            if !primaries.contains(primary) {
                primaries.push(primary.clone());
            }
        }
        primaries
    }
}

/// Where a redirection leads, given its details, such as `3999 10.0.0.2:6381`.
pub(crate) fn redirection(details: &str, asked: &ServerAddress) -> Option<ServerAddress> {
    let (host, port) = details.split_once(' ')?.1.rsplit_once(':')?;
    Some(node(host, port.parse().ok()?, asked))
}

/// A node that names no host means the one by which it was reached.
fn node(host: &str, port: u16, asked: &ServerAddress) -> ServerAddress {
    match asked {
        ServerAddress::Tcp(same, _) if host.is_empty() => ServerAddress::Tcp(same.clone(), port),
        _ => ServerAddress::Tcp(host.trim_matches(['[', ']']).into(), port),
    }
}

fn next<T: FromRedisValue>(values: &mut impl Iterator<Item = Value>) -> Option<T> {
    T::from_redis_value(values.next()?).ok()
}

/// Of a key with a tag in braces, only the tag counts.
fn slot(key: &str) -> u16 {
    let tag = key.split_once('{').and_then(|(_, rest)| Some(rest.split_once('}')?.0));
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    crc16::State::<crc16::XMODEM>::calculate(hashed.as_bytes()) % SLOT_COUNT
}

#[cfg(test)]
mod tests {
    #[test]
    fn slots_are_those_that_redis_gives() {
        assert_eq!(["123456789", "a{123456789}b{c}"].map(super::slot), [0x31c3; 2]);
        assert_ne!(super::slot("{}123456789"), super::slot(""));
    }
}
