//! Drives the detector with events alone: no instruction set, compiler or GPU.

mod barriers;
mod bounds;
mod publication;
mod races;
mod rig;
