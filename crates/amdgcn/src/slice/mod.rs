//! Backward slices of machine code: above all, whether a memory instruction's address has one base or a choice of several.
//!
//! In optimized code an array's address is a constant that has been folded into the index, so an instruction that
//! reaches two arrays has either overrun one or been given a choice of pointers. This follows the terms of its address
//! back through the function, and answers that there may be a choice wherever it can't see that there is none.

mod flow;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Code;
use crate::execute::instruction::{Body, File, Instruction, Operand, Registers, Shape};

/// The most bytes of a function that are looked through.
const LONGEST: u64 = 4 << 20;

/// The most instructions that an address is taken to be the sum of.
const MOST_TERMS: usize = 256;

/// A truth value that is scaled by this much or more is taken to choose between arrays.
const ARRAY_DISTANCE: u64 = 64;

/// One register. Of a pair, only the low half is followed.
type Register = (File, u8);

/// The instructions that may have given an operand its value. `None` is the function's caller.
type Definitions = Vec<Option<usize>>;

struct Function {
    instructions: Vec<Instruction>,
    /// The branches to each instruction.
    jumps_to: FxHashMap<usize, Vec<usize>>,
    /// The instructions that only some lanes run, from each saving of EXEC to where it is restored.
    regions: Vec<Range<usize>>,
    is_kernel: bool,
}

/// How a result is made of the operands.
enum Terms {
    /// It is a copy of one.
    Copy(Operand),
    /// It is the sum of these, and of an index that is scaled by the given factor.
    Sum(Vec<Operand>, Option<(Operand, u64)>),
    /// It is anything else.
    Unknown,
}

impl Code {
    /// The low half of the constant in the address of the memory instruction at `pc`, unless that may have one base or
    /// another. `function` is the code of its function.
    pub fn constant_base(&self, function: Range<u64>, is_kernel: bool, pc: u64, is_second: bool) -> Option<u32> {
        let function = self.function(function, is_kernel)?;
        let index = function.index_of(pc)?;
        let Body::Memory(memory) = &function.instructions[index].body else { return None };
        let operands = [memory.address, memory.base.filter(|base| base.count < 4), memory.scalar_offset.registers()];
        let base = function.constant_of(index, operands.into_iter().flatten().map(Operand::Registers).collect())?;
        let (first, second) = memory.offsets(memory.action.size());
        Some(base.wrapping_add(second.filter(|_| is_second).unwrap_or(first)))
    }

    /// The address of the instruction that works out the condition of the selection at `pc`.
    pub fn condition_of(&self, function: Range<u64>, pc: u64) -> Option<u64> {
        let function = self.function(function, true)?;
        let is_selection = |&index: &usize| function.instructions[index].name().starts_with("v_cndmask");
        let parts = (function.index_of(pc)?..function.instructions.len()).take(3);
        let index = parts.filter(|&index| function.instructions[index].address == pc).find(is_selection)?;
        let Body::Vector(selection) = &function.instructions[index].body else { return None };
        Some(function.instructions[(*function.definitions(index, selection.flag_source).first()?)?].address)
    }

    fn function(&self, code: Range<u64>, is_kernel: bool) -> Option<Function> {
        let first = (code.end.saturating_sub(code.start) <= LONGEST).then(|| self.instruction_at(code.start))?;
        let next = |last: &Instruction| (last.next() < code.end).then(|| self.instruction_at(last.next()));
        let parts = |instruction: Instruction| match instruction.body {
            Body::Dual(dual) => dual.parts,
            _ => vec![instruction],
        };
        Some(Function::new(std::iter::successors(Some(first), next).flat_map(parts).collect(), is_kernel))
    }
}

pub(crate) fn result_of(instruction: &Instruction) -> impl Iterator<Item = Registers> {
    let results = match &instruction.body {
        Body::Scalar(scalar) => [scalar.result, None, None],
        Body::Vector(vector) => [
            vector.result,
            vector.flag_result,
            vector.sources[0].registers().filter(|_| vector.op.shape == Shape::Swap),
        ],
        Body::Matrix(matrix) => [Some(matrix.result), None, None],
        Body::Conversion(conversion) => [Some(conversion.result), None, None],
        Body::Memory(memory) => [memory.result, None, None],
        Body::Image(image) => [image.result(), None, None],
        Body::Dual(_) | Body::Unknown(_) => [None; 3],
    };
    results.into_iter().flatten()
}

/// Its row's name without the unit's prefix, and its operands.
pub(crate) fn parts_of(instruction: &Instruction) -> (&'static str, [Operand; 3]) {
    match &instruction.body {
        Body::Scalar(scalar) => (&scalar.op.name[2..], [scalar.sources[0], scalar.sources[1], Operand::None]),
        Body::Vector(vector) => (&vector.op.name[2..], vector.sources),
        _ => ("", [Operand::None; 3]),
    }
}

