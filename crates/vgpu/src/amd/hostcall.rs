//! The host's half of the device library's hostcalls, by which a wave prints and gets memory for `malloc`.
//!
//! A wave takes a packet from a stack of free ones, fills a slot for each lane, pushes it on a stack of ready ones,
//! rings a doorbell and polls the packet. The worker that runs the wave answers at the doorbell.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use lanedb_machine::{Lane, LaneMask};

use super::printf;
use crate::loader::BLOCK_MARK;
use crate::memory::{Memory, Request};
use crate::{Allocation, Freed, MemoryKind, Output, Result, limits, lock};

/// A wave needs one for as long as it is in a call, and takes one without looking whether any is left.
const PACKETS: u64 = 8 * limits::RESIDENT_WAVES as u64;

// The buffer: six words that the library knows, then what those point to.
const READY_STACK: u64 = 32;
const SIGNAL: u64 = 64;
const MAILBOX: u64 = 128;
const HEADERS: u64 = 256;
const HEADER_SIZE: u64 = 24;
const PAYLOADS: u64 = HEADERS + PACKETS * HEADER_SIZE;
const SLOT_SIZE: u64 = 64;
/// A packet has 64 slots, however wide a wave is.
const PAYLOAD_SIZE: u64 = 64 * SLOT_SIZE;

const SERVICE_PRINTF: u32 = 2;
const SERVICE_MEMORY: u32 = 3;

// The first word of a slot that carries part of a message.
const BEGIN: u64 = 1;
const END: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// The most words in all unfinished messages together.
const MOST_WORDS: usize = 1 << 24;
/// The library's record of its slabs, which starts as zeros.
const HEAP_SIZE: u64 = 128 << 10;

