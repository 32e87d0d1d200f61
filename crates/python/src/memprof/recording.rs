//! One profiler's counts.

use std::path::PathBuf;

use jitkit_memprof::live::Owner;
use jitkit_memprof::{
    Change, CodeId, CodeMap, Counts, Outside, Process, Profile, RowId, Stack, Suspended,
};
use rustc_hash::FxHashMap;

use super::bytes::books::{Balance, LEVEL};
use super::bytes::meter::Meter;
use super::resident;

/// A generator or a coroutine is known by the address of its frame object, and so is a greenlet.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Call,
    Line(u32),
    Leave,
    Suspend(usize),
    Resume(usize),
    Switch {
        from: usize,
        to: usize,
    },
    /// The recording of that number stops measuring the code.
    Unassign(u64),
}

#[derive(Default)]
pub(super) struct Recording {
    pub(super) id: u64,
    pub(super) map: CodeMap,
    /// For a profiler that reads the resident size instead of counting.
    pub(super) gauge: Option<Gauge>,
    /// Where worker processes leave their profiles.
    pub(super) workers: Option<PathBuf>,
    /// Whose blocks are which line's. A line has several owners if other profilers run too.
    pub(super) owners: Vec<(Owner, RowId)>,
    /// Each row's owner while no other profiler runs.
    pub(super) sole_owners: Vec<Option<Owner>>,
    threads: Vec<Thread>,
    /// The stacks of the greenlets that are waiting in a measured call.
    greenlets: FxHashMap<usize, Stack>,
    /// A generator that dies unseen leaves its entry until the address is used again.
    suspended: FxHashMap<usize, Suspended>,
    outside: Vec<OutsideRow>,
    /// The peak and the timeline of whichever start-to-stop run had the highest peak.
    highest: Option<Process>,
}

#[derive(Clone, Copy)]
pub(super) struct Gauge {
    pub(super) include_children: bool,
}

#[derive(Clone)]
struct Thread {
    meter: &'static Meter,
    stack: Stack,
    /// The gauge at its last event.
    level: u64,
}

#[derive(Clone, Copy)]
struct OutsideRow {
    outside: Outside,
    counts: Counts,
    /// The books' figures when `counts` was last brought up to date.
    seen: Counts,
}

impl Recording {
    pub(super) fn new(id: u64, gauge: Option<Gauge>) -> Self {
        Self { id, gauge, ..Self::default() }
    }

    /// Returns the line that the thread is on afterwards.
    #[inline(always)]
    pub(super) fn handle(
        &mut self,
        meter: &'static Meter,
        change: Change,
        code: CodeId,
        event: Event,
    ) -> Option<RowId> {
        let thread = self.find(meter);
        if let (Event::Line(line), None) = (event, self.gauge) {
            return self.threads[thread].stack.advance(&mut self.map, change, code, line);
        }
        self.handle_any(thread, change, code, event)
    }

    #[inline(never)]
    fn handle_any(
        &mut self,
        thread: usize,
        change: Change,
        code: CodeId,
        event: Event,
    ) -> Option<RowId> {
        match self.gauge {
            None => self.threads[thread].stack.account(change),
            Some(gauge) if self.map.contains(code) || matches!(event, Event::Switch { .. }) => {
                self.threads[thread].read(gauge);
            }
            Some(_) => {}
        }
        let (stack, map) = (&mut self.threads[thread].stack, &mut self.map);
        match event {
            Event::Call => stack.call(map, code),
            Event::Line(line) => stack.line(map, code, line),
            Event::Leave => stack.leave(map, code),
            Event::Suspend(frame) => {
                self.suspended.extend(stack.suspend(map, code).map(|call| (frame, call)));
            }
            Event::Resume(frame) => match self.suspended.remove(&frame) {
                Some(suspended) if suspended.code() == code => stack.resume(map, suspended),
                _ => stack.call(map, code),
            },
            Event::Unassign(id) if id == self.id => {
                stack.leave(map, code);
                map.unassign(code);
            }
            Event::Unassign(_) => {}
            Event::Switch { from, to } => {
                let left = std::mem::replace(stack, self.greenlets.remove(&to).unwrap_or_default());
                self.greenlets.extend((!left.is_empty()).then_some((from, left)));
            }
        }
        stack.row()
    }

    /// A thread that is in no measured call has no state, so its place can go to another.
    #[inline(always)]
    fn find(&mut self, meter: &'static Meter) -> usize {
        let found = self.threads.iter().position(|thread| std::ptr::eq(thread.meter, meter));
        found.unwrap_or_else(|| self.admit(meter))
    }

