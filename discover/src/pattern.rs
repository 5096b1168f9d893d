//! The normal form of a pattern: the order of its operands, and the numbers and names of its placeholders.

use itertools::Itertools;
use lanesmith_patterns::Dag;

/// The limit on the size of a pattern. A pattern is a tree, so it repeats each node that the graph shares.
pub(crate) const MAX_NODES: u32 = 600;

/// The name of the placeholder with this number.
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

/// Numbers each placeholder by its place in `order`, which must hold every placeholder.
pub(crate) fn renumbered(dag: &Dag, order: &[usize]) -> Dag {
    dag.replacing(&mut |part| order.iter().position(|&index| *part == Dag::Placeholder(index)).map(Dag::Placeholder))
}
