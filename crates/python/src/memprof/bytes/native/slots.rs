//! Pointing each object's slots at our hooks, and back.

use std::ffi::{CStr, CString, c_void};
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, Once, OnceLock, TryLockError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hook::{Hook, Slot, word};
use super::objects::{self, Object};
use super::{bundled, declared, heaps, lookup, mappings};
use crate::lock;

struct Plans {
    /// Each object's slots, by its base. Finding them takes much longer than filling them.
    slots: FxHashMap<usize, Vec<Slot>>,
    /// The loader's history when the plans were made.
    history: (u64, u64),
    /// Whether every object of that moment is hooked.
    are_installed: bool,
}

static PLANS: Mutex<Plans> = Mutex::new(Plans {
    slots: FxHashMap::with_hasher(FxBuildHasher),
    history: (0, 0),
    are_installed: false,
});

/// The functions that are hooked wherever they are imported.
pub(super) fn by_name() -> &'static [(&'static CStr, Hook)] {
    static HOOKS: OnceLock<Vec<(&CStr, Hook)>> = OnceLock::new();
    HOOKS.get_or_init(|| {
        let all = [heaps::hooks, mappings::hooks, declared::hooks, lookup::hooks];
        all.into_iter().flat_map(|hooks| hooks(definition)).collect()
    })
}

/// The function that `name` is bound to, in an allocator that was preloaded too.
fn definition(name: &CStr) -> Option<usize> {
    // SAFETY: Any name may be looked up.
    let find = |library| unsafe { libc::dlsym(library, name.as_ptr()) }.expose_provenance();
    let first = Some(find(libc::RTLD_DEFAULT)).filter(|&address| address != 0)?;
    // A program that is not position-independent answers with a stub, which jumps through the very
    // slot that we change.
    let (mut is_a_stub, mut libraries) = (false, Vec::<CString>::new());
    objects::for_each(|object| {
        is_a_stub |= object.contains(first)
            && object.imports().any(|import| import.name == name && import.is_undefined);
        libraries.push(object.path().into());
    });
    if !is_a_stub {
        return Some(first);
    }
    libraries.iter().skip(1).find_map(|path| {
        // SAFETY: It is loaded already. These are the first libraries, which stay loaded anyway.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        let (found, mut is_defined_there) = ((!library.is_null()).then(|| find(library))?, false);
        objects::for_each(|object| {
            is_defined_there |= object.path() == &**path && object.contains(found)
        });
        is_defined_there.then_some(found)
    })
}

pub(super) fn install() {
    static BYPASSED: Once = Once::new();
    BYPASSED.call_once(bypass_stubs);
    lock(&PLANS).install();
}

/// Hooks what has been loaded since.
pub(super) fn refresh() {
    // Never block here. The caller may be a library's constructor, and so hold the loader's lock,
    // while the holder of `PLANS` waits for that lock. The holder checks for new libraries again
    // before it unlocks.
    let mut plans = match PLANS.try_lock() {
        Ok(plans) => plans,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => return,
    };
    if plans.are_installed {
        plans.install();
    }
}

pub(super) fn remove() {
    let mut plans = lock(&PLANS);
    if std::mem::take(&mut plans.are_installed) {
        plans.visit_each(|object, slots| {
            fill(object, slots, |slot, now| (now == slot.hook.ours).then_some(slot.hook.real));
        });
    }
}

pub(super) fn hold() -> impl Sized {
    lock(&PLANS)
}

impl Plans {
    fn install(&mut self) {
        while !self.are_installed || self.history != objects::history() {
            self.are_installed = true;
            self.visit_each(|object, slots| {
                fill(object, slots, |slot, now| {
                    let is_a_stub = slot.is_lazy && object.contains(now);
                    (now == slot.hook.real || is_a_stub).then_some(slot.hook.ours)
                });
            });
        }
    }

