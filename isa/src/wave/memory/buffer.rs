//! Buffer descriptors: how they place a lane's bytes, and where they end.

use super::path::{Interleave, Path, Room, disputed};
use crate::wave::state::{Space, WaveState};
use crate::{AccessKind, BufferFormat, Fault, Features, MemoryAccess, Register, Target};
use lanesmith_bits::Word;

/// The fields of the last word: the lowest bit and the width.
const SELECTS: (u32, u32) = (0, 12);
const NUMBER_FORMAT: (u32, u32) = (12, 3);
const DATA_FORMAT: (u32, u32) = (15, 4);
const GFX10_FORMAT: (u32, u32) = (12, 7);
const GFX11_FORMAT: (u32, u32) = (12, 6);
const GFX12_STRIDE_SCALE: (u32, u32) = (18, 2);
const GFX8_ELEMENT_SIZE: (u32, u32) = (19, 2);
const INDEX_STRIDE: (u32, u32) = (21, 2);
const ADD_TID: (u32, u32) = (23, 1);
const GFX10_RESOURCE_LEVEL: (u32, u32) = (24, 1);
const OOB_SELECT: (u32, u32) = (28, 2);
const TYPE: (u32, u32) = (30, 2);
/// The selects that leave the four components in their order.
const IDENTITY: u32 = 0o7654;
/// More bytes than any offset.
const ENDLESS: i128 = 1 << 40;

/// The descriptor of scratch memory at `base`, as `AqlQueue::InitScratchSRD` of the ROCm runtime sets it, but with the
/// largest size. It reaches the same bytes as a `scratch_` instruction with `base` in FLAT_SCRATCH.
pub fn scratch_descriptor(target: &Target, base: u64) -> [u32; 4] {
    let swizzle = if target.has(Features::GFX11_UP) { 1 << 30 } else { 1 << 31 };
    let fields: &[_] = match () {
        _ if target.has(Features::GFX8_9) => &[(NUMBER_FORMAT, 4), (DATA_FORMAT, 4), (GFX8_ELEMENT_SIZE, 1)],
        _ if target.has(Features::GFX10) => &[(GFX10_FORMAT, 20), (GFX10_RESOURCE_LEVEL, 1), (OOB_SELECT, 2)],
        _ => &[(GFX11_FORMAT, 20), (OOB_SELECT, 2)],
    };
    let common = [(SELECTS, IDENTITY), (INDEX_STRIDE, target.wave_size().ilog2() - 3), (ADD_TID, 1)];
    let last = fields.iter().chain(&common).map(|((low, _), value)| value << low).sum();
    [base as u32, (base >> 32) as u32 & 0xffff | swizzle, u32::MAX, last]
}

/// The base, the stride and the number of records, each as 64 bits.
fn extent<S: WaveState>(state: &mut S, descriptor: Register) -> [S::Word; 3] {
    let [low, high, records] = [0, 1, 2].map(|word| state.scalar(descriptor.word(word)));
    [high.low(16).concat(low).sext(64), high.field(16, 14).zext(64), records.zext(64)]
}

/// The bytes of a scalar access. The stride counts only for the bound.
pub(super) fn scalar_path<S: WaveState>(
    state: &mut S,
    descriptor: Register,
    offset: S::Word,
    size: u32,
) -> Path<S::Word> {
    let [base, stride, records] = extent(state, descriptor);
    let room = records * stride.umax(stride.of(1)) - offset;
    let address = (base + offset) & base.of(-i128::from(size.min(4)));
    Path {
        room: Some(Room { sure: room, possible: Some(room) }),
        ..Path::linear(Space::Global, None, base.truth(true), address)
    }
}

/// A descriptor as one vector access sees it.
pub(super) struct Buffer<W> {
    target: Target,
    /// With the scalar offset.
    base: W,
    stride: W,
    records: W,
    scalar_offset: W,
    last: u32,
    interleave: Option<Interleave>,
    has_index: bool,
    adds_lane: bool,
    /// A descriptor without a format is bound to no memory.
    is_bound: bool,
    /// For an access with a format, the bytes that it moves and those of the format.
    formatted: Option<[u32; 2]>,
}

fn field(word: u32, (low, width): (u32, u32)) -> u32 {
    word >> low & ((1 << width) - 1)
}

