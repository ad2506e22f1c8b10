//! One prompt for the ranks of an MPI or Slurm job.
//!
//! The user's launcher starts an agent for each rank. An agent is a whole session, whose front end is a link to the
//! [`Console`]. The console sends it lines of commands, and merges the text that comes back.

mod agent;
mod console;
mod merge;
mod network;

pub use agent::serve;
pub use console::Console;
pub use merge::rank_list;
pub use network::{Arrival, Hello, Hub, Inbox, Invitation, Receiver, Sender, ToConsole, ToRank, VARIABLES};
