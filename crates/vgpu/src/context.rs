use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};

use lanedb_check::Detector;
use lanedb_target::Dim3;
use lanedb_wire::Mapping;

use crate::amd::{self, Hostcalls};
use crate::console::Console;
use crate::execute::Client;
use crate::ledger;
use crate::memory::{Memory, Request};
use crate::schedule::{Locked, Queue};
use crate::{
    Allocation, Completion, Error, HostCall, Launch, MemoryKind, Misuse, Module, Origin, QueueId, Result, VirtualGpu,
    limits, loader, lock,
};

/// A process that uses the GPU.
#[derive(Debug)]
pub struct Program {
    /// Its id.
    pub pid: u32,
    /// Whole pages that it has reserved and made unreadable. All device addresses come from here.
    pub window: Range<u64>,
    /// Its standard output.
    pub stdout: OwnedFd,
    /// Its standard error.
    pub stderr: OwnedFd,
}

/// One program's code, memory and queues. Dropping it [closes](Context::close) it.
pub struct Context {
    gpu: VirtualGpu,
    client: Arc<Client>,
}

impl VirtualGpu {
    /// Gives a program its memory and the use of the devices.
    pub fn connect(&self, program: Program) -> Result<Context> {
        Context::new(self.clone(), program)
    }
}

impl Context {
    fn new(gpu: VirtualGpu, program: Program) -> Result<Context> {
        let memory = Arc::new(Memory::new(program.pid, program.window)?);
        let client = Arc::new(Client {
            pid: program.pid,
            hostcalls: Hostcalls::new(memory.clone()),
            memory,
            device: std::sync::OnceLock::new(),
            stack_size: limits::DEFAULT_STACK_SIZE.into(),
            console: Mutex::new(Console::new(program.stdout, program.stderr)),
        });
        let abandoned = gpu.scheduler().paused().replace_client(Some(client.clone()));
        drop(abandoned);
        let context = Context { gpu, client };
        context.check(|checker| checker.connected(program.pid));
        Ok(context)
    }

    /// Abandons the program's dispatches without completing them, and unloads its code. So does the next
    /// [connection](VirtualGpu::connect).
    pub fn close(&self) {
        let mut state = self.gpu.scheduler().paused();
        let abandoned = self.is_connected(&state).then(|| state.replace_client(None));
        // A completion may own anything, so it must not be dropped with the lock held.
        drop(state);
        drop(abandoned);
    }

    /// Loads a fat binary, a compressed one or a code object on a device. A debugger is told of it, and none of it
    /// runs until the debugger has seen that.
    pub fn load(&self, image: &[u8], origin: &Origin, agent: u32) -> Result<Arc<Module>> {
        self.check_agent(agent)?;
        let is_checked = self.gpu.scheduler().paused().tools.observer.is_some();
        let destination = loader::Destination {
            agent,
            choice: self.gpu.scheduler().device,
            device: self.client.device.get().copied(),
        };
        let module =
            Arc::new(loader::load(&self.client.memory, self.client.pid, image, origin, destination, is_checked)?);
        self.gpu.scheduler().paused().add_module(module.clone());
        Ok(module)
    }

    /// What the devices are, which the first call decides from the targets of each of the program's fat binaries.
    pub(crate) fn settle_device(&self, binaries: &[Vec<crate::TargetId>]) -> crate::TargetId {
        *self.client.device.get_or_init(|| self.gpu.scheduler().device.device_for(binaries))
    }

    /// Unloads a module. A kernel of it that is still running faults at its next variable.
    pub fn unload(&self, module: &Module) {
        if self.gpu.scheduler().paused().remove_module(module) {
            self.release(&module.object.allocation, Vec::new());
        }
    }

    /// Allocates memory. Memory that the host can see comes with a file, which the program must map at the
    /// allocation's address, over whole pages. Anything else stays unreadable in the program.
    pub fn allocate(
        &self,
        size: u64,
        kind: MemoryKind,
        agent: u32,
        callers: Vec<u64>,
    ) -> Result<(Arc<Allocation>, Option<OwnedFd>)> {
        self.check_agent(agent)?;
        if !is_allocatable(kind) {
            return Err(Error::Unknown("kind of memory to allocate"));
        }
        let (allocation, file) = self.client.memory.allocate(Request { callers, ..Request::new(size, kind, agent) })?;
        self.announce(&allocation);
        if kind.is_host_visible() {
            self.check(|checker| self.watch_for_stores(checker, &allocation)).transpose()?;
        }
        Ok((allocation, file))
    }

