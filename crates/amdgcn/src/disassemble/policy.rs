//! How an access treats caches.

use super::Line;
use crate::execute::instruction::{Action, MemoryInstruction, Segment};
use crate::{Architecture, CachePolicy, Generation, Scope};

pub(super) fn add_policy(line: &mut Line, instruction: &MemoryInstruction, architecture: Architecture) {
    let CachePolicy { sc0, sc1, non_temporal, .. } = instruction.policy;
    let names = match architecture.generation() {
        Generation::Gfx12 => return add_scope(line, instruction),
        _ if architecture.is_gfx94() && instruction.segment != Segment::Scalar => ["sc0", "nt", "sc1"],
        _ if matches!(instruction.action, Action::Fence(_)) => return,
        Generation::Gfx9 => ["glc", "slc", "scc"],
        _ => ["glc", "slc", "dlc"],
    };
    for (present, name) in [sc0, non_temporal, sc1].into_iter().zip(names) {
        line.modifier(present, name);
    }
}

fn add_scope(line: &mut Line, instruction: &MemoryInstruction) {
    let CachePolicy { scope, hint, .. } = instruction.policy;
    let (kind, names) = match instruction.action {
        Action::Atomic(_) => (
            "ATOMIC",
            ["RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT_RETURN", "CASCADE_NT", "CASCADE_NT_RETURN"],
        ),
        Action::Store(_) => ("STORE", ["NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"]),
        Action::Load(_) | Action::LoadTransposed(_) => ("LOAD", ["NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""]),
        Action::Prefetch(_) => return,
        _ => ("", [""; 7]),
    };
    match usize::from(hint).checked_sub(1).map(|index| names[index]) {
        None => {}
        Some("") => line.modifier(!kind.is_empty(), format_args!("th:{hint:#x}")),
        Some("WB" | "LU") if scope == Scope::System => line.modifier(true, format_args!("th:TH_{kind}_BYPASS")),
        Some(name) => line.modifier(true, format_args!("th:TH_{kind}_{name}")),
    }
    let name = ["", "SE", "DEV", "SYS"][scope as usize];
    line.modifier(scope != Scope::Unit, format_args!("scope:SCOPE_{name}"));
}
