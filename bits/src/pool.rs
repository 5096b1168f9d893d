//! The store of hash-consed terms: equal terms of one pool are the same node.

use crate::{Bv, Known, Op, Word};
use rustc_hash::FxHashMap;
use std::cell::{Cell, Ref, RefCell};
use std::time::Instant;

/// How much a pool rewrites as it builds. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Nothing is rewritten. Exports use this level, and the rewrites are tested against it.
    Verbatim,
    /// Only operations on constants are computed.
    Constant,
    /// Identities are removed, but masks and shifts stay. Selection rules match this form.
    Folded,
    /// Masks, constant shifts and extensions become fields and concatenations.
    Canonical,
    /// Fields move through operations and sums are sorted, so that most proofs end in one term.
    Algebraic,
}

/// How a proof quantifies over a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An argument or memory: a proof holds for all its values.
    Input,
    /// Undefined register or memory contents, such as the bits above an argument: a proof holds for all their values.
    UndefinedContents,
    /// A nondeterministic choice of the IR, such as `undef` or NaN bits: one matching value is enough for a proof.
    Choice,
    /// Hardware behaviour that has no cited source: a proof holds for all its values, and so must a refutation.
    Unconstrained,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub role: Role,
    /// Whether the lanes of a wave may see different values.
    pub per_lane: bool,
}

/// A handle to a node of a [`Pool`], and the symbolic domain. Terms compare by identity, and order by age, so that
/// operands come before their users.
#[derive(Clone, Copy)]
pub struct Term<'p> {
    pub(crate) pool: &'p Pool,
    pub(crate) id: u32,
}

/// The key by which a node is hash-consed.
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

pub(crate) struct Tables {
    pub nodes: Vec<Node>,
    variables: Vec<Variable>,
    constants: FxHashMap<Bv, u32>,
    pub interned: FxHashMap<Shape, u32>,
    /// The term that each requested shape became, rewritten or not.
    pub built: FxHashMap<Shape, u32>,
    /// The term that each pair of adjacent pieces was joined into, if they could be joined.
    pub joined: FxHashMap<[u32; 2], Option<u32>>,
}

pub struct Pool {
    level: Level,
    pub(crate) tables: RefCell<Tables>,
    /// How many calls of [`Pool::with_recursion_limit`] are under way.
    pub(crate) depth: Cell<u32>,
    /// A field narrows a sum or a product only to a multiple of this width.
    pub(crate) narrowing_step: u32,
    deadline: Option<Instant>,
    has_stopped: Cell<bool>,
}

impl Pool {
    pub fn new(level: Level) -> Self {
        /// The initial capacity, enough for a small function, so that the tables need not grow step by step.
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
            narrowing_step: 1,
            deadline: None,
            has_stopped: Cell::new(false),
        }
    }

    /// Past the deadline, the pool skips its recursive rewrites. Code that builds a quadratic number of terms asks
    /// [`Pool::must_stop`].
    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Keeps the sums and products of 32 bits whole. Each narrower copy of a long chain would be a new chain.
    pub fn with_whole_words(self) -> Self {
        Self { narrowing_step: 32, ..self }
    }

    pub fn must_stop(&self) -> bool {
        self.has_stopped.update(|stopped| stopped || self.deadline.is_some_and(|deadline| Instant::now() > deadline));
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

    /// A new variable that is the same in every lane. Names need not be unique.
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

    /// A new variable with the known bits and sign bits of a term of another pool. Rewrites rely on those, so they hold
    /// only for the values that `original` can take.
    pub fn stand_in(&self, name: impl Into<String>, original: Term) -> Term<'_> {
        let variable = Variable { name: name.into(), role: Role::Input, per_lane: original.is_per_lane() };
        let term = self.declare(variable, original.width());
        let node = &mut self.tables.borrow_mut().nodes[term.index()];
        (node.known, node.sign_bits) = (original.known(), original.sign_bits() as u8);
        term
    }

    /// Rebuilds a term of another pool in this one, on new variables.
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

    pub(crate) fn push(&self, node: Node) -> Term<'_> {
        let mut tables = self.tables.borrow_mut();
        tables.nodes.push(node);
        Term { pool: self, id: tables.nodes.len() as u32 - 1 }
    }
}

pub(crate) fn known_sign_bits(known: Known) -> u32 {
    known.leading_zeros().max((!known).leading_zeros()).max(1)
}
