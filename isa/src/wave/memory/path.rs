//! The bytes of one lane in one memory, which may be interleaved with other lanes' and cut off by a bound.

use crate::wave::registers::{fixed_if, in_lane};
use crate::wave::state::{LaneAccess, Space, WaveState};
use crate::{Fault, Operand};
use lanesmith_bits::Word;

/// The most words that a lane gets from one load.
pub(super) const MAX_WORDS: usize = 16;

/// Elements of `1 << element` bytes, of which `1 << lanes` lanes have one each before the next follows.
#[derive(Clone, Copy)]
pub(super) struct Interleave {
    pub element: u32,
    pub lanes: u32,
}

/// How many bytes from the start of an access are in bounds. Both counts are signed.
#[derive(Clone, Copy)]
pub(super) struct Room<W> {
    /// A piece that ends within this is in bounds.
    pub sure: W,
    /// Where the sources differ: a piece that does not fit `sure`, but starts within this, may be in bounds.
    pub possible: Option<W>,
}

#[derive(Clone, Copy)]
pub(super) struct Path<W> {
    pub space: Space,
    pub lane: Option<u32>,
    pub enabled: W,
    /// The address of the lane's byte number zero.
    pub base: W,
    /// The first byte of the access, counted in the lane's bytes.
    pub offset: W,
    pub interleave: Option<Interleave>,
    pub room: Option<Room<W>>,
}

/// An operand of one or two words, as 64 bits. Only a vector register needs the lane.
pub(super) fn value<S: WaveState>(state: &mut S, operand: Operand, lane: u32) -> S::Word {
    in_lane(state, operand, operand.register().map_or(1, |register| register.count), lane).zext(64)
}

/// `usual` where it equals `other`, and elsewhere unconstrained.
pub(super) fn disputed<S: WaveState>(state: &mut S, usual: S::Word, other: S::Word) -> S::Word {
    fixed_if(state, usual.equals(other), usual)
}

impl<W: Word> Path<W> {
    /// Consecutive bytes without a bound.
    pub fn linear(space: Space, lane: Option<u32>, enabled: W, address: W) -> Self {
        Self { space, lane, enabled, base: address, offset: address.of(0), interleave: None, room: None }
    }

    /// Whether the lane accesses `size` bytes at `at`, which the bound checks as one piece.
    pub fn admits<S: WaveState<Word = W>>(&self, state: &mut S, at: u32, size: u32) -> W {
        let Some(Room { sure, possible }) = self.room else { return self.enabled };
        let fits = !sure.slt(sure.of((at + size).into()));
        let may_fit = possible.map(|possible| fits | possible.of(at.into()).slt(possible));
        may_fit.map_or(self.enabled & fits, |may_fit| disputed(state, self.enabled & fits, self.enabled & may_fit))
    }

    /// The same bytes, all in bounds or all out of them.
    pub fn checked_whole<S: WaveState<Word = W>>(self, state: &mut S, size: u32) -> Self {
        Self { enabled: self.admits(state, 0, size), room: None, ..self }
    }

    /// The bytes from `at` on.
    pub fn after(self, at: u32) -> Self {
        let at = self.offset.of(at.into());
        let room = self.room.map(|room| Room { sure: room.sure - at, possible: room.possible.map(|room| room - at) });
        Self { offset: self.offset + at, room, ..self }
    }

    /// Whether the bytes are known to follow each other in memory.
    pub fn is_contiguous<S: WaveState<Word = W>>(&self, state: &S, at: u32, size: u32) -> bool {
        self.interleave.is_none_or(|Interleave { element, .. }| {
            let start = || state.known(self.offset.low(element)).map(|low| (low as u32 + at) % (1 << element));
            size == 1 || start().is_some_and(|start| start + size <= 1 << element)
        })
    }

    pub fn access(&self, enabled: W, at: u32, size: u32) -> LaneAccess<W> {
        let offset = self.offset + self.offset.of(at.into());
        let offset = self.interleave.map_or(offset, |Interleave { element, lanes }| {
            offset.field(element, 64 - element - lanes).concat(offset.low(element).zext(element + lanes))
        });
        LaneAccess { space: self.space, lane: self.lane, enabled, address: self.base + offset, size }
    }

    /// Fills one word for each four bytes or part of them. Those out of bounds are zero.
    pub fn load<S: WaveState<Word = W>>(&self, state: &mut S, size: u32, words: &mut [W]) -> Result<(), Fault> {
        if self.room.is_none() && self.is_contiguous(state, 0, size) {
            return state.load(self.access(self.enabled, 0, size), words);
        }
        for (word, at) in words.iter_mut().zip((0..).step_by(4)) {
            let (size, slot) = (size.min(4), std::slice::from_mut(word));
            let enabled = self.admits(state, at, size);
            if self.is_contiguous(state, at, size) {
                state.load(self.access(enabled, at, size), slot)?;
                continue;
            }
            let mut gathered = state.constant(32, 0);
            for byte in 0..size {
                state.load(self.access(enabled, at + byte, 1), slot)?;
                gathered = gathered.with_field(8 * byte, slot[0].low(8));
            }
            slot[0] = gathered;
        }
        Ok(())
    }

    pub fn store<S: WaveState<Word = W>>(&self, state: &mut S, size: u32, words: &[W]) -> Result<(), Fault> {
        if self.room.is_none() && self.is_contiguous(state, 0, size) {
            return state.store(self.access(self.enabled, 0, size), words);
        }
        for (&word, at) in words.iter().zip((0..).step_by(4)) {
            let size = size.min(4);
            let enabled = self.admits(state, at, size);
            if self.is_contiguous(state, at, size) {
                state.store(self.access(enabled, at, size), &[word])?;
                continue;
            }
            for byte in 0..size {
                state.store(self.access(enabled, at + byte, 1), &[word.field(8 * byte, 8).zext(32)])?;
            }
        }
        Ok(())
    }
}
