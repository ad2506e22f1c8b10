//! cuda-gdb's commands. They work on any GPU: a kernel is a dispatch, and a warp is a wave.

use lanedb_engine::{Dim3, Selection, Thread, WavePosition};
use lanedb_machine::{Lane, LaneMask};

use super::gpus::kernel_name;
use super::lanes::focus;
use super::threads::switch_to;
use crate::arguments::{self, split_word};
use crate::command::{Command, Family, Topic};
use crate::console::{out, outln};
use crate::error::{Result, bail, error};
use crate::shell::Shell;
use crate::table::{Table, marker};

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("cuda", cuda)
            .usage("[kernel K] [block X[,Y[,Z]]] [thread X[,Y[,Z]]] | lane N")
            .summary("Select a GPU thread as in cuda-gdb.")
            .details("With no numbers it says where the focus is."),
        Command::new("info cuda devices", |shell, _| shell.execute("info agents")).summary("List the GPUs."),
        Command::new("info cuda kernels", info_kernels).summary("List the kernels that are running."),
        Command::new("info cuda blocks", info_blocks).summary("List the resident blocks, in runs."),
        Command::new("info cuda warps", info_warps).summary("List the warps of the selected block."),
        Command::new("info cuda threads", info_threads)
            .summary("List the resident GPU threads, in runs that are on one line."),
        Command::new("info cuda lanes", |shell, _| shell.execute("info lanes"))
            .summary("List the selected warp's lanes."),
    ],
    settings: &[],
};

const COORDINATES: [&str; 6] = ["device", "kernel", "block", "thread", "warp", "lane"];

struct Warp {
    thread: Thread,
    position: WavePosition,
}

fn triple([x, y, z]: Dim3) -> String {
    format!("({x},{y},{z})")
}

/// In the order of their kernels and grids.
fn warps(shell: &Shell) -> Vec<Warp> {
    let threads = shell.debugger.threads().into_iter();
    let mut warps: Vec<Warp> = threads.filter_map(|thread| Some(Warp { position: thread.position?, thread })).collect();
    warps.sort_by_key(|Warp { position, .. }| {
        (position.agent, position.dispatch, block_number(position), position.wave)
    });
    warps
}

fn block_number(position: &WavePosition) -> u64 {
    let ([x, y, z], [width, height, _]) = (position.group.map(u64::from), position.grid.map(u64::from));
    x + width * (y + height * z)
}

fn selected(shell: &Shell) -> Result<Warp> {
    let warp = shell.selected_thread().ok().and_then(|thread| Some(Warp { position: thread.position?, thread }));
    warp.ok_or_else(|| error!("Focus is not set on any active CUDA kernel."))
}

fn cuda(shell: &mut Shell, text: &str) -> Result {
    if text.split_whitespace().all(|word| COORDINATES.contains(&word)) {
        return show_focus(shell, if text.is_empty() { "kernel block thread" } else { text });
    }
    match split_word(text) {
        ("lane", _) => shell.execute(text),
        ("kernel", rest) => {
            let (number, rest) = split_word(rest);
            let kernel = u64::from(arguments::number(shell, number)?);
            let first = warps(shell).into_iter().find(|warp| warp.position.dispatch == kernel);
            let thread = first.ok_or_else(|| error!("Kernel {kernel} is not running."))?.thread.number;
            let at = Selection { thread, lane: 0, level: 0 };
            if rest.is_empty() {
                return switch_to(shell, at);
            }
            let before = shell.debugger.selection()?;
            shell.debugger.select(at)?;
            focus(shell, rest).inspect_err(|_| _ = shell.debugger.select(before))
        }
        ("block" | "thread", _) => focus(shell, text),
        _ => bail!("Expected kernel, block, thread or lane, as in `cuda block 3 thread 70`."),
    }
}

fn show_focus(shell: &Shell, names: &str) -> Result {
    let Warp { thread, position } = selected(shell)?;
    let value = |name| match name {
        "device" => (position.agent - 1).to_string(),
        "kernel" => position.dispatch.to_string(),
        "block" => triple(position.group),
        "thread" => triple(position.work_item(thread.lane)),
        "warp" => position.wave.to_string(),
        _ => thread.lane.to_string(),
    };
    let parts: Vec<String> = names.split_whitespace().map(|name| format!("{name} {}", value(name))).collect();
    outln!(shell, "{}", parts.join(", "));
    Ok(())
}

