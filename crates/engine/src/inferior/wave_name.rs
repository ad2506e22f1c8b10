//! A wave is named after its kernel, by ROCgdb's rule.

const LONGEST: usize = 16;
const KEPT_OF_LONG: usize = 11;

/// The name for the waves of the kernel with this ELF symbol.
pub(crate) fn wave_name(symbol: &str) -> String {
    let demangled = lanedb_symbols::demangle_name(symbol);
    let name = bare_name(demangled.as_deref().unwrap_or(symbol));
    // Numba gives every kernel long ABI tags.
    let name = name.split("[abi:").next().unwrap_or(name);
    if name.len() <= LONGEST {
        return name.to_owned();
    }
    let hash = name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(67).wrapping_add(byte.into()).wrapping_sub(113));
    format!("{}-{:04x}", &name[..name.floor_char_boundary(KEPT_OF_LONG)], (hash >> 16) ^ (hash & 0xffff))
}

/// `name` without the scopes before it and the template arguments after it.
fn bare_name(name: &str) -> &str {
    let (mut depth, mut start, mut end) = (0usize, 0, None);
    for (index, character) in name.char_indices() {
        match character {
            '<' | '(' => {
                if depth == 0 && character == '<' {
                    end = end.or(Some(index));
                }
                depth += 1;
            }
            '>' | ')' => depth = depth.saturating_sub(1),
            ':' if depth == 0 && name[..index].ends_with(':') => (start, end) = (index + 1, None),
            _ => {}
        }
    }
    &name[start..end.unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_and_template_arguments_are_dropped() {
        assert_eq!(bare_name("(anonymous namespace)::scale"), "scale");
        assert_eq!(bare_name("a::b<c::d>::scan<e::f, (G)0>"), "scan");
        assert_eq!(wave_name("_ZN2ns4fillIiEEvPT_"), "fill");
    }

    #[test]
    fn long_names_are_cut_but_stay_distinct() {
        let (first, second) = (wave_name("transpose_tiles_by_row"), wave_name("transpose_tiles_by_column"));
        assert!(first.starts_with("transpose_t-") && second.starts_with("transpose_t-"));
        assert_eq!(first.len(), LONGEST);
        assert_ne!(first, second);
    }
}
