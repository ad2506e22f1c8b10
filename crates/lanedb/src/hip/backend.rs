//! The virtual GPU as the debugger's back end.

use std::sync::Arc;

use lanedb_attribution::SourceAnnotator;
use lanedb_target::{Control, Error, ErrorHook, GpuBackend, Launch};
use lanedb_vgpu::{Service, VirtualGpu};

use super::{environment, options};
use crate::findings::FaultReporter;

/// Gives each program that the debugger starts a virtual GPU of its own.
pub struct VirtualBackend;

impl GpuBackend for VirtualBackend {
    fn prepare(&self, launch: &mut Launch) -> Result<Box<dyn Control>, Error> {
        let mut prepare = || {
            let (_, mut target) = VirtualGpu::debugged(options(&launch.environment)?)?;
            target.set_annotator(Arc::new(SourceAnnotator::default()));
            let supervisor = Arc::new(FaultReporter::default());
            let service = Service { launch_sites: true, supervisor: Some(supervisor), ..Service::default() };
            let socket = target.serve(service)?;
            environment::direct_to(&mut launch.environment, socket)?;
            anyhow::Ok(target)
        };
        Ok(Box::new(prepare().map_err(|error| Error::Refused(format!("Cannot start the virtual GPU: {error:#}")))?))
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
