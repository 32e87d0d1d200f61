//! What each Python environment holds. Change a version here, and the next run makes it anew.

/// An environment's name, and its packages in groups that environments can share.
pub(crate) struct Pins {
    pub(super) name: &'static str,
    pub(super) groups: &'static [&'static [&'static str]],
}

pub(crate) const TOOLS: Pins =
    Pins { name: "tools", groups: &[&["maturin==1.16.0", "mypy==2.5.0", "ruff==0.17.8"]] };

// The two newest minor releases.
pub(crate) const NUMBA_0_68: Pins = Pins {
    name: "numba-0.68",
    groups: &[&["numba==0.68.1", "llvmlite==0.50.0"], NUMPY, PYTEST, NOTEBOOKS],
};
pub(crate) const NUMBA_0_67: Pins = Pins {
    name: "numba-0.67",
    groups: &[&["numba==0.67.0", "llvmlite==0.49.0"], NUMPY, PYTEST, NOTEBOOKS],
};

const NUMPY: &[&str] = &["numpy==2.4.6"];
const PYTEST: &[&str] = &["pytest==9.2.0", "pytest-xdist==3.9.0"];
/// Numba's own suite skips its notebook tests without these.
const NOTEBOOKS: &[&str] = &["ipython==9.19.1", "ipykernel==7.4.0"];
