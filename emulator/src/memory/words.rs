//! Accesses of any size and alignment to a memory that is kept as words.

use crate::shadowed::Shadowed;
use lanesmith_bits::Word;

pub(crate) trait Words {
    fn word(&self, index: usize) -> Shadowed;
    /// Replaces the bits of `mask`, and leaves the others to whoever else writes them.
    fn set_bits(&mut self, index: usize, value: Shadowed, mask: u32);

    /// From one to four bytes, zero-extended.
    #[inline(always)]
    fn read(&self, offset: usize, size: u32) -> Shadowed {
        let (index, skipped) = (offset / 4, offset as u32 % 4);
        let low = self.word(index);
        let around = if skipped + size > 4 { self.word(index + 1).concat(low) } else { low };
        around.field(8 * skipped, 8 * size).zext(32)
    }

    #[inline(always)]
    fn write(&mut self, offset: usize, size: u32, value: Shadowed) {
        let (index, shift) = (offset / 4, 8 * (offset % 4));
        let mask = ((1u64 << (8 * size)) - 1) << shift;
        let moved = Shadowed::new(64, value.bits() << shift, value.undefined << shift);
        self.set_bits(index, moved.low(32), mask as u32);
        if mask >> 32 != 0 {
            self.set_bits(index + 1, moved.high(32), (mask >> 32) as u32);
        }
    }
}
