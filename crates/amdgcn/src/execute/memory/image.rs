//! Image instructions. Each texel that a lane reaches is an access to global memory like any other.

use std::array::from_fn;

use half::f16;
use lanedb_machine::{Address, LaneMask, Space};
use lanedb_texture::{AddressMode, Image, Sampler, Shape};

use super::Part;
use super::spaces::Spaces;
use crate::execute::instruction::{
    Body, Detail, Dimension, ImageAction, ImageInstruction, Offsets, Operand, Registers, Slot,
};
use crate::execute::{Context, Flow, Step, Variant, after_observer, each_lane};
use crate::texture::{self, Point, Tap, Texel};
use crate::{Access, AccessKind, CachePolicy, Exit, Fault, LANES, Row, Verdict, Wave};

/// The lanes' first taps, or their second ones, and so on.
struct Round {
    part: Part,
    weights: [f32; LANES],
    /// What it stores or has loaded.
    bytes: [Row; 4],
}

impl Round {
    fn texel(&self, image: &Image, lane: usize) -> Option<(Texel, f32)> {
        // The border is a texel of zeros, which is opaque if the format has no alpha.
        let stored = self.bytes.each_ref().map(|row| if self.part.lanes >> lane & 1 != 0 { row[lane] } else { 0 });
        (self.weights[lane] > 0.0).then(|| (texture::decode(image, stored), self.weights[lane]))
    }
}

/// An instruction, with what its descriptors say.
struct Operation<'a> {
    instruction: &'a ImageInstruction,
    image: Image,
    sampler: Sampler,
    axes: usize,
    has_layer: bool,
    /// The registers of its address, and where each value is among them.
    address: Vec<Registers>,
    slots: Vec<Slot>,
}

pub(in crate::execute) fn run(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let Body::Image(instruction) = &step.instruction.body else {
        unreachable!("lowering gives this handler only to image instructions")
    };
    if wave.exec().is_empty() {
        return Flow::Next;
    }
    let Some(operation) = Operation::new(wave, instruction) else {
        let name = format!("{} with a descriptor that is no texture or surface object's", step.instruction.mnemonic);
        return context.stop_before(Exit::Unknown(name.into()));
    };
    context.settle(wave, step);
    let mut rounds = operation.plan(wave);
    let verdict = operation.observe(wave, context, &mut rounds);
    if verdict.hold {
        return context.stop_before(Exit::Observed);
    }
    let (kind, mut spaces) = (operation.kind(), Spaces::new(wave, context.environment));
    for Round { part, bytes, .. } in &mut rounds {
        let bad = match kind {
            AccessKind::Load => spaces.load(part, false, bytes),
            _ => {
                Some(spaces.unwritable(part, kind)).filter(|&bad| bad != 0).unwrap_or_else(|| spaces.store(part, bytes))
            }
        };
        if let Some(first) = each_lane(bad).next() {
            let fault =
                Fault { lanes: LaneMask(bad), address: Address::global(part.addresses[first]), size: part.size, kind };
            return context.stop_before(Exit::Fault(Box::new(fault)));
        }
    }
    operation.write_back(wave, &rounds);
    after_observer(verdict.stop)
}

