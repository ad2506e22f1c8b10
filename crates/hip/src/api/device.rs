//! Versions, devices and their settings.

use std::ffi::CString;

use super::current_device;
use crate::ffi::{In, Opaque, Out, Text};
use crate::runtime::{CURRENT_DEVICE, with};
use crate::status::{Error, Result, require, valid};
use crate::system::{abi, own_definition};

const STACK_SIZE: u32 = 0;
const PRINTF_SIZE: u32 = 1;
const HEAP_SIZE: u32 = 2;
/// `hipEnableLegacyStream` and `hipEnablePerThreadDefaultStream`.
const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;

/// A release of HIP whose interface the program's ABI is, as major * 10,000,000 + minor * 100,000 + patch.
fn version() -> i32 {
    match abi() {
        5 => 50_221_153,
        6 => 60_241_134,
        major => major as i32 * 10_000_000,
    }
}

/// This and the next two tell a tool which build of the library it has.
#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_build_name() -> *const u8 {
    concat!("lanedb ", env!("CARGO_PKG_VERSION"), "\0").as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_git_hash() -> *const u8 {
    c"".as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_build_id() -> usize {
    0
}

/// Gives the address of an export, in the form that it has since ROCm 6 if `is_recent`.
fn find_function(name: Text, is_recent: bool, per_thread: bool, out: &Out<u64>, status: &Out<u32>) -> Result {
    let name = match name.get()?.to_bytes() {
        b"hipGetDeviceProperties" if is_recent => c"hipGetDevicePropertiesR0600",
        b"hipChooseDevice" if is_recent => c"hipChooseDeviceR0600",
        _ => name.get()?,
    };
    let variant = CString::new([name.to_bytes(), b"_spt"].concat()).ok().filter(|_| per_thread);
    let address = variant.and_then(|variant| own_definition(&variant)).or_else(|| own_definition(name));
    status.offer(address.is_none().into());
    out.set(address.unwrap_or(0)).and(valid(address.is_some()))
}

/// Checks a device's number.
pub fn device(ordinal: i32) -> Result<u32> {
    with(|gpu| gpu.device(ordinal))
}

fn bus_id(device: u32) -> String {
    format!("0000:{:02x}:00.0", device + 1)
}

pub fn synchronize() -> Result {
    with(|gpu| {
        gpu.forbid_in_any_capture(Error::StreamCaptureUnsupported).map(|()| gpu.await_device(Some(current_device())))
    })
}

pub fn reset(device: u32) -> Result {
    crate::runtime::finish_all()?;
    with(|gpu| gpu.reset_device(device))
}

pub fn set_peer_access(peer: i32, flags: u32, enabled: bool) -> Result {
    valid(flags == 0)?;
    with(|gpu| {
        let pair = (current_device(), gpu.device(peer)?);
        require(pair.0 != pair.1, Error::InvalidDevice)?;
        if enabled {
            require(gpu.settings.peers.insert(pair), Error::PeerAccessAlreadyEnabled)?;
        } else {
            require(gpu.settings.peers.remove(&pair), Error::PeerAccessNotEnabled)?;
        }
        gpu.update_privacy(pair.1)
    })
}

exports! {
    fn hipInit(flags: u32) {
        with(|_| valid(flags == 0))
    }

    fn hipDriverGetVersion & hipRuntimeGetVersion(out: Out<i32>) {
        out.set(version())
    }

    fn hipGetProcAddress | hipGetProcAddress_spt(
        name: Text,
        out: Out<u64>,
        version: i32,
        _flags: u64,
        status: Out<u32>,
    ) {
        find_function(name, version >= 600, false, &out, &status)
    }

    fn hipGetDriverEntryPoint(name: Text, out: Out<u64>, flags: u64, status: Out<u32>) {
        valid(flags <= PER_THREAD_STREAM)?;
        find_function(name, true, flags == PER_THREAD_STREAM, &out, &status)
    }

    fn hipGetDriverEntryPoint_spt(name: Text, out: Out<u64>, flags: u64, status: Out<u32>) {
        valid(flags <= PER_THREAD_STREAM)?;
        find_function(name, true, flags != LEGACY_STREAM, &out, &status)
    }

    /// As CUDA's driver does, it gives the version of the interface that the program uses.
    fn hipCtxGetApiVersion(_context: u64, out: Out<i32>) {
        out.set(version())
    }

    fn hipGetDeviceCount(out: Out<u32>) {
        out.set(0)?;
        out.set(with(|gpu| Ok(gpu.device_count()))?)
    }

    fn hipGetDevice(out: Out<u32>) {
        with(|_| out.set(current_device()))
    }

    fn hipSetDevice(ordinal: i32) {
        device(ordinal).map(|device| CURRENT_DEVICE.set(device))
    }

    fn hipDeviceGet(out: Out<u32>, ordinal: i32) {
        out.fill(|| device(ordinal))
    }

    fn hipDeviceSynchronize() {
        synchronize()
    }

    fn hipDeviceReset() {
        reset(current_device())
    }

    fn hipSetValidDevices(ordinals: In<i32>, count: i32) {
        // SAFETY: the caller passes `count` devices.
        let ordinals = unsafe { ordinals.list(usize::try_from(count).map_err(|_| Error::InvalidValue)?) }?;
        let devices = ordinals.into_iter().map(device).collect::<Result<Vec<_>>>()?;
        CURRENT_DEVICE.set(devices.first().copied().unwrap_or(0));
        Ok(())
    }

    /// The devices are all alike.
    fn hipChooseDevice & hipChooseDeviceR0000 & hipChooseDeviceR0600(out: Out<u32>, wanted: In<Opaque>) {
        valid(!wanted.is_null()).and_then(|()| out.set(0))
    }

    fn hipDeviceGetPCIBusId(out: Out<u8>, capacity: i32, ordinal: i32) {
        let id = with(|gpu| Ok(bus_id(gpu.physical(gpu.device(ordinal)?))))?;
        // SAFETY: the caller passes a buffer of `capacity` bytes.
        unsafe { out.set_text(&id, capacity) }
    }

    fn hipDeviceGetByPCIBusId(out: Out<u32>, id: Text) {
        let id = id.get()?.to_string_lossy();
        with(|gpu| {
            let found = (0..gpu.device_count()).find(|&device| bus_id(gpu.physical(device)).eq_ignore_ascii_case(&id));
            out.set(found.ok_or(Error::InvalidValue)?)
        })
    }

    fn hipGetDeviceFlags(out: Out<u32>) {
        with(|gpu| out.set(gpu.settings.flags))
    }

    fn hipSetDeviceFlags(flags: u32) {
        valid(flags <= 0x1f && (flags & 7).count_ones() <= 1)?;
        with(|gpu| {
            gpu.settings.flags = flags & 7;
            Ok(())
        })
    }

    fn hipDeviceGetLimit(out: Out<usize>, limit: u32) {
        with(|gpu| match limit {
            STACK_SIZE => out.set(gpu.settings.stack_size),
            HEAP_SIZE => out.set(gpu.settings.heap_size),
            // ROCm takes these for negative, and so misses that they are out of range.
            PRINTF_SIZE | 0x8000_0000.. => Err(Error::UnsupportedLimit),
            _ => Err(Error::InvalidValue),
        })
    }

    fn hipDeviceSetLimit(limit: u32, value: usize) {
        with(|gpu| {
            match limit {
                STACK_SIZE if value <= 128 << 10 => gpu.settings.stack_size = value,
                HEAP_SIZE => gpu.settings.heap_size = value,
                PRINTF_SIZE | 0x8000_0000.. => return Err(Error::UnsupportedLimit),
                _ => return Err(Error::InvalidValue),
            }
            Ok(())
        })
    }

    /// AMD's caches and banks have one configuration, and ROCm too accepts the others.
    fn hipDeviceSetCacheConfig & hipCtxSetCacheConfig(configuration: u32) {
        valid(configuration <= 3)
    }

    fn hipDeviceGetCacheConfig & hipCtxGetCacheConfig(out: Out<u32>) {
        out.set(0)
    }

    fn hipDeviceSetSharedMemConfig & hipCtxSetSharedMemConfig(configuration: u32) {
        valid(configuration <= 2)
    }

    fn hipDeviceGetSharedMemConfig & hipCtxGetSharedMemConfig(out: Out<u32>) {
        out.set(1)
    }

    fn hipDeviceCanAccessPeer(out: Out<i32>, ordinal: i32, peer: i32) {
        out.set((device(ordinal)? != device(peer)?).into())
    }

    fn hipDeviceEnablePeerAccess(peer: i32, flags: u32) {
        set_peer_access(peer, flags, true)
    }

    fn hipDeviceDisablePeerAccess(peer: i32) {
        set_peer_access(peer, 0, false)
    }

    /// The attributes are a rank, then whether access, atomics and arrays work.
    fn hipDeviceGetP2PAttribute(out: Out<i32>, attribute: u32, from: i32, to: i32) {
        require(device(from)? != device(to)?, Error::InvalidDevice)?;
        out.set(*[0, 1, 1, 0].get(attribute as usize).ok_or(Error::InvalidValue)?)
    }

    fn hipExtGetLinkTypeAndHopCount(from: i32, to: i32, link: Out<u32>, hops: Out<u32>) {
        const XGMI: u32 = 4;
        valid(from != to && from.min(to) >= 0).and_then(|()| device(from.max(to)))?;
        link.set(XGMI).and(hops.set(1))
    }
}
