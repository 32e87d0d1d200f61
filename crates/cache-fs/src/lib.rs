//! The directory backend and the locators of jitkit's compile cache.
