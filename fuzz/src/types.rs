//! Types that refer to each other in any way, which damage to a real file seldom makes.
//!
//! An input is a language, then six bytes for each debug entry: its tag, name, type, size, number and flags.

use gimli::DwTag;
use lanedb_expr::{Evaluator, Expression};
use lanedb_symbols::{Module, ObjectFile};
use lanedb_testkit::Result;

use crate::forge::Attribute::{self, Entry, Number, Set, Text};
use crate::forge::{self, CODE, Unit};
use crate::noise::Noise;
use crate::{scramble, survey};

const MOST_ENTRIES: usize = 48;

const TYPES: [DwTag; 12] = [
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_base_type,
    gimli::DW_TAG_array_type,
    gimli::DW_TAG_pointer_type,
    gimli::DW_TAG_union_type,
    gimli::DW_TAG_enumeration_type,
    gimli::DW_TAG_typedef,
    gimli::DW_TAG_const_type,
    gimli::DW_TAG_reference_type,
    gimli::DW_TAG_subroutine_type,
    gimli::DW_TAG_ptr_to_member_type,
    gimli::DW_TAG_class_type,
];

/// These go inside the last type.
const PARTS: [DwTag; 8] = [
    gimli::DW_TAG_member,
    gimli::DW_TAG_subrange_type,
    gimli::DW_TAG_inheritance,
    gimli::DW_TAG_enumerator,
    gimli::DW_TAG_template_type_parameter,
    gimli::DW_TAG_template_value_parameter,
    gimli::DW_TAG_formal_parameter,
    gimli::DW_TAG_subprogram,
];

/// Most are names that lanedb gives a meaning to.
const NAMES: &str = "a x \x1b[2J char __bf16 __half __half2 HIP_vector_type<> std::array<> _M_elems std::pair<> first \
    second std::shared_ptr<> _M_ptr _M_refcount _M_pi std::optional<> _M_payload _M_engaged _M_value std::span<> \
    std::vector<> _M_impl _M_start _M_finish _M_end_of_storage std::basic_string_view<char> std::tuple<> \
    std::_Tuple_impl<> std::_Head_base<> _M_head_impl data shape strides UniTuple( complex64 operator[]";

const NUMBERS: [u64; 16] = [0, 1, 2, 3, 4, 5, 8, 16, 32, 200, 1 << 16, 1 << 32, 1 << 61, 1 << 63, !1, !0];

const USES: [&str; 10] =
    ["v", "v.x", "v.w", "v[1]", "*v", "v - v", "v = v", "v = {1, 2}", "(int)v + 1 > 0", "v.first[3] == 2"];

/// Prints each type, and uses a variable of the first.
pub fn run(input: &[u8]) {
    let [choice, entries @ ..] = input else { return };
    let languages = [gimli::DW_LANG_C_plus_plus, gimli::DW_LANG_Python, gimli::DW_LANG_C];
    let mut unit = Unit::new(languages[usize::from(choice / 4) % languages.len()]);
    let location = (gimli::DW_AT_location, Attribute::Expression(&[gimli::DW_OP_lit8.0]));
    unit.open(gimli::DW_TAG_variable, &[(gimli::DW_AT_name, Text("v")), (gimli::DW_AT_type, Entry(2)), location]);
    entries.as_chunks().0.iter().take(MOST_ENTRIES).for_each(|entry| add(&mut unit, *entry));
    let object = ObjectFile::from_bytes("forged", forge::file(forge::machine(*choice), &unit.finish()));

    let (thread, store) =
        (Noise { module: Module::new(object.expect("it is sound"), 0), pc: CODE.start }, survey::store());
    let evaluator = Evaluator::new(&thread, &store);
    for text in USES {
        let expression = Expression::parse(text).expect("it is well formed");
        evaluator.compile(&expression);
        let Ok(value) = evaluator.evaluate(&expression) else { continue };
        survey::value(&evaluator, &value);
        survey::ty(value.ty());
    }
}

fn add(unit: &mut Unit, [tag, name, ty, size, number, flags]: [u8; 6]) {
    let pick = |index: u8| Number(NUMBERS[usize::from(index % 16)]);
    let name = NAMES.split(' ').nth(usize::from(name % 64)).map(|name| (gimli::DW_AT_name, Text(name)));
    let mut attributes =
        vec![(gimli::DW_AT_type, Entry(ty.into())), (gimli::DW_AT_containing_type, Entry(number.into()))];
    attributes.extend(name.into_iter().chain((size < 0x80).then(|| (gimli::DW_AT_byte_size, pick(size)))));
    let numbered =
        [gimli::DW_AT_count, gimli::DW_AT_data_member_location, gimli::DW_AT_const_value, gimli::DW_AT_encoding];
    attributes.extend(numbered.map(|name| (name, pick(number))));
    attributes.extend(match flags % 16 {
        1 => Some((gimli::DW_AT_declaration, Set)),
        2 => Some((gimli::DW_AT_GNU_vector, Set)),
        3 => Some((gimli::DW_AT_bit_size, pick(flags / 16))),
        4 => Some((gimli::DW_AT_alignment, pick(flags / 16))),
        5 => Some((gimli::DW_AT_virtuality, Number(1))),
        _ => None,
    });
    if tag % 2 == 0 {
        unit.close();
        unit.open(TYPES[usize::from(tag / 2) % TYPES.len()], &attributes);
    } else {
        unit.add(PARTS[usize::from(tag / 2) % PARTS.len()], &attributes);
    }
}

/// Graphs at random, since any bytes make one. Each starts with another kind of type.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let graph =
        |seed: u8| [seed, 2 * seed].into_iter().chain((0..71).map(move |at| scramble(u64::from(seed) << 8 | at) as u8));
    Ok((0..48).map(|seed| graph(seed).collect()).collect())
}
