//! What is said. A `site` is the host's return addresses at a HIP call, innermost first, from the library's caller on.

use serde::{Deserialize, Serialize};

use crate::{Declaration, HostBuffer, NdRange, ValueWait};

/// From the program to the GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Request {
    /// Comes first, with standard output and standard error, and is answered on line 0 with [`Reply::Welcome`].
    /// The program has set `reserved` aside for the GPU's memory.
    Hello { version: u32, reserved: Span },
    /// Adds the next line. It brings one descriptor, a socket.
    OpenLine,
    /// Says where device `printf` writes from now on. It brings standard output and standard error.
    Redirect,
    /// Adds an empty queue for `device`. No number is used twice.
    OpenQueue { queue: u64, device: u32 },
    /// Forgets a queue that has drained. Its points count as reached.
    CloseQueue { queue: u64 },
    /// Appends an operation, which starts once the one before it has ended and all of `after` are reached.
    Enqueue { queue: u64, after: Vec<Point>, operation: Operation, site: Vec<u64> },
    /// The program has run the [`Operation::Callback`] at the head of `queue`.
    CallbackReturned { queue: u64 },
    /// The program has reset a device, and so owes it no block of device `malloc`.
    Reset { device: u32 },
    /// Forgets the time that [`Operation::Stamp`] gave `event`.
    ForgetEvent { event: u64 },
    /// Brings two packet sockets: one for each [`HostReport`](crate::HostReport), and one that lets held threads go on.
    WatchHost,
    /// Tells a check that the program has come to have several threads.
    Threaded,
    /// Tells a check which devices, by their bits, have no access to the allocation at `address`.
    Bar { address: u64, devices: u64 },
    /// Tells a check that the program has freed the block that has the registered memory at `address`.
    Abandon { address: u64, site: Vec<u64> },
    /// Says why some of the host's accesses may have passed unseen, in a sentence.
    Unwatched { reason: String },
    /// Asks for a reply on `line`.
    Call { line: u32, call: Call },
    /// Brings a sealed memfd for the next call.
    Lend,
    /// Says only that there is something in the [`Exchange`](crate::Exchange).
    Wake,
    /// Has a kernel's fault make the program's calls fail, where it would abort the program.
    SurviveFaults,
}

/// A range of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The first.
    pub address: u64,
    /// How many.
    pub size: u64,
}

/// The moment when the first `count` operations of a queue have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    /// The queue.
    pub queue: u64,
    /// How many operations.
    pub count: u64,
}

/// A request that has a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Call {
    /// Gives [`Reply::Device`]. It has the architecture of the first of these fat binaries that it can run.
    Describe { images: Vec<u64> },
    /// Gives [`Reply::Number`], the bytes of memory that are free.
    FreeMemory,
    /// Loads the fat binary or code object at `image`, which is at most `size` long. Gives [`Reply::Number`].
    Load { image: u64, size: u64, device: u32 },
    /// Unloads a module.
    Unload { module: u64 },
    /// Gives [`Reply::Kernel`].
    Kernel { module: u64, name: String },
    /// Gives [`Reply::Names`].
    KernelNames { module: u64, kind: KernelKind },
    /// Gives [`Reply::Names`], those of a module's `__managed__` variables.
    ManagedNames { module: u64 },
    /// Gives [`Reply::Span`], where a device variable is.
    Variable { module: u64, name: String },
    /// Allocates device memory. Gives [`Reply::Number`], its address.
    Allocate { size: u64, device: u32, site: Vec<u64> },
    /// Allocates pinned or managed memory. Gives [`Reply::Number`], its address, with a memfd to map there.
    Share { size: u64, managed: bool, device: u32, site: Vec<u64> },
    /// Lets kernels reach ordinary memory of the program. It has moved any `pages` of that into the file that it lent.
    /// If it is shared, it has mapped it once more at `alias`, where it never protects it.
    Register { span: Span, pages: Option<Span>, alias: Option<u64>, site: Vec<u64> },
    /// Undoes `Allocate`, `Share`, `Register` or `Map`.
    Free { address: u64, site: Vec<u64> },
    /// Is answered once all of `points` are reached.
    Wait { points: Vec<Point> },
    /// The same, for a thread that is far ahead of a queue. The program didn't ask to wait, so this orders nothing.
    Throttle { points: Vec<Point> },
    /// Gives [`Reply::Protections`] once all work has ended, or seems to wait for the host. It orders nothing.
    /// `may_poll_unseen` says that some of the host's loads can't be reported.
    Drain { in_callback: bool, may_poll_unseen: bool },
    /// Tells the checker of a mistake. It is a call so that the program lives while its lines are looked up.
    Failed { call: FailedCall },
    /// Tells the checker that a thread has asked for its last error.
    AskedForError { thread: u64 },
    /// Gives [`Reply::Number`]: 1 if all of `points` are reached, else 0. Under a check, `site` is where the program
    /// has asked, and learns nothing if it drops the answer.
    Query { points: Vec<Point>, site: Vec<u64> },
    /// Gives [`Reply::Number`]: when `event` was last stamped, in nanoseconds from some fixed time.
    EventTime { event: u64 },
    /// Is answered with [`Reply::Callback`] once one is due.
    NextCallback,
    /// The program is exiting. Gives [`Reply::Number`]: 1 if it must not report success.
    Exit,
    /// Sets addresses aside for `Map`, at `hint` if those are free. Gives [`Reply::Number`], the first.
    Reserve { size: u64, alignment: u64, hint: u64 },
    /// Undoes `Reserve`.
    Unreserve { address: u64 },
    /// Makes part of the file that was lent an allocation of device memory. Gives [`Reply::Number`], its address.
    Map { mapping: Mapping },
    /// Says that an allocation of device memory may change through other mappings. Unless it is a mapping itself, it
    /// moves into a memfd, which comes with [`Reply::Number`], where in that it is.
    Export { address: u64 },
    /// Gives an allocation the words that findings are to call it by, in place of the line that made it.
    Label { address: u64, label: String },
    /// Makes the devices a chip that has images, unless the user or an earlier `Describe` has settled what they are.
    PreferImages,
    /// Gives [`Reply::Declaration`], for the kernel with this [`Kernel::id`].
    Declaration { kernel: u64 },
    /// Gives [`Reply::Done`], with a memfd that is an [`Exchange`](crate::Exchange).
    OpenExchange,
    /// Is answered once all operations so far have ended: those of one device's queues, or with `None` of all.
    WaitForAll { device: Option<u32> },
    /// Has the checker judge a copy's ordinary memory. Gives [`Reply::Number`]: how many of its first bytes may be used.
    Use { buffer: HostBuffer },
    /// Tells the checker that the host's own instruction has faulted at one of the GPU's addresses.
    Faulted { address: u64, writes: bool, site: Vec<u64> },
}

