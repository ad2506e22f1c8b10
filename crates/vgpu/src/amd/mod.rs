//! What AMD's runtime and debugger interface agree on with compiled code: everything in this crate that another
//! vendor's GPU would do differently, besides loading.

mod architecture;
mod hostcall;
mod packet;
mod printf;
pub(crate) mod registers;

pub(crate) use architecture::architecture;
pub(crate) use hostcall::{Effect, Hostcalls};
pub(crate) use packet::{LAUNCH_BUFFER_SIZE, arguments_address, prepare};
