//! The back end for NVIDIA's GPUs, and the agents that hold copies of the driver for it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::rc::Rc;

use anyhow::{Context, Result};
use lanedb_cuda::Cuda;
use lanedb_linux::Linux;

/// The first argument of a lanedb that is such an agent.
pub const AGENT_ARGUMENT: &str = "--serve-cuda-driver";

pub fn backend() -> Cuda {
    let agent = || {
        // This name is right even after lanedb's file has been replaced.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("lanedb").arg(AGENT_ARGUMENT);
        command
    };
    Cuda { hosts: Rc::new(Linux), agent, record: std::env::var_os("LANEDB_CUDA_TRAFFIC").map(Into::into) }
}

pub fn serve() -> Result<ExitCode> {
    let number =
        |index| std::env::args().nth(index).and_then(|text| text.parse().ok()).context("only lanedb starts this");
    lanedb_cuda::serve(&Linux, number(2)?, number(3)?)?;
    Ok(ExitCode::SUCCESS)
}
