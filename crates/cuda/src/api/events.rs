//! What the driver tells of its own accord.

use super::Code;
use super::fields::Fields;

/// More than any event takes.
pub const EVENT_SIZE: usize = 256;
/// The property of the driver's own code, such as its copy kernels.
const SYSTEM_IMAGE: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverEvent {
    ContextCreated {
        device: u32,
    },
    ContextDestroyed {
        device: u32,
        context: u64,
    },
    Loaded(ImageInfo),
    /// More of a cubin's functions have been loaded.
    FunctionsLoaded {
        module: u64,
    },
    Launched {
        device: u32,
        /// The host's thread, which waits.
        task: u32,
        grid: u64,
        entry: u64,
    },
    AttachComplete,
    DetachComplete,
    Unloaded {
        handle: u64,
    },
    /// A breakpoint or a fault has stopped every GPU.
    Suspended {
        faulted: bool,
    },
    InternalError(Code),
    Other,
}

/// One of the program's cubins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    pub device: u32,
    pub context: u64,
    pub module: u64,
    pub size: u64,
    pub handle: u64,
}

impl DriverEvent {
    /// `None` for the event that ends a queue.
    pub fn parse(bytes: &[u8]) -> Option<DriverEvent> {
        let fields = &mut Fields(bytes);
        let image = |fields: &mut Fields| {
            let (device, context) = (fields.u32()?, fields.u64()?);
            Some(ImageInfo { device, context, module: fields.u64()?, size: fields.u64()?, handle: fields.u64()? })
        };
        Some(match fields.u32()? {
            0 => return None,
            1 => match (image(fields)?, fields.u32()? & SYSTEM_IMAGE) {
                (image, 0) => DriverEvent::Loaded(image),
                _ => DriverEvent::Other,
            },
            2 => {
                let (device, task, grid) = (fields.u32()?, fields.u32()?, fields.u64()?);
                // Handles of the context, the module and the function come between.
                DriverEvent::Launched { device, task, grid, entry: fields.skip_words(3)?.u64()? }
            }
            4 => DriverEvent::InternalError(Code(fields.u32()?)),
            7 => DriverEvent::ContextCreated { device: fields.u32()? },
            8 => {
                let (device, _thread) = (fields.u32()?, fields.u32()?);
                DriverEvent::ContextDestroyed { device, context: fields.u64()? }
            }
            10 => DriverEvent::AttachComplete,
            11 => DriverEvent::DetachComplete,
            12 => DriverEvent::Unloaded { handle: image(fields)?.handle },
            // After the device and a count, and the context.
            13 => DriverEvent::FunctionsLoaded { module: fields.skip_words(2)?.u64()? },
            14 => DriverEvent::Suspended { faulted: fields.skip_words(1)?.u64()? != 0 },
            _ => DriverEvent::Other,
        })
    }
}
