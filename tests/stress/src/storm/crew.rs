//! The workers of a storm: starting them, killing them, and noticing one that fails or hangs.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::tally::{Fact, Tally};
use crate::group::USERS;
use crate::sandbox::Sandbox;

const PROCESSES: usize = 8;
/// The operations of a worker that is not killed.
const LIFE: usize = 600;

/// A worker's place in the crew, and its report. An empty one means that its output has ended.
type Report = (usize, Vec<u8>);

pub(super) struct Crew<'a> {
    sandbox: &'a Sandbox,
    rng: Rng,
    patience: Duration,
    lives: Vec<Life>,
    sender: Sender<Report>,
    reports: Receiver<Report>,
}

struct Life {
    process: Child,
    last_heard: Instant,
    /// Only progress brings a kill nearer, so a kill cannot hide a hang.
    operations_until_kill: usize,
    is_killed: bool,
}

impl<'a> Crew<'a> {
    pub(super) fn start(sandbox: &'a Sandbox, rng: Rng, patience: Duration) -> Result<Self> {
        let (sender, reports) = mpsc::channel();
        let mut crew = Self { sandbox, rng, patience, lives: Vec::new(), sender, reports };
        for place in 0..PROCESSES {
            let life = crew.spawn(place)?;
            crew.lives.push(life);
        }
        Ok(crew)
    }

    /// Takes one report, kills who is due, and replaces who has ended.
    pub(super) fn supervise(&mut self, tally: &mut Tally) -> Result<()> {
        if let Some(place) = self.listen(tally)? {
            self.lives[place] = self.spawn(place)?;
        }
        Ok(())
    }

    /// Kills them all, so that `gc` has something to sweep, and waits for their forked children too.
    pub(super) fn dismiss(mut self, tally: &mut Tally) -> Result<()> {
        self.lives.iter_mut().try_for_each(Life::kill)?;
        let mut left = PROCESSES;
        while left > 0 {
            left -= usize::from(self.listen(tally)?.is_some());
        }
        Ok(())
    }

    /// Returns the place of a worker that has ended.
    fn listen(&mut self, tally: &mut Tally) -> Result<Option<usize>> {
        let report = self.reports.recv_timeout(self.patience);
        let is_alive = |life: &Life| life.is_killed || life.last_heard.elapsed() < self.patience;
        ensure!(
            report.is_ok() && self.lives.iter().all(is_alive),
            "a worker hangs: it has made no progress for {:?}",
            self.patience
        );
        // Not on its own report, after which a worker is always between two operations.
        for life in self.lives.iter_mut().filter(|it| it.operations_until_kill == 0) {
            life.kill()?;
        }

        let (place, facts) = report?;
        let life = &mut self.lives[place];
        if !facts.is_empty() {
            let operations = facts.iter().filter(|&&it| it == Fact::Operation as u8).count();
            life.operations_until_kill = life.operations_until_kill.saturating_sub(operations);
            life.last_heard = Instant::now();
            tally.note_report(&facts);
            return Ok(None);
        }
        let status = life.process.wait()?;
        match life.is_killed && status.signal() == Some(libc::SIGKILL) {
            true => tally.note(Fact::Kill),
            false => ensure!(status.success(), "a worker ended with {status}"),
        }
        Ok(Some(place))
    }

    fn spawn(&mut self, place: usize) -> Result<Life> {
        let part = format!("worker --seed={} --operations={LIFE}", self.rng.u64(..));
        let mut command = self.sandbox.child(&part)?;
        command.args(self.sandbox.is_shared.then(|| format!("--user={}", USERS[place % 2])));
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let (mut output, sender) = (process.stdout.take().expect("a pipe"), self.sender.clone());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            loop {
                let len = output.read(&mut buffer).expect("a pipe");
                if sender.send((place, buffer[..len].into())).is_err() || len == 0 {
                    return;
                }
            }
        });
        // A third of them live to exit by themselves.
        let operations_until_kill = self.rng.usize(1..LIFE * 3 / 2);
        Ok(Life { process, last_heard: Instant::now(), operations_until_kill, is_killed: false })
    }
}

impl Life {
    fn kill(&mut self) -> Result<()> {
        self.is_killed = true;
        Ok(self.process.kill()?)
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
