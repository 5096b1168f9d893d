//! The patterns in which lanes read each other: DPP, the permutes and the swizzle.

use crate::{Operand, Register};

/// The effect of reading a lane that is inactive or does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// `fi`: an inactive lane gives its value like an active one.
    pub reads_inactive: bool,
    /// `bound_ctrl`: a lane that gives no value reads as zero. Without this, the reader keeps its destination.
    pub fills_zero: bool,
}

/// DPP: an ALU instruction takes one source from another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The index of that source, which is 0 but for some opcodes that reverse their sources.
    pub source: usize,
    pub control: DppControl,
    /// A bit for each row of 16 lanes that is written.
    pub row_mask: u8,
    /// A bit for each group of four lanes within a row that is written.
    pub bank_mask: u8,
    pub fetch: Fetch,
}

/// A shift or rotation carries the distance from the reading lane to its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    Quad([u8; 4]),
    /// DPP8.
    Octet([u8; 8]),
    RowShift(i8),
    RowRotate(i8),
    WaveShift(i8),
    WaveRotate(i8),
    /// `row_xmask` and the two mirrors.
    RowXor(u8),
    /// `row_share` and `row_newbcast`.
    RowShare(u8),
    /// `row_bcast`: each block of this many lanes reads the last lane of the block before it.
    Broadcast(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppSource {
    Lane(u32),
    OutOfRange,
    /// The first block of a broadcast, of which AMD's manuals say nothing.
    Unconstrained,
}

impl Dpp {
    /// The lane that `lane` reads, by the table of `DPP_CTRL` in AMD's manuals.
    pub fn source_lane(&self, lane: u32) -> DppSource {
        let moved = |size: u32, distance: i8, wraps: bool| {
            let place = (lane % size).wrapping_add_signed(distance.into());
            if wraps || place < size {
                DppSource::Lane(lane & !(size - 1) | (place % size))
            } else {
                DppSource::OutOfRange
            }
        };
        match self.control {
            DppControl::Quad(places) => DppSource::Lane(lane & !3 | u32::from(places[lane as usize % 4])),
            DppControl::Octet(places) => DppSource::Lane(lane & !7 | u32::from(places[lane as usize % 8])),
            DppControl::RowShift(distance) => moved(16, distance, false),
            DppControl::RowRotate(distance) => moved(16, distance, true),
            DppControl::WaveShift(distance) => moved(64, distance, false),
            DppControl::WaveRotate(distance) => moved(64, distance, true),
            DppControl::RowXor(bits) => DppSource::Lane(lane ^ u32::from(bits)),
            DppControl::RowShare(place) => DppSource::Lane(lane & !15 | u32::from(place)),
            DppControl::Broadcast(size) => {
                (lane & !(u32::from(size) - 1)).checked_sub(1).map_or(DppSource::Unconstrained, DppSource::Lane)
            }
        }
    }

    /// Whether the row and bank masks let the lane be written.
    pub fn enables(&self, lane: u32) -> bool {
        self.row_mask >> (lane / 16) & self.bank_mask >> (lane / 4 % 4) & 1 != 0
    }
}

/// A move of one register between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permute {
    pub to: Register,
    pub from: Register,
    pub pattern: Pattern,
    pub fetch: Fetch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// `v_permlane16_b32`, or `v_permlanex16_b32` if it reads the neighbouring row. The selectors hold 16 nibbles.
    Row { crosses: bool, selectors: [Operand; 2] },
    /// The `_var` forms of those two, in which each lane has a selector.
    RowByLane { crosses: bool, selector: Register },
    /// `v_permlane64_b32`.
    OtherHalf,
    /// `v_permlane16_swap_b32` and `v_permlane32_swap_b32`: the odd blocks of `to` change places with the even ones of
    /// `from`.
    SwapBlocks { lanes: u8 },
    /// `ds_swizzle_b32`.
    Swizzle(Swizzle),
    /// `ds_bpermute_b32`, or `ds_permute_b32` if the address names the lane that is written. An address reaches only
    /// the block of `reach` lanes that it comes from.
    Addressed { scatters: bool, address: Register, offset: u16, reach: u8 },
}

/// The offset field of `ds_swizzle_b32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swizzle(pub u16);

impl Swizzle {
    pub(crate) const QUAD: u16 = 0x8000;
    pub(crate) const ROTATE: u16 = 0xc000;
    pub(crate) const FFT: u16 = 0xe000;

    /// The lane that `lane` reads, which lies in the same 32.
    pub fn source_lane(self, lane: u32) -> u32 {
        let [mask, second, third] = [0, 5, 10].map(|low| u32::from(self.0) >> low & 31);
        let place = match self.0 {
            Self::FFT.. => lane.reverse_bits() >> 27 >> mask.count_ones() | lane & mask,
            Self::ROTATE.. => lane & mask | (if third & 1 == 0 { lane + second } else { lane + 32 - second }) & !mask,
            Self::QUAD.. => lane & !3 | u32::from(self.0) >> (2 * (lane % 4)) & 3,
            _ => (lane & mask | second) ^ third,
        };
        lane & 32 | place & 31
    }
}

impl Permute {
    /// Whether it goes through the LDS crossbar, and so must be waited for like a load.
    pub fn uses_lds(&self) -> bool {
        matches!(self.pattern, Pattern::Swizzle(_) | Pattern::Addressed { .. })
    }

    pub(crate) fn reads(&self) -> Vec<Register> {
        let others = match self.pattern {
            Pattern::Row { selectors, .. } => selectors.map(Operand::register),
            Pattern::RowByLane { selector: other, .. } | Pattern::Addressed { address: other, .. } => {
                [Some(other), None]
            }
            Pattern::SwapBlocks { .. } => [Some(self.to), None],
            Pattern::OtherHalf | Pattern::Swizzle(_) => [None; 2],
        };
        [self.from].into_iter().chain(others.into_iter().flatten()).collect()
    }

    pub(crate) fn writes(&self) -> Vec<Register> {
        if matches!(self.pattern, Pattern::SwapBlocks { .. }) { vec![self.to, self.from] } else { vec![self.to] }
    }
}
