//! Makes the constants of a rule symbolic, and works out which constants are computed from others.
//!
//! Each constant of the pattern in turn is given other values. Every other constant may follow it by any small formula
//! that gives the discovered value. The formulas that keep the rule true for the most values win.

use super::atoms::is_amount;
use super::draft::{Draft, Seed};
use super::trial::Trial;
use crate::pattern::appearances;
use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, Op, Unary, Word};
use lanesmith_patterns::{Dag, Placeholder, Value};
use rustc_hash::FxHashMap;

const MAX_CONSTANTS: usize = 12;
const MAX_FORMULAS: usize = 10;
const MAX_COMBINATIONS: usize = 1500;
/// A formula that holds for fewer other values than this may be a coincidence.
const FEWEST_VALUES: usize = 3;

/// The drafts with symbolic constants, the most general first. Constants of a pattern that can vary on their own are
/// better bounded by a precondition than tied to each other by a formula.
pub(super) fn with_symbolic_constants(draft: &Draft) -> Vec<Draft> {
    let constants = |draft: &Draft| draft.placeholders.iter().filter(|placeholder| placeholder.is_constant).count();
    let Some(tied) = solved(draft, true) else { return Vec::new() };
    let loose = (tied.conditions.len() > draft.conditions.len()).then(|| solved(draft, false)).flatten();
    loose.filter(|loose| constants(loose) >= constants(&tied)).into_iter().chain([tied]).collect()
}

/// `None` if no constant can vary.
fn solved(draft: &Draft, may_tie: bool) -> Option<Draft> {
    let (open, first, in_pattern) = opened(draft);
    (open.placeholders.len() - first <= MAX_CONSTANTS).then_some(())?;
    let found = |seed: &Seed| if let Seed::Constant(value) = seed { *value } else { Bv::new(1, 0) };
    let values = open.seeds.iter().map(found).collect_vec();
    let start = |index: usize| if index < first { Dag::Placeholder(index) } else { Dag::Number(values[index]) };
    let definitions = (0..values.len()).map(start).collect();
    let first_follower = if may_tie { first } else { in_pattern };
    let mut solver =
        Solver { trial: Trial::new(open.equation()), open: &open, first, first_follower, values, definitions };
    (first..in_pattern).for_each(|constant| solver.free(constant));
    let definitions = solver.definitions;
    (first..in_pattern).any(|index| definitions[index] == Dag::Placeholder(index)).then_some(())?;
    let is_computed = |index: usize| index < in_pattern && matches!(definitions[index], Dag::Node(..));
    let defined = |dag: &Dag| {
        dag.replacing(&mut |part| match *part {
            Dag::Placeholder(index) if !is_computed(index) => Some(definitions[index].clone()),
            _ => None,
        })
    };
    let equation = |index: usize| {
        Dag::Node((Op::Binary(Binary::Eq), 1), vec![Dag::Placeholder(index), definitions[index].clone()])
    };
    let equations = (first..in_pattern).filter(|&index| is_computed(index)).map(equation);
    let conditions = open.conditions.iter().map(defined).chain(equations).collect();
    Draft { source: defined(&open.source), operands: open.operands.iter().map(defined).collect(), conditions, ..open }
        .tidied()
}

/// The draft with a placeholder for every number, and the start and end of the placeholders that stand in the pattern.
fn opened(draft: &Draft) -> (Draft, usize, usize) {
    let (mut open, mut numbers, first) = (draft.clone(), Vec::new(), draft.placeholders.len());
    fn symbolic(dag: &Dag, number: &mut impl FnMut(Bv) -> Dag) -> Dag {
        match dag {
            Dag::Number(value) => number(*value),
            // The zero of a zero extension is no constant of the pattern.
            Dag::Node(operator @ (Op::Concat, _), parts) if matches!(parts[0], Dag::Number(zero) if zero.bits() == 0) => {
                Dag::Node(*operator, vec![parts[0].clone(), symbolic(&parts[1], number)])
            }
            Dag::Node(operator, parts) => {
                Dag::Node(*operator, parts.iter().map(|part| symbolic(part, number)).collect())
            }
            _ => dag.clone(),
        }
    }
    let shared = |value: Bv, numbers: &mut Vec<Bv>| {
        let index = numbers.iter().position(|&number| number == value);
        Dag::Placeholder(first + index.unwrap_or_else(|| (numbers.len(), numbers.push(value)).0))
    };
    open.source = symbolic(&draft.source, &mut |value| shared(value, &mut numbers));
    let in_pattern = first + numbers.len();
    let nested = open.operands.iter_mut().filter(|operand| !matches!(operand, Dag::Number(_)));
    nested.for_each(|operand| *operand = symbolic(operand, &mut |value| shared(value, &mut numbers)));
    open.conditions.iter_mut().for_each(|condition| {
        let known = |value: &Bv| numbers[..in_pattern - first].iter().position(|number| number == value);
        *condition = condition.replacing(&mut |part| {
            if let Dag::Number(value) = part { known(value).map(|index| Dag::Placeholder(first + index)) } else { None }
        });
    });
    for words in open.lowering.sequence.steps.iter_mut().flat_map(|step| &mut step.sources) {
        let Value::Input(word) = words[0] else { continue };
        let Dag::Number(value) = draft.operands[word as usize / 2] else { continue };
        let low_word = 2 * open.operands.len() as u32;
        *words = [Value::Input(low_word), if value.width() == 64 { Value::Input(low_word + 1) } else { words[1] }];
        open.operands.push(Dag::Placeholder(first + numbers.len()));
        numbers.push(value);
    }
    let constant = |value: &Bv| Placeholder { name: String::new(), width: value.width(), is_constant: true };
    open.placeholders.extend(numbers.iter().map(constant));
    open.seeds.extend(numbers.into_iter().map(Seed::Constant));
    (open, first, in_pattern)
}

