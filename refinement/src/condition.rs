//! Conditions as binary decision diagrams whose atoms are one-bit terms. Guards and lane masks are kept in this form, in
//! which the logic of EXEC cancels.

use crate::stack::with_enough_stack;
use itertools::Itertools;
use lanesmith_bits::{Binary, Op, Pool, Term, Ternary, Unary, Word};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::collections::BinaryHeap;
use std::ops::{BitAnd, BitOr, Not};

const FALSE: u32 = 0;
const TRUE: u32 = 1;
/// The most remembered operations, which bounds the nodes too.
const MAX_OPERATIONS: usize = 1 << 23;
const MAX_SHORT_PATH: usize = 6;

/// The newest atom is at the top, so that a guard grows by one node with each branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node<'p> {
    atom: Term<'p>,
    /// Where the atom is clear, and where it is set.
    arms: [u32; 2],
}

#[derive(Default)]
struct Tables<'p> {
    nodes: Vec<Node<'p>>,
    unique: FxHashMap<Node<'p>, u32>,
    selected: FxHashMap<[u32; 3], u32>,
    restricted: FxHashMap<[u32; 2], u32>,
    of_term: FxHashMap<Term<'p>, u32>,
    terms: FxHashMap<u32, Term<'p>>,
}

pub(crate) struct Conditions<'p> {
    pool: &'p Pool,
    tables: RefCell<Tables<'p>>,
    is_exhausted: Cell<bool>,
}

#[derive(Clone, Copy)]
pub(crate) struct Condition<'p> {
    all: &'p Conditions<'p>,
    id: u32,
}

impl<'p> Conditions<'p> {
    pub fn new(pool: &'p Pool) -> Self {
        let nodes = vec![Node { atom: pool.truth(false), arms: [FALSE; 2] }; 2];
        Self { pool, tables: RefCell::new(Tables { nodes, ..Tables::default() }), is_exhausted: Cell::new(false) }
    }

    /// Whether the diagrams outgrew their limit or the pool's deadline. No later result means anything.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.get()
    }

    pub fn is_outgrown(&self) -> bool {
        self.tables.borrow().selected.len() > MAX_OPERATIONS
    }

    pub fn constant(&'p self, value: bool) -> Condition<'p> {
        Condition { all: self, id: value.into() }
    }

    pub fn of(&'p self, term: Term<'p>) -> Condition<'p> {
        if let Some(value) = term.value() {
            return self.constant(value.is_set());
        } else if let Some(&id) = self.tables.borrow().of_term.get(&term) {
            return Condition { all: self, id };
        }
        let operand = |index| with_enough_stack(|| self.of(term.operand(index)));
        let condition = match term.op() {
            Op::Unary(Unary::Not) => !operand(0),
            Op::Binary(Binary::And) => operand(0) & operand(1),
            Op::Binary(Binary::Or) => operand(0) | operand(1),
            Op::Binary(Binary::Xor) => operand(0).select(!operand(1), operand(1)),
            Op::Ternary(Ternary::Select) => operand(0).select(operand(1), operand(2)),
            _ => Condition { all: self, id: self.node(term, [FALSE, TRUE]) },
        };
        self.tables.borrow_mut().of_term.insert(term, condition.id);
        condition
    }

    fn node(&self, atom: Term<'p>, arms: [u32; 2]) -> u32 {
        if arms[0] == arms[1] {
            return arms[0];
        }
        let Tables { nodes, unique, .. } = &mut *self.tables.borrow_mut();
        *unique.entry(Node { atom, arms }).or_insert_with(|| {
            nodes.push(Node { atom, arms });
            nodes.len() as u32 - 1
        })
    }

    fn top(&self, id: u32) -> Option<Node<'p>> {
        (id > TRUE).then(|| self.tables.borrow().nodes[id as usize])
    }

    fn arms(&self, id: u32, atom: Term<'p>) -> [u32; 2] {
        self.top(id).filter(|top| top.atom == atom).map_or([id; 2], |top| top.arms)
    }

    fn select(&self, [condition, if_set, if_clear]: [u32; 3]) -> u32 {
        let if_set = if if_set == condition { TRUE } else { if_set };
        let if_clear = if if_clear == condition { FALSE } else { if_clear };
        let key = [condition, if_set, if_clear];
        match key {
            [TRUE, ..] => return if_set,
            [FALSE, ..] => return if_clear,
            [_, TRUE, FALSE] => return condition,
            _ if if_set == if_clear || self.is_exhausted() => return if_set,
            _ => {}
        }
        if let Some(&known) = self.tables.borrow().selected.get(&key) {
            return known;
        }
        let atom = key.iter().filter_map(|&id| Some(self.top(id)?.atom)).max().expect("the condition is no constant");
        let arms = key.map(|id| self.arms(id, atom));
        let result = self.node(atom, with_enough_stack(|| [0, 1].map(|arm| self.select(arms.map(|arms| arms[arm])))));
        self.tables.borrow_mut().selected.insert(key, result);
        let is_late = self.tables.borrow().selected.len().is_multiple_of(1 << 16) && self.pool.must_stop();
        self.is_exhausted.update(|was| was || is_late || self.is_outgrown());
        result
    }

    /// Whether a few steps without going back find values for which the first diagram holds, and the second is not `avoided`.
    /// That settles most questions about unrelated guards, and leaves no nodes behind.
    fn has_short_path(&self, start: [u32; 2], avoided: u32) -> bool {
        let is_open = |&[first, second]: &[u32; 2]| first != FALSE && second != avoided;
        let step = |ids: &[u32; 2]| {
            let atom = self.top(ids[0])?.atom.max(self.top(ids[1])?.atom);
            let arms = ids.map(|id| self.arms(id, atom));
            [0, 1].map(|arm| arms.map(|arms| arms[arm])).into_iter().find(is_open)
        };
        let path = std::iter::successors(Some(start).filter(is_open), step);
        path.take(MAX_SHORT_PATH).any(|ids| ids.iter().any(|&id| id <= TRUE))
    }

    /// The `restrict` of Coudert and Madre.
    fn restrict(&self, id: u32, care: u32) -> u32 {
        let (Some(top), Some(cared)) = (self.top(id), self.top(care)) else { return id };
        if let Some(&known) = self.tables.borrow().restricted.get(&[id, care]) {
            return known;
        }
        let result = with_enough_stack(|| match self.arms(care, top.atom) {
            _ if cared.atom > top.atom => self.restrict(id, self.select([cared.arms[0], TRUE, cared.arms[1]])),
            [FALSE, rest] => self.restrict(top.arms[1], rest),
            [rest, FALSE] => self.restrict(top.arms[0], rest),
            rest => self.node(top.atom, [0, 1].map(|arm| self.restrict(top.arms[arm], rest[arm]))),
        });
        self.tables.borrow_mut().restricted.insert([id, care], result);
        result
    }
}