    /// Visits every object, once it is relocated. An object may be visited twice.
    fn visit_each(&mut self, visit: impl Fn(&Object<'_>, &[Slot])) {
        loop {
            let history = objects::history();
            objects::wait_for_the_loader();
            // Another object may now be where one was unloaded.
            if history.1 != std::mem::replace(&mut self.history, history).1 {
                self.slots.clear();
            }
            let mut is_complete = true;
            objects::for_each(|object| match object.history() == history {
                true => {
                    visit(object, self.slots.entry(object.base()).or_insert_with(|| plan(object)))
                }
                false => is_complete = false,
            });
            if is_complete {
                return;
            }
        }
    }
}

/// In a program that is not position-independent, a function's address is a stub that jumps through
/// the program's slot. We and the loader must not reach a hook that way: a hook begins by reading a
/// thread's locals, which the loader may have to allocate.
fn bypass_stubs() {
    // SAFETY: Any name may be looked up.
    let stub = |name: &CStr| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr();
    let stubs = by_name().iter().map(|&(name, hook)| (stub(name), hook));
    let stubs: Vec<_> = stubs.filter(|(stub, hook)| *stub != hook.real).collect();
    objects::for_each(|object| {
        if stubs.is_empty() || !is_never_hooked(object) {
            return;
        }
        let slots = object.sealed_pages().step_by(8).filter_map(|address| {
            let now = object.is_data(address).then(|| word(object, address).load(Acquire))?;
            Some(Slot { address, hook: stubs.iter().find(|it| it.0 == now)?.1, is_lazy: false })
        });
        fill(object, &slots.collect::<Vec<_>>(), |slot, _| Some(slot.hook.real));
    });
}

/// Whether it is the loader, or our own library.
fn is_never_hooked(object: &Object<'_>) -> bool {
    // SAFETY: It takes any key.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    (loader != 0 && object.base() == loader) || object.contains((&raw const PLANS).addr())
}

fn plan(object: &Object<'_>) -> Vec<Slot> {
    if is_never_hooked(object) {
        return Vec::new();
    }
    let hooks = by_name();
    let hook_of = |name| hooks.iter().find(|it| it.0 == name).map(|it| it.1);
    let imports =
        object.imports().filter(|import| object.is_data(import.slot) && import.slot % 8 == 0);
    let imports: Vec<_> =
        imports.filter_map(|import| Some((hook_of(import.name)?, import))).collect();
    // Only a library that both maps memory and gives pages back can hold an allocator.
    let uses =
        |name: &[u8]| imports.iter().any(|(_, import)| import.name.to_bytes().starts_with(name));
    let mut slots =
        if uses(b"mmap") && uses(b"madvise") { bundled::slots(object) } else { Vec::new() };
    // A hooked allocator is counted block by block, so its `mmap` must not count again.
    let has_a_heap =
        !slots.is_empty() || hook_of(c"malloc").is_some_and(|malloc| object.contains(malloc.real));
    let wanted = imports
        .iter()
        .filter(|(_, import)| !(has_a_heap && mappings::NAMES.contains(&import.name)));
    slots.extend(wanted.map(|(hook, import)| Slot {
        address: import.slot,
        hook: *hook,
        is_lazy: import.is_undefined,
    }));
    slots
}

/// Gives each slot the value that `choose` returns for it and its present value.
fn fill(object: &Object<'_>, slots: &[Slot], choose: impl Fn(&Slot, usize) -> Option<usize>) {
    let changes = slots.iter().filter_map(|slot| {
        let now = word(object, slot.address).load(Acquire);
        Some((slot.address, choose(slot, now).filter(|&new| new != now)?))
    });
    let sealed = object.sealed_pages();
    let (in_sealed, in_open): (Vec<_>, _) =
        changes.partition(|(address, _)| sealed.contains(address));
    let store = |changes: &[(usize, usize)]| {
        changes.iter().for_each(|&(address, value)| word(object, address).store(value, Release));
    };
    store(&in_open);
    let addresses = || in_sealed.iter().map(|it| it.0);
    let Some((first, last)) = addresses().min().zip(addresses().max()) else { return };
    let first = first / super::pages::size() * super::pages::size();
    let start = with_exposed_provenance_mut::<c_void>(first);
    // SAFETY: The pages are the object's data, and stay readable.
    let protect = |access| unsafe { libc::mprotect(start, last + 1 - first, access) } == 0;
    if protect(libc::PROT_READ | libc::PROT_WRITE) {
        store(&in_sealed);
        protect(libc::PROT_READ);
    }
}
