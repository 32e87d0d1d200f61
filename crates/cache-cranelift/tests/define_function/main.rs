//! `CraneliftCache::define_function`, on both kinds of module.

mod fixture;
mod jit;
mod keys;
mod object;
mod refusals;
mod trouble;
