//! Expressions over machine words, written as TableGen dags: `(and (srl $a, #n), 0xff)`.
//!
//! `$a` is any value and `#n` any constant. Both are `i32` unless their first use says otherwise,
//! as in `i16:$a`. A number takes the width of its neighbours.

mod aliases;
mod names;
mod read;
mod write;

pub(crate) use names::format_named;
pub(crate) use read::DagReader;
pub(crate) use write::write_number;

use lanesmith_bits::{Bv, Op, Role, Term, Word};

/// A `$value` or `#constant` of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder {
    pub name: String,
    pub width: u32,
    pub is_constant: bool,
}

/// An operation and the width of its result.
pub type Operator = (Op, u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Dag {
    Placeholder(usize),
    Number(Bv),
    /// The undefined upper half of a register that holds a 16-bit value.
    Undefined,
    Node(Operator, Vec<Dag>),
}

impl Dag {
    pub fn width(&self, placeholders: &[Placeholder]) -> u32 {
        match self {
            Dag::Placeholder(index) => placeholders[*index].width,
            Dag::Number(value) => value.width(),
            Dag::Undefined => 16,
            Dag::Node((_, width), _) => *width,
        }
    }

    pub fn operands(&self) -> &[Dag] {
        if let Dag::Node(_, operands) = self { operands } else { &[] }
    }

    pub fn contains(&self, wanted: &impl Fn(&Dag) -> bool) -> bool {
        wanted(self) || self.operands().iter().any(|operand| operand.contains(wanted))
    }

    /// The number of operations in the dag.
    pub fn size(&self) -> usize {
        usize::from(matches!(self, Dag::Node(..))) + self.operands().iter().map(Dag::size).sum::<usize>()
    }

    /// Evaluates the dag, with zero for each undefined upper half.
    pub fn value(&self, bindings: &[Bv]) -> Bv {
        match self {
            Dag::Placeholder(index) => bindings[*index],
            Dag::Number(value) => *value,
            Dag::Undefined => Bv::new(16, 0),
            Dag::Node((op, width), operands) => {
                let values: smallvec::SmallVec<[_; 3]> =
                    operands.iter().map(|operand| operand.value(bindings)).collect();
                Bv::apply(*op, *width, &values)
            }
        }
    }

    /// The dag with each subtree replaced for which `replace` gives another, outermost first.
    pub fn replacing(&self, replace: &mut impl FnMut(&Dag) -> Option<Dag>) -> Dag {
        replace(self).unwrap_or_else(|| match self {
            Dag::Node(operator, operands) => {
                Dag::Node(*operator, operands.iter().map(|operand| operand.replacing(replace)).collect())
            }
            leaf => leaf.clone(),
        })
    }

    /// Builds the term, with `undefined` for each undefined upper half.
    pub fn term<'p>(&self, bindings: &[Term<'p>], undefined: Term<'p>) -> Term<'p> {
        self.term_with(bindings, undefined, &mut |(op, width), operands| Term::apply(op, width, operands))
    }

    /// As [`term`](Self::term), with `apply` building each operation.
    pub fn term_with<'p>(
        &self,
        bindings: &[Term<'p>],
        undefined: Term<'p>,
        apply: &mut impl FnMut(Operator, &[Term<'p>]) -> Term<'p>,
    ) -> Term<'p> {
        match self {
            Dag::Placeholder(index) => bindings[*index],
            Dag::Number(value) => undefined.constant(value.width(), value.bits()),
            Dag::Undefined => undefined,
            Dag::Node(operator, operands) => {
                let operands: smallvec::SmallVec<[_; 3]> =
                    operands.iter().map(|operand| operand.term_with(bindings, undefined, apply)).collect();
                apply(*operator, &operands)
            }
        }
    }

    /// A term of the word graph as a tree, cut at `leaves`; `None` if the tree has more than `room` nodes.
    pub fn of_term<'p>(term: Term<'p>, leaves: &[Term<'p>], room: &mut u32) -> Option<Dag> {
        *room = room.checked_sub(1)?;
        Some(match (leaves.iter().position(|&leaf| leaf == term), term.value()) {
            (Some(index), _) => Dag::Placeholder(index),
            (_, Some(value)) => Dag::Number(value),
            _ if term.has_role(Role::UndefinedContents) => Dag::Undefined,
            _ if term.variable().is_some() => return None,
            _ => Dag::Node(
                (term.op(), term.width()),
                term.operands()
                    .into_iter()
                    .map(|operand| Self::of_term(operand, leaves, room))
                    .collect::<Option<_>>()?,
            ),
        })
    }
}
