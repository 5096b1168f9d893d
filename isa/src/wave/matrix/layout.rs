//! Where each element of a matrix lies among the lanes and registers.
//!
//! The source is AMD's matrix instruction calculator, and for gfx950 `mma_exec.h` of AMD's rocjitsu emulator.

use crate::{Features, Matrix, Target};

/// A lane, and the number of an element among those that the lane's registers hold.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub lane: u32,
    pub slot: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Layout<'m> {
    pub matrix: &'m Matrix,
    pub target: Target,
}

/// Deals runs of `run` elements out to `groups` groups of lanes in turn. Gives the group and the slot of element `k`.
fn dealt(k: u32, run: u32, groups: u32) -> (u32, u32) {
    (k / run % groups, k / (run * groups) * run + k % run)
}

impl Layout<'_> {
    /// The elements that are stored of a row of A (0) or a column of B (1).
    pub fn stored_depth(&self, factor: usize) -> u32 {
        self.matrix.depth >> u32::from(factor == 0 && self.matrix.is_sparse())
    }

    /// Element `k` of that row or column. On gfx11, each further 16 lanes repeat the first.
    pub fn factor(&self, factor: usize, block: u32, line: u32, k: u32) -> Place {
        let Matrix { rows, blocks, .. } = *self.matrix;
        let (depth, bits) = (self.stored_depth(factor), self.matrix.inputs[factor].bits());
        let groups = self.target.wave_size() / (rows * blocks);
        let (group, slot) = match () {
            _ if self.target.has(Features::GFX11) => (0, k),
            _ if self.target.has(Features::GFX9) && bits >= 8 => dealt(k, (depth / groups).min(128 / bits), groups),
            _ if self.target.has(Features::GFX9) => dealt(k, depth / groups, groups),
            _ if bits == 16 => dealt(k, depth / 4, groups),
            // An operand that has only one register in wave32 leaves the upper half of a wave64 unused.
            _ if groups == 2 || depth * bits <= 64 => dealt(k, depth / 2, 2),
            _ => ([0, 2, 1, 3][(4 * k / depth) as usize], k % (depth / 4)),
        };
        let (size, chosen) = self.matrix.broadcast;
        let block = if factor == 0 { (block >> size << size) + chosen } else { block };
        let lane = (group * blocks + block) * rows + line;
        let lane = match self.matrix.lane_pattern {
            pattern @ (1 | 2) if factor == 1 => lane % 32 + 32 * (pattern - 1),
            3 if factor == 1 => (lane + 16) % 64,
            pattern @ 4.. if factor == 1 => lane % 16 + 16 * (pattern - 4),
            _ => lane,
        };
        Place { lane, slot }
    }

    /// The bits of a register that one set of sparse indices takes.
    pub fn index_bits(&self) -> u32 {
        2 * 32 * u32::from(self.matrix.factors[0].count) / self.matrix.inputs[0].bits()
    }

    /// An element of C and D.
    pub fn result(&self, block: u32, row: u32, column: u32) -> Place {
        let Matrix { rows, output, half, .. } = *self.matrix;
        let groups = self.target.wave_size() / rows;
        let (group, slot) = match () {
            _ if self.target.has(Features::GFX11) => dealt(row, 1, groups),
            _ if self.target.has(Features::GFX12) && groups == 2 => dealt(row, 8, 2),
            _ if self.target.has(Features::GFX12) => ([0, 2, 1, 3][row as usize / 4], row % 4),
            _ if output.bits() == 64 && rows == 4 => (4 * row + block, 0),
            _ => dealt(block * rows + row, if output.bits() == 64 { 1 } else { 4 }, groups),
        };
        Place { lane: group * rows + column, slot: half.map_or(slot, |half| 2 * slot + u32::from(half)) }
    }
}