    /// Frees what [`allocate`](Context::allocate) gave.
    pub fn free(&self, address: u64, callers: Vec<u64>) -> Result<Arc<Allocation>> {
        let allocation = self.starting_at(address, is_allocatable)?;
        self.release(&allocation, callers);
        Ok(allocation)
    }

    /// Lets kernels reach a range of the program's ordinary memory, at the same addresses.
    pub fn register_host(&self, address: u64, size: u64, callers: Vec<u64>) -> Result<Arc<Allocation>> {
        let request = Request { callers, ..Request::new(size, MemoryKind::Registered, 0) };
        self.client.memory.register(address, request).inspect(|allocation| self.announce(allocation))
    }

    /// Undoes [`register_host`](Context::register_host).
    pub fn unregister_host(&self, address: u64) -> Result<()> {
        let allocation = self.starting_at(address, |kind| kind == MemoryKind::Registered)?;
        self.release(&allocation, Vec::new());
        Ok(())
    }

    /// Makes part of a file an allocation of device memory, which [`free`](Context::free) unmaps.
    pub(crate) fn map(&self, mapping: Mapping, file: &OwnedFd) -> Result<u64> {
        let Mapping { address, offset, size, device, writable, is_fresh, site } = mapping;
        self.check_agent(device)?;
        let read_only = if writable { 0 } else { size };
        let request = Request { callers: site, read_only, ..Request::new(size, MemoryKind::Device, device) };
        let allocation = self.client.memory.map(request, address, file, offset)?;
        self.announce(&allocation);
        let inode = nix::sys::stat::fstat(file).map_err(|error| Error::io("mapping memory", error))?.st_ino;
        let told = self.check(|checker| {
            checker.mapped(&allocation, (inode, offset));
            if is_fresh {
                return self.watch_for_stores(checker, &allocation);
            }
            // Whoever had it first has filled it.
            checker.may_change_unseen(&allocation);
            checker.shared(allocation.address, (inode, offset), || ledger::open(file));
            Ok(())
        });
        told.transpose()?;
        if !is_fresh {
            self.expose(allocation.address)?;
        }
        Ok(allocation.address)
    }

    /// Says that device memory may change through other mappings, so that the checker and a recording look for
    /// changes. Unless it is in a file already, it moves into the one that this gives.
    pub(crate) fn expose(&self, address: u64) -> Result<Option<OwnedFd>> {
        let allocation = self.starting_at(address, |kind| kind == MemoryKind::Device)?;
        let mut state = self.gpu.scheduler().paused();
        let is_news = !self.client.memory.changes_unseen(&allocation);
        let file = self.client.memory.expose(&allocation)?;
        if is_news {
            if let Some(observer) = &mut state.tools.observer {
                self.watch_for_stores(observer, &allocation)?;
            }
            state.tools.record(|recorder| recorder.allocated(&allocation));
        }
        Ok(file)
    }

    /// Tells the checker that other processes may get the `file` that has the allocation at `address`, from `offset` on.
    pub(crate) fn share(&self, address: u64, file: &OwnedFd, offset: u64) {
        if let Ok(status) = nix::sys::stat::fstat(file) {
            self.check(|checker| checker.shared(address, (status.st_ino, offset), || ledger::open(file)));
        }
    }

    /// Lets the checker find out from an allocation's bytes which of them were written unseen.
    fn watch_for_stores(&self, checker: &mut Detector, allocation: &Allocation) -> Result<()> {
        checker
            .may_change_unseen(allocation)
            .into_iter()
            .chain([checker.slack_of(allocation)])
            .try_for_each(|gap| self.client.memory.fill_as_unwritten(gap))
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.client.memory
    }

    /// The allocation that has the byte at `address`.
    pub fn allocation_at(&self, address: u64) -> Option<Arc<Allocation>> {
        self.client.memory.find(address)
    }

    /// Every allocation, by address.
    pub fn allocations(&self) -> Vec<Arc<Allocation>> {
        self.client.memory.allocations()
    }

    /// How many bytes of device memory are free, and how many there are.
    pub fn memory_usage(&self) -> (u64, u64) {
        self.client.memory.usage()
    }

