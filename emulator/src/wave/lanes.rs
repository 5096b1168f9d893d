//! A word for each lane, and lane masks.

/// A wave of 32 lanes uses the first half.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [u32; 64]);

impl Default for Lanes {
    fn default() -> Self {
        Self([0; 64])
    }
}

pub(crate) static ZEROS: [u32; 64] = [0; 64];

/// For each byte, its bits as whole words. The compiler does not vectorise a loop that shifts a mask.
static SPREAD: [[u32; 8]; 256] = {
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        table[index / 8][index % 8] = (((index / 8) >> (index % 8) & 1) as u32).wrapping_neg();
        index += 1;
    }
    table
};

impl Lanes {
    /// Gives `set` to the lanes in the mask, and zero to the others.
    #[inline(always)]
    pub fn spread<const N: usize>(&mut self, mask: u64, set: u32) {
        for (lanes, byte) in self.0[..N].as_chunks_mut::<8>().0.iter_mut().zip(mask.to_le_bytes()) {
            for (lane, word) in lanes.iter_mut().zip(&SPREAD[usize::from(byte)]) {
                *lane = word & set;
            }
        }
    }

    /// Copies the lanes in the mask.
    #[inline(always)]
    pub fn blend<const N: usize>(&mut self, new: &Self, mask: u64) {
        if mask == u64::MAX >> (64 - N) {
            return self.0[..N].copy_from_slice(&new.0[..N]);
        }
        let mut chosen = Self::default();
        chosen.spread::<N>(mask, !0);
        for lane in 0..N {
            self.0[lane] ^= (self.0[lane] ^ new.0[lane]) & chosen.0[lane];
        }
    }
}

/// The numbers of the lanes in a mask.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub(crate) fn mask_of<const N: usize>(holds: impl Fn(usize) -> bool) -> u64 {
    let mut bytes = [0u8; N];
    for (lane, byte) in bytes.iter_mut().enumerate() {
        *byte = holds(lane).into();
    }
    // The product gathers the low bit of each byte in its top byte.
    let gathered = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes.as_chunks().0.iter().rfold(0, |mask, eight| mask << 8 | gathered(eight))
}
