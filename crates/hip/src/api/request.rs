//! A launch, in whichever way the program asks for it: its checks and its arguments.

use super::occupancy::groups_per_unit;
use super::{LARGEST_BLOCK, SHARED_SIZE};
use crate::ffi::{Dim3, In};
use crate::runtime::{Arguments, Gpu, Handle, KernelWork, Work, with};
use crate::status::{Error, Result, require, valid};
use crate::system::complain;

/// `HIP_LAUNCH_PARAM_BUFFER_POINTER` and `HIP_LAUNCH_PARAM_BUFFER_SIZE`.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
/// The most groups in a grid.
const MOST_GROUPS: u128 = (1 << 44) - 1;

/// `void **`: a pointer to each argument, or the keys and values of `extra`.
pub type Pointers = In<In<u8>>;

/// Where a launch's arguments are.
pub enum Source {
    Caller { each: Pointers, extra: Pointers },
    Packed(Vec<u8>),
}

/// A launch as the program describes it.
pub struct Request {
    pub function: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The work-items along each axis, if the last groups are cut short.
    pub items: Option<[u32; 3]>,
    pub shared_size: u64,
    pub arguments: Source,
    pub cooperative: bool,
}

impl Request {
    pub fn new(function: u64, Dim3(grid): Dim3, Dim3(block): Dim3, shared_size: u64, arguments: Source) -> Request {
        Request { function, grid, block, items: None, shared_size, arguments, cooperative: false }
    }

    pub fn plain(function: u64, grid: Dim3, block: Dim3, each: Pointers, shared_size: u64) -> Request {
        Request::new(function, grid, block, shared_size, Source::Caller { each, extra: In::NULL })
    }

    pub fn cooperative(self) -> Request {
        Request { cooperative: true, ..self }
    }

    /// Checks the launch and copies its arguments.
    pub fn prepare(self, gpu: &mut Gpu, device: u32) -> Result<KernelWork> {
        let Request { function, grid, block, items, shared_size, cooperative, .. } = self;
        let kernel = gpu.kernel(function, device)?;
        let size = block.iter().fold(1, |size: u32, &side| size.saturating_mul(side));
        let fits = (0..3).all(|axis| grid[axis].checked_mul(block[axis]).is_some_and(|items| items > 0));
        let groups: u128 = grid.into_iter().map(u128::from).product();
        if !(1..=LARGEST_BLOCK).contains(&size) {
            let reason = format_args!("a block has {size} threads, and may have 1 to {LARGEST_BLOCK}");
            return Err(Error::InvalidConfiguration.because(reason));
        }
        if !fits || groups > MOST_GROUPS {
            let reason = if groups == 0 { "the grid has no blocks" } else { "the grid is too large" };
            return Err(Error::InvalidConfiguration.because(reason));
        }
        let room = SHARED_SIZE.saturating_sub(kernel.facts.shared_size);
        if shared_size > room.into() {
            let reason = format_args!("it asks for {shared_size} bytes of shared memory, and there is room for {room}");
            return Err(Error::InvalidValue.because(reason));
        }
        if size > kernel.facts.largest_block {
            let (name, largest) = (kernel.name.to_string_lossy(), kernel.facts.largest_block);
            complain(format_args!(
                "{name} is launched with {size} threads a block, and was compiled for at most {largest}"
            ));
            return Err(Error::LaunchFailure);
        }
        if items.is_some() && !gpu.allows_partial_groups(&kernel)? {
            let name = kernel.name.to_string_lossy();
            complain(format_args!(
                "{name} is launched with a partial block, and was compiled without -fno-offload-uniform-block"
            ));
            return Err(Error::InvalidValue);
        }
        if cooperative {
            let room = groups_per_unit(&kernel.facts, size, shared_size) * gpu.description()?.compute_units;
            require(groups <= room.into(), Error::CooperativeLaunchTooLarge)?;
        }
        let arguments = Arguments::new(self.arguments.gather(&kernel.facts)?);
        Ok(KernelWork {
            function,
            kernel,
            grid,
            block,
            items,
            shared_size: shared_size as u32,
            cooperative,
            priority: 0,
            arguments,
        })
    }

    pub fn launch(self, stream: Handle) -> Result {
        with(|gpu| {
            let device = gpu.stream(stream)?.device;
            let work = self.prepare(gpu, device)?;
            gpu.submit(stream, Work::Kernel(work))
        })
    }

    /// Either event may be null.
    pub fn launch_between(self, stream: Handle, start: Handle, stop: Handle) -> Result {
        let record = |event| if event == 0 { Ok(()) } else { with(|gpu| gpu.record_event(event, stream)) };
        record(start).and_then(|()| self.launch(stream)).and_then(|()| record(stop))
    }
}

impl Source {
    fn gather(self, kernel: &lanedb_wire::Kernel) -> Result<Vec<u8>> {
        let size = kernel.parameters.iter().map(|span| span.address + span.size).max().unwrap_or(0) as usize;
        let mut bytes = vec![0; size];
        match self {
            Source::Packed(packed) => bytes.iter_mut().zip(packed).for_each(|(byte, given)| *byte = given),
            Source::Caller { each, extra } if extra.is_null() => {
                for (index, span) in kernel.parameters.iter().enumerate() {
                    each.at(index)?.read(&mut bytes[span.address as usize..][..span.size as usize])?;
                }
            }
            Source::Caller { each, extra } => {
                valid(
                    each.is_null() && extra.at(0)?.address() == BUFFER_POINTER && extra.at(2)?.address() == BUFFER_SIZE,
                )?;
                let given: usize = extra.at(3)?.typed().get()?;
                if given.min(size) > 0 {
                    extra.at(1)?.read(&mut bytes[..given.min(size)])?;
                }
            }
        }
        Ok(bytes)
    }
}