/// Something that answering a hostcall does, told before it is done unless it says otherwise.
pub(crate) enum Effect<'a> {
    /// A word is stored at an address.
    Store(u64, u64),
    /// A lane asks to free this address, which is no slab's.
    AsksToFree(Lane, u64),
    /// A slab or a block of the heap is freed.
    WillFree(&'a Allocation),
    /// Text for the caller to print.
    Print(Output, &'a [u8]),
    /// Told afterwards.
    Allocated(Arc<Allocation>),
    /// Told afterwards.
    Freed(Freed),
}

/// One program's hostcall buffer and device heap, made when a kernel first asks for them.
pub(crate) struct Hostcalls {
    memory: Arc<Memory>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    buffer: Option<u64>,
    heap: Option<u64>,
    messages: HashMap<u64, Vec<u64>>,
    words: usize,
    last_message: u64,
}

impl Hostcalls {
    pub fn new(memory: Arc<Memory>) -> Hostcalls {
        Hostcalls { memory, state: Mutex::default() }
    }

    pub fn buffer(&self) -> Result<u64> {
        let mut state = lock(&self.state);
        if let Some(buffer) = state.buffer {
            return Ok(buffer);
        }
        let buffer = self.allocate(PAYLOADS + PACKETS * PAYLOAD_SIZE)?;
        // A stack's pointers are packet numbers with a tag above them, and 0 is the end, so packet 0 goes unused.
        self.store_words(buffer, &[buffer + HEADERS, buffer + PAYLOADS, buffer + SIGNAL, 1, 0, PACKETS - 1])?;
        // A signal with a mailbox makes the wave send a message after it has raised the signal.
        self.store_words(buffer + SIGNAL, &[1, 0, buffer + MAILBOX])?;
        let headers: Vec<u64> = (1..PACKETS).flat_map(|next| [next, 0, 0]).collect();
        self.store_words(buffer + HEADERS, &headers)?;
        Ok(*state.buffer.insert(buffer))
    }

    pub fn heap(&self) -> Result<u64> {
        let mut state = lock(&self.state);
        let heap = state.heap.map_or_else(|| self.allocate(HEAP_SIZE), Ok)?;
        Ok(*state.heap.insert(heap))
    }

    fn allocate(&self, size: u64) -> Result<u64> {
        Ok(self.memory.allocate(Request::new(size, MemoryKind::Runtime, 0))?.0.address)
    }

    /// Whether any packet is ready.
    pub fn has_requests(&self) -> bool {
        lock(&self.state).buffer.is_some_and(|buffer| self.word(buffer + READY_STACK).load(Ordering::Relaxed) != 0)
    }

    /// Answers every packet that is ready, for the wave with the calls `callers`. The error names a service that isn't
    /// implemented.
    pub fn serve(&self, agent: u32, callers: &[u64], tell: &mut dyn FnMut(Effect<'_>)) -> Result<(), String> {
        let mut state = lock(&self.state);
        let Some(buffer) = state.buffer else { return Ok(()) };
        tell(Effect::Store(buffer + READY_STACK, 0));
        let mut next = self.word(buffer + READY_STACK).swap(0, Ordering::AcqRel);
        // A kernel can scribble a cycle into the stack.
        for _ in 0..PACKETS {
            if next == 0 {
                break;
            }
            let header = buffer + HEADERS + next % PACKETS * HEADER_SIZE;
            let payload = buffer + PAYLOADS + next % PACKETS * PAYLOAD_SIZE;
            let [following, lanes, service] = self.load_words(header);
            for lane in LaneMask(lanes).iter() {
                let slot = payload + u64::from(lane) * SLOT_SIZE;
                let answer = match service as u32 {
                    SERVICE_PRINTF => state.append(self.load_words(slot), tell),
                    SERVICE_MEMORY => match self.load_words(slot) {
                        [0, size] => self.allocate_heap(size, agent, callers, tell),
                        [address, _] => self.free_heap(address, lane, callers, tell),
                    },
                    other => return Err(format!("hostcall service {other} is not implemented")),
                };
                tell(Effect::Store(slot, answer));
                self.word(slot).store(answer, Ordering::Relaxed);
            }
            // The upper half of this word is the flag that the wave polls.
            tell(Effect::Store(header + 16, service & 0xffff_ffff));
            self.word(header + 16).store(service & 0xffff_ffff, Ordering::Release);
            next = following;
        }
        Ok(())
    }

    fn allocate_heap(&self, size: u64, agent: u32, callers: &[u64], tell: &mut dyn FnMut(Effect<'_>)) -> u64 {
        let request = match size & BLOCK_MARK {
            0 => Request::new(size, MemoryKind::Heap, agent),
            _ => Request { callers: callers.into(), ..Request::new(size - BLOCK_MARK, MemoryKind::Block, agent) },
        };
        let Ok((block, _)) = self.memory.allocate(request) else { return 0 };
        tell(Effect::Allocated(block.clone()));
        block.address
    }

    fn free_heap(&self, address: u64, lane: Lane, callers: &[u64], tell: &mut dyn FnMut(Effect<'_>)) -> u64 {
        let found = self.memory.find(address).filter(|block| block.address == address);
        if found.as_ref().is_none_or(|block| block.kind != MemoryKind::Heap) {
            tell(Effect::AsksToFree(lane, address));
        }
        if let Some(block) = found.filter(|block| matches!(block.kind, MemoryKind::Heap | MemoryKind::Block)) {
            tell(Effect::WillFree(&block));
            if let Some(freed) = self.memory.free(address, callers.into()) {
                tell(Effect::Freed(freed));
            }
        }
        0
    }

    fn word(&self, address: u64) -> &AtomicU64 {
        let pointer = self.memory.pointer(address..address + 8).expect("the hostcall buffer is in device memory");
        // SAFETY: `self` keeps the memory mapped, and every address given here is a multiple of 8 into the buffer.
        unsafe { AtomicU64::from_ptr(pointer.cast().as_ptr()) }
    }

    fn load_words<const COUNT: usize>(&self, address: u64) -> [u64; COUNT] {
        std::array::from_fn(|index| self.word(address + 8 * index as u64).load(Ordering::Relaxed))
    }

    fn store_words(&self, address: u64, words: &[u64]) -> Result<()> {
        self.memory.store(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())
    }
}

impl State {
    /// Adds up to seven words to a lane's message, and prints it if that was its end.
    fn append(&mut self, [descriptor, words @ ..]: [u64; 8], tell: &mut dyn FnMut(Effect<'_>)) -> u64 {
        let mut id = descriptor >> ID_SHIFT;
        if descriptor & BEGIN != 0 {
            self.last_message += 1;
            id = self.last_message;
        }
        let mut message = self.messages.remove(&id).unwrap_or_default();
        let words = &words[..(descriptor >> LENGTH_SHIFT & 7) as usize];
        if self.words < MOST_WORDS {
            message.extend(words);
            self.words += words.len();
        }
        if descriptor & END == 0 {
            if !message.is_empty() {
                self.messages.insert(id, message);
            }
            return id << ID_SHIFT | descriptor & 0xff & !BEGIN;
        }
        self.words -= message.len();
        let Some((&control, rest)) = message.split_first() else { return 0 };
        let text = printf::format(rest);
        tell(Effect::Print(if control & 1 == 0 { Output::Standard } else { Output::Error }, &text));
        text.len() as u64
    }
}
