//! The tables of `info cuda`.

use lanedb_engine::{Selection, WavePosition};
use lanedb_machine::Lane;

use super::filter::Filter;
use super::{Warp, block_number, selected, triple, warps};
use crate::commands::gpus::kernel_name;
use crate::error::Result;
use crate::interpreter::Session;
use crate::output::{out, outln};
use crate::table::{Table, marker};

fn table(headings: &[&str]) -> Table {
    Table::new(&[""].iter().chain(headings).map(|&heading| (heading, 1)).collect::<Vec<_>>())
}

fn print(session: &Session, table: &Table, nouns: &str) -> Result {
    if table.is_empty() {
        outln!(session, "No CUDA {nouns}.");
    } else {
        out!(session, "{table}");
    }
    Ok(())
}

pub fn info_kernels(session: &mut Session, _: &str) -> Result {
    let current = selected(session).ok().map(|warp| (warp.position.agent, warp.position.dispatch));
    let mut table = table(&["Kernel", "Dev", "GridDim", "BlockDim", "Invocation"]);
    for kernel in session.debugger.dispatches() {
        let mark = marker(current == Some((kernel.agent, kernel.id)));
        let (id, device) = (kernel.id.to_string(), (kernel.agent - 1).to_string());
        table.row(vec![
            mark,
            id,
            device,
            triple(kernel.grid),
            triple(kernel.block),
            kernel_name(session, kernel.kernel),
        ]);
    }
    print(session, &table, "kernels")
}

pub fn is_same_block(first: &WavePosition, second: &WavePosition) -> bool {
    (first.agent, first.dispatch, first.group) == (second.agent, second.dispatch, second.group)
}

fn is_next_block(first: &WavePosition, second: &WavePosition) -> bool {
    (first.agent, first.dispatch, block_number(first) + 1) == (second.agent, second.dispatch, block_number(second))
}

pub fn info_blocks(session: &mut Session, text: &str) -> Result {
    let current = selected(session).ok();
    let mut blocks: Vec<WavePosition> =
        warps(session, &Filter::parse(session, text)?).iter().map(|warp| warp.position).collect();
    blocks.dedup_by(|second, first| is_same_block(first, second));
    let mut table = table(&["Kernel", "BlockIdx", "To BlockIdx", "Count"]);
    for run in blocks.chunk_by(is_next_block) {
        let mark = marker(current.as_ref().is_some_and(|warp| run.iter().any(|at| is_same_block(at, &warp.position))));
        let (first, last) = (run[0], run[run.len() - 1]);
        table.row(vec![
            mark,
            first.dispatch.to_string(),
            triple(first.group),
            triple(last.group),
            run.len().to_string(),
        ]);
    }
    print(session, &table, "blocks")
}

/// The address and source line of a lane.
fn place(session: &Session, thread: u32, lane: Lane) -> Result<[String; 2]> {
    let frame = session.debugger.frame(Selection { thread, lane, level: 0 })?;
    let line = frame.source().map_or_else(|| session.frame_name(&frame), |source| session.file_and_line(&source));
    Ok([format!("{:#018x}", frame.pc()), line])
}

pub fn info_warps(session: &mut Session, text: &str) -> Result {
    let current = selected(session).ok();
    let filter = Filter::parse(session, text)?;
    let mut warps = warps(session, &filter);
    if text.is_empty() {
        let block = current.as_ref().or(warps.first()).map(|warp| warp.position);
        warps.retain(|warp| block.is_some_and(|at| is_same_block(&at, &warp.position)));
    }
    let mut table = table(&["Wp", "Id", "Active Lanes", "BlockIdx", "First Active ThreadIdx", "PC", "Line"]);
    for Warp { thread, position } in &warps {
        let active = session.debugger.active_lanes(thread.number)?;
        let lane = active.first().unwrap_or(0);
        let mut row = vec![
            marker(current.as_ref().is_some_and(|warp| warp.thread.number == thread.number)),
            position.wave.to_string(),
            session.thread_id(thread),
            format!("{:#0width$x}", active.0, width = 2 + position.wave_size as usize / 4),
            triple(position.group),
            triple(position.work_item(lane)),
        ];
        row.extend(place(session, thread.number, lane)?);
        table.row(row);
    }
    print(session, &table, "warps")
}

/// GPU threads that follow one another in their grid and are on one line.
struct Run {
    first: (WavePosition, Lane),
    last: (WavePosition, Lane),
    count: u32,
    is_current: bool,
    /// Where the first is. `None` for lanes that are not active.
    place: Option<[String; 2]>,
}

impl Run {
    fn is_continued_by(&self, next: &Run) -> bool {
        let (end, start) = (&self.last.0, &next.first.0);
        let number = |(position, lane): (WavePosition, Lane)| position.wave * position.wave_size + lane;
        let (last, first) = (number(self.last), number(next.first));
        let ends_block = last + 1 == end.group_size.iter().product::<u32>();
        let line = |run: &Run| run.place.clone().map(|[_, line]| line);
        line(self) == line(next)
            && ((is_same_block(end, start) && first == last + 1)
                || (is_next_block(end, start) && ends_block && first == 0))
    }

    fn row(self) -> Vec<String> {
        let coordinates =
            |(position, lane): (WavePosition, Lane)| [position.group, position.work_item(lane)].map(triple);
        let mut row = vec![marker(self.is_current), self.first.0.dispatch.to_string()];
        row.extend(coordinates(self.first).into_iter().chain(coordinates(self.last)));
        row.push(self.count.to_string());
        row.extend(self.place.unwrap_or([String::new(), "(inactive)".into()]));
        row
    }
}

pub fn info_threads(session: &mut Session, text: &str) -> Result {
    let current = selected(session).ok().map(|warp| (warp.thread.number, warp.thread.lane));
    let mut runs: Vec<Run> = Vec::new();
    let filter = Filter::parse(session, text)?;
    for warp in warps(session, &filter) {
        let (lanes, Warp { thread, position }) = (filter.lanes(&warp), warp);
        session.check_interrupt()?;
        let active = session.debugger.active_lanes(thread.number)?;
        let place = place(session, thread.number, active.first().unwrap_or(0))?;
        for lanes in lanes.chunk_by(|&first, &second| active.contains(first) == active.contains(second)) {
            let run = Run {
                first: (position, lanes[0]),
                last: (position, lanes[lanes.len() - 1]),
                count: lanes.len() as u32,
                is_current: lanes.iter().any(|&lane| current == Some((thread.number, lane))),
                place: active.contains(lanes[0]).then(|| place.clone()),
            };
            match runs.last_mut().filter(|last| last.is_continued_by(&run)) {
                Some(last) => {
                    (last.last, last.count) = (run.last, last.count + run.count);
                    last.is_current |= run.is_current;
                }
                None => runs.push(run),
            }
        }
    }
    let mut table = table(&["Kernel", "BlockIdx", "ThreadIdx", "To BlockIdx", "To ThreadIdx", "Count", "PC", "Line"]);
    runs.into_iter().for_each(|run| table.row(run.row()));
    print(session, &table, "threads")
}
