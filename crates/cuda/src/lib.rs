//! NVIDIA GPUs, through the driver's debugger API.
//!
//! The driver stops and resumes a GPU as a whole. While it is stopped, single warps can be moved a little at a time.
//! So this target reports one stop at a time and leaves other hits waiting in the hardware, steps a warp while the
//! rest stand still, and lets the GPU run only when no warp is held.

mod api;
mod cubin;
mod driver;
mod flow;
mod other_debuggers;
mod sass;
mod saved;
mod session;
mod startup;
mod target;
mod wakeup;
mod warps;

use std::path::PathBuf;

use lanedb_target::{Control, FilePart, GpuBackend, Launch, Result, SavedTarget};

use crate::driver::Replay;
use crate::target::CudaTarget;

/// Debugs the kernels of any program that loads `libcuda`. It costs other programs nothing.
#[derive(Clone, Debug, Default)]
pub struct Cuda {
    /// A file to write all traffic with the driver to, for [`replay`].
    pub record: Option<PathBuf>,
}

impl GpuBackend for Cuda {
    fn prepare(&self, _: &mut Launch) -> Result<Box<dyn Control>> {
        Ok(Box::new(CudaTarget::new(self.record.clone())?))
    }

    fn restore(&self, saved: &FilePart) -> Result<Option<SavedTarget>> {
        saved::open(saved)
    }

    fn follow(&self, _: u32) -> Result<Option<Box<dyn Control>>> {
        Ok(Some(Box::new(CudaTarget::new(None)?)))
    }
}

/// A target whose driver is a recording. It must be asked the same things in the same order as the recorded one.
pub fn replay(recording: &str) -> Result<Box<dyn Control>> {
    let mut target = CudaTarget::new(None)?;
    target.connect(Box::new(Replay::new(recording)?), None)?;
    Ok(Box::new(target))
}
