//! The driver in an agent: a process of its own, which makes the calls that lanedb sends it.
//!
//! One copy of the driver serves one program, so each further program gets an agent. So does one that was attached to,
//! as the agent outlives a lanedb that is killed and lets the GPU go.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Argument, Code, Driver, Function};

#[derive(Serialize, Deserialize)]
enum Request {
    Call(Function, Vec<Parameter>),
    TakeNotification,
}

#[derive(Serialize, Deserialize)]
enum Parameter {
    Word(u64),
    In(ByteBuf),
    Out(usize),
}

/// A result, and the buffers that were filled, less their trailing zeros.
type Reply = (u32, Vec<ByteBuf>);

/// Each message is its length and then its postcard encoding.
fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut bytes = postcard::to_extend(message, vec![0; 8]).map_err(|_| io::ErrorKind::InvalidInput)?;
    let length = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&length.to_le_bytes());
    socket.write_all(&bytes)
}

fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<T> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let mut bytes = vec![0; u64::from_le_bytes(length) as usize];
    socket.read_exact(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes).map_err(|_| io::ErrorKind::InvalidData)?)
}

/// lanedb's end.
pub struct Remote {
    socket: UnixStream,
    pub pid: u32,
}

impl Remote {
    /// Starts an agent, whose input is the socket and whose output is `wakeup`. The error is the end of a sentence.
    pub fn start(mut agent: Command, wakeup: OwnedFd) -> Result<Remote, String> {
        let start = || {
            let (socket, other) = UnixStream::pair()?;
            // A group of its own keeps it from the terminal's signals.
            agent.stdin(OwnedFd::from(other)).stdout(wakeup).stderr(Stdio::null()).process_group(0);
            // It forks at once.
            agent.status()?;
            drop(agent);
            io::Result::Ok((receive::<Result<u32, String>>(&socket)?, socket))
        };
        let (greeting, socket) = start().map_err(|error| format!("its driver would not start: {error}"))?;
        Ok(Remote { socket, pid: greeting? })
    }

    fn ask(&self, request: &Request) -> io::Result<Reply> {
        send(&self.socket, request)?;
        receive(&self.socket)
    }
}

impl Driver for Remote {
    unsafe fn call(&self, function: Function, arguments: &mut [Argument<'_>]) -> u32 {
        let parameters = arguments.iter().map(|argument| match argument {
            Argument::Word(word) => Parameter::Word(*word),
            Argument::In(bytes) => Parameter::In(ByteBuf::from(*bytes)),
            Argument::Out(bytes) => Parameter::Out(bytes.len()),
        });
        let Ok((code, filled)) = self.ask(&Request::Call(function, parameters.collect())) else {
            return Code::LOST_TOUCH.0;
        };
        for (bytes, filled) in super::outputs(arguments).zip(filled) {
            bytes.fill(0);
            bytes[..filled.len()].copy_from_slice(&filled);
        }
        code
    }

    fn take_notification(&self) -> bool {
        self.ask(&Request::TakeNotification).is_ok_and(|(is_notified, _)| is_notified != 0)
    }
}

/// The agent's end. If lanedb goes with the API still started, this takes out its breakpoints and gives the driver back.
pub fn serve<D: Driver>(socket: &UnixStream, driver: Result<D, String>) -> Option<D> {
    send(socket, &driver.as_ref().map(|_| std::process::id())).ok()?;
    let (driver, mut breakpoints, mut is_started) = (driver.ok()?, BTreeSet::new(), false);
    while let Ok(request) = receive(socket) {
        let reply = match request {
            Request::TakeNotification => (driver.take_notification().into(), Vec::new()),
            Request::Call(function, parameters) => {
                match (function, &parameters[..]) {
                    (Function::Initialize | Function::Finalize, _) => is_started = function == Function::Initialize,
                    (Function::SetBreakpoint, &[Parameter::Word(device), Parameter::Word(address)]) => {
                        breakpoints.insert([device, address]);
                    }
                    (Function::UnsetBreakpoint, &[Parameter::Word(device), Parameter::Word(address)]) => {
                        breakpoints.remove(&[device, address]);
                    }
                    _ => {}
                }
                forward(&driver, function, &parameters)
            }
        };
        // If lanedb has gone, the next read says so.
        _ = send(socket, &reply);
    }
    for words in breakpoints.into_iter().filter(|_| is_started) {
        forward(&driver, Function::UnsetBreakpoint, &words.map(Parameter::Word));
    }
    is_started.then_some(driver)
}

fn forward(driver: &dyn Driver, function: Function, parameters: &[Parameter]) -> Reply {
    let room = |parameter: &Parameter| if let Parameter::Out(size) = *parameter { vec![0; size] } else { Vec::new() };
    let mut buffers: Vec<Vec<u8>> = parameters.iter().map(room).collect();
    let mut arguments: Vec<Argument> = (parameters.iter().zip(&mut buffers))
        .map(|(parameter, buffer)| match parameter {
            Parameter::Word(word) => Argument::Word(*word),
            Parameter::In(bytes) => Argument::In(bytes),
            Parameter::Out(_) => Argument::Out(buffer),
        })
        .collect();
    // SAFETY: the arguments are those of a call that lanedb has vouched for, with buffers of the same sizes.
    let code = unsafe { driver.call(function, &mut arguments) };
    let trim = |bytes: &mut [u8]| {
        ByteBuf::from(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
    };
    (code, super::outputs(&mut arguments).map(trim).collect())
}
