//! `hipError_t`, and each thread's last one.

use std::cell::Cell;
use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use lanedb_wire::{Failure, Span};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// What an error is called and what it means, each with C's terminator.
#[derive(Clone, Copy)]
pub struct Description {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! errors {
    ($($code:literal $name:ident $text:literal)*) => {
        /// A `hipError_t` other than success.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error { $($name = $code,)* }

        impl Error {
            /// The error with this number.
            pub fn numbered(code: i32) -> Error {
                match code { $($code => Error::$name,)* _ => Error::Unknown }
            }
        }

        /// The words for `code`, if HIP defines it.
        pub fn describe(code: i32) -> Option<Description> {
            $(if code == Error::$name as i32 {
                let name = concat!("hipError", stringify!($name), "\0");
                return Some(Description { name, text: concat!($text, "\0") });
            })*
            (code == 0).then_some(Description { name: "hipSuccess\0", text: "no error\0" })
        }
    };
}

errors! {
    1 InvalidValue "invalid argument"
    2 OutOfMemory "out of memory"
    3 NotInitialized "initialization error"
    4 Deinitialized "driver shutting down"
    5 ProfilerDisabled "profiler disabled while using external profiling tool"
    6 ProfilerNotInitialized "profiler is not initialized"
    7 ProfilerAlreadyStarted "profiler already started"
    8 ProfilerAlreadyStopped "profiler already stopped"
    9 InvalidConfiguration "invalid configuration argument"
    12 InvalidPitchValue "invalid pitch argument"
    13 InvalidSymbol "invalid device symbol"
    17 InvalidDevicePointer "invalid device pointer"
    20 InvalidChannelDescriptor "invalid channel descriptor"
    21 InvalidMemcpyDirection "invalid copy direction for memcpy"
    26 InvalidFilterSetting "linear filtering not supported for non-float type"
    27 InvalidNormSetting "read as normalized float not supported for data type"
    35 InsufficientDriver "driver version is insufficient for runtime version"
    52 MissingConfiguration "__global__ function call is not configured"
    53 PriorLaunchFailure "unspecified launch failure in prior launch"
    98 InvalidDeviceFunction "invalid device function"
    100 NoDevice "no ROCm-capable device is detected"
    101 InvalidDevice "invalid device ordinal"
    200 InvalidImage "device kernel image is invalid"
    201 InvalidContext "invalid device context"
    202 ContextAlreadyCurrent "context is already current context"
    205 MapFailed "mapping of buffer object failed"
    206 UnmapFailed "unmapping of buffer object failed"
    207 ArrayIsMapped "array is mapped"
    208 AlreadyMapped "resource already mapped"
    209 NoBinaryForGpu "no kernel image is available for execution on the device"
    210 AlreadyAcquired "resource already acquired"
    211 NotMapped "resource not mapped"
    212 NotMappedAsArray "resource not mapped as array"
    213 NotMappedAsPointer "resource not mapped as pointer"
    214 ECCNotCorrectable "uncorrectable ECC error encountered"
    215 UnsupportedLimit "limit is not supported on this architecture"
    216 ContextAlreadyInUse "exclusive-thread device already in use by a different thread"
    217 PeerAccessUnsupported "peer access is not supported between these two devices"
    218 InvalidKernelFile "invalid kernel file"
    219 InvalidGraphicsContext "invalid OpenGL or DirectX context"
    300 InvalidSource "device kernel image is invalid"
    301 FileNotFound "file not found"
    302 SharedObjectSymbolNotFound "shared object symbol not found"
    303 SharedObjectInitFailed "shared object initialization failed"
    304 OperatingSystem "OS call failed or operation not supported on this OS"
    400 InvalidHandle "invalid resource handle"
    401 IllegalState "the operation cannot be performed in the present state"
    500 NotFound "named symbol not found"
    600 NotReady "device not ready"
    700 IllegalAddress "an illegal memory access was encountered"
    701 LaunchOutOfResources "too many resources requested for launch"
    702 LaunchTimeOut "the launch timed out and was terminated"
    704 PeerAccessAlreadyEnabled "peer access is already enabled"
    705 PeerAccessNotEnabled "peer access has not been enabled"
    708 SetOnActiveProcess "cannot set while device is active in this process"
    709 ContextIsDestroyed "context is destroyed"
    710 Assert "device-side assert triggered"
    712 HostMemoryAlreadyRegistered "part or all of the requested memory range is already mapped"
    713 HostMemoryNotRegistered "pointer does not correspond to a registered memory region"
    719 LaunchFailure "unspecified launch failure"
    720 CooperativeLaunchTooLarge "too many blocks in cooperative launch"
    801 NotSupported "operation not supported"
    900 StreamCaptureUnsupported "operation not permitted when stream is capturing"
    901 StreamCaptureInvalidated "operation failed due to a previous error during capture"
    902 StreamCaptureMerge "operation would result in a merge of separate capture sequences"
    903 StreamCaptureUnmatched "capture was not ended in the same stream as it began"
    904 StreamCaptureUnjoined "capturing stream has unjoined work"
    905 StreamCaptureIsolation "dependency created on uncaptured work in another stream"
    906 StreamCaptureImplicit "operation would make the legacy stream depend on a capturing blocking stream"
    907 CapturedEvent "operation not permitted on an event last recorded in a capturing stream"
    908 StreamCaptureWrongThread "attempt to terminate a thread-local capture sequence from another thread"
    910 GraphExecUpdateFailure "the graph update was not performed because it included changes which violated \
        constraints specific to instantiated graph update"
    999 Unknown "unknown error"
    1052 RuntimeMemory "runtime memory call returned error"
    1053 RuntimeOther "runtime call other than memory returned error"
    1054 InvalidClusterSize "invalid cluster size"
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::OutOfMemory => Error::OutOfMemory,
            Failure::BadAddress => Error::InvalidValue,
            Failure::BadImage => Error::InvalidImage,
            Failure::NoCode => Error::NoBinaryForGpu,
            Failure::NotFound => Error::NotFound,
            Failure::BadLaunch => Error::LaunchOutOfResources,
            Failure::System => Error::OperatingSystem,
            Failure::KernelAddress => Error::IllegalAddress,
            Failure::KernelAssertion => Error::Assert,
            Failure::KernelTrap => Error::LaunchFailure,
        }
    }
}

