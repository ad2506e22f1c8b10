//! What a GPU tells the [`Detector`](crate::Detector), in terms that no instruction set has a part in.

mod allocation;
mod dispatch;
mod fault;
mod host;
mod misuse;
mod wave;

pub use allocation::{Allocation, Bytes, Freed, MemoryKind, Module, Nowhere, Origins, Variable};
pub use dispatch::{Binding, Code, Dispatch, Memory, QueueId};
pub use fault::{Cause, Fault};
pub(crate) use fault::{LATECOMERS, STARVED};
pub use host::{FailedCall, HostAccess, HostBuffer, HostCall, Operation, Point, Polling, Usage};
pub use misuse::Misuse;
pub use wave::{Access, Coherence, FenceSign, Update, Verdict, WaveStatus, WaveView};
