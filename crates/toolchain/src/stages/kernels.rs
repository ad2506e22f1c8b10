//! Rewrites the kernels in clang's IR of an OpenCL program.
//!
//! clang gives each kernel's body a function of its own, for other kernels to call, and makes the kernel call that. A
//! backtrace would show both, so where it can, the body becomes the kernel again.

use std::collections::HashMap;

/// What comes before a kernel's name in that of its body.
const BODY: &str = "@__clang_ocl_kern_imp_";

/// clang allows 256 work-items a group unless a kernel says otherwise. Programs written for other GPUs have more.
const GROUP_SIZES: [&str; 2] =
    [r#""amdgpu-flat-work-group-size"="1,256""#, r#""amdgpu-flat-work-group-size"="1,1024""#];

pub fn rewrite(ir: &str) -> String {
    // The number of times that each body is named: once where it is defined, and once in its kernel, if by no other.
    let mut mentions: HashMap<&str, u32> = HashMap::new();
    for rest in ir.split(BODY).skip(1) {
        *mentions.entry(rest.split('(').next().unwrap_or(rest)).or_default() += 1;
    }
    // The first line of each kernel whose parameters are those of its body. A struct is passed to each in its own way.
    let is_whole = |&(name, line): &(&str, &str)| mentions.get(name) == Some(&2) && !line.contains(" byref(");
    let kernels: HashMap<&str, &str> =
        ir.lines().filter_map(|line| Some((defined(line, " amdgpu_kernel void @")?, line))).filter(is_whole).collect();

    let (mut result, mut lines) = (String::with_capacity(ir.len()), ir.lines());
    while let Some(line) = lines.next() {
        if defined(line, " amdgpu_kernel void @").is_some_and(|name| kernels.contains_key(name)) {
            lines.find(|&line| line == "}");
            continue;
        }
        match (defined(line, BODY).and_then(|name| kernels.get(name)), line.as_bytes()) {
            (Some(kernel), _) => result += &kernel.replace(debug_entry(kernel), debug_entry(line)),
            // The optimizer may then drop a body that it has inlined. One that stayed would have no local memory.
            (None, _) if defined(line, BODY).is_some() => result += &line.replacen(" protected ", " internal ", 1),
            (_, [b'a', ..]) => result += &line.replace(GROUP_SIZES[0], GROUP_SIZES[1]),
            (_, [b'!', ..]) => match line.split_once(&format!(" linkageName: \"{}", &BODY[1..])) {
                Some((before, rest))
                    if let Some((name, after)) = rest.split_once("\",")
                        && kernels.contains_key(name) =>
                {
                    result.extend([before, after]);
                }
                _ => result += line,
            },
            _ => result += line,
        }
        result.push('\n');
    }
    result
}

/// The virtual GPU lacks the forms of image instructions with 16-bit operands, which the optimizer makes wherever it
/// sees small coordinates. So it is kept out of the library's functions that have such instructions.
pub fn keep_image_functions(ir: &str) -> String {
    let keep = |function: &str| match function.split_once(" {\n") {
        Some((head, body)) if body.split("\n}\n").next().is_some_and(|body| body.contains("@llvm.amdgcn.image.")) => {
            format!("{head} noinline optnone {{\n{body}")
        }
        _ => function.to_owned(),
    };
    ir.split("\ndefine ").map(keep).collect::<Vec<_>>().join("\ndefine ")
}

/// The back end's level for a program that asks for `level`, and calls the library's functions in `ir`.
/// The virtual GPU reaches an image that is a buffer only with
/// constant offsets, which the library has once it is optimized. Unoptimized functions are marked, and stay so.
pub fn level_for<'a>(ir: &str, level: &'a str) -> &'a str {
    if level == "0" && ir.contains("@llvm.amdgcn.struct.buffer.") { "1" } else { level }
}

/// What follows `start` in the name of the function that a line defines.
fn defined<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    Some(line.strip_prefix("define ")?.split_once(start)?.1.split_once('(')?.0)
}

/// Such as ` !dbg !2 `, in the first line of a function.
fn debug_entry(line: &str) -> &str {
    const START: &str = " !dbg !";
    let rest = line.find(START).map_or("", |at| &line[at..]);
    rest.get(START.len()..).and_then(|number| number.find(' ')).map_or("", |length| &rest[..=START.len() + length])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_body_that_only_its_kernel_calls_becomes_the_kernel() {
        let kernel = |name: &str, entry: u32| {
            format!(
                "define protected amdgpu_kernel void @{name}(i32 %0) #0 !dbg !{entry}0 !kernel_arg_name !3 {{\n  \
                 call void @__clang_ocl_kern_imp_{name}(i32 %0)\n}}\n\
                 define protected void @__clang_ocl_kern_imp_{name}(i32 %0) #2 !dbg !{entry} {{\n  ret void\n}}\n"
            )
        };
        let (called, caller) = (kernel("b", 2), "  call void @__clang_ocl_kern_imp_b(i32 1)\n");
        let entry = "!1 = distinct !DISubprogram(name: \"a\", linkageName: \"__clang_ocl_kern_imp_a\", line: 2)\n";
        let kept = called.replace("protected void", "internal void");
        let expected = format!(
            "define protected amdgpu_kernel void @a(i32 %0) #0 !dbg !1 !kernel_arg_name !3 {{\n  ret void\n}}\n\
             {kept}{caller}!1 = distinct !DISubprogram(name: \"a\", line: 2)\n"
        );
        assert_eq!(super::rewrite(&format!("{}{called}{caller}{entry}", kernel("a", 1))), expected);
    }
}
