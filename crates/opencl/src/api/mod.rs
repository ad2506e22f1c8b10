//! OpenCL's functions, by the chapters of its specification, and the table in which the loader finds them. Host
//! addresses that are only passed on to the GPU are plain numbers.

mod absent;
mod buffer;
mod context;
mod device;
mod event;
mod image;
mod kernel;
mod platform;
mod program;
mod queue;
mod transfer;

use std::ffi::c_void;
use std::sync::Once;

use lanedb_hip::driver::Text;
use opencl_sys::cl_icd::_cl_icd_dispatch;

use crate::objects::{Handle, use_dispatch_table};

fn dispatch_table() -> _cl_icd_dispatch {
    // SAFETY: each field is an optional function.
    let mut table: _cl_icd_dispatch = unsafe { std::mem::zeroed() };
    macro_rules! fill {
        ($($module:ident: $($name:ident)*;)*) => {$($(
            // SAFETY: the field holds a function. This one has the parameters of the specification, but for handles
            // and pointers that are numbers or transparent wrappers, which are passed alike.
            unsafe { (&raw mut table.$name).cast::<*const ()>().write($module::$name as *const ()) };
        )*)*};
    }
    fill! {
        platform: clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clUnloadCompiler clUnloadPlatformCompiler;
        self: clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform;
        device: clGetDeviceInfo clRetainDevice clReleaseDevice;
        context: clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
            clSetContextDestructorCallback;
        queue: clCreateCommandQueue clCreateCommandQueueWithProperties clRetainCommandQueue clReleaseCommandQueue
            clGetCommandQueueInfo clFlush clFinish clEnqueueMarker clEnqueueMarkerWithWaitList clEnqueueBarrier
            clEnqueueBarrierWithWaitList clEnqueueWaitForEvents;
        event: clCreateUserEvent clSetUserEventStatus clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent
            clSetEventCallback clGetEventProfilingInfo;
        buffer: clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clRetainMemObject clReleaseMemObject
            clGetMemObjectInfo clSetMemObjectDestructorCallback;
        transfer: clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadBufferRect
            clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueFillBuffer clEnqueueMapBuffer
            clEnqueueUnmapMemObject clEnqueueMigrateMemObjects clEnqueueReadImage clEnqueueWriteImage
            clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueFillImage
            clEnqueueMapImage;
        image: clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clGetSupportedImageFormats
            clGetImageInfo clCreateSampler clCreateSamplerWithProperties clRetainSampler clReleaseSampler
            clGetSamplerInfo;
        program: clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram
            clCompileProgram clLinkProgram clGetProgramInfo clGetProgramBuildInfo;
        kernel: clCreateKernel clCreateKernelsInProgram clCloneKernel clRetainKernel clReleaseKernel clSetKernelArg
            clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo clEnqueueNDRangeKernel clEnqueueTask;
        absent: clCreateSubDevices clCreateProgramWithBuiltInKernels clCreateProgramWithIL clCreatePipe clGetPipeInfo
            clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
            clEnqueueSVMUnmap clEnqueueSVMMigrateMem clSetKernelArgSVMPointer clSetKernelExecInfo
            clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR clGetDeviceAndHostTimer clGetHostTimer
            clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback clSetProgramSpecializationConstant
            clSetCommandQueueProperty clEnqueueNativeKernel clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT
            clCreateFromGLBuffer clCreateFromGLRenderbuffer clCreateFromGLTexture clCreateFromGLTexture2D
            clCreateFromGLTexture3D clCreateEventFromGLsyncKHR clGetGLObjectInfo clGetGLTextureInfo
            clGetGLContextInfoKHR clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects;
    }
    table
}

/// The loader's way in. The library is preloaded, so under OpenCL's own name this would replace the loader's function.
/// A small library that only the loader opens gives it that name.
#[unsafe(export_name = "__lanedbOpenClFunction")]
extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *const c_void {
    static HAS_TABLE: Once = Once::new();
    HAS_TABLE.call_once(|| use_dispatch_table(Box::into_raw(Box::new(dispatch_table())) as u64));
    match name.get().map(|name| name.to_bytes()) {
        Ok(b"clIcdGetPlatformIDsKHR") => platform::clGetPlatformIDs as _,
        Ok(b"clGetPlatformInfo") => platform::clGetPlatformInfo as _,
        _ => std::ptr::null(),
    }
}

extern "C" fn clGetExtensionFunctionAddressForPlatform(_: Handle, name: Text) -> *const c_void {
    clGetExtensionFunctionAddress(name)
}
