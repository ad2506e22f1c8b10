//! The state behind the exported functions, under one lock that is never held while waiting for the GPU's work.

pub mod activity;
mod advice;
mod arrays;
mod callbacks;
mod capture;
mod checking;
pub mod driver;
mod events;
mod graphs;
mod interprocess;
mod memory;
mod modules;
mod ordinary;
mod pools;
mod registry;
mod replay;
mod streams;
mod table;
mod textures;
mod user_objects;
mod variables;
mod virtual_memory;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use lanedb_wire::{Call, Device, Point, Reply, Request, Welcome};

pub use arrays::{Array, ChannelFormat, DriverFormat};
pub use callbacks::Callback;
pub use capture::{CAPTURE_MODE, CaptureMode};
pub use interprocess::SharedHandle;
pub use memory::{Allocation, MemoryKind};
pub use modules::Kernel;
pub use registry::{Managed, Registry};
pub use streams::{LAUNCH_SITE, NULL_STREAM, use_per_thread_default, with_per_thread_default};
pub use table::{Handle, new_handle};
pub use textures::{LONGEST_BUFFER, Mipmapping, Resource, Sampling, TEXTURE_ALIGNMENT, Texture, View};
pub use variables::defers_loading;
pub use virtual_memory::GRANULARITY;
pub use work::{AccessWindow, Arguments, Batch, Fill, KernelWork, Side, Transfer, Work};

use crate::status::{Error, Result, require};
use crate::system::{self, Connection, Loan, Output, Waiting, Window, saved_findings};

thread_local! {
    /// The device of `hipSetDevice`.
    pub static CURRENT_DEVICE: Cell<u32> = const { Cell::new(0) };
    static HELD_OVER_FORK: RefCell<Option<ManuallyDrop<Locked>>> = const { RefCell::new(None) };
    static LOCKING: Cell<bool> = const { Cell::new(false) };
}

static STATE: Mutex<State> = Mutex::new(State::Idle(Registry::new()));

enum State {
    /// The program has at most registered its code.
    Idle(Registry),
    Connected(Box<Gpu>),
    /// There is no GPU to be had, and the user has been told or asked for that.
    Unavailable(Registry),
}

/// Everything that a process has made since it connected.
pub struct Gpu {
    pub registry: Registry,
    pub settings: Settings,
    pub textures: textures::Textures,
    connection: Connection,
    window: Window,
    welcome: Welcome,
    /// The virtual GPU's number for each device that the program sees.
    visible_devices: Vec<u32>,
    serialization: variables::Serialization,
    device: Option<Device>,
    output: Output,
    memory: memory::Memory,
    advised: advice::Advised,
    virtual_memory: virtual_memory::VirtualMemory,
    exports: interprocess::Exports,
    arrays: arrays::Arrays,
    pools: pools::Pools,
    modules: modules::Modules,
    streams: streams::Streams,
    events: table::Table<events::Event>,
    captures: table::Table<capture::Capture>,
    graphs: graphs::Graphs,
    user_objects: table::Table<user_objects::UserObject>,
    callbacks: callbacks::Callbacks,
    unreported: activity::Unreported,
    /// What the current call waits for once it has let go of the lock.
    awaited: Vec<Point>,
    /// The same, for all work of one of the virtual GPU's devices, or with `None` inside of every one.
    awaited_device: Option<Option<u32>>,
    /// The same, for queues that it has got too far ahead of.
    throttled: Vec<Point>,
    watch: checking::Watch,
}

/// What the program sets and reads back. The devices share it.
pub struct Settings {
    pub flags: u32,
    pub stack_size: usize,
    pub heap_size: usize,
    /// The most memory that graphs have had, by device.
    pub graph_peaks: BTreeMap<u32, u64>,
    /// Pairs of a device and a peer whose memory it was allowed to reach.
    pub peers: BTreeSet<(u32, u32)>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            flags: 0,
            stack_size: 1 << 10,
            heap_size: 8 << 20,
            graph_peaks: BTreeMap::new(),
            peers: BTreeSet::new(),
        }
    }
}

