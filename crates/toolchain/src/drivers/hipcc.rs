//! `hipcc`: ROCm's own if the machine has it, and otherwise clang with the defaults of ROCm's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::clang;
use crate::install::Home;
use crate::kits::{commands, rocm};
use crate::stages::BACK_END;
use crate::words::{self, has, joined, on_path, suffixes, text, variable};

/// The flags whose value is the next word, which so is no input even if it looks like a source file.
const WITH_VALUE: &str = "-o -MF -MT -MQ -MJ -I -L -D -U -include -imacros -isystem -iquote -idirafter -Xclang \
    -Xlinker -Xpreprocessor -Xassembler -Xarch_host -Xarch_device -Xoffload-linker -mllvm";

/// The flags that stop before the link.
const NO_LINK: [&str; 7] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--genco"];

/// The `hipcc` of a ROCm that is installed on this machine.
pub fn users_hipcc() -> Option<PathBuf> {
    let roots = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(variable).map(PathBuf::from);
    let named = roots.map(|root| root.join("bin/hipcc"));
    let mut candidates = named.chain(on_path("hipcc")).chain(["/opt/rocm/bin/hipcc".into()]);
    // A wrapper of that name may lead back here, but has no `hipconfig` beside it.
    let is_rocm = |hipcc: &Path| hipcc.is_file() && hipcc.with_file_name("hipconfig").is_file();
    candidates.find(|hipcc| is_rocm(hipcc) && !commands::is_ours(hipcc))
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    if let Some(hipcc) = users_hipcc().filter(|_| variable(BACK_END).is_none()) {
        // It would look for a GPU to build for, and there may be none.
        let chips = variable("HCC_AMDGPU_TARGET").unwrap_or_else(|| clang::default_chip().into());
        return words::exec(Command::new(hipcc).args(arguments).env("HCC_AMDGPU_TARGET", chips));
    }
    let mut arguments = words::expand_response_files(arguments)?;
    let links = !NO_LINK.iter().any(|flag| has(&arguments, flag));
    arguments.extend(words::from_variable("HIPCC_COMPILE_FLAGS_APPEND")?);
    if links {
        arguments.extend(words::from_variable("HIPCC_LINK_FLAGS_APPEND")?);
    }
    let mut flags = for_clang(&arguments, links);
    if suffixes(&flags, "--offload-arch=").next().is_none() {
        flags.extend(variable("HCC_AMDGPU_TARGET").map(|chips| joined("--offload-arch=", chips)));
    }
    let mut clang = clang::command(&Home::find()?, flags)?;
    if has(&arguments, "--version") {
        println!("HIP version: {}", rocm::HIP_VERSION);
    }
    words::exec(&mut clang)
}

fn for_clang(arguments: &[OsString], links: bool) -> Vec<OsString> {
    let mut flags: Vec<OsString> = vec!["-O3".into(), "-D__HIP_PLATFORM_AMD__=1".into()];
    let (mut rest, mut chosen) = (arguments.iter(), "none");
    while let Some(word) = rest.next() {
        match text(word) {
            "--genco" => flags.extend(["--cuda-device-only".into(), "-c".into()]),
            "-x" => chosen = rest.next().map_or("none", |language| text(language)),
            flag if flag.starts_with("-x") => chosen = &flag[2..],
            flag if flag.starts_with("--amdgpu-target=") => {
                flags.push(flag.replace("amdgpu-target", "offload-arch").into())
            }
            flag if WITH_VALUE.split(' ').any(|known| known == flag) && !flag.is_empty() => {
                flags.extend([word].into_iter().chain(rest.next()).cloned());
            }
            _ if word.as_encoded_bytes().starts_with(b"-") && word != "-" => flags.push(word.clone()),
            _ => match language(Path::new(word), chosen) {
                "none" => flags.push(word.clone()),
                language => flags.extend(["-x".into(), language.into(), word.clone(), "-xnone".into()]),
            },
        }
    }
    flags.extend(links.then(|| "--hip-link".into()));
    flags
}

/// What an input is written in. `chosen` is the value of the last `-x`, and `none` leaves it to clang.
fn language<'a>(input: &Path, chosen: &'a str) -> &'a str {
    match (input.extension().map_or("", text), chosen) {
        ("o" | "a" | "so", _) => "none",
        ("cpp" | "cxx" | "cc" | "C" | "cu" | "cuh" | "hip", "none") | (_, "cu") => "hip",
        ("c", "none") => "c",
        _ => chosen,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_get_their_language_and_values_of_flags_are_no_sources() {
        let line = "a.cpp -MT b.cpp c.c d.o -x c++ e.cpp f.a --amdgpu-target=gfx90a";
        let flags = for_clang(&words::split(line).unwrap(), true).join(" ".as_ref());
        let expected = "-O3 -D__HIP_PLATFORM_AMD__=1 -x hip a.cpp -xnone -MT b.cpp -x c c.c -xnone d.o \
            -x c++ e.cpp -xnone f.a --offload-arch=gfx90a --hip-link";
        assert_eq!(flags, expected);
    }
}
