//! Which chip code is for, and which of a program's chips the virtual GPU becomes.

use std::fmt;
use std::str::FromStr;

use super::Chip;

/// A chip with the settings of its two switches, such as `gfx90a:sramecc+:xnack-`. Code that leaves a switch out runs
/// with either setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TargetId {
    /// The chip.
    pub chip: Chip,
    /// Whether registers have ECC.
    pub sram_ecc: Option<bool>,
    /// Whether an access that faults is tried again.
    pub xnack: Option<bool>,
}

impl TargetId {
    /// That of a code object with these flags in its ELF header.
    pub(super) fn of_elf_flags(flags: u32) -> Option<TargetId> {
        let switch = |lowest: u32| (flags >> lowest & 2 != 0).then_some(flags >> lowest & 1 != 0);
        Some(TargetId { chip: Chip::of_elf_flags(flags)?, sram_ecc: switch(10), xnack: switch(8) })
    }

    /// Whether code for this runs on `device`, whose switches that are left out can be set as the code needs.
    fn runs_on(self, device: TargetId) -> bool {
        let agree = |ours: Option<bool>, theirs: Option<bool>| ours.zip(theirs).is_none_or(|(a, b)| a == b);
        (self.chip == device.chip || Some(self.chip) == device.chip.generic())
            && agree(self.sram_ecc, device.sram_ecc)
            && agree(self.xnack, device.xnack)
    }

    /// The switches as they follow the chip's name.
    pub fn switches(self) -> String {
        let shown =
            |(name, setting): (&str, Option<bool>)| Some(format!(":{name}{}", if setting? { '+' } else { '-' }));
        [("sramecc", self.sram_ecc), ("xnack", self.xnack)].into_iter().filter_map(shown).collect()
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.chip.name(), self.switches())
    }
}

impl FromStr for TargetId {
    type Err = String;

    fn from_str(text: &str) -> Result<TargetId, String> {
        let mut parts = text.split(':');
        let chip = parts.next().and_then(Chip::named).ok_or_else(|| {
            let mut names = Chip::ALL.map(Chip::name);
            names.sort_by_key(|name| (name.len(), *name));
            format!("the virtual GPU can be {}", names.join(", "))
        })?;
        let mut id = TargetId { chip, ..TargetId::default() };
        for part in parts {
            let switch = match part {
                _ if chip.is_rdna() => return Err(format!("{} has no switches such as sramecc or xnack", chip.name())),
                "sramecc+" | "sramecc-" => &mut id.sram_ecc,
                "xnack+" | "xnack-" => &mut id.xnack,
                _ => return Err("a chip's name may be followed by :sramecc+, :sramecc-, :xnack+ or :xnack-".into()),
            };
            *switch = Some(part.ends_with('+'));
        }
        Ok(id)
    }
}

/// What the user has said of the device. The program's code decides the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceChoice {
    /// Only code that runs on this is loaded.
    pub target: Option<TargetId>,
    /// The setting of `xnack`, unless `target` has one.
    pub xnack: Option<bool>,
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target {
            Some(target) if target.chip.is_rdna() => target.fmt(f),
            Some(target) => TargetId { xnack: target.xnack.or(self.xnack), ..target }.fmt(f),
            None => write!(f, "a chip with xnack{}, by HSA_XNACK", if self.xnack == Some(true) { '+' } else { '-' }),
        }
    }
}

impl DeviceChoice {
    /// The devices that it allows, best first, each with its switches set. ROCm's are `sramecc+:xnack-` unless told.
    fn devices(self) -> impl Iterator<Item = TargetId> {
        let wanted = self.target.unwrap_or_default();
        let allows = move |chip: &Chip| chip.chip() == *chip && self.target.is_none_or(|id| id.chip.chip() == *chip);
        let settings = |given: Option<bool>, usual: bool| given.map_or(vec![usual, !usual], |given| vec![given]);
        let mut devices = Vec::new();
        for chip in Chip::ALL.into_iter().filter(allows) {
            if chip.is_rdna() {
                devices.push(TargetId { chip, ..TargetId::default() });
                continue;
            }
            for sram_ecc in settings(wanted.sram_ecc, true) {
                let device = |xnack| TargetId { chip, sram_ecc: Some(sram_ecc), xnack: Some(xnack) };
                devices.extend(settings(wanted.xnack.or(self.xnack), false).into_iter().map(device));
            }
        }
        devices.into_iter()
    }

