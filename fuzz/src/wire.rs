//! The messages between a HIP program and the virtual GPU. An input is one message, without its length.

use lanedb_testkit::Result;
use lanedb_wire::{Call, Failure, Operation, Point, Reply, Request, frame, unframe};

/// Checks that whatever decodes survives another trip.
pub fn run(input: &[u8]) {
    for bytes in [input, &[&(input.len() as u32).to_le_bytes(), input].concat()] {
        if let Ok(Some((request, _))) = unframe::<Request>(bytes) {
            assert!(unframe(&frame(&request)).is_ok_and(|again| again.is_some_and(|(again, _)| request == again)));
        }
        if let Ok(Some((reply, _))) = unframe::<Reply>(bytes) {
            assert!(unframe(&frame(&reply)).is_ok_and(|again| again.is_some_and(|(again, _)| reply == again)));
        }
    }
}

/// Messages with lists and text.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let (after, operation) = (vec![Point { queue: 1, count: 2 }], Operation::Write { address: 3, bytes: vec![4; 5] });
    let messages = [
        frame(&Request::Enqueue { queue: 0, after, operation, site: vec![6] }),
        frame(&Request::Call { line: 0, call: Call::Kernel { module: 1, name: "é".to_owned() } }),
        frame(&Reply::Failed { failure: Failure::NoCode, message: "no".to_owned() }),
    ];
    Ok(messages.iter().map(|framed| framed[4..].to_vec()).collect())
}
