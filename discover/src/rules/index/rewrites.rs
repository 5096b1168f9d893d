//! Short expressions of the word operations that every bank and width has, looked up among the patterns by their values.
//!
//! Such a rewrite names no instruction, so one rule serves both units, all processors and packed halves.

use super::lookup::Lookup;
use super::samples::{PROBES, Samples, Signature, comparable};
use crate::pattern::with_plain_amounts;
use crate::rules::cuts::Pattern;
use crate::rules::draft::{Draft, Seed};
use crate::rules::trial::Trial;
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Binary, Bv, Op, Word};
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Lowering, Placeholder, Sequence, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const OPERATIONS: [Binary; 13] = {
    use Binary::*;
    [And, Or, Xor, Add, Sub, Shl, Lshr, Ashr, UMin, UMax, SMin, SMax, USubSat]
};
/// The rows on which two expressions have to differ for both to be kept.
const TELLING: usize = 16;
/// How many expressions are kept for one pattern. They may differ in what they share with other code.
const MAX_KEPT: usize = 2;

struct Expression {
    values: [u64; TELLING],
    shape: Shape,
}

enum Shape {
    Leaf(Dag),
    /// The operands are positions among the expressions.
    Node(Binary, usize, usize),
}

/// All expressions at one width, one for each behaviour, the smallest first.
struct Enumeration<'a> {
    lookup: &'a Lookup,
    samples: &'a Samples,
    width: u32,
    expressions: Vec<Expression>,
    behaviours: FxHashSet<[u64; TELLING]>,
    /// The widths of the patterns that an expression is wide enough for, with their values on the first row.
    firsts: FxHashSet<(u32, u64)>,
    found: FxHashMap<usize, Vec<Dag>>,
}

/// For each pattern, by its position, the smallest expressions that pass the samples.
pub(super) fn rewrites(signature: &Signature, lookup: &Lookup, samples: &Samples) -> Vec<(usize, Dag)> {
    let (leaves, mut found) = (signature.leaves.len(), Vec::new());
    let width = signature.leaves.iter().map(|&(width, _)| width).all_equal_value().ok();
    let Some(width) =
        width.filter(|&width| width > 1 && leaves <= 3 && !lookup.plain.is_empty() && !signature.has_floats)
    else {
        return found;
    };
    let plain = (0..leaves).map(Dag::Placeholder).collect_vec();
    found.extend(Enumeration::new(lookup, samples, width).run(plain.clone(), if leaves < 3 { 4 } else { 3 }));
    // In a whole word, a narrow sum has room for its carry.
    for sign in (0..2).filter(|_| width < 32) {
        let extended = plain.iter().map(|leaf| super::operands::extensions(leaf, width, 32)[sign].clone()).collect();
        found.extend(Enumeration::new(lookup, samples, 32).run(extended, 3));
    }
    found
}

impl<'a> Enumeration<'a> {
    fn new(lookup: &'a Lookup, samples: &'a Samples, width: u32) -> Self {
        let firsts = lookup.plain.keys().map(|&(width, probes)| (width, probes[0])).collect();
        let (expressions, behaviours, found) = Default::default();
        Self { lookup, samples, width, expressions, behaviours, firsts, found }
    }

    fn run(mut self, leaves: Vec<Dag>, most_operations: usize) -> Vec<(usize, Dag)> {
        let greatest = (1 << self.samples.rows[0][0].width()) - 1;
        let constants = [0, 1, -1, i128::from(self.width) - 1, greatest]
            .map(|value| Dag::Number(Bv::new(self.width, value as u128)));
        for leaf in leaves.into_iter().chain(constants) {
            let values = std::array::from_fn(|row| leaf.value(&self.samples.rows[row]).bits() as u64);
            self.keep(Expression { values, shape: Shape::Leaf(leaf) });
        }
        let mut levels = vec![0..self.expressions.len(); 1];
        let widths = self.lookup.widths.iter().copied().filter(|width| (8..=self.width).contains(width)).collect_vec();
        for size in 1..=most_operations {
            let start = self.expressions.len();
            for (left, op) in iproduct!(0..size, OPERATIONS) {
                let pairs = iproduct!(levels[left].clone(), levels[size - 1 - left].clone());
                for (a, b) in pairs.filter(|(a, b)| a <= b || !Op::Binary(op).is_commutative()) {
                    let operands = [a, b].map(|position| &self.expressions[position].values);
                    let value = |row: usize| {
                        let [a, b] = operands.map(|values| Bv::new(self.width, values[row].into()));
                        a.binary(op, b)
                    };
                    let first = value(0);
                    let is_wanted =
                        widths.iter().any(|&width| self.firsts.contains(&(width, comparable(first.low(width)))));
                    if is_wanted || size < most_operations {
                        let expression = Expression {
                            values: std::array::from_fn(|row| value(row).bits() as u64),
                            shape: Shape::Node(op, a, b),
                        };
                        if !self.behaviours.contains(&expression.values) {
                            widths.iter().filter(|_| is_wanted).for_each(|&width| self.look_up(&expression, width));
                            if size < most_operations {
                                self.keep(expression);
                            }
                        }
                    }
                }
            }
            levels.push(start..self.expressions.len());
        }
        let found = self.found.into_iter().sorted_by_key(|(pattern, _)| *pattern);
        found.flat_map(|(pattern, dags)| dags.into_iter().map(move |dag| (pattern, dag))).collect()
    }

