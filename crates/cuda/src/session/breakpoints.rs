//! The breakpoints that the driver has while the GPUs run: the engine's, a motion's end, and failed assertions.

use std::sync::Arc;

use lanedb_machine::Address;
use lanedb_target::{Condition, Error, Result};

use super::Session;
use crate::sass::INSTRUCTION_SIZE;

impl Session {
    /// Each breakpoint that the driver has, with its device.
    pub fn planted(&self) -> impl Iterator<Item = (u32, u64)> {
        let addresses = self.breakpoints.keys().copied().chain(self.destination);
        let addresses = addresses.chain(self.cubins.assertion_entries.iter().copied());
        addresses.filter_map(|address| Some((self.cubins.code_at(address)?.0, address)))
    }

    pub fn is_planted(&self, address: u64) -> bool {
        self.breakpoints.contains_key(&address) || self.destination == Some(address) || self.is_assertion(address)
    }

    /// Whether the GPUs run towards breakpoints.
    pub fn expects_traps(&self) -> bool {
        !self.is_still && (!self.breakpoints.is_empty() || self.destination.is_some())
    }

    /// The driver's handler overwrites a lane's registers, so a failed assertion is caught on its way there.
    pub fn is_assertion(&self, address: u64) -> bool {
        self.cubins.assertion_entries.contains(&address)
    }

    /// Tells the driver of a breakpoint at an address that has no other.
    fn plant(&mut self, address: u64, is_set: bool) -> Result<()> {
        if self.is_planted(address) {
            return Ok(());
        }
        let code = self.cubins.code_at(address).filter(|_| address.is_multiple_of(INSTRUCTION_SIZE));
        let (device, _) = code.ok_or(Error::Memory(Address::global(address)))?;
        self.lift_guards(&[address])?;
        self.trap_sites.insert(address);
        for id in self.warps.ids(|warp| warp.state.pc() == address) {
            self.warps.change(id, |warp| warp.has_trapped = false)?;
        }
        Ok(self.api.set_breakpoint(device, address, is_set)?)
    }

    pub fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        self.plant(address, true)?;
        self.breakpoints.insert(address, filter);
        Ok(())
    }

    pub fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.breakpoints.remove(&address).map_or(Ok(()), |_| self.plant(address, false))
    }

    pub fn set_destination(&mut self, destination: Option<u64>) -> Result<()> {
        if self.destination != destination {
            self.destination.take().map_or(Ok(()), |old| self.plant(old, false))?;
            destination.map_or(Ok(()), |new| self.plant(new, true))?;
            self.destination = destination;
        }
        Ok(())
    }
}
