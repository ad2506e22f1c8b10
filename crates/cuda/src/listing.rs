//! The text of instructions, from NVIDIA's `nvdisasm`. It is slow to start, so it is given a function at a time.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanedb_sass::Generation;

/// On the path, or where the toolkit installs itself.
const PROGRAMS: [&str; 2] = ["nvdisasm", "/usr/local/cuda/bin/nvdisasm"];

pub struct Function {
    pub generation: Generation,
    pub image: Arc<[u8]>,
    pub in_image: Range<usize>,
    /// The address that each relocated instruction names, by its offset.
    pub relocations: BTreeMap<u64, u64>,
}

/// A function's text by address, once it has been asked for.
type Listing = (Function, Option<BTreeMap<u64, String>>);

/// The loaded functions, by their addresses.
#[derive(Default)]
pub struct Listings(Mutex<BTreeMap<u64, Listing>>);

impl Listings {
    fn functions(&self) -> MutexGuard<'_, BTreeMap<u64, Listing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, address: u64, function: Function) {
        self.functions().insert(address, (function, None));
    }

    pub fn retain(&self, is_loaded: impl Fn(u64) -> bool) {
        self.functions().retain(|&address, _| is_loaded(address));
    }

    pub fn text_at(&self, address: u64) -> Option<String> {
        let mut functions = self.functions();
        let (&start, (Function { generation, image, in_image, relocations }, text)) =
            functions.range_mut(..=address).next_back()?;
        let code = image.get(in_image.clone()).filter(|code| address - start < code.len() as u64)?;
        let line =
            text.get_or_insert_with(|| disassemble(code, start, *generation).unwrap_or_default()).get(&address)?;
        // The driver's copy of a cubin doesn't have a call's target in the form that the GPU runs.
        Some(match line.rsplit_once(" 0x").filter(|(call, _)| call.contains("CALL.ABS")) {
            Some((call, _)) => match relocations.get(&(address - start)) {
                Some(target) => format!("{call} {target:#x}"),
                None => format!("{call} ?"),
            },
            None => line.clone(),
        })
    }
}

fn disassemble(code: &[u8], address: u64, generation: Generation) -> Option<BTreeMap<u64, String>> {
    let mut file = tempfile::NamedTempFile::new().ok()?;
    file.write_all(code).ok()?;
    // With the suffix, a target has the instructions that only that one GPU runs as well.
    let target = format!("SM{}{}", generation.0, if generation >= Generation(90) { "a" } else { "" });
    let arguments = ["--binary", &target, "--base-address", &format!("{address:#x}")];
    let output =
        PROGRAMS.iter().find_map(|program| Command::new(program).args(arguments).arg(file.path()).output().ok())?;
    // Such as `/*7ff1f77a0c40*/     @P0 EXIT ;`.
    let parse = |line: &str| {
        let (address, text) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        let words: Vec<_> = text.trim_end_matches(';').split_whitespace().collect();
        Some((u64::from_str_radix(address, 16).ok()?, words.join(" ")))
    };
    Some(String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect())
}
