//! The one record that most tests need.

use std::sync::LazyLock;

use jitkit_cache::{Address, Backend, Error, ErrorKind, Inputs, Key, Unit};

static UNIT: LazyLock<Unit> = LazyLock::new(|| Unit::new("tests", "module", "function"));

pub(crate) fn address() -> Address<'static> {
    Address { unit: UNIT.id(), key: Key::new(&UNIT, &Inputs::new()) }
}

pub(crate) fn get(backend: &impl Backend) -> Result<Option<Vec<u8>>, Error> {
    Ok(backend.get(address())?.map(|blob| blob.to_vec()))
}

pub(crate) fn put(backend: &impl Backend, record: &[u8]) -> Result<(), Error> {
    backend.put(address(), record)
}

#[track_caller]
pub(crate) fn assert_round_trip(backend: &impl Backend, record: &[u8]) {
    put(backend, record).unwrap();
    assert!(get(backend).unwrap().as_deref() == Some(record), "the record has changed");
}

/// Returns the error's text.
#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T, Error>, kind: ErrorKind, words: &str) -> String {
    let error = result.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    error.to_string()
}

/// Bytes that do not repeat at any power of two, so that parts cannot swap unnoticed.
pub(crate) fn large(len: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(len / 251 + 1);
    bytes.truncate(len);
    bytes
}
