//! Tries a rule on sample values, which rules out most wrong rules long before a solver would.

use super::draft::Seed;
use lanesmith_bits::{Bv, FloatOp, Level, Op, Pool, Role, Sampler, Term, Word};
use lanesmith_proofs::Equation;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Terms as a list of operations, to be run on one point at a time.
pub(super) struct Evaluator {
    /// The slot of each input, if the terms read it.
    inputs: Vec<Option<usize>>,
    /// The slots of the other variables, which get random values.
    free: Vec<usize>,
    operations: Vec<(usize, Op, SmallVec<[usize; 3]>)>,
    outputs: Vec<usize>,
    slots: Vec<Bv>,
}

impl Evaluator {
    pub fn new<'p>(inputs: &[Term<'p>], outputs: &[Term<'p>]) -> Self {
        let terms = Term::reachable(outputs);
        let slot: FxHashMap<_, _> = terms.iter().copied().zip(0..).collect();
        let is_free = |term: &&Term| term.variable().is_some() && !inputs.contains(term);
        let start = |term: &Term| Bv::new(term.width(), term.value().map_or(u128::MAX, Bv::bits));
        let operation =
            |term: &Term<'p>| (slot[term], term.op(), term.operands().iter().map(|operand| slot[operand]).collect());
        Self {
            inputs: inputs.iter().map(|input| slot.get(input).copied()).collect(),
            // The remaining nondeterministic choices decide whether to flush. They stay set, since the hardware flushes
            // where it may.
            free: terms
                .iter()
                .filter(is_free)
                .filter(|variable| !variable.has_role(Role::Choice))
                .map(|variable| slot[variable])
                .collect(),
            operations: terms.iter().filter(|term| !term.operands().is_empty()).map(operation).collect(),
            outputs: outputs.iter().map(|output| slot[output]).collect(),
            slots: terms.iter().map(start).collect(),
        }
    }

    pub fn run(&mut self, inputs: &[Bv], sampler: &mut Sampler) -> impl Iterator<Item = Bv> {
        let slots = &mut self.slots;
        self.inputs.iter().zip(inputs).for_each(|(slot, &value)| slot.iter().for_each(|&slot| slots[slot] = value));
        self.free.iter().for_each(|&slot| slots[slot] = Bv::new(slots[slot].width(), sampler.uniform(64)));
        for (slot, op, operands) in &self.operations {
            let values: SmallVec<[_; 3]> = operands.iter().map(|&operand| slots[operand]).collect();
            slots[*slot] = Bv::apply(*op, slots[*slot].width(), &values);
        }
        self.outputs.iter().map(|&slot| self.slots[slot])
    }
}

pub(super) struct Trial {
    evaluator: Evaluator,
    widths: Vec<u32>,
    pub sampler: Sampler,
}

impl Trial {
    pub fn new(equation: Equation) -> Self {
        let pool = Pool::new(Level::Folded);
        let (goal, variables) = equation.goal(&pool);
        let mut fails = pool.truth(false);
        for claim in &goal.claims {
            // The samples ignore NaN results. Only the proof decides which NaNs are allowed.
            let floats = Term::reachable(&[claim.expected]).into_iter().flat_map(|term| match term.op() {
                Op::Float(FloatOp::WithNan, format) => vec![format.of(term.operand(0))],
                Op::Float(FloatOp::Min | FloatOp::Max, format) => {
                    term.operands().iter().map(|&operand| format.of(operand)).collect()
                }
                _ => Vec::new(),
            });
            fails = fails | floats.fold(!claim.expected.equals(claim.actual), |differ, float| differ & !float.is_nan());
        }
        Self {
            evaluator: Evaluator::new(&variables, &[goal.defined & fails]),
            widths: variables.iter().map(|variable| variable.width()).collect(),
            sampler: Sampler::new(1).near(&[fails]),
        }
    }

    pub fn fails(&mut self, point: &[Bv]) -> bool {
        self.evaluator.run(point, &mut self.sampler).any(Bv::is_set)
    }

    /// Whether the rule passes many samples that agree with the seeds.
    pub fn holds(&mut self, seeds: &[Seed]) -> bool {
        const SAMPLES: usize = 400;
        (0..SAMPLES).all(|_| {
            let point = sample(seeds, &self.widths, &mut self.sampler);
            !self.fails(&point)
        })
    }
}

/// Draws a point that agrees with the seeds. Its values are often near one of the constants.
pub(super) fn sample(seeds: &[Seed], widths: &[u32], sampler: &mut Sampler) -> SmallVec<[Bv; 8]> {
    let draw = |(seed, &width): (&Seed, &u32)| match (*seed, sampler.pick(seeds)) {
        (Seed::Constant(value), _) => value,
        (Seed::Value(facts), Seed::Constant(near)) if sampler.below(2) == 0 => {
            facts.imposed_on(Bv::new(width, (near.signed() + i128::from(sampler.below(3)) - 1) as u128))
        }
        (Seed::Value(facts), _) => facts.imposed_on(Bv::new(width, sampler.value(width))),
    };
    seeds.iter().zip(widths).map(draw).collect()
}

/// What instructions compute from these inputs, as a pattern can state it.
pub(crate) fn as_pattern<'p>(result: Term<'p>, inputs: &[Term<'p>]) -> Term<'p> {
    let meaning = with_plain_nans(&[result]);
    // Any other variable is a bit that the hardware leaves open. Zero will do here, since the proof covers all values.
    let open = Term::variables(&meaning).into_iter().filter(|variable| !inputs.contains(variable));
    Term::substitute(&meaning, &open.map(|variable| (variable, variable.of(0))).collect())[0]
}

/// Drops the hardware's choice of NaN from these terms, since a pattern leaves that choice open.
pub(super) fn with_plain_nans<'p>(terms: &[Term<'p>]) -> Vec<Term<'p>> {
    Term::fold(terms, |term, operands| match term.op() {
        Op::Float(FloatOp::WithNan, _) => operands[0],
        _ if operands.is_empty() => term,
        op => Term::apply(op, term.width(), operands),
    })
}