/// Runs `body` on the GPU's state, connecting first if need be, and then waits for what it asked to.
pub fn with<T>(body: impl FnOnce(&mut Gpu) -> Result<T>) -> Result<T> {
    let was_stepped = system::watch::trace::pause();
    let mut state = lock();
    if let Some(waiting) = state.0.connect()?.wait_for_callback() {
        drop(state);
        waiting?.finish()?;
        state = lock();
    }
    let gpu = state.0.connect()?;
    gpu.connection.check()?;
    gpu.enter_call(was_stepped);
    let result = body(gpu);
    let waiting = gpu.begin_waiting();
    let (is_outdated, mut ticket) = (gpu.outdates_protections(), gpu.trace_ticket());
    drop(state);
    // Every reply is read, even after one that fails.
    let replies: Vec<_> = waiting?.into_iter().map(Waiting::finish).collect();
    let waited = replies.into_iter().try_for_each(|reply| reply.map(drop));
    if is_outdated {
        let (waiting, covers) = lock().0.connect()?.ask_for_protections()?;
        let reply = waiting.finish()?;
        let mut state = lock();
        let gpu = state.0.connect()?;
        gpu.protect(&reply, covers);
        ticket = gpu.trace_ticket();
    }
    if let Some(ticket) = ticket {
        ticket.resume();
    }
    waited.and(result)
}

/// Makes a call if the program is being checked.
pub fn tell_checker(call: impl FnOnce() -> Call) {
    if !is_reentered()
        && let State::Connected(gpu) = &**lock().0
        && gpu.welcome.checks_host
    {
        // A lost connection has been explained.
        let _ = gpu.connection.call(call());
    }
}

/// Waits for all work so far, on every device.
pub fn finish_all() -> Result {
    with(|gpu| {
        gpu.await_device(None);
        Ok(())
    })
}

/// Whether a lanedb that checks this process has found something, once its kernels have finished.
fn is_failed_by_lanedb() -> bool {
    system::flush_output();
    if !can_wait() {
        return saved_findings::exist();
    }
    let answer = wind_up(|gpu| gpu.free_retired().and_then(|()| gpu.connection.ask(Call::Exit)));
    answer.map_or_else(saved_findings::print_as_incomplete, |failed| failed != 0)
}

/// Runs `body` on what the program has registered, without connecting.
pub fn with_registry<T>(body: impl FnOnce(&mut Registry) -> T) -> T {
    body(lock().0.registry())
}

/// Runs what is left to do as the program exits or unloads a library, if it has used the GPU, once its kernels have
/// finished. Gives `None` if that would wait for the calling thread itself.
pub fn wind_up<T>(body: impl FnOnce(&mut Gpu) -> Result<T>) -> Option<T> {
    if !can_wait() || !matches!(**lock().0, State::Connected(_)) {
        return None;
    }
    // A failure has been explained by now, and there is no caller to return it to.
    let _ = finish_all();
    activity::deliver();
    with(body).ok()
}

fn can_wait() -> bool {
    !is_reentered() && !callbacks::IN_CALLBACK.get()
}

/// Whether the calling thread is in a signal handler that interrupted a HIP call. Such handlers often call `exit`.
pub fn is_reentered() -> bool {
    LOCKING.get()
}

