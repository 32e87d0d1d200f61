//! What each Python environment holds. Change a version here, and the next run makes it anew.

/// An environment's name, and its packages in groups that environments can share.
pub(crate) struct Pins {
    pub(super) name: &'static str,
    pub(super) groups: &'static [&'static [&'static str]],
}

pub(crate) const TOOLS: Pins = Pins {
    name: "tools",
    // mypy reads pytest's types, for the plug-in.
    groups: &[&["maturin==1.16.0", "mypy==2.5.0", "ruff==0.17.8"], PYTEST],
};

pub(crate) const NUMBA_0_68: Pins =
    Pins { name: "numba-0.68", groups: &[NUMBA, NUMPY, NUMBA_TESTS, PYTEST, XDIST, NOTEBOOKS] };
/// NumPy's older release has no wheel for the newest Python.
pub(crate) const NUMBA_ON_NEWEST_PYTHON: Pins =
    Pins { name: "numba-0.68", groups: &[NUMBA, &["numpy==2.5.5", COVERAGE], PYTEST, XDIST] };

macro_rules! older_numba {
    ($minor:literal, $patch:literal) => {
        Pins {
            name: concat!("numba-", $minor),
            groups: &[
                &[concat!("numba==", $minor, $patch), "numpy==2.2.6"],
                NUMBA_TESTS,
                PYTEST,
                XDIST,
                NOTEBOOKS,
            ],
        }
    };
}
pub(crate) const NUMBA_0_61: Pins = older_numba!("0.61", ".2");
pub(crate) const NUMBA_0_62: Pins = older_numba!("0.62", ".1");
pub(crate) const NUMBA_0_63: Pins = older_numba!("0.63", ".1");
pub(crate) const NUMBA_0_64: Pins = older_numba!("0.64", ".0");
pub(crate) const NUMBA_0_65: Pins = older_numba!("0.65", ".1");
pub(crate) const NUMBA_0_66: Pins = older_numba!("0.66", ".0");
pub(crate) const NUMBA_0_67: Pins = older_numba!("0.67", ".0");

/// Real programs for Numba, and what their tests need.
pub(crate) const NUMBA_PACKAGES: Pins = Pins {
    name: "numba-packages",
    groups: &[NUMBA, PACKAGES, &["bottleneck==1.6.1"], PANDAS, NUMPY, PYTEST],
};

pub(crate) const CYTHON: &str = "cython==3.3.2";
pub(crate) const CYTHON_3: Pins = Pins { name: "cython-3", groups: &[&[CYTHON], PYTEST] };
/// The last release whose table takes the line as an `int`.
pub(crate) const CYTHON_0_29: Pins =
    Pins { name: "cython-0.29", groups: &[&["cython==0.29.37"], PYTEST] };

pub(crate) const MEMPROF: Pins =
    Pins { name: "memprof", groups: &[&[COVERAGE], NUMPY, ARROW, PYTEST] };
/// NumPy's older release has no wheel for the newest Python.
pub(crate) const MEMPROF_NEWEST: Pins =
    Pins { name: "memprof", groups: &[&[COVERAGE, "numpy==2.5.5"], ARROW, PYTEST] };
/// Without memory_profiler, which the plug-in must not need.
pub(crate) const SPARK: Pins =
    Pins { name: "spark", groups: &[PYSPARK, PANDAS, NUMPY, ARROW, PYTEST] };

/// The hosts and the peers of the benchmarks.
pub(crate) const BENCH: Pins = Pins {
    name: "bench",
    groups: &[NUMBA, PACKAGES, &[CYTHON], PYSPARK, PANDAS, NUMPY, ARROW, MEMORY_PROFILERS],
};
/// Numba imports awkward in every program that has it installed, so it would weigh on the others.
pub(crate) const BENCH_AWKWARD: Pins =
    Pins { name: "bench-awkward", groups: &[NUMBA, NUMPY, &["awkward==2.15.1"]] };
/// It pins an older Numba.
pub(crate) const BENCH_PYTENSOR: Pins =
    Pins { name: "bench-pytensor", groups: &[&["numba==0.65.1", "pytensor==3.0.7"]] };

// From conda-forge.
pub(crate) const FREE_THREADED_PYTHON: &str = "python-freethreading=3.14";
pub(crate) const NEWEST_PYTHON: &str = "python=3.15.*=*_cp315";

const ARROW: &[&str] = &["pyarrow==27.0.0"];
const MEMORY_PROFILERS: &[&str] = &["memory_profiler==0.61.0", "memray==1.21.0"];
pub(crate) const NUMBA: &[&str] = &["numba==0.68.1", "llvmlite==0.50.0"];
const NUMBA_TESTS: &[&str] = &["cffi==2.1.1", COVERAGE, "scipy==1.17.1"];
const COVERAGE: &str = "coverage==7.18.0";
const PACKAGES: &[&str] = &[
    "antropy==0.2.3",
    "galois==0.4.13",
    "librosa==0.11.0",
    "numba-stats==1.14.0",
    "numbagg==0.10.0",
    "quantecon==0.11.4",
    "resampy==0.4.3",
    "sparse==0.19.3",
    "stumpy==1.14.1",
];
const PANDAS: &[&str] = &["pandas==3.1.2"];
const PYSPARK: &[&str] = &["pyspark==4.3.0"];
const NUMPY: &[&str] = &["numpy==2.4.6"];
const PYTEST: &[&str] = &["pytest==9.2.0"];
const XDIST: &[&str] = &["pytest-xdist==3.9.0"];
/// Numba's own suite skips its notebook tests without these.
const NOTEBOOKS: &[&str] = &["ipython==9.19.1", "ipykernel==7.4.0"];
