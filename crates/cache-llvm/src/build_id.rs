//! Telling one build of LLVM from another. A version cannot: distributions patch theirs.

#![expect(unsafe_code, reason = "it reads the program headers that the loader has mapped")]

use std::ffi::{CStr, c_int, c_void};
use std::slice;

use jitkit_cache_core::{Fingerprint, Fingerprinter};

const NT_GNU_BUILD_ID: usize = 3;

struct Search {
    address: usize,
    /// Whether each binary holds the address, and its fingerprint.
    found: Vec<(bool, Fingerprint)>,
}

/// Identifies the build of the LLVM that has code or data at `address`, which is never read.
///
/// It covers the binary that holds the address, and each loaded library named `libLLVM…`, since
/// LLVM may be split into many. A binary counts by its GNU build ID, or else by its read-only
/// segments. Both are read from memory, so a file that was replaced after loading does not mislead.
pub fn build_fingerprint(address: *const c_void) -> Fingerprint {
    let mut search = Search { address: address.addr(), found: Vec::new() };
    // SAFETY: `visit` takes its data for a `Search`, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found.sort_unstable();
    let mut all = Fingerprinter::new("llvm build");
    for (holds_address, binary) in search.found {
        all.number(holds_address.into()).fingerprint(binary);
    }
    all.finish()
}

unsafe extern "C" fn visit(binary: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
    // SAFETY: The loader describes a binary that stays mapped during this call.
    let (binary, search) = unsafe { (&*binary, &mut *data.cast::<Search>()) };
    // SAFETY: As above. The program itself has an empty name.
    let (path, headers) = unsafe {
        let path = if binary.dlpi_name.is_null() { c"" } else { CStr::from_ptr(binary.dlpi_name) };
        (path.to_bytes(), slice::from_raw_parts(binary.dlpi_phdr, binary.dlpi_phnum.into()))
    };
    let segments = |kind| {
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = binary.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            (header, start..start + header.p_memsz as usize)
        })
    };
    let holds_address = segments(libc::PT_LOAD).any(|(_, span)| span.contains(&search.address));
    let file_name = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path);
    if !holds_address && !file_name.starts_with(b"libLLVM") {
        return 0;
    }

    // SAFETY: Only segments that are mapped, readable and never written are passed.
    let bytes = |span: std::ops::Range<usize>| unsafe {
        slice::from_raw_parts(span.start as *const u8, span.len())
    };
    let constant = || {
        segments(libc::PT_LOAD)
            .filter(|(header, _)| header.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R)
            .map(|(_, span)| span)
    };
    let id = segments(libc::PT_NOTE)
        .filter(|(_, notes)| {
            constant().any(|span| span.start <= notes.start && notes.end <= span.end)
        })
        .find_map(|(header, notes)| build_id(bytes(notes), header.p_align.max(4) as usize));
    let mut fingerprint = Fingerprinter::new("binary");
    match id {
        Some(id) => _ = fingerprint.bytes(id),
        None => constant().for_each(|span| _ = fingerprint.bytes(bytes(span))),
    }
    search.found.push((holds_address, fingerprint.finish()));
    0
}

/// Each note is three words (name size, content size, type), its name and its content.
fn build_id(mut notes: &[u8], alignment: usize) -> Option<&[u8]> {
    loop {
        let word = |at| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name_end, content_len, kind) = (word(0)?.checked_add(12)?, word(4)?, word(8)?);
        let name = notes.get(12..name_end)?;
        let start = name_end.next_multiple_of(alignment);
        let content = notes.get(start..)?.get(..content_len)?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return Some(content);
        }
        notes = notes.get((start + content_len).next_multiple_of(alignment)..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(kind: u32, content: &[u8]) -> Vec<u8> {
        let words = [4, content.len() as u32, kind].map(u32::to_ne_bytes);
        let mut note = [words.as_flattened(), b"GNU\0", content].concat();
        note.resize(note.len().next_multiple_of(4), 0);
        note
    }

    #[test]
    fn the_id_is_found_behind_other_notes_unless_it_is_cut_short() {
        let notes = [note(1, b"other"), note(3, b"the id!!")].concat();
        assert_eq!(build_id(&notes, 4), Some(&b"the id!!"[..]));
        assert!((0..notes.len()).all(|len| build_id(&notes[..len], 4).is_none()));
    }

    #[test]
    fn addresses_in_one_binary_agree_and_another_binary_differs() {
        let here = build_fingerprint(build_id as *const c_void);
        assert_eq!(here, build_fingerprint(note as *const c_void));
        // SAFETY: The call has no preconditions. Its text is in the C library.
        let in_libc = unsafe { libc::strerror(libc::ENOENT) };
        assert_ne!(here, build_fingerprint(in_libc.cast()));
    }
}
