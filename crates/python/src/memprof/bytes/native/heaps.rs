//! Hooks for functions that are like `malloc`, `realloc` or `free`, of any allocator.
//!
//! A hook must know which function it stands in for, and has no context argument. So there is a
//! fixed stock of hooks, and hook `N` reads the `N`th [`Function`]. Every hook passes on six words,
//! of which the real function ignores those that it does not take.

use std::ffi::CStr;
use std::ptr::{null_mut, with_exposed_provenance};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use super::hook::{Find, Hook};
use super::{is_a_python_thread, is_on};
use crate::memprof::bytes::books::{Books, FIRST_LINE};
use crate::memprof::bytes::meter::{Meter, Payer};
use crate::memprof::bytes::thread::{Call, Thread};

type Words = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;

/// Where a function has its arguments.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// `(size, …)`
    Malloc,
    /// `(count, size)`
    Calloc,
    /// `(alignment, size)`
    Memalign,
    /// `(&block, alignment, size)`, which returns an error number.
    PosixMemalign,
    /// `(block, size, …)`
    Realloc,
    /// `(block)`
    Free,
    /// `(block, size, …)`
    SizedFree,
    /// `(&status, pool, size, alignment, &block)`
    ArrowAllocate,
    /// `(&status, pool, old size, size, alignment, &block)`
    ArrowReallocate,
    /// `(pool, block, size, alignment)`
    ArrowFree,
}

/// What one allocator's functions share.
#[derive(Default)]
pub(super) struct Heap {
    /// Its function that tells a block's size.
    pub(super) usable_size: Option<usize>,
    /// For a library's own allocator.
    pub(super) client: Option<Client>,
}

/// The line that called a library last. While that line runs, it is charged for what the library's
/// worker threads allocate.
#[derive(Default)]
pub(super) struct Client {
    meter: AtomicPtr<Meter>,
    owner: AtomicU32,
}

impl Client {
    fn payer(&self, own: Payer) -> Payer {
        if let (Payer::Own(meter), true) = (own, is_a_python_thread()) {
            self.meter.store(
                meter.map_or(null_mut(), |meter| std::ptr::from_ref(meter).cast_mut()),
                Relaxed,
            );
            self.owner.store(own.owner().number(), Relaxed);
            return own;
        }
        // SAFETY: It is null, or a meter, which is never freed.
        let meter = unsafe { self.meter.load(Relaxed).as_ref() };
        let is_waiting = |meter: &&Meter| {
            let owner = meter.owner().number();
            owner == self.owner.load(Relaxed) && owner >= FIRST_LINE
        };
        meter.filter(is_waiting).map_or(own, Payer::Other)
    }
}

struct Function {
    real: usize,
    shape: Shape,
    heap: &'static Heap,
}

macro_rules! stock {
    ($($row:literal)*) => {
        [$(hook::<{ 8 * $row }>, hook::<{ 8 * $row + 1 }>, hook::<{ 8 * $row + 2 }>,
           hook::<{ 8 * $row + 3 }>, hook::<{ 8 * $row + 4 }>, hook::<{ 8 * $row + 5 }>,
           hook::<{ 8 * $row + 6 }>, hook::<{ 8 * $row + 7 }>),*]
    };
}

/// Enough for the C library and a dozen more. Any further library is counted by its pages.
const STOCK: usize = 96;
static HOOKS: [Words; STOCK] = stock!(0 1 2 3 4 5 6 7 8 9 10 11);
static FUNCTIONS: [OnceLock<Function>; STOCK] = [const { OnceLock::new() }; STOCK];

impl Heap {
    /// A hook for each function, or none at all if the stock is used up.
    pub(super) fn hook(self, functions: &[(usize, Shape)]) -> Option<Vec<Hook>> {
        let heap = &*Box::leak(Box::new(self));
        let hook = |&(real, shape)| {
            let is_free_or_ours = |place: &OnceLock<_>| {
                place.get_or_init(|| Function { real, shape, heap }).real == real
            };
            Some(Hook { real, ours: HOOKS[FUNCTIONS.iter().position(is_free_or_ours)?] as usize })
        };
        functions.iter().map(hook).collect()
    }
}

/// The function that `address` stands for: itself, unless it is one of these hooks.
pub(super) fn behind(address: usize) -> usize {
    let index = HOOKS.iter().position(|&hook| hook as usize == address);
    index.and_then(|index| FUNCTIONS[index].get()).map_or(address, |function| function.real)
}

