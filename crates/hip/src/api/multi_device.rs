//! One call that launches a kernel on each of several devices.

use std::collections::BTreeSet;

use lanedb_wire::MultiGrid;

use super::request::{Pointers, Request};
use crate::ffi::{Dim3, In};
use crate::runtime::{Gpu, Handle, KernelWork, NULL_STREAM, Work, with};
use crate::status::{Error, Result, require, valid};

/// `hipCooperativeLaunchMultiDeviceNoPreSync` and `hipCooperativeLaunchMultiDeviceNoPostSync`.
const NO_WAIT_BEFORE: u32 = 1;
const NO_WAIT_AFTER: u32 = 2;

/// `hipLaunchParams`.
#[repr(C)]
struct RuntimeLaunch {
    function: u64,
    grid: Dim3,
    block: Dim3,
    arguments: Pointers,
    shared_size: u64,
    stream: Handle,
}

/// `hipFunctionLaunchParams`.
#[repr(C)]
struct ModuleLaunch {
    function: Handle,
    grid: Dim3,
    block: Dim3,
    shared_size: u32,
    stream: Handle,
    arguments: Pointers,
}

impl From<ModuleLaunch> for RuntimeLaunch {
    fn from(ModuleLaunch { function, grid, block, shared_size, stream, arguments }: ModuleLaunch) -> RuntimeLaunch {
        RuntimeLaunch { function, grid, block, arguments, shared_size: shared_size.into(), stream }
    }
}

/// Checks all the launches before any starts, since those of a multi-grid wait for each other.
fn prepare(gpu: &mut Gpu, launches: Vec<RuntimeLaunch>, cooperative: bool) -> Result<Vec<KernelWork>> {
    let mut devices = BTreeSet::new();
    let prepare = |RuntimeLaunch { function, grid, block, arguments, shared_size, stream }| {
        let device = gpu.stream_or(stream, Error::InvalidValue)?.device;
        require(stream != NULL_STREAM, Error::InvalidHandle)?;
        require(devices.insert(device), Error::InvalidDevice)?;
        require(!cooperative || !gpu.is_capturing(stream)?, Error::StreamCaptureUnsupported)?;
        Request { cooperative, ..Request::plain(function, grid, block, arguments, shared_size) }.prepare(gpu, device)
    };
    launches.into_iter().map(prepare).collect()
}

/// Makes the launches the parts of one grid, whose threads can all meet at the barrier with this address.
fn join(works: &mut [KernelWork], barrier: u64) {
    let items_of =
        |work: &KernelWork| work.grid.iter().chain(&work.block).map(|&side| u64::from(side)).product::<u64>();
    let (grids, items, mut items_before) = (works.len() as u32, works.iter().map(items_of).sum(), 0);
    for (work, rank) in works.iter_mut().zip(0..) {
        work.multi_grid = Some(MultiGrid { barrier, rank, grids, items_before, items });
        items_before += items_of(work);
    }
}

fn launch<Launch: Into<RuntimeLaunch>>(list: In<Launch>, count: u32, flags: u32, cooperative: bool) -> Result {
    valid(flags <= NO_WAIT_BEFORE | NO_WAIT_AFTER)?;
    with(|gpu| valid((1..=gpu.device_count()).contains(&count)))?;
    // SAFETY: the caller passes `count` launches.
    let launches: Vec<RuntimeLaunch> = unsafe { list.list(count as usize) }?.into_iter().map(Into::into).collect();
    let streams: Vec<Handle> = launches.iter().map(|launch| launch.stream).collect();
    let wait_unless = |flag| match flags & flag {
        0 => with(|gpu| streams.iter().try_for_each(|&stream| gpu.await_stream(stream))),
        _ => Ok(()),
    };
    let mut works = with(|gpu| prepare(gpu, launches, cooperative))?;
    wait_unless(NO_WAIT_BEFORE)?;
    with(|gpu| {
        let submit = |gpu: &mut Gpu, works: Vec<KernelWork>| {
            streams.iter().zip(works).try_for_each(|(&stream, work)| gpu.submit(stream, Work::Kernel(work)))
        };
        if !cooperative {
            return submit(gpu, works);
        }
        gpu.with_zeroed_memory(MultiGrid::BARRIER_SIZE, |gpu, barrier| {
            join(&mut works, barrier);
            submit(gpu, works)
        })
    })?;
    wait_unless(NO_WAIT_AFTER)
}

exports! {
    fn hipExtLaunchMultiKernelMultiDevice(list: In<RuntimeLaunch>, count: u32, flags: u32) {
        launch(list, count, flags, false)
    }

    fn hipLaunchCooperativeKernelMultiDevice(list: In<RuntimeLaunch>, count: u32, flags: u32) {
        launch(list, count, flags, true)
    }

    fn hipModuleLaunchCooperativeKernelMultiDevice(list: In<ModuleLaunch>, count: u32, flags: u32) {
        launch(list, count, flags, true)
    }
}
