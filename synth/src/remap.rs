//! Finds the cheapest way to each value of a sequence, from the inputs up.
//!
//! Replacing windows one by one can fuse steps across a value that the best program needs. Here no
//! value is ever dropped: each stays on offer with the cost of its best known implementation, and
//! what the outputs end up using is the result.

use crate::examples::{Block, EXAMPLES};
use crate::find::{Context, Means, find};
use crate::simulate::Trace;
use crate::window::{Care, Charges, Divisor, Support, Survey, Window, results, support_of, units};
use itertools::Itertools;
use lanesmith_patterns::{Sequence, Step, Value};
use rustc_hash::FxHashMap;

/// Of the finds for one value, how many are tried on all examples.
const MOST_TRIALS: usize = 64;

/// The old steps, and after them all that were found.
struct Library<'a> {
    steps: Vec<Step>,
    /// For each step: what it costs, the steps that it needs with itself, and the inputs.
    costs: Vec<u32>,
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

    /// Each gets a bit for every unit of cost that it needs; past the last bit, they share.
    fn divisors(&self, values: impl Iterator<Item = Value>) -> Vec<Divisor> {
        let (mut bits, mut next) = (FxHashMap::<u32, Charges>::default(), 0);
        let mut charge = |step: u32| {
            *bits.entry(step).or_insert_with(|| {
                let cost = self.costs[step as usize];
                next += cost;
                (((1 << cost) - 1) as Charges).rotate_left(next - cost)
            })
        };
        let divisor = |value: Value| Divisor {
            value,
            bank: self.context.frame.bank_of(value, &self.steps),
            column: self.traces[0].column(value),
            support: support_of(value, &self.supports),
            keeps: self.cone(value).iter().fold(0, |keeps, &step| keeps | charge(step)),
        };
        values.sorted_by_key(|&value| (self.cost(value), value)).map(divisor).collect()
    }
}

/// `None` if time ran out. Each value is tried with all the means, the next only while it costs more
/// than that one can reach.
pub(crate) fn remapped(
    sequence: &Sequence,
    survey: &Survey,
    blocks: &[Block],
    ladder: &[(Means, usize)],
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
            let (bits, in_cone) = (goal.cared_bits(), sequence.cone(&[root]));
            let mut cheapest =
                Some(root.with_step(rebuilt)).filter(|&value| library.agree(value, root, bits)).unwrap_or(root);
            let (banks, constants) =
                (vec![context.frame.bank_of(root, &sequence.steps)], survey.constants(root, &goal));
            let mut window = Window {
                root,
                banks,
                goal,
                support,
                divisors: Vec::new(),
                constants,
                cost: 0,
                floats: survey.floats(root),
            };
            for &(means, most_divisors) in ladder {
                context.clock.stop().map_or(Some(()), |_| None)?;
                let (cost, reach) = (library.cost(cheapest), support_of(root, &library.supports));
                let steps = if matches!(means, Means::One { .. }) { 1 } else { 2 };
                let Some(most_kept) = cost.checked_sub(steps + 1) else { continue };
                let earlier = best
                    .iter()
                    .sorted_by_key(|(old, _)| (!in_cone[old.step().unwrap_or(0)], std::cmp::Reverse(**old)))
                    .map(|(_, new)| *new);
                let inputs = (0..context.frame.inputs.len() as u32).map(Value::Input);
                let is_usable = |&value: &Value| {
                    let own = support_of(value, &library.supports);
                    own != 0 && own & !reach == 0 && library.cost(value) <= most_kept + u32::from(steps == 1)
                };
                window.divisors =
                    library.divisors(inputs.chain(earlier).filter(is_usable).unique().take(most_divisors));
                let finds = find(&window, means, Context { steps: &library.steps, allowance: cost - 1, ..context });
                let (length, mut winner) = (library.steps.len(), None);
                for found in finds.into_iter().take(MOST_TRIALS) {
                    found.patch.steps.iter().for_each(|&step| _ = library.push(step));
                    let own = library.cost(found.patch.value);
                    if own < winner.as_ref().map_or(cost, |(cost, _)| *cost)
                        && library.agree(found.patch.value, root, bits)
                    {
                        winner = Some((own, found.patch));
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
