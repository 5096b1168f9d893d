//! The bytes that the starting program computes, wherever in a word they lie.
//!
//! An optimiser that sees the lanes of a value used apart never builds the value, but it does compute each lane. So a
//! new value that holds such bytes is likely to be part of a short program.

use crate::column::{Column, EXAMPLES, each, noise, vectorised};
use itertools::Itertools;
use lanesmith_bits::Simd;
use rustc_hash::FxHashMap;

/// A hash of each byte of a value.
pub(super) type Prints = [u32; 4];

/// How many examples make the short signature of a byte.
pub(super) const SIGNED: usize = 8;

pub(super) struct Piece {
    /// The byte on each example.
    bytes: [u8; EXAMPLES],
    /// The first value of the starting program that holds it.
    pub holder: u32,
    /// The cost of that value in the starting program, and the least cost of any value that holds it.
    pub first_cost: u32,
    pub least_cost: u32,
}

pub(super) struct Pieces {
    /// The factor of each example in a print. It is zero where nothing is demanded.
    factors: Column,
    pub by_print: FxHashMap<u32, Piece>,
}

/// The short signature of a byte, from its values on the first four probes and on the others.
#[inline(always)]
pub(super) fn signature(first: u32, second: u32) -> u32 {
    let mixed = first.wrapping_mul(0x9e37_79b9) ^ second;
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

/// The least cost of each piece by its signature, in a table that a SIMD loop can gather from. An entry has the cost in
/// place of the lowest byte of the signature. Of two pieces with one place, the dearer is kept.
pub(super) struct Signatures {
    table: Box<[u32; 1 << MAX_INDEX_BITS]>,
    shift: u32,
}

const MAX_INDEX_BITS: u32 = 16;

impl Signatures {
    /// Zero if no piece has the signature.
    #[inline(always)]
    pub fn least_cost(&self, signature: u32) -> u32 {
        let entry = self.table[(signature >> self.shift) as usize % (1 << MAX_INDEX_BITS)];
        if entry ^ signature <= 0xff { entry & 0xff } else { 0 }
    }
}

impl Pieces {
    pub fn new(matters: impl Fn(usize) -> bool) -> Self {
        let factors = noise(6);
        Self {
            factors: each(|index| if matters(index) { factors[index] | 1 } else { 0 }),
            by_print: FxHashMap::default(),
        }
    }

    pub fn prints(&self, column: &Column) -> Prints {
        vectorised(
            Simd::detect(),
            #[inline(always)]
            || {
                let mut prints = [0u32; 4];
                for (word, factor) in column.iter().zip(&self.factors) {
                    for (byte, print) in prints.iter_mut().enumerate() {
                        *print = print.wrapping_add((word >> (8 * byte) & 0xff).wrapping_mul(*factor));
                    }
                }
                prints
            },
        )
    }

    /// Files the demanded bytes of a value. Constant bytes and copies of a sign are too common to mean anything.
    pub fn add(&mut self, column: &Column, demanded: u32, holder: u32, cost: u32) {
        for (print, low) in self.prints(column).into_iter().zip([0, 8, 16, 24]) {
            let bytes = column.map(|word| (word >> low) as u8);
            let is_telling = !bytes.iter().all_equal() && bytes.iter().any(|&byte| byte != 0 && byte != u8::MAX);
            if demanded >> low & 0xff != 0 && is_telling {
                self.by_print.entry(print).or_insert(Piece { bytes, holder, first_cost: cost, least_cost: cost });
            }
        }
    }

    /// The examples on which the pieces differ most from each other and from constants.
    pub fn probes(&self) -> [usize; SIGNED] {
        const MAX_COMPARED: usize = 256;
        let pieces = self.by_print.iter().k_smallest_by_key(MAX_COMPARED, |(print, _)| **print);
        let all = pieces.map(|(_, piece)| piece.bytes).chain([[0; EXAMPLES], [u8::MAX; EXAMPLES]]).collect_vec();
        let (mut seen, mut unused) =
            (vec![0u32; all.len()], (0..EXAMPLES).filter(|&index| self.factors[index] != 0).collect_vec());
        std::array::from_fn(|probe| {
            let factor = self.factors.iter().filter(|&&factor| factor != 0).nth(probe).copied().unwrap_or(1);
            let with = |example: usize| {
                all.iter()
                    .zip(&seen)
                    .map(move |(bytes, seen)| seen.wrapping_add(u32::from(bytes[example]).wrapping_mul(factor)))
            };
            let variety = |&example: &usize| {
                (
                    distinct(with(example).map(|hash| hash >> 18)),
                    distinct(all.iter().map(|bytes| bytes[example].into())),
                )
            };
            let Some(best) = unused.iter().position_max_by_key(variety) else { return 0 };
            let example = unused.swap_remove(best);
            seen = with(example).collect();
            example
        })
    }

    pub fn signatures(&self, probes: &[usize; SIGNED]) -> Signatures {
        let signed = |piece: &Piece| {
            let word = |first: usize| u32::from_le_bytes([0, 1, 2, 3].map(|probe| piece.bytes[probes[first + probe]]));
            signature(word(0), word(4)) & !0xff | piece.least_cost.min(0xff)
        };
        let entries = self.by_print.values().map(signed).sorted_by_key(|entry| (entry & 0xff, *entry)).collect_vec();
        let places = |shift: u32| entries.iter().map(|entry| entry >> shift).unique().count();
        // A small table stays in the first-level cache.
        let shift =
            (32 - MAX_INDEX_BITS..22).rev().find(|&shift| places(shift) == places(8)).unwrap_or(32 - MAX_INDEX_BITS);
        let mut table = Box::new([0; _]);
        entries.iter().for_each(|&entry| table[(entry >> shift) as usize] = entry);
        Signatures { table, shift }
    }
}

/// How many different numbers there are, of 14 bits each.
fn distinct(numbers: impl Iterator<Item = u32>) -> u32 {
    let mut seen = [0u64; 256];
    numbers.for_each(|number| seen[number as usize / 64] |= 1 << (number % 64));
    seen.iter().map(|bits| bits.count_ones()).sum()
}
