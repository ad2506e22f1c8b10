//! The core files that NVIDIA's driver writes. Reading one needs neither a GPU nor the driver.
//!
//! The offsets here are those of the structures in `cudacoredump.h`.

mod sections;
mod target;

use std::collections::BTreeMap;
use std::sync::Arc;

use lanedb_machine::LaneMask;
use lanedb_target::{FilePart, Focus, Module, Result, SavedStop, SavedTarget};

use self::sections::{Kind, Owner, ROOT, Row, Sections, damaged};
use crate::api::{DeviceInfo, Grid, ImageInfo, Slot, WarpState};
use crate::cubin::Cubins;
use crate::sass::{LANES, Sass};
use crate::session::signal_of;
use crate::warps::{Warp, Warps};
use lanedb_sass::Generation;

const MOST_THREADS_IN_BLOCK: u64 = 1024;

struct SavedGpus {
    sections: Sections,
    devices: BTreeMap<u32, (DeviceInfo, Arc<Sass>)>,
    cubins: Cubins,
    warps: Warps,
    /// By a warp's device, multiprocessor and slot.
    places: BTreeMap<[u32; 3], Places>,
}

/// The rows that own a warp's sections.
struct Places {
    grid: GridPlaces,
    block: Owner,
    warp: Owner,
    lanes: BTreeMap<u32, Owner>,
}

#[derive(Clone, Copy)]
struct GridPlaces {
    row: Owner,
    /// The address of the first parameter.
    parameters: u64,
    /// The generic addresses of the start of shared and of local memory.
    windows: [u64; 2],
}

/// `None` if it is another kind of file.
pub fn open(file: &FilePart) -> Result<Option<SavedTarget>> {
    let Some(sections) = Sections::open(file)? else { return Ok(None) };
    let (devices, cubins, warps, places) = Default::default();
    let mut gpus = SavedGpus { sections, devices, cubins, warps, places };
    let (mut modules, mut resident) = (Vec::new(), Vec::new());
    for device in gpus.sections.rows(ROOT, Kind::Devices)? {
        gpus.add_device(&device, &mut modules, &mut resident)?;
    }
    gpus.warps.replace(resident, |_, _| {});
    let faulted = gpus.warps.iter().find(|(_, warp)| warp.state.exception != 0);
    let (thread, warp) = faulted.or(gpus.warps.iter().next()).ok_or_else(|| damaged("it has no warp"))?;
    let focus = Focus { thread, lane: warp.state.active.first().unwrap_or(0) };
    let stop = Some(SavedStop { focus, signal: faulted.map(|_| signal_of(&warp.state)) });
    Ok(Some(SavedTarget { state: Box::new(gpus), modules, stop }))
}

impl SavedGpus {
    fn add_device(&mut self, row: &Row, modules: &mut Vec<Module>, resident: &mut Vec<Warp>) -> Result<()> {
        let (device, architecture) = (row.place.1, self.sections.string(row.u64(16)));
        let (generation, sass) =
            (Generation::of(&architecture), Arc::new(Sass::new(&architecture, self.cubins.listings.clone())));
        let (name, bus) = (self.sections.string(row.u64(0)), (row.u32(28), row.u32(32)));
        let (multiprocessors, warps_each) = (row.u32(36) & 0xffff, row.u32(40) & 0xffff);
        self.devices.insert(device, (DeviceInfo { name, architecture, multiprocessors, warps_each, bus }, sass));

        let mut windows = BTreeMap::new();
        for context in self.sections.rows(row.place, Kind::Contexts)? {
            windows.insert(context.u64(0), [context.u64(8), context.u64(16)]);
            for module in self.sections.rows(context.place, Kind::Modules)? {
                for image in self.sections.of(module.place, Kind::RelocatedImage) {
                    let info = ImageInfo {
                        device,
                        context: context.u64(0),
                        size: image.size,
                        module: module.u64(0),
                        handle: module.u64(0),
                    };
                    modules.push(self.cubins.add(info, generation, self.sections.take(image)?));
                }
            }
        }
        let mut grids = BTreeMap::new();
        for row in self.sections.rows(row.place, Kind::Grids)? {
            let (entry, registers, size, block_size) = (row.u64(24), row.u32(68), row.dim3(72), row.dim3(84));
            let threads = block_size.iter().fold(1, |count: u64, &side| count.saturating_mul(side.into()));
            if !(1..=MOST_THREADS_IN_BLOCK).contains(&threads) {
                return Err(damaged("a grid's blocks have an impossible size"));
            }
            let windows = windows.get(&row.u64(8)).copied().ok_or_else(|| damaged("a grid has no context"))?;
            let places = GridPlaces { row: row.place, parameters: row.u64(48), windows };
            grids.insert(row.u64(0), (Grid { entry, size, block_size, shared_size: 0, registers }, places));
        }

        let (first, mut unclaimed) = (resident.len(), None);
        for multiprocessor in self.sections.rows(row.place, Kind::Multiprocessors)? {
            let (sm, exception) = (multiprocessor.u32(0), multiprocessor.u32(8));
            for block in self.sections.rows(multiprocessor.place, Kind::Blocks)? {
                let (grid, places) = grids.get(&block.u64(0)).ok_or_else(|| damaged("a block has no grid"))?;
                for warp in self.sections.rows(block.place, Kind::Warps)? {
                    let slot = Slot { device, sm, warp: warp.u32(8) };
                    resident.extend(self.read_warp(slot, (*grid, *places), &block, &warp)?);
                }
            }
            if exception != 0 {
                let error_pc = (multiprocessor.u32(12) != 0).then(|| multiprocessor.u64(16));
                let state = WarpState { exception, error_pc, active: LaneMask::only(0), ..WarpState::default() };
                unclaimed = Some(Warp::new(Slot { device, sm, warp: u32::MAX }, Grid::default(), state));
            }
        }
        // A bad store can be the last thing that a warp does. Then only its multiprocessor knows of the fault.
        let is_claimed = resident[first..].iter().any(|warp| warp.state.exception != 0);
        resident.extend(unclaimed.filter(|_| !is_claimed));
        Ok(())
    }

    fn read_warp(
        &mut self,
        slot: Slot,
        (grid, places): (Grid, GridPlaces),
        block: &Row,
        row: &Row,
    ) -> Result<Option<Warp>> {
        let (valid, active) = (LaneMask(row.u32(12).into()), LaneMask(row.u32(16).into()));
        let error_pc = (row.u32(24) != 0).then(|| row.u64(0));
        let mut state =
            WarpState { grid: block.u64(0), block: block.dim3(8), valid, active, error_pc, ..WarpState::default() };
        let mut lanes = BTreeMap::new();
        for lane in self.sections.rows(row.place, Kind::Lanes)? {
            let (number, [x, y, z], [width, height, depth]) = (lane.u32(16), lane.dim3(20), grid.block_size);
            if number >= LANES as u32 || x >= width || y >= height || z >= depth {
                return Err(damaged("a thread is outside its block"));
            }
            let first = (x + width * (y + height * z)).saturating_sub(number);
            state.first_thread = [first % width, first / width % height, first / width / height];
            (state.pcs[number as usize], state.exception) = (lane.u64(0), state.exception.max(lane.u32(32)));
            lanes.insert(number, lane.place);
        }
        if lanes.is_empty() {
            return Ok(None);
        }
        let places = Places { grid: places, block: block.place, warp: row.place, lanes };
        self.places.insert([slot.device, slot.sm, slot.warp], places);
        Ok(Some(Warp::new(slot, Grid { shared_size: row.u32(40), ..grid }, state)))
    }
}
