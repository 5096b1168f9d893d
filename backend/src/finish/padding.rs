//! Inserts the no-ops and ALU waits that the hardware's hazards need.

use lanesmith_asm::{Dataflow, Hazards, Node, Operation};
use lanesmith_isa::{Line, Statement};

/// Numbers the statements, with padding before each that needs it.
pub(super) fn padded(statements: impl IntoIterator<Item = Statement>, mut hazards: Hazards) -> Vec<Line> {
    let mut program = Vec::new();
    let mut push = |statement: Statement, hazards: &mut Hazards| {
        let number = program.len() as u32 + 1;
        hazards.advance(Node { line: number, operation: Operation::Modelled(&statement) });
        program.push(Line { number, statement });
    };
    for statement in statements {
        while let Some(padding) = hazards.needed_before(&statement) {
            push(padding, &mut hazards);
        }
        push(statement, &mut hazards);
    }
    program
}
