//! Chooses values for a rule's constants, and expressions for its inputs whose known bits meet its preconditions.

use crate::export::ExportError;
use lanesmith_bits::{Binary, Bv, Level, Op, Pool, Role, Term, Ternary, Unary, Word, ones};
use lanesmith_patterns::{Dag, Placeholder, Rule};
use lanesmith_proofs::{Answer, satisfy};
use std::time::{Duration, Instant};

const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(5);

/// Candidate shift amounts, masks, byte selectors and other numbers. Values that llc has few special cases for come
/// first.
const AMOUNTS: [u64; 14] = [5, 11, 3, 7, 13, 21, 8, 16, 24, 2, 1, 4, 12, 31];
const MASKS: [u64; 12] =
    [0x7ff, 0x3f0, 0x1f, 0x00ff_f00f, 0x7fff, 0xff00, 0xff, 0xffff, 0x00ff_0000, 0xff00_0000, 0x7fff_ffff, 0x8000_0000];
const SELECTORS: [u64; 4] = [0x0602_0401, 0x0c0c_0601, 0x0001_0203, 0x0504_0100];
const NUMBERS: [u64; 8] = [7, 41, 100, 1000, 3, 0x12345, 64, 1];

pub fn binary(op: Binary, a: Dag, b: Dag, placeholders: &[Placeholder]) -> Dag {
    Dag::Node((Op::Binary(op), if op.is_comparison() { 1 } else { a.width(placeholders) }), vec![a, b])
}

pub fn field(dag: Dag, low: u32, width: u32) -> Dag {
    Dag::Node((Op::Extract(low as u8), width), vec![dag])
}

pub fn zero_extended(dag: Dag, from: u32, to: u32) -> Dag {
    if from == to { dag } else { Dag::Node((Op::Concat, to), vec![Dag::Number(Bv::new(to - from, 0)), dag]) }
}

pub fn substituted(dag: &Dag, binding: &impl Fn(usize) -> Dag) -> Dag {
    match dag {
        Dag::Placeholder(index) => binding(*index),
        Dag::Node(operator, operands) => {
            Dag::Node(*operator, operands.iter().map(|operand| substituted(operand, binding)).collect())
        }
        other => other.clone(),
    }
}

pub fn mentions(dag: &Dag, index: usize) -> bool {
    dag.contains(&|part| *part == Dag::Placeholder(index))
}

fn variables<'p>(pool: &'p Pool, placeholders: &[Placeholder]) -> (Vec<Term<'p>>, Term<'p>) {
    let variables = placeholders
        .iter()
        .map(|placeholder| pool.variable(&placeholder.name, placeholder.width, Role::Input))
        .collect();
    (variables, pool.variable("undefined", 16, Role::UndefinedContents))
}

fn candidates(source: &Dag, index: usize) -> impl Iterator<Item = u64> {
    let is_in = |wanted: fn(Op) -> bool| {
        source.contains(&|dag| matches!(dag, Dag::Node((op, _), operands) if wanted(*op) && operands.last() == Some(&Dag::Placeholder(index))))
    };
    let first: &[u64] = match () {
        _ if is_in(|op| op == Op::Ternary(Ternary::Permute)) => &SELECTORS,
        _ if is_in(|op| {
            matches!(op, Op::Binary(binary) if binary.is_shift())
                || matches!(op, Op::Ternary(Ternary::FunnelLeft | Ternary::FunnelRight))
        }) =>
        {
            &AMOUNTS
        }
        _ if is_in(|op| matches!(op, Op::Binary(binary) if binary.is_bitwise())) => &MASKS,
        _ => &NUMBERS,
    };
    first.iter().chain(&NUMBERS).chain(&MASKS).chain(&AMOUNTS).copied()
}

