//! One thread's measured calls, and the rules that turn its events into counts.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::{Change, CodeId, CodeMap, RowId, TableId};

/// The measured calls that one thread is in.
///
/// Before each event, [`account`](Self::account) for what the thread has allocated since the last.
/// Events of code that is not registered are ignored, and need not be reported: its bytes go to
/// the line that called it.
///
/// Events may be missing. A line of code that was never [called](Self::call) starts a call, and an
/// event of a caller ends the calls above it, so a host can begin anywhere and unwind in silence.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    frames: Vec<Frame>,
    /// The lines that are waiting for a callee, each with the outermost code that is on it. If
    /// recursion runs such a line again, the outer hit will include those bytes, so the inner hit
    /// must not add them.
    waiting: FxHashMap<RowId, CodeId>,
}

#[derive(Clone, Debug)]
struct Frame {
    code: CodeId,
    table: TableId,
    hit: Option<Hit>,
    /// What the call did before this hit.
    earlier: Change,
    /// Since the hit began or was resumed.
    change: Change,
    /// Whether this frame has added its line to [`Stack::waiting`], and so must remove it.
    is_waiting: bool,
}

#[derive(Clone, Copy, Debug)]
struct Hit {
    line: u32,
    row: RowId,
    /// What the hit did before it was suspended, and has been charged for.
    charged: Option<Change>,
}

/// A generator or a coroutine that has left the stack in the middle of a line.
#[derive(Debug)]
pub struct Suspended {
    code: CodeId,
    hit: Option<Hit>,
}

impl Suspended {
    /// The code that was suspended.
    pub fn code(&self) -> CodeId {
        self.code
    }
}

impl Stack {
    /// A thread that is in no measured call.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the thread is in no measured call.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// The innermost measured line that is running: the owner of what the thread allocates now.
    #[inline]
    pub fn row(&self) -> Option<RowId> {
        self.frames.iter().rev().find_map(|frame| Some(frame.hit?.row))
    }

    /// Charges `change` to the line that is running, if there is one.
    #[inline]
    pub fn account(&mut self, change: Change) {
        if let Some(frame) = self.frames.last_mut() {
            frame.change = frame.change.then(change);
        }
    }

    /// `code` was called. Until its first line, bytes go to the caller alone.
    pub fn call(&mut self, map: &CodeMap, code: CodeId) {
        self.push(map, code, None);
    }

    /// `code` is about to run `line`. If it is on that line already, the same hit goes on.
    #[inline]
    pub fn line(&mut self, map: &mut CodeMap, code: CodeId, line: u32) {
        if !self.return_to(map, code) && !self.push(map, code, None) {
            return;
        }
        let Some(frame) = self.frames.last_mut() else { return };
        if frame.hit.is_none_or(|hit| hit.line != line) {
            frame.charge(map, &self.waiting);
            frame.hit = map.row(frame.table, line).map(|row| Hit { line, row, charged: None });
        }
    }

    /// [`account`](Self::account) and [`line`](Self::line) in one, which is quicker for the usual
    /// event: the running call goes on to another line. Returns the new [`row`](Self::row).
    #[inline(always)]
    pub fn advance(
        &mut self,
        map: &mut CodeMap,
        change: Change,
        code: CodeId,
        line: u32,
    ) -> Option<RowId> {
        if let Some(frame) = self.frames.last_mut()
            && let Some(hit @ Hit { charged: None, .. }) = &mut frame.hit
            && frame.code == code
            && hit.line != line
            && frame.change == Change::NONE
            && self.waiting.is_empty()
            && let Some(row) = map.row(frame.table, line)
            && let Some(counts) = map.rows_mut().get_mut(hit.row.0 as usize)
        {
            counts.hits += 1;
            if change != Change::NONE {
                counts.add(change);
                frame.earlier = frame.earlier.then(change);
            }
            (hit.line, hit.row) = (line, row);
            return Some(row);
        }
        self.advance_slowly(map, change, code, line)
    }

