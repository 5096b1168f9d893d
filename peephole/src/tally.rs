//! The static costs of a function.

use crate::outcome::Tally;
use lanesmith_equivalence::{Function, Outline};
use lanesmith_isa::{Action, Class, Cost, Register, Statement};

/// The cost of an instruction that is not modelled.
pub const OPAQUE_COST: Cost = Cost { instructions: 1, cycles: 1, bytes: 8 };

/// Whether it runs on the scalar or the vector ALU, or pads a hazard.
fn is_alu_work(statement: &Statement) -> bool {
    match (statement, statement.action()) {
        (_, Some(Action::Barrier { .. } | Action::Trap(_) | Action::Halt(_))) => false,
        (_, Some(action)) => matches!(action.class(), Class::Scalar | Class::Vector),
        _ => statement.access().is_none(),
    }
}

impl Tally {
    pub(crate) fn of(function: &Function) -> Self {
        let (graph, mut tally) = (&function.graph, Self::default());
        let mut is_in_loop = vec![false; graph.blocks.len()];
        let loops = Outline::of(function).map(|outline| outline.loops).unwrap_or_default();
        loops.iter().flat_map(|cycle| &cycle.blocks).for_each(|block| is_in_loop[block.0] = true);
        for (node, is_in_loop) in graph
            .blocks
            .iter()
            .zip(is_in_loop)
            .flat_map(|(block, is)| graph.nodes_of(block).iter().map(move |node| (node, is)))
        {
            let Some(statement) = node.statement() else {
                tally.cost = tally.cost + OPAQUE_COST;
                continue;
            };
            let cost = statement.cost(&function.context.target);
            let alu = if is_alu_work(statement) { cost } else { Cost::default() };
            (tally.cost, tally.alu) = (tally.cost + cost, tally.alu + alu);
            tally.alu_in_loops = tally.alu_in_loops + if is_in_loop { alu } else { Cost::default() };
            for register in statement.registers().filter(|register| !register.is_accumulator()) {
                let end = register.index + u16::from(register.count);
                match register.is_vector() {
                    true => tally.vgprs = tally.vgprs.max(end),
                    false if end <= Register::VCC.index => tally.sgprs = tally.sgprs.max(end),
                    false => {}
                }
            }
        }
        tally
    }
}
