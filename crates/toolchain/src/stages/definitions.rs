//! What a module's IR says of its types and its metadata.

use std::collections::HashMap;

use super::evidence::operands;

/// By name.
pub struct Definitions<'a>(HashMap<&'a str, &'a str>);

impl<'a> Definitions<'a> {
    pub fn of(ir: &'a str) -> Definitions<'a> {
        Definitions(
            ir.lines().filter(|line| line.starts_with(['!', '%'])).filter_map(|line| line.split_once(" = ")).collect(),
        )
    }

    /// The first number that no node of metadata has, nor any after it.
    pub fn next_node(&self) -> u64 {
        self.0.keys().filter_map(|name| name.strip_prefix('!')?.parse::<u64>().ok()).max().map_or(0, |last| last + 1)
    }

    pub fn node(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).copied()
    }

    /// What follows `label` in a node.
    pub fn field(&self, node: &str, label: &str) -> Option<&'a str> {
        self.node(node)?.split_once(label)?.1.split([',', ')']).next()
    }

    /// The size and the alignment of a type.
    pub fn layout(&self, kind: &str) -> Option<(u64, u64)> {
        let repeated = |inner: &str| {
            let (count, element) = inner.split_once(" x ")?;
            self.layout(element).and_then(|(size, alignment)| Some((size.checked_mul(count.parse().ok()?)?, alignment)))
        };
        let members = |list: &str, is_packed: bool| {
            let mut all =
                operands(list).into_iter().filter(|member| !member.is_empty()).map(|member| self.layout(member));
            let (end, widest) = all.try_fold((0u64, 1), |(end, widest), member| {
                let (size, alignment) =
                    member.map(|(size, alignment)| (size, if is_packed { 1 } else { alignment }))?;
                Some((end.next_multiple_of(alignment).checked_add(size)?, alignment.max(widest)))
            })?;
            Some((end.next_multiple_of(widest), widest))
        };
        let inside = |start, end| kind.strip_prefix(start)?.strip_suffix(end);
        let size = match kind {
            _ if kind.starts_with('%') => return self.layout(self.0.get(kind)?.strip_prefix("type ")?),
            _ if let Some(inner) = inside("[", "]") => return repeated(inner),
            _ if let Some(list) = inside("{", "}") => return members(list, false),
            _ if let Some(list) = inside("<{", "}>") => return members(list, true),
            _ if let Some(inner) = inside("<", ">") => repeated(inner)?.0.next_power_of_two(),
            "i8" => 1,
            "i16" | "half" | "bfloat" => 2,
            "i32" | "float" => 4,
            "i64" | "double" | "ptr" => 8,
            _ => return None,
        };
        Some((size, size))
    }
}
