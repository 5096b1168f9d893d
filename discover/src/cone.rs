//! One value of a word graph with all that it is computed from, in a form that is the same wherever the value occurs.

use crate::facts::Facts;
use crate::pattern::{MAX_NODES, appearances, letter, renumbered, sorted};
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Graph, Selection};
use lanesmith_bits::{Level, Op, Pool, Role, Term, Word};
use lanesmith_ir::Function;
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Placeholder, Record, Rule, as_procedure};
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cone {
    /// A pattern whose placeholders are registers.
    pub source: String,
    /// The facts about each of these registers.
    pub leaves: Vec<Facts>,
}

/// A value that a function returns, and the result registers that hold it.
pub(crate) struct Root<'w> {
    pub term: Term<'w>,
    pub outputs: Range<usize>,
}

/// Rewrites what no pattern can name. A value with several spellings becomes its first, and the bits above a byte
/// become zero.
fn nameable<'w>(graph: &Graph<'w>, terms: &[Term<'w>]) -> Vec<Term<'w>> {
    Term::fold(terms, |term, operands| match graph.given_spellings(term).first() {
        _ if !operands.is_empty() => Term::apply(term.op(), term.width(), operands),
        _ if graph.is_undefined(term) && term != graph.undefined => term.of(0),
        Some(&first) if term.variable().is_some() && !graph.inputs.contains(&term) => nameable(graph, &[first])[0],
        _ => term,
    })
}

/// Selects instructions for a function, and shows `look` the selection and the values that the function returns.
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
    /// The cone of `root`, and the position among `inputs` of each of its leaves.
    pub fn new(root: Term, inputs: &[Term]) -> Option<(Self, Vec<usize>)> {
        let dag = sorted(&Dag::of_term(root, inputs, &mut { MAX_NODES })?);
        let order = appearances(&dag);
        let register = |index| Placeholder { name: letter(index), width: 32, is_constant: false };
        let source = renumbered(&dag, &order).write(&(0..order.len()).map(register).collect_vec());
        Some((Self { source, leaves: order.iter().map(|&index| Facts::of(inputs[index])).collect() }, order))
    }

    /// The cones of a function's results.
    pub fn of_function(function: &Function, target: &Target, backend: &Backend) -> Vec<Self> {
        let cones = with_roots(function, target, backend, |selection, roots| {
            roots.iter().filter_map(|root| Some(Self::new(root.term, &selection.graph.inputs)?.0)).collect()
        });
        cones.unwrap_or_default()
    }

    /// The cone as an LLVM function, which has none of the poison of the function that the cone came from.
    pub fn function(&self) -> Option<Function> {
        let result = vec![format!("$r = {}", self.source)];
        let rule = Rule::new(Record { source: self.source.clone(), result, ..Record::default() }).ok()?;
        let pool = Pool::new(Level::Folded);
        let leaves = self.leaves.iter().map(|facts| facts.variable(&pool, 32)).collect_vec();
        let undefined = pool.variable("", 16, Role::UndefinedContents);
        (leaves.len() == rule.placeholders.len()).then_some(())?;
        let root = rule.source.term(&leaves, undefined);
        let mut procedure = as_procedure(&leaves, root)?;
        // Only a shader returns a value in SGPRs, but it has another float mode, and its arguments are not extended.
        let is_plain = |facts: &Facts| *facts == Facts { uniform: true, ..Facts::default() };
        let has_floats = Term::reachable(&[root]).iter().any(|term| matches!(term.op(), Op::Float(..)));
        procedure.convention = (self.leaves.iter().all(is_plain) && !has_floats).then(|| "amdgpu_ps".into());
        Function::of(&procedure).ok()
    }
}
