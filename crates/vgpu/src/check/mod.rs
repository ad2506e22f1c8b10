//! Finds the bugs of kernels as they run. `docs/check.md` says what each kind means and what stays invisible.
//!
//! [`detector`] follows dispatches, groups and waves, and [`access`] looks at each load and store. Whether two accesses
//! race is settled in three steps, each slower and rarer than the last: a wave's [horizon](stamp::Horizon), the order of
//! [`streams`], and [`publication`] through fences and atomics. Nothing here knows how instructions are encoded.

mod access;
mod barriers;
mod buffers;
mod detector;
mod explain;
mod publication;
mod races;
mod run;
mod shadow;
mod sites;
mod stamp;
mod streams;
mod tally;
mod unwritten;
mod written;

use std::sync::{Arc, Mutex};

use lanedb_target::{Annotator, Finding, Suppressions};

use self::detector::Detector;
pub(crate) use self::sites::{Coherence, FenceSign};
use self::tally::Tally;
use crate::{VirtualGpu, lock};

/// What to look for.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// Every kind of finding but `nan`.
    pub bugs: bool,
    /// The births of NaNs and infinities.
    pub nan: bool,
    /// [Patterns](lanedb_target::names_function) for the kernels to report on. With none, all are.
    pub kernels: Vec<String>,
    /// Findings to leave out.
    pub suppressions: Suppressions,
    /// Whether a debugger is there to take each new finding as a stop, and each bad address as a fault.
    pub interactive: bool,
}

/// What checking has found so far.
#[derive(Clone, Debug, Default)]
pub struct CheckResults {
    /// The bugs, in the order that they first happened.
    pub findings: Vec<Finding>,
    /// How many distinct findings were suppressed.
    pub suppressed: u64,
    /// How many launches began.
    pub launches: u64,
    /// How many of those were of kernels to report on.
    pub checked_launches: u64,
    /// Whether some checked kernel had no debug information.
    pub lacks_debug_information: bool,
    /// Why a kernel could not be run to its end, if that is no bug of the kernel's.
    pub problem: Option<String>,
}

/// Checks the dispatches that begin after it is [installed](Checker::install).
#[derive(Clone)]
pub struct Checker {
    tally: Arc<Mutex<Tally>>,
    annotator: Arc<dyn Annotator>,
}

impl Checker {
    /// Makes a checker the GPU's observer.
    pub fn install(gpu: &VirtualGpu, options: CheckOptions, annotator: Arc<dyn Annotator>) -> Checker {
        let tally = Arc::new(Mutex::new(Tally::new(options.suppressions.clone())));
        gpu.set_observer(Some(Box::new(Detector::new(options, annotator.clone(), tally.clone()))));
        Checker { tally, annotator }
    }

    /// Adds a `timeout` finding for each source line where waves are now.
    pub fn note_timeout(&self, gpu: &VirtualGpu) {
        let waves = gpu.waves();
        explain::hang(&waves, &*self.annotator).into_iter().for_each(|finding| lock(&self.tally).push(finding));
    }

    /// What has been found.
    pub fn results(&self) -> CheckResults {
        lock(&self.tally).results()
    }
}
