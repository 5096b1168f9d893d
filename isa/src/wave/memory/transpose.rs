//! The loads that exchange elements between lanes, to feed a matrix instruction.

use crate::Unit;
use lanesmith_bits::Word;

/// The words that one lane loads, or gets.
pub(super) type Row<W> = [W; 4];

/// The row that `lane` gets of those that were loaded. Each has `size` bytes in elements of `bits`.
pub(super) fn transposed<W: Word>(
    loaded: &[Row<W>],
    unit: Unit,
    size: u32,
    bits: u32,
    lane: u32,
    words: u32,
) -> Row<W> {
    let count = 8 * size / bits;
    let mut row = [loaded[0][0].of(0); 4];
    for index in 0..32 * words / bits {
        let source = match unit {
            // Each 16 lanes hold a matrix of 16 columns, row by row, and get one column each.
            Unit::Shared => lane / 16 * 16 + lane % 16 / count + index * (16 / count),
            // Each 8 lanes hold a square matrix. The upper half of a wave64 gets the second half of each column.
            _ => lane % 32 / 8 * 8 + index + lane / 32 * 4,
        };
        // A 6-bit element may span two words, which no pair of its bits does.
        for bit in (0..bits).step_by(2) {
            let (from, to) = (lane % count * bits + bit, index * bits + bit);
            let pair = loaded[source as usize][from as usize / 32].field(from % 32, 2);
            row[to as usize / 32] = row[to as usize / 32].with_field(to % 32, pair);
        }
    }
    row
}