/// The value of each placeholder that is a constant. As far as the preconditions allow, the values differ, and no part
/// of the pattern folds away.
pub fn constants(rule: &Rule) -> Result<Vec<Option<Bv>>, ExportError> {
    let pool = Pool::new(Level::Canonical);
    let ((mut bindings, undefined), deadline) =
        (variables(&pool, &rule.placeholders), Instant::now() + SOLVER_TIME_LIMIT);
    let holding = |bindings: &[_]| {
        rule.conditions.iter().fold(pool.truth(true), |all, condition| all & condition.term(bindings, undefined))
    };
    let folded = |bindings: &[_]| {
        let (mut count, whole) = (0, rule.source.term(bindings, undefined));
        rule.source.term_with(bindings, undefined, &mut |(op, width), operands| {
            let term = Term::apply(op, width, operands);
            count += usize::from(term.value().is_some() || operands.contains(&term));
            term
        });
        let read = Term::variables(&[whole]);
        count + bindings.iter().filter(|binding| binding.value().is_none() && !read.contains(binding)).count()
    };
    let indices: Vec<_> = (0..bindings.len()).filter(|&index| rule.placeholders[index].is_constant).collect();
    for &index in &indices {
        let (variable, before) = (bindings[index], bindings.clone());
        // The bindings with this value, and with values for the remaining constants that then meet the preconditions.
        let solved = |value: Option<u64>| {
            let mut tried = before.clone();
            tried[index] = value.map_or(variable, |value| variable.of(value.into()));
            let Answer::When(model) = satisfy(holding(&tried), deadline) else { return None };
            let is_read = Term::variables(&[holding(&tried)]);
            for &other in indices.iter().filter(|&&other| other == index || is_read.contains(&before[other])) {
                tried[other] = tried[other]
                    .value()
                    .map_or(tried[other].of(model.get(&tried[other]).copied().unwrap_or(0) as i128), |_| tried[other]);
            }
            Some(tried)
        };
        let fitting = candidates(&rule.source, index).filter(|value| u128::from(*value) <= ones(variable.width()));
        let (mut best, least) = (None, folded(&before));
        for solution in fitting.map(Some).chain([None]).filter_map(solved) {
            let mut alone = before.clone();
            alone[index] = solution[index];
            let flaws = 2 * folded(&alone).saturating_sub(least) + usize::from(before.contains(&solution[index]));
            if best.is_none_or(|(fewest, _)| flaws < fewest) {
                best = Some((flaws, solution[index]));
            }
            if flaws == 0 {
                break;
            }
        }
        bindings[index] = best.ok_or(ExportError::NoConstants)?.1;
    }
    Ok(bindings.iter().map(|binding| binding.value()).collect())
}

/// Expressions of a placeholder that may make this condition hold.
fn shapes(condition: &Dag, index: usize, placeholders: &[Placeholder]) -> Vec<Dag> {
    let (placeholder, width) = (Dag::Placeholder(index), placeholders[index].width);
    let with = |op, other: Dag| binary(op, placeholder.clone(), other, placeholders);
    let (number, mut shapes) = (|bits: u128| Dag::Number(Bv::new(width, bits)), Vec::new());
    if let Dag::Node((Op::Binary(Binary::Eq), _), sides) = condition {
        for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            match side {
                _ if *side == placeholder => shapes.push(other.clone()),
                Dag::Node((Op::Binary(Binary::And), _), parts) if parts[0] == placeholder => {
                    let rest = with(Binary::And, Dag::Node((Op::Unary(Unary::Not), width), vec![parts[1].clone()]));
                    shapes.push(binary(Binary::Or, rest, other.clone(), placeholders));
                }
                _ => {}
            }
        }
    }
    let narrower = || (1..width).rev();
    shapes.extend(narrower().map(|bits| with(Binary::And, number(ones(bits)))));
    shapes.extend(narrower().map(|bits| with(Binary::And, number(ones(bits) << (width - bits)))));
    shapes.extend(narrower().map(|bits| {
        binary(
            Binary::Ashr,
            with(Binary::Shl, number((width - bits).into())),
            number((width - bits).into()),
            placeholders,
        )
    }));
    shapes.extend([width / 2, 0, width - 1].map(|bit| with(Binary::Or, number(1 << bit))));
    shapes
}

/// For each placeholder, an expression of the placeholders under which every condition holds, given the constants.
pub fn shaped(rule: &Rule, constants: &[Option<Bv>]) -> Result<Vec<Dag>, ExportError> {
    let (pool, placeholders, deadline) =
        (Pool::new(Level::Algebraic), &rule.placeholders, Instant::now() + SOLVER_TIME_LIMIT);
    let (variables, undefined) = variables(&pool, placeholders);
    let given = |(variable, constant): (&Term<'_>, &Option<Bv>)| constant.map(|value| (variable.width(), value.bits()));
    let terms: Vec<_> = variables
        .iter()
        .zip(constants)
        .map(|pair| given(pair).map_or(*pair.0, |(width, bits)| pool.constant(width, bits)))
        .collect();
    let mut bindings: Vec<_> = (0..placeholders.len()).map(Dag::Placeholder).collect();
    for (count, condition) in (1..).zip(&rule.conditions) {
        let holds = |bindings: &Vec<Dag>| {
            let all = rule.conditions[..count]
                .iter()
                .map(|earlier| substituted(earlier, &|index| bindings[index].clone()).term(&terms, undefined));
            matches!(satisfy(!all.fold(pool.truth(true), |all, next| all & next), deadline), Answer::Never(_))
        };
        let values =
            (0..placeholders.len()).filter(|&index| !placeholders[index].is_constant && mentions(condition, index));
        let reshaped = |(index, shape): (usize, Dag)| {
            let mut changed = bindings.clone();
            changed[index] = substituted(&shape, &|index| bindings[index].clone());
            changed
        };
        let tries = values
            .flat_map(|index| shapes(condition, index, placeholders).into_iter().map(move |shape| (index, shape)));
        let found = [bindings.clone()].into_iter().chain(tries.map(reshaped)).find(holds);
        bindings = found.ok_or(ExportError::NoInputShapes)?;
    }
    Ok(bindings)
}
