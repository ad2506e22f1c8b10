//! What the program's handles stand for. Each object has a lock of its own, and none is held while the program's code
//! runs or the GPU's work is waited for.

mod callbacks;
mod commands;
mod device;
mod handle;
mod image;
mod kernel;
mod loans;
mod memory;
mod program;
mod region;

pub use commands::{Command, Event, Ordering, Queue};
pub use device::{Context, Destructors, Device, Platform};
pub use handle::{Handle, Kind, Ref, create, get, release, retain, use_dispatch_table};
pub use image::{Picture, Sampler, formats};
pub use kernel::{Grid, Kernel, Parameter, Value};
pub use memory::{Mapping, Memory};
pub use program::{Binary, Program, Task};
pub use region::{Region, fill};
