//! Machines that share through a remote that fails, lies and forgets; and bundles that are spoilt.
//!
//! No machine may get wrong code. Once the trouble is over, the remote must get all that was
//! compiled: first what it refused, which is marked, and by a push even what it lost.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use anyhow::{Result, ensure};
use fastrand::Rng;
use jitkit_cache::{
    Address, Backend, Blob, Error, ErrorKind, Key, Keyring, MemoryBackend, Scheme, Settings,
    UnitId, finish_uploads,
};
use jitkit_cache_admin::{Admin, Filter, ImportOptions, VerifyOptions};
use tempfile::TempDir;

use crate::Options;
use crate::compiler::{Compiler, Job};

/// How many jobs a process does before the next one starts.
const JOBS_PER_RUN: usize = 25;

/// A remote at which one request in eight goes wrong, while it is troubled.
#[derive(Debug)]
struct Server {
    records: MemoryBackend,
    rng: Mutex<Rng>,
    is_troubled: AtomicBool,
    /// Whether its trouble includes saying that a write worked when it has not.
    loses_writes: bool,
    /// The answer to an earlier read, to give in place of a later one.
    earlier: Mutex<Vec<u8>>,
}

impl Server {
    /// A generator for the details, if this request is to go wrong without an error.
    fn trouble(&self) -> Result<Option<Rng>, Error> {
        let mut rng = self.rng.lock().expect("no panic").fork();
        let kinds = [ErrorKind::Io, ErrorKind::Busy, ErrorKind::Denied];
        match rng.u8(..16) {
            _ if !self.is_troubled.load(SeqCst) => Ok(None),
            0 => Err(Error::new(kinds[rng.usize(..kinds.len())], "injected")),
            1 => Ok(Some(rng)),
            _ => Ok(None),
        }
    }
}

impl Backend for Server {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let trouble = self.trouble()?;
        let Some(mut record) = self.records.get(address)?.map(|it| it.to_vec()) else {
            return Ok(None);
        };
        let earlier =
            std::mem::replace(&mut *self.earlier.lock().expect("no panic"), record.clone());
        // An upload that reads a spoilt manifest starts a new one, which loses the others' sets.
        if let Some(mut rng) = trouble.filter(|_| self.loses_writes) {
            if rng.bool() { record = earlier } else { spoil(&mut record, &mut rng) }
        }
        Ok(Some(record.into()))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        let mut record = record.to_vec();
        if let Some(mut rng) = self.trouble()? {
            spoil(&mut record, &mut rng);
            self.records.put(address, &record)?;
            return if self.loses_writes { Ok(()) } else { Err(Error::new(ErrorKind::Io, "torn")) };
        }
        self.records.put(address, &record)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.records.remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.records.list(unit, limit)
    }
}

/// Flips a bit, cuts off the end, or takes a piece out.
fn spoil(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let Some(at) = (!bytes.is_empty()).then(|| rng.usize(..bytes.len())) else { return };
    match rng.u8(..3) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => bytes.truncate(at),
        _ => drop(bytes.drain(at..rng.usize(at + 1..=bytes.len()))),
    }
}

fn secret() -> Keyring {
    Keyring::ed25519([1; 32])
}

/// A machine with an empty folder. Each store that is opened on it stands for a new process.
fn machine(keyring: Keyring, server: Option<&Arc<Server>>) -> Result<(TempDir, Settings)> {
    let folder = TempDir::new()?;
    let quiet = Settings::from_vars(|name| (name == "JITKIT_LOG").then(|| "off".into()))?;
    let mut settings = quiet.dir(folder.path()).keyring(keyring);
    if let Some(server) = server.cloned() {
        let scheme = Scheme::new("stress", move |_| Ok(server.clone()));
        settings = settings.scheme(scheme).remote("stress://").fetch_ahead(true);
    }
    Ok((folder, settings))
}

fn reader(server: Option<&Arc<Server>>) -> Result<(TempDir, Settings)> {
    machine(secret().public().expect("an Ed25519 key"), server)
}

