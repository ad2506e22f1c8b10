use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context as _, Result, bail};
use fastrand::Rng;
use lanedb_machine::{Address, Space};
use lanedb_target::{
    Control, History, HistoryOptions, HistoryStatus, Inspect, Moment, Motion, Scope, StopReason, ThreadId, Watch,
    WatchKind, Writer,
};
use lanedb_testkit::{Architecture, Program, Test, tests};
use lanedb_vgpu::{HostCall, MemoryKind};

use crate::support::{Driver, Host, Pending, kernels, lane};

/// Integers in the buffer that the kernels share.
const DATA: u64 = 16 + 3 * 128;
/// How often the forward-only run stops at one instruction.
const VISITS: u32 = 12;
const MOVES: usize = 60;

pub fn tests() -> Vec<Test> {
    tests![
        random_moves_see_what_a_forward_run_saw,
        replay_has_no_effect_on_the_host,
        the_last_writer_is_found,
        a_write_that_changes_nothing_keeps_no_copy_and_is_still_found,
        the_oldest_history_goes_at_the_limit,
    ]
}

struct Recording {
    host: Host,
    driver: Driver,
    data: u64,
}

impl Recording {
    fn new(source: &Program, options: HistoryOptions) -> Result<Recording> {
        let (host, mut driver) = Driver::new(source)?;
        driver.0.configure(HistoryOptions { record: true, ..options });
        Ok(Recording { data: host.buffer(DATA)?, host, driver })
    }

    fn run(&mut self, kernel: &str, shape: [u32; 2], buffer: u64, number: i32) -> Result<()> {
        let pending = self.host.start(kernel, shape, buffer, number)?;
        self.driver.run_out(&pending)?.or_else(|fault| bail!("{fault}"))
    }

    /// Submits work on two queues. The last launch is the last to end.
    fn submit_streams(&self, rounds: i32) -> Result<[Pending; 3]> {
        let submit = |queue, groups, rounds| {
            self.host.submit(queue, self.host.launch("mingle", [groups, 128], self.data, rounds)?)
        };
        let pending = [submit(0, 3, 2)?, submit(1, 2, 3)?, submit(1, 3, rounds)?];
        self.host.context.host_waits();
        Ok(pending)
    }

    fn status(&self) -> Result<HistoryStatus> {
        self.driver.0.status().context("not recording")
    }

    fn now(&self) -> Result<u64> {
        self.status().map(|status| status.past.unwrap_or(status.newest))
    }

    /// A digest of the shared buffer and of every wave's registers, shared memory, private memory and calls.
    fn state(&self) -> Result<u64> {
        let (target, mut hasher) = (&self.driver.0, DefaultHasher::new());
        let memory = |focus, address, size| {
            let mut bytes = vec![0; size];
            target.read_memory(focus, address, &mut bytes).ok().map(|()| bytes)
        };
        memory(None, Address::global(self.data), 4 * DATA as usize).context("no buffer")?.hash(&mut hasher);
        for wave in target.threads() {
            let focus = lane(wave, 5);
            wave.hash(&mut hasher);
            for register in
                target.architecture(wave)?.registers().iter().filter(|register| !register.name.starts_with('a'))
            {
                target.read_register(focus, register.register).ok().hash(&mut hasher);
            }
            for space in [Space::Local, Space::PrivateLane] {
                memory(Some(focus), Address::new(space, 0), 512).hash(&mut hasher);
            }
            target.callers(focus)?.iter().flatten().for_each(|caller| caller.return_address.hash(&mut hasher));
        }
        Ok(hasher.finish())
    }

    fn last_writer(&mut self, address: Address, owner: Option<ThreadId>) -> Result<Writer> {
        let watch = Watch { address, length: 4, kind: WatchKind::Write, owner: owner.map(|wave| lane(wave, 0)) };
        Ok(self.driver.0.last_write(watch, None)?)
    }
}

/// A stop of the forward-only run.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    step: u64,
    wave: ThreadId,
    pc: u64,
    state: u64,
}

fn point(recording: &Recording, wave: ThreadId) -> Result<Point> {
    Ok(Point { step: recording.now()?, wave, pc: recording.driver.pc(wave)?, state: recording.state()? })
}

/// Runs live for `steps` instructions, stopping at the kernel's end and a few times at some of its instructions.
fn forward_run(mut live: Recording, rounds: i32, steps: u64, random: &mut Rng) -> Result<Vec<Point>> {
    let listing = live.driver.listing(&live.host, "mingle")?;
    let chosen = (0..12).map(|_| listing[random.usize(..listing.len())].0);
    let (end, mut visits) = (listing[listing.len() - 1].0, chosen.map(|pc| (pc, 0)).collect::<HashMap<u64, u32>>());
    visits.keys().chain([&end]).try_for_each(|&pc| live.driver.0.insert_breakpoint(pc, None))?;
    let _pending = live.submit_streams(rounds)?;
    let mut points: Vec<Point> = Vec::new();
    while points.last().is_none_or(|last| last.step + 1 < steps) {
        let (wave, _) = live.driver.run(Scope::All)?;
        let here = point(&live, wave)?;
        points.push(here);
        if let Some(count) = visits.get_mut(&here.pc).filter(|_| here.pc != end) {
            *count += 1;
            if *count == VISITS {
                live.driver.0.remove_breakpoint(here.pc)?;
            }
        }
        live.driver.resume(wave, Motion::Continue)?;
    }
    Ok(points)
}

