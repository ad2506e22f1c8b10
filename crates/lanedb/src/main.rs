//! One source-level debugger for GPU kernels, with a virtual GPU built in.

fn main() {}
