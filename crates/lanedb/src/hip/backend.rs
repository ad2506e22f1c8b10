//! The virtual GPU as the debugger's back end.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use lanedb_attribution::SourceAnnotator;
use lanedb_target::{Control, Error, ErrorHook, FilePart, GpuBackend, Launch, SavedTarget};
use lanedb_vgpu::{RemoteTarget, Server, Service, VirtualGpu, VirtualTarget};
use lanedb_wire::variables;

use super::{Environment, environment, options};
use crate::findings::FaultReporter;

/// Has Triton's kernels compiled so that their variables can be shown.
const TRITON_VARIABLES: &str = "LANEDB_TRITON_VARIABLES";

/// Gives each program that the debugger starts, and each child that it follows, a virtual GPU of its own.
pub struct VirtualBackend;

/// A GPU for a program with this environment, and how it is to be served.
fn debugged_gpu(environment: &Environment) -> anyhow::Result<(VirtualTarget, Service)> {
    let (_, mut target) = VirtualGpu::debugged(options(environment)?)?;
    target.set_annotator(Arc::new(SourceAnnotator::default()));
    let supervisor = Arc::new(FaultReporter::default());
    Ok((target, Service { launch_sites: true, supervisor: Some(supervisor), ..Service::default() }))
}

fn cannot_start(error: anyhow::Error) -> Error {
    Error::Refused(format!("Cannot start the virtual GPU: {error:#}"))
}

/// The environment that a process was started with.
fn environment_of(pid: u32) -> Environment {
    let entries = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let split = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    entries.split(|&byte| byte == 0).filter_map(split).collect()
}

impl GpuBackend for VirtualBackend {
    fn prepare(&self, launch: &mut Launch) -> Result<Box<dyn Control>, Error> {
        let mut prepare = || {
            let (mut target, service) = debugged_gpu(&launch.environment)?;
            environment::direct_to(&mut launch.environment, target.serve(service)?, false)?;
            launch.environment.entry(TRITON_VARIABLES.into()).or_insert_with(|| "1".into());
            Ok(target)
        };
        Ok(Box::new(prepare().map_err(cannot_start)?))
    }

    fn follow(&self, pid: u32) -> Result<Option<Box<dyn Control>>, Error> {
        let environment = environment_of(pid);
        // The child of a process that was attached to must have a GPU that outlives the debugger.
        let socket = environment.get(OsStr::new(variables::SOCKET)).and_then(|socket| socket.to_str());
        let Some(socket) = socket.filter(|socket| Server::is_of_this_process(socket)) else { return Ok(None) };
        let (mut target, service) = debugged_gpu(&environment).map_err(cannot_start)?;
        target.serve_descendant(service, socket, pid).map_err(|error| cannot_start(error.into()))?;
        Ok(Some(Box::new(target)))
    }

    fn attach(&self, pid: u32) -> Result<Option<Box<dyn Control>>, Error> {
        Ok(RemoteTarget::connect(pid)?.map(|target| Box::new(target) as _))
    }

    fn restore(&self, saved: &FilePart) -> Result<Option<SavedTarget>, Error> {
        lanedb_vgpu::restore(saved)
    }

    fn code_objects(&self, device_code: &[u8]) -> Vec<Arc<[u8]>> {
        lanedb_vgpu::code_objects(device_code)
    }

    /// The hook takes the address of a version, a code, and pointers to the error's name and meaning.
    fn error_hook(&self) -> Option<ErrorHook> {
        Some(ErrorHook {
            function: "__hipOnError",
            code: "((int *) $rdi)[1]",
            name: "((long *) $rdi)[1]",
            text: "((long *) $rdi)[2]",
            code_type: "enum hipError_t",
            variable: "_hiperr",
        })
    }
}
