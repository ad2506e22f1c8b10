//! NVIDIA GPUs, through the driver's debugger API.
