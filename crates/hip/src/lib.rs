//! The libamdhip64 that programs get.
