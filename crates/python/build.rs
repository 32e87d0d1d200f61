//! Tells the code whether this Python has a GIL, and whether the platform's libraries can be hooked.

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
    let target = |part| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(native_hooks)");
    if let ("linux", "gnu", "x86_64" | "aarch64") =
        (&*target("OS"), &*target("ENV"), &*target("ARCH"))
    {
        println!("cargo::rustc-cfg=native_hooks");
    }
}