pub(crate) fn run(options: Options) -> Result<()> {
    let mut rng = Rng::with_seed(options.seed);
    for loses_writes in [false, true] {
        through_a_remote(loses_writes, &mut rng, options)?;
    }
    through_bundles(&mut rng, options)
}

fn through_a_remote(loses_writes: bool, rng: &mut Rng, options: Options) -> Result<()> {
    let (records, earlier) = Default::default();
    let is_troubled = true.into();
    let server =
        Arc::new(Server { records, rng: rng.fork().into(), is_troubled, loses_writes, earlier });
    let (_folder, writer) = machine(secret(), Some(&server))?;
    let runs = (options.operations as usize / JOBS_PER_RUN / 20).max(1);
    let mut compiled = Vec::new();
    for _ in 0..runs {
        let jobs = Vec::from_iter((0..JOBS_PER_RUN).map(|_| Job::random(rng)));
        let (_folder, reader) = reader(Some(&server))?;
        thread::scope(|scope| {
            for settings in [&writer, &reader] {
                let (compiler, jobs) = (Compiler::open(settings, options.plant), &jobs);
                scope.spawn(move || jobs.iter().for_each(|&job| _ = compiler.get(job, || ())));
            }
        });
        jitkit_cache::finish();
        ensure!(finish_uploads(options.patience) == 0, "an upload hangs");
        compiled.extend(jobs);
    }

    server.is_troubled.store(false, SeqCst);
    if loses_writes {
        let pushed = Admin::new(&writer)?.push(&Filter::new())?;
        ensure!(pushed.missing == 0, "the push leaves entries missing: {pushed:?}");
    } else {
        // A failed read or a torn write of a manifest costs its older sets too, which only a push
        // restores.
        compiled.retain(|job| !job.uses_rate());
        drop(writer.open()?);
        ensure!(finish_uploads(options.patience) == 0, "an upload hangs");
    }
    ensure!(Admin::new(&writer)?.status().unsent == 0, "entries stay marked");
    let (_folder, reader) = reader(Some(&server))?;
    let compiler = Compiler::open(&reader, None);
    let lost = compiled.iter().find(|&&job| !compiler.load(job));
    ensure!(lost.is_none(), "{lost:?} never reached the remote");
    println!("{runs} runs shared {} jobs through a troubled remote.", compiled.len());
    Ok(())
}

/// Fails once it has taken so many bytes.
struct FullDisk(usize);

impl Write for FullDisk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn through_bundles(rng: &mut Rng, options: Options) -> Result<()> {
    let (folder, builder) = machine(secret(), None)?;
    let jobs = Vec::from_iter((0..JOBS_PER_RUN).map(|_| Job::random(rng)));
    let compiler = Compiler::open(&builder, options.plant);
    jobs.iter().for_each(|&job| compiler.save(job));
    let (builder, mut bundle) = (Admin::new(&builder)?, Vec::new());
    builder.export(&mut bundle, &Filter::new())?;

    let (_folder, settings) = reader(None)?;
    let (admin, path) = (Admin::new(&settings)?, folder.path().join("bundle"));
    let rounds = options.operations / 50;
    for _ in 0..rounds {
        let exported = builder.export(FullDisk(rng.usize(..bundle.len())), &Filter::new());
        ensure!(exported.is_err(), "an export to a full disk succeeds");
        let mut spoilt = bundle.clone();
        spoil(&mut spoilt, rng);
        fs::write(&path, spoilt)?;
        ensure!(admin.import(&path, ImportOptions::new()).is_err(), "a spoilt bundle is imported");
        ensure!(admin.status().contents.bytes == 0, "a refused bundle has left records");
    }
    fs::write(&path, bundle)?;
    admin.import(&path, ImportOptions::new())?;
    ensure!(admin.verify(VerifyOptions::new())?.damaged.is_empty(), "an import is damaged");
    let compiler = Compiler::open(&settings, None);
    ensure!(jobs.iter().all(|&job| compiler.load(job)), "an imported entry is a miss");
    println!("{rounds} spoilt bundles were refused, and as many exports failed cleanly.");
    Ok(())
}
