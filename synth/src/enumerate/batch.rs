//! A batch of operand tuples, one in each SIMD lane, on which opcodes are tried one example at a time.

use super::aim::Aim;
use super::arithmetic::{byte_difference, difference, inverse};
use super::constants::{Role, SELECTORS, role};
use super::operands::Choices;
use super::tuples::{PROBES, Partners};
use super::weights;
use lanesmith_bits::{Kernel, Simd};
use lanesmith_isa::{Form, Traits};
use lanesmith_simd::{BLOCK, Operands, compute_coarsely, keep_matching};
use std::ops::Range;
use std::rc::Rc;

/// A batch of this size stays in the first-level cache, with its results.
const CAPACITY: usize = 1024;

/// One bit for each lane that has not failed yet.
type Alive = [u64; CAPACITY / BLOCK];

fn is_empty(alive: &Alive) -> bool {
    alive.iter().fold(0, |any, bits| any | bits) == 0
}

/// Lanes that share two operands, and take consecutive partners as the third.
struct Run {
    first_lane: usize,
    tuple: [u32; 3],
    partners: Rc<Partners>,
    part: Range<usize>,
}

pub(super) struct Batch<'a> {
    pattern: [&'a Choices; 3],
    slots: usize,
    aim: &'a Aim,
    simd: Simd,
    runs: Vec<Run>,
    length: usize,
    /// The operands on each probe. Only the first `laid_out` probes are up to date with the runs.
    operands: [[Vec<u32>; 3]; PROBES],
    laid_out: usize,
    results: Vec<u32>,
    /// A value for the hole in each lane.
    guesses: Vec<u32>,
    spare: Vec<u32>,
    /// How many candidates were tried. A candidate with a hole counts once for each constant that is tried in the hole.
    pub tried: u64,
}