    #[inline(never)]
    fn advance_slowly(
        &mut self,
        map: &mut CodeMap,
        change: Change,
        code: CodeId,
        line: u32,
    ) -> Option<RowId> {
        self.account(change);
        self.line(map, code, line);
        self.row()
    }

    /// `code` returned, or an exception left it.
    pub fn leave(&mut self, map: &mut CodeMap, code: CodeId) {
        if self.return_to(map, code) {
            self.pop(map);
        }
    }

    /// `code` yielded. Keep the result with the generator, for [`resume`](Self::resume) on any
    /// thread, so that the line counts one hit and its peak spans both parts.
    pub fn suspend(&mut self, map: &mut CodeMap, code: CodeId) -> Option<Suspended> {
        self.return_to(map, code).then(|| Suspended { code, hit: self.pop(map) })
    }

    /// A generator goes on where it was suspended.
    pub fn resume(&mut self, map: &CodeMap, suspended: Suspended) {
        self.push(map, suspended.code, suspended.hit);
    }

    /// Ends every call, as when measuring stops in the middle of one.
    pub fn leave_all(&mut self, map: &mut CodeMap) {
        while !self.is_empty() {
            self.pop(map);
        }
    }

    /// Makes the innermost call of `code` the running one, if there is such a call.
    #[inline]
    fn return_to(&mut self, map: &mut CodeMap, code: CodeId) -> bool {
        self.frames.last().is_some_and(|frame| frame.code == code) || self.unwind_to(map, code)
    }

    #[cold]
    fn unwind_to(&mut self, map: &mut CodeMap, code: CodeId) -> bool {
        if !map.contains(code) {
            return false;
        }
        let Some(depth) = self.frames.iter().rposition(|it| it.code == code) else { return false };
        while self.frames.len() > depth + 1 {
            self.pop(map);
        }
        true
    }

    fn push(&mut self, map: &CodeMap, code: CodeId, hit: Option<Hit>) -> bool {
        let Some(table) = map.table_of(code) else { return false };
        if let Some(caller) = self.frames.last_mut()
            && let Some(Hit { row, .. }) = caller.hit
            && let Entry::Vacant(entry) = self.waiting.entry(row)
        {
            entry.insert(caller.code);
            caller.is_waiting = true;
        }
        let (earlier, change) = (Change::NONE, Change::NONE);
        self.frames.push(Frame { code, table, hit, earlier, change, is_waiting: false });
        true
    }

    /// Returns the hit that the call was in.
    fn pop(&mut self, map: &mut CodeMap) -> Option<Hit> {
        let mut frame = self.frames.pop()?;
        frame.charge(map, &self.waiting);
        self.account(frame.earlier);
        if let Some(caller) = self.frames.last_mut()
            && let Some(Hit { row, .. }) = caller.hit
            && std::mem::take(&mut caller.is_waiting)
        {
            self.waiting.remove(&row);
        }
        frame.hit
    }
}

impl Frame {
    /// Adds what the hit has done, and has not been charged for, to its line.
    #[inline]
    fn charge(&mut self, map: &mut CodeMap, waiting: &FxHashMap<RowId, CodeId>) {
        let change = std::mem::take(&mut self.change);
        self.earlier = self.earlier.then(change);
        let Some(hit) = &mut self.hit else { return };
        let whole = hit.charged.map_or(change, |charged| charged.then(change));
        let hits = u64::from(hit.charged.replace(whole).is_none());
        let Some(counts) = map.rows_mut().get_mut(hit.row.0 as usize) else { return };
        match waiting.get(&hit.row) {
            None => counts.add(change),
            // Recursion.
            Some(&outer) if outer == self.code => {}
            // A comprehension or a lambda, run by the line that it stands on, is part of that hit.
            Some(_) => return,
        }
        counts.hits += hits;
        counts.peak = counts.peak.max(whole.peak);
    }
}
