//! Reads the command line of `nvcc`, as its manual describes it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::kits::cuda;
use crate::words::{self, joined, text};

/// The compute capability that the virtual GPU reports, as `__CUDA_ARCH__` has it.
const CAPABILITY: u32 = 800;

/// How many options files may be read. More must be a file that names itself.
const MOST_FILES: usize = 256;

/// The last step to take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    Version,
    Preprocess,
    Compile,
    LinkDevice,
    Archive,
    #[default]
    Link,
}

/// What a command line asks for.
#[derive(Debug, Default)]
pub struct Request {
    pub goal: Goal,
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    /// Where outputs go that `-o` doesn't name.
    pub output_folder: PathBuf,
    /// The value of `-x`.
    pub language: Option<OsString>,
    /// Flags for every source, in gcc's words.
    pub common: Vec<OsString>,
    /// Those for host code alone, and for the link.
    pub host: Vec<OsString>,
    /// Those for device code alone.
    pub device: Vec<OsString>,
    pub link: Vec<OsString>,
    pub host_compiler: Option<PathBuf>,
    pub is_relocatable: bool,
    pub is_verbose: bool,
    capabilities: Vec<u32>,
}

/// Each flag's short and long name. `=` marks one that takes a value.
const FLAGS: &str = "\
    V:version v:verbose E:preprocess M:generate-dependencies MM:generate-nonsystem-dependencies \
    MD:generate-dependencies-with-compile MMD:generate-nonsystem-dependencies-with-compile \
    MP:generate-dependency-targets MF:dependency-output= MT:dependency-target-name= c:compile dc:device-c \
    dw:device-w dlink:device-link lib:lib link:link o:output-file= x:x= I:include-path= isystem:system-include= \
    include:pre-include= D:define-macro= U:undefine-macro= L:library-path= l:library= shared:shared std:std= \
    O:optimize= G:device-debug w:disable-warnings arch:gpu-architecture= gencode:generate-code= \
    rdc:relocatable-device-code= ccbin:compiler-bindir= Xcompiler:compiler-options= Xlinker:linker-options= \
    optf:options-file= use_fast_math:use_fast_math ftz:ftz= fmad:fmad= default-stream:default-stream= ptx:ptx \
    odir:output-directory= ftemplate-depth:ftemplate-depth= cubin:cubin fatbin:fatbin optix-ir:optix-ir ltoir:ltoir \
    forward-unknown-to-host-compiler:forward-unknown-to-host-compiler forward-unknown-opts:forward-unknown-opts";

/// Those that tune NVIDIA's tools, or ask for what is always done.
const IGNORED: &str = "\
    g:debug lineinfo:generate-line-info code:gpu-code= m64:m64 m:machine= Xptxas:ptxas-options= \
    Xnvlink:nvlink-options= Xcudafe:cudafe-options= Xfatbin:fatbin-options= maxrregcount:maxrregcount= \
    prec-div:prec-div= prec-sqrt:prec-sqrt= cudart:cudart= cudadevrt:cudadevrt= t:threads= \
    split-compile:split-compile= dopt:dopt= dlto:dlink-time-opt Werror:Werror= \
    expt-relaxed-constexpr:expt-relaxed-constexpr expt-extended-lambda:expt-extended-lambda \
    extended-lambda:extended-lambda restrict:restrict keep:keep save-temps:save-temps keep-dir:keep-dir= \
    res-usage:resource-usage src-in-ptx:source-in-ptx diag-suppress:diag-suppress= diag-warn:diag-warn= \
    diag-error:diag-error= err-no:display-error-number Wreorder:Wreorder \
    Wno-deprecated-gpu-targets:Wno-deprecated-gpu-targets Wno-deprecated-declarations:Wno-deprecated-declarations \
    allow-unsupported-compiler:allow-unsupported-compiler extra-device-vectorization:extra-device-vectorization \
    Wdefault-stream-launch:Wdefault-stream-launch Wext-lambda-captures-this:Wext-lambda-captures-this \
    Wmissing-launch-bounds:Wmissing-launch-bounds ftemplate-backtrace-limit:ftemplate-backtrace-limit= \
    no-compress:no-compress compress-mode:compress-mode= objtemp:objdir-as-tempdir time:time= lto:lto \
    opt-info:optimization-info= target-dir:target-directory= static-global-template-stub:static-global-template-stub= \
    forward-unknown-to-host-linker:forward-unknown-to-host-linker";

