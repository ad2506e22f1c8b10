//! What lanedb lacks. A program that imports these still loads, and each names itself the first time that it is called.

use std::ffi::{CStr, c_void};
use std::sync::Once;

use super::conclude;
use crate::status::Error;
use crate::system::{complain, next_definition};

fn name_once(named: &Once, name: &str) {
    named.call_once(|| complain(format_args!("the program calls {name}, which the virtual GPU does not support")));
}

macro_rules! unsupported {
    ($($topic:literal: $($name:ident)*;)*) => {
        /// The exported functions that only return `hipErrorNotSupported`, by topic.
        pub const UNSUPPORTED: &[(&str, &[&str])] = &[$(($topic, &[$(stringify!($name)),*])),*];

        $($(
            #[unsafe(no_mangle)]
            extern "C" fn $name() -> i32 {
                static NAMED: Once = Once::new();
                name_once(&NAMED, stringify!($name));
                conclude(stringify!($name), || Err(Error::NotSupported))
            }
        )*)*
    };
}

unsupported! {
    "The run-time compiler":
        __hipGetPCH hipLinkAddData hipLinkAddFile hipLinkComplete hipLinkCreate hipLinkDestroy;

    "Textures, surfaces and arrays":
        _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc _Z23hipDestroySurfaceObjectP13__hip_surface
        hipArray3DCreate hipArray3DGetDescriptor hipArrayCreate hipArrayDestroy hipArrayGetDescriptor hipArrayGetInfo
        hipBindTexture hipBindTexture2D hipBindTextureToArray hipBindTextureToMipmappedArray hipCreateSurfaceObject
        hipCreateTextureObject hipDestroySurfaceObject hipDestroyTextureObject hipFreeArray hipFreeMipmappedArray
        hipGetChannelDesc hipGetMipmappedArrayLevel hipGetTextureAlignmentOffset hipGetTextureObjectResourceDesc
        hipGetTextureObjectResourceViewDesc hipGetTextureObjectTextureDesc hipGetTextureReference
        hipGraphicsSubResourceGetMappedArray hipMalloc3DArray hipMallocArray hipMallocMipmappedArray
        hipMemMapArrayAsync hipMemcpy2DArrayToArray hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync
        hipMemcpy2DFromArrayAsync_spt hipMemcpy2DFromArray_spt hipMemcpy2DToArray hipMemcpy2DToArrayAsync
        hipMemcpy2DToArrayAsync_spt hipMemcpy2DToArray_spt hipMemcpyAtoA hipMemcpyAtoD hipMemcpyAtoH hipMemcpyAtoHAsync
        hipMemcpyDtoA hipMemcpyFromArray hipMemcpyFromArray_spt hipMemcpyHtoA hipMemcpyHtoAAsync hipMemcpyToArray
        hipMipmappedArrayCreate hipMipmappedArrayDestroy hipMipmappedArrayGetLevel
        hipMipmappedArrayGetMemoryRequirements hipModuleGetTexRef hipTexObjectCreate hipTexObjectDestroy
        hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc hipTexObjectGetTextureDesc hipTexRefGetAddress
        hipTexRefGetAddressMode hipTexRefGetArray hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags
        hipTexRefGetFormat hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode
        hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipTexRefSetAddress hipTexRefSetAddress2D
        hipTexRefSetAddressMode hipTexRefSetArray hipTexRefSetBorderColor hipTexRefSetFilterMode hipTexRefSetFlags
        hipTexRefSetFormat hipTexRefSetMaxAnisotropy hipTexRefSetMipmapFilterMode hipTexRefSetMipmapLevelBias
        hipTexRefSetMipmapLevelClamp hipTexRefSetMipmappedArray hipUnbindTexture;

    "Graphics and external objects":
        _ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv hipDestroyExternalMemory
        hipDestroyExternalSemaphore hipExternalMemoryGetMappedBuffer hipGLGetDevices hipGraphicsGLRegisterBuffer
        hipGraphicsGLRegisterImage hipGraphicsMapResources hipGraphicsResourceGetMappedPointer hipGraphicsUnmapResources
        hipGraphicsUnregisterResource hipImportExternalMemory hipImportExternalSemaphore
        hipSignalExternalSemaphoresAsync hipWaitExternalSemaphoresAsync;

    "Sharing between processes":
        hipIpcCloseMemHandle hipIpcGetEventHandle hipIpcGetMemHandle hipIpcOpenEventHandle hipIpcOpenMemHandle
        hipMemExportToShareableHandle hipMemGetHandleForAddressRange hipMemImportFromShareableHandle
        hipMemPoolExportPointer hipMemPoolExportToShareableHandle hipMemPoolImportFromShareableHandle
        hipMemPoolImportPointer;

    "Virtual memory management":
        hipMemAddressFree hipMemAddressReserve hipMemCreate hipMemGetAccess hipMemGetAllocationGranularity
        hipMemGetAllocationPropertiesFromHandle hipMemMap hipMemRelease hipMemRetainAllocationHandle hipMemSetAccess
        hipMemUnmap;

    "Profiling and tracing":
        amd_dbgapi_get_build_id amd_dbgapi_get_build_name amd_dbgapi_get_git_hash hipApiName hipEnableActivityCallback
        hipExtDisableLogging hipExtEnableLogging hipExtSetLoggingParams hipGetCmdName hipInitActivityCallback
        hipProfilerStart hipProfilerStop hipRegisterActivityCallback hipRegisterApiCallback hipRegisterTracerCallback
        hipRemoveActivityCallback hipRemoveApiCallback;

    "Libraries of kernels":
        hipKernelGetAttribute hipKernelGetFunction hipKernelGetLibrary hipKernelGetName hipKernelGetParamInfo
        hipKernelSetAttribute hipLibraryEnumerateKernels hipLibraryGetGlobal hipLibraryGetKernel
        hipLibraryGetKernelCount hipLibraryGetManaged hipLibraryGetModule hipLibraryLoadData hipLibraryLoadFromFile
        hipLibraryUnload;

    "Others":
        hipCtxGetApiVersion hipCtxGetCacheConfig hipCtxGetSharedMemConfig hipCtxSetCacheConfig hipCtxSetSharedMemConfig
        hipDeviceGetGraphMemAttribute hipDeviceSetGraphMemAttribute hipDrvGraphAddMemsetNode
        hipDrvGraphExecMemsetNodeSetParams hipDrvGraphMemcpyNodeGetParams hipDrvMemDiscardAndPrefetchBatchAsync
        hipDrvMemDiscardBatchAsync hipExtStreamGetCUMask hipGetDriverEntryPoint hipGetDriverEntryPoint_spt
        hipGraphAddBatchMemOpNode hipGraphBatchMemOpNodeGetParams hipGraphBatchMemOpNodeSetParams
        hipGraphExecBatchMemOpNodeSetParams hipLaunchCooperativeKernelMultiDevice hipMemAdvise_v2
        hipMemDiscardAndPrefetchBatchAsync hipMemDiscardBatchAsync hipMemGetMemPool hipMemPrefetchAsync_v2
        hipMemPrefetchBatchAsync hipMemSetMemPool hipMemcpy3DBatchAsync hipMemcpy3DPeer hipMemcpy3DPeerAsync
        hipMemcpyBatchAsync hipModuleGetFunctionCount hipModuleLaunchCooperativeKernelMultiDevice
        hipOccupancyAvailableDynamicSMemPerBlock hipOccupancyMaxActiveClusters hipOccupancyMaxPotentialClusterSize
        hipPointerSetAttribute hipStreamBatchMemOp hipStreamCopyAttributes hipStreamGetAttribute hipStreamSetAttribute
        hipStreamWaitValue32 hipStreamWaitValue64;
}