fn table(headings: &[&str]) -> Table {
    Table::new(&[""].iter().chain(headings).map(|&heading| (heading, 1)).collect::<Vec<_>>())
}

fn print(shell: &Shell, table: &Table, nouns: &str) -> Result {
    if table.is_empty() {
        outln!(shell, "No CUDA {nouns}.");
    } else {
        out!(shell, "{table}");
    }
    Ok(())
}

fn info_kernels(shell: &mut Shell, _: &str) -> Result {
    let current = selected(shell).ok().map(|warp| (warp.position.agent, warp.position.dispatch));
    let mut table = table(&["Kernel", "Dev", "GridDim", "BlockDim", "Invocation"]);
    for kernel in shell.debugger.dispatches() {
        let mark = marker(current == Some((kernel.agent, kernel.id)));
        let (id, device) = (kernel.id.to_string(), (kernel.agent - 1).to_string());
        table.row(vec![mark, id, device, triple(kernel.grid), triple(kernel.block), kernel_name(shell, kernel.kernel)]);
    }
    print(shell, &table, "kernels")
}

fn is_same_block(first: &WavePosition, second: &WavePosition) -> bool {
    (first.agent, first.dispatch, first.group) == (second.agent, second.dispatch, second.group)
}

fn is_next_block(first: &WavePosition, second: &WavePosition) -> bool {
    (first.agent, first.dispatch, block_number(first) + 1) == (second.agent, second.dispatch, block_number(second))
}

fn info_blocks(shell: &mut Shell, _: &str) -> Result {
    let current = selected(shell).ok();
    let mut blocks: Vec<WavePosition> = warps(shell).iter().map(|warp| warp.position).collect();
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
    print(shell, &table, "blocks")
}

/// The address and source line of a lane.
fn place(shell: &Shell, thread: u32, lane: Lane) -> Result<[String; 2]> {
    let frame = shell.debugger.frame(Selection { thread, lane, level: 0 })?;
    let line = frame.source().map_or_else(|| shell.frame_name(&frame), |source| shell.file_and_line(&source));
    Ok([format!("{:#018x}", frame.pc()), line])
}

fn info_warps(shell: &mut Shell, _: &str) -> Result {
    let current = selected(shell).ok();
    let warps = warps(shell);
    let block = current.as_ref().or(warps.first()).map(|warp| warp.position);
    let mut table = table(&["Wp", "Id", "Active Lanes", "BlockIdx", "First Active ThreadIdx", "PC", "Line"]);
    for Warp { thread, position } in
        warps.iter().filter(|warp| block.is_some_and(|at| is_same_block(&at, &warp.position)))
    {
        let active = shell.debugger.active_lanes(thread.number)?;
        let lane = active.first().unwrap_or(0);
        let mut row = vec![
            marker(current.as_ref().is_some_and(|warp| warp.thread.number == thread.number)),
            position.wave.to_string(),
            thread.number.to_string(),
            format!("{:#0width$x}", active.0, width = 2 + position.wave_size as usize / 4),
            triple(position.group),
            triple(position.work_item(lane)),
        ];
        row.extend(place(shell, thread.number, lane)?);
        table.row(row);
    }
    print(shell, &table, "warps")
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
        let in_block = is_same_block(end, start) && start.wave <= end.wave + 1;
        let line = |run: &Run| run.place.clone().map(|[_, line]| line);
        line(self) == line(next) && (in_block || (is_next_block(end, start) && start.wave == 0))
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

fn info_threads(shell: &mut Shell, _: &str) -> Result {
    let current = selected(shell).ok().map(|warp| (warp.thread.number, warp.thread.lane));
    let mut runs: Vec<Run> = Vec::new();
    for Warp { thread, position } in warps(shell) {
        shell.signals.check()?;
        let active = shell.debugger.active_lanes(thread.number)?;
        let place = place(shell, thread.number, active.first().unwrap_or(0))?;
        let lanes: Vec<Lane> = LaneMask::first_n(thread.used_lanes).iter().collect();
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
    print(shell, &table, "threads")
}
