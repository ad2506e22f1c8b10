//! The driver's functions, with types.

mod events;
mod fields;
mod snapshot;
mod storage;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::Dim3;

pub use self::events::{DriverEvent, ImageInfo};
use self::fields::Fields;
pub use self::snapshot::{Snapshot, WarpState};
pub use self::storage::Memory;
use crate::driver::Argument::{self, Out, Word};
pub use crate::driver::{Code, Failure};
use crate::driver::{Driver, Function};

pub type Outcome<T = ()> = Result<T, Failure>;

const DEEPEST_CALL: usize = 4096;
const LARGEST_IMAGE: u64 = 1 << 31;

/// Where a warp is in the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub device: u32,
    pub sm: u32,
    pub warp: u32,
}

impl Slot {
    fn words(self) -> Vec<u64> {
        vec![self.device.into(), self.sm.into(), self.warp.into()]
    }

    /// Its coordinates, and then `more`.
    fn and(self, more: &[u32]) -> Vec<u64> {
        self.words().into_iter().chain(more.iter().copied().map(u64::from)).collect()
    }
}

/// A kernel launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grid {
    pub entry: u64,
    pub size: Dim3,
    pub block_size: Dim3,
    pub shared_size: u32,
    /// How many general registers each lane has.
    pub registers: u32,
}

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub name: String,
    pub architecture: String,
    pub multiprocessors: u32,
    pub warps_each: u32,
    pub bus: (u32, u32),
}

impl DeviceInfo {
    pub fn agent(&self, index: u32) -> lanedb_target::Agent {
        lanedb_target::Agent {
            id: index + 1,
            target_id: format!("CUDA Device {index}"),
            architecture: self.architecture.clone(),
            name: self.name.clone(),
            cores: self.multiprocessors,
            threads: self.multiprocessors * self.warps_each,
            location: format!("{:02x}:{:02x}.0", self.bus.0, self.bus.1),
        }
    }
}

/// A started debugger API. Dropping it ends it, and lets the GPUs run.
pub struct Api {
    driver: Box<dyn Driver>,
}

fn malformed(function: Function) -> Failure {
    Failure { function, code: Code::MALFORMED }
}

impl Api {
    pub fn start(driver: Box<dyn Driver>) -> Outcome<Api> {
        let api = Api { driver };
        api.command(Function::Initialize, &[])?;
        api.command(Function::SetNotifyNewEventCallback, &[])?;
        api.announce_launches(false)?;
        Ok(api)
    }

    /// One that another process has started through this driver.
    pub fn take_over(driver: Box<dyn Driver>) -> Api {
        Api { driver }
    }

    /// Whether each launch is an event, and so waits for lanedb.
    pub fn announce_launches(&self, is_on: bool) -> Outcome {
        self.command(Function::SetKernelLaunchNotificationMode, &[u64::from(!is_on)])
    }

    pub fn begin_attach(&self) -> Outcome {
        self.command(Function::InitializeAttachStub, &[])
    }

    pub fn begin_detach(&self) -> Outcome {
        self.command(Function::ClearAttachState, &[])
    }

    /// `request` is what the program's driver has asked for.
    pub fn clean_up(&self, request: u32) -> Outcome {
        self.command(Function::RequestCleanupOnDetach, &[request.into()])
    }

