//! The program and its libraries, as the loader has laid them out.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::ptr::with_exposed_provenance;
use std::slice;

use object::NativeEndian as Native;
use object::elf::{self, Dyn64, Rela64, Sym64};

pub(super) struct Object<'a>(&'a libc::dl_phdr_info);

/// A slot that the loader fills with a symbol's address.
pub(super) struct Import<'a> {
    pub(super) name: &'a CStr,
    pub(super) slot: usize,
    /// Whether the object lacks the symbol, so that the slot may hold a stub until its first use.
    pub(super) is_undefined: bool,
}

/// Visits each object, the program first. None can be unloaded meanwhile, and `visit` must not call
/// the loader.
pub(super) fn for_each(mut visit: impl FnMut(&Object<'_>)) {
    type Visit<'a> = &'a mut dyn FnMut(&Object<'_>);
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: The loader passes a valid description, and our own argument.
        unsafe { (*data.cast::<Visit<'_>>())(&Object(&*info)) };
        0
    }
    let mut visit: Visit<'_> = &mut visit;
    // SAFETY: `call` and its argument match.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

/// How many objects have ever been loaded, and how many unloaded.
pub(super) fn history() -> (u64, u64) {
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: The loader passes a valid description, and our own argument.
        unsafe { data.cast::<(u64, u64)>().write(Object(&*info).history()) };
        1
    }
    let mut history = (0, 0);
    // SAFETY: `call` and its argument match.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut history).cast()) };
    history
}

/// An object is listed before it is relocated. This waits for any other thread that is loading one.
pub(super) fn wait_for_the_loader() {
    let mut info = std::mem::MaybeUninit::uninit();
    // SAFETY: It takes any address. It is called for the loader's lock.
    unsafe { libc::dladdr(std::ptr::null(), info.as_mut_ptr()) };
}

impl<'a> Object<'a> {
    pub(super) fn history(&self) -> (u64, u64) {
        (self.0.dlpi_adds, self.0.dlpi_subs)
    }

    /// What is added to the addresses in its file.
    pub(super) fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// Empty for the program.
    pub(super) fn path(&self) -> &'a CStr {
        // SAFETY: The loader always gives a string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    pub(super) fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD, 0).any(|range| range.contains(&address))
    }

    pub(super) fn is_data(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD, libc::PF_W).any(|range| range.contains(&address))
    }

    /// The data pages that the loader made read-only after it had filled them in.
    pub(super) fn sealed_pages(&self) -> Range<usize> {
        let (page, sealed) = (super::pages::size(), self.segments(libc::PT_GNU_RELRO, 0).next());
        sealed.map_or(0..0, |range| range.start / page * page..range.end / page * page)
    }

    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: The loader says how many headers there are.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers
            .iter()
            .filter(move |header| header.p_type == kind && header.p_flags & flags == flags)
            .map(|header| {
                let start = self.base() + header.p_vaddr as usize;
                start..start + header.p_memsz as usize
            })
    }

    pub(super) fn imports(&self) -> impl Iterator<Item = Import<'a>> {
        let (symbols, names) = (self.address_of(elf::DT_SYMTAB), self.address_of(elf::DT_STRTAB));
        // A large library has a million relocations that name no symbol, and they come first.
        let nameless = self.dynamic(elf::DT_RELACOUNT).unwrap_or(0);
        let data = self.relocations(elf::DT_RELA, elf::DT_RELASZ).iter().skip(nameless);
        data.chain(self.relocations(elf::DT_JMPREL, elf::DT_PLTRELSZ)).filter_map(
            move |relocation| {
                let index = relocation.r_sym(Native, false) as usize;
                if index == 0 || relocation.r_addend.get(Native) != 0 {
                    return None;
                }
                // SAFETY: The loader has followed the same indices.
                let (symbol, name) = unsafe {
                    let symbol = &*with_exposed_provenance::<Sym64<Native>>(symbols?).add(index);
                    let name = names? + symbol.st_name.get(Native) as usize;
                    (symbol, CStr::from_ptr(with_exposed_provenance(name)))
                };
                let slot = self.base() + relocation.r_offset.get(Native) as usize;
                Some(Import {
                    name,
                    slot,
                    is_undefined: symbol.st_shndx.get(Native) == elf::SHN_UNDEF,
                })
            },
        )
    }

    fn relocations(&self, start: i64, size: i64) -> &'a [Rela64<Native>] {
        match self.address_of(start).zip(self.dynamic(size)) {
            // SAFETY: The loader has read the same table.
            Some((start, size)) => unsafe { table(start..start + size) },
            None => &[],
        }
    }

    /// The loader adds the base to these entries, unless they are read-only.
    fn address_of(&self, tag: i64) -> Option<usize> {
        self.dynamic(tag).map(|value| if value < self.base() { value + self.base() } else { value })
    }

    fn dynamic(&self, tag: i64) -> Option<usize> {
        // SAFETY: That segment is such a table.
        let entries = unsafe { table::<Dyn64<Native>>(self.segments(libc::PT_DYNAMIC, 0).next()?) };
        let entries =
            entries.iter().map(|entry| (entry.d_tag.get(Native), entry.d_val.get(Native)));
        let mut entries = entries.take_while(|(key, _)| *key != elf::DT_NULL);
        entries.find(|(key, _)| *key == tag).map(|(_, value)| value as usize)
    }
}

unsafe fn table<'a, T>(bytes: Range<usize>) -> &'a [T] {
    // SAFETY: The caller passes the place of a table of `T`.
    unsafe {
        slice::from_raw_parts(with_exposed_provenance(bytes.start), bytes.len() / size_of::<T>())
    }
}
