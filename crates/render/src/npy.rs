//! NumPy's file format for one array, version 1.0.

use lanedb_expr::{Error, Evaluator, FloatFormat, Grid, Numeric, Result, TypeExt};
use lanedb_symbols::{Encoding, TypeKind};

use crate::type_name;

/// The contents of a `.npy` file that holds `grid`. NumPy has no `bfloat16`, so those become `float32`.
pub fn npy(evaluator: &Evaluator<'_>, grid: &Grid) -> Result<Vec<u8>> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    const ALIGNMENT: usize = 64;
    let (numeric, size) = (Numeric::of(&grid.element), grid.element.stride());
    let widened = numeric == Some(Numeric::Float(FloatFormat::Brain));
    let kind = match (grid.element.class(), numeric) {
        (TypeKind::Base(Encoding::Bool), _) => 'b',
        (TypeKind::Base(Encoding::Complex), _) => 'c',
        (_, Some(Numeric::Float(format))) if format != FloatFormat::Quad => 'f',
        (_, Some(Numeric::Integer { size: ..=8, signed })) => {
            if signed {
                'i'
            } else {
                'u'
            }
        }
        _ => return Err(Error::new(format!("NumPy has no type for elements of type {}.", type_name(&grid.element)))),
    };
    let shape: String = grid.shape.iter().map(|side| format!("{side},")).collect();
    let size = if widened { 4 } else { size };
    let header = format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    let length = (MAGIC.len() + 2 + header.len() + 1).next_multiple_of(ALIGNMENT) - MAGIC.len() - 2;
    let mut file = [MAGIC, &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes()].concat();
    let bytes = evaluator.grid_bytes(grid)?;
    match widened {
        true => file.extend(bytes.chunks(2).flat_map(|upper| [0, 0, upper[0], upper[1]])),
        false => file.extend(bytes),
    }
    Ok(file)
}
