//! The store of hash-consed terms: equal terms of one pool are the same node.

use crate::{Bv, Known, Op, Term, Word, simplify};
use rustc_hash::FxHashMap;
use std::cell::{Cell, Ref, RefCell};
use std::time::Instant;

/// How much a pool rewrites as it builds. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Nothing: for exports, and to test the rewrites against.
    Verbatim,
    /// Only operations on constants are computed.
    Constant,
    /// Identities are removed, but masks and shifts stay: what instruction patterns match.
    Folded,
    /// Masks, constant shifts and extensions become fields and concatenations.
    Canonical,
    /// Fields move through operations and sums are sorted, so that most proofs end in one term.
    Algebraic,
}

/// Who picks a variable's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An argument or memory: a proof holds for all its values.
    Input,
    /// Left over in the machine, such as undefined upper bits: a proof holds for all its values.
    UndefinedContents,
    /// A freedom of the IR (`undef`, NaN bits): one fitting value is enough.
    Choice,
    /// Hardware behaviour without evidence: a proof holds for all its values, and so must a refutation.
    Unconstrained,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub role: Role,
    /// Whether the lanes of a wave may see different values.
    pub per_lane: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub op: Op,
    pub width: u8,
    pub arity: u8,
    pub operands: [u32; 3],
}

pub(crate) struct Node {
    pub shape: Shape,
    pub known: Known,
    pub sign_bits: u8,
    pub per_lane: bool,
}

struct Tables {
    nodes: Vec<Node>,
    variables: Vec<Variable>,
    constants: FxHashMap<Bv, u32>,
    interned: FxHashMap<Shape, u32>,
    /// What each requested shape became, rewritten or not.
    built: FxHashMap<Shape, u32>,
    /// What each pair of neighbouring pieces was joined into, if anything.
    joined: FxHashMap<[u32; 2], Option<u32>>,
}

pub struct Pool {
    level: Level,
    tables: RefCell<Tables>,
    /// How many calls of [`Pool::reaching_into`] are under way.
    depth: Cell<u32>,
    deadline: Option<Instant>,
    has_stopped: Cell<bool>,
}

impl Pool {
    pub fn new(level: Level) -> Self {
        /// Enough for a small function, so that the tables need not grow step by step.
        const TERMS: usize = 112;
        fn table<K, V>() -> FxHashMap<K, V> {
            FxHashMap::with_capacity_and_hasher(TERMS, Default::default())
        }
        let (nodes, variables) = (Vec::with_capacity(TERMS), Vec::new());
        Self {
            level,
            tables: RefCell::new(Tables {
                nodes,
                variables,
                constants: table(),
                interned: table(),
                built: table(),
                joined: FxHashMap::default(),
            }),
            depth: Cell::new(0),
            deadline: None,
            has_stopped: Cell::new(false),
        }
    }

    /// The pool never stops by itself. Code that builds a quadratic number of terms asks [`Pool::must_stop`].
    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    pub fn must_stop(&self) -> bool {
        self.has_stopped.set(self.deadline.is_some_and(|deadline| Instant::now() > deadline));
        self.has_stopped()
    }

    /// Whether some construction was given up at the deadline.
    pub fn has_stopped(&self) -> bool {
        self.has_stopped.get()
    }

    #[inline]
    pub fn level(&self) -> Level {
        self.level
    }

