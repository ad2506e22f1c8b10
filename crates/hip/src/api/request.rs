//! A launch, in whichever way the program asks for it: its checks and its arguments.

use lanedb_wire::launch::{Configuration, Refusal};

use crate::ffi::{Dim3, In};
use crate::runtime::{Arguments, Gpu, Handle, KernelWork, Work, with};
use crate::status::{Error, Result, valid};
use crate::system::complain;

/// `HIP_LAUNCH_PARAM_BUFFER_POINTER` and `HIP_LAUNCH_PARAM_BUFFER_SIZE`.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;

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
        let configuration = Configuration { grid, block, items, dynamic_shared: shared_size, cooperative };
        kernel.facts.admit(configuration).map_err(|refusal| refuse(&kernel.name.to_string_lossy(), refusal))?;
        let arguments = Arguments::new(self.arguments.gather(&kernel.facts)?);
        Ok(KernelWork {
            function,
            kernel,
            grid,
            block,
            items,
            shared_size: shared_size as u32,
            cooperative,
            multi_grid: None,
            hints: Default::default(),
            arguments,
        })
    }

    pub fn launch(self, stream: Handle) -> Result {
        with(|gpu| {
            let device = gpu.stream_or(stream, Error::InvalidValue)?.device;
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

/// The error for a launch of the kernel `name`. The user is told where the error alone would mislead.
fn refuse(name: &str, refusal: Refusal) -> Error {
    let (error, is_told) = match refusal {
        Refusal::Block(_) | Refusal::EmptyGrid | Refusal::LargeGrid => (Error::InvalidConfiguration, false),
        Refusal::Shared(..) => (Error::InvalidValue, false),
        Refusal::Cooperative(..) => (Error::CooperativeLaunchTooLarge, false),
        Refusal::PartialBlock => (Error::InvalidValue, true),
        Refusal::LaunchBounds(..) => (Error::LaunchFailure, true),
        Refusal::Private(_) => (Error::LaunchOutOfResources, true),
    };
    let reason = refusal.explain(name);
    if is_told {
        complain(format_args!("{reason}"));
    }
    error.because(reason)
}

impl Source {
    fn gather(self, kernel: &lanedb_wire::Kernel) -> Result<Vec<u8>> {
        let size = kernel.parameters.iter().map(|span| span.address + span.size).max().unwrap_or(0) as usize;
        let mut bytes = vec![0; size];
        match self {
            Source::Packed(packed) => bytes.iter_mut().zip(packed).for_each(|(byte, given)| *byte = given),
            Source::Caller { each, extra } if extra.is_null() => {
                for (index, span) in kernel.parameters.iter().enumerate() {
                    // SAFETY: the caller passes a pointer to each of the kernel's parameters, whose sizes these are.
                    unsafe { each.at(index)?.read(&mut bytes[span.address as usize..][..span.size as usize]) }?;
                }
            }
            // SAFETY: `extra` is pairs of a key and a value up to an end mark, so there is more after each key that is
            // found. The size's value points at the length of the buffer.
            Source::Caller { each, extra } => unsafe {
                valid(
                    each.is_null() && extra.at(0)?.address() == BUFFER_POINTER && extra.at(2)?.address() == BUFFER_SIZE,
                )?;
                let given: usize = extra.at(3)?.cast().get()?;
                if given.min(size) > 0 {
                    extra.at(1)?.read(&mut bytes[..given.min(size)])?;
                }
            },
        }
        Ok(bytes)
    }
}
