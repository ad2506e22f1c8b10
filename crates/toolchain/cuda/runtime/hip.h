// What lanedb's HIP library has for CUDA's runtime.
#pragma once

// Makes the library's reports use CUDA's names, with `error_name` for those of errors.
extern "C" void __hipSpeakCuda(const char *(*error_name)(cudaError_t));

// Fails the call of `function` as one of the library's own would: it sets the last error, and a check reports it.
extern "C" cudaError_t __hipRefuse(const char *function, cudaError_t error, const char *reason);

// Sets whether stream 0 is the calling thread's own, and gives what that was.
extern "C" bool __hipUsePerThreadDefault(bool is_own);

// The bytes of a kernel's `__shared__` variables, and the most threads that its blocks may have.
struct KernelLimits { unsigned shared_size, largest_block; };
extern "C" KernelLimits __hipKernelLimits(const void *kernel);

extern "C" cudaError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
