//! The tops of two terms, with the parts that both share taken as arbitrary.

use super::state::Prover;
use crate::terms::Meaning;
use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Op, Pool, Role, Term, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The tops of two terms, copied to another pool.
pub(super) struct Abstraction<'p, 's> {
    pub pool: &'s Pool,
    pub copies: FxHashMap<Term<'p>, Term<'s>>,
    /// The terms that were opened.
    pub interior: FxHashSet<Term<'p>>,
    /// Whether more layers would open more.
    pub is_coarse: bool,
}

const SOURCE: u8 = 1;
const MACHINE: u8 = 2;

fn is_wiring(term: Term) -> bool {
    matches!(
        term.op(),
        Op::Extract(_)
            | Op::Concat
            | Op::SignExtend
            | Op::Float(FloatOp::WithNan, _)
            | Op::Unary(lanesmith_bits::Unary::Not)
    )
}

/// Whether the sides only say that a condition holds or fails.
pub(super) fn is_claim([expected, _]: [Term; 2]) -> bool {
    expected.width() == 1 && expected.value().is_some()
}

impl<'p, 's> Abstraction<'p, 's> {
    pub fn new(
        prover: &Prover<'p>,
        pool: &'s Pool,
        (sides, context): ([Term<'p>; 2], usize),
        layers: usize,
        most: usize,
    ) -> Self {
        let (terms, is_claim) = (prover.terms, is_claim(sides));
        let mut this = Self { pool, copies: FxHashMap::default(), interior: FxHashSet::default(), is_coarse: false };
        let (mut pending, mut order) =
            (BTreeMap::from([(sides[0], (SOURCE, layers)), (sides[1], (MACHINE, layers))]), Vec::new());
        while let Some((term, (reached, left))) = pending.pop_last() {
            // A claim that a condition holds has no other side, so the IR's values stand for that.
            let is_given = is_claim && term.width() > 1 && prover.is_known(term, context);
            let is_shared = (reached == SOURCE | MACHINE || is_given) && !is_wiring(term);
            let mut children = term.operands().to_vec();
            let is_openable = match terms.meaning(term) {
                Some(Meaning::Relaxed(..)) => reached == SOURCE,
                Some(Meaning::Named) => reached != SOURCE | MACHINE || terms.children(term).len() > 1,
                _ => false,
            };
            children.extend(is_openable.then(|| prover.plainest_form(term)).flatten());
            let is_opened = !children.is_empty() && (!is_shared || left > 0) && this.interior.len() < most;
            this.is_coarse |= !is_opened && !children.is_empty() && this.interior.len() < most;
            for &child in children.iter().filter(|_| is_opened) {
                let known = pending.entry(child).or_insert((0, 0));
                *known = (known.0 | reached, known.1.max(left - usize::from(is_shared)));
            }
            this.interior.extend(is_opened.then_some(term));
            order.push((term, if is_opened { children } else { Vec::new() }));
        }
        for (term, children) in order.into_iter().rev() {
            let operands = children.iter().map(|child| this.copies[child]).collect_vec();
            let copy = match (term.op(), &operands[..]) {
                (_, []) => this.leaf(term),
                (Op::Variable(_), &[exact]) => exact,
                (op, _) => Term::apply(op, term.width(), &operands),
            };
            this.copies.insert(term, copy);
        }
        this
    }

    /// A new variable with the known bits of a term.
    fn leaf(&self, term: Term<'p>) -> Term<'s> {
        let (known, width) = (term.known(), term.width());
        if let Some(value) = term.value() {
            return self.pool.constant(width, value.bits());
        }
        let (zeros, signs) = (known.leading_zeros(), term.sign_bits() - 1);
        let low = known.zeros().trailing_ones().min(width - zeros.max(signs) - 1);
        let variable = self.pool.variable("", width - zeros.max(signs) - low, Role::Input);
        let shifted = if low == 0 { variable } else { variable.concat(variable.constant(low, 0)) };
        shifted.extend(width, signs > zeros)
    }

    /// A copy of a term over the parts that are there already. With `adds_leaves`, others are arbitrary.
    pub fn copy(&mut self, term: Term<'p>, budget: &mut usize, adds_leaves: bool) -> Option<Term<'s>> {
        if let Some(&known) = self.copies.get(&term) {
            return Some(known);
        }
        let is_sum = matches!(term.op(), Op::Binary(Binary::Add | Binary::Sub | Binary::Mul)) || is_wiring(term);
        let copy = if term.operands().is_empty() || *budget == 0 || adds_leaves && !is_sum {
            (adds_leaves || term.value().is_some()).then(|| self.leaf(term))?
        } else {
            *budget -= 1;
            let operands: Vec<_> = term
                .operands()
                .into_iter()
                .map(|operand| self.copy(operand, budget, adds_leaves))
                .collect::<Option<_>>()?;
            Term::apply(term.op(), term.width(), &operands)
        };
        Some(*self.copies.entry(term).or_insert(copy))
    }

    pub fn roundings(&self) -> usize {
        self.interior
            .iter()
            .filter(|term| matches!(term.op(), Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma | FloatOp::Div, _)))
            .count()
    }

    pub fn has_arithmetic(&self) -> bool {
        let is_float = |term: &Term| matches!(term.op(), Op::Float(..));
        self.interior
            .iter()
            .any(|term| matches!(term.op(), Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) | Op::SignExtend))
            && !self.interior.iter().any(is_float)
    }
}
