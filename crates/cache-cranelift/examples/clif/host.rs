//! The routines that Cranelift calls where the target has no instruction for the job.
//!
//! `JITModule` finds `memcpy` and its kin in the C library, but a Rust program need not link libm.

/// Routines by the names that `default_libcall_names` gives them.
pub(crate) fn libcalls() -> Vec<(&'static str, *const u8)> {
    macro_rules! routine {
        ($name:ident($($argument:ident),+: $ty:ty) = $method:ident) => {{
            extern "C" fn $name($($argument: $ty),+) -> $ty {
                <$ty>::$method($($argument),+)
            }
            (stringify!($name), $name as *const u8)
        }};
    }
    vec![
        routine!(ceilf(x: f32) = ceil),
        routine!(ceil(x: f64) = ceil),
        routine!(floorf(x: f32) = floor),
        routine!(floor(x: f64) = floor),
        routine!(truncf(x: f32) = trunc),
        routine!(trunc(x: f64) = trunc),
        routine!(nearbyintf(x: f32) = round_ties_even),
        routine!(nearbyint(x: f64) = round_ties_even),
        routine!(fmaf(x, y, z: f32) = mul_add),
        routine!(fma(x, y, z: f64) = mul_add),
        #[cfg(target_arch = "x86_64")]
        ("__cranelift_x86_pshufb", x86::pshufb as *const u8),
    ]
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "views a vector register as bytes")]
mod x86 {
    use std::arch::x86_64::__m128i;
    use std::mem::transmute;

    /// SSSE3's byte shuffle, for targets without it.
    #[expect(improper_ctypes_definitions, reason = "Cranelift passes vectors as C does")]
    pub(super) extern "C" fn pshufb(table: __m128i, picks: __m128i) -> __m128i {
        // SAFETY: both types are 32 bytes, of which every pattern is valid.
        let [table, picks] = unsafe { transmute::<[__m128i; 2], [[u8; 16]; 2]>([table, picks]) };
        let picked = picks.map(|pick| if pick < 0x80 { table[usize::from(pick % 16)] } else { 0 });
        // SAFETY: both types are 16 bytes, of which every pattern is valid.
        unsafe { transmute::<[u8; 16], __m128i>(picked) }
    }
}
