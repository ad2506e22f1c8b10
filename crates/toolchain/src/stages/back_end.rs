//! Runs AMD's LLVM through its C interface. LLVM ends the process on some errors, and reads its options only once, so a
//! process runs one job.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use super::locations::for_amd;
use super::{TRIPLE, alignment, declarations, evidence, initializers, registers, shared_layout, subscripts, waits};

/// One of LLVM's objects. None is ever freed.
type Handle = *mut c_void;
type Text = *const c_char;

const POSITION_INDEPENDENT: c_int = 2;
const DEFAULT_CODE_MODEL: c_int = 0;

type DiagnosticHandler = unsafe extern "C" fn(Handle, &Library);

/// Prints one of LLVM's diagnostics, and ends the process if it is an error.
///
/// # Safety
/// `diagnostic` must be one that `llvm` is reporting.
unsafe extern "C" fn report(diagnostic: Handle, llvm: &Library) {
    /// It is given for a function that no kernel calls any more, as it has been inlined, and that is kept for a debugger.
    const UNCALLED: &str = "local memory global used by non-kernel function";
    // SAFETY: Each signature is that of LLVM's C interface, and the description is a C string.
    let read = || unsafe {
        let severity = llvm.get::<unsafe extern "C" fn(Handle) -> c_int>("LLVMGetDiagInfoSeverity").ok()?(diagnostic);
        let text = llvm.get::<unsafe extern "C" fn(Handle) -> Text>("LLVMGetDiagInfoDescription").ok()?(diagnostic);
        Some((severity, CStr::from_ptr(text).to_string_lossy()))
    };
    match read().unwrap_or((0, "AMD's back end fails, and its reason can't be read".into())) {
        (0, text) => {
            eprintln!("error: {text}");
            std::process::exit(1);
        }
        (1, text) if !text.contains(UNCALLED) => eprintln!("warning: {text}"),
        _ => {}
    }
}

/// The compilation of one module for one chip.
pub struct Job<'a> {
    pub chip: &'a str,
    /// Such as `+wavefrontsize64`.
    pub features: Vec<&'a str>,
    /// What `-mllvm` passed.
    pub options: Vec<&'a str>,
    /// What follows `-O`.
    pub level: &'a str,
    /// Whether to write assembly, and not an object file.
    pub as_text: bool,
    pub output: &'a OsStr,
    /// IR that has the functions which it only declares.
    pub library: Option<&'a str>,
}

