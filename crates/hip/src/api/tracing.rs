//! The hooks by which a tracer, such as roctracer, is told of each call and its arguments.
//!
//! Since ROCm 5.4 a tracer registers one function for everything. Before that it registered two for each of HIP's.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use super::ids;
use crate::runtime::activity::{self, Announce, CORRELATION, Receive, Tracer};
use crate::status::Error;
use crate::system::abi;

/// `ACTIVITY_DOMAIN_HIP_API`.
const CALLS: u32 = 3;
/// Where `hip_api_data_t` has its phase and its union of arguments. It starts with the correlation id.
const PHASE: usize = 8;
const ARGUMENTS: usize = 16;
/// `ACTIVITY_API_PHASE_EXIT`.
const EXIT: u32 = 1;

/// The `phase_enter` and `phase_exit` of `hip_api_trace_data_t`.
type Phase = extern "C" fn(u32, *mut u8);
/// `activity_rtapi_callback_t`, which is told of both phases.
type Observe = extern "C" fn(u32, u32, *mut u8, u64);
/// `activity_sync_callback_t`, which supplies the `hip_api_data_t` and is called again when that is done with.
type Supply = extern "C" fn(u32, u64, u64, u64) -> *mut u8;

/// What the older interface has registered for a function, each with its argument.
#[derive(Clone, Copy, Default)]
struct Hooks {
    observe: Option<(Observe, u64)>,
    supply: Option<(Supply, u64)>,
}

static HOOKS: RwLock<BTreeMap<u32, Hooks>> = RwLock::new(BTreeMap::new());
static HAS_BEEN_HOOKED: AtomicBool = AtomicBool::new(false);

/// Whether a tracer has ever registered anything. It is all that an ordinary call costs.
#[inline(always)]
pub fn is_on() -> bool {
    HAS_BEEN_HOOKED.load(Relaxed)
}

/// The bytes of one of a call's arguments, which must outlive it.
pub struct Argument(*const u8, usize);

impl Argument {
    #[inline(always)]
    pub fn of<T>(value: &T) -> Argument {
        Argument(std::ptr::from_ref(value).cast(), size_of::<T>())
    }
}

/// A call that is in progress. The tracers are told of its end when this is dropped.
pub struct Call {
    id: u32,
    /// The `hip_api_trace_data_t`, if the tracer wants this call.
    trace: Option<Vec<u64>>,
    /// The `hip_api_data_t` that the older interface supplied.
    supplied: Option<(Hooks, *mut u8)>,
}

/// How many words `hip_api_trace_data_t` has: `hip_api_data_t`, two for the tracer, and its two [`Phase`]s.
fn trace_length() -> usize {
    (if abi() == 5 { 840 } else { 1520 }) / 8 + 4
}

fn phases(trace: &[u64]) -> [Option<Phase>; 2] {
    let words = trace.last_chunk().copied().unwrap_or_default();
    // SAFETY: each is zero, unless the tracer has stored such a function there.
    unsafe { std::mem::transmute::<[u64; 2], [Option<Phase>; 2]>(words) }
}