    /// Calls a function that takes `words` and then `rest`.
    fn call<const N: usize>(&self, function: Function, words: &[u64], rest: [Argument<'_>; N]) -> Outcome {
        let mut arguments: Vec<Argument> = words.iter().copied().map(Word).chain(rest).collect();
        // SAFETY: this is private to the module, where each method passes what its function's declaration asks for,
        // and takes every length from the buffer that goes with it.
        match unsafe { self.driver.call(function, &mut arguments) } {
            0 => Ok(()),
            code => Err(Failure { function, code: Code(code) }),
        }
    }

    fn command(&self, function: Function, words: &[u64]) -> Outcome {
        self.call(function, words, [])
    }

    /// Calls a function whose last argument is room for a result of up to `N` bytes.
    fn get<const N: usize>(&self, function: Function, words: &[u64]) -> Outcome<[u8; N]> {
        let mut bytes = [0; N];
        self.call(function, words, [Out(&mut bytes)])?;
        Ok(bytes)
    }

    fn get_u32(&self, function: Function, words: &[u64]) -> Outcome<u32> {
        self.get(function, words).map(u32::from_le_bytes)
    }

    fn get_text(&self, function: Function, device: u32) -> Outcome<String> {
        let mut bytes = [0; 256];
        let length = Word(bytes.len() as u64);
        self.call(function, &[device.into()], [Out(&mut bytes), length])?;
        Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
    }

    /// The events since the last call. The second result says that the program waits for [`Api::acknowledge`].
    pub fn take_events(&self) -> Outcome<(Vec<DriverEvent>, bool)> {
        const SYNCHRONOUS: u64 = 0;
        const ASYNCHRONOUS: u64 = 1;
        let mut events = Vec::new();
        if !self.driver.take_notification() {
            return Ok((events, false));
        }
        self.drain(SYNCHRONOUS, &mut events)?;
        let is_awaited = !events.is_empty();
        self.drain(ASYNCHRONOUS, &mut events)?;
        Ok((events, is_awaited))
    }

    fn drain(&self, queue: u64, events: &mut Vec<DriverEvent>) -> Outcome {
        loop {
            let event = match self.get::<{ events::EVENT_SIZE }>(Function::GetNextEvent, &[queue]) {
                Err(Failure { code: Code::NO_EVENT, .. }) => None,
                bytes => DriverEvent::parse(&bytes?),
            };
            let Some(event) = event else { return Ok(()) };
            events.push(event);
        }
    }

    pub fn acknowledge(&self) -> Outcome {
        self.command(Function::AcknowledgeSyncEvents, &[])
    }

    /// A cubin, with run-time addresses in it.
    pub fn image(&self, info: ImageInfo) -> Outcome<Vec<u8>> {
        const RELOCATED: u64 = 1;
        let function = Function::GetElfImageByHandle;
        let mut bytes = (info.size <= LARGEST_IMAGE).then(|| vec![0; info.size as usize]).ok_or(malformed(function))?;
        self.call(function, &[info.device.into(), info.handle, RELOCATED], [Out(&mut bytes), Word(info.size)])?;
        Ok(bytes)
    }

    pub fn device(&self, device: u32) -> Outcome<DeviceInfo> {
        let (mut bus, mut number) = ([0; 4], [0; 4]);
        self.call(Function::GetDevicePciBusInfo, &[device.into()], [Out(&mut bus), Out(&mut number)])?;
        Ok(DeviceInfo {
            name: self.get_text(Function::GetDeviceName, device)?,
            architecture: self.get_text(Function::GetSmType, device)?,
            multiprocessors: self.get_u32(Function::GetNumSms, &[device.into()])?,
            warps_each: self.get_u32(Function::GetNumWarps, &[device.into()])?,
            bus: (u32::from_le_bytes(bus), u32::from_le_bytes(number)),
        })
    }

    pub fn empty_snapshot(&self, device: u32) -> Outcome<Snapshot> {
        let sizes = self.get::<{ snapshot::SIZES_SIZE }>(Function::GetDeviceInfoSizes, &[device.into()])?;
        Snapshot::new(&sizes).ok_or(malformed(Function::GetDeviceInfoSizes))
    }

    pub fn update_snapshot(&self, device: u32, snapshot: &mut Snapshot) -> Outcome {
        const FULL: u64 = 0;
        let (mut buffer, mut length) = (vec![0; snapshot.buffer_size], [0; 4]);
        let rest = [Out(&mut buffer), Word(snapshot.buffer_size as u64), Out(&mut length)];
        self.call(Function::GetDeviceInfo, &[device.into(), FULL], rest)?;
        buffer.truncate(u32::from_le_bytes(length) as usize);
        let is_idle = |sm: u32| {
            self.get::<8>(Function::ReadValidWarps, &[device.into(), sm.into()]).unwrap_or_default() == [0; 8]
        };
        snapshot.update(&buffer, is_idle).ok_or(malformed(Function::GetDeviceInfo))
    }

    /// The grid of the warp in `slot`.
    pub fn grid(&self, slot: Slot, grid: u64) -> Outcome<Grid> {
        let info = self.get::<256>(Function::GetGridInfo, &[slot.device.into(), grid])?;
        let resources = self.get::<64>(Function::ReadWarpResources, &slot.words())?;
        let parse = |info: &mut Fields, resources: &mut Fields| {
            Some(Grid {
                // Before it are the device, the id, the host thread, and handles of the context, module and function.
                entry: info.skip_words(5)?.u64()?,
                size: info.dim3()?,
                block_size: info.dim3()?,
                shared_size: resources.u32()?,
                registers: resources.u32()?,
            })
        };
        parse(&mut Fields(&info), &mut Fields(&resources)).ok_or(malformed(Function::GetGridInfo))
    }

    /// The multiprocessors that have raised an exception. It works while the GPU runs.
    pub fn troubled_multiprocessors(&self, device: u32) -> Outcome<Vec<u32>> {
        let mut masks = [[0; 8]; 4];
        let length = Word(masks.len() as u64);
        self.call(Function::ReadDeviceExceptionState, &[device.into()], [Out(masks.as_flattened_mut()), length])?;
        let words = (0..).step_by(64).zip(masks.map(|mask| LaneMask(u64::from_le_bytes(mask))));
        Ok(words.flat_map(|(first, mask)| mask.iter().map(move |bit| first + bit)).collect())
    }

    /// The exception that a multiprocessor has raised, or 0, and the instruction to blame.
    pub fn exception(&self, device: u32, sm: u32) -> Outcome<(u32, Option<u64>)> {
        let (mut exception, mut pc, mut has_pc) = ([0; 4], [0; 8], [0]);
        let rest = [Out(&mut exception), Out(&mut pc), Out(&mut has_pc)];
        self.call(Function::ReadSmException, &[device.into(), sm.into()], rest)?;
        Ok((u32::from_le_bytes(exception), (has_pc != [0]).then(|| u64::from_le_bytes(pc))))
    }

    /// Innermost first.
    pub fn return_addresses(&self, slot: Slot, lane: Lane) -> Outcome<Vec<u64>> {
        let (mut addresses, mut depth, mut system_depth) = (vec![[0; 8]; DEEPEST_CALL], [0; 4], [0; 4]);
        let rest =
            [Out(addresses.as_flattened_mut()), Word(DEEPEST_CALL as u64), Out(&mut depth), Out(&mut system_depth)];
        self.call(Function::ReadAllVirtualReturnAddresses, &slot.and(&[lane]), rest)?;
        Ok(addresses.into_iter().take(u32::from_le_bytes(depth) as usize).map(u64::from_le_bytes).collect())
    }

    pub fn set_breakpoint(&self, device: u32, address: u64, is_set: bool) -> Outcome {
        let function = if is_set { Function::SetBreakpoint } else { Function::UnsetBreakpoint };
        self.command(function, &[device.into(), address])
    }

    /// Tells whether the device was running.
    pub fn suspend(&self, device: u32) -> Outcome<bool> {
        match self.command(Function::SuspendDevice, &[device.into()]) {
            Err(Failure { code: Code::ALREADY_SUSPENDED, .. }) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn resume(&self, device: u32) -> Outcome {
        self.command(Function::ResumeDevice, &[device.into()])
    }

    /// Lets every GPU run, without knowing which there are or which are stopped.
    pub fn resume_all(&self) {
        const MOST_DEVICES: u32 = 64;
        (0..MOST_DEVICES).for_each(|device| _ = self.resume(device));
    }

    /// Runs one instruction. At a barrier that moves the whole block, and never returns if the barrier doesn't open.
    pub fn step(&self, slot: Slot, lane: Lane) -> Outcome {
        // Or a lane that waits for the rest of its warp would have them run unseen until they joined it.
        const STAY_AT_WARP_BARRIERS: u32 = 1;
        self.get::<8>(Function::SingleStepWarp, &slot.and(&[lane, 1, STAY_AT_WARP_BARRIERS])).map(drop)
    }

    /// Runs `warps` of the slot's multiprocessor until one is at `pc` or at a breakpoint, for the price of one step. It
    /// never returns unless one does, or all exit.
    pub fn run_to(&self, slot: Slot, warps: u64, pc: u64) -> Outcome {
        self.command(Function::ResumeWarpsUntilPc, &[slot.device.into(), slot.sm.into(), warps, pc])
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        _ = self.command(Function::Finalize, &[]);
    }
}
