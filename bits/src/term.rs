//! Queries and traversals of terms.

use crate::{Binary, Bv, Known, Op, Pool, Role, Term, Variable, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

impl<'p> Term<'p> {
    #[inline]
    pub fn pool(self) -> &'p Pool {
        self.pool
    }

    /// A number that no other term of the pool has.
    #[inline]
    pub fn index(self) -> usize {
        self.id as usize
    }

    #[inline]
    pub fn op(self) -> Op {
        self.pool.node(self.id).shape.op
    }

    #[inline]
    pub fn operands(self) -> SmallVec<[Term<'p>; 3]> {
        let shape = self.pool.node(self.id).shape;
        let mut operands = SmallVec::from_buf(shape.operands.map(|id| Term { pool: self.pool, id }));
        operands.truncate(shape.arity.into());
        operands
    }

    #[inline]
    pub fn operand(self, index: usize) -> Term<'p> {
        Term { pool: self.pool, id: self.pool.node(self.id).shape.operands[index] }
    }

    /// The operands, if this is the given binary operation.
    pub fn as_binary(self, op: Binary) -> Option<(Term<'p>, Term<'p>)> {
        (self.op() == Op::Binary(op)).then(|| (self.operand(0), self.operand(1)))
    }

    #[inline]
    pub fn value(self) -> Option<Bv> {
        self.known().value()
    }

    pub fn is_constant(self, value: i128) -> bool {
        self.value().is_some_and(|constant| constant == constant.of(value))
    }

    pub fn variable(self) -> Option<Variable> {
        match self.op() {
            Op::Variable(index) => Some(self.pool.variable_at(index)),
            _ => None,
        }
    }

    pub fn has_role(self, role: Role) -> bool {
        self.variable().is_some_and(|variable| variable.role == role)
    }

    #[inline]
    pub fn known(self) -> Known {
        self.pool.node(self.id).known
    }

    /// How many of the top bits are known to be equal; at least one.
    pub fn sign_bits(self) -> u32 {
        self.pool.node(self.id).sign_bits.into()
    }

    /// Whether the term reads a variable that may differ between lanes.
    #[inline]
    pub fn is_per_lane(self) -> bool {
        self.pool.node(self.id).per_lane
    }

    /// The parts of a concatenation, lowest first. Any other term is one piece.
    pub fn pieces(self) -> Vec<Term<'p>> {
        let (mut pieces, mut pending) = (Vec::new(), SmallVec::<[Term; 8]>::from_elem(self, 1));
        while let Some(term) = pending.pop() {
            if term.op() == Op::Concat { pending.extend(term.operands()) } else { pieces.push(term) }
        }
        pieces
    }

    /// The source and the lowest bit of an extraction. Any other term is its own source, from bit 0.
    #[inline]
    pub fn as_field(self) -> (Term<'p>, u32) {
        match self.op() {
            Op::Extract(low) => (self.operand(0), low.into()),
            _ => (self, 0),
        }
    }

    /// Every term that the roots are built from, operands first.
    pub fn reachable(roots: &[Term<'p>]) -> Vec<Term<'p>> {
        let (mut seen, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(term.operands());
            }
        }
        let mut terms: Vec<_> = seen.into_iter().collect();
        terms.sort_unstable();
        terms
    }

    pub fn variables(roots: &[Term<'p>]) -> Vec<Term<'p>> {
        Self::reachable(roots).into_iter().filter(|term| matches!(term.op(), Op::Variable(_))).collect()
    }

    /// Computes the roots bottom-up: `step` gets each term with the results for its operands.
    pub fn fold<T: Clone>(roots: &[Term<'p>], mut step: impl FnMut(Term<'p>, &[T]) -> T) -> Vec<T> {
        let mut done = FxHashMap::<Term, T>::default();
        for term in Self::reachable(roots) {
            let operands: SmallVec<[T; 3]> = term.operands().iter().map(|operand| done[operand].clone()).collect();
            done.insert(term, step(term, &operands));
        }
        roots.iter().map(|root| done[root].clone()).collect()
    }

    /// Computes the roots in the domain of `like`. `given` supplies every variable, and may
    /// replace any other term.
    pub fn translate<W: Word>(roots: &[Term<'p>], like: W, mut given: impl FnMut(Term<'p>) -> Option<W>) -> Vec<W> {
        Self::fold(roots, |term, operands| match (given(term), term.value()) {
            (Some(value), _) => value,
            (None, Some(value)) => like.constant(value.width(), value.bits()),
            (None, None) => W::apply(term.op(), term.width(), operands),
        })
    }

    /// Rebuilds the roots with some terms replaced.
    pub fn substitute(roots: &[Term<'p>], replacements: &FxHashMap<Term<'p>, Term<'p>>) -> Vec<Term<'p>> {
        let Some(&like) = roots.first() else { return Vec::new() };
        let kept = |term: Term<'p>| matches!(term.op(), Op::Variable(_)).then_some(term);
        Self::translate(roots, like, |term| replacements.get(&term).copied().or(kept(term)))
    }

    /// The values of the roots, given the value of each variable.
    pub fn evaluate(roots: &[Term<'p>], mut variable: impl FnMut(Term<'p>) -> u128) -> Vec<Bv> {
        Self::translate(roots, Bv::new(1, 0), |term| {
            matches!(term.op(), Op::Variable(_)).then(|| Bv::new(term.width(), variable(term)))
        })
    }
}

impl PartialEq for Term<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Term<'_> {}

impl PartialOrd for Term<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Term<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl Hash for Term<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// Prints to the depth given as the precision, six by default, since shared terms multiply.
impl fmt::Debug for Term<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let depth = out.precision().unwrap_or(6);
        match (self.value(), self.variable()) {
            (Some(value), _) => write!(out, "{value:?}"),
            (_, Some(variable)) => write!(out, "{}", variable.name),
            _ if depth == 0 => write!(out, "t{}", self.id),
            _ => {
                write!(out, "({:?}:{}", self.op(), self.width())?;
                for operand in self.operands() {
                    write!(out, " {operand:.0$?}", depth - 1)?;
                }
                write!(out, ")")
            }
        }
    }
}
