//! What every hook does around the allocator that it stands in front of.

use std::cell::Cell;

use jitkit_memprof::live::Block;
use pyo3::Python;

use super::books::Books;
use super::meter::{Meter, Payer};

thread_local! {
    // Constant and without a destructor, since allocators run until a thread's very end.
    static THREAD: Thread = const {
        Thread {
            mode: Cell::new(Mode::Counting),
            meter: Cell::new(None),
            latest: Cell::new(0),
            peak_before_latest: Cell::new(0),
            size_found: Cell::new(None),
            latest_event: Cell::new(0),
            greeting: Cell::new(0),
        }
    };
    static END: End = const { End };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(in crate::memprof) enum Mode {
    Counting,
    /// The thread runs Python code that is not the program's, such as ours or a debugger's. Those
    /// blocks are not counted, now or when they are freed.
    Muted,
    /// Inside an allocator, or our own bookkeeping. Hooks pass everything through, which also keeps
    /// a signal handler from a lock that the thread holds.
    Hidden,
    /// As `Hidden`, while a block is released whose size only an inner allocator can tell.
    Sizing,
}

pub(in crate::memprof) struct Thread {
    mode: Cell<Mode>,
    meter: Cell<Option<&'static Meter>>,
    /// The block that was allocated last, if nothing has happened since.
    latest: Cell<usize>,
    peak_before_latest: Cell<i64>,
    /// The size that an inner hook has reported during [`Mode::Sizing`].
    size_found: Cell<Option<usize>>,
    /// The time of the thread's last event, in ticks. It is kept only while pages or the resident
    /// size are being measured.
    pub(in crate::memprof) latest_event: Cell<u64>,
    /// The number of the last `memprof_greet_threads` whose callback this thread has run.
    pub(in crate::memprof) greeting: Cell<u32>,
}

/// One call of an allocator: where its block is recorded, and who pays.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) thread: &'a Thread,
    pub(super) books: Books<'a>,
    pub(super) payer: Payer,
}

impl Thread {
    #[inline(always)]
    #[expect(unsafe_code, reason = "the compiler looks a thread-local up again after every call")]
    pub(in crate::memprof) fn with<R>(action: impl FnOnce(&Self) -> R) -> R {
        let mut thread = THREAD.with(std::ptr::from_ref).expose_provenance();
        // SAFETY: The instructions are none, and only hide where the address came from. The variable
        // has no destructor, so it is valid for as long as this thread runs.
        action(unsafe {
            std::arch::asm!("/* {0} */", inout(reg) thread, options(pure, nomem, nostack, preserves_flags));
            &*std::ptr::with_exposed_provenance(thread)
        })
    }

