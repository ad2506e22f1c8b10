//! The exported functions, by the chapters of HIP's reference. Device and host addresses that the library only passes
//! on are plain numbers.

mod capture;
mod context;
mod copy;
mod device;
mod error;
mod event;
mod fill;
mod graph;
mod graph_nodes;
mod half;
mod launch;
mod managed;
mod memory;
mod module;
mod occupancy;
mod outcome;
mod pointer;
mod pool;
mod properties;
mod registration;
mod request;
mod stream;
pub mod unsupported;
mod user_object;

pub(crate) use self::outcome::conclude;
use crate::runtime::CURRENT_DEVICE;

fn current_device() -> u32 {
    CURRENT_DEVICE.get()
}
