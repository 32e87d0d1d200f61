//! The Rust examples of past releases, which must keep working unchanged. Never edit a sample.

mod e66e002 {
    #[doc = include_str!("../released/e66e002/README.md")]
    mod readme {}

    #[doc = include_str!("../released/e66e002/cranelift.md")]
    mod cranelift {}

    #[doc = include_str!("../released/e66e002/guide.md")]
    mod guide {}

    #[doc = include_str!("../released/e66e002/refnanny.md")]
    mod refnanny {}

    #[doc = include_str!("../released/e66e002/remotes.md")]
    mod remotes {}

    #[doc = include_str!("../released/e66e002/stats.md")]
    mod stats {}

    #[doc = include_str!("../released/e66e002/wasmtime.md")]
    mod wasmtime {}
}