impl<'a> Batch<'a> {
    pub fn new(pattern: [&'a Choices; 3], slots: usize, aim: &'a Aim, simd: Simd) -> Self {
        let (runs, operands, results, guesses, spare) = Default::default();
        Self { pattern, slots, aim, simd, runs, length: 0, operands, laid_out: 0, results, guesses, spare, tried: 0 }
    }

    /// Takes as many partners from `start` on as there is room for, and gives the first that it left.
    pub fn push(&mut self, tuple: [u32; 3], partners: &Rc<Partners>, start: usize) -> usize {
        let end = partners.indices.len().min(start + CAPACITY - self.length);
        self.runs.push(Run { first_lane: self.length, tuple, partners: partners.clone(), part: start..end });
        self.length += end - start;
        end
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_full(&self) -> bool {
        self.length == CAPACITY
    }

    pub fn clear(&mut self) {
        self.runs.clear();
        (self.length, self.laid_out) = (0, 0);
    }

    fn lanes(&self) -> usize {
        self.length.next_multiple_of(BLOCK)
    }

    fn tuple(&self, lane: usize) -> [u32; 3] {
        let run = &self.runs[self.runs.partition_point(|run| run.first_lane <= lane) - 1];
        let mut tuple = run.tuple;
        tuple[run.partners.slot] = run.partners.indices[run.part.start + lane - run.first_lane];
        tuple
    }

    fn lay_out(&mut self, depth: usize) {
        let (probe, lanes) = (self.aim.probes[depth], self.lanes());
        self.results.resize(lanes, 0);
        for (slot, words) in self.operands[depth].iter_mut().enumerate().take(self.slots) {
            let value = |index: u32| self.pattern[slot].columns[index as usize][probe];
            words.resize(lanes, 0);
            for Run { first_lane, tuple, partners, part } in &self.runs {
                let run_words = &mut words[*first_lane..][..part.len()];
                if slot == partners.slot {
                    let values = partners.on_probes[depth]
                        .get_or_init(|| partners.indices.iter().map(|&index| value(index)).collect());
                    run_words.copy_from_slice(&values[part.clone()]);
                } else {
                    run_words.fill(value(tuple[slot]));
                }
            }
        }
    }

    /// Runs the form on one probe, with the guesses in the hole. Gives that probe's target and demanded bits.
    fn run(&mut self, form: &Form, depth: usize, hole: Option<usize>) -> (u32, u32) {
        while self.laid_out <= depth {
            self.lay_out(self.laid_out);
            self.laid_out += 1;
        }
        let (operands, last) = (&self.operands[depth], self.slots - 1);
        let mut low = [&operands[0][..], &operands[last.min(1)], &operands[last]];
        if let Some(hole) = hole {
            low[hole] = &self.guesses;
        }
        compute_coarsely(
            self.simd,
            form,
            self.aim.wanted(),
            &Operands { low, high: low, flag: low[2] },
            &mut self.results,
        );
        (self.aim.goal.target[self.aim.probes[depth]], self.aim.goal.care[self.aim.probes[depth]])
    }

    fn everyone(&self) -> Alive {
        let (mut alive, full) = (Alive::default(), self.length / BLOCK);
        alive[..full].fill(u64::MAX);
        if let Some(last) = alive.get_mut(full) {
            *last = (1 << (self.length % BLOCK)) - 1;
        }
        alive
    }

    fn are_few(&self, alive: &Alive) -> bool {
        is_empty(alive) || alive.iter().map(|bits| bits.count_ones() as usize).sum::<usize>() <= self.lanes() / 256
    }

    /// The lanes that pass the probes from `first` on. It stops once few lanes are left.
    fn passing(&mut self, form: &Form, first: usize, hole: Option<usize>) -> Alive {
        let mut alive = self.everyone();
        self.tried += self.length as u64;
        for depth in first..self.aim.probes.len() {
            let (target, care) = self.run(form, depth, hole);
            keep_matching(self.simd, &self.results, target, care, &mut alive);
            if self.are_few(&alive) {
                break;
            }
        }
        alive
    }

    fn with_constant(&mut self, form: &Form, depth: usize, hole: usize, bits: u32) -> (u32, u32) {
        self.guesses.clear();
        self.guesses.resize(self.lanes(), bits);
        self.run(form, depth, Some(hole))
    }

    /// The lanes in which, on each probe, every bit of the result is right for one of these constants. With `bytes`,
    /// every whole byte must be right for one of them.
    fn reachable(&mut self, form: &Form, hole: usize, constants: &[u32], bytes: bool) -> Alive {
        let (mut alive, mut wrong) = (self.everyone(), std::mem::take(&mut self.spare));
        self.tried += (self.length * constants.len()) as u64;
        for depth in 0..self.aim.probes.len() {
            wrong.clear();
            wrong.resize(self.lanes(), u32::MAX);
            for &constant in constants {
                let (target, care) = self.with_constant(form, depth, hole, constant);
                let nonzero_bytes = |bits: u32| (((bits & 0x7f7f_7f7f) + 0x7f7f_7f7f) | bits) & 0x8080_8080;
                match bytes {
                    true => update(self.simd, &mut wrong, &self.results, |wrong, result| {
                        wrong & nonzero_bytes((result ^ target) & care)
                    }),
                    false => {
                        update(self.simd, &mut wrong, &self.results, |wrong, result| wrong & (result ^ target) & care)
                    }
                }
            }
            keep_matching(self.simd, &wrong, 0, u32::MAX, &mut alive);
            if self.are_few(&alive) {
                break;
            }
        }
        self.spare = wrong;
        alive
    }

    /// The lanes in which the target is within `reach` of the result for a constant of zero, and shares its `kept`
    /// bits.
    fn within_reach(&mut self, form: &Form, hole: usize, reach: u32, kept: u32) -> Alive {
        let mut alive = self.everyone();
        self.tried += self.length as u64;
        for depth in 0..self.aim.probes.len() {
            let (target, care) = self.with_constant(form, depth, hole, 0);
            // A narrow target leaves every lane in reach, and solving for them all costs more than it finds.
            if care < 2 * reach {
                return Alive::default();
            }
            update(self.simd, &mut self.guesses, &self.results, |_, zero| {
                target.wrapping_sub(zero).wrapping_add(reach)
            });
            keep_matching(self.simd, &self.guesses, 0, care & (!(2 * reach - 1) | kept), &mut alive);
            if self.are_few(&alive) {
                break;
            }
        }
        alive
    }

    /// The lanes in which each byte of the target keeps its distance from the result for a constant of zero. The
    /// distance may vary by one from probe to probe.
    fn steadily_apart(&mut self, form: &Form, hole: usize) -> Alive {
        let (mut alive, mut first) = (self.everyone(), std::mem::take(&mut self.spare));
        self.tried += self.length as u64;
        let (target, first_care) = self.with_constant(form, 0, hole, 0);
        first.resize(self.lanes(), 0);
        update(self.simd, &mut first, &self.results, |_, zero| {
            byte_difference(byte_difference(target, zero), 0x0101_0101)
        });
        for depth in 1..self.aim.probes.len() {
            let (target, care) = self.with_constant(form, depth, hole, 0);
            update(self.simd, &mut self.results, &first, |zero, least| {
                byte_difference(byte_difference(target, zero), least)
            });
            keep_matching(self.simd, &self.results, 0, care & first_care & 0xfcfc_fcfc, &mut alive);
            if self.are_few(&alive) {
                break;
            }
        }
        self.spare = first;
        alive
    }

    /// The lanes in which one of the solver's methods may find a constant for the hole.
    fn solvable(&mut self, form: &Form, hole: usize) -> Alive {
        let hole_role = role(form, hole);
        match hole_role {
            Role::Selector => return self.reachable(form, hole, &SELECTORS, true),
            Role::Weights(_) => return self.within_reach(form, hole, weights::REACH, 0),
            Role::Distances(sum) => return self.within_reach(form, hole, sum.reach(), (1 << sum.shift()) - 1),
            Role::Averaged => return self.steadily_apart(form, hole),
            Role::Factor | Role::Other => {}
        }
        let mut alive = self.reachable(form, hole, &[0, u32::MAX], false);
        let mut add = |more: Alive| alive.iter_mut().zip(more).for_each(|(alive, more)| *alive |= more);
        // A factor can be read off only where the other one is odd, so several probes are tried.
        for depth in 0..if hole_role == Role::Factor { self.aim.probes.len() - 2 } else { 1 } {
            let (target, _) = self.with_constant(form, depth, hole, 0);
            if hole_role == Role::Factor {
                self.spare.clone_from(&self.results);
                self.with_constant(form, depth, hole, 1);
                std::mem::swap(&mut self.guesses, &mut self.results);
                update(self.simd, &mut self.guesses, &self.spare, |one, zero| {
                    target.wrapping_sub(zero).wrapping_mul(inverse(one.wrapping_sub(zero)))
                });
                add(self.passing(form, depth + 1, Some(hole)));
                continue;
            }
            let is_packed = form.opcode.row.is_lanewise();
            update(self.simd, &mut self.guesses, &self.results, |_, zero| difference(is_packed, target, zero));
            add(self.passing(form, 1, Some(hole)));
            // A source that is subtracted needs the negated offset.
            update(self.simd, &mut self.guesses, &self.results, |offset, _| difference(is_packed, 0, offset));
            add(self.passing(form, 1, Some(hole)));
        }
        alive
    }

    /// The tuples that are worth trying on all examples.
    pub fn survivors(&mut self, form: &Form, hole: Option<usize>, survivors: &mut Vec<[u32; 3]>) {
        let alive = match (hole, form.opcode.row.is(Traits::TRUTH_TABLE)) {
            (None, false) => self.passing(form, 0, None),
            (Some(hole), false) => self.solvable(form, hole),
            (None, true) => {
                self.tried += self.length as u64;
                self.everyone()
            }
            (Some(_), true) => Alive::default(),
        };
        survivors.clear();
        if is_empty(&alive) {
            return;
        }
        for (block, mut bits) in alive.into_iter().enumerate() {
            while bits != 0 {
                survivors.push(self.tuple(block * BLOCK + bits.trailing_zeros() as usize));
                bits &= bits - 1;
            }
        }
    }
}

/// Replaces each of `words` by a function of that word and the matching word of `others`.
fn update(simd: Simd, words: &mut [u32], others: &[u32], change: impl Fn(u32, u32) -> u32) {
    struct Update<'a, F>(&'a mut [u32], &'a [u32], F);
    impl<F: Fn(u32, u32) -> u32> Kernel for Update<'_, F> {
        type Output = ();

        #[inline(always)]
        fn run(self) {
            for (word, &other) in self.0.iter_mut().zip(self.1) {
                *word = self.2(*word, other);
            }
        }
    }
    simd.run(Update(words, others, change));
}
