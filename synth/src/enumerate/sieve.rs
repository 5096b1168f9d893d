//! Removes the lanes of a tile that fail one of a few examples, whatever constant is put in a hole.

use super::aim::Aim;
use super::tile::{CAPACITY, Lanes, PROBES, Tile};
use crate::column::vectorised;
use crate::constants::arithmetic::{bottom_run, difference, nonzero_bytes, product};
use crate::constants::method::{Holes, Method, sources_of};
use crate::constants::reading::minterm;
use crate::constants::response::{Response, SELECTORS};
use lanesmith_bits::Simd;
use lanesmith_isa::{Form, Traits};
use lanesmith_simd::{BLOCK, Operands, compute_coarsely, keep_matching};

/// One bit for each lane that has not failed yet.
type Alive = [u64; CAPACITY / BLOCK];

pub(super) struct Scratch([Lanes; 6]);

impl Scratch {
    pub const fn new() -> Self {
        Self([Lanes::ZERO; 6])
    }
}

/// One form on one tile.
pub(super) struct Sieve<'s, 't> {
    pub simd: Simd,
    pub tile: &'s mut Tile<'t>,
    pub aim: &'s Aim,
    pub form: &'s Form,
    pub holes: Holes,
    /// How many times the form was run on the tile, and how many of these runs tried a new candidate in each lane.
    pub runs: u64,
    pub trials: u64,
}

/// Calls `change` on each lane. It must be `#[inline(always)]`.
#[inline(always)]
fn lanes(simd: Simd, count: usize, mut change: impl FnMut(usize)) {
    vectorised(
        simd,
        #[inline(always)]
        || {
            for lane in 0..count.min(CAPACITY) {
                change(lane)
            }
        },
    );
}

impl Sieve<'_, '_> {
    /// The target and the demanded bits of a probe.
    fn goal(&self, depth: usize) -> (u32, u32) {
        (self.aim.goal.target[self.aim.probes[depth]], self.aim.goal.care[self.aim.probes[depth]])
    }

    #[inline]
    fn run(&mut self, depth: usize, guesses: Option<&Lanes>, results: &mut Lanes) {
        let count = self.tile.lanes();
        let mut sources = self.tile.sources(depth);
        guesses.inspect(|guesses| sources_of(self.holes).for_each(|hole| sources[hole] = &guesses[..]));
        compute_coarsely(self.simd, self.form, self.aim.wanted(), &Operands::narrow(sources), &mut results[..count]);
        self.runs += 1;
    }

    fn run_with(&mut self, depth: usize, bits: u32, guesses: &mut Lanes, results: &mut Lanes) {
        if bits != 0 {
            lanes(
                self.simd,
                self.tile.lanes(),
                #[inline(always)]
                |lane| guesses[lane] = bits,
            );
        }
        self.run(depth, (bits != 0).then_some(guesses), results);
    }

    /// Applies a test to one probe after another, until few lanes are left. The test writes a word for each lane, and
    /// gives what that word must be in some of its bits.
    #[inline(always)]
    fn passing(
        &mut self,
        first: usize,
        words: &mut Lanes,
        mut test: impl FnMut(&mut Self, usize, &mut Lanes) -> (u32, u32),
    ) -> Option<Alive> {
        let (count, mut alive) = (self.tile.lanes(), None);
        for depth in first..PROBES {
            let (target, care) = test(self, depth, words);
            let words = &words[..count];
            // Most tiles have no match at all, and a minimum is the quickest way to see that.
            let nearest = vectorised(
                self.simd,
                #[inline(always)]
                || words.iter().fold(u32::MAX, |nearest, word| nearest.min((word ^ target) & care)),
            );
            (nearest == 0).then_some(())?;
            let alive = alive.get_or_insert_with(|| self.everyone());
            keep_matching(self.simd, words, target, care, alive);
            self.runs += 2;
            if alive.iter().map(|bits| bits.count_ones() as usize).sum::<usize>() <= 1 + count / 256 {
                break;
            }
        }
        alive
    }

    fn everyone(&self) -> Alive {
        std::array::from_fn(|block| !u64::MAX.unbounded_shl(self.tile.len().saturating_sub(block * BLOCK) as u32))
    }

