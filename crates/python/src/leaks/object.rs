//! Looking at an object without holding a reference, which would change the count under study.

#![expect(unsafe_code, reason = "it reads objects through raw pointers")]

use std::ffi::{CStr, c_int, c_void};
use std::ptr;

use pyo3::prelude::*;
use pyo3::{ffi, intern};

use super::block_table::Block;

const WORD: usize = size_of::<usize>();
/// From here up, a count marks an immortal object, or is the link of a free list.
const UNCOUNTED: usize = if WORD == 8 { 1 << 31 } else { 1 << 29 };

/// Empties the type attribute cache, which holds references to the names that were looked up, and
/// to `None` in its unused entries.
pub(super) fn clear_type_cache(_: Python<'_>) {
    // SAFETY: The thread is attached. Only strings are freed, which runs no Python code.
    unsafe { ffi::PyType_ClearCache() };
}

/// The address of a live object.
///
/// Every `unsafe` block in this file rests on one rule: an `Object` is read only with the GIL held,
/// and only while the census holds it or no Python code has run since it was found. Otherwise it
/// serves as a key alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Object(usize);

impl Object {
    pub(super) fn of(object: &Bound<'_, PyAny>) -> Self {
        Self::at(object.as_ptr())
    }

    fn at<T>(pointer: *mut T) -> Self {
        Self(pointer.expose_provenance())
    }

    /// The key of an object that starts its block, as a `str` does.
    pub(super) fn starting(address: usize) -> Self {
        Self(address)
    }

    fn pointer(self) -> *mut ffi::PyObject {
        ptr::with_exposed_provenance_mut(self.0)
    }

    /// The object that a live block holds, if it holds one. The collector's header and the pointers
    /// to a managed dict take two words each, and may come before it.
    pub(super) fn in_block(block: Block, is_type: impl Fn(Self) -> bool) -> Option<Self> {
        let fits = |offset: &usize| offset + 2 * WORD <= block.size;
        [0, 2 * WORD, 4 * WORD].into_iter().take_while(fits).find_map(|offset| {
            let object = Self(block.address + offset);
            let (count, class) = (object.word(0), Self(object.word(1)));
            let is_object =
                (1..UNCOUNTED).contains(&count) && is_type(class) && class.header_len() == offset;
            is_object.then_some(object)
        })
    }

    fn word(self, index: usize) -> usize {
        // SAFETY: Callers stay within the object's block.
        unsafe { self.pointer().cast::<usize>().add(index).read_volatile() }
    }

    /// The bytes that come before an instance of this type.
    fn header_len(self) -> usize {
        const MANAGED: std::ffi::c_ulong = if cfg!(Py_3_12) { 0b11 << 3 } else { 1 << 4 };
        let has = |flags| usize::from(self.has_flag(flags));
        2 * WORD * (has(ffi::Py_TPFLAGS_HAVE_GC) + has(MANAGED))
    }

    fn has_flag(self, flags: std::ffi::c_ulong) -> bool {
        // SAFETY: Callers pass a type.
        unsafe { ffi::PyType_HasFeature(self.pointer().cast(), flags) != 0 }
    }

    /// Its reference count, unless it is immortal.
    #[inline(always)]
    pub(super) fn count(self) -> Option<i64> {
        Some(self.word(0)).filter(|&count| count < UNCOUNTED).map(|count| count as i64)
    }

    /// Changes the count by `references`, which must leave it above zero.
    pub(super) fn add_references(self, references: i64) {
        if let Some(count) = self.count() {
            // SAFETY: The count is the first word, and the object is mortal.
            unsafe { self.pointer().cast::<usize>().write((count + references) as usize) };
        }
    }

