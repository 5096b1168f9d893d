//! Small changes to a given function.

use crate::case::{self, Case, inreg};
use crate::generator::{Generator, boundary, is_buildable};
use crate::idioms::IDIOMS;
use fastrand::Rng;
use lanesmith_ir::program::{Detail, Flags, Opcode, Predicate, Value};
use lanesmith_ir::{Builder, Name};

/// Opcodes that can stand for each other.
const OPCODES: [&[Opcode]; 6] = {
    use Opcode::*;
    [
        &[And, Or, Xor, Add, Sub, Mul],
        &[Shl, LShr, AShr],
        &[UDiv, SDiv, URem, SRem],
        &[ZExt, SExt],
        &[FAdd, FSub, FMul],
        &[SiToFp, UiToFp],
    ]
};

const PREDICATES: [&[Predicate]; 1] = {
    use Predicate::*;
    [&[Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge]]
};

/// The first parts of the names of intrinsics that can stand for each other.
const INTRINSICS: [&[&str]; 5] = [
    &["smin", "smax", "umin", "umax"],
    &["uadd", "usub", "sadd", "ssub"],
    &["ctlz", "cttz"],
    &["fshl", "fshr"],
    &["bswap", "bitreverse", "ctpop"],
];

/// Changes the step with this index, or gives `None` if the change does not apply to it.
type Change = fn(&mut Case, usize, &mut Rng) -> Option<()>;

/// A copy with one to three changes. A change that gives no valid function is replaced with another.
pub fn variant(original: &Case, random: &mut Rng) -> Case {
    const TRIES: usize = 40;
    const CHANGES: [Change; 6] = [constant, constant, operation, operand, bank, insertion];
    let (mut case, mut wanted) = (original.clone(), random.usize(1..=3));
    for _ in 0..TRIES {
        if wanted == 0 || case.steps().is_empty() {
            break;
        }
        let (mut changed, step) = (case.clone(), random.usize(..case.steps().len()));
        let changed = CHANGES[random.usize(..CHANGES.len())](&mut changed, step, random).map(|()| changed.tidied());
        if let Some(changed) = changed.filter(Case::is_valid) {
            (case, wanted) = (changed, wanted - 1);
        }
    }
    case
}

fn constant(case: &mut Case, step: usize, random: &mut Rng) -> Option<()> {
    let (value, width) = random.choice(case::constants(&mut case.instructions_mut()[step]))?;
    let Value::Integer(old) = *value else { return None };
    let new = match random.u32(..4) {
        0 => boundary(random, width),
        1 => old.wrapping_add(random.choice([-8, 8])?),
        2 => old.wrapping_add(random.choice([-1, 1])?),
        _ => random.choice([old << 1, old >> 1, old << 8, old >> 8, !old])?,
    };
    *value = Value::integer(width, new);
    Some(())
}

/// Any member of the family that `old` is in.
fn relative<T: Copy + PartialEq>(families: &[&[T]], old: T, random: &mut Rng) -> Option<T> {
    random.choice(*families.iter().find(|family| family.contains(&old))?).copied()
}

fn operation(case: &mut Case, step: usize, random: &mut Rng) -> Option<()> {
    let instruction = &mut case.instructions_mut()[step];
    instruction.flags -= Flags::FREEDOMS;
    match &mut instruction.detail {
        Detail::Predicate(predicate) => *predicate = relative(&PREDICATES, *predicate, random)?,
        Detail::Call(call) => {
            let (first, rest) = call.intrinsic()?.split_once('.')?;
            let name = format!("llvm.{}.{rest}", relative(&INTRINSICS, first, random)?);
            call.callee.value = Value::Global(Name::new(&name));
        }
        _ => instruction.opcode = relative(&OPCODES, instruction.opcode, random)?,
    }
    Some(())
}

fn operand(case: &mut Case, step: usize, random: &mut Rng) -> Option<()> {
    let defined_before =
        case.procedure.parameters.len() + case.steps()[..step].iter().flat_map(|step| step.result).count();
    let earlier: Vec<_> = case::values(&case.procedure).take(defined_before).collect();
    let operands = case.instructions_mut()[step].operands.iter_mut();
    let old = random.choice(operands.filter(|operand| operand.local().is_some()).collect::<Vec<_>>())?;
    let others = earlier.into_iter().filter(|value| value.ty == old.ty && value != old);
    *old = random.choice(others.collect::<Vec<_>>())?;
    Some(())
}

/// Makes a uniform parameter divergent, or a divergent one uniform.
fn bank(case: &mut Case, _: usize, random: &mut Rng) -> Option<()> {
    let is_kernel = case::is_kernel(&case.procedure);
    let attributes = &mut random.choice(&mut case.procedure.parameters).filter(|_| !is_kernel)?.attributes;
    match attributes.iter().position(|attribute| *attribute == inreg()) {
        Some(position) => _ = attributes.remove(position),
        None => attributes.push(inreg()),
    }
    Some(())
}

/// Puts a new idiom between a value and its users from this step on.
fn insertion(case: &mut Case, step: usize, random: &mut Rng) -> Option<()> {
    let old = case.steps()[step].operands.iter().find(|operand| operand.local().is_some())?.clone();
    is_buildable(&old.ty).then_some(())?;
    let (later, known) = (case.instructions_mut().split_off(step), case.procedure.parameters.len());
    let mut generator = Generator::new(random, &IDIOMS, Builder::resume(std::mem::take(&mut case.procedure)), 1);
    let new = generator.computed(&old.ty);
    case.procedure = generator.ir.procedure;
    if let Some(leaf) = case.procedure.parameters[known..].iter().find(|parameter| parameter.ty == old.ty) {
        case.replace_uses(step, leaf.local, &old.value);
    }
    let first = case.instructions_mut().len();
    case.instructions_mut().extend(later);
    case.replace_uses(first, old.local()?, &new.value);
    Some(())
}
