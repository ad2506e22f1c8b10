//! The OpenCL platform that programs get: an installable client driver (ICD) for the virtual GPU.
//!
//! It checks each call as the OpenCL 3.0 specification says, keeps the program's objects, and reaches the GPU through
//! the HIP library's [`driver`](lanedb_hip::driver). The binary's build script links both into one library.
//!
//! - `api`: the functions of the loader's dispatch table.
//! - `objects`: what their handles stand for, and the order of commands.

#![allow(non_snake_case, reason = "the functions have the specification's names")]

#[macro_use]
mod call;

mod api;
mod objects;
mod site;
mod status;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the program, so no lock is ever poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
