use lanedb_texture::Shape;

use super::Line;
use crate::Generation;
use crate::execute::instruction::{Dimension, ImageInstruction};

pub(super) fn line(mnemonic: &str, instruction: &ImageInstruction, generation: Generation) -> Line {
    let mut line = Line::new(mnemonic);
    line.operand(instruction.data);
    let parts: Vec<_> = instruction.addresses.iter().map(ToString::to_string).collect();
    line.operand(if let [one] = &parts[..] { one.clone() } else { format!("[{}]", parts.join(", ")) });
    line.operand(instruction.image);
    line.operands(instruction.sampler);
    let dimension = match instruction.dimension {
        Dimension::Given(Shape::Buffer) => {
            line.operand(if generation == Generation::Gfx12 { "null" } else { "0" });
            line.modifier(true, "idxen");
            return line;
        }
        Dimension::Given(Shape::Line) => "1D",
        Dimension::Given(Shape::Plane) => "2D",
        Dimension::Given(Shape::Volume) => "3D",
        Dimension::Given(Shape::Lines) => "1D_ARRAY",
        Dimension::Given(Shape::Planes) => "2D_ARRAY",
        Dimension::Described { .. } => "",
    };
    line.modifier(true, format_args!("dmask:{:#x}", instruction.channels));
    line.modifier(!dimension.is_empty(), format_args!("dim:SQ_RSRC_IMG_{dimension}"));
    line.modifier(instruction.unnormalized, "unorm");
    line.modifier(instruction.dimension == Dimension::Described { has_layer: true }, "da");
    line
}
