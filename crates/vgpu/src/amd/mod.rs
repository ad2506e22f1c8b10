//! Everything in this crate that another vendor's GPU would do differently, besides loading: the instruction set, and
//! what AMD's runtime and debugger interface agree on with compiled code. No other folder names either.

mod address;
mod architecture;
mod call;
mod filter;
mod hostcall;
pub(crate) mod names;
mod ordering;
mod packet;
mod printf;
mod printf_buffer;
pub(crate) mod registers;
mod shapes;
pub(crate) mod trap;

pub(crate) use address::{generic_pointer, intended_address, resolve};
pub(crate) use architecture::architecture;
pub(crate) use call::{Arguments, hidden_arguments};
pub(crate) use filter::compiled_filter;
pub(crate) use hostcall::{Effect, Hostcalls};
pub(crate) use lanedb_amdgcn::{
    Access, Environment, Exit, Fence, FunctionCall, GroupExit, GroupTrace, GroupsExit, Interpreter, Memory, Observer,
    Region, Skimmer, Subtarget, ValueObserver, Verdict, Wave, WaveSlot,
};
pub(crate) use ordering::{coherence, fence_sign, shows_releases, shows_volatile_stores};
pub(crate) use packet::{LAUNCH_BUFFER_SIZE, arguments_address, prepare};
pub(crate) use printf_buffer::PrintfBuffer;
pub(crate) use shapes::{Shape, Shapes};
