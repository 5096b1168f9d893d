//! Runs a condition on samples, or on every value of the bits that it reads.

use crate::answer::holds;
use crate::{Answer, Method, Model};
use lanesmith_bits::{BATCH, Op, Sampler, Simd, Tape, Term, Word, ones};
use std::time::Instant;

const MAX_FREE_BITS: u32 = 32;

pub(crate) struct InputSearch<'p> {
    variables: Vec<Term<'p>>,
    /// The demanded bits of each variable.
    read: Vec<u128>,
    tape: Tape,
    sampler: Sampler,
}

impl<'p> InputSearch<'p> {
    pub fn new(condition: Term<'p>) -> Self {
        let variables = Term::variables(&[condition]);
        let mut read = vec![0; variables.len()];
        for term in Term::reachable(&[condition]) {
            let bits = if let Op::Extract(low) = term.op() { ones(term.width()) << low } else { u128::MAX };
            for index in
                term.operands().iter().chain([&condition]).filter_map(|operand| variables.binary_search(operand).ok())
            {
                read[index] |= bits & ones(variables[index].width());
            }
        }
        let (tape, sampler) = (Tape::new(&variables, &[condition], Simd::detect()), Sampler::new(0).near(&[condition]));
        Self { variables, read, tape, sampler }
    }

    /// How many operations on lanes a batch of samples takes.
    pub fn batch_cost(&self) -> u64 {
        ((self.tape.cost() + 20 * self.variables.len()) * BATCH) as u64
    }

    /// How many operations on lanes it takes to try every value, if there are few enough bits.
    pub fn enumeration_cost(&self) -> Option<u64> {
        (self.free_bits() <= MAX_FREE_BITS).then(|| (self.tape.cost() as u64) << self.free_bits())
    }

    fn free_bits(&self) -> u32 {
        self.read.iter().map(|bits| bits.count_ones()).sum()
    }

    pub fn sample(&mut self, batches: u64, deadline: Instant) -> Option<Model<'p>> {
        (0..batches).take_while(|&batch| batch == 0 || Instant::now() < deadline).find_map(|_| {
            for (index, variable) in self.variables.iter().enumerate() {
                let width = variable.width();
                self.tape.fill(index, |_| self.sampler.value(width));
            }
            self.first_hit()
        })
    }

    fn first_hit(&mut self) -> Option<Model<'p>> {
        self.tape.run();
        let lane = self.tape.outputs(0).iter().position(|&bit| bit != 0)?;
        Some(
            self.variables
                .iter()
                .enumerate()
                .map(|(index, &variable)| (variable, self.tape.input(index, lane).bits()))
                .collect(),
        )
    }

    /// Tries every value of the demanded bits. It gives up as soon as its pace shows that it would end after the
    /// deadline.
    pub fn enumerate(&mut self, deadline: Instant) -> Answer<'p> {
        const BATCHES_PER_CLOCK_CHECK: u64 = 64;
        let (start, batches) = (Instant::now(), (1u64 << self.free_bits()).div_ceil(BATCH as u64));
        // The lane's number and the batch's number fill disjoint bits of the variables.
        let spread = |read: &[u128], mut count: u64| -> Vec<u128> {
            read.iter().map(|&mask| deposit(&mut count, mask)).collect()
        };
        let lanes: Vec<_> = (0..BATCH as u64).map(|lane| spread(&self.read, lane)).collect();
        let is_slow = self.batch_cost() > 1_000_000;
        for batch in 0..batches {
            for (index, shared) in spread(&self.read, batch * BATCH as u64).into_iter().enumerate() {
                self.tape.fill(index, |lane| shared | lanes[lane][index]);
            }
            if let Some(model) = self.first_hit() {
                return Answer::When(model);
            }
            if (batch + 1) % BATCHES_PER_CLOCK_CHECK == 0 || is_slow {
                let trusts_pace = batch >= 16 * BATCHES_PER_CLOCK_CHECK;
                let whole =
                    start.elapsed().mul_f64(if trusts_pace { batches as f64 / (batch + 1) as f64 } else { 1.0 });
                if start + whole > deadline {
                    return Answer::timed_out();
                }
            }
        }
        Answer::Never(Method::Exhaustive)
    }
}

/// Tries a few inputs one at a time, for a condition whose tape would not fit in memory.
pub(crate) fn sample_singly(condition: Term, deadline: Instant) -> Option<Model> {
    const MAX_SAMPLES: usize = 16;
    let (variables, mut sampler) = (Term::variables(&[condition]), Sampler::new(0));
    let draw = |_| variables.iter().map(|&variable| (variable, sampler.value(variable.width()))).collect();
    (0..MAX_SAMPLES).take_while(|_| Instant::now() < deadline).map(draw).find(|model| holds(condition, model))
}

/// Takes low bits from `source` and puts them where `mask` is set.
fn deposit(source: &mut u64, mut mask: u128) -> u128 {
    let mut result = 0;
    while mask != 0 && *source != 0 {
        result |= u128::from(*source & 1) << mask.trailing_zeros();
        (*source, mask) = (*source >> 1, mask & (mask - 1));
    }
    result
}