fn constant(operand: Operand) -> Option<u64> {
    if let Operand::Constant(bits, _) = operand { Some(bits) } else { None }
}

fn terms_of(instruction: &Instruction) -> Terms {
    let (name, [a, b, c]) = parts_of(instruction);
    let shifted = |index: Operand, shift: Operand| Some((index, 1 << (constant(shift).unwrap_or(0) & 63)));
    let product = || Some(constant(a).map_or((a, constant(b).unwrap_or(1)), |factor| (b, factor)));
    // A mask that keeps a run of low bits bounds an index. Any other may keep the distance between two arrays.
    let bounds = |mask: Operand| {
        constant(mask).is_some_and(|mask| {
            mask.trailing_zeros() < 6 && (mask >> mask.trailing_zeros()).wrapping_add(1).is_power_of_two()
        })
    };
    match name.rsplit_once('_').map_or(name, |(operation, _)| operation) {
        "mov" | "movk" | "readfirstlane" | "accvgpr_read" | "accvgpr_write" => Terms::Copy(a),
        "add" | "addk" | "add_co" | "add3" | "or" | "or3" | "sub" | "subrev" | "sub_co" => {
            Terms::Sum(vec![a, b, c], None)
        }
        "lshl_add" if constant(b) == Some(0) => Terms::Sum(vec![a, c], None),
        "lshl_add" | "lshl_or" => Terms::Sum(vec![c], shifted(a, b)),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => Terms::Sum(vec![b], None),
        "mad_u32" | "mad_i32" | "mad_u64" | "mad_i64" => Terms::Sum(vec![c], product()),
        "lshlrev" => Terms::Sum(Vec::new(), shifted(b, a)),
        "lshl" => Terms::Sum(Vec::new(), shifted(a, b)),
        "mul" | "mulk" | "mul_lo" | "mul_u32" | "mul_i32" => Terms::Sum(Vec::new(), product()),
        "and" if bounds(a) || bounds(b) => Terms::Sum(Vec::new(), None),
        "and_or" if bounds(a) || bounds(b) => Terms::Sum(vec![c], None),
        "add_lshl" | "getpc" | "lshrrev" | "lshr" | "bfe" => Terms::Sum(Vec::new(), None),
        _ => Terms::Unknown,
    }
}

/// Whether an instruction may give nothing but 0 or 1.
fn is_truth_value(instruction: &Instruction) -> bool {
    let (name, [a, b, c]) = parts_of(instruction);
    match name.split('_').next().unwrap_or_default() {
        "cndmask" | "cselect" | "xor" => true,
        "and" => [a, b].map(constant).contains(&Some(1)),
        "bfe" => constant(c) == Some(1) || constant(b).is_some_and(|field| field >> 16 == 1),
        _ => false,
    }
}

impl Function {
    fn new(instructions: Vec<Instruction>, is_kernel: bool) -> Function {
        let mut function = Function { instructions, jumps_to: FxHashMap::default(), regions: Vec::new(), is_kernel };
        let mut saved = FxHashMap::default();
        for (index, instruction) in function.instructions.iter().enumerate() {
            if let Some(target) = instruction.target().and_then(|target| function.index_of(target)) {
                function.jumps_to.entry(target).or_default().push(index);
            }
            let (name, (_, [a, b, _])) = (instruction.mask_operation().unwrap_or_default(), parts_of(instruction));
            let (result, [a, b]) = (result_of(instruction).next(), [a, b].map(Operand::registers));
            let [to_exec, from_exec] = [result, a].map(|registers| registers.is_some_and(Registers::is_exec));
            // RDNA copies EXEC, and then narrows it with a `v_cmpx`.
            let copies = name == "s_xor" || name == "s_mov" && instruction.subtarget.architecture.is_rdna();
            if name == "s_or" && to_exec {
                function.regions.extend(b.and_then(|mask| saved.remove(&mask.first)).map(|start| start..index));
            } else if name.ends_with("saveexec") || (copies && from_exec && !to_exec) {
                // The saving for an `else` continues the region of its `if`.
                let start = a.filter(|_| name != "s_and_saveexec").and_then(|mask| saved.remove(&mask.first));
                saved.extend(result.map(|mask| (mask.first, start.unwrap_or(index))));
            }
        }
        function
    }

