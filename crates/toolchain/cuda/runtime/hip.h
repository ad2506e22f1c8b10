// What lanedb's HIP library has for CUDA's runtime.
#pragma once

// Makes the library's reports use CUDA's names, with `error_name` for those of errors.
extern "C" void __hipSpeakCuda(const char *(*error_name)(cudaError_t));

// Fails the call of `function` as one of the library's own would: it sets the last error, and a check reports it.
extern "C" cudaError_t __hipRefuse(const char *function, cudaError_t error, const char *reason);