    fn keep(&mut self, expression: Expression) {
        if self.behaviours.insert(expression.values) {
            self.expressions.push(expression);
        }
    }

    fn dag(&self, shape: &Shape) -> Dag {
        match *shape {
            Shape::Leaf(ref leaf) => leaf.clone(),
            Shape::Node(op, a, b) => Dag::Node(
                (Op::Binary(op), self.width),
                [a, b].map(|operand| self.dag(&self.expressions[operand].shape)).into(),
            ),
        }
    }

    fn look_up(&mut self, expression: &Expression, width: u32) {
        let values = expression.values.map(|value| comparable(Bv::new(width, value.into())));
        let columns = self.lookup.plain.get(&(width, std::array::from_fn::<_, PROBES, _>(|row| values[row])));
        for (column, patterns) in columns.into_iter().flatten().filter(|(column, _)| column[..TELLING] == values) {
            let whole = self.dag(&expression.shape);
            let dag = if width < self.width { Dag::Node((Op::Extract(0), width), vec![whole]) } else { whole };
            if self.samples.rows.iter().zip(column).all(|(row, &wanted)| comparable(dag.value(row)) == wanted) {
                for &pattern in patterns {
                    let kept = self.found.entry(pattern).or_default();
                    kept.extend((kept.len() < MAX_KEPT).then(|| dag.clone()));
                }
            }
        }
    }
}

/// The operations of a dag that are more than a change of width.
fn work(dag: &Dag) -> usize {
    let is_work = matches!(dag, Dag::Node((op, _), _) if !matches!(op, Op::Extract(0) | Op::Concat | Op::SignExtend));
    usize::from(is_work) + dag.operands().iter().map(work).sum::<usize>()
}

/// The draft that rewrites a pattern, if the expression may be cheaper. One operation may itself take several
/// instructions, and halves that are computed alike can be packed where conditions cannot.
pub(super) fn draft(pattern: &Pattern, expression: Dag, target: &Target) -> Option<Draft> {
    let Pattern { source, widths, .. } = pattern;
    let is_plain = |dag: &Dag| matches!(dag, Dag::Node((Op::Binary(op), _), _) if OPERATIONS.contains(op));
    let is_dear = work(source) == 1 && !source.contains(&is_plain);
    let has_choice = widths[0] == 16 && source.contains(&|dag| matches!(dag, Dag::Node((Op::Ternary(_), _), _)));
    (is_dear || work(&expression) < work(source) + usize::from(has_choice)).then_some(())?;
    let placeholders =
        widths.iter().map(|&width| Placeholder { name: String::new(), width, is_constant: false }).collect_vec();
    let outputs = (0..source.width(&placeholders).div_ceil(32)).map(Value::Input).collect();
    let lowering = Lowering { sequence: Sequence { steps: Vec::new(), outputs }, view: None };
    let (seeds, conditions) = (vec![Seed::Value(Default::default()); widths.len()], Vec::new());
    let draft = Draft {
        placeholders,
        seeds,
        source: source.clone(),
        conditions,
        operands: vec![with_plain_amounts(&expression)],
        lowering,
        target: *target,
    }
    .tidied()?;
    Trial::new(draft.equation()).holds(&draft.seeds).then_some(draft)
}
