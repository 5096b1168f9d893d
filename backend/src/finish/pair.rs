//! Shorter encodings that depend on the registers: accumulating forms, and VOPD pairs.

use lanesmith_isa::{Encoding, Features, Form, Instruction, Operand, Statement, Target, op};

/// The most instructions that one is hoisted over to reach its VOPD partner.
const MAX_PASSED: usize = 4;

/// Turns a fused multiply-add whose destination is its addend into the shorter `v_fmac`.
pub(super) fn shortened(instruction: Instruction, target: &Target) -> Instruction {
    let opcode = match instruction.form.opcode.id {
        op::v_fma_f32 => op::v_fmac_f32.opcode(),
        op::v_fma_f64 => op::v_fmac_f64.opcode(),
        _ => return instruction,
    };
    if instruction.destination.map(Operand::Register) != Some(instruction.sources[2]) || !opcode.exists_on(target) {
        return instruction;
    }
    let mut short = Instruction { form: Form { opcode, ..instruction.form }, ..instruction.clone() };
    if !short.sources[1].is_vector() {
        short.sources.swap(0, 1);
        short.form.sources.swap(0, 1);
    }
    short.encoded(target).ok().filter(|short| short.encoding == Encoding::Short).unwrap_or(instruction)
}

pub(super) fn paired(statements: Vec<Statement>, target: &Target) -> Vec<Statement> {
    if !target.has(Features::GFX11_UP) || target.wave_size() != 32 {
        return statements;
    }
    let mut paired: Vec<Statement> = Vec::with_capacity(statements.len());
    for statement in statements {
        let partner = if let Statement::Alu(late) = &statement { partner(&paired, late, target) } else { None };
        match partner {
            Some((position, pair)) => paired[position] = Statement::Dual(Box::new(pair)),
            None => paired.push(statement),
        }
    }
    paired
}

fn partner(earlier: &[Statement], late: &Instruction, target: &Target) -> Option<(usize, [Instruction; 2])> {
    if late.encoding != Encoding::Short || !late.is_vector() {
        return None;
    }
    for (position, statement) in earlier.iter().enumerate().rev().take(MAX_PASSED + 1) {
        let issued = statement.instructions();
        if issued.is_empty() || issued.iter().any(|early| feeds(early, late) || writes_over(early, late)) {
            return None;
        }
        if let [early] = issued {
            let orders = [(early, late), (late, early)].into_iter();
            let mut pairs = orders.flat_map(|(x, y)| {
                [Some(y.clone()), commuted(y, target)].into_iter().flatten().map(|y| [x.clone(), y])
            });
            if let Some(pair) = pairs.find(|[x, y]| is_safe_pair(x, y, target)) {
                return Some((position, pair));
            }
        }
        if issued.iter().any(|early| feeds(late, early)) {
            return None;
        }
    }
    None
}

fn commuted(instruction: &Instruction, target: &Target) -> Option<Instruction> {
    let mut other = instruction.clone();
    other.form.opcode = instruction
        .form
        .opcode
        .swapped()
        .filter(|_| instruction.sources.len() > 1 && instruction.sources[0].is_vector())?;
    other.sources.swap(0, 1);
    other.check(target).is_ok().then_some(other)
}

fn feeds(first: &Instruction, second: &Instruction) -> bool {
    first.writes().any(|written| second.reads().any(|read| read.overlaps(written)))
}

fn writes_over(first: &Instruction, second: &Instruction) -> bool {
    first.writes().any(|written| second.writes().any(|rewritten| rewritten.overlaps(written)))
}

/// On gfx11, sources of equal parity can miss an interlock, and LLVM avoids X writing a source of Y.
fn is_safe_pair(x: &Instruction, y: &Instruction, target: &Target) -> bool {
    let vectors = x.sources.iter().zip(&y.sources).filter(|(a, b)| a.is_vector() && b.is_vector());
    let same_parity =
        vectors.filter_map(|(a, b)| a.register().zip(b.register())).any(|(a, b)| a.index % 2 == b.index % 2);
    !(same_parity && target.has(Features::GFX11)) && x.pairs_with(y, target).is_ok() && !feeds(x, y)
}
