//! The MessagePack note that describes a code object's kernels.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rmpv::ValueRef;

/// The type of the ELF note, whose owner is `AMDGPU`.
pub const METADATA_NOTE: u32 = 32;

/// An error says what is wrong with the note.
type Result<T> = std::result::Result<T, String>;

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

/// Fields by their keys less the dot. Each is text, with commas between the items of a list.
pub type Fields = BTreeMap<String, String>;

/// What an OpenCL kernel's source says of it as a whole.
const ATTRIBUTES: [&str; 3] = [".reqd_workgroup_size", ".workgroup_size_hint", ".vec_type_hint"];
/// The same of each parameter.
const QUALIFIERS: [&str; 9] = [
    ".name",
    ".type_name",
    ".value_kind",
    ".address_space",
    ".access",
    ".pointee_align",
    ".is_const",
    ".is_restrict",
    ".is_volatile",
];

/// What the note says of one kernel.
pub struct KernelNote {
    /// Its mangled name.
    pub name: String,
    /// The symbol of its descriptor.
    pub symbol: String,
    /// The arguments that the program passes, in order.
    pub arguments: Vec<Argument>,
    /// How OpenCL's source declares each of those. Other languages say nothing.
    pub declarations: Vec<Fields>,
    /// The attributes that OpenCL's source gives it.
    pub attributes: Fields,
    /// The arguments that the runtime fills, by their kind less `hidden_`.
    pub hidden: Vec<(String, Argument)>,
    /// The bytes that all its arguments take, hidden ones included.
    pub arguments_size: u32,
    /// `normal`, or `init` or `fini` for one that runs when its code object is loaded or unloaded.
    pub kind: String,
    /// Whether the compiler couldn't tell how much stack it needs.
    pub dynamic_stack: bool,
    /// Whether a grid may end in groups that are not whole.
    pub allows_partial_groups: bool,
    /// The most work-items that it was compiled for a group to have.
    pub max_group_size: u32,
    /// How many vector registers it uses.
    pub vgprs: u32,
    /// How many scalar registers it uses.
    pub sgprs: u32,
    /// How many lanes its waves have.
    pub wave_width: u32,
    /// The constant formats of its code object's buffered `printf`, by their hashes.
    pub printf_formats: Arc<HashMap<u64, Vec<u8>>>,
}

/// The kernels that one note lists.
pub fn kernel_notes(note: &[u8]) -> Result<Vec<KernelNote>> {
    some_kernel_notes(note, usize::MAX)
}

/// The first of those, which takes no time to find however many there are.
pub fn first_kernel_note(note: &[u8]) -> Option<KernelNote> {
    some_kernel_notes(note, 1).ok()?.pop()
}

fn some_kernel_notes(mut note: &[u8], most: usize) -> Result<Vec<KernelNote>> {
    let (mut kernels, mut formats) = (Vec::new(), Arc::default());
    for _ in 0..rmp::decode::read_map_len(&mut note).map_err(|error| error.to_string())? {
        let key = take_part(&mut note)?;
        if !is_key(&key, "amdhsa.kernels") {
            if let (ValueRef::Array(entries), true) = (take_part(&mut note)?, is_key(&key, "amdhsa.printf")) {
                formats = Arc::new(entries.iter().filter_map(printf_format).collect());
            }
            continue;
        }
        for _ in 0..rmp::decode::read_array_len(&mut note).map_err(|error| error.to_string())? {
            kernels.push(kernel(&take_part(&mut note)?)?);
            if kernels.len() == most {
                return Ok(kernels);
            }
        }
    }
    Ok(kernels.into_iter().map(|kernel| KernelNote { printf_formats: Arc::clone(&formats), ..kernel }).collect())
}

/// Reads `0:0:HASH,FORMAT`.
fn printf_format(entry: &ValueRef<'_>) -> Option<(u64, Vec<u8>)> {
    let ValueRef::String(entry) = entry else { return None };
    let mut parts = entry.as_bytes().strip_prefix(b"0:0:")?.splitn(2, |&byte| byte == b',');
    Some((u64::from_str_radix(str::from_utf8(parts.next()?).ok()?, 16).ok()?, parts.next()?.to_vec()))
}

fn take_part<'a>(note: &mut &'a [u8]) -> Result<ValueRef<'a>> {
    let length = note.len().min(LONGEST_PART);
    let mut window = &note[..length];
    let value = rmpv::decode::read_value_ref_with_max_depth(&mut window, DEPTH).map_err(|error| error.to_string())?;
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
    let (mut arguments, mut declarations, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
    for entry in list(entry, ".args") {
        let argument = Argument { offset: number(entry, ".offset")?, size: number(entry, ".size")? };
        if argument.offset.checked_add(argument.size).is_none_or(|end| end > arguments_size) {
            return Err(format!("kernel {shown} has an argument outside its arguments"));
        }
        match text(entry, ".value_kind")?.strip_prefix("hidden_") {
            Some(kind) => hidden.push((kind.to_owned(), argument)),
            None => {
                arguments.push(argument);
                declarations.extend(field(entry, ".type_name").map(|_| fields(entry, &QUALIFIERS)));
            }
        }
    }
    Ok(KernelNote {
        name: name.to_owned(),
        symbol: text(entry, ".symbol")?.to_owned(),
        arguments,
        declarations,
        attributes: fields(entry, &ATTRIBUTES),
        hidden,
        arguments_size,
        kind: text(entry, ".kind").unwrap_or("normal").to_owned(),
        dynamic_stack: matches!(field(entry, ".uses_dynamic_stack"), Some(ValueRef::Boolean(true))),
        allows_partial_groups: number(entry, ".uniform_work_group_size").unwrap_or(0) == 0,
        max_group_size: number(entry, ".max_flat_workgroup_size").unwrap_or(u32::MAX),
        vgprs: number(entry, ".vgpr_count").unwrap_or(0),
        sgprs: number(entry, ".sgpr_count").unwrap_or(0),
        wave_width: if number(entry, ".wavefront_size") == Ok(32) { 32 } else { 64 },
        printf_formats: Arc::default(),
    })
}

fn field<'a, 'b>(map: &'a ValueRef<'b>, key: &str) -> Option<&'a ValueRef<'b>> {
    let ValueRef::Map(fields) = map else { return None };
    fields.iter().find(|(name, _)| is_key(name, key)).map(|(_, value)| value)
}

fn fields(map: &ValueRef<'_>, keys: &[&str]) -> Fields {
    let show = |key: &str| match field(map, key)? {
        ValueRef::String(text) => text.as_str().map(str::to_owned),
        ValueRef::Array(items) => Some(items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
        other => Some(other.to_string()),
    };
    keys.iter().filter_map(|key| Some((key[1..].to_owned(), show(key)?))).collect()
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

fn missing(key: &str) -> String {
    format!("the metadata lacks a valid {key}")
}