/// The part of a file that [`Call::Map`] maps, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping {
    /// A reserved address, or `None` for any other.
    pub address: Option<u64>,
    /// Where in the file it starts.
    pub offset: u64,
    /// Its bytes.
    pub size: u64,
    /// The device that it is on.
    pub device: u32,
    /// Whether kernels may write it.
    pub writable: bool,
    /// Whether nothing has written it, and nothing will but through this mapping.
    pub is_fresh: bool,
    /// Where the call is.
    pub site: Vec<u64>,
}

/// A step of a queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Operation {
    /// Does nothing, in its turn.
    Marker,
    /// Runs a kernel.
    Launch { launch: Launch },
    /// Copies a box of `extent`: bytes a row, rows a slice, and slices.
    Copy { to: Strided, from: Strided, extent: [u64; 3] },
    /// Stores `bytes` in memory that the GPU knows.
    Write {
        address: u64,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Fills a box of `extent` with the low `width` bytes of `value`, repeated.
    Fill { to: Strided, extent: [u64; 3], value: u32, width: u8 },
    /// Frees device memory.
    Free { address: u64 },
    /// Marks where a stream-ordered allocation begins. The memory is there already.
    Allocate { address: u64 },
    /// Marks where one ends that a graph will make again, and so is kept.
    Retire { address: u64 },
    /// Notes the time for [`Call::EventTime`].
    Stamp { event: u64 },
    /// Has the program run its callback `token`.
    Callback { token: u64 },
    /// Runs a kernel on a grid of `items` work-items, whose last groups along each axis are cut short.
    PartialLaunch { launch: Launch, items: [u32; 3] },
    /// Ends once a number in memory meets a condition.
    WaitValue { wait: ValueWait },
    /// Marks where the host begins to have part of an OpenCL buffer mapped, to read or to write.
    Map { span: Span, writes: bool },
    /// Marks where that ends.
    Unmap { span: Span, writes: bool },
}

/// Where a box of memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strided {
    /// Its first byte.
    pub address: u64,
    /// From one row to the next.
    pub row_pitch: u64,
    /// From one slice to the next.
    pub slice_pitch: u64,
}

/// A kernel launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// Its [`Kernel::id`].
    pub kernel: u64,
    /// The size of the grid, in groups.
    pub grid: [u32; 3],
    /// The size of a group.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory a group.
    pub shared_size: u32,
    /// Bytes of stack a lane, for a kernel whose compiler could not tell.
    pub stack_size: u32,
    /// Whether its groups must all be resident, so that they can wait for each other.
    pub cooperative: bool,
    /// Its place among the cooperative launches of several devices, if it has one.
    pub multi_grid: Option<MultiGrid>,
    /// Its explicit arguments, laid out as the kernel reads them.
    #[serde(with = "serde_bytes")]
    pub arguments: Vec<u8>,
    /// What it has besides if it is OpenCL's.
    pub range: Option<Box<NdRange>>,
}

/// One of several grids, each on its own device, whose threads can all wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MultiGrid {
    /// The address of the zeroed bytes in which the device library counts the grids that have arrived.
    pub barrier: u64,
    /// Its number among them.
    pub rank: u32,
    /// How many there are.
    pub grids: u32,
    /// The work-items of those before it.
    pub items_before: u64,
    /// The work-items of them all.
    pub items: u64,
}

