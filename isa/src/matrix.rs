//! The matrix instructions: MFMA and SMFMAC on gfx9, WMMA and SWMMAC from gfx11 on.

use crate::{Operand, Register};

/// `D = A * B + C` for each of several blocks. D is square.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub class: MatrixClass,
    /// The passes through the matrix core, of four cycles each, by LLVM's `SISchedule.td`. WMMA has none.
    pub passes: u32,
    /// The rows of D, and its columns.
    pub rows: u32,
    /// The rows of B. A sparse A holds half as many columns.
    pub depth: u32,
    pub blocks: u32,
    /// The elements of A and B.
    pub inputs: [Element; 2],
    /// The elements of C and D.
    pub output: Element,
    pub destination: Register,
    /// A and B.
    pub factors: [Register; 2],
    /// C. A sparse instruction adds to its destination.
    pub addend: Operand,
    /// For a sparse A: the register that says where its elements belong, and which set of indices in it.
    pub indices: Option<(Register, u32)>,
    /// The register and the byte of it that hold the exponents of the scales of A and of B.
    pub scales: Option<[(Register, u32); 2]>,
    /// `cbsz` and `abid`: among each 2^cbsz blocks, that with this number supplies A.
    pub broadcast: (u32, u32),
    /// `blgp`, where it permutes the lanes of B.
    pub lane_pattern: u32,
    /// For A and B: whether the even and the odd elements are negated.
    pub negated: [[bool; 2]; 2],
    pub negates_addend: bool,
    /// Whether C loses its sign, before any negation.
    pub takes_magnitude: bool,
    pub clamp: bool,
    /// The half of each register that holds a 16-bit C and D on gfx11. The other half of D stays.
    pub half: Option<u8>,
}

/// The kinds that the hazard rules tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixClass {
    /// Before gfx940, every MFMA but those on f64.
    Xdl,
    Sgemm,
    Dgemm,
    /// WMMA and SWMMAC.
    Wmma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer {
        bits: u32,
        signed: bool,
    },
    F64,
    F32,
    /// An f32 of which only ten bits of the fraction count.
    Xf32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    Fp6,
    Bf6,
    Fp4,
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Element::Integer { bits, .. } => bits,
            Element::F64 => 64,
            Element::F32 | Element::Xf32 => 32,
            Element::F16 | Element::Bf16 => 16,
            Element::Fp8 | Element::Bf8 => 8,
            Element::Fp6 | Element::Bf6 => 6,
            Element::Fp4 => 4,
        }
    }
}

impl Matrix {
    /// A, B and C, and then any indices and scales.
    pub fn reads(&self) -> Vec<Register> {
        let scales = self.scales.into_iter().flatten().map(|(scale, _)| scale);
        let others = self.addend.register().into_iter().chain(self.indices.map(|(indices, _)| indices)).chain(scales);
        self.factors.into_iter().chain(others).collect()
    }

    pub fn is_sparse(&self) -> bool {
        self.indices.is_some()
    }

    /// Whether both have the same opcode.
    pub fn is_like(&self, other: &Self) -> bool {
        let opcode = |matrix: &Self| {
            // A modifier gives the sign of an integer.
            let inputs = matrix.inputs.map(|input| match input {
                Element::Integer { bits, .. } => Element::Integer { bits, signed: false },
                float => float,
            });
            (
                matrix.rows,
                matrix.depth,
                matrix.blocks,
                inputs,
                matrix.output,
                matrix.is_sparse(),
                matrix.scales.is_some(),
            )
        };
        opcode(self) == opcode(other)
    }
}