impl<'p> Condition<'p> {
    fn with(self, id: u32) -> Self {
        Self { id, ..self }
    }

    pub fn is_false(self) -> bool {
        self.id == FALSE
    }

    pub fn is_true(self) -> bool {
        self.id == TRUE
    }

    pub fn select(self, if_set: Self, if_clear: Self) -> Self {
        self.with(self.all.select([self.id, if_set.id, if_clear.id]))
    }

    pub fn implies(self, other: Self) -> bool {
        self == other
            || !self.all.has_short_path([self.id, other.id], TRUE) && self.select(other, self.with(TRUE)).is_true()
    }

    pub fn meets(self, other: Self) -> bool {
        self.all.has_short_path([self.id, other.id], FALSE) || !(self & other).is_false()
    }

    /// A condition that equals this one wherever `care` holds, and has no other atoms.
    pub fn given(self, care: Self) -> Self {
        match () {
            _ if !self.meets(care) => self.with(FALSE),
            _ if care.implies(self) => self.with(TRUE),
            _ => self.with(self.all.restrict(self.id, care.id)),
        }
    }

    /// As [`given`](Self::given), but one result for all conditions that are equal wherever `care` holds.
    pub fn canonical_given(self, care: Self) -> Self {
        (self & care).given(care)
    }

