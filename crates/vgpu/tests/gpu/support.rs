//! A connected program with the test kernels loaded, and a debugger's side of it.

use std::fs::File;
use std::io::{Read, Seek};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, bail, ensure};
use lanedb_machine::{Address, Register};
use lanedb_target::{Control, Event, Focus, Inspect, Motion, Resume, Scope, StopReason, ThreadId};
use lanedb_testkit::{PATIENCE, Program as Source};
use lanedb_vgpu::{
    Context, Fault, HostCall, Launch, MemoryKind, Module, Options, Origin, Program, QueueId, Schedule, VirtualGpu,
    VirtualTarget,
};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous};

pub const PC: Register = Register(16);

/// Every test's GPU has a memory of its own behind these addresses, so they can share one reservation.
static WINDOW: LazyLock<Range<u64>> = LazyLock::new(|| {
    let size = NonZeroUsize::new(4 << 30).unwrap();
    // SAFETY: a new mapping at an address of the kernel's choice replaces nothing.
    let start =
        unsafe { mmap_anonymous(None, size, ProtFlags::PROT_NONE, MapFlags::MAP_PRIVATE | MapFlags::MAP_NORESERVE) };
    let start = start.unwrap().addr().get() as u64;
    start..start + size.get() as u64
});

pub fn kernels() -> Source {
    Source::new("crates/vgpu/tests/gpu/kernels.hip").level(2)
}

pub fn options(schedule: Schedule) -> Options {
    Options { workers: NonZeroUsize::new(3), schedule, ..Options::default() }
}

pub fn connect(gpu: &VirtualGpu) -> Result<(Context, File)> {
    let output = tempfile::tempfile()?;
    let (stdout, stderr) = (output.try_clone()?.into(), output.try_clone()?.into());
    Ok((gpu.connect(Program { pid: std::process::id(), window: WINDOW.clone(), stdout, stderr })?, output))
}

/// A launch that was submitted.
pub struct Pending(Receiver<Result<(), Fault>>);

impl Pending {
    pub fn outcome(&self) -> Result<Result<(), Fault>> {
        self.0.recv_timeout(PATIENCE).context("the dispatch never ended")
    }

    pub fn finish(&self) -> Result<()> {
        self.outcome()?.or_else(|fault| bail!("{fault}"))
    }
}

pub struct Host {
    pub gpu: VirtualGpu,
    pub context: Context,
    pub module: Arc<Module>,
    pub queues: [QueueId; 2],
    output: File,
}

impl Host {
    pub fn new(schedule: Schedule) -> Result<Host> {
        Host::on(VirtualGpu::new(options(schedule)), &kernels())
    }

    pub fn on(gpu: VirtualGpu, source: &Source) -> Result<Host> {
        let (context, output) = connect(&gpu)?;
        let module = context.load(&source.code_object()?, &Origin::Memory { address: 0x1000 }, 0)?;
        let queues = [context.create_queue(0)?, context.create_queue(0)?];
        Ok(Host { gpu, context, module, queues, output })
    }

    /// Device memory for `count` integers, all 0.
    pub fn buffer(&self, count: u64) -> Result<u64> {
        let address = self.context.allocate(4 * count, MemoryKind::Device, 0, Vec::new())?.0.address;
        self.context.fill(address, &[0; 4], count, &HostCall::default())?;
        Ok(address)
    }

    pub fn read(&self, address: u64, count: usize) -> Result<Vec<i32>> {
        let mut bytes = vec![0; 4 * count];
        self.context.read(address, &mut bytes, &HostCall::default())?;
        Ok(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect())
    }

    pub fn launch(&self, kernel: &str, [groups, threads]: [u32; 2], buffer: u64, number: i32) -> Result<Launch> {
        Ok(Launch {
            range: None,
            kernel: self.module.kernel(kernel).context("no such kernel")?,
            grid: [groups, 1, 1],
            block: [threads, 1, 1],
            dynamic_shared: 0,
            arguments: [&buffer.to_le_bytes()[..], &number.to_le_bytes()].concat(),
            cooperative: false,
            multi_grid: None,
            callers: Vec::new(),
        })
    }

    pub fn submit(&self, queue: usize, launch: Launch) -> Result<Pending> {
        let (sender, receiver) = mpsc::channel();
        self.context.submit(self.queues[queue], launch, Box::new(move |outcome| drop(sender.send(outcome))))?;
        Ok(Pending(receiver))
    }