struct Solver<'d> {
    open: &'d Draft,
    trial: Trial,
    /// The first placeholder that is a constant.
    first: usize,
    /// The first constant that may be computed from others.
    first_follower: usize,
    /// The discovered value of each constant.
    values: Vec<Bv>,
    /// Each placeholder in terms of the free placeholders, which stand for themselves.
    definitions: Vec<Dag>,
}

impl Solver<'_> {
    fn is_free(&self, index: usize) -> bool {
        self.definitions[index] == Dag::Placeholder(index)
    }

    /// Makes one constant symbolic, if the others can follow it so that the rule still holds.
    fn free(&mut self, constant: usize) {
        let Dag::Number(found) = self.definitions[constant] else { return };
        let with = |value| {
            (0..self.values.len()).map(|index| if index == constant { value } else { self.values[index] }).collect_vec()
        };
        let is_amount = is_amount(&self.open.source, constant);
        let is_new = |value: &Bv| !is_amount || (1..value.width().into()).contains(&value.bits());
        let others = neighbours(found).into_iter().filter(is_new).map(with).collect_vec();
        let before = self.definitions.clone();
        self.definitions[constant] = Dag::Placeholder(constant);
        let bound = (self.first_follower..self.values.len()).filter(|&index| !self.is_free(index)).collect_vec();
        let mut formulas = FxHashMap::default();
        let options = bound.iter().map(|&index| {
            let (wanted, behaviour) =
                (self.values[index], |formula: &Dag| others.iter().map(|row| formula.value(row)).collect_vec());
            let all = formulas.entry(wanted.width()).or_insert_with(|| self.formulas(constant, wanted.width()));
            let fitting = all.iter().filter(|formula| formula.value(&self.values) == wanted).cloned();
            let options = [before[index].clone()].into_iter().chain(fitting).chain(offset(constant, found, wanted));
            options.unique_by(behaviour).take(MAX_FORMULAS).collect_vec()
        });
        let options = options.collect_vec();
        let changes =
            (0..=bound.len().min(4)).flat_map(|count| (0..bound.len()).combinations(count)).flat_map(|changed| {
                let choices =
                    changed.iter().map(|&place| options[place][1..].iter().map(move |formula| (place, formula)));
                choices.collect_vec().into_iter().multi_cartesian_product()
            });
        let (mut best, mut verdicts) = ((FEWEST_VALUES - 1, None), FxHashMap::default());
        for change in changes.take(MAX_COMBINATIONS) {
            let mut definitions = self.definitions.clone();
            change.into_iter().for_each(|(place, formula)| definitions[bound[place]] = formula.clone());
            let mut holds = |row: &&Vec<Bv>| {
                let constants = definitions[self.first..].iter().map(|formula| formula.value(row)).collect_vec();
                *verdicts.entry(constants).or_insert_with_key(|constants: &Vec<Bv>| {
                    let seeds = self.open.seeds[..self.first].iter().copied();
                    self.trial.holds(&seeds.chain(constants.iter().copied().map(Seed::Constant)).collect_vec())
                })
            };
            let score = others.iter().filter(&mut holds).count();
            if score > best.0 {
                best = (score, Some(definitions));
            }
            if score == others.len() {
                break;
            }
        }
        self.definitions = best.1.unwrap_or(before);
    }

    /// Small expressions of the free constants that read `constant`, smallest first.
    fn formulas(&self, constant: usize, width: u32) -> Vec<Dag> {
        use Binary::*;
        let free = (self.first..self.values.len()).filter(|&index| self.is_free(index));
        let plain =
            free.flat_map(|index| resized(Dag::Placeholder(index), self.values[index].width(), width)).collect_vec();
        let number = |value: i128| Dag::Number(Bv::new(width, value as u128));
        let around = |inner: &Dag| {
            let unary = [Unary::Not, Unary::PopCount, Unary::TrailingZeros, Unary::LeadingZeros];
            let left = [(Sub, 0), (Sub, 32), (Sub, 31), (Sub, 16), (Shl, 1), (Shl, -1), (Lshr, -1)];
            let right = [(Add, 1), (Sub, 1), (Shl, 16), (Shl, 8), (Lshr, 16), (Lshr, 1), (And, 31), (Mul, 0x10001)];
            let unary = unary.map(|op| Dag::Node((Op::Unary(op), width), vec![inner.clone()]));
            let left = left.map(|(op, value)| binary(op, width, number(value), inner.clone()));
            unary
                .into_iter()
                .chain(left)
                .chain(right.map(|(op, value)| binary(op, width, inner.clone(), number(value))))
        };
        let once = plain.iter().flat_map(around).collect_vec();
        let pairs = |firsts: &[Dag]| {
            let all = itertools::iproduct!(firsts, &plain, [Add, Sub, And, Or, Xor, Shl, Lshr, Mul]);
            let both =
                all.flat_map(|(a, b, op)| [(a, b), (b, a)].map(|(a, b)| binary(op, width, a.clone(), b.clone())));
            both.collect_vec()
        };
        let joined = pairs(&plain);
        let twice = once.iter().chain(&joined).flat_map(around).collect_vec();
        let masks = (0..self.first).filter_map(|value| self.bits_read(&self.open.source, value));
        let masks = masks.filter(|mask| mask.width(&self.open.placeholders) == width).collect_vec();
        let mut all = [plain.clone(), once.clone(), joined, masks, pairs(&once), twice].concat();
        // A number that is shifted by itself fits only by accident.
        let is_accident = |dag: &Dag| matches!(dag, Dag::Node((Op::Binary(op), _), parts) if op.is_shift() && appearances(&parts[0]).iter().any(|index| appearances(&parts[1]).contains(index)));
        all.retain(|formula| appearances(formula).contains(&constant) && !formula.contains(&is_accident));
        all
    }

    /// The union of the fields of a value that the pattern cuts out with masks.
    fn bits_read(&self, pattern: &Dag, value: usize) -> Option<Dag> {
        let constant = |dag: &Dag| match *dag {
            Dag::Placeholder(index) if index >= self.first => Some(self.definitions[index].clone()),
            _ => None,
        };
        let width = self.open.placeholders[value].width;
        let field = |field: &Dag, mask: &Dag| match field {
            Dag::Placeholder(index) if *index == value => constant(mask),
            Dag::Node((Op::Binary(Binary::Lshr), _), parts) if parts[0] == Dag::Placeholder(value) => {
                Some(binary(Binary::Shl, width, constant(mask)?, constant(&parts[1])?))
            }
            _ => None,
        };
        let masked = match pattern {
            Dag::Node((Op::Binary(Binary::And), _), parts) => {
                field(&parts[0], &parts[1]).or(field(&parts[1], &parts[0]))
            }
            _ => None,
        };
        let below = pattern.operands().iter().filter_map(|operand| self.bits_read(operand, value));
        masked.or_else(|| below.reduce(|a, b| binary(Binary::Or, width, a, b)))
    }
}

