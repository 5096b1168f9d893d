//! The functions by which rules are judged, and the terms that the selector meets in them.
//!
//! The terms of all functions lie in one pool, so a term that many functions have is matched once.

use crate::facts::Facts;
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_backend::Backend;
use lanesmith_bits::{Bv, Level, Op, Pool, Role, Term, Word};
use lanesmith_ir::Function;
use lanesmith_isa::{Assumptions, Target};
use lanesmith_patterns::{Dag, Index, Rule, Table};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;

/// The weight of a function that occurs once in real code, or is a single operation. Other made-up functions have one.
pub(crate) const REAL: u32 = 4;

/// A function, and how much it counts.
#[derive(Clone)]
pub(crate) struct Weighted {
    /// The function as IR, which is its identity.
    pub text: String,
    pub function: Function,
    pub weight: u32,
}

/// A term outside its pool. Operands are positions in the same list.
enum Node {
    Constant(Bv),
    Undefined,
    /// The variable with this number in its function, and its width.
    Leaf(usize, u32, Facts),
    Operation(Op, u32, SmallVec<[usize; 3]>),
}

/// The terms of one function, and the positions of its promises.
#[derive(Default)]
struct Snapshot(Vec<Node>, Vec<usize>);

pub(super) struct Corpus<'w> {
    pub functions: Vec<Weighted>,
    positions: FxHashMap<String, u32>,
    /// Whether each function's terms have yet to be collected, or may have changed.
    is_stale: Vec<bool>,
    pub undefined: Term<'w>,
    leaves: FxHashMap<(usize, u32, Facts), Term<'w>>,
    /// All operations, operands first.
    pub terms: Vec<Term<'w>>,
    by_root: FxHashMap<(Op, u32), Vec<Term<'w>>>,
    /// The functions that have each operation.
    places: FxHashMap<Term<'w>, Vec<u32>>,
    /// For each operation, the promises of the small functions that have it, each with one such function.
    promises: FxHashMap<Term<'w>, Vec<(Term<'w>, u32)>>,
}

/// The matcher counts a field from the start of its word, so all fields are filed alike.
fn root(op: Op, width: u32) -> (Op, u32) {
    (if matches!(op, Op::Extract(_)) { Op::Extract(0) } else { op }, width)
}

impl Snapshot {
    fn of(function: &Function, backend: &Backend, target: &Target) -> Option<Self> {
        let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
        let function = function.with_promises().unwrap_or_else(|| function.without_freedoms().into_owned());
        let selection = backend.select(&function, &Contract::new(&source, &function, target).ok()?, &words).ok()?;
        let (graph, mut nodes) = (&selection.graph, Vec::new());
        let (roots, mut others) = ([&graph.promises[..], &selection.examined].concat(), graph.inputs.len()..);
        let mut positions = Term::fold(&roots, |term, operands: &[usize]| {
            nodes.push(match term.value() {
                Some(value) => Node::Constant(value),
                None if term == graph.undefined => Node::Undefined,
                None if operands.is_empty() => {
                    let number = graph.inputs.iter().position(|&input| input == term).or_else(|| others.next());
                    Node::Leaf(number.unwrap_or_default(), term.width(), Facts::of(term))
                }
                None => Node::Operation(term.op(), term.width(), operands.into()),
            });
            nodes.len() - 1
        });
        positions.truncate(graph.promises.len());
        Some(Self(nodes, positions))
    }
}

impl<'w> Corpus<'w> {
    /// The pool must be `Folded`.
    pub fn new(pool: &'w Pool) -> Self {
        let (functions, positions, is_stale, leaves, terms, by_root, places, promises) = Default::default();
        let undefined = pool.variable("", 16, Role::UndefinedContents);
        Self { functions, positions, is_stale, undefined, leaves, terms, by_root, places, promises }
    }

    /// Gives the function's position. One that is there already keeps its weight.
    pub fn add(&mut self, function: Weighted) -> u32 {
        if let Some(&position) = self.positions.get(&function.text) {
            return position;
        }
        self.positions.insert(function.text.clone(), self.functions.len() as u32);
        self.functions.push(function);
        self.is_stale.push(true);
        self.functions.len() as u32 - 1
    }

    /// As [`add`](Self::add), for a function that is made for one rule, and says nothing of any other.
    pub fn add_example(&mut self, function: Weighted) -> u32 {
        let (count, position) = (self.functions.len(), self.add(function));
        self.is_stale[position as usize] &= (position as usize) < count;
        position
    }

    /// Notes that a new rule builds terms in these functions.
    pub fn outdate(&mut self, functions: &[u32]) {
        functions.iter().for_each(|&function| self.is_stale[function as usize] = true);
    }

    /// Collects the terms of the functions that are new or outdated.
    pub fn refresh(&mut self, backend: &Backend, target: &Target) {
        let stale = self.is_stale.iter().positions(|&is_stale| is_stale).collect_vec();
        self.is_stale.fill(false);
        for chunk in stale.chunks(4096) {
            let functions = &self.functions;
            let snapshot =
                |&position: &usize| Snapshot::of(&functions[position].function, backend, target).unwrap_or_default();
            for (snapshot, &position) in chunk.par_iter().map(snapshot).collect::<Vec<_>>().into_iter().zip(chunk) {
                self.take(snapshot, position as u32);
            }
        }
    }

