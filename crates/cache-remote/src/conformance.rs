//! The conformance suite for a remote: the rules of every backend, and its timeouts and read-only
//! mode.

use std::sync::Arc;
use std::time::Duration;

use jitkit_cache_core::conformance::RULES;
use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, UnitId};

use crate::link::probe_address;
use crate::{Endpoint, Scheme, run_within};

/// How long a backend may take to notice that its time is up, on a busy machine.
const GRACE: Duration = Duration::from_secs(2);
/// The largest record that the rules read.
const LARGEST: u64 = 7 << 20;

/// What became of one rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The rule, such as "a put replaces".
    pub rule: &'static str,
    /// How the backend breaks it. The kind `Unsupported` means that the rule does not apply.
    pub result: Result<(), Error>,
}

type Check = Box<dyn Fn(&Scheme, &Endpoint) -> Result<(), Error>>;

/// Checks each rule in turn. If the remote does not answer at all, only the first rule is reported.
pub(crate) fn verdicts(scheme: Scheme, endpoint: Endpoint) -> impl Iterator<Item = Verdict> {
    const ANSWERS: &str = "it answers";
    let mut checks: Vec<(&str, Check)> = vec![(ANSWERS, Box::new(answers))];
    for rule in RULES {
        checks.push((rule.name, Box::new(|scheme, at| rule.check(&writer(scheme, at)?))));
    }
    checks.push(("a request ends when its time is up", Box::new(keeps_to_its_timeout)));
    checks.push(("nothing changes when it is read-only", Box::new(honours_read_only)));
    checks.into_iter().scan(true, move |is_reachable, (rule, check)| {
        let result = is_reachable.then(|| check(&scheme, &endpoint))?;
        *is_reachable = rule != ANSWERS || result.is_ok();
        Some(Verdict { rule, result: result.map_err(|error| endpoint.scrub(&error)) })
    })
}

fn answers(scheme: &Scheme, endpoint: &Endpoint) -> Result<(), Error> {
    match Timed::open(scheme, endpoint)?.get(probe_address("read"))? {
        None => Ok(()),
        Some(_) => Err(Error::new(ErrorKind::Invalid, "a record that was never stored is read")),
    }
}

/// With a timeout of 1 ms, the backend must return within `GRACE`, with an answer or an error.
fn keeps_to_its_timeout(scheme: &Scheme, endpoint: &Endpoint) -> Result<(), Error> {
    let hasty = Timed::open(scheme, &endpoint.clone().with_timeout(Duration::ZERO))?;
    let request = move || Ok(hasty.backend.get(probe_address("read")));
    run_within(GRACE, request).map(drop).map_err(overdue)
}

fn honours_read_only(scheme: &Scheme, endpoint: &Endpoint) -> Result<(), Error> {
    let (writer, address) = (writer(scheme, endpoint)?, probe_address("read-only"));
    let reader = Timed::open(scheme, &endpoint.clone().with_read_only(true))?;
    writer.put(address, b"record")?;
    let is_refused = reader.put(address, b"other").is_err() & reader.remove(address).is_err();
    let read = reader.get(address);
    writer.remove(address)?;
    match (is_refused, read?.as_deref()) {
        (true, Some(b"record")) => Ok(()),
        _ => Err(Error::new(ErrorKind::Invalid, "a put or a removal was not refused")),
    }
}

fn writer(scheme: &Scheme, endpoint: &Endpoint) -> Result<Arc<dyn Backend>, Error> {
    endpoint.check_writable().map_err(|why| Error::new(ErrorKind::Unsupported, why))?;
    Ok(Arc::new(Timed::open(scheme, endpoint)?))
}

fn overdue(error: Error) -> Error {
    Error::new(error.kind(), format_args!("the backend ignores its timeout: {error}"))
}

/// Fails every request that outlasts its timeout, so that a backend that hangs cannot hang the suite.
#[derive(Debug)]
struct Timed {
    backend: Arc<dyn Backend>,
    endpoint: Endpoint,
}

impl Timed {
    fn open(scheme: &Scheme, endpoint: &Endpoint) -> Result<Self, Error> {
        Ok(Self { backend: scheme.open(endpoint)?.into(), endpoint: endpoint.clone() })
    }

    fn within<T: Send + 'static>(
        &self,
        unit: &UnitId,
        request: impl FnOnce(&dyn Backend, &UnitId) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (backend, unit) = (self.backend.clone(), unit.clone());
        let limit = self.endpoint.timeout_for(LARGEST) + GRACE;
        run_within(limit, move || Ok(request(&*backend, &unit))).map_err(overdue)?
    }
}

impl Backend for Timed {
    fn get(&self, Address { unit, key }: Address<'_>) -> Result<Option<Blob>, Error> {
        self.within(unit, move |backend, unit| backend.get(Address { unit, key }))
    }

    fn put(&self, Address { unit, key }: Address<'_>, record: &[u8]) -> Result<(), Error> {
        let record = record.to_vec();
        self.within(unit, move |backend, unit| backend.put(Address { unit, key }, &record))
    }

    fn remove(&self, Address { unit, key }: Address<'_>) -> Result<(), Error> {
        self.within(unit, move |backend, unit| backend.remove(Address { unit, key }))
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.within(unit, move |backend, unit| backend.list(unit, limit))
    }
}