    pub fn term(self) -> Term<'p> {
        let Some(Node { atom, arms }) = self.all.top(self.id) else { return self.all.pool.truth(self.is_true()) };
        if let Some(&known) = self.all.tables.borrow().terms.get(&self.id) {
            return known;
        }
        let [if_clear, if_set] = with_enough_stack(|| arms.map(|arm| self.with(arm).term()));
        let term = atom.select(if_set, if_clear);
        self.all.tables.borrow_mut().terms.insert(self.id, term);
        term
    }

    /// Its nodes in the order of their atoms, and so each after its arms.
    fn nodes(self) -> Vec<(u32, Node<'p>)> {
        let (all, mut nodes) = (&self.all.tables.borrow().nodes, Vec::<(u32, Node)>::new());
        let entry = |id: u32| (id > TRUE).then(|| (all[id as usize].atom, id));
        let mut pending = BinaryHeap::from_iter(entry(self.id));
        while let Some((_, id)) = pending.pop() {
            if nodes.last().is_none_or(|&(last, _)| last != id) {
                pending.extend(all[id as usize].arms.into_iter().filter_map(entry));
                nodes.push((id, all[id as usize]));
            }
        }
        nodes.reverse();
        nodes
    }

    pub fn size(self) -> usize {
        self.nodes().len()
    }

    /// The oldest is first.
    pub fn atoms(self) -> Vec<Term<'p>> {
        self.nodes().into_iter().map(|(_, node)| node.atom).dedup().collect()
    }

    /// The condition with each atom replaced.
    pub fn map(self, mut replacement: impl FnMut(Term<'p>) -> Self) -> Self {
        let replaced: FxHashMap<_, _> = self.atoms().into_iter().map(|atom| (atom, replacement(atom))).collect();
        self.fold(|value| self.with(value.into()), |atom, [if_clear, if_set]| replaced[&atom].select(if_set, if_clear))
    }

    /// What the condition says of some of its atoms alone.
    pub fn projected(self, is_kept: impl Fn(Term<'p>) -> bool) -> Self {
        self.fold(
            |value| self.with(value.into()),
            |atom, [if_clear, if_set]| {
                if is_kept(atom) { self.all.of(atom).select(if_set, if_clear) } else { if_clear | if_set }
            },
        )
    }

    /// The condition in the pool of `like`, given a term there for each atom.
    pub fn translate<'s>(self, like: Term<'s>, atoms: &FxHashMap<Term<'p>, Term<'s>>) -> Term<'s> {
        self.fold(|value| like.truth(value), |atom, [if_clear, if_set]| atoms[&atom].select(if_set, if_clear))
    }

    fn fold<T: Copy>(self, constant: impl Fn(bool) -> T, node: impl Fn(Term<'p>, [T; 2]) -> T) -> T {
        let mut done = FxHashMap::from_iter([(FALSE, constant(false)), (TRUE, constant(true))]);
        for (id, Node { atom, arms }) in self.nodes() {
            done.insert(id, node(atom, arms.map(|arm| done[&arm])));
        }
        done[&self.id]
    }

    pub fn with_atom(self, atom: Term<'p>, value: bool) -> Self {
        self.map(|other| if other == atom { self.with(value.into()) } else { self.all.of(other) })
    }

    /// The atoms that have one value wherever the condition holds, with that value.
    pub fn forced(self) -> Vec<(Term<'p>, bool)> {
        let (nodes, mut forced) = (self.nodes(), Vec::new());
        let atom_of = |id: u32| self.all.top(id).map(|node| node.atom);
        // An atom is free if an edge from above leads past it, or if both its arms are taken.
        let mut lowest = atom_of(self.id);
        for level in nodes.chunk_by(|(_, a), (_, b)| a.atom == b.atom).rev() {
            let (atom, is_skipped, mut taken) = (level[0].1.atom, lowest < Some(level[0].1.atom), [false; 2]);
            for (value, arm) in level.iter().flat_map(|(_, node)| node.arms.into_iter().enumerate()) {
                if arm != FALSE {
                    taken[value] = true;
                    lowest = lowest.min(atom_of(arm));
                }
            }
            forced.extend((!is_skipped && taken != [true; 2]).then_some((atom, taken[1])));
        }
        forced.reverse();
        forced
    }
}

impl PartialEq for Condition<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Condition<'_> {}

impl std::hash::Hash for Condition<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.select(self.with(FALSE), self.with(TRUE))
    }
}

impl BitAnd for Condition<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.select(other, self.with(FALSE))
    }
}

impl BitOr for Condition<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.select(self.with(TRUE), other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanesmith_bits::{Level, Role};

    /// Each condition comes with its truth table over five atoms.
    #[test]
    fn every_operation_agrees_with_truth_tables() {
        let (pool, mut random) = (Pool::new(Level::Algebraic), fastrand::Rng::with_seed(5));
        let conditions = Conditions::new(&pool);
        let atoms = [0; 5].map(|_| pool.variable("", 1, Role::Input));
        let position = |atom: Term| atoms.iter().position(|other| other.index() == atom.index()).unwrap();
        let table = |condition: Condition| {
            let at = |row: u32| Term::evaluate(&[condition.term()], |atom| (row >> position(atom) & 1).into())[0];
            (0..32).map(|row| (at(row).bits() as u32) << row).sum::<u32>()
        };
        let mut known = Vec::from(atoms.map(|atom| conditions.of(atom)));
        for _ in 0..600 {
            let [a, b] = [0; 2].map(|_| known[random.usize(..known.len())]);
            let (x, y) = (table(a), table(b));
            assert_eq!([table(a & !b), table(a | b)], [x & !y, x | y]);
            assert_eq!([table(a.given(b)) & y, table(a.canonical_given(b)) & y], [x & y; 2]);
            assert_eq!([a.meets(b), a.implies(b)], [x & y != 0, x & !y == 0]);
            assert!(conditions.of(a.term()) == a);
            let literals = itertools::iproduct!(atoms, [false, true])
                .filter(|&(atom, value)| x != 0 && x & table(conditions.of(if value { !atom } else { atom })) == 0);
            assert_eq!(a.forced(), literals.collect::<Vec<_>>());
            known.push(if random.bool() { a & !b } else { !(a & b) });
        }
    }
}
