//! Which crate may use which.

const FRONT_ENDS: &[&str] = &["cli", "mi", "dap"];
const BACK_ENDS: &[&str] = &["linux", "cuda", "vgpu"];

/// From the top down. A crate uses only those in later rows.
const LAYERS: &[&[&str]] = &[
    &["xtask", "fuzz"],
    &["lanedb", "testkit"],
    FRONT_ENDS,
    &["job", "tui"],
    &["session"],
    &["python"],
    &["render"],
    &["engine"],
    &["expr", "attribution"],
    &["symbols"],
    BACK_ENDS,
    &["opencl"],
    &["check", "hip"],
    &["target", "amdgcn", "sass", "wire"],
    &["machine", "texture", "toolchain", "cpython", "jit"],
    &["symbolic"],
];

/// Why the crate `user` may not depend on `used`, if it may not.
pub fn objection(user: &str, used: &str) -> Option<String> {
    let layer = |name| LAYERS.iter().position(|layer| layer.contains(&name));
    let (Some(upper), Some(lower)) = (layer(user), layer(used)) else {
        return Some(format!("{user} uses {used}, but one of them is in no layer of {}.", file!()));
    };
    let is_wiring = matches!(user, "lanedb" | "xtask" | "fuzz");
    let reason = match (user, used) {
        _ if upper >= lower => "it is not in a lower layer",
        _ if is_wiring => return None,
        ("hip", "wire" | "cpython") | ("opencl", "hip" | "wire") => return None,
        ("hip", _) => "the library inside the program knows only wire and cpython",
        ("opencl", _) => "the OpenCL platform reaches the GPU only through hip and wire",
        _ if BACK_ENDS.contains(&used) => "only the binary names a back end",
        (_, "target") if FRONT_ENDS.contains(&user) || user == "tui" => "a front end never touches a target",
        (_, "amdgcn") if !matches!(user, "vgpu" | "symbols") => "only vgpu and symbols know an instruction set",
        (_, "sass") if !matches!(user, "cuda" | "symbols") => "only cuda and symbols know NVIDIA's instruction set",
        (_, "wire" | "hip") if user != "vgpu" => "only the virtual GPU talks to the program's library",
        _ => return None,
    };
    Some(format!("{user} may not use {used}: {reason}."))
}

#[cfg(test)]
mod tests {
    use super::objection;

    #[test]
    fn a_crate_uses_only_lower_ones_that_are_its_business() {
        for (user, used) in [("lanedb", "vgpu"), ("vgpu", "check"), ("symbols", "amdgcn"), ("hip", "wire")] {
            assert_eq!(objection(user, used), None);
        }
        let upward_or_unknown = [("engine", "render"), ("cli", "dap"), ("new", "machine")];
        let downward = [("engine", "linux"), ("dap", "target"), ("check", "amdgcn"), ("hip", "machine")];
        for (user, used) in upward_or_unknown.into_iter().chain(downward) {
            assert!(objection(user, used).is_some(), "{user} may use {used}");
        }
    }
}