fn binary(op: Binary, width: u32, a: Dag, b: Dag) -> Dag {
    Dag::Node((Op::Binary(op), width), vec![a, b])
}

/// The ways to read a constant at another width.
fn resized(dag: Dag, from: u32, to: u32) -> Vec<Dag> {
    let node = |op| Dag::Node((op, to), vec![dag.clone()]);
    match from.cmp(&to) {
        std::cmp::Ordering::Equal => vec![dag],
        std::cmp::Ordering::Greater => vec![node(Op::Extract(0)), node(Op::Extract((from - to) as u8))],
        std::cmp::Ordering::Less => {
            vec![
                Dag::Node((Op::Concat, to), vec![Dag::Number(Bv::new(to - from, 0)), dag.clone()]),
                node(Op::SignExtend),
            ]
        }
    }
}

/// Formulas that keep the distance between two constants, as bit positions do.
fn offset(constant: usize, found: Bv, wanted: Bv) -> Vec<Dag> {
    let width = wanted.width();
    let (variable, found) = (resized(Dag::Placeholder(constant), found.width(), width).remove(0), found.resize(width));
    vec![
        binary(Binary::Add, width, variable.clone(), Dag::Number(wanted - found)),
        binary(Binary::Sub, width, Dag::Number(wanted + found), variable),
    ]
}

/// Values to try in place of a constant: nearby counts, masks and bounds, and a few arbitrary numbers.
fn neighbours(value: Bv) -> Vec<Bv> {
    let by = |amount| value.of(amount);
    let near = [1, -1, 2, -3, 5, -2].map(|step| value + by(step));
    let moved = [
        value.shl(by(1)),
        value.lshr(by(1)),
        value.lshr(by(3)),
        value.ashr(by(2)),
        value.shl(by(4)),
        value.shl(by(2)),
        value * by(3),
    ];
    let filled = [value.shl(by(1)) | by(1), value.shl(by(2)) | by(3), by(0x1234_5678), by(-0x5b3), by(3)];
    near.into_iter().chain(moved).chain(filled).filter(|&other| other != value).unique().collect()
}