    pub fn constant(&self, width: u32, bits: u128) -> Term<'_> {
        let value = Bv::new(width, bits);
        if let Some(&id) = self.tables.borrow().constants.get(&value) {
            return Term { pool: self, id };
        }
        let term = self.leaf(Op::Constant, Known::exactly(value), false);
        self.tables.borrow_mut().constants.insert(value, term.id);
        term
    }

    pub fn truth(&self, value: bool) -> Term<'_> {
        self.constant(1, value.into())
    }

    /// A new variable that is the same in every lane. The name is only for people.
    pub fn variable(&self, name: impl Into<String>, width: u32, role: Role) -> Term<'_> {
        self.declare(Variable { name: name.into(), role, per_lane: false }, width)
    }

    /// A new variable that may differ between the lanes of a wave.
    pub fn lane_variable(&self, name: impl Into<String>, width: u32, role: Role) -> Term<'_> {
        self.declare(Variable { name: name.into(), role, per_lane: true }, width)
    }

    pub fn declare(&self, variable: Variable, width: u32) -> Term<'_> {
        let (index, per_lane) = (self.tables.borrow().variables.len() as u32, variable.per_lane);
        self.tables.borrow_mut().variables.push(variable);
        self.leaf(Op::Variable(index), Known::anything(width), per_lane)
    }

    /// A new variable that stands for a term of another pool, and of which as much is known.
    /// Rewrites rely on that knowledge, so they hold only for the values that the term can take.
    pub fn stand_in(&self, name: impl Into<String>, original: Term) -> Term<'_> {
        let variable = Variable { name: name.into(), role: Role::Input, per_lane: original.is_per_lane() };
        let term = self.declare(variable, original.width());
        let node = &mut self.tables.borrow_mut().nodes[term.index()];
        (node.known, node.sign_bits) = (original.known(), original.sign_bits() as u8);
        term
    }

    /// A term of another pool, built again here on new variables.
    pub fn copy(&self, original: Term) -> Term<'_> {
        Term::translate(&[original], self.truth(true), |term| Some(self.declare(term.variable()?, term.width())))[0]
    }

    #[inline]
    pub(crate) fn node(&self, id: u32) -> Ref<'_, Node> {
        Ref::map(self.tables.borrow(), |tables| &tables.nodes[id as usize])
    }

    pub(crate) fn variable_at(&self, index: u32) -> Variable {
        self.tables.borrow().variables[index as usize].clone()
    }

    fn leaf(&self, op: Op, known: Known, per_lane: bool) -> Term<'_> {
        let shape = Shape { op, width: known.width() as u8, arity: 0, operands: [0; 3] };
        self.push(Node { shape, known, sign_bits: known_sign_bits(known) as u8, per_lane })
    }

    fn push(&self, node: Node) -> Term<'_> {
        let mut tables = self.tables.borrow_mut();
        tables.nodes.push(node);
        Term { pool: self, id: tables.nodes.len() as u32 - 1 }
    }

    pub(crate) fn build<'p>(&'p self, op: Op, width: u32, operands: &[Term<'p>]) -> Term<'p> {
        let shape = Shape::new(op, width, operands);
        if let Some(&id) = self.tables.borrow().built.get(&shape) {
            return Term { pool: self, id };
        }
        let term = match self.level {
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

    /// Runs a rewrite that goes on into the operands, and theirs. In a long function that would take the whole stack, and
    /// hundreds of terms for each of its own, so it is left out beyond a depth, and once the pool is large.
    pub(crate) fn reaching_into<'p>(&'p self, rewrite: impl FnOnce() -> Option<Term<'p>>) -> Option<Term<'p>> {
        const MOST_DEPTH: u32 = 400;
        const MOST_TERMS: usize = 1_500_000;
        let size = |tables: Ref<Tables>| tables.nodes.len() + tables.joined.len();
        if self.depth.get() >= MOST_DEPTH || size(self.tables.borrow()) > MOST_TERMS {
            return None;
        }
        self.depth.update(|depth| depth + 1);
        let result = rewrite();
        self.depth.update(|depth| depth - 1);
        result
    }

    /// Remembers `join` of two pieces, which on shared operands would take exponential time.
    pub(crate) fn joined<'p>(
        &'p self,
        pieces: [Term<'p>; 2],
        join: impl FnOnce() -> Option<Term<'p>>,
    ) -> Option<Term<'p>> {
        let key = pieces.map(|piece| piece.id);
        if let Some(&known) = self.tables.borrow().joined.get(&key) {
            return known.map(|id| Term { pool: self, id });
        }
        self.reaching_into(|| {
            let result = join();
            self.tables.borrow_mut().joined.insert(key, result.map(|term| term.id));
            result
        })
    }

    /// The node of exactly this shape, unless its value is known.
    pub(crate) fn verbatim<'p>(&'p self, op: Op, width: u32, operands: &[Term<'p>]) -> Term<'p> {
        self.interned(Shape::new(op, width, operands), operands, || known_result(op, width, operands))
    }

    fn interned<'p>(&'p self, shape: Shape, operands: &[Term<'p>], result: impl FnOnce() -> Known) -> Term<'p> {
        let (op, width) = (shape.op, u32::from(shape.width));
        if let Some(&id) = self.tables.borrow().interned.get(&shape) {
            return Term { pool: self, id };
        }
        let (mut known, mut sign_bits) = (Known::anything(width), 1);
        if self.level >= Level::Folded {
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

fn known_sign_bits(known: Known) -> u32 {
    known.leading_zeros().max((!known).leading_zeros()).max(1)
}
