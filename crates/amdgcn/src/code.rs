//! Machine code, decoded into blocks of steps.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::block::{BLOCK_LENGTH, Block};
use crate::compile::{Compiler, Traces};
use crate::decode::decode;
use crate::execute::instruction::{Body, Instruction};
use crate::execute::{Lowering, Variant};
use crate::{Filter, GroupTrace, Launch, Subtarget};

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
    traces: Option<Traces>,
}

#[derive(Default)]
struct Decoded {
    /// Keeps alive what the pages point at.
    blocks: Vec<Arc<Block>>,
    breakpoints: BTreeMap<u64, Breakpoint>,
    changes: u64,
}

/// Its filter, if it has one.
type Breakpoint = Option<Arc<dyn Filter>>;

const _: () = assert!(align_of::<Block>() >= BLOCK_LENGTH, "a pointer's low bits hold a position");

impl Code {
    /// The code in `bytes`, which are loaded at `start`.
    pub fn new(subtarget: impl Into<Subtarget>, start: u64, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Code {
        let subtarget = subtarget.into();
        let pages = (0..bytes.as_ref().len().div_ceil(4 * PAGE_WORDS)).map(|_| Default::default()).collect();
        let quick = crate::execute::avx2::is_available();
        let (bytes, decoded) = (Box::new(bytes), Mutex::default());
        Code { subtarget, start, bytes, pages, decoded, quick, sram_ecc: true, traces: None }
    }

    /// Has its hot parts compiled. A wave's results are the same, but for the sign and payload of a NaN.
    #[must_use]
    pub fn with_compiler(self, compiler: Option<Compiler>) -> Code {
        Code {
            traces: compiler.map(|compiler| Traces::new(compiler, self.start, self.bytes_at(self.start).len())),
            ..self
        }
    }

    /// How many compiled traces it has.
    pub fn trace_count(&self) -> usize {
        self.traces.as_ref().map_or(0, Traces::count)
    }

    /// Whether its hot code is compiled.
    pub fn compiles(&self) -> bool {
        self.traces.is_some()
    }

    /// Counts `dispatched` more groups of a launch with this much shared memory, and gives their trace if they have one.
    pub fn group_trace(&self, launch: &Launch, local_size: usize, dispatched: u64) -> Option<Arc<GroupTrace>> {
        self.traces.as_ref()?.group_trace(launch, local_size, dispatched)
    }

    #[inline(always)]
    pub(crate) fn traces(&self) -> Option<&Traces> {
        self.traces.as_ref()
    }

    fn decoded(&self) -> MutexGuard<'_, Decoded> {
        self.decoded.lock().unwrap_or_else(PoisonError::into_inner)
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

    /// Sets a breakpoint, or changes its filter. Compiled code passes it where that is false, and a wave stops there otherwise.
    /// One that is running meanwhile sees it within a few thousand instructions.
    pub fn set_breakpoint(&self, address: u64, filter: Option<Arc<dyn Filter>>) {
        self.change_breakpoint(address, Some(filter));
    }

    /// Clears one.
    pub fn clear_breakpoint(&self, address: u64) {
        self.change_breakpoint(address, None);
    }

    fn change_breakpoint(&self, address: u64, breakpoint: Option<Breakpoint>) {
        let (mut decoded, set) = (self.decoded(), breakpoint.is_some());
        decoded.changes += 1;
        decoded.breakpoints.remove(&address);
        decoded.breakpoints.extend(breakpoint.map(|breakpoint| (address, breakpoint)));
        self.traces.iter().for_each(|traces| traces.discard(address));
        for (block, position) in Variant::ALL.into_iter().filter_map(|variant| self.decoded_block_at(address, variant))
        {
            block.set_breakpoint(position, set);
        }
    }

    pub(crate) fn breakpoint_at(&self, address: u64) -> Option<Breakpoint> {
        self.decoded().breakpoints.get(&address).cloned()
    }

    /// How often its breakpoints have changed.
    pub(crate) fn changes(&self) -> u64 {
        self.decoded().changes
    }

    /// Does something if its breakpoints have had just so many changes, and before they can have another.
    pub(crate) fn unless_changed(&self, changes: u64, action: impl FnOnce()) {
        let decoded = self.decoded();
        if decoded.changes == changes {
            action();
        }
    }

    /// A block of just the instruction at `address`.
    pub(crate) fn block_of_one(&self, address: u64, variant: Variant) -> Block {
        Block::new(address, Lowering::new(variant, self.quick), [self.instruction_at(address)].into_iter())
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
        let mut decoded = self.decoded();
        let is_new = |address| self.contains(address) && self.decoded_block_at(address, variant).is_none();
        let decode = |address| {
            (self.page_of(address, variant).is_some() && is_new(address)).then(|| self.instruction_at(address))
        };
        let instructions = std::iter::successors(decode(start), |previous| decode(previous.next()));
        let block = Arc::new(Block::new(start, Lowering::new(variant, self.quick), instructions));
        if block.len() > 0 {
            decoded.blocks.push(Arc::clone(&block));
            for position in 0..block.len() {
                block.set_breakpoint(position, decoded.breakpoints.contains_key(&block.address(position)));
            }
            for position in 0..block.len() {
                let (page, word) = self.page_of(block.address(position), variant)?;
                let page = page.get_or_init(|| Box::new([const { AtomicPtr::new(null_mut()) }; PAGE_WORDS]));
                page[word].store(Arc::as_ptr(&block).cast_mut().wrapping_byte_add(position), Ordering::Release);
            }
        }
        self.decoded_block_at(start, variant)
    }
}
