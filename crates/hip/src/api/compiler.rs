//! hipRTC, and the linker that ROCm 6.4 repeats in HIP itself. Another lanedb does the compiling.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, PoisonError};

use lanedb_wire::compiler::{Job, Outcome};

use crate::ffi::{In, Out, Text};
use crate::runtime::{Handle, new_handle, with};
use crate::status::Error;
use crate::system;

/// `HIPRTC_JIT_INPUT_LLVM_BITCODE`.
const BITCODE: u32 = 100;

/// A `hiprtcResult` other than success.
#[derive(Clone, Copy)]
enum Failure {
    InvalidInput = 3,
    InvalidProgram = 4,
    Compilation = 6,
    NoNameExpressionsAfterCompilation = 8,
    NoLoweredNamesBeforeCompilation = 9,
    NameExpressionNotValid = 10,
    Internal = 11,
    Linking = 100,
}

type Result<T = ()> = std::result::Result<T, Failure>;

/// The only errors of HIP's that arise here are null pointers.
impl From<Error> for Failure {
    fn from(_: Error) -> Failure {
        Failure::InvalidInput
    }
}

/// A `hiprtcProgram` or a `hiprtcLinkState`.
#[derive(Default)]
struct Program {
    job: Job,
    outcome: Option<Outcome>,
    /// The outcome's names, as the program is given them.
    names: Vec<Option<CString>>,
}

static PROGRAMS: Mutex<BTreeMap<Handle, Program>> = Mutex::new(BTreeMap::new());

fn programs<T>(body: impl FnOnce(&mut BTreeMap<Handle, Program>) -> T) -> T {
    body(&mut PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner))
}

fn with_program<T>(handle: Handle, body: impl FnOnce(&mut Program) -> Result<T>) -> Result<T> {
    programs(|all| {
        body(all.get_mut(&handle).ok_or(if handle == 0 { Failure::InvalidInput } else { Failure::InvalidProgram })?)
    })
}

fn create(out: &Out<Handle>, job: Job) -> Result {
    let handle = new_handle();
    out.set(handle)?;
    programs(|all| all.insert(handle, Program { job, ..Program::default() }));
    Ok(())
}

fn destroy(handle: Handle) -> Result {
    programs(|all| all.remove(&handle)).map(drop).ok_or(Failure::InvalidInput)
}

fn string(text: Text) -> Result<String> {
    Ok(text.get()?.to_string_lossy().into_owned())
}

/// Compiles with no lock held, and says whether that gave code.
fn build(handle: Handle, options: Vec<String>) -> Result<bool> {
    let job = with_program(handle, |program| Ok(program.job.clone()))?;
    let chip = with(|gpu| Ok(gpu.description()?.architecture.clone())).map_err(|_| Failure::Internal)?;
    let outcome = system::compile(&Job { options, chip, ..job }).map_err(|error| {
        system::complain(format_args!("can't start the compiler: {error}"));
        Failure::Internal
    })?;
    with_program(handle, |program| {
        program.names = outcome.names.iter().map(|name| CString::new(name.clone()?).ok()).collect();
        Ok(program.outcome.insert(outcome).code.is_some())
    })
}

/// Runs `body` on the code, if there is any and it is bitcode or not as wanted.
fn with_code<T>(handle: Handle, is_bitcode: bool, body: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    with_program(handle, |program| {
        let code = program.outcome.as_ref().and_then(|outcome| outcome.code.as_deref());
        body(code.filter(|code| code.starts_with(b"BC") == is_bitcode).ok_or(Failure::InvalidProgram)?)
    })
}

/// The log with its terminator, or nothing if it is empty.
fn log(handle: Handle) -> Result<Vec<u8>> {
    let text = with_program(handle, |program| Ok(program.outcome.as_ref().map(|outcome| outcome.log.clone())))?;
    Ok(text.filter(|text| !text.is_empty()).map_or_else(Vec::new, |text| (text + "\0").into_bytes()))
}

fn add_bitcode(handle: Handle, kind: u32, bytes: Vec<u8>) -> Result {
    if kind != BITCODE || !bytes.starts_with(b"BC") {
        system::complain("the run-time linker takes only LLVM's bitcode, as hiprtcGetBitcode gives it");
        return Err(Failure::InvalidInput);
    }
    with_program(handle, |program| {
        program.job.bitcode.push(bytes);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(code: i32) -> *const c_char {
    const NAMES: [&CStr; 12] = [
        c"HIPRTC_SUCCESS",
        c"HIPRTC_ERROR_OUT_OF_MEMORY",
        c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
        c"HIPRTC_ERROR_INVALID_INPUT",
        c"HIPRTC_ERROR_INVALID_PROGRAM",
        c"HIPRTC_ERROR_INVALID_OPTION",
        c"HIPRTC_ERROR_COMPILATION",
        c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
        c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
        c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
        c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
        c"HIPRTC_ERROR_INTERNAL_ERROR",
    ];
    let other = if code == Failure::Linking as i32 { c"HIPRTC_ERROR_LINKING" } else { c"Invalid HIPRTC error code" };
    NAMES.get(code as usize).unwrap_or(&other).as_ptr()
}

/// Declares exported functions that return `hiprtcResult`. A name after `&` is HIP's own for the same function, which
/// returns `hipError_t`.
macro_rules! compiler_exports {
    ($(fn $name:ident $(& $in_hip:ident)? ($($parameters:tt)*) $body:block)*) => {$(
        compiler_exports!(@one $name [$($in_hip)?] ($($parameters)*) $body);
    )*};
    (@one $name:ident [] ($($argument:ident: $kind:ty),* $(,)?) $body:block) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $kind),*) -> i32 {
            code_of(|| $body)
        }
    };
    (@one $name:ident [$in_hip:ident] ($($argument:ident: $kind:ty),* $(,)?) $body:block) => {
        compiler_exports!(@one $name [] ($($argument: $kind),*) $body);
        exports! {
            fn $in_hip($($argument: $kind),*) {
                crate::status::valid($name($($argument),*) == 0)
            }
        }
    };
}

