//! What OpenCL 3.0 makes optional and the device doesn't claim, with the errors that the specification gives for that.

use lanedb_hip::driver::Out;
use opencl_sys::*;

/// Declares functions that fail whatever they are given. A C caller removes its own arguments.
macro_rules! refusals {
    ($($code:ident: $($name:ident)*;)*) => {$($(
        pub extern "C" fn $name() -> cl_int {
            $code
        }
    )*)*};
}

refusals! {
    CL_INVALID_OPERATION: clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
        clEnqueueSVMMigrateMem clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelSubGroupInfo
        clGetKernelSubGroupInfoKHR clGetDeviceAndHostTimer clGetHostTimer clSetDefaultDeviceCommandQueue
        clSetProgramReleaseCallback clSetProgramSpecializationConstant clSetCommandQueueProperty clEnqueueNativeKernel
        clGetGLContextInfoKHR;
    CL_INVALID_VALUE: clCreateSubDevices clCreateSubDevicesEXT;
    CL_INVALID_DEVICE: clRetainDeviceEXT clReleaseDeviceEXT;
    CL_INVALID_MEM_OBJECT: clGetPipeInfo;
    CL_INVALID_GL_OBJECT: clGetGLObjectInfo clGetGLTextureInfo;
    CL_INVALID_CONTEXT: clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects;
}

/// The same for functions that give their status through a pointer, after parameters of these types.
macro_rules! refused_creators {
    ($($code:ident: $($name:ident($($kind:ty),*))*;)*) => {$($(
        pub extern "C" fn $name($(_: $kind,)* status: Out<cl_int>) -> u64 {
            status.offer($code);
            0
        }
    )*)*};
}

refused_creators! {
    CL_INVALID_VALUE: clCreateProgramWithBuiltInKernels(u64, u32, u64, u64);
    CL_INVALID_OPERATION: clCreateProgramWithIL(u64, u64, u64) clCreatePipe(u64, u64, u32, u32, u64);
    CL_INVALID_CONTEXT: clCreateFromGLBuffer(u64, u64, u32) clCreateFromGLRenderbuffer(u64, u64, u32)
        clCreateFromGLTexture(u64, u64, u32, i32, u32) clCreateFromGLTexture2D(u64, u64, u32, i32, u32)
        clCreateFromGLTexture3D(u64, u64, u32, i32, u32) clCreateEventFromGLsyncKHR(u64, u64);
}

pub extern "C" fn clSVMAlloc() -> u64 {
    0
}

pub extern "C" fn clSVMFree() {}
