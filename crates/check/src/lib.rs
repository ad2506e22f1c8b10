//! Finds the bugs of kernels as they run. `docs/check.md` says what each kind means and what stays invisible.
//!
//! A GPU tells a [`Detector`] of each [event], in one order. That follows dispatches, groups and waves, and [`access`]
//! looks at each load and store. Whether two accesses race is settled in three steps, each slower and rarer than the
//! last: a wave's [horizon](stamp::Horizon), the order of [streams](host::streams), and [`publication`] through fences
//! and atomics. A value that is a bug only if it is used gets a mark, which names one of the wave's [`origins`].
//! [`scouts`] let groups run on several cores. Nothing here knows how instructions are encoded.

mod access;
mod arguments;
mod barriers;
mod buffers;
mod coherent;
mod cuda;
mod dependence;
mod detector;
mod event;
mod explain;
mod heap;
mod host;
mod lockstep;
mod opencl;
mod origins;
mod overruns;
mod publication;
mod races;
mod rounds;
mod run;
mod scopes;
mod scouts;
mod shadow;
mod signals;
mod sites;
mod speculation;
mod stamp;
mod stretches;
mod sums;
mod synchronization;
mod tally;
mod traps;
mod unwritten;
mod values;
mod variables;
mod world;
mod written;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanedb_machine::AccessKind;
use lanedb_target::{Annotator, Finding, Suppressions};

pub use self::cuda::CUDA_SIGNALS;
pub use self::detector::Detector;
pub use self::event::*;
pub use self::host::pattern::{UNWRITTEN_PAGE, UNWRITTEN_WORD};
pub use self::host::peers::{LEDGER_NAME, now};
pub use self::scouts::Journal;
use self::tally::Tally;

/// What to look for.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// Every kind of finding but `nan`.
    pub bugs: bool,
    /// The births of NaNs and infinities.
    pub nan: bool,
    /// Memory that is still allocated when the program exits.
    pub leaks: bool,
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
    /// Why a kernel could not be run to its end, if that is no bug of the kernel's, or else why a verdict is uncertain.
    pub problem: Option<String>,
}

/// What a [`Detector`] has found, which can be read while it works.
#[derive(Clone)]
pub struct Findings {
    tally: Arc<Mutex<Tally>>,
    annotator: Arc<dyn Annotator>,
}

impl Findings {
    /// Adds a `timeout` finding for each source line where these waves are.
    pub fn note_timeout(&self, waves: &[WaveStatus]) {
        explain::hang(waves, &*self.annotator).into_iter().for_each(|finding| lock(&self.tally).push(finding));
    }

    /// What has been found.
    pub fn results(&self) -> CheckResults {
        lock(&self.tally).results()
    }
}

/// Locks a mutex even if a thread panicked with it, so that what was found can still be reported.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
