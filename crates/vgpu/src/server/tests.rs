//! Well-formed requests that make no sense get errors or end the connection, and never panic or hang.

use std::fs::File;
use std::io::{IoSlice, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use lanedb_wire::{Call, Launch, Operation, Point, Request, Span, Strided, VERSION, frame};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::unistd::Pid;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::session::Connection;
use crate::{Options, Service, VirtualGpu};

const WINDOW: Span = Span { address: 1 << 40, size: 1 << 28 };

/// Numbers that are often names in use, addresses of allocations, or about to overflow.
fn number() -> impl Strategy<Value = u64> + Clone {
    let near_window = (0..64u64).prop_map(|step| WINDOW.address + (step << 16));
    prop_oneof![4 => 0..3u64, 2 => near_window, 1 => (0..64u32).prop_map(|bit| 1 << bit), 1 => u64::MAX - 2..]
}

fn points() -> impl Strategy<Value = Vec<Point>> {
    vec((number(), number()).prop_map(|(queue, count)| Point { queue, count }), 0..2)
}

fn operation(choice: u8, [a, b, c, d, e, f]: [u64; 6]) -> Operation {
    let (to, from) =
        (Strided { address: a, row_pitch: b, slice_pitch: c }, Strided { address: d, row_pitch: b, slice_pitch: e });
    let (grid, block, arguments) = ([b as u32; 3], [c as u32; 3], Vec::new());
    match choice % 7 {
        0 => Operation::Copy { to, from, extent: [b, e, f] },
        1 => Operation::Fill { to, extent: [b, e, f], value: 1, width: d as u8 },
        2 => Operation::Write { address: a, bytes: vec![1; 9] },
        3 => Operation::Free { address: a },
        4 => Operation::Stamp { event: a },
        5 => Operation::Callback { token: a },
        _ => {
            let launch = Launch {
                kernel: a,
                grid,
                block,
                shared_size: 0,
                stack_size: 0,
                cooperative: false,
                multi_grid: None,
                arguments,
                range: None,
            };
            Operation::Launch { launch }
        }
    }
}

fn call(choice: u8, [a, b, c, ..]: [u64; 6], points: Vec<Point>) -> Call {
    let (device, site) = (c as u32, Vec::new());
    match choice % 12 {
        0 => Call::Allocate { size: a, device, site },
        1 => Call::Share { size: a, managed: false, device, site },
        2 => Call::Register { span: Span { address: a, size: b }, pages: None, alias: None, site },
        3 => Call::Free { address: a, site },
        4 => Call::Load { image: a, size: b, device },
        5 => Call::Unload { module: a },
        6 => Call::Kernel { module: a, name: String::new() },
        7 => Call::Describe { images: vec![a, b] },
        8 => Call::Wait { points },
        9 => Call::Query { points, site: Vec::new() },
        10 => Call::EventTime { event: a },
        _ => Call::NextCallback,
    }
}

fn request() -> impl Strategy<Value = Request> {
    let numbers = proptest::array::uniform6(number());
    prop_oneof![
        40 => (any::<u8>(), numbers.clone(), 0..2u64, points()).prop_map(|(choice, numbers, queue, mut after)| {
            after.retain(|_| choice < 16);
            Request::Enqueue { queue, after, operation: operation(choice, numbers), site: Vec::new() }
        }),
        40 => (any::<u8>(), numbers, points())
            .prop_map(|(choice, numbers, points)| Request::Call { line: 0, call: call(choice, numbers, points) }),
        1 => number().prop_map(|queue| Request::CloseQueue { queue }),
        1 => number().prop_map(|queue| Request::CallbackReturned { queue }),
    ]
}

/// Plays `requests` for the process `pid`, hangs up, and says whether the server then let go.
fn play(gpu: &VirtualGpu, pid: Pid, requests: &[Request]) -> std::io::Result<bool> {
    let (mut program, server) = UnixStream::pair()?;
    let null = File::options().write(true).open("/dev/null")?;
    let (hello, output) = (frame(&Request::Hello { version: VERSION, reserved: WINDOW }), [null.as_raw_fd(); 2]);
    let rights = [ControlMessage::ScmRights(&output)];
    sendmsg::<()>(program.as_raw_fd(), &[IoSlice::new(&hello)], &rights, MsgFlags::empty(), None)?;
    let queues = [0, 1].map(|queue| Request::OpenQueue { queue, device: 0 });
    program.write_all(&queues.iter().chain(requests).flat_map(frame).collect::<Vec<_>>())?;
    program.shutdown(std::net::Shutdown::Write)?;
    let mut connection = Connection::new(gpu, &Service::default(), server, pid);
    Ok((0..10).any(|_| !connection.handle_input()))
}

#[test]
fn senseless_requests_are_survived() {
    // The requests name addresses in the program, so that is a process with nothing to lose.
    let mut program = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let (gpu, pid) = (VirtualGpu::new(Options::default()), Pid::from_raw(program.id() as i32));
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    let outcome = TestRunner::new(config).run(&vec(request(), 0..60), |requests| {
        prop_assert!(play(&gpu, pid, &requests)?);
        Ok(())
    });
    program.wait().unwrap();
    outcome.unwrap();
}
