//! The numbers that tracers know functions by, and where they expect each one's arguments.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::LazyLock;

use crate::system::abi;

/// A function, in the program's version of HIP.
pub struct Function {
    pub id: u32,
    name: CString,
    /// For each argument, from the start of the union in `hip_api_data_t`.
    pub offsets: Vec<usize>,
}

static FUNCTIONS: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
    let mut functions = BTreeMap::new();
    for section in include_str!("../../api-ids.txt").split('[').skip(1) {
        let Some((version, rows)) = section.split_once("]\n") else { continue };
        if functions.is_empty() || version.parse().is_ok_and(|version: u32| version >= abi()) {
            functions.extend(rows.lines().filter_map(parse));
        }
    }
    functions
});

fn parse(row: &str) -> Option<(&str, Function)> {
    let mut words = row.split(' ');
    let (id, name) = (words.next()?.parse().ok()?, words.next()?);
    let offsets = words.map(str::parse).collect::<Result<_, _>>().ok()?;
    Some((name, Function { id, name: CString::new(name).ok()?, offsets }))
}

/// The function that an export is, if tracers know it.
pub fn function(export: &str) -> Option<&'static Function> {
    // Two functions have C++ names too, and two have their names from before ROCm 6.
    let name = export.strip_prefix("_Z24").and_then(|rest| rest.get(..24)).unwrap_or(export);
    FUNCTIONS.get(name).or_else(|| FUNCTIONS.get(&*format!("{name}R0000")))
}

pub fn name(id: u32) -> Option<&'static CStr> {
    FUNCTIONS.values().find(|function| function.id == id).map(|function| &*function.name)
}

/// `HIP_API_ID_LAST`.
pub fn last() -> u32 {
    FUNCTIONS.values().map(|function| function.id).max().unwrap_or(0)
}
