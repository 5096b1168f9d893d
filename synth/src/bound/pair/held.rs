//! The contents of the registers around a pair of instructions.

use lanesmith_bits::Word;
use lanesmith_isa::{Destination, Outputs, Rest};

/// The content of a register. A register without an input may hold anything, so it may as well hold zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Held {
    #[default]
    Zero,
    Ones,
    Input(u8),
    /// A word of the first instruction's result.
    First(u8),
    /// The flag that the first instruction writes. It fills every bit, since all lanes are given the same inputs.
    Flag,
}

/// The way in which a result is written, and the register's earlier content.
pub(super) type Writing = (Destination, Held);

pub(super) fn content<W: Word>(held: Held, like: W, input: &impl Fn(usize) -> W, first: Option<Outputs<W>>) -> W {
    match (held, first) {
        (Held::Ones, _) => like.constant(32, u128::MAX),
        (Held::Input(index), _) => input(index.into()),
        (Held::First(word), Some(first)) => first.value.field(32 * u32::from(word), 32),
        (Held::Flag, Some(first)) => first.flag.sext(32),
        _ => like.constant(32, 0),
    }
}

/// The register after a bare result is written to it.
pub(super) fn written<W: Word>(bare: Outputs<W>, (destination, old): Writing, held: impl Fn(Held) -> W) -> Outputs<W> {
    let old = held(if destination.rest == Rest::Keep { old } else { Held::Zero });
    Outputs { value: destination.write(bare.value, old), ..bare }
}

pub(super) fn part_mask(destination: Destination) -> u32 {
    let (low, width) = destination.part.span();
    u32::MAX >> (32 - width) << low
}