    /// Reads from an allocation, or from the program's ordinary memory.
    pub fn read(&self, address: u64, bytes: &mut [u8], call: &HostCall) -> Result<()> {
        let from = self.allocated(address, bytes.len() as u64)?;
        self.transfer(call, from, None, |memory| memory.load(address, bytes))
    }

    /// Writes to an allocation, or to the program's ordinary memory.
    pub fn write(&self, address: u64, bytes: &[u8], call: &HostCall) -> Result<()> {
        let to = self.allocated(address, bytes.len() as u64)?;
        self.transfer(call, None, to.clone(), |memory| memory.store(address, bytes))?;
        self.copied_from_host(call, to);
        Ok(())
    }

    /// Copies, with no buffer in between. Either side is an allocation, or the program's ordinary memory.
    pub fn copy(&self, to: u64, from: u64, size: u64, call: &HostCall) -> Result<()> {
        let (source, target) = (self.allocated(from, size)?, self.allocated(to, size)?);
        self.transfer(call, source.clone(), target.clone(), |memory| memory.copy(to, from, size))?;
        self.copied_from_host(call, target.filter(|_| source.is_none()));
        Ok(())
    }

    /// Lets the checker find out which of the bytes that have come from ordinary memory nothing had written.
    fn copied_from_host(&self, call: &HostCall, to: Option<Range<u64>>) {
        to.map(|to| {
            self.check(|checker| checker.copied_from_host(call, to, &|address, bytes| self.peek(address, bytes)))
        });
    }