    /// The lanes that are worth trying on all examples.
    #[inline]
    pub fn survivors(&mut self, method: Method, response: Response, scratch: &mut Scratch) -> Option<Alive> {
        self.trials += 1;
        if method == Method::Direct && !self.form.opcode.row.is(Traits::TRUTH_TABLE) {
            return self.passing(0, &mut scratch.0[0], |sieve, depth, results| {
                sieve.run(depth, None, results);
                sieve.goal(depth)
            });
        }
        match (method, response) {
            (Method::Direct, _) => self.with_one_table(scratch),
            (Method::Offset, Response::Offset { base, falls }) => self.with_one_offset(base, falls, scratch),
            (Method::Mask, _) => self.with_one_mask(scratch),
            (Method::Factor, _) => self.in_proportion(scratch),
            (Method::Selector, _) => self.with_each_byte_on_offer(scratch),
            (Method::Bytes, _) => self.with_each_byte_between(scratch),
            (Method::Routed, _) => self.right_where_fixed(scratch),
            (Method::NearSum, Response::Bounded { reach, shift }) => self.within_reach(reach, shift, scratch),
            _ => Some(self.everyone()),
        }
    }

    /// No row of the truth table is asked to be both set and clear.
    fn with_one_table(&mut self, Scratch([conflicts, set, clear, ..]): &mut Scratch) -> Option<Alive> {
        let (simd, count) = (self.simd, self.tile.lanes());
        self.passing(0, conflicts, |sieve, depth, conflicts| {
            let ((target, care), [a, b, c]) =
                (sieve.goal(depth), sieve.tile.sources(depth).map(|source| &source[..count]));
            let remembered = if depth == 0 { 0 } else { u32::MAX };
            lanes(
                simd,
                count,
                #[inline(always)]
                |lane| {
                    let rows_with = |bits: u32| {
                        (0..8).fold(0, |rows, row| {
                            rows | u32::from(minterm(row, [a[lane], b[lane], c[lane]]) & bits != 0) << row
                        })
                    };
                    set[lane] = set[lane] & remembered | rows_with(care & target);
                    clear[lane] = clear[lane] & remembered | rows_with(care & !target);
                    conflicts[lane] = set[lane] & clear[lane];
                },
            );
            sieve.runs += 8;
            (0, u32::MAX)
        })
    }

    /// The offset that the first probe asks for does on the others.
    fn with_one_offset(
        &mut self,
        base: u32,
        falls: bool,
        Scratch([results, guesses, ..]): &mut Scratch,
    ) -> Option<Alive> {
        let ((target, care), is_packed) = (self.goal(0), self.form.opcode.row.is_lanewise());
        self.run_with(0, base, guesses, results);
        lanes(
            self.simd,
            self.tile.lanes(),
            #[inline(always)]
            |lane| {
                let wanted = target & care | results[lane] & !care;
                let (from, to) = if falls { (wanted, results[lane]) } else { (results[lane], wanted) };
                guesses[lane] = difference(is_packed, base, difference(is_packed, from, to));
            },
        );
        self.passing(1, results, |sieve, depth, results| {
            sieve.run(depth, Some(guesses), results);
            let (target, later_care) = sieve.goal(depth);
            (target, later_care & care)
        })
    }

    /// No bit of the constant is asked to be both set and clear.
    fn with_one_mask(&mut self, Scratch([conflicts, guesses, zero, ones, set, clear]): &mut Scratch) -> Option<Alive> {
        self.trials += 1;
        self.passing(0, conflicts, |sieve, depth, conflicts| {
            let ((target, care), remembered) = (sieve.goal(depth), if depth == 0 { 0 } else { u32::MAX });
            sieve.run(depth, None, zero);
            sieve.run_with(depth, u32::MAX, guesses, ones);
            lanes(
                sieve.simd,
                sieve.tile.lanes(),
                #[inline(always)]
                |lane| {
                    set[lane] = set[lane] & remembered | (zero[lane] ^ target) & care;
                    clear[lane] = clear[lane] & remembered | (ones[lane] ^ target) & care;
                    conflicts[lane] = set[lane] & clear[lane];
                },
            );
            (0, u32::MAX)
        })
    }

