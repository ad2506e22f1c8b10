//! NVIDIA GPUs, through the driver's debugger API.
//!
//! The driver stops and resumes a GPU as a whole. While it is stopped, single warps can be moved a little at a time.
//! So this target reports one stop at a time and leaves other hits waiting in the hardware, steps a warp while the
//! rest stand still, and lets the GPU run only when no warp is held.

mod api;
mod connect;
mod cubin;
mod driver;
mod listing;
mod other_debuggers;
mod program;
mod sass;
mod saved;
mod session;
mod target;
mod wakeup;
mod warps;

use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;

use lanedb_target::{Control, FilePart, GpuBackend, HostBackend, Launch, Result, SavedTarget, Scope};

use crate::api::Api;
pub use crate::connect::serve;
use crate::driver::Replay;
use crate::session::Session;
use crate::target::CudaTarget;

/// Debugs the kernels of any program that starts `libcuda`. It costs other programs nothing.
#[derive(Clone)]
pub struct Cuda {
    /// For calling the driver's functions in a program that is attached to or let go.
    pub hosts: Rc<dyn HostBackend>,
    /// A command that calls [`serve`] with two numbers that are added to its arguments.
    pub agent: fn() -> Command,
    /// A file to write all traffic with the first program's driver to, for [`replay`].
    pub record: Option<PathBuf>,
}

impl GpuBackend for Cuda {
    fn prepare(&self, _: &mut Launch) -> Result<Box<dyn Control>> {
        Ok(Box::new(CudaTarget::new(Some(self.clone()), None)?))
    }

    fn attach_first(&self, pid: u32) -> Result<Option<Box<dyn Control>>> {
        let mut target = CudaTarget::new(Some(self.clone()), None)?;
        target.attach(pid);
        Ok(Some(Box::new(target)))
    }

    fn restore(&self, saved: &FilePart) -> Result<Option<SavedTarget>> {
        saved::open(saved)
    }

    fn follow(&self, _: u32) -> Result<Option<Box<dyn Control>>> {
        Ok(Some(Box::new(CudaTarget::new(Some(Cuda { record: None, ..self.clone() }), None)?)))
    }
}

/// A target whose driver is a recording. It must be asked the same things in the same order as the recorded one.
pub fn replay(recording: &str) -> Result<Box<dyn Control>> {
    let session = Session::new(Api::start(Box::new(Replay::new(recording)?))?, None, Scope::None);
    Ok(Box::new(CudaTarget::new(None, Some(session))?))
}