/// No function of hipRTC takes more than eight arguments, and all are integers or pointers.
type CompilerFunction = extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> usize;

/// Before ROCm 7 `libamdhip64` also had hipRTC. These must be exported for such programs to load, and must not hide a
/// real `libhiprtc`, which needs no GPU.
macro_rules! compiler {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize) -> usize {
            static NAMED: Once = Once::new();
            match real_compiler(concat!(stringify!($name), "\0")) {
                Some(function) => function(a, b, c, d, e, f, g, h),
                None => no_compiler(&NAMED, stringify!($name)),
            }
        }
    )*};
}

fn real_compiler(name: &str) -> Option<CompilerFunction> {
    let address = next_definition(CStr::from_bytes_with_nul(name.as_bytes()).ok()?)?;
    // SAFETY: it is the function that the program meant to call, and gets that call's arguments in the same places.
    Some(unsafe { std::mem::transmute::<*mut c_void, CompilerFunction>(address) })
}

fn no_compiler(named: &Once, name: &str) -> usize {
    const INTERNAL_ERROR: usize = 11;
    if name == "hiprtcGetErrorString" {
        return c"lanedb has no run-time compiler".as_ptr() as usize;
    }
    name_once(named, name);
    INTERNAL_ERROR
}

compiler! {
    hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram hiprtcGetBitcode
    hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize hiprtcGetErrorString hiprtcGetLoweredName hiprtcGetProgramLog
    hiprtcGetProgramLogSize hiprtcLinkAddData hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy
    hiprtcVersion
}

/// It only builds a struct, which programs do before the call that fails.
#[unsafe(no_mangle)]
extern "C" fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: i32) -> ChannelFormat {
    ChannelFormat([x, y, z, w, kind])
}

/// `hipChannelFormatDesc`.
#[repr(C)]
struct ChannelFormat([i32; 5]);
