//! Finds the instruction that a thread is running, from inside a signal handler.
//!
//! The signal may come while the interpreter has a frame half set up, so every pointer is followed
//! through the kernel, which answers a bad one with an error. The places of the fields are found at
//! the start, by looking for known values, so no release needs a table of its own.

#![expect(unsafe_code, reason = "it reads the interpreter's private state")]

use pyo3::ffi::compat::PyThreadState_GetUnchecked;
use pyo3::{Python, ffi};

const WORD: usize = size_of::<usize>();
/// From 3.14, a frame may mark its pointer to the code in the low bits.
const TAG: usize = 0b11;

/// Offsets in bytes.
pub(super) struct Layout {
    /// From a thread's state to its frame. Up to 3.12, the way leads through a `_PyCFrame`.
    to_frame: (usize, Option<usize>),
    frame_to_code: usize,
    frame_to_instruction: usize,
    code_to_bytecode: usize,
}

pub(super) struct Position {
    pub(super) code: usize,
    /// The instruction's address, and its offset in the bytecode.
    pub(super) address: usize,
    pub(super) offset: usize,
}

impl Layout {
    /// It must be called from Python code in the main thread.
    pub(super) fn find(_: Python<'_>) -> Option<Self> {
        // SAFETY: The thread is attached, and its frame keeps the code alive.
        let (thread, frame_object, code, last, code_to_bytecode) = unsafe {
            let frame = std::ptr::NonNull::new(ffi::PyEval_GetFrame())?.as_ptr();
            let code = ffi::PyFrame_GetCode(frame);
            ffi::Py_DECREF(code.cast());
            let (last, header) = (ffi::PyFrame_GetLasti(frame), ffi::PyCode_Type.tp_basicsize);
            (PyThreadState_GetUnchecked().addr(), frame.addr(), code.addr(), last, header as usize)
        };
        // A frame object starts with `f_back` and `f_frame`.
        let frame = word(frame_object + size_of::<ffi::PyObject>() + WORD)?;
        let search = |start: usize, words: usize, wanted: &dyn Fn(usize) -> bool| {
            (0..words * WORD).step_by(WORD).find(|at| word(start + at).is_some_and(wanted))
        };
        let to_frame = match cfg!(Py_3_13) {
            true => (search(thread, 24, &|value| value == frame)?, None),
            false => {
                let inner = |outer| search(outer, 2, &|value| value == frame);
                let outer = search(thread, 24, &|value| inner(value).is_some())?;
                (outer, inner(word(thread + outer)?))
            }
        };
        let instruction = code + code_to_bytecode + last as usize;
        let frame_to_code = search(frame, 12, &|value| value & !TAG == code)?;
        let frame_to_instruction = search(frame, 12, &|value| value == instruction)?;
        Some(Self { to_frame, frame_to_code, frame_to_instruction, code_to_bytecode })
    }

    /// Where the calling thread is, if it is running Python code.
    pub(super) fn position(&self) -> Option<Position> {
        // SAFETY: Both only read a variable. In 3.11, the first gives whichever thread has the GIL.
        let (thread, is_own) = unsafe {
            let thread = PyThreadState_GetUnchecked();
            (thread.addr(), cfg!(Py_3_12) || thread == ffi::PyGILState_GetThisThreadState())
        };
        let mut frame = word(Some(thread).filter(|_| is_own && thread != 0)? + self.to_frame.0)?;
        if let Some(inner) = self.to_frame.1 {
            frame = word(frame.checked_add(inner)?)?;
        }
        let code = word(frame.checked_add(self.frame_to_code)?)? & !TAG;
        let address = word(frame.checked_add(self.frame_to_instruction)?)?;
        let len = bytecode_len(code)?;
        let offset_from = |start| address.checked_sub(start).filter(|&offset| offset < len);
        let bytecode = code + self.code_to_bytecode;
        let offset = offset_from(bytecode).or_else(|| copies(bytecode)?.find_map(offset_from))?;
        Some(Position { code, address, offset })
    }
}

/// The length of the bytecode, if a live code object is at this address.
fn bytecode_len(code: usize) -> Option<usize> {
    const HEADER: usize = size_of::<ffi::PyObject>() / WORD;
    let words = read::<[usize; HEADER + 1]>(code)?;
    // Where a freed object had its count, there is zero or the link of a free list.
    let is_alive = cfg!(Py_GIL_DISABLED)
        || (1..1 << 32).contains(&(words[0] as u64))
        || cfg!(Py_3_14) && words[0] as u64 >> 48 != 0;
    let is_code = words[HEADER - 1] == (&raw const ffi::PyCode_Type).addr();
    words[HEADER].checked_mul(2).filter(|_| is_alive && is_code)
}

/// Without a GIL, each thread specializes a copy of its own. The code's last field lists them.
fn copies(bytecode: usize) -> Option<impl Iterator<Item = usize>> {
    let list = cfg!(Py_GIL_DISABLED).then(|| word(bytecode - WORD))??;
    Some((1..=word(list)?.min(1024)).filter_map(move |index| word(list + index * WORD)))
}

fn word(address: usize) -> Option<usize> {
    read(address)
}

/// The opcode, its argument, and the two bytes after them, which hold its counter if it has one.
pub(super) fn instruction(address: usize) -> Option<[u8; 4]> {
    read(address)
}

/// Whether the kernel lets this process read its own memory. A sandbox may not.
pub(super) fn check_access() -> std::io::Result<()> {
    let known = 0_usize;
    word((&raw const known).expose_provenance()).map(drop).ok_or_else(std::io::Error::last_os_error)
}

/// `T` is made of integers.
fn read<T: Default>(address: usize) -> Option<T> {
    let (mut value, iov_len) = (T::default(), size_of::<T>());
    let to = libc::iovec { iov_base: (&raw mut value).cast(), iov_len };
    let from = libc::iovec { iov_base: std::ptr::with_exposed_provenance_mut(address), iov_len };
    // SAFETY: The kernel checks `from`, and any bytes are a valid `T`.
    let len = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    (len == iov_len as isize).then_some(value)
}
