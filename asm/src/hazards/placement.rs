//! Instructions that are right only in some places, and that no padding mends.

use lanesmith_isa::{Fault, Features, HintKind, Line, Register, Statement, Target, Traits, Unit};

/// The first line that stands where it must not, and why. `allocated` counts the vector registers that a kernel's
/// descriptor asks for.
pub fn first_misplaced(program: &[Line], allocated: u16, target: &Target) -> Option<Fault> {
    let named = program.iter().flat_map(|line| line.statement.registers()).filter(|register| register.is_vector());
    let end = named.map(|register| register.index + u16::from(register.count)).fold(allocated, u16::max);
    program.iter().enumerate().find_map(|(index, Line { number, statement })| {
        let reason = match statement {
            Statement::Hint(hint) => misplaced_hint(hint.kind, &program[..index], &program[index + 1..], target),
            _ if overwrites_source(statement, target) => {
                Some("the destination is written before an overlapping source is read")
            }
            _ => shift_amount_at_block_end(statement, target)
                .filter(|amount| amount.index + 1 == end)
                .map(|_| "gfx90a misreads the amount of a 64-bit shift from the last register of the allocation"),
        };
        Some(Fault::wrong(*number, reason?))
    })
}

fn shift_amount_at_block_end(statement: &Statement, target: &Target) -> Option<Register> {
    let shift = statement.instructions().first().filter(|first| first.form.opcode.row.is(Traits::NARROW_BUS))?;
    shift.sources[0].register().filter(|&amount| target.misreads_shift_amount(amount))
}

fn misplaced_hint(kind: HintKind, earlier: &[Line], later: &[Line], target: &Target) -> Option<&'static str> {
    match kind {
        HintKind::CodeEnd => Some("`s_code_end` is an illegal instruction, and is reached"),
        HintKind::Prefetch if target.is_gfx10_1() => Some("`s_inst_prefetch` hangs gfx10.1"),
        HintKind::ReleaseVectors if later.first().is_some_and(|next| next.statement != Statement::End) => {
            Some("the vector registers are given up before the wave ends")
        }
        HintKind::ReleaseVectors if !earlier.last().is_some_and(|last| matches!(last.statement, Statement::Nop(_))) => {
            Some("a hardware hazard needs `s_nop 0` before the vector registers are given up")
        }
        HintKind::Clause(length) => broken_clause(length.into(), later, target),
        _ => None,
    }
}

/// A hard clause holds instructions of one kind, and no-ops. The source is LLVM's `SIInsertHardClauses.cpp`.
fn broken_clause(length: usize, later: &[Line], target: &Target) -> Option<&'static str> {
    if length > if target.has(Features::GFX10) { 63 } else { 32 } {
        return Some("the clause is longer than the processor allows");
    }
    // A vector ALU instruction has no unit.
    let kind = |line: &Line| match line.statement.access().map(|access| access.unit) {
        Some(Unit::Buffer | Unit::Scratch) => Some(Some(Unit::Global)),
        Some(unit) => Some(Some(unit)),
        None => line.statement.instructions().first().filter(|first| first.is_vector()).map(|_| None),
    };
    let is_internal = |line: &&Line| match &line.statement {
        Statement::Wait(wait) => wait.is_for_alu(),
        other => matches!(other, Statement::Nop(_) | Statement::Hint(_)),
    };
    let mut kinds = later.iter().take(length).filter(|line| !is_internal(line)).map(kind);
    let first = kinds.next().flatten();
    (first.is_none() || kinds.any(|kind| kind != first))
        .then_some("the clause holds instructions that cannot share one")
}

/// Whether a destination is written before an overlapping source is read. The sliding sums of differences do that on
/// every processor, and the 64-bit multiply-adds on gfx11.0.
fn overwrites_source(statement: &Statement, target: &Target) -> bool {
    statement.instructions().iter().any(|instruction| {
        let row = &instruction.form.opcode.row;
        let multiplies = row.writes.is_some();
        let early = row.is(Traits::EARLY_CLOBBER) && (!multiplies || target.has(Features::TRANSCENDENTAL_HAZARD));
        // llc lets the upper word of the addend overlap where it does not use the upper word of the sum.
        let mut sources = instruction.reads().map(|read| if multiplies { read.word(0) } else { read });
        early && instruction.destination.is_some_and(|written| sources.any(|read| read.overlaps(written)))
    })
}