    fn take(&mut self, Snapshot(nodes, promises): Snapshot, function: u32) {
        const MAX_PROMISES: usize = 8;
        let (pool, mut terms) = (self.undefined.pool(), Vec::<Term>::new());
        for node in nodes {
            terms.push(match node {
                Node::Constant(value) => pool.constant(value.width(), value.bits()),
                Node::Undefined => self.undefined,
                Node::Leaf(number, width, facts) => {
                    *self.leaves.entry((number, width, facts)).or_insert_with(|| facts.variable(pool, width))
                }
                Node::Operation(op, width, operands) => Term::apply(
                    op,
                    width,
                    &operands.iter().map(|&operand| terms[operand]).collect::<SmallVec<[_; 3]>>(),
                ),
            });
        }
        for &term in terms.iter().filter(|term| !term.operands().is_empty()) {
            let places = self.places.entry(term).or_insert_with(|| {
                self.terms.push(term);
                self.by_root.entry(root(term.op(), term.width())).or_default().push(term);
                Vec::new()
            });
            places.extend((places.last() != Some(&function)).then_some(function));
            for promise in promises.iter().map(|&position| terms[position]) {
                let known = self.promises.entry(term).or_default();
                let is_new = known.len() < MAX_PROMISES && known.iter().all(|(known, _)| *known != promise);
                known.extend(is_new.then_some((promise, function)));
            }
        }
    }

    pub fn promises(&self, term: Term<'w>) -> &[(Term<'w>, u32)] {
        self.promises.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The first function that has an operation, a weighty one if there is one, and whether there is.
    pub fn place(&self, term: Term<'w>) -> (u32, bool) {
        let places = &self.places[&term];
        let weighty = places.iter().find(|&&function| self.functions[function as usize].weight >= REAL);
        (*weighty.unwrap_or(&places[0]), weighty.is_some())
    }

    /// Whether a weighty function has this pattern, with any constants.
    pub fn has_shape(&self, pattern: &Dag) -> bool {
        fn fits(pattern: &Dag, term: Term) -> bool {
            match pattern {
                Dag::Node((op, width), parts) if (*op, *width) == (term.op(), term.width()) => {
                    let orders = [[0, 1, 2], [1, 0, 2]].into_iter().take(1 + usize::from(op.is_commutative()));
                    orders
                        .into_iter()
                        .any(|order| parts.iter().zip(order).all(|(part, index)| fits(part, term.operand(index))))
                }
                Dag::Node(..) => false,
                Dag::Number(_) => term.value().is_some(),
                Dag::Placeholder(_) | Dag::Undefined => term.value().is_none(),
            }
        }
        let Dag::Node((op, width), _) = pattern else { return false };
        self.by_root
            .get(&root(*op, *width))
            .into_iter()
            .flatten()
            .any(|&term| fits(pattern, term) && self.place(term).1)
    }

    /// The functions in which a rule matches on a target that has it, the weightiest first.
    pub fn matching(&self, rule: &Rule, target: &Target) -> Vec<u32> {
        let (Dag::Node((op, width), _), alone) = (&rule.source, Table::from(vec![rule.clone()])) else {
            return Vec::new();
        };
        let (index, mut found) = (Index::new(&alone, &target.assuming(Assumptions::ALL)), Vec::new());
        let steps = rule.lowering(target).map(|lowering| lowering.sequence.steps).unwrap_or_default();
        let is_scalar = steps.last().is_some_and(|step| step.form.opcode.row.is_scalar() && !step.on_masks);
        for &term in
            self.by_root.get(&root(*op, *width)).into_iter().flatten().filter(|term| !is_scalar || !term.is_per_lane())
        {
            let promises = if rule.conditions.is_empty() { &[] } else { self.promises(term) };
            let conditions: SmallVec<[_; 8]> = promises.iter().map(|(promise, _)| *promise).collect();
            match index.matches_where(term, self.undefined, &conditions, |_| true).first() {
                Some(matched) if matched.promises != 0 => {
                    found.push(promises[matched.promises.trailing_zeros() as usize].1)
                }
                Some(_) => found.extend(&self.places[&term]),
                None => {}
            }
        }
        found.sort_unstable_by_key(|&function| (Reverse(self.functions[function as usize].weight.min(REAL)), function));
        found.dedup();
        found
    }
}

/// At most about `count` of the functions that [`Corpus::matching`] gave: half spread over the weighty ones, and the rest
/// over the others.
pub(super) fn sampled(functions: &[Weighted], matching: &[u32], count: usize) -> Vec<u32> {
    let (weighty, light) =
        matching.split_at(matching.partition_point(|&function| functions[function as usize].weight >= REAL));
    let spread =
        |all: &[u32], count: usize| all.iter().copied().step_by(all.len().div_ceil(count.max(1)).max(1)).collect_vec();
    let first = spread(weighty, count - light.len().min(count / 3));
    let rest = spread(light, count - first.len().min(count));
    [first, rest].concat()
}
