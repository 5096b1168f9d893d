//! The normal form of a pattern: the order of its operands, and the numbers and names of its placeholders.

use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, Format, Op, Sampler, Word};
use lanesmith_patterns::{Dag, Placeholder};

/// The limit on the size of a pattern. A pattern is a tree, so it repeats each node that the graph shares.
pub(crate) const MAX_NODES: u32 = 600;

/// The name of the placeholder with this number.
pub(crate) fn letter(index: usize) -> String {
    if index < 8 { char::from(b'a' + index as u8).to_string() } else { format!("x{index}") }
}

/// Whether a constant is one that identities turn on: 0, 1, -1, 1.0, the sign bit, its mask or its position.
pub(crate) fn is_special(value: Bv) -> bool {
    let ones = [Format::F16, Format::F32, Format::F64].map(|format| Bv::new(format.width(), format.power_of_two(0)));
    let edges = [value.signed_min(), value.signed_max(), value.of(i128::from(value.width()) - 1)];
    (-1..=1).contains(&value.signed()) || edges.contains(&value) || ones.contains(&value)
}

pub(crate) fn has_arbitrary_constant(dag: &Dag) -> bool {
    dag.contains(&|part| matches!(part, Dag::Number(value) if !is_special(*value)))
}

/// Whether a pattern has a number that is neither special, nor a run of ones, nor the position of a nibble.
pub(crate) fn has_accidental_constant(dag: &Dag) -> bool {
    let is_run = |bits: u128| ((bits >> bits.trailing_zeros()) + 1).is_power_of_two() && bits > 7;
    let is_accidental = |value: Bv| {
        !is_special(value) && !is_run(value.bits()) && (!value.bits().is_multiple_of(4) || value.bits() > 64)
    };
    dag.contains(&|part| matches!(part, Dag::Number(value) if is_accidental(*value)))
}

/// Whether samples show that a pattern's value depends on each of its placeholders.
pub(crate) fn reads_all(source: &Dag, placeholders: &[Placeholder]) -> bool {
    const TRIES: usize = 400;
    let mut sampler = Sampler::new(1);
    let mut tells = |index: usize| {
        let mut draw = |placeholder: &Placeholder| Bv::new(placeholder.width, sampler.value(placeholder.width));
        let mut point = placeholders.iter().map(&mut draw).collect_vec();
        let before = source.value(&point);
        point[index] = draw(&placeholders[index]);
        source.value(&point) != before
    };
    (0..placeholders.len()).all(|index| (0..TRIES).any(|_| tells(index)))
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

/// An instruction ignores the upper bits of a shift amount, but a pattern matches only the amount without them.
pub(crate) fn with_plain_amounts(dag: &Dag) -> Dag {
    let Dag::Node(operator, operands) = dag else { return dag.clone() };
    let mut operands = operands.iter().map(with_plain_amounts).collect_vec();
    if let (Op::Binary(Binary::Shl | Binary::Lshr | Binary::Ashr), [_, Dag::Number(amount)]) =
        (operator.0, &mut operands[..])
    {
        *amount = *amount & amount.of(i128::from(operator.1) - 1);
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
