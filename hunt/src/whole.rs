//! Makes a generated case one that needs the checker of whole functions: with control flow, other lanes, atomics or
//! fast-math.

use crate::case::{Case, inreg};
use crate::control::Control;
use fastrand::Rng;
use lanesmith_ir::program::{Detail, Flags, Instruction, Memory, Opcode, Operand, Ordering, Predicate, Update, Value};
use lanesmith_ir::{Builder, Scalar, Text, Type};

/// Some numbers of `DPP_CTRL` that all processors have: a quad permutation, shifts, a rotation and mirrors of a row.
const DPP_CONTROLS: [i128; 7] = [0xb1, 0x101, 0x111, 0x112, 0x121, 0x140, 0x141];

pub fn variant(mut case: Case, random: &mut Rng) -> Case {
    let repeats = [None, Some(false), Some(true)][random.usize(..3)];
    case.control = Control { branches: repeats.is_none() || random.bool(), repeats };
    for _ in 0..random.u32(..3) {
        insert(&mut case, random);
    }
    let flags = [Flags::empty(), Flags::CONTRACT, Flags::CONTRACT | Flags::REASSOC | Flags::NSZ][random.usize(..3)];
    let arithmetic = case
        .instructions_mut()
        .iter_mut()
        .filter(|step| matches!(step.opcode, Opcode::FAdd | Opcode::FSub | Opcode::FMul));
    arithmetic.for_each(|step| step.flags |= flags);
    case.tidied()
}

/// Passes one 32-bit value through other lanes or through memory.
fn insert(case: &mut Case, random: &mut Rng) -> Option<()> {
    let word = Type::int(32);
    let words: Vec<_> = case
        .steps()
        .iter()
        .enumerate()
        .filter(|(_, step)| step.ty == word)
        .filter_map(|(at, step)| Some((at, step.result?)))
        .collect();
    let (at, local) = random.choice(words)?;
    let space = [1, 3][random.usize(..2)];
    let pointer = Type::Scalar(Scalar::Pointer(space));
    let pointer = Operand::new(pointer.clone(), case.add_parameter(pointer, Vec::from_iter(random.bool().then(inreg))));
    let (later, value, number) =
        (case.instructions_mut().split_off(at + 1), Operand::new(word.clone(), Value::Local(local)), |value: i128| {
            Operand::integer(&word, value)
        });
    let mut ir = Builder::resume(std::mem::take(&mut case.procedure));
    let result = match random.u32(..5) {
        0 => ir.overloaded("amdgcn.readfirstlane", &[&value]),
        1 => {
            let (control, fills_zero) =
                (number(random.choice(DPP_CONTROLS)?), Operand::integer(&Type::int(1), random.bool()));
            ir.overloaded(
                "amdgcn.update.dpp",
                &[&number(random.i128(-1..2)), &value, &control, &number(15), &number(15), &fills_zero],
            )
        }
        2 => {
            let (is_negative, wide) = (ir.compare(Predicate::Slt, &value, &number(0)), Type::int(64));
            let mask = ir.intrinsic("amdgcn.ballot", &[&wide], &wide, &[&is_negative]);
            ir.cast(Opcode::Trunc, &mask, &word)
        }
        _ => {
            let update = random.choice([
                Update::Add,
                Update::Sub,
                Update::And,
                Update::Xor,
                Update::UMax,
                Update::Min,
                Update::Xchg,
            ]);
            let ordering = random.choice([Ordering::Monotonic, Ordering::Acquire, Ordering::Release, Ordering::SeqCst]);
            let memory = Memory {
                update,
                ordering,
                scope: random.choice(["workgroup", "agent"]).map(Text::new),
                ..Memory::default()
            };
            ir.push(
                Instruction::new(Opcode::AtomicRmw, word.clone(), vec![pointer, value])
                    .with(Detail::Memory(memory.into())),
            )
        }
    };
    case.procedure = ir.procedure;
    let first = case.instructions_mut().len();
    case.instructions_mut().extend(later);
    case.replace_uses(first, local, &result.value);
    Some(())
}
