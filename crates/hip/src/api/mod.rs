//! The exported functions, by the chapters of HIP's reference. Device and host addresses that the library only passes
//! on are plain numbers.

mod array;
mod batch;
mod capture;
mod compiler;
mod context;
mod copy;
mod cuda;
mod device;
mod error;
mod event;
mod fill;
mod graph;
mod graph_dot;
mod graph_nodes;
mod ids;
mod interpreters;
mod interprocess;
mod launch;
mod library;
mod logging;
mod managed;
mod memory;
mod module;
mod multi_device;
mod occupancy;
mod outcome;
mod pointer;
mod pool;
mod properties;
mod registration;
mod request;
mod stream;
mod stream_values;
mod texture;
mod texture_reference;
pub mod tracing;
pub mod unsupported;
mod user_object;
mod virtual_memory;

pub(crate) use self::outcome::conclude;
use crate::runtime::CURRENT_DEVICE;

fn current_device() -> u32 {
    CURRENT_DEVICE.get()
}