    /// The device for a program, given what each of its fat binaries has code for: one that runs the most of them,
    /// and then the most with code for its very chip.
    pub(crate) fn device_for(self, binaries: &[Vec<TargetId>]) -> TargetId {
        let lacking = |test: &dyn Fn(&TargetId) -> bool| binaries.iter().filter(|all| !all.iter().any(test)).count();
        let faults = |&device: &TargetId| {
            (lacking(&|code| code.runs_on(device)), lacking(&|code| code.runs_on(device) && code.chip == device.chip))
        };
        self.devices().min_by_key(faults).unwrap_or_default()
    }

    /// Which of a fat binary's `targets` to run. If none is for `device`, any other that is allowed will do.
    pub(super) fn pick(self, device: Option<TargetId>, targets: &[TargetId]) -> Option<usize> {
        let best_for = |device: TargetId| {
            let runnable = targets.iter().enumerate().filter(|(_, code)| code.runs_on(device));
            let named = self.target.map_or(device.chip, |target| target.chip);
            Some(runnable.min_by_key(|(_, code)| (code.chip != named, code.chip != device.chip))?.0)
        };
        device.and_then(best_for).or_else(|| best_for(self.device_for(&[targets.into()])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(text: &str) -> Vec<TargetId> {
        text.split(' ').map(|id| id.parse().expect("it is a target")).collect()
    }

    fn picked(wanted: Option<&str>, xnack: Option<bool>, targets: &str) -> Option<String> {
        let choice = DeviceChoice { target: wanted.map(|id| ids(id)[0]), xnack };
        choice.pick(None, &ids(targets)).map(|index| ids(targets)[index].to_string())
    }

    #[test]
    fn switches_must_agree_where_both_sides_set_them() {
        let both = "gfx90a:xnack+ gfx90a:xnack-";
        assert_eq!(picked(None, None, both).as_deref(), Some("gfx90a:xnack-"));
        assert_eq!(picked(None, Some(true), both).as_deref(), Some("gfx90a:xnack+"));
        assert_eq!(picked(None, None, "gfx90a:xnack+").as_deref(), Some("gfx90a:xnack+"));
        assert_eq!(picked(Some("gfx90a:xnack+"), None, "gfx90a").as_deref(), Some("gfx90a"));
        assert_eq!(picked(Some("gfx90a:sramecc-"), None, "gfx90a:sramecc+"), None);
    }

    #[test]
    fn a_chip_takes_its_own_code_before_generic_code() {
        let all = "gfx11-generic gfx1101 gfx1030";
        assert_eq!(picked(Some("gfx1101"), None, all).as_deref(), Some("gfx1101"));
        assert_eq!(picked(Some("gfx1151"), None, all).as_deref(), Some("gfx11-generic"));
        assert_eq!(picked(Some("gfx1201"), None, all), None);
        assert_eq!(picked(Some("gfx11-generic"), None, "gfx1100 gfx11-generic").as_deref(), Some("gfx11-generic"));
    }

    #[test]
    fn the_device_is_one_that_a_program_and_its_libraries_all_have_code_for() {
        let binaries = [ids("gfx942 gfx90a gfx1100 gfx1030"), ids("gfx1030")];
        assert_eq!(DeviceChoice::default().device_for(&binaries).to_string(), "gfx1030");
        assert_eq!(DeviceChoice::default().device_for(&[]).to_string(), "gfx942:sramecc+:xnack-");
    }
}
