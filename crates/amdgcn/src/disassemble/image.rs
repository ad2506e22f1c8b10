use lanedb_texture::Shape;

use super::Line;
use crate::execute::instruction::{Dimension, ImageInstruction, Offsets};

pub(super) fn line(mnemonic: &str, instruction: &ImageInstruction) -> Line {
    let mut line = Line::new(mnemonic);
    line.operand(instruction.data);
    let parts: Vec<_> = instruction.addresses.iter().map(ToString::to_string).collect();
    line.operand(if let [one] = &parts[..] { one.clone() } else { format!("[{}]", parts.join(", ")) });
    line.operand(instruction.image);
    line.operands(instruction.sampler);
    let dimension = match instruction.dimension {
        Dimension::Given(Shape::Buffer) => {
            let Offsets { by_lane, scalar, immediate } = instruction.offsets;
            line.operand(scalar);
            line.modifier(true, "idxen");
            line.modifier(by_lane, "offen");
            line.modifier(immediate != 0, format_args!("offset:{immediate}"));
            return line;
        }
        Dimension::Given(Shape::Line) => "1D",
        Dimension::Given(Shape::Plane) => "2D",
        Dimension::Given(Shape::Volume) => "3D",
        Dimension::Given(Shape::Lines) => "1D_ARRAY",
        Dimension::Given(Shape::Planes) => "2D_ARRAY",
        Dimension::Given(Shape::Cubes) => "CUBE",
        Dimension::Described { .. } => "",
    };
    line.modifier(true, format_args!("dmask:{:#x}", instruction.channels));
    line.modifier(!dimension.is_empty(), format_args!("dim:SQ_RSRC_IMG_{dimension}"));
    line.modifier(instruction.unnormalized, "unorm");
    line.modifier(instruction.halves.coordinates, "a16");
    line.modifier(instruction.dimension == Dimension::Described { has_layer: true }, "da");
    line.modifier(instruction.halves.data, "d16");
    line
}
