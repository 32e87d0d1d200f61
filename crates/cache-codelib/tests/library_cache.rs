//! Library caches as a compiler uses them. Each test registers prefixes of its own.

use std::convert::Infallible;

use jitkit_cache_codelib::{
    CodeLibrary, LibraryCache, LibraryError, PrefixError, Relocation, make_library_cache,
};
use jitkit_cache_core::{
    Cache, FunctionCache, Inputs, MemoryBackend, Miss, Origin, Overload, RawBytes, Store, Unit,
};

fn unit() -> Unit {
    Unit::new("toy", "geometry", "area")
}

fn library(first_byte: u8) -> CodeLibrary {
    let mut library = CodeLibrary::new([first_byte, 0, 0, 0, 0], 16).unwrap();
    library.add_symbol("area", 0).unwrap();
    library.add_relocation(Relocation::new(1, "PLT32", "sqrt", -4)).unwrap();
    library
}

fn get(cache: &LibraryCache, compiled: CodeLibrary) -> Overload<CodeLibrary> {
    cache.get_or_compile(&Inputs::new(), |_| Ok::<_, Infallible>(compiled)).unwrap()
}

#[test]
fn a_prefix_registers_once_even_after_its_factory_is_dropped() {
    assert_eq!(make_library_cache("once").unwrap().prefix(), "once");
    assert_eq!(make_library_cache("once").unwrap_err(), PrefixError::Taken("once".into()));
}

#[test]
fn the_empty_prefix_is_reserved() {
    assert_eq!(make_library_cache("").unwrap_err(), PrefixError::Reserved);
}

#[test]
fn each_prefix_has_its_own_entries_beside_the_function_cache() {
    let store = Store::new(MemoryBackend::new());
    let function = FunctionCache::new(store.clone(), unit(), RawBytes);
    let [left, right] = ["left", "right"]
        .map(|prefix| make_library_cache(prefix).unwrap().cache(store.clone(), &unit()));

    function.save_overload(&Inputs::new(), &Overload::new(vec![7]));
    assert_eq!(get(&left, library(1)).origin, Origin::Compiled(Miss::FirstTime));
    assert_eq!(get(&right, library(2)).origin, Origin::Compiled(Miss::FirstTime));
    assert_eq!(get(&left, library(0)).artifact, library(1));

    left.flush();
    assert_eq!(get(&left, library(3)).artifact, library(3));
    assert_eq!(get(&right, library(0)).artifact, library(2));
    assert_eq!(function.load_overload(&Inputs::new()).unwrap().artifact, [7]);
}

#[test]
fn a_library_with_dynamic_globals_is_refused_by_name() {
    let cache =
        make_library_cache("dynamic").unwrap().cache(Store::new(MemoryBackend::new()), &unit());
    let mut dynamic = library(1);
    dynamic.add_dynamic_global("TABLE");

    let refusal = Origin::Uncachable("it uses dynamic globals (TABLE)".into());
    assert_eq!(get(&cache, dynamic).origin, refusal);
    assert_eq!(cache.load_overload(&Inputs::new()).unwrap_err(), Miss::Refused);
}

#[test]
fn a_payload_that_is_no_library_is_a_miss_and_is_replaced() {
    let store = Store::new(MemoryBackend::new());
    let squatter = FunctionCache::new(store.clone(), unit().with_prefix("foreign"), RawBytes);
    squatter.save_overload(&Inputs::new(), &Overload::new(vec![7]));

    let cache = make_library_cache("foreign").unwrap().cache(store, &unit());
    assert!(matches!(get(&cache, library(1)).origin, Origin::Compiled(Miss::NotRebuilt(_))));
    assert_eq!(get(&cache, library(1)).origin, Origin::Loaded);
}

#[test]
fn a_symbol_is_defined_once() {
    let mut library = library(1);
    assert_eq!(library.add_symbol("area", 2), Err(LibraryError::DuplicateSymbol("area".into())));
    assert_eq!(library.symbol("area"), Some(0));
}