/// The lock, which the thread knows that it has or is waiting for.
struct Locked(ManuallyDrop<MutexGuard<'static, State>>);

fn lock() -> Locked {
    static WATCHING_FORKS: Once = Once::new();
    // SAFETY: the handlers are functions of this library, which is never unloaded.
    WATCHING_FORKS.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
    });
    LOCKING.set(true);
    Locked(ManuallyDrop::new(STATE.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for Locked {
    fn drop(&mut self) {
        // SAFETY: the guard is not used after this.
        unsafe { ManuallyDrop::drop(&mut self.0) };
        LOCKING.set(false);
    }
}

extern "C" fn before_fork() {
    let state = lock();
    if matches!(&**state.0, State::Connected(gpu) if gpu.has_lent_pages()) {
        Loan::before_fork();
    }
    HELD_OVER_FORK.set(Some(ManuallyDrop::new(state)));
}

extern "C" fn after_fork() {
    Loan::after_fork(false);
    drop(HELD_OVER_FORK.take().map(ManuallyDrop::into_inner));
}

/// A child keeps the program's registrations, and gets a GPU of its own if it wants one.
extern "C" fn in_child() {
    Loan::after_fork(true);
    if let Some(mut state) = HELD_OVER_FORK.take().map(ManuallyDrop::into_inner) {
        **state.0 = State::Idle(std::mem::take(state.0.registry()));
    }
}

impl State {
    fn registry(&mut self) -> &mut Registry {
        match self {
            State::Idle(registry) | State::Unavailable(registry) => registry,
            State::Connected(gpu) => &mut gpu.registry,
        }
    }

    fn connect(&mut self) -> Result<&mut Gpu> {
        if let State::Idle(registry) = self {
            let registry = std::mem::take(registry);
            *self = match Gpu::open() {
                Ok(Some(gpu)) => State::Connected(Box::new(Gpu { registry, ..gpu })),
                Ok(None) => State::Unavailable(registry),
                Err(error) => {
                    system::complain(format_args!("can't start the virtual GPU: {error}"));
                    if std::env::var_os(lanedb_wire::variables::CHECK).is_some_and(|flags| !flags.is_empty()) {
                        saved_findings::keep(None);
                        system::fail_at_exit_if(is_failed_by_lanedb);
                    }
                    State::Unavailable(registry)
                }
            };
        }
        let State::Connected(gpu) = self else { return Err(Error::NoDevice) };
        Ok(gpu)
    }
}

impl Gpu {
    /// Gives `None` if the environment hides every device.
    fn open() -> std::io::Result<Option<Gpu>> {
        let window = Window::reserve()?;
        let (connection, welcome, saved) = Connection::open(window.span())?;
        let visible_devices = variables::visible_devices(welcome.devices);
        if visible_devices.is_empty() {
            return Ok(None);
        }
        if variables::survives_faults() {
            // A lost connection has been explained, and the first call fails.
            let _ = connection.send(&Request::SurviveFaults);
        }
        if saved.is_some() {
            saved_findings::keep(saved);
        }
        if welcome.checks_host {
            checking::begin(window.span());
        }
        if welcome.asks_at_exit {
            system::fail_at_exit_if(is_failed_by_lanedb);
        }
        Ok(Some(Gpu {
            registry: Registry::new(),
            settings: Settings::default(),
            connection,
            window,
            welcome,
            visible_devices,
            serialization: variables::Serialization::from_environment(),
            device: None,
            output: Output::current(),
            memory: Default::default(),
            advised: Default::default(),
            virtual_memory: Default::default(),
            exports: Default::default(),
            arrays: Default::default(),
            textures: Default::default(),
            pools: Default::default(),
            modules: Default::default(),
            streams: Default::default(),
            events: Default::default(),
            captures: Default::default(),
            graphs: Default::default(),
            user_objects: Default::default(),
            callbacks: Default::default(),
            unreported: Default::default(),
            awaited: Vec::new(),
            awaited_device: None,
            throttled: Vec::new(),
            watch: Default::default(),
        }))
    }

    fn begin_waiting(&mut self) -> Result<Vec<Waiting>> {
        let take = |points: &mut Vec<Point>| (!points.is_empty()).then(|| std::mem::take(points));
        let wait = take(&mut self.awaited).map(|points| Call::Wait { points });
        let throttle = take(&mut self.throttled).map(|points| Call::Throttle { points });
        let all = self.awaited_device.take().map(|device| Call::WaitForAll { device });
        self.watch.has_waited |= wait.is_some() || all.is_some();
        wait.into_iter().chain(all).chain(throttle).map(|call| self.connection.begin(call)).collect()
    }

    /// Succeeds if the GPU has reached all of `points`.
    fn query(&mut self, points: Vec<Point>) -> Result {
        self.query_from(points, Vec::new())
    }

    /// The same, for a call whose status is the program's only way to know.
    fn query_for_program(&mut self, points: Vec<Point>) -> Result {
        self.query_from(points, if self.welcome.checks_host { system::call_site() } else { Vec::new() })
    }

    fn query_from(&mut self, points: Vec<Point>, site: Vec<u64>) -> Result {
        let is_reached = self.connection.ask(Call::Query { points, site })? != 0;
        self.watch.has_waited |= is_reached;
        require(is_reached, Error::NotReady)
    }

    pub fn device_count(&self) -> u32 {
        self.visible_devices.len() as u32
    }

    /// The virtual GPU's number for one of the program's devices.
    pub fn physical(&self, device: u32) -> u32 {
        self.visible_devices.get(device as usize).copied().unwrap_or(device)
    }

    /// Checks a device's number.
    pub fn device(&self, ordinal: i32) -> Result<u32> {
        u32::try_from(ordinal).ok().filter(|&device| device < self.device_count()).ok_or(Error::InvalidDevice)
    }

    /// What every device is.
    pub fn description(&mut self) -> Result<&Device> {
        let device = match self.device.take() {
            Some(device) => device,
            None => match self.connection.call(Call::Describe { images: self.registry.images() })? {
                Reply::Device { device } => device,
                _ => return Err(Error::Unknown),
            },
        };
        Ok(self.device.insert(device))
    }

    /// Destroys the streams and memory of a device that is idle. As on ROCm, modules and their variables stay.
    pub fn reset_device(&mut self, device: u32) -> Result {
        self.settings = Settings::default();
        self.destroy_streams_of(device)?;
        self.connection.send(&Request::Reset { device: self.physical(device) })?;
        self.free_memory_of(device).map(|()| self.prune_arrays())
    }
}
