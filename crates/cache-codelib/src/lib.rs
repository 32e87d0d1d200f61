//! Relocatable machine code for jitkit's compile cache.
