//! Messages between a HIP program and the virtual GPU.
