//! Runs straight-line code on the machine and follows its waits in step.

use crate::graph::Node;
use crate::waits::InFlight;
use lanesmith_isa::{Fault, Features, Line, Machine, Memory, Unit};

/// Runs until the program returns or ends. The memory knows which flat addresses may lie in LDS and which accesses are
/// volatile, so the waits are checked more exactly than [`faults`](crate::faults) can.
pub fn execute<'p>(
    program: &[Line],
    machine: &mut Machine<'p>,
    memory: &mut dyn Memory<'p>,
    in_flight: &mut InFlight,
) -> Result<(), Fault> {
    let replays = machine.target().may_replay() && machine.target().has(Features::GFX8_9);
    // The lines of the vector loads that XNACK would replay together with the next vector access.
    let mut replayed = Vec::new();
    for line in program.iter().take_while(|line| !line.statement.is_exit()) {
        let (node, access) = (Node::from(line), line.statement.access());
        in_flight.check_registers(node)?;
        let vector_access = access.filter(|access| access.unit.is_vector_memory());
        if vector_access.is_none() {
            replayed.clear();
        }
        let mut overtakes = Vec::new();
        if access.is_some_and(|access| access.store && access.unit != Unit::Shared) {
            overtakes.extend(in_flight.scalar_loads().map(|load| (load, false)));
            overtakes.extend(replayed.iter().map(|&load| (load, true)));
        }
        let facts = machine.step(line, memory, &overtakes)?;
        replayed.extend(vector_access.filter(|access| replays && !access.store).map(|_| line.number));
        in_flight.check_issue(node, facts)?;
        in_flight.advance_knowing(node, Some(facts));
    }
    Ok(())
}