    /// On neighbouring probes, what the target lacks is the same multiple of what a factor of one adds.
    fn in_proportion(&mut self, Scratch([crossed, guesses, zero, one, lacking, steps]): &mut Scratch) -> Option<Alive> {
        let is_packed = self.form.opcode.row.is_lanewise();
        let one_each = if is_packed { 0x1_0001 } else { 1 };
        self.trials += 1;
        let mut test = |sieve: &mut Self, depth: usize, crossed: &mut Lanes| {
            let (target, care) = sieve.goal(depth);
            sieve.run(depth, None, zero);
            sieve.run_with(depth, one_each, guesses, one);
            lanes(
                sieve.simd,
                sieve.tile.lanes(),
                #[inline(always)]
                |lane| {
                    let (lacks, step) =
                        (difference(is_packed, target, zero[lane]), difference(is_packed, one[lane], zero[lane]));
                    let below_step = difference(is_packed, step, one_each) & !step;
                    crossed[lane] = product(is_packed, lacks, steps[lane]) ^ product(is_packed, lacking[lane], step)
                        | lacks & below_step;
                    (lacking[lane], steps[lane]) = (lacks, step);
                },
            );
            (0, bottom_run(is_packed, care & sieve.goal(depth.saturating_sub(1)).1))
        };
        test(self, 0, crossed);
        self.passing(1, crossed, test)
    }

    /// Each byte of the target is right for some selector.
    fn with_each_byte_on_offer(&mut self, Scratch([wrong, guesses, results, ..]): &mut Scratch) -> Option<Alive> {
        self.trials += u64::from(SELECTORS) - 1;
        self.passing(0, wrong, |sieve, depth, wrong| {
            let (target, care) = sieve.goal(depth);
            for selector in 0..SELECTORS {
                let forgotten = if selector == 0 { u32::MAX } else { 0 };
                sieve.run_with(depth, selector * 0x0101_0101, guesses, results);
                lanes(
                    sieve.simd,
                    sieve.tile.lanes(),
                    #[inline(always)]
                    |lane| {
                        wrong[lane] = (wrong[lane] | forgotten) & nonzero_bytes((results[lane] ^ target) & care);
                    },
                );
            }
            (0, u32::MAX)
        })
    }

    /// Each byte of the target lies between the results for the least and the greatest constant.
    fn with_each_byte_between(&mut self, Scratch([wrong, guesses, ones, ..]): &mut Scratch) -> Option<Alive> {
        self.trials += 1;
        self.passing(0, wrong, |sieve, depth, wrong| {
            let (target, care) = sieve.goal(depth);
            sieve.run(depth, None, wrong);
            sieve.run_with(depth, u32::MAX, guesses, ones);
            lanes(
                sieve.simd,
                sieve.tile.lanes(),
                #[inline(always)]
                |lane| {
                    let is_outside = |byte: u32| {
                        let (zero, ones, target) = (wrong[lane] & byte, ones[lane] & byte, target & byte);
                        (care & byte == byte) & ((target < zero.min(ones)) | (target > zero.max(ones)))
                    };
                    wrong[lane] = u32::from(
                        is_outside(0xff) | is_outside(0xff00) | is_outside(0xff_0000) | is_outside(0xff00_0000),
                    );
                },
            );
            (0, u32::MAX)
        })
    }

    /// The bits that no constant changes are right.
    fn right_where_fixed(&mut self, Scratch([wrong, guesses, ones, ..]): &mut Scratch) -> Option<Alive> {
        self.trials += 1;
        self.passing(0, wrong, |sieve, depth, wrong| {
            let (target, care) = sieve.goal(depth);
            sieve.run(depth, None, wrong);
            sieve.run_with(depth, u32::MAX, guesses, ones);
            lanes(
                sieve.simd,
                sieve.tile.lanes(),
                #[inline(always)]
                |lane| wrong[lane] = (wrong[lane] ^ target) & (ones[lane] ^ target),
            );
            (0, care)
        })
    }

    /// The target is within `reach` of the result for zero, and shares its lowest `shift` bits.
    fn within_reach(&mut self, reach: u32, shift: u32, Scratch([distances, ..]): &mut Scratch) -> Option<Alive> {
        self.passing(0, distances, |sieve, depth, distances| {
            let (target, care) = sieve.goal(depth);
            sieve.run(depth, None, distances);
            lanes(
                sieve.simd,
                sieve.tile.lanes(),
                #[inline(always)]
                |lane| distances[lane] = target.wrapping_sub(distances[lane]).wrapping_add(reach),
            );
            (0, bottom_run(false, care) & (!(2 * reach - 1) | ((1 << shift) - 1)))
        })
    }
}

pub(super) fn lanes_of(alive: Alive) -> impl Iterator<Item = usize> {
    alive.into_iter().enumerate().flat_map(|(block, bits)| {
        let remaining = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
        remaining.take_while(|&bits| bits != 0).map(move |bits| block * BLOCK + bits.trailing_zeros() as usize)
    })
}
