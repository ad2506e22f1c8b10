//! How agents find their console, prove that they belong to its job, and talk to it.

mod hub;
mod inbox;
mod invitation;
mod link;
mod messages;

pub use hub::{Arrival, Hub};
pub use inbox::Inbox;
pub use invitation::{Invitation, VARIABLES};
pub use link::{Receiver, Sender};
pub use messages::{Hello, Piece, Request, Stack, State, ToConsole, ToRank, Update};
