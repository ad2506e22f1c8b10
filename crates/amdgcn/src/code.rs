//! Machine code, decoded into blocks of steps.

use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::Subtarget;
use crate::decode::decode;
use crate::execute::instruction::{Body, Instruction};
use crate::execute::{Lowering, Step, Variant};

/// A block has at most this many instructions, so that a `u64` has a bit for each.
const BLOCK_LENGTH: usize = 64;

/// How many words of code a page of the index covers.
const PAGE_WORDS: usize = 1024;

/// For each word of code, null or the block that holds the instruction there, plus its position in the block.
type Page = [AtomicPtr<Block>; PAGE_WORDS];

/// A code object's machine code, decoded as waves first reach it and shared between threads.
pub struct Code {
    subtarget: Subtarget,
    start: u64,
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    /// For each page of code, an index for each [`Variant`].
    pages: Box<[[OnceLock<Box<Page>>; Variant::ALL.len()]]>,
    decoded: Mutex<Decoded>,
    /// Whether the host has the vector unit that the quick handlers need.
    quick: bool,
    sram_ecc: bool,
}

#[derive(Default)]
struct Decoded {
    /// Keeps alive what the pages point at.
    blocks: Vec<Arc<Block>>,
    breakpoints: BTreeSet<u64>,
}

/// Instructions that follow each other. A wave may enter and leave at any of them, and each belongs to one block.
#[repr(align(64))]
pub(crate) struct Block {
    steps: Box<[Step]>,
    start: u64,
    breakpoints: AtomicU64,
    /// A bit for each instruction that has no step of its own to enter or stop at.
    joined: u64,
    register_counts: [u16; 2],
    length: u8,
    /// For each instruction and for the end, how many words and how many steps come before it.
    marks: [(u16, u16); BLOCK_LENGTH + 1],
}

const _: () = assert!(align_of::<Block>() >= BLOCK_LENGTH, "a pointer's low bits hold a position");

impl Block {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.into()
    }

    /// A bit for each instruction.
    #[inline(always)]
    pub fn breakpoints(&self) -> u64 {
        self.breakpoints.load(Ordering::Relaxed)
    }

    /// Whether a wave that may run `budget` instructions can enter at `first`, and has nothing to stop for after it.
    #[inline(always)]
    pub fn is_clear(&self, first: usize, budget: u64) -> bool {
        self.breakpoints() == 0 && self.joined >> first & 1 == 0 && budget >= BLOCK_LENGTH as u64
    }

    /// How far a wave can go from `first` toward `end`, given that it can't enter or stop inside a joined step.
    #[inline(always)]
    pub fn reachable(&self, first: usize, mut end: usize) -> usize {
        let is_joined = |position: usize| self.joined.unbounded_shr(position as u32) & 1 != 0;
        if is_joined(first) {
            return first;
        }
        while is_joined(end) {
            end -= 1;
        }
        end
    }

    /// How many vector and accumulation registers a wave needs to run it.
    #[inline(always)]
    pub fn register_counts(&self) -> [usize; 2] {
        self.register_counts.map(usize::from)
    }

    #[inline(always)]
    pub fn address(&self, position: usize) -> u64 {
        self.start.wrapping_add(4 * u64::from(self.marks[position].0))
    }

    #[inline(always)]
    pub fn steps(&self, positions: Range<usize>) -> &[Step] {
        &self.steps[self.marks[positions.start].1.into()..self.marks[positions.end].1.into()]
    }

    #[inline(always)]
    pub fn steps_from(&self, position: usize) -> &[Step] {
        &self.steps[self.marks[position].1.into()..]
    }
}

