//! What lanedb lacks. A program that imports these still loads, and each names itself the first time that it is called.

use std::sync::Once;

use super::conclude;
use crate::status::Error;
use crate::system::complain;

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
    "Graphics and external objects":
        hipDestroyExternalMemory hipDestroyExternalSemaphore hipExternalMemoryGetMappedBuffer hipGLGetDevices
        hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage hipGraphicsMapResources
        hipGraphicsResourceGetMappedPointer hipGraphicsSubResourceGetMappedArray hipGraphicsUnmapResources
        hipGraphicsUnregisterResource hipImportExternalMemory hipImportExternalSemaphore hipMemGetHandleForAddressRange
        hipSignalExternalSemaphoresAsync hipWaitExternalSemaphoresAsync;

    "Private to AMD's runtime":
        __hipGetPCH _ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv;
}
