//! What compilers call on a program's behalf: its constructors and destructors, and helpers for half precision.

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
    with_registry(|registry| registry.add_binary(image))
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

/// A program that only declares a texture or a surface has not failed. Binding one does.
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
}

#[unsafe(no_mangle)]
extern "C" fn __gnu_h2f_ieee(half: u16) -> f32 {
    let (exponent, fraction) = (u32::from(half >> 10 & 0x1f), u32::from(half & 0x3ff));
    let magnitude = match exponent {
        0 => fraction as f32 / (1 << 24) as f32,
        0x1f => f32::from_bits(0x7f80_0000 | fraction << 13),
        _ => f32::from_bits((exponent + 112) << 23 | fraction << 13),
    };
    if half >> 15 == 0 { magnitude } else { -magnitude }
}

#[unsafe(no_mangle)]
extern "C" fn __gnu_f2h_ieee(float: f32) -> u16 {
    const INFINITY: u32 = 0x7c00;
    let bits = float.abs().to_bits();
    let magnitude = match bits {
        ..0x3880_0000 => (float.abs() * (1 << 24) as f32).round_ties_even() as u32,
        0x7f80_0001.. => INFINITY | 0x200,
        // Rounding to even may carry into the exponent, which is right.
        _ => ((bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13).min(INFINITY),
    };
    u16::from(float.is_sign_negative()) << 15 | magnitude as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_being_widened() {
        for half in (0..=u16::MAX).filter(|half| half & 0x7fff <= 0x7c00) {
            assert_eq!(__gnu_f2h_ieee(__gnu_h2f_ieee(half)), half);
        }
        assert_eq!([1.0, 2049.0, 2051.0, 65520.0].map(|float| __gnu_f2h_ieee(float)), [0x3c00, 0x6800, 0x6802, 0x7c00]);
    }
}
