//! The driver's table of functions, as calls on plain words and bytes that can be recorded.

mod code;
mod library;
mod remote;
mod traffic;

use serde::{Deserialize, Serialize};

pub use code::{Code, Failure};
pub use library::{Library, identity};
pub use remote::{Remote, serve};
pub use traffic::{Recorder, Replay};

/// The functions that lanedb uses, by their places in the table. The table only ever grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    Initialize = 0,
    Finalize = 1,
    SuspendDevice = 2,
    ResumeDevice = 3,
    ReadValidWarps = 11,
    ReadParamMemory = 17,
    ReadSharedMemory = 18,
    ReadLocalMemory = 19,
    ReadRegister = 20,
    WriteParamMemory = 25,
    WriteSharedMemory = 26,
    WriteLocalMemory = 27,
    WriteRegister = 28,
    GetSmType = 34,
    GetNumSms = 36,
    GetNumWarps = 37,
    SetBreakpoint = 60,
    UnsetBreakpoint = 61,
    SetNotifyNewEventCallback = 73,
    ClearAttachState = 76,
    AcknowledgeSyncEvents = 79,
    InitializeAttachStub = 82,
    SetKernelLaunchNotificationMode = 89,
    GetDevicePciBusInfo = 90,
    GetNextEvent = 94,
    GetElfImageByHandle = 95,
    ResumeWarpsUntilPc = 96,
    ReadGenericMemory = 99,
    WriteGenericMemory = 100,
    ReadGlobalMemory = 101,
    WriteGlobalMemory = 102,
    RequestCleanupOnDetach = 105,
    ReadPredicates = 106,
    WritePredicates = 107,
    GetDeviceName = 111,
    ReadDeviceExceptionState = 113,
    ReadUniformRegisterRange = 115,
    WriteUniformRegister = 116,
    ReadUniformPredicates = 118,
    WriteUniformPredicates = 119,
    GetDeviceInfoSizes = 129,
    GetDeviceInfo = 130,
    SingleStepWarp = 132,
    ReadAllVirtualReturnAddresses = 133,
    ReadSmException = 135,
    GetGridInfo = 137,
    ReadWarpResources = 141,
}

/// An argument: a number, or a pointer to bytes that the driver reads or fills.
pub enum Argument<'a> {
    Word(u64),
    In(&'a [u8]),
    Out(&'a mut [u8]),
}

/// NVIDIA's driver, or something that stands for it.
pub trait Driver {
    /// Calls a function and gives its result code.
    ///
    /// # Safety
    ///
    /// The arguments must be those that the function takes, with each buffer as large as it expects.
    unsafe fn call(&self, function: Function, arguments: &mut [Argument<'_>]) -> u32;

    /// Whether the driver has announced events since the last time of asking.
    fn take_notification(&self) -> bool;
}

/// The buffers that the driver fills.
fn outputs<'a>(arguments: &'a mut [Argument<'_>]) -> impl Iterator<Item = &'a mut [u8]> {
    arguments.iter_mut().filter_map(|argument| match argument {
        Argument::Out(bytes) => Some(&mut **bytes),
        _ => None,
    })
}