fn code_of(body: impl FnOnce() -> Result) -> i32 {
    body().map_or_else(|failure| failure as i32, |()| 0)
}

compiler_exports! {
    fn hiprtcVersion(major: Out<i32>, minor: Out<i32>) {
        Ok(major.set(9).and(minor.set(0))?)
    }

    fn hiprtcCreateProgram(out: Out<Handle>, source: Text, name: Text, count: i32, headers: In<Text>, names: In<Text>) {
        let count = usize::try_from(count).map_err(|_| Failure::InvalidInput)?;
        // SAFETY: the caller passes `count` headers, and as many names.
        let headers = unsafe { names.list(count)?.into_iter().zip(headers.list(count)?) };
        let headers = headers.map(|(name, text)| Ok((string(name)?, text.get()?.to_bytes().to_vec())));
        let name = string(name).ok().filter(|name| !name.is_empty()).unwrap_or_else(|| "CompileSource".into());
        let (source, headers) = (source.get()?.to_bytes().to_vec(), headers.collect::<Result<_>>()?);
        create(&out, Job { name, source, headers, ..Job::default() })
    }

    fn hiprtcDestroyProgram(handle: In<Handle>) {
        destroy(handle.get()?)
    }

    fn hiprtcAddNameExpression(handle: Handle, expression: Text) {
        with_program(handle, |program| {
            if program.outcome.as_ref().is_some_and(|outcome| outcome.code.is_some()) {
                return Err(Failure::NoNameExpressionsAfterCompilation);
            }
            program.job.expressions.push(string(expression)?);
            Ok(())
        })
    }

    fn hiprtcCompileProgram(handle: Handle, count: i32, options: In<Text>) {
        // SAFETY: the caller passes `count` options.
        let options = unsafe { options.list(usize::try_from(count).map_err(|_| Failure::InvalidInput)?) }?;
        let options = options.into_iter().map(string).collect::<Result<_>>()?;
        build(handle, options)?.then_some(()).ok_or(Failure::Compilation)
    }

    fn hiprtcGetLoweredName(handle: Handle, expression: Text, out: Out<*const c_char>) {
        let expression = string(expression)?;
        with_program(handle, |program| {
            program.outcome.as_ref().ok_or(Failure::NoLoweredNamesBeforeCompilation)?;
            let index = program.job.expressions.iter().position(|known| *known == expression);
            let name = index.and_then(|index| program.names.get(index)?.as_ref());
            Ok(out.set(name.ok_or(Failure::NameExpressionNotValid)?.as_ptr())?)
        })
    }

    fn hiprtcGetProgramLogSize(handle: Handle, out: Out<usize>) {
        Ok(out.set(log(handle)?.len())?)
    }

    fn hiprtcGetProgramLog(handle: Handle, out: Out<u8>) {
        let log = log(handle)?;
        // SAFETY: the caller passes room for the size that it was told.
        Ok(if log.is_empty() { Ok(()) } else { unsafe { out.set_all(log) } }?)
    }

    fn hiprtcGetCodeSize(handle: Handle, out: Out<usize>) {
        with_code(handle, false, |code| Ok(out.set(code.len())?))
    }

    fn hiprtcGetCode(handle: Handle, out: Out<u8>) {
        // SAFETY: the caller passes room for the size that it was told.
        with_code(handle, false, |code| Ok(unsafe { out.set_all(code.iter().copied()) }?))
    }

    fn hiprtcGetBitcodeSize(handle: Handle, out: Out<usize>) {
        with_code(handle, true, |code| Ok(out.set(code.len())?))
    }

    fn hiprtcGetBitcode(handle: Handle, out: Out<u8>) {
        // SAFETY: the caller passes room for the size that it was told.
        with_code(handle, true, |code| Ok(unsafe { out.set_all(code.iter().copied()) }?))
    }

    fn hiprtcLinkCreate & hipLinkCreate(_count: u32, _options: u64, _values: u64, out: Out<Handle>) {
        create(&out, Job { name: "link.hip".into(), ..Job::default() })
    }

    fn hiprtcLinkAddData & hipLinkAddData(
        handle: Handle, kind: u32, data: In<u8>, size: usize, _name: u64, _count: u32, _options: u64, _values: u64,
    ) {
        // SAFETY: the caller passes `size` bytes.
        add_bitcode(handle, kind, unsafe { data.list(size) }?)
    }

    fn hiprtcLinkAddFile & hipLinkAddFile(
        handle: Handle, kind: u32, path: Text, _count: u32, _options: u64, _values: u64,
    ) {
        let bytes = std::fs::read(OsStr::from_bytes(path.get()?.to_bytes())).map_err(|_| Failure::InvalidInput)?;
        add_bitcode(handle, kind, bytes)
    }

    fn hiprtcLinkComplete & hipLinkComplete(handle: Handle, code: Out<*const u8>, size: Out<usize>) {
        if code.is_null() || size.is_null() {
            return Err(Failure::InvalidInput);
        }
        if !build(handle, Vec::new())? {
            system::complain(String::from_utf8_lossy(&log(handle)?).trim_end_matches(['\n', '\0']));
            return Err(Failure::Linking);
        }
        // The code lasts until the state is destroyed.
        with_code(handle, false, |bytes| Ok(code.set(bytes.as_ptr()).and(size.set(bytes.len()))?))
    }

    fn hiprtcLinkDestroy & hipLinkDestroy(handle: Handle) {
        destroy(handle)
    }
}