/// The fault of a kernel that the program has survived, once it has learnt of it. Nearly every later call fails with it.
pub static STICKY_ERROR: OnceLock<Error> = OnceLock::new();

/// Fails with `error` unless `holds`.
pub fn require(holds: bool, error: Error) -> Result {
    if holds { Ok(()) } else { Err(error) }
}

/// Fails with the commonest error unless `holds`.
pub fn valid(holds: bool) -> Result {
    require(holds, Error::InvalidValue)
}

thread_local! {
    /// The last failure that the program has not collected.
    pub static LAST_ERROR: Cell<i32> = const { Cell::new(0) };
    /// What the last call returned, success included.
    pub static LAST_STATUS: Cell<i32> = const { Cell::new(0) };
    /// It has no destructor, so that others' can make HIP calls.
    static EXPLANATION: Cell<ManuallyDrop<Option<Explanation>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// Why the current call fails, for `lanedb check`.
pub struct Explanation {
    pub error: Error,
    /// A clause.
    pub reason: String,
    /// The range that the call was given, if that is what is wrong.
    pub memory: Option<Span>,
    /// Whether it is a bug even if the program handles the error.
    pub is_inexcusable: bool,
}

impl Explanation {
    pub fn take() -> Option<Explanation> {
        ManuallyDrop::into_inner(EXPLANATION.take())
    }

    fn give(self) -> Error {
        let error = self.error;
        drop(ManuallyDrop::into_inner(EXPLANATION.replace(ManuallyDrop::new(Some(self)))));
        error
    }
}

impl Error {
    /// This error, for a reason that a program may expect and handle.
    pub fn because(self, reason: impl Display) -> Error {
        Explanation { error: self, reason: reason.to_string(), memory: None, is_inexcusable: false }.give()
    }

    /// This error, for a call that no correct program makes.
    pub fn misuse(self, reason: impl Display, memory: Option<Span>) -> Error {
        Explanation { error: self, reason: reason.to_string(), memory, is_inexcusable: true }.give()
    }
}