    #[cold]
    fn admit(&mut self, meter: &'static Meter) -> usize {
        self.threads.retain(|thread| !thread.stack.is_empty());
        self.threads.push(Thread { meter, stack: Stack::new(), level: 0 });
        self.threads.len() - 1
    }

    pub(super) fn add_uncounted(&mut self, meter: &'static Meter, bytes: u64) {
        let thread = self.find(meter);
        if let (None, Some(row)) = (self.gauge, self.threads[thread].stack.row()) {
            self.map.rows_mut()[row.0 as usize].uncounted += bytes;
        }
    }

    pub(super) fn start(&mut self, balance: &Balance) {
        if self.outside.is_empty() {
            let row = |(outside, seen)| OutsideRow { outside, counts: Counts::default(), seen };
            self.outside.extend(balance.outside().map(row));
        }
        self.outside.iter_mut().zip(balance.outside()).for_each(|(row, (_, now))| row.seen = now);
    }

    /// Copies from the books what is alive now; and what was alive at the peak, if it is the highest.
    pub(super) fn settle(&mut self, balance: &Balance) {
        if self.gauge.is_some() {
            return;
        }
        let process = LEVEL.process();
        let is_highest = self.highest.as_ref().is_none_or(|earlier| process.peak >= earlier.peak);
        if is_highest {
            self.highest = Some(process);
        }
        let rows = self.map.rows_mut();
        for row in &mut *rows {
            (row.retained, row.at_peak) = (0, if is_highest { 0 } else { row.at_peak });
        }
        for &(owner, row) in &self.owners {
            let ([now, at_peak], row) = (balance.of(owner), &mut rows[row.0 as usize]);
            row.retained += now;
            row.at_peak += if is_highest { at_peak } else { 0 };
        }
        for (OutsideRow { counts, seen, .. }, (_, now)) in
            self.outside.iter_mut().zip(balance.outside())
        {
            counts.allocated += now.allocated.saturating_sub(seen.allocated);
            counts.freed += now.freed.saturating_sub(seen.freed);
            counts.retained = now.retained;
            counts.at_peak = if is_highest { now.at_peak } else { counts.at_peak };
            *seen = now;
        }
    }

    /// Ends the hits that are still running, on every thread.
    pub(super) fn stop(&mut self) {
        for mut thread in self.threads.drain(..).filter(|thread| !thread.stack.is_empty()) {
            match self.gauge {
                None => thread.stack.account(thread.meter.peek()),
                Some(gauge) => thread.read(gauge),
            }
            thread.stack.leave_all(&mut self.map);
        }
        self.greenlets.drain().for_each(|(_, mut stack)| stack.leave_all(&mut self.map));
    }

    /// The books have been cleared.
    pub(super) fn forget_owners(&mut self) {
        self.owners.clear();
        self.sole_owners.clear();
    }

    /// Begins again from nothing, in a forked child.
    pub(super) fn restart(&mut self) {
        (self.threads, self.greenlets) = Default::default();
        self.map.rows_mut().fill(Counts::default());
        (self.outside, self.highest, self.workers) = Default::default();
    }

    /// A stopped copy, which can be turned into a profile after the shared state is unlocked.
    pub(super) fn stopped_copy(&self) -> Self {
        let mut copy = Self {
            map: self.map.clone(),
            gauge: self.gauge,
            workers: self.workers.clone(),
            threads: self.threads.clone(),
            greenlets: self.greenlets.clone(),
            outside: self.outside.clone(),
            highest: self.highest.clone(),
            ..Self::default()
        };
        copy.stop();
        copy
    }

    /// The profile, merged with those that worker processes have left.
    pub(super) fn into_profile(self) -> Profile {
        let mut profile = self.map.profile();
        if let Some(process) = self.highest {
            profile.add_process(process);
            self.outside.iter().for_each(|row| profile.add_outside(row.outside, row.counts));
        }
        let files = self.workers.iter().flat_map(std::fs::read_dir).flatten().flatten();
        for path in files.map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == "json")
                && let Ok(text) = std::fs::read_to_string(path)
                && let Ok(of_worker) = Profile::from_json(&text)
            {
                profile.merge(of_worker);
            }
        }
        profile
    }
}

impl Thread {
    #[cold]
    fn read(&mut self, gauge: Gauge) {
        let level = resident::size(gauge.include_children);
        self.stack.account(Change::between(std::mem::replace(&mut self.level, level), level));
    }
}
