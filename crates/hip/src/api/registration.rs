//! What a program's constructors and destructors call, to register its code.

use crate::ffi::{In, Text};
use crate::runtime::{self, Handle, Managed, with, with_registry};
use crate::system::complain;

/// What clang puts around a fat binary.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    image: u64,
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> Handle {
    const MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
    let Ok(Wrapper { magic: MAGIC, version: 1, image }) = wrapper.get() else {
        complain("the program registers GPU code in an unknown format; its kernels will be missing");
        return 0;
    };
    let binary = with_registry(|registry| registry.add_binary(image));
    load_unless_deferred(binary);
    binary
}

fn load_unless_deferred(binary: Handle) {
    if !runtime::defers_loading() {
        // A failure has been explained, and the first use of the code fails too.
        let _ = with(|gpu| gpu.load_everywhere(binary));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __hipUnregisterFatBinary(binary: Handle) {
    // As on ROCm, a program that exits lets its kernels finish first.
    runtime::wind_up(|gpu| gpu.unload_binary(binary));
    if !runtime::is_reentered() {
        with_registry(|registry| registry.remove_binary(binary));
    }
}

fn register(binary: Handle, address: u64, name: Text, managed: Option<Managed>) {
    if let Ok(name) = name.get() {
        with_registry(|registry| registry.add_symbol(address, binary, name.to_string_lossy().into_owned(), managed));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFunction(binary: Handle, address: u64, _: Text, name: Text) {
    register(binary, address, name, None);
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterVar(binary: Handle, address: u64, _: Text, name: Text) {
    register(binary, address, name, None);
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterTexture(binary: Handle, address: u64, _: Text, name: Text) {
    register(binary, address, name, None);
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterSurface(binary: Handle, address: u64, _: Text, name: Text) {
    register(binary, address, name, None);
}

/// Host code may use the variable without any HIP call, so this is the one registration that needs the GPU.
#[unsafe(no_mangle)]
extern "C" fn __hipRegisterManagedVar(binary: Handle, pointer: u64, initial: u64, name: Text, size: u64) {
    register(binary, pointer, name, Some(Managed { initial, size }));
    if let Err(error) = with(|gpu| gpu.managed_variable(pointer)) {
        complain(format_args!("can't allocate a __managed__ variable of {size} bytes: hipError{error:?}"));
    }
    load_unless_deferred(binary);
}
