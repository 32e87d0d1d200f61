//! Keys, traits, the entry format and the driver of jitkit's compile cache.