impl MultiGrid {
    /// How many bytes are at [`barrier`](MultiGrid::barrier).
    pub const BARRIER_SIZE: u64 = 8;
}

/// From the GPU to the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Reply {
    /// The answer to [`Request::Hello`].
    Welcome { welcome: Welcome },
    /// What each device is.
    Device { device: Device },
    /// The call succeeded.
    Done,
    /// The number asked for.
    Number { number: u64 },
    /// The range asked for.
    Span { span: Span },
    /// The names asked for.
    Names { names: Vec<String> },
    /// The kernel asked for.
    Kernel { kernel: Kernel },
    /// Which of the host's accesses are to be reported.
    Protections { protections: Protections },
    /// The head of `queue` is the callback `token`.
    Callback { queue: u64, token: u64 },
    /// The call failed, or an operation that it waited for did. The user is to see `message` unless it is empty.
    Failed { failure: Failure, message: String },
    /// A kernel faulted, and the user has been told. As on ROCm, the program aborts.
    Abort,
    /// What OpenCL's source says of a kernel and of each of its parameters.
    Declaration { kernel: Declaration, parameters: Vec<Declaration> },
}

/// What a program is told first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// How many devices it sees.
    pub devices: u32,
    /// Whether launches and copies are to say where they were made, which takes time.
    pub launch_sites: bool,
    /// Whether it is to make [`Call::Exit`].
    pub asks_at_exit: bool,
    /// Whether it is to report its mistaken calls, and its accesses to memory that the GPU may be using.
    pub checks_host: bool,
}

/// The memory that the host shares with work that it has not waited for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protections {
    /// It is higher in a later answer.
    pub version: u64,
    /// What that work has read, in order of address.
    pub read: Vec<Span>,
    /// What it has written, in order of address.
    pub written: Vec<Span>,
    /// Whether some of it has yet to end, and so may use any memory.
    pub unfinished: bool,
}

/// A HIP call that failed by the program's fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCall {
    /// Such as `hipFree`.
    pub function: String,
    /// Such as `hipErrorInvalidValue`, or nothing if the call is a mistake that ROCm lets pass.
    pub error: String,
    /// A clause that says why, or nothing.
    pub reason: String,
    /// The range that it was given, if that is what was wrong.
    pub memory: Vec<Span>,
    /// What would show that the program expects the failure.
    pub excuse: Excuse,
    /// The calling thread.
    pub thread: u64,
    /// Where the call is.
    pub site: Vec<u64>,
}

/// What makes a failed call no finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Excuse {
    /// Nothing.
    None,
    /// A later [`Call::AskedForError`].
    Asking,
    /// That, or a use of the status that the call returns.
    AskingOrTesting,
}

/// The sizes that differ from chip to chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chip {
    /// Lanes a wave.
    pub wave_width: u32,
    /// Bytes of shared memory that a compute unit has, and so the most that a group can.
    pub shared_size: u32,
    /// How many compute units there are.
    pub compute_units: u32,
}

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Such as `gfx942`.
    pub architecture: String,
    /// What follows that in its full name, such as `:sramecc+:xnack-`.
    pub switches: String,
    /// Its product name.
    pub name: String,
    /// Its sizes.
    pub chip: Chip,
    /// Its bytes of memory.
    pub memory: u64,
}

impl Device {
    /// Whether it has texture units. CDNA lost them with its third generation.
    pub fn has_images(&self) -> bool {
        !["gfx94", "gfx95", "gfx9-4"].iter().any(|family| self.architecture.starts_with(family))
    }
}

/// What a program must know to launch a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name in [`Launch::kernel`].
    pub id: u64,
    /// Where each explicit argument goes in [`Launch::arguments`].
    pub parameters: Vec<Span>,
    /// Bytes of static shared memory a group.
    pub shared_size: u32,
    /// Bytes of private memory a lane.
    pub private_size: u32,
    /// Vector registers a lane.
    pub registers: u32,
    /// The most work-items a group.
    pub largest_block: u32,
    /// Whether it may call `printf`.
    pub may_print: bool,
    /// Whether the last groups of its grid may be cut short.
    pub allows_partial_groups: bool,
    /// What it runs on.
    pub chip: Chip,
}

/// A kernel's `.kind` in its code object's metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KernelKind {
    /// The program launches it.
    Normal,
    /// The runtime launches it once the module is loaded, to run constructors.
    Init,
    /// The runtime launches it before the module is unloaded.
    Fini,
}

/// Why something failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// There is not enough device memory.
    OutOfMemory,
    /// Memory that was to be read, written or freed isn't there.
    BadAddress,
    /// A code object is damaged.
    BadImage,
    /// A fat binary has no code for this GPU.
    NoCode,
    /// There is no such module, kernel, variable or time.
    NotFound,
    /// The kernel can't be launched so.
    BadLaunch,
    /// A system call failed.
    System,
    /// A kernel in CUDA used a bad address. After this and the next two, the GPU runs nothing more of the program's.
    KernelAddress,
    /// One failed an assertion.
    KernelAssertion,
    /// One trapped.
    KernelTrap,
}