/// The hooks of the C library's allocator.
pub(super) fn hooks(find: Find) -> Vec<(&'static CStr, Hook)> {
    let all = [
        (c"malloc", Shape::Malloc),
        (c"valloc", Shape::Malloc),
        (c"pvalloc", Shape::Malloc),
        (c"calloc", Shape::Calloc),
        (c"memalign", Shape::Memalign),
        (c"aligned_alloc", Shape::Memalign),
        (c"posix_memalign", Shape::PosixMemalign),
        (c"realloc", Shape::Realloc),
        (c"free", Shape::Free),
    ];
    let found = all.into_iter().filter_map(|(name, shape)| Some((name, (find(name)?, shape))));
    let (names, functions): (Vec<_>, Vec<_>) = found.unzip();
    // A preloaded allocator may lack that function, and glibc's would misread its blocks.
    let mut usable_size = None;
    if let Some((malloc, size_of_block)) = find(c"malloc").zip(find(c"malloc_usable_size")) {
        super::objects::for_each(|object| {
            usable_size = usable_size
                .or((object.contains(malloc) && object.contains(size_of_block))
                    .then_some(size_of_block));
        });
    }
    let hooks = Heap { usable_size, client: None }.hook(&functions);
    names.into_iter().zip(hooks.unwrap_or_default()).collect()
}

unsafe extern "C" fn hook<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> usize {
    // SAFETY: The caller's arguments are those of the function that this hook was given to.
    FUNCTIONS[INDEX].get().map_or(0, |function| unsafe { function.call(&[a, b, c, d, e, f]) })
}

unsafe fn call(function: usize, &[a, b, c, d, e, f]: &[usize; 6]) -> usize {
    // SAFETY: The caller passes a function and its arguments.
    unsafe {
        std::mem::transmute::<*const (), Words>(with_exposed_provenance(function))(a, b, c, d, e, f)
    }
}

impl Function {
    #[inline(never)]
    unsafe fn call(&self, arguments: &[usize; 6]) -> usize {
        if !is_on() {
            // SAFETY: The caller passes this function's arguments.
            return unsafe { call(self.real, arguments) };
        }
        Thread::with(|thread| {
            let mut counted = thread.call(Books::Shared);
            if let Some(client) = &self.heap.client {
                counted.payer = client.payer(counted.payer);
            }
            // SAFETY: As above.
            unsafe { self.count(counted, arguments) }
        })
    }

    #[inline(always)]
    unsafe fn count(
        &self,
        counted: Call<'_>,
        arguments @ &[a, b, c, d, e, f]: &[usize; 6],
    ) -> usize {
        let mut result = 0;
        let mut real = || {
            // SAFETY: The caller passes this function's arguments.
            result = unsafe { call(self.real, arguments) };
            result
        };
        // SAFETY: By the function's shape, the argument points to a word.
        let read = |address| unsafe { with_exposed_provenance::<usize>(address).read() };
        // SAFETY: The block is about to be given to its allocator anyway.
        let usable = |block| Some(unsafe { call(self.heap.usable_size?, &[block, 0, 0, 0, 0, 0]) });
        // Arrow's empty buffers are all one static address. A status is null if all went well.
        let mut arrow =
            |size, block| (real(), if size != 0 && read(a) == 0 { read(block) } else { 0 }).1;
        match self.shape {
            Shape::ArrowAllocate => _ = counted.allocate(c, || arrow(c, e)),
            Shape::ArrowReallocate if c != 0 && d == 0 => {
                counted.release(read(f), |_| Some(c), || _ = arrow(d, f));
            }
            Shape::ArrowReallocate => {
                counted.resize(if c == 0 { 0 } else { read(f) }, d, |_| Some(c), || arrow(d, f));
            }
            Shape::ArrowFree => {
                counted.release(if c == 0 { 0 } else { b }, |_| Some(c), || _ = real())
            }
            Shape::Malloc => _ = counted.allocate(a, real),
            Shape::Calloc => _ = counted.allocate(a.saturating_mul(b), real),
            Shape::Memalign => _ = counted.allocate(b, real),
            Shape::PosixMemalign => {
                counted.allocate(c, || if real() as u32 == 0 { read(a) } else { 0 });
            }
            Shape::Realloc if a != 0 && b == 0 => counted.release(a, usable, || _ = real()),
            Shape::Realloc => _ = counted.resize(a, b, usable, real),
            Shape::Free => counted.release(a, usable, || _ = real()),
            Shape::SizedFree => counted.release(a, |_| Some(b), || _ = real()),
        }
        result
    }
}