impl Call {
    /// Tells the tracers that a call of `export` begins.
    #[cold]
    pub fn begin(export: &str, arguments: &[Argument]) -> Option<Call> {
        let ids::Function { id, ref offsets, .. } = *ids::function(export)?;
        let store_arguments = |data: *mut u8| {
            for (Argument(bytes, size), offset) in arguments.iter().zip(offsets) {
                // SAFETY: `data` is a `hip_api_data_t`, which has a field of the argument's type there.
                unsafe { data.add(ARGUMENTS + offset).copy_from_nonoverlapping(*bytes, *size) };
            }
        };
        let trace = activity::tracer().and_then(|tracer| {
            let mut trace = vec![0; trace_length()];
            (tracer(CALLS, id, trace.as_mut_ptr().cast()) == 0).then_some(())?;
            CORRELATION.set(trace[0]);
            if let [Some(enter), _] = phases(&trace) {
                store_arguments(trace.as_mut_ptr().cast());
                enter(id, trace.as_mut_ptr().cast());
            }
            Some(trace)
        });
        let hooks = HOOKS.read().unwrap_or_else(PoisonError::into_inner).get(&id).copied().unwrap_or_default();
        let data = hooks.supply.map(|(supply, _)| supply(id, 0, 0, 0)).filter(|data| !data.is_null());
        if let Some(data) = data {
            store_arguments(data);
            if let Some((observe, argument)) = hooks.observe {
                observe(CALLS, id, data, argument);
                // SAFETY: the tracer keeps the `hip_api_data_t` that it supplied until it is told that the call is over.
                unsafe { data.add(PHASE).cast::<u32>().write(EXIT) };
            }
        }
        Some(Call { id, trace, supplied: data.map(|data| (hooks, data)) })
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        activity::deliver();
        if let Some((Hooks { observe, supply }, data)) = self.supplied {
            observe.into_iter().for_each(|(observe, argument)| observe(CALLS, self.id, data, argument));
            supply.into_iter().for_each(|(supply, argument)| _ = supply(self.id, 0, 0, argument));
        }
        if let Some(trace) = &mut self.trace {
            if let [_, Some(exit)] = phases(trace) {
                exit(self.id, trace.as_mut_ptr().cast());
            }
            CORRELATION.set(0);
        }
    }
}

/// Changes a function's hooks, and gives a `hipError_t` that doesn't become the thread's last error.
fn hook(id: u32, change: impl FnOnce(&mut Hooks)) -> i32 {
    if !(1..=ids::last()).contains(&id) {
        return Error::InvalidValue as i32;
    }
    change(HOOKS.write().unwrap_or_else(PoisonError::into_inner).entry(id).or_default());
    HAS_BEEN_HOOKED.store(true, Relaxed);
    0
}

#[unsafe(no_mangle)]
extern "C" fn hipRegisterTracerCallback(tracer: Option<Tracer>) {
    activity::subscribe(|subscribers| subscribers.tracer = tracer);
    HAS_BEEN_HOOKED.store(true, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn hipRegisterApiCallback(id: u32, observe: Option<Observe>, argument: u64) -> i32 {
    hook(id, |hooks| hooks.observe = observe.map(|observe| (observe, argument)))
}

#[unsafe(no_mangle)]
extern "C" fn hipRemoveApiCallback(id: u32) -> i32 {
    hook(id, |hooks| hooks.observe = None)
}

#[unsafe(no_mangle)]
extern "C" fn hipRegisterActivityCallback(id: u32, supply: Option<Supply>, argument: u64) -> i32 {
    hook(id, |hooks| hooks.supply = supply.map(|supply| (supply, argument)))
}

#[unsafe(no_mangle)]
extern "C" fn hipRemoveActivityCallback(id: u32) -> i32 {
    hook(id, |hooks| hooks.supply = None)
}

#[unsafe(no_mangle)]
extern "C" fn hipInitActivityCallback(announce: Option<Announce>, receive: Option<Receive>, argument: u64) {
    activity::subscribe(|subscribers| {
        (subscribers.announce, subscribers.receive) = (announce, receive.map(|receive| (receive, argument)));
    });
    HAS_BEEN_HOOKED.store(true, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn hipEnableActivityCallback(class: u32, is_wanted: bool) -> bool {
    activity::subscribe(|it| it.wanted.get_mut(class as usize).map(|wanted| *wanted = is_wanted).is_some())
}

#[unsafe(no_mangle)]
extern "C" fn hipApiName(id: u32) -> *const c_char {
    ids::name(id).unwrap_or(c"unknown").as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetCmdName(command: u32) -> *const c_char {
    activity::command_name(command).as_ptr()
}

exports! {
    /// ROCm has left these to roctracer's own functions, and refuses them.
    fn hipProfilerStart & hipProfilerStop() {
        Err(Error::NotSupported)
    }
}