/// Replays from `from` to a breakpoint at the instruction of `to`, until it is there.
fn replay(recording: &mut Recording, from: Point, to: Point) -> Result<ThreadId> {
    recording.driver.0.insert_breakpoint(to.pc, None)?;
    let mut wave = from.wave;
    while recording.now()? < to.step {
        recording.driver.resume(wave, Motion::Continue)?;
        wave = recording.driver.run(Scope::All)?.0;
    }
    recording.driver.0.remove_breakpoint(to.pc)?;
    Ok(wave)
}

/// Goes back to a breakpoint at the instruction of `to`, hit by hit, until it is there.
fn rewind(recording: &mut Recording, to: Point) -> Result<ThreadId> {
    recording.driver.0.insert_breakpoint(to.pc, None)?;
    let (mut before, mut hits) = (recording.now()?, BTreeMap::new());
    while before > to.step {
        let stretch = recording.driver.0.look_back(Moment::Before(before), None)?.context("the history ended")?;
        hits.extend(stretch.stops.into_iter().map(|stop| (stop.number, stop.reason)));
        before = stretch.start;
    }
    recording.driver.0.remove_breakpoint(to.pc)?;
    hits.get(&to.step).context("a hit was missed")?;
    Ok(recording.driver.0.go_to(Moment::Before(to.step))?)
}

/// Steps one instruction, and then goes back over it by the wave's trail.
fn step_there_and_back(recording: &mut Recording, here: Point) -> Result<ThreadId> {
    let active = recording.driver.0.active_lanes(here.wave)?.first().context("no lane is active")?;
    recording.driver.resume(here.wave, Motion::Instruction)?;
    assert_eq!(recording.driver.run(Scope::All)?, (here.wave, StopReason::Arrived));
    let now = recording.status()?.now();
    let stretch = recording.driver.0.look_back(now, Some(lane(here.wave, active)))?.context("no history")?;
    Ok(recording.driver.0.go_to(Moment::Before(stretch.trail.last().context("no trail")?.number))?)
}

fn random_moves_see_what_a_forward_run_saw() -> Result<()> {
    let unoptimized = kernels().level(0).architecture(Architecture::Gfx90a);
    for (source, rounds, seed) in [(kernels(), 60, 0), (kernels(), 60, 1), (kernels(), 4, 2), (unoptimized, 5, 3)] {
        let (options, mut random) =
            (HistoryOptions { seed: Some(seed), ..HistoryOptions::default() }, Rng::with_seed(seed));
        // This one never stops on its way, so the comparison also shows that stops don't change the schedule.
        let mut recording = Recording::new(&source, options)?;
        for pending in recording.submit_streams(rounds)? {
            assert!(recording.driver.run_out(&pending)?.is_ok());
        }
        let points = forward_run(Recording::new(&source, options)?, rounds, recording.now()?, &mut random)?;
        let end = points[points.len() - 1].pc;

        let mut at = random.usize(..points.len());
        recording.driver.0.go_to(Moment::Before(points[at].step))?;
        for _ in 0..MOVES {
            let (from, distance) = (points[at], 1 + random.usize(..8));
            let kind = random.usize(..4);
            let wave = match kind {
                0 if at + distance < points.len() => {
                    at += distance;
                    replay(&mut recording, from, points[at])?
                }
                1 if distance <= at => {
                    at -= distance;
                    rewind(&mut recording, points[at])?
                }
                2 if from.pc != end => step_there_and_back(&mut recording, from)?,
                _ => {
                    at = random.usize(..points.len());
                    recording.driver.0.go_to(Moment::Before(points[at].step))?
                }
            };
            assert_eq!(point(&recording, wave)?, points[at], "seed {seed}, move {kind} from {from:?}");
        }
    }
    Ok(())
}

fn replay_has_no_effect_on_the_host() -> Result<()> {
    let mut recording = Recording::new(&kernels(), HistoryOptions::default())?;
    let (data, first) = (recording.data, Address::global(recording.data));
    recording.run("number", [1, 64], data, 5)?;
    recording.run("greet", [1, 64], 0, 1)?;
    recording.run("use_heap", [1, 64], data, 3)?;
    let freed = recording.host.buffer(64)?;
    recording.run("number", [1, 64], freed, 8)?;
    recording.host.context.free(freed, Vec::new())?;
    let (printed, newest) = (recording.host.printed()?, recording.now()?);

    recording.driver.0.go_to(Moment::After(newest - 1))?;
    assert_eq!(recording.driver.integer(None, Address::global(freed))?, 8);
    let wave = recording.driver.0.go_to(Moment::Before(0))?;
    assert_eq!((recording.driver.integer(None, first)?, recording.host.read(data, 1)?), (0, vec![3]));
    let refusal = recording.driver.0.write_memory(None, first, &[1]).unwrap_err();
    assert!(refusal.to_string().starts_with("The past can't be changed"));

    recording.driver.resume(wave, Motion::Continue)?;
    recording.driver.0.set_scope(Scope::All)?;
    assert!(matches!(recording.driver.event()?, lanedb_target::Event::ReachedPresent));
    recording.run("count", [1, 64], data, 0)?;
    assert_eq!((recording.host.printed()?, recording.driver.integer(None, first)?), (printed, 67));
    Ok(())
}

