//! Inline PTX. What reads a common special register becomes a call, and the rest is an error at its line.

use std::fmt::Write;

use anyhow::{Result, bail};

/// In the order that `__lanedb_cuda_register` numbers them.
const REGISTERS: &str = "laneid lanemask_eq lanemask_lt lanemask_le lanemask_gt lanemask_ge warpid nwarpid smid nsmid \
    clock clock64 globaltimer tid.x tid.y tid.z ntid.x ntid.y ntid.z ctaid.x ctaid.y ctaid.z \
    nctaid.x nctaid.y nctaid.z";

/// How AMD's own instructions start, which rocPRIM has inline.
const AMD_STARTS: [&str; 5] = ["s_", "v_", "ds_", "flat_", "global_"];

const REFUSAL: &str = "lanedb nvcc can't compile inline PTX, except for `trap` and reading special registers";

/// clang's `ir` with no PTX in it.
pub fn replace(ir: &str) -> Result<String> {
    let mut result = String::with_capacity(ir.len());
    for (index, line) in ir.lines().enumerate() {
        let call = line.starts_with(' ').then(|| line.split_once(" asm ")).flatten();
        let parts = call.filter(|(before, _)| !before.contains('"')).and_then(|(before, rest)| {
            let mut quoted = rest.splitn(5, '"').skip(1);
            Some((before, quoted.next()?, quoted.nth(2)?))
        });
        let Some((before, text, after)) = parts else {
            writeln!(result, "{line}")?;
            continue;
        };
        let text = text.replace("\\0A", " ").replace("\\09", " ").replace("$(", "{").replace("$)", "}");
        let place = after.split(", ").find(|attachment| attachment.starts_with("!dbg "));
        let attached = place.map(|place| format!(", {place}")).unwrap_or_default();
        let words: Vec<&str> = text.split([' ', ',', ';', '{', '}']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["mov.u32" | "mov.s32" | "mov.b32" | "mov.u64" | "mov.s64" | "mov.b64", "$0", register]
                if let Some(number) = REGISTERS.split(' ').position(|it| register.strip_prefix('%') == Some(it))
                    && let Some((name, kind @ ("i32" | "i64"))) =
                        before.split(" = ").next().zip(before.rsplit(' ').next()) =>
            {
                let conversion = if kind == "i32" { "trunc" } else { "bitcast" };
                writeln!(result, "  %register.{index} = call i64 @__lanedb_cuda_register(i32 {number}){attached}")?;
                writeln!(result, "{name} = {conversion} i64 %register.{index} to {kind}{attached}")?;
            }
            ["trap"] => writeln!(result, "  call void asm sideeffect \"s_trap 4\", \"\"(){attached}")?,
            [first, ..] if !AMD_STARTS.iter().any(|start| first.starts_with(start)) => {
                let position = place.and_then(|place| position(ir, &place["!dbg ".len()..])).unwrap_or_default();
                bail!("{position}{REFUSAL}: {}", text.trim());
            }
            _ => writeln!(result, "{line}")?,
        }
    }
    Ok(result)
}

/// `file:line:column: ` for a debug location such as `!12`.
fn position(ir: &str, location: &str) -> Option<String> {
    let field = |entry: &str, name: &str| {
        let node = ir.split_once(&format!("\n{entry} = "))?.1.lines().next()?;
        let value = node.split_once(&format!("{name}: "))?.1;
        value.strip_prefix('"').map_or(value.split([',', ')']).next(), |quoted| quoted.split('"').next())
    };
    let file = field(field(field(location, "scope")?, "file")?, "filename")?;
    Some(format!("{file}:{}:{}: ", field(location, "line")?, field(location, "column").unwrap_or("1")))
}
