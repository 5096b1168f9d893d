//! How a value is cut into registers.

use lanesmith_ir::{Scalar, Type};

/// Bits of one scalar of a value, placed in a register.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub scalar: usize,
    /// The piece's lowest bit in the scalar.
    pub from: u32,
    /// The piece's lowest bit in the register.
    pub at: u32,
    pub width: u32,
}

pub(crate) struct Slot {
    pub pieces: Vec<Piece>,
    /// Whether a shader returns the slot in a vector register.
    pub is_float: bool,
}

/// 16-bit vector elements share a register in pairs. Any other scalar takes whole registers, low word first.
pub(crate) fn slots(ty: &Type) -> Vec<Slot> {
    let (mut slots, mut scalar) = (Vec::<Slot>::new(), 0);
    for (_, member) in ty.members() {
        let Some(element) = member.scalar() else { continue };
        let (width, is_float) = (element.width(), matches!(element, Scalar::Float(_)) && element.width() <= 32);
        for lane in 0..member.count() {
            match slots.last_mut() {
                Some(shared) if width == 16 && lane % 2 == 1 => {
                    shared.pieces.push(Piece { scalar, from: 0, at: 16, width })
                }
                _ => slots.extend((0..width).step_by(32).map(|from| Slot {
                    pieces: vec![Piece { scalar, from, at: 0, width: (width - from).min(32) }],
                    is_float,
                })),
            }
            scalar += 1;
        }
    }
    slots
}
