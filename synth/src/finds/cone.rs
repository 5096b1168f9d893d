//! One value of a word graph with all that it is computed from, in a form that is equal wherever it occurs.

use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Graph, Selection};
use lanesmith_bits::{Bv, Level, Op, Pool, Role, Term, Variable, Word, ones};
use lanesmith_ir::Function;
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Placeholder, Record, Rule, write_function};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A pattern is a tree, which repeats what the graph shares.
pub(crate) const MOST_NODES: u32 = 600;

/// What is known of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Facts {
    /// The bits that are known to be clear.
    pub(crate) zeros: u64,
    /// How many of the top bits are copies of the one below.
    pub(crate) copies: u8,
    pub(crate) uniform: bool,
}

impl Facts {
    pub(crate) fn of(term: Term) -> Self {
        Self { zeros: term.known().zeros() as u64, copies: (term.sign_bits() - 1) as u8, uniform: !term.is_per_lane() }
    }

    /// The nearest value of which they hold.
    pub(crate) fn imposed_on<W: Word>(self, value: W) -> W {
        let width = value.width();
        let kept = value.low(width.saturating_sub(self.copies.into()).max(1)).sext(width);
        kept & value.constant(width, !u128::from(self.zeros) & ones(width))
    }

    /// A new variable of which they are known. The pool must be `Folded`.
    pub(crate) fn variable(self, pool: &Pool, width: u32) -> Term<'_> {
        let apart = Pool::new(Level::Folded);
        let free = apart.declare(Variable { name: String::new(), role: Role::Input, per_lane: !self.uniform }, width);
        pool.stand_in("", self.imposed_on(free))
    }

    /// As the conditions of a rule.
    pub(crate) fn conditions(self, name: &str, width: u32) -> Vec<String> {
        let masked = (self.zeros != 0).then(|| format!("(eq (and {name}, {:#x}), 0)", self.zeros));
        let narrow = width.saturating_sub(self.copies.into());
        let is_signed = self.copies > 0 && !Bv::new(width, self.zeros.into()).sign().is_set();
        let extended = is_signed.then(|| format!("(eq (sext:i{width} (trunc:i{narrow} {name})), {name})"));
        masked.into_iter().chain(extended).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cone {
    /// A pattern whose placeholders are registers.
    pub(crate) source: String,
    pub(crate) leaves: Vec<Facts>,
}

/// The name of a value in a pattern.
pub(crate) fn letter(index: usize) -> String {
    if index < 8 { char::from(b'a' + index as u8).to_string() } else { format!("x{index}") }
}

/// The same pattern with commutative operands in an order that does not depend on its placeholders' numbers.
pub(crate) fn sorted(dag: &Dag) -> Dag {
    fn shape(dag: &Dag) -> String {
        match dag {
            Dag::Node(operator, operands) => format!("({operator:?}{})", operands.iter().map(shape).join("")),
            Dag::Placeholder(_) | Dag::Undefined => "*".into(),
            Dag::Number(value) => format!("{value:?}"),
        }
    }
    let Dag::Node(operator, operands) = dag else { return dag.clone() };
    let mut operands = operands.iter().map(sorted).collect_vec();
    if operator.0.is_commutative() {
        operands[..2].sort_by_cached_key(shape);
    }
    Dag::Node(*operator, operands)
}

/// The placeholders in the order in which a reader meets them.
pub(crate) fn appearances(dag: &Dag) -> Vec<usize> {
    match dag {
        Dag::Placeholder(index) => vec![*index],
        _ => dag.operands().iter().flat_map(appearances).unique().collect(),
    }
}

/// With each placeholder numbered by its place in `order`, which must hold them all.
pub(crate) fn renumbered(dag: &Dag, order: &[usize]) -> Dag {
    dag.replacing(&mut |part| order.iter().position(|&index| *part == Dag::Placeholder(index)).map(Dag::Placeholder))
}

/// A value that a function returns, and the result registers that hold it.
pub(crate) struct Root<'w> {
    pub term: Term<'w>,
    pub outputs: Range<usize>,
}

/// The terms with what no pattern can name spelled out: a choice of spellings is its first, and above a byte is zero.
fn nameable<'w>(graph: &Graph<'w>, terms: &[Term<'w>]) -> Vec<Term<'w>> {
    Term::fold(terms, |term, operands| match graph.given_spellings(term).first() {
        _ if !operands.is_empty() => Term::apply(term.op(), term.width(), operands),
        _ if graph.is_undefined(term) && term != graph.undefined => term.of(0),
        Some(&first) if term.variable().is_some() && !graph.inputs.contains(&term) => nameable(graph, &[first])[0],
        _ => term,
    })
}

/// Looks at the word graph of a function and at the values that it computes for its result.
pub(crate) fn with_roots<T>(
    function: &Function,
    target: &Target,
    backend: &Backend,
    look: impl for<'w> FnOnce(&Selection<'w>, &[Root<'w>]) -> T,
) -> Option<T> {
    let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let selection = backend.select(function, &Contract::new(&source, function, target).ok()?, &words).ok()?;
    let (outputs, mut roots, mut next) = (nameable(&selection.graph, &selection.graph.outputs), Vec::new(), 0);
    while let Some(&low) = outputs.get(next) {
        let high = outputs.get(next + 1).filter(|high| high.width() == 32 && low.width() == 32);
        let pair = high.map(|high| high.concat(low)).filter(|pair| !matches!(pair.op(), Op::Concat | Op::Constant));
        let outputs = next..next + 1 + usize::from(pair.is_some());
        next = outputs.end;
        roots.push(Root { term: pair.unwrap_or(low), outputs });
    }
    roots.retain(|root| !root.term.operands().is_empty());
    Some(look(&selection, &roots))
}

impl Cone {
    /// The cone, and for each of its leaves the position among `inputs`.
    pub(crate) fn new(root: Term, inputs: &[Term]) -> Option<(Self, Vec<usize>)> {
        let dag = sorted(&Dag::of_term(root, inputs, &mut { MOST_NODES })?);
        let order = appearances(&dag);
        let register = |index| Placeholder { name: letter(index), width: 32, is_constant: false };
        let source = renumbered(&dag, &order).write(&(0..order.len()).map(register).collect_vec());
        Some((Self { source, leaves: order.iter().map(|&index| Facts::of(inputs[index])).collect() }, order))
    }

    /// Those of a function's results.
    pub fn of_function(function: &Function, target: &Target, backend: &Backend) -> Vec<Self> {
        let cones = with_roots(function, target, backend, |selection, roots| {
            roots.iter().filter_map(|root| Some(Self::new(root.term, &selection.graph.inputs)?.0)).collect()
        });
        cones.unwrap_or_default()
    }

    /// As an LLVM function, which has none of the poison of the function that it came from.
    pub fn function(&self) -> Option<String> {
        let result = vec![format!("$r = {}", self.source)];
        let rule = Rule::new(Record { source: self.source.clone(), result, ..Record::default() }).ok()?;
        let pool = Pool::new(Level::Folded);
        let leaves = self.leaves.iter().map(|facts| facts.variable(&pool, 32)).collect_vec();
        let undefined = pool.variable("", 16, Role::UndefinedContents);
        (leaves.len() == rule.placeholders.len())
            .then(|| write_function(&leaves, rule.source.term(&leaves, undefined)))?
    }
}