impl<W: Word> Buffer<W> {
    pub fn read<S: WaveState<Word = W>>(
        state: &mut S,
        access: &MemoryAccess,
        descriptor: Register,
        scalar_offset: W,
    ) -> Result<Self, Fault> {
        let (target, line) = (*state.target(), state.line());
        let [base, mut stride, records] = extent(state, descriptor);
        let (swizzle, last) = (state.scalar(descriptor.word(1)).high(2), state.scalar(descriptor.word(3)));
        let (Some(swizzle), Some(last)) = (state.known(swizzle), state.known(last).map(|last| last as u32)) else {
            return Err(Fault::unsupported(line, "a buffer descriptor whose flags are not known"));
        };
        let is_scaled = target.has(Features::GFX12) && field(last, GFX12_STRIDE_SCALE) != 0;
        if field(last, TYPE) != 0 || is_scaled || target.has(Features::GFX11_UP) && swizzle == 2 {
            return Err(Fault::unsupported(
                line,
                "a buffer descriptor with another type, a scaled stride or a reserved swizzle",
            ));
        }
        let (has_index, has_tid) = (access.index.is_some(), field(last, ADD_TID) != 0);
        let (is_swizzled, adds_lane) = match () {
            _ if target.has(Features::GFX11_UP) => (swizzle != 0 && (has_index || has_tid), has_tid && !has_index),
            _ if target.has(Features::GFX90A) => (swizzle >= 2 && has_tid, has_tid && (swizzle >= 2 || !has_index)),
            _ => (swizzle >= 2, has_tid),
        };
        let element = match () {
            _ if target.has(Features::GFX8) => 1 + field(last, GFX8_ELEMENT_SIZE),
            _ if target.has(Features::GFX11_UP) && swizzle == 3 => 4,
            _ => 2,
        };
        let (format, mut is_bound) = match () {
            _ if target.has(Features::GFX8_9) => {
                (field(last, DATA_FORMAT) | field(last, NUMBER_FORMAT) << 4, field(last, DATA_FORMAT) != 0)
            }
            _ => {
                let format = field(last, if target.has(Features::GFX10) { GFX10_FORMAT } else { GFX11_FORMAT });
                (format, format != 0)
            }
        };
        let formatted = match access.kind {
            AccessKind::Formatted { components, format: named, is_d16 } => {
                let is_typed = named != BufferFormat::OfDescriptor;
                let selected = (1 << (3 * components)) - 1;
                let is_in_order = is_typed || (last ^ IDENTITY) & selected == 0;
                match if is_typed { named } else { BufferFormat::numbered(format, &target) } {
                    BufferFormat::Words(words)
                        if !is_d16
                            && is_in_order
                            && is_bound
                            && (words == components || words > components && !access.store) =>
                    {
                        Some([components, words].map(|words| 4 * u32::from(words)))
                    }
                    _ => {
                        return Err(Fault::unsupported(
                            line,
                            "a buffer format that converts or reorders its components",
                        ));
                    }
                }
            }
            _ => None,
        };
        // With ADD_TID, gfx8 and gfx9 take the data format as the top of the stride.
        if target.has(Features::GFX8_9) && has_tid && formatted.is_none() {
            is_bound = true;
            stride = stride | stride.of(if adds_lane { field(last, DATA_FORMAT) << 14 } else { 0 }.into());
        }
        let interleave = is_swizzled.then_some(Interleave { element, lanes: 3 + field(last, INDEX_STRIDE) });
        let base = base + scalar_offset;
        Ok(Self {
            target,
            base,
            stride,
            records,
            scalar_offset,
            last,
            interleave,
            has_index,
            adds_lane,
            is_bound,
            formatted,
        })
    }

    /// `index` and `offset` have 64 bits.
    pub fn path<S: WaveState<Word = W>>(&self, state: &mut S, lane: u32, active: W, index: W, offset: W) -> Path<W> {
        let record = if self.adds_lane { (index + index.of(lane.into())).low(32).zext(64) } else { index };
        let start = match self.interleave {
            Some(Interleave { element, lanes }) => {
                let within = record.low(lanes).zext(64);
                (record - within) * self.stride + within.shl(within.of(element.into()))
            }
            None => record * self.stride,
        };
        let room = match self.target.has(Features::GFX8_9) {
            true => self.room_on_gfx9(index, offset),
            false => self.room_on_gfx10(record, offset),
        };
        let enabled = active & active.truth(self.is_bound);
        let path = Path {
            space: Space::Global,
            lane: Some(lane),
            enabled,
            base: self.base + start,
            offset,
            interleave: self.interleave,
            room,
        };
        let Some(sizes) = self.formatted else { return path };
        let [moved, whole] = sizes.map(|size| path.admits(state, 0, size));
        Path { enabled: disputed(state, whole, moved), room: None, ..path }
    }

    fn room_on_gfx9(&self, index: W, offset: W) -> Option<Room<W>> {
        if field(self.last, ADD_TID) != 0 && !self.has_index {
            return None;
        }
        let (zero, is_gfx8) = (index.of(0), self.target.has(Features::GFX8));
        // gfx8 counts a linear buffer in bytes, even if it has a stride.
        let by_index = index.truth(self.has_index && (!is_gfx8 || self.interleave.is_some())) & !self.stride.is_zero();
        let in_records = index.ult(self.records).select(index.of(ENDLESS), zero);
        let bytes = self.records - offset - index * self.stride;
        let sure = by_index.select(in_records, bytes - self.scalar_offset);
        Some(Room { sure, possible: (!self.target.has(Features::GFX940)).then(|| by_index.select(in_records, bytes)) })
    }

    fn room_on_gfx10(&self, index: W, offset: W) -> Option<Room<W>> {
        let (zero, endless, is_gfx10) = (index.of(0), index.of(ENDLESS), self.target.has(Features::GFX10));
        let in_record = |records: W| index.ult(records).select(self.stride - offset, zero);
        let (sure, possible) = match field(self.last, OOB_SELECT) {
            0 => {
                let at_end = in_record(self.records) + index.of(self.target.is_gfx10_1().into());
                (in_record(self.records), Some(self.stride.is_zero().select(self.records - offset, at_end)))
            }
            1 => (index.ult(self.records).select(endless, zero), None),
            2 => (self.records.is_zero().select(zero, endless), None),
            _ => {
                let records = self.records - self.records.umin(self.scalar_offset);
                let by_index = index.truth(self.interleave.is_some()) & !self.stride.is_zero();
                // Mesa says that gfx10 checks the interleaved address, and the manual that it checks the offset.
                let lanes = self.interleave.filter(|_| is_gfx10).map_or(0, |interleave| interleave.lanes);
                let bytes = records.lshr(index.of(lanes.into())) - offset;
                (by_index.select(in_record(records), bytes), Some(by_index.select(endless, self.records - offset)))
            }
        };
        Some(Room { sure, possible: possible.filter(|_| is_gfx10) })
    }
}
