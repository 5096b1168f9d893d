//! Finds the cheapest way to each value of a sequence, from the inputs up.
//!
//! Replacing windows one by one can fuse steps across a value that the best program needs. Here no value is ever
//! dropped. Each stays on offer with the cost of its best known implementation, and the steps that the outputs end up
//! using are the result.

use crate::enumerate::context::Context;
use crate::examples::{Block, EXAMPLES};
use crate::simulate::Trace;
use crate::strategies::strategy::Strategy;
use crate::window::{Care, Charges, Leaf, Support, Survey, Window, results, support_of, units};
use itertools::Itertools;
use lanesmith_patterns::{Sequence, Step, Value};
use rustc_hash::FxHashMap;

/// How many of the proposals for one value are tried on all examples.
const MAX_TRIALS: usize = 64;

/// The steps of the old sequence, followed by all the steps that were found.
struct Library<'a> {
    steps: Vec<Step>,
    costs: Vec<u32>,
    /// For each step, the steps that it needs, itself included.
    cones: Vec<Vec<u32>>,
    supports: Vec<Support>,
    traces: Vec<Trace<'a>>,
    blocks: &'a [Block],
    context: Context<'a>,
}

impl Library<'_> {
    fn push(&mut self, step: Step) -> usize {
        let Context { frame, model, .. } = self.context;
        self.costs.push(frame.estimate(&step, &self.steps).map_or(8, |cost| units(cost, model).clamp(1, 8)));
        let needed = step.uses().flat_map(|used| self.cone(used).iter().copied());
        self.cones.push(needed.chain([self.steps.len() as u32]).sorted_unstable().dedup().collect());
        self.supports.push(step.uses().fold(0, |support, used| support | support_of(used, &self.supports)));
        self.traces.iter_mut().for_each(|trace| trace.push(&step));
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn truncate(&mut self, length: usize) {
        self.steps.truncate(length);
        self.costs.truncate(length);
        self.cones.truncate(length);
        self.supports.truncate(length);
        self.traces.iter_mut().for_each(|trace| trace.truncate(length));
    }

    fn cone(&self, value: Value) -> &[u32] {
        value.step().map_or(&[], |step| &self.cones[step])
    }

    fn cost(&self, value: Value) -> u32 {
        self.cone(value).iter().map(|&step| self.costs[step as usize]).sum()
    }

    /// Whether two values agree in these bits on every example that demands something.
    fn agree(&self, a: Value, b: Value, bits: u32) -> bool {
        self.traces.iter().zip(self.blocks).all(|(trace, block)| {
            let (a, b) = (trace.column(a), trace.column(b));
            (0..EXAMPLES).all(|index| {
                (a[index] ^ b[index]) & bits == 0 || block.outputs.iter().all(|goal| goal.care[index] == 0)
            })
        })
    }

    /// These values as leaves. Each unit of cost that they need gets a bit, and the bits wrap around once they run out.
    fn leaves(&self, values: impl Iterator<Item = Value>) -> Vec<Leaf> {
        let (mut bits, mut next) = (FxHashMap::<u32, Charges>::default(), 0);
        let mut charge = |step: u32| {
            *bits.entry(step).or_insert_with(|| {
                let cost = self.costs[step as usize];
                next += cost;
                (((1 << cost) - 1) as Charges).rotate_left(next - cost)
            })
        };
        let leaf = |value: Value| Leaf {
            value,
            bank: self.context.frame.bank_of(value, &self.steps),
            column: self.traces[0].column(value),
            support: support_of(value, &self.supports),
            keeps: self.cone(value).iter().fold(0, |keeps, &step| keeps | charge(step)),
        };
        values.sorted_by_key(|&value| (self.cost(value), value)).map(leaf).collect()
    }
}

/// The remapped sequence, or `None` if time ran out. A value is tried with each strategy that could still make it
/// cheaper.
pub(crate) fn remapped(
    sequence: &Sequence,
    survey: &Survey,
    blocks: &[Block],
    strategies: &[(&dyn Strategy, usize)],
    context: Context,
) -> Option<Sequence> {
    let traces = blocks.iter().map(|block| Trace::new(&Sequence::default(), &block.inputs)).collect();
    let mut library = Library {
        steps: Vec::new(),
        costs: Vec::new(),
        cones: Vec::new(),
        supports: Vec::new(),
        traces,
        blocks,
        context,
    };
    sequence.steps.iter().for_each(|&step| _ = library.push(step));
    let (mut best, roots) = (FxHashMap::<Value, Value>::default(), survey.roots());
    for (index, values) in
        &results(sequence).filter(|value| roots.contains(value)).chunk_by(|value| value.step().unwrap_or(0))
    {
        let rebuilt = library.push(sequence.steps[index].map(|used| best.get(&used).copied().unwrap_or(used)));
        for root in values {
            let (goal, support) = survey.goal(root, Care::Anywhere);
            let (bits, in_cone) = (goal.demanded_bits(), sequence.cone(&[root]));
            let mut cheapest =
                Some(root.with_step(rebuilt)).filter(|&value| library.agree(value, root, bits)).unwrap_or(root);
            let (banks, constants) =
                (vec![context.frame.bank_of(root, &sequence.steps)], survey.constants(root, &goal));
            let mut window = Window {
                root,
                banks,
                goal,
                support,
                leaves: Vec::new(),
                constants,
                cost: 0,
                floats: survey.floats(root),
            };
            for &(strategy, most_leaves) in strategies {
                context.clock.stop().map_or(Some(()), |_| None)?;
                let (cost, reach) = (library.cost(cheapest), support_of(root, &library.supports));
                let steps = strategy.fewest_steps();
                let Some(most_kept) = cost.checked_sub(steps + 1) else { continue };
                let earlier = best
                    .iter()
                    .sorted_by_key(|(old, _)| (!in_cone[old.step().unwrap_or(0)], std::cmp::Reverse(**old)))
                    .map(|(_, new)| *new);
                let inputs = (0..context.frame.inputs.len() as u32).map(Value::Input);
                let is_usable = |&value: &Value| {
                    let support = support_of(value, &library.supports);
                    support != 0 && support & !reach == 0 && library.cost(value) <= most_kept + u32::from(steps == 1)
                };
                window.leaves = library.leaves(inputs.chain(earlier).filter(is_usable).unique().take(most_leaves));
                let proposals =
                    strategy.ranked(&window, Context { steps: &library.steps, allowance: cost - 1, ..context });
                let (length, mut winner) = (library.steps.len(), None);
                for proposal in proposals.into_iter().take(MAX_TRIALS) {
                    proposal.patch.steps.iter().for_each(|&step| _ = library.push(step));
                    let new_cost = library.cost(proposal.patch.value);
                    if new_cost < winner.as_ref().map_or(cost, |(cost, _)| *cost)
                        && library.agree(proposal.patch.value, root, bits)
                    {
                        winner = Some((new_cost, proposal.patch));
                    }
                    library.truncate(length);
                }
                if let Some((_, patch)) = winner {
                    patch.steps.iter().for_each(|&step| _ = library.push(step));
                    cheapest = patch.value;
                }
            }
            best.insert(root, cheapest);
        }
    }
    let outputs = sequence.outputs.iter().map(|output| *best.get(output).unwrap_or(output)).collect();
    Some(Sequence { steps: library.steps, outputs }.pruned())
}
