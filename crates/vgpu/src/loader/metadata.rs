//! The MessagePack note that describes a code object's kernels.

use lanedb_wire::KernelKind;
use rmpv::ValueRef;

use crate::{Error, Result, limits};

/// The deepest that the note nests is a kernel's argument's field; rmpv counts about two for each level.
const DEPTH: usize = 32;

/// The most bytes about one kernel, or of anything else in the note. Each can be a value that takes 32 of memory.
const LONGEST_PART: usize = 4 << 20;

/// Where one argument of a kernel is among its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Its first byte.
    pub offset: u32,
    /// How many bytes.
    pub size: u32,
}

impl Argument {
    /// Its bytes.
    pub fn range(self) -> std::ops::Range<usize> {
        self.offset as usize..(self.offset + self.size) as usize
    }
}

/// What the note says of one kernel.
pub(super) struct KernelNote {
    pub name: String,
    /// The symbol of its descriptor.
    pub symbol: String,
    pub arguments: Vec<Argument>,
    /// The arguments that the runtime fills, by their kind less `hidden_`.
    pub hidden: Vec<(String, Argument)>,
    pub arguments_size: u32,
    pub kind: KernelKind,
    pub dynamic_stack: bool,
    pub allows_partial_groups: bool,
    pub max_group_size: u32,
    pub vgprs: u32,
    pub sgprs: u32,
}

/// The kernels that one note lists.
pub(super) fn kernels(mut note: &[u8]) -> Result<Vec<KernelNote>> {
    let mut kernels = Vec::new();
    for _ in 0..rmp::decode::read_map_len(&mut note).map_err(Error::image)? {
        if !is_key(&take_part(&mut note)?, "amdhsa.kernels") {
            take_part(&mut note)?;
            continue;
        }
        for _ in 0..rmp::decode::read_array_len(&mut note).map_err(Error::image)? {
            kernels.push(kernel(&take_part(&mut note)?)?);
        }
    }
    Ok(kernels)
}

fn take_part<'a>(note: &mut &'a [u8]) -> Result<ValueRef<'a>> {
    let length = note.len().min(LONGEST_PART);
    let mut window = &note[..length];
    let value = rmpv::decode::read_value_ref_with_max_depth(&mut window, DEPTH).map_err(Error::image)?;
    *note = &note[length - window.len()..];
    Ok(value)
}

fn is_key(name: &ValueRef<'_>, key: &str) -> bool {
    matches!(name, ValueRef::String(name) if name.as_str() == Some(key))
}

fn kernel(entry: &ValueRef<'_>) -> Result<KernelNote> {
    let name = text(entry, ".name")?;
    let shown = name.escape_debug();
    let arguments_size = number(entry, ".kernarg_segment_size")?;
    if arguments_size > limits::ARGUMENTS_SIZE {
        return Err(Error::image(format!("kernel {shown} has {arguments_size} bytes of arguments")));
    }
    let (mut arguments, mut hidden) = (Vec::new(), Vec::new());
    for entry in list(entry, ".args") {
        let argument = Argument { offset: number(entry, ".offset")?, size: number(entry, ".size")? };
        if argument.offset.checked_add(argument.size).is_none_or(|end| end > arguments_size) {
            return Err(Error::image(format!("kernel {shown} has an argument outside its arguments")));
        }
        match text(entry, ".value_kind")?.strip_prefix("hidden_") {
            Some(kind) => hidden.push((kind.to_owned(), argument)),
            None => arguments.push(argument),
        }
    }
    Ok(KernelNote {
        name: name.to_owned(),
        symbol: text(entry, ".symbol")?.to_owned(),
        arguments,
        hidden,
        arguments_size,
        kind: match text(entry, ".kind") {
            Ok("init") => KernelKind::Init,
            Ok("fini") => KernelKind::Fini,
            _ => KernelKind::Normal,
        },
        dynamic_stack: matches!(field(entry, ".uses_dynamic_stack"), Some(ValueRef::Boolean(true))),
        allows_partial_groups: number(entry, ".uniform_work_group_size").unwrap_or(0) == 0,
        max_group_size: number(entry, ".max_flat_workgroup_size").unwrap_or(limits::GROUP_SIZE).min(limits::GROUP_SIZE),
        vgprs: number(entry, ".vgpr_count").unwrap_or(0),
        sgprs: number(entry, ".sgpr_count").unwrap_or(0),
    })
}

fn field<'a, 'b>(map: &'a ValueRef<'b>, key: &str) -> Option<&'a ValueRef<'b>> {
    let ValueRef::Map(fields) = map else { return None };
    fields.iter().find(|(name, _)| is_key(name, key)).map(|(_, value)| value)
}

fn list<'a, 'b>(map: &'a ValueRef<'b>, key: &str) -> &'a [ValueRef<'b>] {
    if let Some(ValueRef::Array(items)) = field(map, key) { items } else { &[] }
}

fn number(map: &ValueRef<'_>, key: &str) -> Result<u32> {
    field(map, key).and_then(|value| value.as_u64()?.try_into().ok()).ok_or_else(|| missing(key))
}

fn text<'a>(map: &'a ValueRef<'_>, key: &str) -> Result<&'a str> {
    match field(map, key) {
        Some(ValueRef::String(text)) => text.as_str().ok_or_else(|| missing(key)),
        _ => Err(missing(key)),
    }
}

fn missing(key: &str) -> Error {
    Error::image(format!("the metadata lacks a valid {key}"))
}