    #[inline(always)]
    pub(in crate::memprof) fn meter(&self, py: Python<'_>) -> &'static Meter {
        self.meter.get().unwrap_or_else(|| self.acquire_a_meter(py))
    }

    #[cold]
    fn acquire_a_meter(&self, py: Python<'_>) -> &'static Meter {
        self.hidden(|| {
            let meter = Meter::acquire(py);
            self.meter.set(Some(meter));
            // A thread that runs Python from another destructor keeps its meter.
            let _ = END.try_with(|_| {});
            meter
        })
    }

    /// Switches to `mode`, and returns the previous mode.
    #[inline(always)]
    pub(in crate::memprof) fn enter(&self, mode: Mode) -> Mode {
        self.mode.replace(mode)
    }

    #[cfg(unix)]
    #[inline(always)]
    pub(in crate::memprof) fn is_hidden(&self) -> bool {
        self.mode.get() >= Mode::Hidden
    }

    #[inline(always)]
    pub(in crate::memprof) fn hidden<R>(&self, action: impl FnOnce() -> R) -> R {
        self.within(Mode::Hidden, action)
    }

    #[inline(always)]
    pub(in crate::memprof) fn muted<R>(&self, action: impl FnOnce() -> R) -> R {
        self.within(Mode::Muted, action)
    }

    #[inline(always)]
    fn within<R>(&self, mode: Mode, action: impl FnOnce() -> R) -> R {
        let before = self.enter(mode);
        let result = action();
        self.enter(before);
        result
    }

    /// A call that this thread pays for.
    #[inline(always)]
    pub(super) fn call<'a>(&'a self, books: Books<'a>) -> Call<'a> {
        Call { thread: self, books, payer: Payer::Own(self.meter.get()) }
    }

    #[cfg(native_hooks)]
    pub(super) fn latest(&self) -> usize {
        self.latest.get()
    }

    /// Tells an outer hook the size of the block that is being released, if it has asked.
    #[inline(always)]
    pub(super) fn tell_size(&self, size: impl FnOnce() -> Option<usize>) {
        if self.mode.get() == Mode::Sizing {
            self.size_found.set(size().or(Some(0)));
        }
    }

    /// Takes back the allocation of `block`, which the interpreter has just made only to report an
    /// event. It may have come from a free list instead, and then there is nothing to do.
    #[inline(always)]
    pub(in crate::memprof) fn disown(&self, py: Python<'_>, block: usize) {
        if self.latest.take() == block {
            self.undo_latest(py, block);
        }
    }

    fn undo_latest(&self, py: Python<'_>, block: usize) {
        let undo = |book: &mut super::books::Book| {
            let Block { size, owner } = book.ledger.remove(block)?;
            book.ignore(block);
            book.count(owner, 0, size.wrapping_neg());
            self.meter.get().inspect(|meter| meter.undo(size, self.peak_before_latest.get()))
        };
        self.hidden(|| Books::Attached(py).at(block, undo));
    }
}

/// Where the size comes from when the books do not have a block.
pub(super) trait SizeSource: Copy {
    /// The size, asked before the block is released. With `None`, inner allocators are asked.
    fn size(self, address: usize) -> Option<usize>;

    /// The size, asked after the release if no inner allocator had a part in it.
    fn size_if_pooled(self, _address: usize) -> usize {
        0
    }
}

impl<F: Fn(usize) -> Option<usize> + Copy> SizeSource for F {
    fn size(self, address: usize) -> Option<usize> {
        self(address)
    }
}

impl Call<'_> {
    /// Runs `allocate`, which returns the address of a block of `size` bytes, or 0.
    #[inline(always)]
    pub(super) fn allocate(self, size: usize, allocate: impl FnOnce() -> usize) -> usize {
        let Self { thread, books, payer } = self;
        let mode = thread.mode.get();
        if mode >= Mode::Hidden {
            return allocate();
        }
        thread.enter(Mode::Hidden);
        let address = allocate();
        if address != 0 && mode == Mode::Counting {
            let (size, owner) = (size as u64, payer.owner());
            books.at(
                address,
                #[inline(always)]
                |book| {
                    book.ledger.insert(address, Block { size, owner });
                    book.count(owner, 0, size);
                },
            );
            thread.latest.set(address);
            thread.peak_before_latest.set(thread.meter.get().map_or(0, Meter::peak));
            payer.count(0, size);
        } else if address != 0 {
            self.ignore(address);
        }
        thread.enter(mode);
        address
    }

    /// Runs `release`, which frees the block at `address`.
    #[inline(always)]
    pub(super) fn release(self, address: usize, source: impl SizeSource, release: impl FnOnce()) {
        let Self { thread, books, payer } = self;
        let mode = thread.mode.get();
        if address == 0 {
            return release();
        }
        if mode >= Mode::Hidden {
            thread.tell_size(|| source.size(address));
            return release();
        }
        thread.enter(Mode::Hidden);
        // Removed first, since another thread may be given the address as soon as it is free.
        let known = books.at(address, |book| {
            let size = book.ledger.remove(address)?.size;
            book.count(payer.owner(), size, 0);
            Some(size)
        });
        let size = match known {
            Some(size) => {
                release();
                size
            }
            None => self.release_unknown(address, source, release),
        };
        if mode == Mode::Counting {
            payer.count(size, 0);
        }
        thread.latest.set(0);
        thread.enter(mode);
    }

    /// Runs `resize`, which returns a block of `size` bytes in place of the one at `old`, or 0.
    #[inline]
    pub(super) fn resize(
        self,
        old: usize,
        size: usize,
        source: impl SizeSource,
        resize: impl FnOnce() -> usize,
    ) -> usize {
        let Self { thread, books, payer } = self;
        let mode = thread.mode.get();
        if old == 0 {
            return self.allocate(size, resize);
        }
        if mode >= Mode::Hidden {
            thread.tell_size(|| source.size(old));
            return resize();
        }
        thread.enter(Mode::Hidden);
        let (inherited, known) =
            books.at(old, |book| (book.ledger.inherited(old), book.ledger.remove(old)));
        let (address, old_size) = match known {
            Some(block) => (resize(), block.size),
            None => self.sizing(old, source, resize),
        };
        if address == 0 {
            known.inspect(|&block| books.at(old, |book| book.ledger.adopt(old, block, inherited)));
        } else if mode == Mode::Counting {
            let (size, owner) = (size as u64, payer.owner());
            let (freed, allocated) = (old_size.saturating_sub(size), size.saturating_sub(old_size));
            books.at(address, |book| {
                let inherited = if known.is_some() { inherited } else { old_size };

                book.ledger.adopt(address, Block { size, owner }, inherited);
                book.count(owner, freed, allocated);
            });
            payer.count(freed, allocated);
        } else {
            self.ignore(address);
        }
        thread.latest.set(0);
        thread.enter(mode);
        address
    }

    #[cold]
    fn ignore(self, address: usize) {
        self.books.at(address, |book| book.ignore(address));
    }

    #[inline(never)]
    fn release_unknown(
        self,
        address: usize,
        source: impl SizeSource,
        release: impl FnOnce(),
    ) -> u64 {
        let ((), size) = self.sizing(address, source, release);
        self.books.at(address, |book| book.count(self.payer.owner(), size, 0));
        size
    }

    /// Runs `action`, which releases or resizes a block from before the start, and finds its size.
    fn sizing<R>(
        self,
        address: usize,
        source: impl SizeSource,
        action: impl FnOnce() -> R,
    ) -> (R, u64) {
        if let Some(size) = source.size(address) {
            return (action(), size as u64);
        }
        let result = self.thread.within(Mode::Sizing, action);
        let size = self.thread.size_found.take().unwrap_or_else(|| source.size_if_pooled(address));
        (result, size as u64)
    }
}

/// Gives a thread's meter up when it ends.
struct End;

impl Drop for End {
    fn drop(&mut self) {
        Thread::with(|thread| thread.meter.take().inspect(|meter| meter.give_up()));
    }
}
