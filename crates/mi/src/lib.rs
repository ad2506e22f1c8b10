//! GDB/MI: a front end for the editors that drive GDB.
//!
//! | Part | Job |
//! | --- | --- |
//! | `syntax` | Commands as they are read, and records as they are written. |
//! | `describe` | Frames, threads, breakpoints and stops as records. |
//! | `objects` | Variable objects. |
//! | `commands` | The commands, one family a file. Most run the console's command of the same meaning. |
//! | `client`, `changes`, `stops` | What one client has asked for, and what it has yet to be told. |
//! | `channel` | One client's descriptor, and the order of records and prompts on it. |

mod changes;
mod channel;
mod client;
mod commands;
mod describe;
mod objects;
mod stops;
mod syntax;

use std::cell::RefCell;
use std::fs::File;
use std::io::{stdin, stdout};
use std::os::fd::AsFd;
use std::rc::{Rc, Weak};

use lanedb_engine::{Debugger, Wakeup};
use lanedb_session::{Error, MachineInterface, Result, Session, Signals, Startup};

use crate::channel::Channel;
use crate::client::{Client, Shared};

/// What follows `GNU gdb` where an editor asks for the version. Editors choose their commands by the number at the end
/// of the first line, which is that of the GDB whose interface this follows.
pub const VERSION: &str = concat!(
    "(lanedb ",
    env!("CARGO_PKG_VERSION"),
    ") 16.3\nThis is lanedb, which follows the interface of that release of GDB. It is not GDB, and not the work of the \
     Free Software Foundation."
);

/// A session's GDB/MI, on any number of channels.
pub struct Interpreter {
    shared: Rc<Shared>,
    channels: RefCell<Vec<Weak<Channel>>>,
}

/// The version that an interpreter's name stands for.
fn version_named(name: &str) -> Option<u8> {
    [("mi", 4), ("mi2", 2), ("mi3", 3), ("mi4", 4)]
        .into_iter()
        .find(|(own, _)| *own == name)
        .map(|(_, version)| version)
}

fn refusal(message: impl Into<String>) -> Error {
    Error::Message(message.into())
}

impl Interpreter {
    /// One with no channel yet.
    pub fn new() -> Rc<Interpreter> {
        Rc::new(Interpreter { shared: Rc::default(), channels: RefCell::default() })
    }

    fn client(&self, name: &str) -> Result<Client> {
        let version = version_named(name).ok_or_else(|| refusal(format!("Interpreter `{name}' unrecognized")))?;
        Ok(Client::new(version, self.shared.clone()))
    }

    fn keep(&self, channel: Channel) -> Rc<Channel> {
        let channel = Rc::new(channel);
        self.channels.borrow_mut().push(Rc::downgrade(&channel));
        channel
    }

    /// Serves one client on standard input and output until it leaves, and gives the exit status.
    pub fn run(&self, mut debugger: Debugger, name: &str, startup: &Startup) -> Result<i32> {
        let signals = Signals::install()?;
        let wakeups = signals.fd().try_clone_to_owned()?;
        debugger.cancel = Some(wakeups.try_clone()?);
        let (input, output) = (stdin().as_fd().try_clone_to_owned()?, stdout().as_fd().try_clone_to_owned()?);
        let channel = self.keep(Channel::new(self.client(name)?, input.into(), output.into(), Some(signals)));
        let mut session = Session::new(debugger, channel.clone());
        session.options.editing = false;
        channel.greet(&mut session);
        let status = startup.serve(&mut session, |session| {
            channel.prompt();
            loop {
                session.attempt(&|session| match session.wait(&[wakeups.as_fd()])? {
                    Some(Wakeup::Notice(notice)) => session.handle_notice(notice),
                    Some(Wakeup::Ready(_)) => channel.take_signal(session),
                    None => Ok(()),
                })?;
            }
        });
        channel.take_leave(&mut session);
        Ok(status)
    }
}

impl MachineInterface for Interpreter {
    fn speaks(&self, name: &str) -> bool {
        version_named(name).is_some()
    }

    fn open(&self, session: &mut Session, name: &str, terminal: File) -> Result {
        let channel = self.keep(Channel::new(self.client(name)?, terminal.try_clone()?, terminal, None));
        channel.greet(session);
        channel.prompt();
        session.add_frontend(channel);
        Ok(())
    }

    fn execute(&self, session: &mut Session, name: &str, line: &str) -> Result {
        let serving = self.channels.borrow().iter().filter_map(Weak::upgrade).find(|channel| channel.is_serving());
        match serving {
            Some(channel) => channel.execute_within(session, line),
            None => {
                let request = syntax::Request::parse(line);
                let outcome = commands::execute(session, &self.client(name)?, &request, false);
                if let Err(Error::Exit(status)) = outcome {
                    return Err(Error::Exit(status));
                }
                session.output.write(format_args!("{}\n", commands::result_record(&request, outcome)));
                Ok(())
            }
        }
    }
}
