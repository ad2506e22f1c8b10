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
    pub size: u64,
    pub handle: u64,
}

impl DriverEvent {
    /// `None` for the event that ends a queue.
    pub fn parse(bytes: &[u8]) -> Option<DriverEvent> {
        let fields = &mut Fields(bytes);
        let image = |fields: &mut Fields| {
            let (device, context) = (fields.u32()?, fields.u64()?);
            Some(ImageInfo { device, context, size: fields.skip_words(1)?.u64()?, handle: fields.u64()? })
        };
        Some(match fields.u32()? {
            0 => return None,
            1 => match (image(fields)?, fields.u32()? & SYSTEM_IMAGE) {
                (image, 0) => DriverEvent::Loaded(image),
                _ => DriverEvent::Other,
            },
            4 => DriverEvent::InternalError(Code(fields.u32()?)),
            7 => DriverEvent::ContextCreated { device: fields.u32()? },
            8 => {
                let (device, _thread) = (fields.u32()?, fields.u32()?);
                DriverEvent::ContextDestroyed { device, context: fields.u64()? }
            }
            12 => DriverEvent::Unloaded { handle: image(fields)?.handle },
            14 => DriverEvent::Suspended { faulted: fields.skip_words(1)?.u64()? != 0 },
            _ => DriverEvent::Other,
        })
    }
}