fn the_last_writer_is_found() -> Result<()> {
    let mut recording = Recording::new(&kernels(), HistoryOptions::default())?;
    let (managed, file) = recording.host.context.allocate(4096, MemoryKind::Managed, 0, Vec::new())?;
    let item = |index: u64| Address::global(managed.address + 4 * index);
    let call = HostCall { queue: None, callers: vec![0x1234] };
    recording.host.context.write(item(300).offset, &[1; 4], &call)?;
    recording.run("number", [2, 128], managed.address, 1)?;
    let after_first = recording.now()?;
    std::os::unix::fs::FileExt::write_all_at(&std::fs::File::from(file.context("no file")?), &[9; 4], 4 * 7)?;
    recording.run("mingle", [1, 128], recording.data, 1)?;
    recording.driver.0.write_memory(None, item(8), &[2])?;

    let work_item = |writer| match writer {
        Writer::Lane { position, lane, .. } => Some((position.group[0], position.work_item(lane)[0])),
        _ => None,
    };
    assert_eq!(work_item(recording.last_writer(item(200), None)?), Some((1, 72)));
    for (index, writer) in
        [(7, Writer::Host), (8, Writer::Debugger), (300, Writer::Transfer(call.callers)), (301, Writer::Nobody)]
    {
        assert_eq!(recording.last_writer(item(index), None)?, writer);
    }
    recording.driver.0.go_to(Moment::Before(after_first - 1))?;
    assert_eq!(
        (work_item(recording.last_writer(item(7), None)?), recording.driver.integer(None, item(7))?),
        (Some((0, 7)), 8)
    );

    let slot = Address::new(Space::Local, 4 * 70);
    let wave = recording.driver.0.go_to(Moment::Before(after_first))?;
    assert_eq!(recording.last_writer(slot, Some(wave))?, Writer::Nobody);
    let wave = recording.driver.0.go_to(Moment::Before(recording.status()?.newest - 1))?;
    assert_eq!(work_item(recording.last_writer(slot, Some(wave))?), Some((0, 70)));
    Ok(())
}

fn a_write_that_changes_nothing_keeps_no_copy_and_is_still_found() -> Result<()> {
    let mut recording = Recording::new(&kernels(), HistoryOptions::default())?;
    let (out, mut ends) = (recording.host.buffer(1 << 16)?, Vec::new());
    for first in [1, 1, 1, 2, 2] {
        recording.run("number", [256, 256], out, first)?;
        ends.push(recording.now()?);
    }
    // There are copies from before the one launch that changed numbers, and from before the last.
    assert!(recording.status()?.size < 3 * (4 << 16));
    let item = Address::global(out + 4 * 5000);
    for (dispatch, (end, value)) in (1..).zip(ends.into_iter().zip([5001, 5001, 5001, 5002, 5002])) {
        recording.driver.0.go_to(Moment::Before(end - 1))?;
        assert_eq!(recording.driver.integer(None, item)?, value);
        let writer = recording.last_writer(item, None)?;
        assert!(matches!(writer, Writer::Lane { position, .. } if position.dispatch == dispatch), "{writer:?}");
    }
    Ok(())
}

fn the_oldest_history_goes_at_the_limit() -> Result<()> {
    let limit = 64 << 10;
    let mut recording = Recording::new(&kernels(), HistoryOptions { limit: Some(limit), ..HistoryOptions::default() })?;
    let (early, data) = (recording.host.buffer(1)?, recording.data);
    let launches =
        (1..=40).map(|first| recording.host.start("number", [1, 64], data, first)).collect::<Result<Vec<_>>>()?;
    recording.driver.0.set_scope(Scope::All)?;
    let lanedb_target::Event::Warning(warning) = recording.driver.event()? else { bail!("no warning came") };
    assert!(warning.contains("limit of 65,536 bytes"), "{warning}");
    assert!(recording.driver.run_out(&launches[39])?.is_ok());

    let status = recording.status()?;
    assert!(status.oldest > 0 && status.size < 2 * limit, "{status:?}");
    assert_eq!(recording.last_writer(Address::global(early), None)?, Writer::Unknown);
    assert!(recording.driver.0.go_to(Moment::Before(status.oldest - 1)).is_err());
    recording.driver.0.go_to(Moment::Before(status.oldest))?;
    let launches_before = status.oldest / (status.newest / 40);
    assert_eq!(recording.driver.integer(None, Address::global(data))?, launches_before as i32);
    Ok(())
}