impl<'a> Operation<'a> {
    fn new(wave: &Wave, instruction: &'a ImageInstruction) -> Option<Operation<'a>> {
        let word = |registers: Registers, index: usize| wave.sgprs[registers.range()].get(index).copied().unwrap_or(0);
        let image = Image::from_words(from_fn(|index| word(instruction.image, index)))?;
        let sampler = instruction.sampler.map(|registers| Sampler::from_words(from_fn(|index| word(registers, index))));
        let mut sampler = sampler.unwrap_or_default();
        sampler.normalized &= !instruction.unnormalized;
        if image.shape == Shape::Cubes {
            (sampler.normalized, sampler.modes) = (true, [AddressMode::Clamp; 3]);
        }
        let (axes, has_layer) = match instruction.dimension {
            Dimension::Given(shape) => (shape.axes(), shape.is_layered()),
            Dimension::Described { has_layer } => (image.shape.axes(), has_layer),
        };
        let slots = instruction.action.address(instruction.halves, axes, has_layer);
        let size = Slot::size(slots.last().copied()) + usize::from(instruction.offsets.by_lane);
        let address = instruction.address_registers(size);
        Some(Operation { instruction, image, sampler, axes, has_layer, address, slots })
    }

    fn kind(&self) -> AccessKind {
        if self.instruction.result().is_some() { AccessKind::Load } else { AccessKind::Store }
    }

    /// The channel that each value of the instruction's data is for.
    fn channels(&self) -> impl Iterator<Item = usize> {
        each_lane(self.instruction.channels.into())
    }

    fn plan(&self, wave: &Wave) -> Vec<Round> {
        let (mut rounds, size) = (Vec::new(), self.image.format.size());
        for lane in each_lane(wave.exec().0) {
            let mut count = 0;
            self.find_taps(wave, lane, |Tap { address, weight }| {
                if count == rounds.len() {
                    let part = Part { space: Space::Global, lanes: 0, addresses: [0; LANES], size, row: 0 };
                    rounds.push(Round { part, weights: [0.0; LANES], bytes: [Row::ZERO; 4] });
                }
                let Round { part, weights, .. } = &mut rounds[count];
                part.lanes |= u64::from(address.is_some()) << lane;
                (part.addresses[lane], weights[lane]) = (address.unwrap_or(0), weight);
                count += 1;
            });
            if self.kind() == AccessKind::Store {
                let mut texel = [0; 4];
                for (channel, Slot { register, half }) in self.channels().zip(self.instruction.data_slots()) {
                    let bits = wave.rows(self.instruction.data)[register][lane];
                    texel[channel] = half.map_or(bits, |lowest| texture::widen(&self.image, (bits >> lowest) as u16));
                }
                rounds[0]
                    .bytes
                    .iter_mut()
                    .zip(texture::encode(&self.image, texel))
                    .for_each(|(row, word)| row[lane] = word);
            }
        }
        rounds
    }

    fn find_taps(&self, wave: &Wave, lane: usize, mut tap: impl FnMut(Tap)) {
        let Operation { image, sampler, .. } = self;
        // Before RDNA, lowering can't know how many registers an instruction reads.
        let row = |index: usize| wave.vgprs.get(usize::from(self.address.get(index)?.first));
        let word = |index: usize| row(index).map_or(0, |row| row[lane]);
        let mut values =
            self.slots.iter().map(|slot| match slot.half.map(|lowest| (word(slot.register) >> lowest) as u16) {
                None => word(slot.register),
                Some(half) if self.instruction.sampler.is_some() => f16::from_bits(half).to_f32().to_bits(),
                Some(half) => half.into(),
            });
        let mut take =
            |count: usize| -> [u32; 3] { from_fn(|axis| (axis < count).then(|| values.next()).flatten().unwrap_or(0)) };
        let gradients = [(); 2].map(|()| take(self.instruction.action.gradients(self.axes) / 2).map(f32::from_bits));
        let (coordinates, [layer, ..], [level, ..]) = (take(self.axes), take(self.has_layer.into()), take(1));
        let mut floats = coordinates.map(f32::from_bits);
        // The device library divides by the major axis with its sign, which turns the faces -x, -y and -z half round.
        if image.shape == Shape::Cubes && f32::from_bits(layer) % 2.0 == 1.0 {
            floats = floats.map(|coordinate| 1.0 - coordinate);
        }
        let point = Point { image, sampler, coordinates: &floats[..self.axes], layer: f32::from_bits(layer) };
        match self.instruction.action {
            ImageAction::Load { .. } | ImageAction::Store { .. } => {
                let [x, y, z] = coordinates;
                let index = [x, y, if self.has_layer { layer } else { z }];
                let Offsets { by_lane, scalar, immediate } = self.instruction.offsets;
                let scalar = match scalar {
                    Operand::Registers(registers) => wave.sgprs[usize::from(registers.first)],
                    Operand::Constant(bits, _) => bits as u32,
                    Operand::None | Operand::Condition(_) => 0,
                };
                let offset: u64 = [if by_lane { word(1) } else { 0 }, scalar, immediate].map(u64::from).iter().sum();
                let address = texture::texel_at(image, index, level).map(|address| address.wrapping_add(offset));
                tap(Tap { address, weight: 1.0 });
            }
            ImageAction::Sample(Detail::Gradients) => {
                point.sample(texture::level_of_gradients(image, sampler, gradients), tap)
            }
            ImageAction::Sample(_) => point.sample(f32::from_bits(level), tap),
            ImageAction::Gather => point.gather().into_iter().for_each(tap),
        }
    }

    /// Shows each round to the recorder and the observer, drops the lanes that it skips, and moves the marks.
    fn observe(&self, wave: &mut Wave, context: &mut Context<'_, '_>, rounds: &mut [Round]) -> Verdict {
        let (kind, mut all) = (self.kind(), Verdict::default());
        let writes = kind == AccessKind::Store;
        for Round { part, .. } in
            rounds.iter().filter(|round| context.tracked[usize::from(writes)] && round.part.lanes != 0)
        {
            context.environment.global.touch(&part.addresses, LaneMask(part.lanes), part.size, writes);
        }
        let Some(observer) = &mut context.environment.observer else { return all };
        let mut shadow = context.follows_values.then(|| wave.shadow.take().unwrap_or_default());
        let (marks, mut loaded) = (&mut context.workspace.memory.marks, Vec::new());
        let stored = writes.then(|| self.stored_channels());
        let taint =
            shadow.as_deref().and_then(|shadow| marks.inspect_image(wave, shadow, &self.steering(), stored.as_deref()));
        for (number, Round { part, weights, bytes }) in
            rounds.iter_mut().enumerate().filter(|(_, it)| it.part.lanes != 0)
        {
            let access = Access {
                space: Space::Global,
                kind,
                lanes: LaneMask(part.lanes),
                addresses: &part.addresses,
                size: part.size,
                scalar: false,
                policy: CachePolicy::default(),
                data: if writes { &bytes[..part.size.div_ceil(4) as usize] } else { &[] },
                blind_update: None,
                float_update: None,
                local: context.environment.local,
                pointer_offset: None,
                is_fixed: false,
                is_paired: false,
                taint,
            };
            let verdict = observer.access(wave, &access);
            part.lanes &= !verdict.skip.0;
            (all.stop, all.hold) = (all.stop | verdict.stop, all.hold | verdict.hold);
            if let Some(values) = verdict.label.is_some().then(|| observer.values()).flatten() {
                for lane in each_lane(part.lanes) {
                    let label = if weights[lane] == 1.0 { verdict.label } else { verdict.label.computed() };
                    loaded.extend(self.slots_of(number, values.marked_bytes()[lane]).map(|slot| (slot, lane, label)));
                }
            }
        }
        if let Some(mut shadow) = shadow.take() {
            if let Some(result) = self.instruction.result().filter(|_| !all.hold) {
                shadow.mark_texels(result, wave.exec().0, &loaded);
            }
            // The wave comes back with steps that follow every instruction.
            all.stop |= context.variant < Variant::Values && !shadow.registers.is_empty();
            wave.shadow = Some(shadow);
        }
        all
    }

    /// The registers that decide which texels are reached. One for a side of one texel may hold anything.
    fn steering(&self) -> Vec<Registers> {
        let first = self.instruction.action.gradients(self.axes);
        let is_idle =
            |index: usize| (first..first + self.axes).contains(&index) && self.image.extent[index - first] == 1;
        let slots = self.slots.iter().enumerate().filter(|&(index, _)| !is_idle(index));
        let used = slots.map(|(_, slot)| slot.register).chain(self.instruction.offsets.by_lane.then_some(1));
        let address = used.filter_map(|index| self.address.get(index).copied());
        address.chain([self.instruction.image]).chain(self.instruction.offsets.scalar.registers()).collect()
    }

    /// A bit for each byte of a texel that belongs to a channel.
    fn bytes_of(&self, channel: usize) -> u64 {
        let size = self.image.format.channel.size();
        if channel < self.image.format.count as usize { ((1 << size) - 1) << (size * channel as u32) } else { 0 }
    }

    /// Each register that a store takes, and the bytes that it becomes.
    fn stored_channels(&self) -> Vec<(Registers, u64)> {
        let data = self.instruction.data;
        let register = |slot: Slot| Registers { first: data.first + slot.register as u8, count: 1, ..data };
        self.instruction.data_slots().map(register).zip(self.channels().map(|channel| self.bytes_of(channel))).collect()
    }

    /// Which values of the result some `bytes` of the texel of a round reach.
    fn slots_of(&self, round: usize, bytes: u64) -> impl Iterator<Item = Slot> {
        let reached = self.channels().enumerate().filter(move |&(_, channel)| self.bytes_of(channel) & bytes != 0);
        let gathers = self.instruction.action == ImageAction::Gather;
        reached.filter_map(move |(index, _)| self.instruction.data_slots().nth(if gathers { round } else { index }))
    }

    fn write_back(&self, wave: &mut Wave, rounds: &[Round]) {
        let Some(result) = self.instruction.result() else { return };
        for lane in each_lane(wave.exec().0) {
            let mut values = [0; 4];
            if self.instruction.action == ImageAction::Gather {
                let channel = self.instruction.channels.trailing_zeros() as usize;
                let texels =
                    rounds.iter().map(|round| round.texel(&self.image, lane).map_or(0, |(texel, _)| texel[channel]));
                values.iter_mut().zip(texels).for_each(|(value, bits)| *value = bits);
            } else {
                let texel = texture::blend(rounds.iter().filter_map(|round| round.texel(&self.image, lane)));
                values.iter_mut().zip(self.channels()).for_each(|(value, channel)| *value = texel[channel]);
            }
            let mut words = [0; 4];
            for (Slot { register, half }, value) in self.instruction.data_slots().zip(values) {
                words[register] |= half.map_or(value, |lowest| texture::narrow(&self.image, value) << lowest);
            }
            wave.rows_mut(result).iter_mut().zip(words).for_each(|(row, word)| row[lane] = word);
        }
    }
}
