//! cuda-gdb's coordinates, such as `kernel 1 block 2,0 warp 3`, as a test of GPU threads.

use lanedb_engine::{Dim3, WavePosition};
use lanedb_machine::Lane;

use super::{COORDINATES, Warp, selected};
use crate::error::{Result, bail};
use crate::interpreter::Session;
use crate::interpreter::arguments;
use crate::work_item::WorkItemSpec;

/// The coordinates that were named, each with its value. A single number is the first of three.
#[derive(Default)]
pub struct Filter(Vec<(&'static str, Dim3)>);

pub fn coordinate(name: &str, position: &WavePosition, lane: Lane) -> Dim3 {
    match name {
        "device" => [position.agent - 1, 0, 0],
        "kernel" => [position.dispatch as u32, 0, 0],
        "block" => position.group,
        "thread" => position.work_item(lane),
        "warp" => [position.wave, 0, 0],
        _ => [lane, 0, 0],
    }
}

impl Filter {
    /// A coordinate with no value, or with `current`, has the selected thread's.
    pub fn parse(session: &Session, text: &str) -> Result<Filter> {
        let mut named: Vec<(&'static str, String)> = Vec::new();
        for word in text.replace('(', " (").split_whitespace() {
            match (COORDINATES.into_iter().find(|name| *name == word), named.last_mut()) {
                (Some(name), _) => named.push((name, String::new())),
                (None, Some((_, value))) => value.push_str(word),
                (None, None) if word == "all" => {}
                (None, None) => bail!("Expected {}, as in `block 3 thread 70`.", COORDINATES.join(", ")),
            }
        }
        let read = |(name, value): (&'static str, String)| match &*value {
            "" | "current" => selected(session).map(|warp| (name, coordinate(name, &warp.position, warp.thread.lane))),
            _ => WorkItemSpec::coordinates(&value, |part| arguments::number(session, part)).map(|value| (name, value)),
        };
        named.into_iter().filter(|(_, value)| value != "all").map(read).collect::<Result<_>>().map(Filter)
    }

    /// The warp's lanes that have these coordinates.
    pub fn lanes(&self, warp: &Warp) -> Vec<Lane> {
        let fits = |&lane: &Lane| self.0.iter().all(|&(name, value)| coordinate(name, &warp.position, lane) == value);
        (0..warp.thread.used_lanes).filter(fits).collect()
    }
}