impl Job<'_> {
    /// Compiles clang's `ir` with the library under `packages`.
    pub fn run(&self, packages: &Path, ir: &str) -> Result<()> {
        let ir = &initializers::store_shared_addresses(ir);
        let uses_registers = ir.contains(registers::UNOPTIMIZED);
        let (effort, passes): (c_int, _) = match self.level {
            // The least effort spills every value that outlives its block.
            "0" => (uses_registers.into(), ir.contains(evidence::HELPERS).then_some(c"always-inline")),
            "" | "1" | "g" => (1, Some(c"default<O1>")),
            "2" => (2, Some(c"default<O2>")),
            "s" => (2, Some(c"default<Os>")),
            "z" => (2, Some(c"default<Oz>")),
            _ => (3, Some(c"default<O3>")),
        };
        let (triple, chip) = (CString::new(TRIPLE)?, CString::new(self.chip)?);
        let (features, output) =
            (CString::new(self.features.join(","))?, CString::new(self.output.as_encoded_bytes())?);
        // That scheduler moves the note of where a kernel's ids arrive to after their registers have been used again.
        let keeps_ids = ir.contains("#dbg_").then_some(&"-enable-post-misched=false");
        // That pass has one lane make a whole wave's atomic update, and the checker must see which of CUDA's threads did.
        let keeps_atomics = ir.contains("@__lanedb_cuda_signals").then_some(&"-amdgpu-atomic-optimizer-strategy=None");
        let options = ["hipcc", "-amdgpu-spill-cfi-saved-regs"].iter().chain(keeps_ids).chain(keeps_atomics);
        let options = options.chain(&self.options);
        let options = options.map(|&option| CString::new(option)).collect::<Result<Vec<_>, _>>()?;
        let options: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        // OpenCL code has evidence of its own, and only when it is checked.
        let ir = if self.level == "0" && self.library.is_none() {
            for_amd(&subscripts::mark(&declarations::mark(ir)))
        } else {
            for_amd(ir)
        };

        // SAFETY: The library is the pinned build of LLVM, whose constructors only register its options.
        let llvm = unsafe { Library::new(packages.join("lib/librocmllvm.so")) }.context("can't load AMD's back end")?;
        let llvm = Box::leak(Box::new(llvm));
        macro_rules! call {
            ($name:literal($($value:expr => $kind:ty),*) $(-> $result:ty)?) => {
                llvm.get::<unsafe extern "C" fn($($kind),*) $(-> $result)?>(concat!("LLVM", $name))?($($value),*)
            };
        }
        let (mut target, mut message): (Handle, Text) = (null_mut(), c"".as_ptr());
        // SAFETY: Each signature is that of LLVM's C interface. The strings outlive the calls, each handle is used only
        // after the call that made it succeeded, and `message` is always a C string.
        unsafe {
            let said = |message: Text| CStr::from_ptr(message).to_string_lossy().chars().take(600).collect::<String>();
            call!("InitializeAMDGPUTargetInfo"());
            call!("InitializeAMDGPUTarget"());
            call!("InitializeAMDGPUTargetMC"());
            call!("InitializeAMDGPUAsmPrinter"());
            call!("InitializeAMDGPUAsmParser"());
            call!("ParseCommandLineOptions"(
                options.len() as c_int => c_int, options.as_ptr() => *const Text, c"".as_ptr() => Text
            ));
            let context = call!("ContextCreate"() -> Handle);
            let library = &raw const *llvm;
            call!("ContextSetDiagnosticHandler"(context => Handle, report => DiagnosticHandler, library => *const Library));
            let parse = |ir: &str| {
                let (mut module, mut message): (Handle, Text) = (null_mut(), c"".as_ptr());
                let buffer = call!("CreateMemoryBufferWithMemoryRangeCopy"(
                    ir.as_ptr() => *const u8, ir.len() => usize, c"device".as_ptr() => Text
                ) -> Handle);
                let failed = call!("ParseIRInContext"(
                    context => Handle, buffer => Handle, &mut module => *mut Handle, &mut message => *mut Text
                ) -> c_int);
                ensure!(failed == 0, "AMD's back end can't read clang's output: {}", said(message));
                Ok(module)
            };
            let failed = call!("GetTargetFromTriple"(
                triple.as_ptr() => Text, &mut target => *mut Handle, &mut message => *mut Text
            ) -> c_int);
            ensure!(failed == 0, "{}", said(message));
            let machine = call!("CreateTargetMachine"(
                target => Handle, triple.as_ptr() => Text, chip.as_ptr() => Text, features.as_ptr() => Text,
                effort => c_int, POSITION_INDEPENDENT => c_int, DEFAULT_CODE_MODEL => c_int
            ) -> Handle);
            let transform = |module: Handle, passes: &CStr| {
                let settings = call!("CreatePassBuilderOptions"() -> Handle);
                let error = call!("RunPasses"(
                    module => Handle, passes.as_ptr() => Text, machine => Handle, settings => Handle
                ) -> Handle);
                ensure!(error.is_null(), "{}", said(call!("GetErrorMessage"(error => Handle) -> Text)));
                Ok(())
            };
            let text_of = |module: Handle| {
                anyhow::Ok(CStr::from_ptr(call!("PrintModuleToString"(module => Handle) -> Text)).to_str()?)
            };
            let mut module = parse(&ir)?;
            if uses_registers {
                transform(module, c"mem2reg")?;
                module = parse(&text_of(module)?.replace(registers::UNOPTIMIZED, " optnone"))?;
            }
            if let Some(library) = self.library {
                let failed = call!("LinkModules2"(module => Handle, parse(&for_amd(library))? => Handle) -> c_int);
                ensure!(failed == 0, "can't link the device library");
            }
            passes.map_or(Ok(()), |passes| transform(module, passes))?;
            if self.level == "0" && ir.contains(" @__ockl_wf") {
                // These functions of the device library have a branch for each chip, and only this chip's can be compiled.
                transform(module, c"function(instsimplify,simplifycfg),globaldce")?;
            }
            if ir.lines().any(|line| line.starts_with(alignment::SIGNALS)) {
                module = parse(&alignment::add_tests(&waits::mark_waits(text_of(module)?), alignment::SIGNALS))?;
                transform(module, c"always-inline")?;
            }
            if shared_layout::is_needed(&ir) {
                transform(module, shared_layout::PASS)?;
                let section = shared_layout::section(text_of(module)?);
                call!("AppendModuleInlineAsm"(module => Handle, section.as_ptr() => *const u8, section.len() => usize));
            }
            let failed = call!("TargetMachineEmitToFile"(
                machine => Handle, module => Handle, output.as_ptr() => Text, c_int::from(!self.as_text) => c_int,
                &mut message => *mut Text
            ) -> c_int);
            ensure!(failed == 0, "can't write {}: {}", self.output.display(), said(message));
        }
        Ok(())
    }
}
