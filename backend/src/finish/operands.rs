//! Makes each step obey the operand rules, by swapping its sources or by moving constants and
//! scalars into registers, which later steps share.

use super::Frame;
use itertools::Itertools;
use lanesmith_isa::{Cost, Encoding, Flag, Form, Instruction, Opcode, Operand, Part, Register, Target, Traits, Ty};
use lanesmith_patterns::{Bank, Sequence, Step, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The bank that each source is moved to, if it is.
type Moves = [Option<Bank>; 3];

/// The constant that a source is, if all its words are.
pub(super) fn constant(step: &Step, index: usize) -> Option<u64> {
    let word = |word: usize| match step.sources[index][word] {
        Value::Constant(bits) => Some(u64::from(bits)),
        other => (other == Value::Undefined).then_some(0),
    };
    let (ty, bits) = (step.form.constant_type(index), word(1)? << 32 | word(0)?);
    let sign_extended = u64::from(bits as i16 as u32);
    Some(match ty {
        Ty::U64 if step.on_masks => bits as i32 as u64,
        _ if ty.width() > 16 || step.form.sources[index].part != Part::Whole => bits,
        _ if ty.is_inline(sign_extended) => sign_extended,
        _ => bits & 0xffff,
    })
}

/// The instruction with stand-in registers, if an encoding takes it.
fn trial(step: &Step, moves: Moves, bank_of: &dyn Fn(Value) -> Bank, target: &Target) -> Option<Instruction> {
    let row = &step.form.opcode.row;
    let register = |bank, index: usize, ty: Ty| {
        if bank == Bank::Vector { Register::vector(2 * index as u16) } else { Register::scalar(2 * index as u16) }
            .spanning(ty.registers())
    };
    let destination = row.result.map(|ty| register(step.bank_of(Value::Word(0, 0)), 3, ty));
    let source = |(index, &ty): (usize, &Ty)| match (moves[index], constant(step, index)) {
        _ if row.is(Traits::TIED) && index + 1 == row.sources.len() => destination.map(Operand::Register),
        (None, Some(bits)) => Some(Operand::Constant(bits)),
        (bank, _) => {
            let any_vector = step.sources[index].iter().any(|&word| bank_of(word) == Bank::Vector);
            let first_use = step.sources.iter().position(|words| *words == step.sources[index])?;
            Some(Operand::Register(register(
                bank.unwrap_or(if any_vector { Bank::Vector } else { Bank::Scalar }),
                first_use,
                ty,
            )))
        }
    };
    let mask = |flag| (flag == Some(Flag::Mask)).then_some(Register::VCC.spanning(target.mask_registers()));
    let sources = row.sources.iter().enumerate().map(source).collect::<Option<_>>()?;
    let (mask_out, mask_in) = (mask(row.writes), mask(row.reads).map(Operand::Register));
    Instruction { form: step.form, encoding: Encoding::Short, destination, sources, mask_out, mask_in }
        .encoded(target)
        .ok()
}

fn swapped(step: &Step, target: &Target) -> Option<Step> {
    let mut swapped = *step;
    swapped.form.opcode = step.form.opcode.swapped().filter(|opcode| opcode.exists_on(target))?;
    swapped.sources.swap(0, 1);
    swapped.form.sources.swap(0, 1);
    Some(swapped)
}

/// A packed constant whose halves are equal is read from the low half, where it may be inline.
fn with_folded_splats(mut step: Step) -> Step {
    for (index, &ty) in step.form.opcode.row.sources.iter().enumerate() {
        let modifiers = &mut step.form.sources[index];
        let may_fold = ty.is_packed()
            && ty.width() == 32
            && step.form.opcode.row.is_lanewise()
            && !step.form.opcode.row.is(Traits::TIED);
        if let (true, Value::Constant(bits)) = (may_fold && *modifiers == Default::default(), step.sources[index][0])
            && bits >> 16 == bits & 0xffff
            && !ty.is_inline(bits.into())
            && let Some(inline) = [bits & 0xffff, bits as i16 as u32].into_iter().find(|&low| ty.is_inline(low.into()))
        {
            (step.sources[index][0], modifiers.high_from_low) = (Value::Constant(inline), true);
        }
    }
    step
}

fn move_cost(value: Value) -> Cost {
    let has_literal = matches!(value, Value::Constant(bits) if !Ty::I32.is_inline(bits.into()));
    Cost { instructions: 1, cycles: 1, bytes: if has_literal { 8 } else { 4 } }
}

/// The cheapest legal variant of a step. `is_moved` says which values are in which bank already.
fn plan(
    step: &Step,
    bank_of: &dyn Fn(Value) -> Bank,
    is_moved: &dyn Fn(Value, Bank) -> bool,
    target: &Target,
) -> Option<(Step, Moves, Cost)> {
    let step = with_folded_splats(*step);
    let (row, cycles) = (&step.form.opcode.row, step.form.opcode.cycles(target));
    let costed = |step: Step, moves: Moves| {
        let own = Cost { instructions: 1, cycles, bytes: trial(&step, moves, bank_of, target)?.bytes() };
        let moved = (0..3).flat_map(|index| {
            moves[index].into_iter().flat_map(move |bank| step.sources[index].map(|word| (word, bank)))
        });
        let new = moved.filter(|&(word, bank)| word != Value::Undefined && !is_moved(word, bank)).unique();
        Some((step, moves, new.fold(own, |cost, (word, _)| cost + move_cost(word))))
    };
    let as_it_is = costed(step, [None; 3]);
    let shortest = if step.form.fits(Encoding::Short, target).is_ok() { 4 } else { 8 };
    if as_it_is.is_some_and(|(.., cost)| cost.bytes == shortest) {
        return as_it_is;
    }
    let mut best = as_it_is;
    for step in [Some(step), swapped(&step, target).filter(|_| row.sources.len() > 1)].into_iter().flatten() {
        let choices = |index: usize| -> SmallVec<[Option<Bank>; 3]> {
            let is_movable =
                index < row.sources.len() && step.sources[index].iter().all(|&word| bank_of(word) != Bank::Vector);
            let to_scalar =
                is_movable && constant(&step, index).is_some_and(|bits| !row.sources[index].is_inline(bits));
            [(true, None), (to_scalar, Some(Bank::Scalar)), (is_movable && !row.is_scalar(), Some(Bank::Vector))]
                .into_iter()
                .filter(|(may, _)| *may)
                .map(|(_, bank)| bank)
                .collect()
        };
        for (a, b, c) in itertools::iproduct!(choices(0), choices(1), choices(2)) {
            let option = costed(step, [a, b, c]);
            let rank = |option: &Option<(Step, Moves, Cost)>| {
                option.map_or((u32::MAX, 0), |(.., cost)| (cost.instructions, cost.bytes))
            };
            best = if rank(&option) < rank(&best) { option } else { best };
        }
    }
    best
}

pub(crate) fn estimate(step: &Step, bank_of: &dyn Fn(Value) -> Bank, target: &Target) -> Option<Cost> {
    plan(step, bank_of, &|_, _| false, target).map(|(.., cost)| cost)
}

pub(super) fn repaired(sequence: &Sequence, frame: &Frame) -> Result<Sequence, String> {
    let (mut repaired, mut places) = (Sequence::default(), Vec::new());
    let mut moved = FxHashMap::<(Value, Bank), Value>::default();
    let renumbered = |value: Value, places: &[usize]| value.step().map_or(value, |step| value.with_step(places[step]));
    for step in &sequence.steps {
        let step = step.map(|value| renumbered(value, &places));
        let planned = plan(
            &step,
            &|value| frame.bank_of(value, &repaired.steps),
            &|value, bank| moved.contains_key(&(value, bank)),
            &frame.target,
        );
        let (mut step, moves, _) =
            planned.ok_or_else(|| format!("no encoding of {} takes its operands", step.form.opcode.name))?;
        for (index, bank) in moves.into_iter().enumerate().filter_map(|(index, bank)| Some((index, bank?))) {
            for word in 0..step.source_words(index) {
                let value = step.sources[index][word];
                step.sources[index][word] =
                    *moved.entry((value, bank)).or_insert_with(|| repaired.push(copy(value, bank, &frame.target)));
            }
        }
        places.push(repaired.steps.len());
        repaired.steps.push(step);
    }
    repaired.outputs = sequence.outputs.iter().map(|&value| renumbered(value, &places)).collect();
    Ok(repaired)
}

/// The step that puts a value into a bank.
pub(super) fn copy(value: Value, bank: Bank, target: &Target) -> Step {
    let short =
        matches!(value, Value::Constant(bits) if i16::try_from(bits as i32).is_ok() && !Ty::I32.is_inline(bits.into()));
    let name = match bank {
        Bank::Vector => "v_mov_b32",
        _ if short => "s_movk_i32",
        _ => "s_mov_b32",
    };
    Step::new(Form::plain(Opcode::named(name).expect("every processor can copy"), target), &[value])
}