    /// Submits a kernel on the first queue, and lets it begin.
    pub fn start(&self, kernel: &str, shape: [u32; 2], buffer: u64, number: i32) -> Result<Pending> {
        self.submit(0, self.launch(kernel, shape, buffer, number)?).inspect(|_| self.context.host_waits())
    }

    pub fn entry(&self, kernel: &str) -> Result<u64> {
        Ok(self.module.kernel(kernel).context("no such kernel")?.entry)
    }

    pub fn printed(&self) -> Result<String> {
        let mut text = String::new();
        (&self.output).rewind()?;
        (&self.output).read_to_string(&mut text)?;
        Ok(text)
    }
}

/// Drives a target as an engine does.
pub struct Driver(pub VirtualTarget);

impl Driver {
    pub fn new(source: &Source) -> Result<(Host, Driver)> {
        let (gpu, target) = VirtualGpu::debugged(options(Schedule::Parallel))?;
        let (host, mut driver) = (Host::on(gpu, source)?, Driver(target));
        ensure!(matches!(driver.event()?, Event::Loaded(_)));
        Ok((host, driver))
    }

    /// Waits for the next event.
    pub fn event(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.0.next_event()? {
                return Ok(event);
            }
            let ready =
                poll(&mut [PollFd::new(self.0.event_fd(), PollFlags::POLLIN)], PollTimeout::try_from(PATIENCE)?)?;
            ensure!(ready == 1, "no event came");
        }
    }

    /// Lets `scope` run until a wave stops, and then pauses the GPU.
    pub fn run(&mut self, scope: Scope) -> Result<(ThreadId, StopReason)> {
        self.0.set_scope(scope)?;
        loop {
            match self.event()? {
                Event::Stopped { thread, reason } => {
                    return Ok(self.0.set_scope(Scope::None).map(|()| (thread, reason))?);
                }
                Event::ReachedPresent => {}
                other => bail!("{other:?} came in place of a stop"),
            }
        }
    }

    pub fn resume(&mut self, wave: ThreadId, motion: Motion) -> Result<()> {
        Ok(self.0.resume(wave, Resume { motion, ..Resume::default() })?)
    }

    /// Lets everything run, with every event dropped, until `pending` has ended.
    pub fn run_out(&mut self, pending: &Pending) -> Result<Result<(), Fault>> {
        self.0.set_scope(Scope::All)?;
        loop {
            while self.0.next_event()?.is_some() {}
            if poll(&mut [PollFd::new(self.0.event_fd(), PollFlags::POLLIN)], PollTimeout::ZERO)? == 0 {
                let outcome = pending.outcome();
                self.0.set_scope(Scope::None)?;
                return outcome;
            }
        }
    }

    pub fn pc(&self, wave: ThreadId) -> Result<u64> {
        Ok(u64::from_le_bytes(self.0.read_register(lane(wave, 0), PC)?[..].try_into()?))
    }

    pub fn integer(&self, focus: Option<Focus>, address: Address) -> Result<i32> {
        let mut bytes = [0; 4];
        self.0.read_memory(focus, address, &mut bytes)?;
        Ok(i32::from_le_bytes(bytes))
    }

    /// The address and text of each instruction of a kernel, up to its first `s_endpgm`.
    pub fn listing(&self, host: &Host, kernel: &str) -> Result<Vec<(u64, String)>> {
        let architecture = self.0.module_architecture(lanedb_target::ModuleId(host.module.object.allocation.id))?;
        let (mut address, mut listing) = (host.entry(kernel)?, Vec::<(u64, String)>::new());
        while listing.last().is_none_or(|(_, text)| text != "s_endpgm") {
            let mut bytes = [0; 8];
            self.0.read_memory(None, Address::global(address), &mut bytes)?;
            let instruction = architecture.disassemble(&bytes, address).context("no instruction")?;
            listing.push((address, instruction.text));
            address += instruction.length as u64;
        }
        Ok(listing)
    }

    /// The address of a kernel's first instruction with this name.
    pub fn find(&self, host: &Host, kernel: &str, name: &str) -> Result<u64> {
        Ok(self
            .listing(host, kernel)?
            .iter()
            .find(|(_, text)| text.starts_with(name))
            .context("no such instruction")?
            .0)
    }
}

pub fn lane(thread: ThreadId, lane: u32) -> Focus {
    Focus { thread, lane }
}