/// The short name of the flag that `word` is, whether it takes a value, and the value if that is in the same word.
fn identify(word: &OsStr) -> Option<(&'static str, bool, Option<&OsStr>)> {
    let bytes = word.as_bytes();
    let (name, value) = match bytes.iter().position(|&byte| byte == b'=') {
        Some(at) => (&bytes[..at], Some(OsStr::from_bytes(&bytes[at + 1..]))),
        None => (bytes, None),
    };
    let name = name.strip_prefix(b"--").or(name.strip_prefix(b"-"))?;
    let mut rows = FLAGS.split_whitespace().chain(IGNORED.split_whitespace()).filter_map(|row| row.split_once(':'));
    if let Some((short, long)) =
        rows.find(|(short, long)| [*short, long.trim_end_matches('=')].map(str::as_bytes).contains(&name))
    {
        return Some((short, long.ends_with('='), value));
    }
    let short =
        ["I", "L", "D", "U", "l", "O", "o", "t"].into_iter().find(|short| bytes[1..].starts_with(short.as_bytes()))?;
    Some((short, true, Some(OsStr::from_bytes(&bytes[2..]))))
}

/// The items of a list with commas. A backslash or quotation marks keep a comma in its item.
fn items(list: &OsStr) -> Vec<OsString> {
    let (mut items, mut is_quoted, mut bytes) = (vec![Vec::new()], false, list.as_bytes().iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        is_quoted ^= byte == b'"';
        match (byte, items.last_mut()) {
            (b'\\', Some(item)) if bytes.peek() == Some(&b',') => item.extend(bytes.next()),
            (_, Some(item)) if byte != b',' || is_quoted => item.push(byte),
            _ => items.push(Vec::new()),
        }
    }
    items.iter().filter(|item| !item.is_empty()).map(|item| OsStr::from_bytes(item).to_owned()).collect()
}

/// The words of a list that nvcc would hand to another tool through a shell.
fn words_for_tool(list: &OsStr) -> Result<Vec<OsString>> {
    let all = words::split(list.to_str().context("it is not UTF-8")?)?;
    let split = |word: OsString| if text(&word).starts_with("-Wl,") { vec![word] } else { items(&word) };
    Ok(all.into_iter().flat_map(split).collect())
}

impl Request {
    pub fn parse(arguments: Vec<OsString>) -> Result<Request> {
        let (mut request, mut rest) = (Request::default(), std::collections::VecDeque::from(arguments));
        let (mut unknown, mut forwards_unknown, mut files) = (None, false, 0);
        while let Some(word) = rest.pop_front() {
            let Some((flag, takes_value, value)) = identify(&word) else {
                if word.as_bytes().starts_with(b"-") {
                    unknown.get_or_insert(word.clone());
                    request.host.push(word);
                } else {
                    request.inputs.push(word.into());
                }
                continue;
            };
            let value = match value {
                None if takes_value => rest.pop_front().with_context(|| format!("{} needs a value", word.display()))?,
                value => value.unwrap_or_default().to_owned(),
            };
            forwards_unknown |= matches!(flag, "forward-unknown-to-host-compiler" | "forward-unknown-opts");
            if flag == "optf" {
                for file in items(&value).iter().rev() {
                    files += 1;
                    ensure!(files <= MOST_FILES, "the options file {} includes itself", file.display());
                    words::read(file.as_ref())?.into_iter().rev().for_each(|word| rest.push_front(word));
                }
            }
            request.apply(flag, value).with_context(|| word.display().to_string())?;
        }
        if let Some(flag) = unknown.filter(|_| !forwards_unknown) {
            bail!("unknown option {}; give a flag of the host's compiler with -Xcompiler", flag.display());
        }
        Ok(request)
    }

