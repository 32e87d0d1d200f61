//! A compile cache that never serves stale or damaged code, set up from the environment.
