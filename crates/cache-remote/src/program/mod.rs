//! A backend that is a separate program, `jitkit-backend-SCHEME` on the `PATH`.

mod child;
mod message;

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, UnitId};

use self::child::{Child, Failure};
pub use self::message::Message;
use crate::{Deadline, Endpoint, Scheme};

/// The version of the protocol.
pub const VERSION: &str = "1";

/// The name of the program that serves `scheme`.
pub fn name(scheme: &str) -> String {
    format!("jitkit-backend-{scheme}{}", env::consts::EXE_SUFFIX)
}

/// The scheme whose program is in one of the folders of `search_path`, which is as in `PATH`.
/// Relative folders are passed over, since the working directory may be anybody's.
pub fn find(scheme: &str, search_path: &OsStr) -> Option<Scheme> {
    let folders = env::split_paths(search_path).filter(|folder| folder.is_absolute());
    let program = folders.map(|folder| folder.join(name(scheme))).find(|path| path.is_file())?;
    Some(Scheme::new(scheme, move |endpoint| {
        Ok(ProgramBackend {
            program: program.clone(),
            endpoint: endpoint.clone(),
            idle: Mutex::default(),
        })
    }))
}

/// Each request has a process to itself, so an upload never holds up a read.
#[derive(Debug)]
struct ProgramBackend {
    program: PathBuf,
    endpoint: Endpoint,
    idle: Mutex<Vec<Child>>,
}

impl ProgramBackend {
    /// The body of an `ok`, or `None` for `absent`.
    fn request(&self, words: &str, body: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        self.exchange(words, body).map_err(|error| {
            Error::new(error.kind(), format_args!("{}: {error}", self.program.display()))
        })
    }

    fn exchange(&self, words: &str, body: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let deadline = Deadline::start(&self.endpoint);
        loop {
            let idle = self.idle().pop();
            let was_idle = idle.is_some();
            let mut child = idle.map_or_else(|| self.start(&deadline), Ok)?;
            match child.ask(Message::new(words, body), &deadline) {
                Ok(reply) => {
                    let meaning = interpret(reply, words.starts_with("get "))?;
                    self.idle().push(child);
                    return meaning;
                }
                // A program may end while it is idle.
                Err(Failure::Ended(_)) if was_idle => {}
                Err(Failure::Ended(error) | Failure::Other(error)) => return Err(error),
            }
        }
    }

    fn start(&self, deadline: &Deadline) -> Result<Child, Error> {
        let mut child = Child::start(&self.program)
            .map_err(|cause| Error::new(ErrorKind::Io, format_args!("cannot start it: {cause}")))?;
        let access = if self.endpoint.is_read_only() { "read-only" } else { "read-write" };
        let hello = format!("hello {VERSION} {access} {}", self.endpoint.timeout().as_millis());
        // The URL may hold a password, which an argument would show to every user.
        let reply = child.ask(Message::new(&hello, self.endpoint.url()), deadline);
        let reply = reply.map_err(|(Failure::Ended(error) | Failure::Other(error))| error)?;
        match &reply.words[..] {
            [hello, version] if hello == "hello" && version == VERSION => Ok(child),
            [hello, version] if hello == "hello" => {
                let why = format!("it speaks version {version} of the protocol, and not {VERSION}");
                Err(Error::new(ErrorKind::Invalid, why))
            }
            _ => interpret(reply.clone(), false)?.and_then(|_| Err(out_of_place(&reply))),
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Child>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The outer error is a reply that breaks the protocol. The inner error is one that the program
/// reports.
fn interpret(reply: Message, may_be_absent: bool) -> Result<Result<Option<Vec<u8>>, Error>, Error> {
    let kind = match Vec::from_iter(reply.words.iter().map(String::as_str))[..] {
        ["ok"] => return Ok(Ok(Some(reply.body))),
        ["absent"] if may_be_absent => return Ok(Ok(None)),
        ["error", "denied"] => ErrorKind::Denied,
        ["error", "busy"] => ErrorKind::Busy,
        ["error", "too-large"] => ErrorKind::TooLarge,
        ["error", "invalid"] => ErrorKind::Invalid,
        ["error", "unsupported"] => ErrorKind::Unsupported,
        ["error", _] => ErrorKind::Io,
        _ => return Err(out_of_place(&reply)),
    };
    let text = String::from_utf8_lossy(&reply.body[..reply.body.len().min(500)]);
    Ok(Err(Error::new(kind, text.trim())))
}

fn out_of_place(reply: &Message) -> Error {
    let why = format!("its reply is nonsense: {:?} does not answer the request", reply.words[0]);
    Error::new(ErrorKind::Io, why)
}

impl Backend for ProgramBackend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        Ok(self.request(&format!("get {address}"), b"")?.map(Blob::from))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        self.request(&format!("put {address}"), record).map(drop)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        self.request(&format!("remove {address}"), b"").map(drop)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        // A number that every language can hold.
        let limit = limit.min(i32::MAX as usize);
        let lines = self.request(&format!("list {unit} {limit}"), b"")?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&lines).lines().filter_map(Key::from_hex).collect())
    }
}