    fn apply(&mut self, flag: &str, value: OsString) -> Result<()> {
        let dashed = format!("-{flag}");
        let is_true = || text(&value).parse::<bool>().ok().context("the value must be true or false");
        match flag {
            "V" => self.goal = Goal::Version,
            "v" => self.is_verbose = true,
            "E" | "M" | "MM" => {
                self.goal = Goal::Preprocess;
                self.common.push(dashed.into());
            }
            "c" | "dw" => self.goal = Goal::Compile,
            "dc" => (self.goal, self.is_relocatable) = (Goal::Compile, true),
            "dlink" => (self.goal, self.is_relocatable) = (Goal::LinkDevice, true),
            "lib" => self.goal = Goal::Archive,
            "rdc" => self.is_relocatable = is_true()?,
            "o" => self.output = Some(value.into()),
            "odir" => self.output_folder = value.into(),
            "ftemplate-depth" => self.common.push(joined("-ftemplate-depth=", value)),
            "x" => self.language = Some(value),
            "ccbin" => self.host_compiler = Some(value.into()),
            "MD" | "MMD" | "MP" | "w" => self.common.push(dashed.into()),
            "MF" | "MT" => self.common.extend([dashed.into(), value]),
            "std" => self.common.push(joined("-std=", value)),
            "I" | "isystem" | "include" | "D" | "U" => {
                // NVIDIA's own headers would clash with ours.
                let is_nvidias = |item: &OsString| PathBuf::from(item).join("crt/host_defines.h").exists();
                let wanted = items(&value).into_iter().filter(|item| !is_nvidias(item));
                self.common.extend(wanted.flat_map(|item| [dashed.clone().into(), item]));
            }
            "L" | "l" => {
                for item in items(&value) {
                    if let Some(library) = cuda::absent_library(text(&item)).filter(|_| flag == "l") {
                        bail!("lanedb nvcc doesn't have {library}");
                    }
                    self.link.push(joined(&dashed, item));
                }
            }
            "shared" => self.link.push(dashed.into()),
            "Xlinker" => {
                self.link.extend(words_for_tool(&value)?.into_iter().flat_map(|word| ["-Xlinker".into(), word]))
            }
            "Xcompiler" => self.host.extend(words_for_tool(&value)?),
            "O" => {
                // nvcc optimizes device code whatever the level, but who says -O0 wants to see variables.
                self.device.extend((value == "0").then(|| "-O0".into()));
                self.host.push(joined("-O", value));
            }
            "G" => self.device.extend(["-O0".into(), "-D__CUDACC_DEBUG__".into()]),
            "use_fast_math" => {
                self.device.extend(["-fgpu-approx-transcendentals".into(), "-fgpu-flush-denormals-to-zero".into()]);
            }
            "ftz" => self.device.extend(is_true()?.then(|| "-fgpu-flush-denormals-to-zero".into())),
            "fmad" => self.device.extend((!is_true()?).then(|| "-ffp-contract=off".into())),
            "arch" | "gencode" => self.capabilities.push(capability(text(&value))?),
            "default-stream" if value == "per-thread" => {
                self.common.push("-DCUDA_API_PER_THREAD_DEFAULT_STREAM".into())
            }
            "ptx" | "cubin" | "fatbin" | "optix-ir" | "ltoir" => bail!("lanedb nvcc makes no code for NVIDIA's GPUs"),
            _ => {}
        }
        Ok(())
    }

    /// The value of `__CUDA_ARCH__`: of those that were asked for, the one that the virtual GPU would run.
    pub fn capability(&self) -> u32 {
        let asked = || self.capabilities.iter().copied();
        asked().filter(|&it| it <= CAPABILITY).max().or(asked().min()).unwrap_or(CAPABILITY)
    }
}

/// 860 for `sm_86` and for `arch=compute_86,code=sm_86`.
fn capability(text: &str) -> Result<u32> {
    if matches!(text, "native" | "all" | "all-major") {
        return Ok(CAPABILITY);
    }
    let number = text.split_once("compute_").or(text.split_once("sm_")).map_or("", |(_, rest)| rest);
    let number =
        number.split(|letter: char| !letter.is_ascii_digit()).next().and_then(|digits| digits.parse::<u16>().ok());
    number.map(|number| u32::from(number) * 10).with_context(|| format!("{text:?} is no architecture such as sm_80"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Request> {
        Request::parse(words::split(line)?)
    }

    #[test]
    fn a_value_may_follow_in_any_of_nvccs_ways() -> Result<()> {
        let request = parse(
            "-lineinfo -lm -Ia,b --include-path=c -D 'S=\"x,y\"' -DN=1 -std c++17 -Xcompiler '-Wall -fPIC',-O1 \
            -maxrregcount 32 \
            --generate-code=arch=compute_70,code=[compute_70,sm_70] -gencode arch=compute_90a,code=sm_90a \
            -rdc=true a.cu -c -odir out -time times.csv",
        )?;
        assert_eq!(request.common.join(" ".as_ref()), "-I a -I b -I c -D S=\"x,y\" -D N=1 -std=c++17");
        assert_eq!((request.output_folder.to_str(), &request.output), (Some("out"), &None));
        assert_eq!(request.host, ["-Wall", "-fPIC", "-O1"]);
        assert_eq!((request.capability(), request.goal, request.is_relocatable), (700, Goal::Compile, true));
        assert_eq!((request.link, request.inputs), (vec!["-lm".into()], vec!["a.cu".into()]));
        Ok(())
    }

    #[test]
    fn what_is_absent_or_unknown_is_named() {
        let cases =
            [("-lcublas", "cuBLAS"), ("-ptx", "NVIDIA's GPUs"), ("-fPIC", "-Xcompiler"), ("-arch=gfx942", "sm_80")];
        for (line, words) in cases {
            assert!(format!("{:#}", parse(line).unwrap_err()).contains(words), "{line}");
        }
        assert!(parse("-fPIC -forward-unknown-to-host-compiler").is_ok());
    }
}