    /// Writes `pattern` to an allocation `count` times in a row.
    pub fn fill(&self, address: u64, pattern: &[u8], count: u64, call: &HostCall) -> Result<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        if size == 0 {
            return Ok(());
        }
        self.client.memory.holder(address, size)?;
        self.transfer(call, None, Some(address..address + size), |memory| memory.fill(address, pattern, size))
    }

    /// Makes a queue on a device, numbered from 0.
    pub fn create_queue(&self, agent: u32) -> Result<QueueId> {
        self.check_agent(agent)?;
        let request = Request::new(amd::LAUNCH_BUFFER_SIZE, MemoryKind::Runtime, agent);
        let (buffer, _) = self.client.memory.allocate(request)?;
        let mut state = self.gpu.scheduler().lock();
        if !self.is_connected(&state) {
            return Err(Error::Unknown("program"));
        }
        Ok(state.add_queue(Queue::new(agent, buffer)))
    }

    /// Removes a queue once it has run what it was given.
    pub fn destroy_queue(&self, queue: QueueId) {
        self.gpu.scheduler().lock().destroy_queue(queue);
    }

    /// Runs a kernel after the queue's earlier ones, and then calls `completion` on a worker thread, with no lock
    /// held. The queue's next dispatch begins when that returns.
    pub fn submit(&self, queue: QueueId, launch: Launch, completion: Completion) -> Result<()> {
        self.submit_items(queue, launch, None, completion)
    }

    /// The same, for a grid that may have only so many `items`, with its last groups along each axis cut short.
    pub(crate) fn submit_items(
        &self,
        queue: QueueId,
        launch: Launch,
        items: Option<Dim3>,
        completion: Completion,
    ) -> Result<()> {
        launch.validate(items)?;
        let items = items.unwrap_or_else(|| std::array::from_fn(|axis| launch.grid[axis] * launch.block[axis]));
        let refused = self.gpu.scheduler().lock().submit(&self.client, queue, launch, items, completion);
        refused.map_err(|(error, _completion)| error)
    }

    /// Says that the host is waiting for, or asking about, all that it has submitted. A deterministic schedule holds a
    /// launch back until then, or for a second at most.
    pub fn host_waits(&self) {
        self.gpu.scheduler().lock().admit_submitted();
    }

    /// Whether the dispatches that have begun seem to be waiting for memory to change, and no other can begin.
    pub(crate) fn is_spinning(&self) -> bool {
        self.gpu.scheduler().lock().is_spinning()
    }

    /// Says whether the program waits for the GPU.
    pub(crate) fn set_awaited(&self, is_awaited: bool) {
        self.gpu.scheduler().lock().set_awaited(is_awaited);
    }

    /// Tells or asks the checker something, if there is one.
    pub(crate) fn check<T>(&self, action: impl FnOnce(&mut Detector) -> T) -> Option<T> {
        self.tools()?.tools.observer.as_deref_mut().map(action)
    }

    /// Reads the program's memory with no tool being told, and says whether it could.
    pub(crate) fn peek(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.client.memory.load(address, bytes).is_ok()
    }

    /// What is at `address`, where the `size` bytes can't be used as the program wants.
    pub(crate) fn diagnose(&self, address: u64, size: u64) -> Misuse {
        self.client.memory.diagnose(address, size)
    }

    /// Says that the program may protect the pages of a registered allocation, which are to be reached all the same:
    /// at `alias`, if it has mapped them there too.
    pub(crate) fn expect_protection(&self, allocation: &Allocation, alias: Option<u64>) {
        self.client.memory.expect_protection(allocation, alias);
    }

    /// The bytes of stack that a lane gets in a kernel whose depth of calls the compiler couldn't tell.
    pub fn stack_size(&self) -> u32 {
        self.client.stack_size.load(Ordering::Relaxed)
    }

    /// Raises [`stack_size`](Context::stack_size) for later launches. It never goes below the default.
    pub fn set_stack_size(&self, size: u32) {
        self.client.stack_size.store(size.clamp(limits::DEFAULT_STACK_SIZE, limits::PRIVATE_SIZE), Ordering::Relaxed);
    }

    pub(crate) fn console(&self) -> MutexGuard<'_, Console> {
        lock(&self.client.console)
    }

    fn is_connected(&self, state: &Locked<'_>) -> bool {
        state.client.as_ref().is_some_and(|client| Arc::ptr_eq(client, &self.client))
    }

    fn check_agent(&self, agent: u32) -> Result<()> {
        if agent < self.gpu.agents() { Ok(()) } else { Err(Error::Unknown("device")) }
    }

    /// The GPU with no wave running, if a tool or a watchpoint must be told of what the host does.
    fn tools(&self) -> Option<Locked<'_>> {
        let state = self.gpu.scheduler().lock();
        state.is_watched().then(|| state.paused())
    }

    fn announce(&self, allocation: &Arc<Allocation>) {
        if let Some(mut state) = self.tools() {
            state.tools.allocated(allocation);
        }
    }

    fn starting_at(&self, address: u64, wanted: fn(MemoryKind) -> bool) -> Result<Arc<Allocation>> {
        let allocation = self.client.memory.holder(address, 1)?;
        if allocation.address == address && wanted(allocation.kind) {
            return Ok(allocation);
        }
        Err(Error::Address(format!("{address:#x} is in {allocation}, and can't be released by this call")))
    }

    /// Has the checker look for the host's stores just past an allocation.
    pub(crate) fn check_slack(&self, allocation: &Allocation) {
        if allocation.kind.is_host_visible() {
            self.check(|checker| checker.check_slack(allocation, &|at, to| self.client.memory.load(at, to).is_ok()));
        }
    }

    fn release(&self, allocation: &Allocation, callers: Vec<u64>) {
        self.check_slack(allocation);
        let mut state = self.tools();
        if let Some(state) = &mut state {
            state.tools.record(|recorder| recorder.will_free(allocation));
        }
        if let (Some(freed), Some(state)) = (self.client.memory.free(allocation.address, callers), &mut state) {
            state.tools.freed(&freed);
        }
    }

    /// The range, if it is in an allocation, or `None` for the program's ordinary memory.
    fn allocated(&self, address: u64, size: u64) -> Result<Option<Range<u64>>> {
        let memory = &self.client.memory;
        match memory.holder(address, size) {
            Ok(_) => Ok(Some(address..address + size)),
            Err(error) if size != 0 && memory.is_device_address(address) => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn transfer(
        &self,
        call: &HostCall,
        from: Option<Range<u64>>,
        to: Option<Range<u64>>,
        move_bytes: impl FnOnce(&Memory) -> Result<()>,
    ) -> Result<()> {
        match self.tools() {
            Some(mut state) => {
                if let (Some(debugger), Some(to)) = (&mut state.debugger, to.clone()) {
                    debugger.raise(debugger.traps.overwritten(to));
                }
                if let (Some(checker), Some(from)) = (&mut state.tools.observer, &from) {
                    checker.will_copy(from, &|address, bytes| self.peek(address, bytes));
                }
                state.tools.transfer(Some(call), from, to, || move_bytes(&self.client.memory))
            }
            None => move_bytes(&self.client.memory),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.close();
    }
}

fn is_allocatable(kind: MemoryKind) -> bool {
    matches!(kind, MemoryKind::Device | MemoryKind::Pinned | MemoryKind::Managed)
}