    pub(super) fn bind(self, py: Python<'_>) -> Bound<'_, PyAny> {
        // SAFETY: It is alive.
        unsafe { Bound::from_borrowed_ptr(py, self.pointer()) }
    }

    pub(super) fn class(self) -> Self {
        Self(self.word(1))
    }

    /// The name of this type.
    pub(super) fn name(self) -> String {
        // SAFETY: Callers pass a type, and every type has a name.
        let name = unsafe { CStr::from_ptr((*self.pointer().cast::<ffi::PyTypeObject>()).tp_name) };
        name.to_string_lossy().into()
    }

    pub(super) fn is_type(self) -> bool {
        self.class().has_flag(ffi::Py_TPFLAGS_TYPE_SUBCLASS)
    }

    pub(super) fn is_instance(self, class: Self) -> bool {
        // SAFETY: Callers pass a type.
        unsafe { ffi::PyObject_TypeCheck(self.pointer(), class.pointer().cast()) != 0 }
    }

    pub(super) fn is_module(self) -> bool {
        self.is_instance(Self::at(&raw mut ffi::PyModule_Type))
    }

    pub(super) fn is_tracked(self) -> bool {
        // SAFETY: It is alive.
        unsafe { ffi::PyObject_GC_IsTracked(self.pointer()) != 0 }
    }

    /// The type that this tuple starts with. Each type's `__mro__` starts with that type.
    pub(super) fn leading_type(self) -> Option<Self> {
        // SAFETY: It is alive, and the item is read only from a tuple that has one.
        let first = unsafe {
            let tuple = self.pointer();
            let has_item = ffi::PyTuple_CheckExact(tuple) != 0 && ffi::PyTuple_GET_SIZE(tuple) > 0;
            Self::at(has_item.then(|| ffi::PyTuple_GET_ITEM(tuple, 0))?)
        };
        (first.0 != 0 && first.is_type()).then_some(first)
    }

    /// What a weak reference or an `id` stands for. The result is a key, and may be dead.
    pub(super) fn stands_for(self) -> Option<Self> {
        let object = self.pointer();
        // SAFETY: It is alive, the referent is a weak reference's first field, and the conversion
        // of an exact `int` cannot fail.
        unsafe {
            if ffi::PyWeakref_CheckRef(object) != 0 {
                return Some(Self(self.word(2)));
            }
            let is_int = ffi::PyLong_CheckExact(object) != 0;
            is_int.then(|| Self(ffi::PyLong_AsUnsignedLongLongMask(object) as usize))
        }
    }

    /// A function's globals and builtins.
    pub(super) fn namespaces(self) -> Option<[Self; 2]> {
        // SAFETY: It is alive. These are the first two fields of a function.
        let is_function = unsafe { ffi::PyFunction_Check(self.pointer()) != 0 };
        is_function.then(|| [2, 3].map(|index| Self(self.word(index))))
    }

    /// Appends each object that this one says it holds, once for each reference.
    pub(super) fn push_referents(self, py: Python<'_>, referents: &mut Vec<Self>) {
        unsafe extern "C" fn visit(object: *mut ffi::PyObject, list: *mut c_void) -> c_int {
            if !object.is_null() {
                // SAFETY: The argument is the list that is passed below.
                unsafe { (*list.cast::<Vec<Object>>()).push(Object::at(object)) };
            }
            0
        }
        let object = self.pointer();
        // SAFETY: It is alive. An untracked object may be half made, so only a tuple or a dict,
        // which are safe to read at any time, is traversed then. No call here runs Python code.
        unsafe {
            if ffi::PyDict_CheckExact(object) != 0 {
                // A dict's traversal leaves out keys that are strings.
                let (mut position, mut key, mut value) = (0, ptr::null_mut(), ptr::null_mut());
                while ffi::PyDict_Next(object, &mut position, &mut key, &mut value) != 0 {
                    referents.extend([key, value].map(Self::at));
                }
            } else if ffi::PyCode_Check(object) != 0 {
                let code = self.bind(py);
                let names = [intern!(py, "co_consts"), intern!(py, "co_names")];
                referents
                    .extend(names.iter().flat_map(|&it| code.getattr(it)).map(|it| Self::of(&it)));
            } else if self.is_tracked() || ffi::PyTuple_CheckExact(object) != 0 {
                if let Some(traverse) = (*ffi::Py_TYPE(object)).tp_traverse {
                    traverse(object, visit, ptr::from_mut(referents).cast());
                }
            } else if self.class().has_flag(ffi::Py_TPFLAGS_HEAPTYPE) {
                referents.push(self.class());
            }
        }
    }

    /// The words of its fields, if its type may hold references that it does not declare, as a
    /// NumPy array holds its dtype. They are keys, and need not be objects.
    pub(super) fn undeclared_fields(self, block: Block) -> impl Iterator<Item = Self> {
        const DATA: std::ffi::c_ulong = ffi::Py_TPFLAGS_LONG_SUBCLASS
            | ffi::Py_TPFLAGS_UNICODE_SUBCLASS
            | ffi::Py_TPFLAGS_BYTES_SUBCLASS;
        let has = |flags| self.class().has_flag(flags);
        // Python's own containers declare all. An extension's may not, even if it is tracked.
        let is_builtin = has(ffi::Py_TPFLAGS_HAVE_GC) && !has(ffi::Py_TPFLAGS_HEAPTYPE);
        let is_opaque = self.is_type() || !(has(DATA) || is_builtin);
        // SAFETY: Its type is alive.
        let size = unsafe { (*ffi::Py_TYPE(self.pointer())).tp_basicsize } as usize;
        let size = if is_opaque { size.min(block.address + block.size - self.0) } else { 0 };
        // Python 3.13.0 declares the values of a managed dict, and not the dict.
        let before = (self.0 - block.address == 4 * WORD).then(|| Self(block.address).word(1));
        (2..size / WORD).map(move |index| self.word(index)).chain(before).map(Self)
    }
}
