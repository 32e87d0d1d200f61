//! Finding the allocator that a library brings with it.
//!
//! Such an allocator keeps what is freed and hands it out again, so its pages tell neither a line's
//! peak nor what is still alive. Its functions are private, but the library's file names them. Where
//! it does not, or the library calls them through no slot, the pages are counted after all.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

use object::read::elf::ElfFile64;
use object::{NativeEndian, Object as _, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::heaps::{Client, Heap, Shape, behind};
use super::hook::{Slot, word};
use super::objects::Object;

/// Allocators that Rust libraries link, each with its function that tells a block's size. Rust calls
/// C through the global offset table.
const OF_RUST: [(&str, &[(&str, Shape)]); 2] = [
    (
        "_rjem_malloc_usable_size",
        &[
            ("_rjem_malloc", Shape::Malloc),
            ("_rjem_mallocx", Shape::Malloc),
            ("_rjem_calloc", Shape::Calloc),
            ("_rjem_realloc", Shape::Realloc),
            ("_rjem_rallocx", Shape::Realloc),
            ("_rjem_free", Shape::Free),
            ("_rjem_sdallocx", Shape::SizedFree),
        ],
    ),
    (
        "mi_usable_size",
        &[
            ("mi_malloc_aligned", Shape::Malloc),
            ("mi_zalloc_aligned", Shape::Malloc),
            ("mi_realloc_aligned", Shape::Realloc),
            ("mi_free", Shape::Free),
        ],
    ),
];

/// The tables of virtual methods of Arrow's pools. Its system pool calls `malloc`.
const ARROW_POOLS: [&str; 2] =
    ["_ZTVN5arrow18MimallocMemoryPoolE", "_ZTVN5arrow18JemallocMemoryPoolE"];
/// A pool whose methods have known names, and so shows the place and the signature of each.
const ARROW_PROXY: &str = "_ZTVN5arrow15ProxyMemoryPoolE";
const ARROW_METHODS: [(&str, Shape); 3] = [
    ("_ZN5arrow15ProxyMemoryPool8AllocateEllPPh", Shape::ArrowAllocate),
    ("_ZN5arrow15ProxyMemoryPool10ReallocateElllPPh", Shape::ArrowReallocate),
    ("_ZN5arrow15ProxyMemoryPool4FreeEPhll", Shape::ArrowFree),
];
const PREFIXES: [&[u8]; 4] = [b"_rjem_", b"mi_", b"_ZTVN5arrow", b"_ZN5arrow15ProxyMemoryPool"];

/// A slot, and the shape of the function in it.
type Found = (usize, Shape);

pub(super) fn slots(object: &Object<'_>) -> Vec<Slot> {
    let path = OsStr::from_bytes(object.path().to_bytes());
    // SAFETY: The loader has the same file mapped, so whoever cuts it short ends the process anyway.
    let Ok(bytes) = File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) }) else {
        return Vec::new();
    };
    let Ok(file) = ElfFile64::<NativeEndian>::parse(&*bytes) else { return Vec::new() };
    let symbols = file.symbols().filter(|symbol| symbol.is_definition()).filter_map(|symbol| {
        let name =
            symbol.name_bytes().ok().filter(|name| PREFIXES.iter().any(|p| name.starts_with(p)))?;
        Some((name, object.base() + symbol.address() as usize))
    });
    let library = Library { object, symbols: symbols.collect() };
    let table =
        file.section_by_name(".got").map(|got| (got.address() as usize, got.size() as usize));
    let (start, size) = table.unwrap_or_default();
    let table = library.words(object.base() + start, size / 8);
    let of_rust = OF_RUST.iter().filter_map(|(size, functions)| {
        library.hook(library.in_table(&table, functions)?, library.address(size))
    });
    of_rust.chain(library.arrow().and_then(|found| library.hook(found, None))).flatten().collect()
}

struct Library<'a> {
    object: &'a Object<'a>,
    symbols: FxHashMap<&'a [u8], usize>,
}

impl Library<'_> {
    fn address(&self, name: &str) -> Option<usize> {
        self.symbols.get(name.as_bytes()).copied()
    }

    /// Each word's address and value. The file may have been replaced, so nothing is taken on trust.
    fn words(&self, start: usize, count: usize) -> Vec<(usize, usize)> {
        let addresses = (start..).step_by(8).take(count);
        let addresses =
            addresses.take_while(|&address| address % 8 == 0 && self.object.is_data(address));
        addresses.map(|address| (address, word(self.object, address).load(Relaxed))).collect()
    }

    fn in_table(
        &self,
        table: &[(usize, usize)],
        functions: &[(&str, Shape)],
    ) -> Option<Vec<Found>> {
        let slot_of = |&(name, shape)| {
            let function = self.address(name)?;
            Some((table.iter().find(|(_, value)| behind(*value) == function)?.0, shape))
        };
        let found: Vec<_> = functions.iter().filter_map(slot_of).collect();
        let has = |is_wanted: fn(&Shape) -> bool| found.iter().any(|(_, shape)| is_wanted(shape));
        let is_whole = has(|shape| matches!(shape, Shape::Malloc))
            && has(|shape| matches!(shape, Shape::Free | Shape::SizedFree));
        is_whole.then_some(found)
    }

    fn arrow(&self) -> Option<Vec<Found>> {
        // Elsewhere the address of the returned status is not an ordinary argument.
        if !cfg!(target_arch = "x86_64") {
            return None;
        }
        let (proxy, mut found) = (self.words(self.address(ARROW_PROXY)?, 16), Vec::new());
        for (name, shape) in ARROW_METHODS {
            let method = self.address(name)?;
            let index = proxy.iter().position(|(_, value)| *value == method)?;
            for pool in ARROW_POOLS.iter().filter_map(|name| self.address(name)) {
                found.push((self.words(pool, 16).get(index)?.0, shape));
            }
        }
        Some(found)
    }

    fn hook(&self, found: Vec<Found>, usable_size: Option<usize>) -> Option<Vec<Slot>> {
        let function = |&(slot, shape)| (behind(word(self.object, slot).load(Relaxed)), shape);
        let functions: Vec<_> = found.iter().map(function).collect();
        let hooks = Heap { usable_size, client: Some(Client::default()) }.hook(&functions)?;
        let slot = |((address, _), hook)| Slot { address, hook, is_lazy: false };
        Some(found.into_iter().zip(hooks).map(slot).collect())
    }
}
