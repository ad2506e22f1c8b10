//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::ffi::OsString;

use crate::words::{self, text};

/// These mean the same to `clang -cc1`.
const PASSED_ON: [&str; 10] = [
    "-w",
    "-Werror",
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-strict-aliasing",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// These ask for what is always done, or allow what never is.
const IGNORED: [&str; 8] = [
    "-g",
    "-cl-kernel-arg-info",
    "-cl-uniform-work-group-size",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeroes",
    "-cl-no-subgroup-ifp",
    "-create-library",
    "-enable-link-options",
];

const VERSIONS: [&str; 5] = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"];

/// What a line of options asks for.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// For `clang -cc1`.
    pub(super) flags: Vec<OsString>,
    /// Whether it forbids optimization.
    pub(super) is_unoptimized: bool,
}

impl Options {
    /// Reads a line, or says what is wrong with it.
    pub fn parse(line: &str) -> Result<Options, String> {
        let mut words = words::split(line).map_err(|error| error.to_string())?.into_iter();
        let mut options = Options::default();
        while let Some(word) = words.next() {
            match text(&word) {
                flag @ ("-D" | "-U" | "-I") => {
                    let value = words.next().ok_or_else(|| format!("{flag} needs a value"))?;
                    options.flags.extend([word, value]);
                }
                "-cl-opt-disable" | "-O0" => options.is_unoptimized = true,
                // AMD's and Intel's compilers take these.
                "-O1" | "-O2" | "-O3" => {}
                flag if IGNORED.contains(&flag) => {}
                flag if PASSED_ON.contains(&flag)
                    || ["-D", "-U", "-I", "-W"].iter().any(|start| flag.starts_with(start))
                    || flag.strip_prefix("-cl-std=").is_some_and(|version| VERSIONS.contains(&version)) =>
                {
                    options.flags.push(word);
                }
                flag => return Err(format!("{flag} is not an option of OpenCL's")),
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::Options;

    #[test]
    fn only_the_options_of_opencl_reach_the_compiler() {
        let options = Options::parse("-D A=1 -I \"my folder\" -g -cl-opt-disable -cl-std=CL3.0").unwrap();
        assert_eq!(options.flags, ["-D", "A=1", "-I", "my folder", "-cl-std=CL3.0"]);
        assert!(options.is_unoptimized);
        for line in ["-load plugin.so", "-I", "-cl-std=CL9", "-D\"open"] {
            assert!(Options::parse(line).is_err(), "{line}");
        }
    }
}