impl Code {
    /// The code in `bytes`, which are loaded at `start`.
    pub fn new(subtarget: impl Into<Subtarget>, start: u64, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Code {
        let subtarget = subtarget.into();
        let pages = (0..bytes.as_ref().len().div_ceil(4 * PAGE_WORDS)).map(|_| Default::default()).collect();
        let quick = crate::execute::avx2::is_available();
        Code { subtarget, start, bytes: Box::new(bytes), pages, decoded: Mutex::default(), quick, sram_ecc: true }
    }

    /// Makes it run as on a host without AVX2: more slowly, and with the same results.
    #[must_use]
    pub fn portable(self) -> Code {
        Code { quick: false, ..self }
    }

    /// Makes it run as on a chip with or without ECC on its registers. With it, which is the default, a load into half
    /// of a register clears the other half.
    #[must_use]
    pub fn with_sram_ecc(self, sram_ecc: bool) -> Code {
        Code { sram_ecc, ..self }
    }

    /// Its instruction set, and the width of the waves that run it.
    pub fn subtarget(&self) -> Subtarget {
        self.subtarget
    }

    /// Whether `address` is in it.
    pub fn contains(&self, address: u64) -> bool {
        !self.bytes_at(address).is_empty()
    }

    /// Sets or clears a breakpoint. A wave that is running meanwhile sees it within 64 instructions.
    pub fn set_breakpoint(&self, address: u64, set: bool) {
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        if set {
            decoded.breakpoints.insert(address);
        } else {
            decoded.breakpoints.remove(&address);
        }
        for (block, position) in Variant::ALL.into_iter().filter_map(|variant| self.decoded_block_at(address, variant))
        {
            let others = block.breakpoints() & !(1 << position);
            block.breakpoints.store(others | u64::from(set) << position, Ordering::Relaxed);
        }
    }

    /// The block that holds the instruction at `address`, and its position there.
    #[inline(always)]
    pub(crate) fn block_at(&self, address: u64, variant: Variant) -> Option<(&Block, usize)> {
        self.decoded_block_at(address, variant).or_else(|| self.decode_block_at(address, variant))
    }

    pub(crate) fn instruction_at(&self, address: u64) -> Instruction {
        let mut instruction = decode(self.subtarget, self.bytes_at(address), address);
        if let Body::Memory(memory) = &mut instruction.body {
            memory.keeps_other_half = !self.sram_ecc;
        }
        instruction
    }

    fn bytes_at(&self, address: u64) -> &[u8] {
        (*self.bytes).as_ref().get(address.wrapping_sub(self.start) as usize..).unwrap_or_default()
    }

    /// The page of the index for `address`, and the entry's number in it.
    #[inline(always)]
    fn page_of(&self, address: u64, variant: Variant) -> Option<(&OnceLock<Box<Page>>, usize)> {
        // Rotating sends an address that is not aligned far out of range.
        let word = address.wrapping_sub(self.start).rotate_right(2) as usize;
        Some((&self.pages.get(word / PAGE_WORDS)?[variant as usize], word % PAGE_WORDS))
    }

    #[inline(always)]
    fn decoded_block_at(&self, address: u64, variant: Variant) -> Option<(&Block, usize)> {
        let (page, word) = self.page_of(address, variant)?;
        let entry = page.get()?[word].load(Ordering::Acquire);
        let position = entry.addr() % BLOCK_LENGTH;
        // SAFETY: an entry is null or made from a block in `decoded`, where it stays for as long as `self` lives.
        Some((unsafe { entry.wrapping_byte_sub(position).as_ref() }?, position))
    }

    #[cold]
    fn decode_block_at(&self, start: u64, variant: Variant) -> Option<(&Block, usize)> {
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = |address| self.contains(address) && self.decoded_block_at(address, variant).is_none();
        let mut lowering = Lowering::new(variant, self.quick);
        let mut marks = [(0, 0); BLOCK_LENGTH + 1];
        let (mut address, mut length, mut breakpoints) = (start, 0, 0);
        while length < BLOCK_LENGTH && self.page_of(address, variant).is_some() && is_new(address) {
            let instruction = self.instruction_at(address);
            let (next, is_last) = (instruction.next(), instruction.is_last());
            lowering.push(instruction, length as u8);
            breakpoints |= u64::from(decoded.breakpoints.contains(&address)) << length;
            (address, length) = (next, length + 1);
            marks[length] = ((address.wrapping_sub(start) / 4) as u16, lowering.len() as u16);
            if is_last {
                break;
            }
        }
        if length > 0 {
            let (steps, register_counts, joined) = lowering.finish();
            let breakpoints = AtomicU64::new(breakpoints);
            let block =
                Arc::new(Block { steps, start, breakpoints, joined, register_counts, length: length as u8, marks });
            decoded.blocks.push(Arc::clone(&block));
            for position in 0..length {
                let (page, word) = self.page_of(block.address(position), variant)?;
                let page = page.get_or_init(|| Box::new([const { AtomicPtr::new(null_mut()) }; PAGE_WORDS]));
                page[word].store(Arc::as_ptr(&block).cast_mut().wrapping_byte_add(position), Ordering::Release);
            }
        }
        self.decoded_block_at(start, variant)
    }
}
