//! What AMD's runtime and debugger interface agree on with compiled code: everything in this crate that another
//! vendor's GPU would do differently, besides loading.

mod architecture;
mod hostcall;
mod ordering;
mod packet;
mod printf;
pub(crate) mod registers;
pub(crate) mod trap;

pub(crate) use architecture::architecture;
pub(crate) use hostcall::{Effect, Hostcalls};
pub(crate) use ordering::{coherence, fence_sign, intended_address, shows_releases};
pub(crate) use packet::{LAUNCH_BUFFER_SIZE, arguments_address, prepare};
