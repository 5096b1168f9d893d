//! Builds terms: folds constants, applies the rewrites of the pool's level, and interns the result.

use crate::pool::{Node, Shape, Tables, known_sign_bits};
use crate::word::word_operators;
use crate::{Binary, Bv, FloatOp, Format, Known, Level, Op, Pool, Term, Ternary, Unary, Word, simplify};
use std::cell::Ref;

impl Word for Term<'_> {
    #[inline]
    fn width(self) -> u32 {
        self.pool.node(self.id).shape.width.into()
    }

    fn constant(self, width: u32, bits: u128) -> Self {
        self.pool.constant(width, bits)
    }

    fn unary(self, op: Unary) -> Self {
        self.pool.build(Op::Unary(op), self.width(), &[self])
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        assert_eq!(self.width(), other.width(), "the operands of {op:?} differ in width");
        self.pool.build(Op::Binary(op), if op.is_comparison() { 1 } else { self.width() }, &[self, other])
    }

    fn ternary(self, op: Ternary, second: Self, third: Self) -> Self {
        let first = if op == Ternary::Select { 1 } else { third.width() };
        assert_eq!((self.width(), second.width()), (first, third.width()), "the operands of {op:?} differ in width");
        self.pool.build(Op::Ternary(op), third.width(), &[self, second, third])
    }

    fn field(self, low: u32, width: u32) -> Self {
        assert!(width > 0 && low + width <= self.width(), "a field lies outside its term");
        if width == self.width() { self } else { self.pool.build(Op::Extract(low as u8), width, &[self]) }
    }

    fn concat(self, low: Self) -> Self {
        assert!(self.width() + low.width() <= crate::MAX_WIDTH, "a term is too wide");
        self.pool.build(Op::Concat, self.width() + low.width(), &[self, low])
    }

    fn sext(self, width: u32) -> Self {
        assert!(width >= self.width(), "an extension narrows");
        if width == self.width() { self } else { self.pool.build(Op::SignExtend, width, &[self]) }
    }

    fn float(op: FloatOp, format: Format, operands: [Self; 3]) -> Self {
        operands[0].pool.build(Op::Float(op, format), op.result_width(format), &operands[..op.arity()])
    }
}

word_operators!(Term<'_>);

impl Pool {
    fn build<'p>(&'p self, op: Op, width: u32, operands: &[Term<'p>]) -> Term<'p> {
        let shape = Shape::new(op, width, operands);
        if let Some(&id) = self.tables.borrow().built.get(&shape) {
            return Term { pool: self, id };
        }
        let term = match self.level() {
            Level::Verbatim => self.verbatim(op, width, operands),
            _ if operands.iter().all(|operand| operand.value().is_some()) => {
                let values = padded(operands).map(|operand| Bv::new(operand.width(), operand.known().ones));
                self.constant(width, Bv::apply(op, width, &values[..operands.len()]).bits())
            }
            Level::Constant => self.verbatim(op, width, operands),
            _ => {
                let known = known_result(op, width, operands);
                let simpler = known
                    .value()
                    .map(|value| self.constant(width, value.bits()))
                    .or_else(|| simplify::rewrite(op, width, operands));
                simpler.unwrap_or_else(|| self.interned(shape, operands, || known))
            }
        };
        self.tables.borrow_mut().built.insert(shape, term.id);
        term
    }

    /// Runs a rewrite that recurses into operands. In a long function that would overflow the stack and make hundreds
    /// of terms for each original one, so the rewrite is skipped beyond a depth, in a large pool and past the deadline.
    pub(crate) fn with_recursion_limit<'p>(&'p self, rewrite: impl FnOnce() -> Option<Term<'p>>) -> Option<Term<'p>> {
        const MAX_DEPTH: u32 = 400;
        const MAX_TERMS: usize = 1_500_000;
        /// A small pool never reads the clock.
        const TIMED_TERMS: usize = 10_000;
        let size = |tables: Ref<Tables>| tables.nodes.len() + tables.joined.len();
        let size = size(self.tables.borrow());
        if self.depth.get() >= MAX_DEPTH || size > MAX_TERMS || size > TIMED_TERMS && self.must_stop() {
            return None;
        }
        self.depth.update(|depth| depth + 1);
        let result = rewrite();
        self.depth.update(|depth| depth - 1);
        result
    }

    /// Memoises `join` of two pieces, which on shared operands would take exponential time.
    pub(crate) fn joined<'p>(
        &'p self,
        pieces: [Term<'p>; 2],
        join: impl FnOnce() -> Option<Term<'p>>,
    ) -> Option<Term<'p>> {
        let key = pieces.map(|piece| piece.id);
        if let Some(&known) = self.tables.borrow().joined.get(&key) {
            return known.map(|id| Term { pool: self, id });
        }
        self.with_recursion_limit(|| {
            let result = join();
            self.tables.borrow_mut().joined.insert(key, result.map(|term| term.id));
            result
        })
    }

    /// The node of exactly this shape without rewrites, or a constant if all its bits are known.
    pub(crate) fn verbatim<'p>(&'p self, op: Op, width: u32, operands: &[Term<'p>]) -> Term<'p> {
        self.interned(Shape::new(op, width, operands), operands, || known_result(op, width, operands))
    }

    fn interned<'p>(&'p self, shape: Shape, operands: &[Term<'p>], result: impl FnOnce() -> Known) -> Term<'p> {
        let (op, width) = (shape.op, u32::from(shape.width));
        if let Some(&id) = self.tables.borrow().interned.get(&shape) {
            return Term { pool: self, id };
        }
        let (mut known, mut sign_bits) = (Known::anything(width), 1);
        if self.level() >= Level::Folded {
            known = result();
            if let Some(value) = known.value() {
                return self.constant(width, value.bits());
            }
            sign_bits = simplify::sign_bits(op, width, operands).max(known_sign_bits(known));
        }
        let per_lane = operands.iter().any(|operand| operand.is_per_lane());
        let term = self.push(Node { shape, known, sign_bits: sign_bits as u8, per_lane });
        self.tables.borrow_mut().interned.insert(shape, term.id);
        term
    }
}

impl Shape {
    fn new(op: Op, width: u32, operands: &[Term]) -> Self {
        let id = |index: usize| operands.get(index).map_or(0, |operand| operand.id);
        Self { op, width: width as u8, arity: operands.len() as u8, operands: [id(0), id(1), id(2)] }
    }
}

fn known_result(op: Op, width: u32, operands: &[Term]) -> Known {
    Known::apply(op, width, &padded(operands).map(Term::known)[..operands.len()])
}

fn padded<'p>(operands: &[Term<'p>]) -> [Term<'p>; 3] {
    [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)])
}
