//! Marks through image instructions, which convert and blend whole channels.

use lanedb_machine::taint::{AccessTaint, Label};

use super::rule::when_used;
use super::{Accesses, Marks};
use crate::Wave;
use crate::execute::each_lane;
use crate::execute::instruction::{Operand, Registers, Slot};
use crate::shadow::{Shadow, Taint};

impl Accesses {
    /// The marks on the registers that choose texels, and on those that are `stored` as some bytes of one.
    pub(in crate::execute) fn inspect_image(
        &mut self,
        wave: &Wave,
        shadow: &Shadow,
        steering: &[Registers],
        stored: Option<&[(Registers, u64)]>,
    ) -> Option<&AccessTaint> {
        let (marks, stored) = (Marks { wave, shadow }, stored.unwrap_or_default());
        let all = steering.iter().chain(stored.iter().map(|(registers, _)| registers));
        let marked = all.fold(0, |lanes, &registers| lanes | marks.marked_lanes(registers)) & wave.exec().0;
        if marked == 0 {
            return None;
        }
        self.taint = Accesses::NONE.taint;
        for lane in each_lane(marked) {
            let label = |registers: Registers| when_used(marks.read(Operand::Registers(registers), lane).label);
            self.taint.address[lane] = steering.iter().copied().map(label).fold(Label::NONE, Label::or);
            for &(registers, bytes) in
                stored.iter().filter(|&&(registers, bytes)| bytes != 0 && label(registers).is_some())
            {
                self.taint.bytes[lane] |= bytes;
                self.taint.data[lane] = self.taint.data[lane].or(label(registers));
            }
        }
        Some(&self.taint)
    }
}

impl Shadow {
    /// Replaces the marks of `result` in `lanes` with those that were `loaded`, each for a value and a lane.
    pub(in crate::execute) fn mark_texels(&mut self, result: Registers, lanes: u64, loaded: &[(Slot, usize, Label)]) {
        result.numbers().for_each(|number| self.registers.clear(number, lanes));
        for &(Slot { register, half }, lane, label) in loaded {
            let number = result.numbers().start + register;
            let (old, bits) = (self.registers.get(number, lane), half.map_or(u32::MAX, |lowest| 0xffff << lowest));
            self.registers.set(number, lane, old.beside(Taint::new(bits, label)));
        }
    }
}
