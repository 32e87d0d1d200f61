//! The toy compiler's jobs. Each knows its right code, and panics when it gets any other.

use std::convert::Infallible;

use fastrand::Rng;
use jitkit_cache::{
    Cache, Dependencies, FunctionCache, Inputs, Origin, Overload, Settings, Store, Unit,
};

use crate::plant::Plant;
use crate::toy::Toy;

const FUNCTIONS: u8 = 16;
const SIGNATURES: u8 = 4;
const RATES: u8 = 3;

/// The module of the functions whose entries are mapped, and so must not be damaged in place.
pub(crate) const MAPPED: &str = "mapped";

/// One overload, and the state of the world when it is asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Job {
    /// The odd ones have dependencies, and the first two are large enough to be mapped.
    pub(crate) function: u8,
    pub(crate) signature: u8,
    /// The value of a global, which is not defined if this is 0.
    pub(crate) rate: u8,
}

impl Job {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        Self {
            function: rng.u8(..FUNCTIONS),
            signature: rng.u8(..SIGNATURES),
            rate: rng.u8(..RATES),
        }
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..FUNCTIONS * SIGNATURES * RATES).map(|n| Self {
            function: n / RATES / SIGNATURES,
            signature: n / RATES % SIGNATURES,
            rate: n % RATES,
        })
    }

    fn is_mapped(self) -> bool {
        self.function < 2 && self.signature == 0
    }

    pub(crate) fn uses_rate(self) -> bool {
        self.function % 2 == 1
    }

    fn toy(self) -> Toy {
        let rate = (self.rate > 0).then_some([self.rate]);
        Toy { maps_file: self.is_mapped(), ..Toy::with_rate(rate) }
    }

    fn inputs(self) -> Inputs {
        Inputs::new().signature(format!("(i{})", 8 << self.signature))
    }

    fn code(self) -> Vec<u8> {
        let stamp = [self.function, self.signature, if self.uses_rate() { self.rate } else { 0 }];
        let len = 100 + 130 * usize::from(self.function) * usize::from(self.signature);
        stamp.repeat(if self.is_mapped() { 45_000 } else { len / 3 })
    }

    fn check(self, overload: &Overload<Vec<u8>>) {
        assert!(overload.artifact == self.code(), "wrong payload for {self:?}");
        assert!(!matches!(overload.origin, Origin::Uncachable(_)), "{:?}", overload.origin);
    }
}

pub(crate) struct Compiler {
    store: Store,
    plant: Option<Plant>,
}

impl Compiler {
    pub(crate) fn open(settings: &Settings, plant: Option<Plant>) -> Self {
        let store = settings.store_builder().expect("only a wrong setting is an error");
        let store = plant.iter().fold(store, |store, plant| plant.plant_in(store, settings));
        Self { store: store.build(), plant }
    }

    /// Whether it was loaded. If not, `meanwhile` has run in its compile, under its lock.
    pub(crate) fn get(&self, job: Job, meanwhile: impl FnOnce()) -> bool {
        let Ok(overload) = self.cache(job).get_or_compile(&job.inputs(), |dependencies| {
            meanwhile();
            Ok::<_, Infallible>(self.compile(job, dependencies))
        });
        job.check(&overload);
        overload.origin == Origin::Loaded
    }

    /// Whether it was there.
    pub(crate) fn load(&self, job: Job) -> bool {
        self.cache(job).load_overload(&job.inputs()).inspect(|it| job.check(it)).is_ok()
    }

    /// Takes no lock, so it races with all other writers.
    pub(crate) fn save(&self, job: Job) {
        let mut overload = Overload::new(Vec::new());
        overload.artifact = self.compile(job, &mut overload.dependencies);
        self.cache(job).save_overload(&job.inputs(), &overload);
    }

    pub(crate) fn flush(&self, job: Job) {
        self.cache(job).flush();
    }

    fn compile(&self, job: Job, dependencies: &mut Dependencies) -> Vec<u8> {
        if job.uses_rate() && self.plant != Some(Plant::ForgottenDependency) {
            job.toy().record(&["rate"], dependencies);
        }
        job.code()
    }

    fn cache(&self, job: Job) -> FunctionCache<Toy> {
        let module = if job.is_mapped() { MAPPED } else { "copied" };
        let unit = Unit::new("stress", module, &format!("f{}", job.function));
        FunctionCache::new(self.store.clone(), unit, job.toy())
    }
}