    /// The parts of a dual-issue instruction share its address. This gives the first.
    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.instructions.partition_point(|instruction| instruction.address < address);
        (self.instructions.get(index)?.address == address).then_some(index)
    }

    /// Where an operand of the instruction `user` may have got its value.
    fn definitions(&self, user: usize, operand: Operand) -> Definitions {
        let Some(Registers { file, first, .. }) = operand.registers() else { return Vec::new() };
        let register: Register = (file, first);
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![user]);
        while let Some(index) = pending.pop() {
            found.extend((index == 0).then_some(None));
            for before in self.predecessors(index).filter(|&before| seen.insert(before)) {
                let instruction = &self.instructions[before];
                let writes =
                    |result: Registers| result.file == register.0 && result.range().contains(&register.1.into());
                // A function returns its result in the first vector registers.
                let defines = result_of(instruction).any(writes)
                    || (parts_of(instruction).0 == "swappc_b64" && file == File::Vector && first < 32);
                found.extend(defines.then_some(Some(before)));
                let is_partial = || {
                    file != File::Scalar
                        && self.regions.iter().any(|region| region.contains(&before) && !region.contains(&user))
                };
                if !defines || is_partial() {
                    pending.push(before);
                }
            }
        }
        found
    }

    /// The sum of the constants in these terms of the instruction `user`, unless one may bring in one base or another.
    fn constant_of(&self, user: usize, terms: Vec<Operand>) -> Option<u32> {
        // For each instruction that adds to the address, the definitions of each of its terms.
        let mut graph: FxHashMap<usize, Vec<Definitions>> = FxHashMap::default();
        let mut pending = vec![(user, terms)];
        while let Some((index, terms)) = pending.pop() {
            let uses: Vec<Definitions> = terms.into_iter().map(|term| self.definitions(index, term)).collect();
            let sources: Definitions = uses.concat();
            graph.insert(index, uses);
            for source in sources {
                let Some(source) = source else { if self.is_kernel { continue } else { return None } };
                if graph.contains_key(&source) {
                    continue;
                }
                match terms_of(&self.instructions[source]) {
                    Terms::Copy(term) => pending.push((source, vec![term])),
                    Terms::Sum(_, Some((index, ARRAY_DISTANCE..)))
                        if self
                            .definitions(source, index)
                            .into_iter()
                            .flatten()
                            .any(|each| is_truth_value(&self.instructions[each])) =>
                    {
                        return None;
                    }
                    Terms::Sum(terms, _) => pending.push((source, terms)),
                    Terms::Unknown => return None,
                }
            }
        }
        let is_copy = |index: usize| matches!(terms_of(&self.instructions[index]), Terms::Copy(_));
        let feeds_itself = |start: usize, through: &dyn Fn(usize) -> bool| {
            let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
            while let Some(index) = pending.pop() {
                let sources = graph[&index].iter().flatten().flatten().copied();
                pending.extend(sources.filter(|&source| through(source) && seen.insert(source)));
            }
            seen.contains(&start)
        };
        // A loop may step a term from one start. Two starts are a choice, and so are two pointers that change places.
        let is_start = |each: &&Option<usize>| each.is_none_or(|each| !feeds_itself(each, &|_| true));
        let has_two_starts = |definitions: &Definitions| definitions.iter().filter(is_start).count() > 1;
        if graph.values().flatten().any(has_two_starts) || graph.keys().any(|&index| feeds_itself(index, &is_copy)) {
            return None;
        }
        // A term may be stepped before its first use, so that its start is found only behind the step.
        let start_of = |definitions: &Definitions| {
            let is_stepped = |term: &&Definitions| !term.iter().all(|each| is_start(&each));
            let chain =
                std::iter::successors(Some(definitions), |term| graph[&(*term.first()?)?].iter().find(is_stepped));
            *chain.take(MOST_TERMS).find_map(|term| term.iter().find(is_start))?
        };
        let (mut sum, mut pending) = (0u32, vec![(user, 1u32)]);
        // Terms that are added many times over are no array's address.
        for _ in 0..MOST_TERMS {
            let Some((index, sign)) = pending.pop() else { return Some(sum) };
            let (instruction, name) = (&self.instructions[index], parts_of(&self.instructions[index]).0);
            let terms = match terms_of(instruction) {
                Terms::Copy(term) => vec![term],
                Terms::Sum(terms, _) => terms,
                Terms::Unknown => Vec::new(),
            };
            if name == "getpc_b64" {
                sum = sum.wrapping_add(instruction.next() as u32);
            }
            for (at, definitions) in graph[&index].iter().enumerate() {
                let is_subtracted = name.starts_with("sub") && at == usize::from(!name.starts_with("subrev"));
                let sign = if is_subtracted { sign.wrapping_neg() } else { sign };
                // The immediate of these two is signed.
                let widen = |bits: u64| if name.ends_with("k_i32") { bits as i16 as u32 } else { bits as u32 };
                sum = sum.wrapping_add(terms.get(at).copied().and_then(constant).map_or(0, widen).wrapping_mul(sign));
                pending.extend(start_of(definitions).map(|source| (source, sign)));
            }
        }
        None
    }
}
