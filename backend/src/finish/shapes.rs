//! Which encodings take a step. Trying them is dear and few shapes occur, so each thread keeps the answers.

use super::operands::constant;
use lanesmith_isa::{
    Destination, Encoding, Features, Flag, Form, Instruction, Modifiers, Opcode, Operand, Part, Register, Target,
    Traits, Ty,
};
use lanesmith_patterns::{Bank, Step, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;

/// The bank that each source is moved to, if it is.
pub(super) type Moves = [Option<Bank>; 3];

/// An opcode for the first two sources in the other order if they swap, the moves, and the bytes.
pub(super) type Variant = (Option<&'static Opcode>, Moves, u32);

type Variants = SmallVec<[Variant; 2]>;

/// A form, and 32 bits more, in few words.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FormKey(usize, u64, u32);

impl FormKey {
    pub fn new(form: &Form, more: u32) -> Self {
        let part = |part| match part {
            Part::Whole => 0,
            Part::Half(half) => 1 + u64::from(half),
            Part::Byte(byte) => 3 + u64::from(byte),
        };
        let Form { opcode, sources, destination: Destination { part: written, rest }, clamp, scale, table } = *form;
        let result = (part(written) << 2 | rest as u64) << 17
            | u64::from(clamp) << 16
            | u64::from(scale as u8) << 8
            | u64::from(table);
        let modifiers = sources.into_iter().fold(
            result,
            |packed, own @ Modifiers { part: read, sext, abs, neg, high_from_low, neg_high }| {
                if own == Modifiers::default() {
                    return packed << 8;
                }
                [sext, abs, neg, high_from_low, neg_high]
                    .into_iter()
                    .fold(packed << 3 | part(read), |packed, bit| packed << 1 | u64::from(bit))
            },
        );
        Self(std::ptr::from_ref(opcode).addr(), modifiers, more)
    }
}

/// A form on a processor, with the constants that it is given.
type Use = (Features, FormKey, [u64; 3]);

thread_local! {
    static VARIANTS: RefCell<FxHashMap<Use, Variants>> = RefCell::default();
    static USABLE: RefCell<FxHashMap<(Features, FormKey), bool>> = RefCell::default();
}

/// Whether it has an encoding, and a known effect.
pub(crate) fn is_usable(form: &Form, target: &Target) -> bool {
    let is_usable = || form.is_encodable(target) && !form.has_unconfirmed_modifier();
    USABLE.with_borrow_mut(|known| *known.entry((target.features(), FormKey::new(form, 0))).or_insert_with(is_usable))
}

/// Calls `choose` on the legal variants of a step.
pub(super) fn with_variants<T>(
    step: &Step,
    bank_of: &dyn Fn(Value) -> Bank,
    target: &Target,
    choose: impl FnOnce(&[Variant]) -> T,
) -> T {
    const MOST_KEPT: usize = 1 << 16;
    // The rules ask of a source only its constant, or its file and the first source that is the same value.
    let (mut kinds, mut classes) = (u32::from(step.on_masks), [0; 3]);
    for (index, (class, words)) in
        classes.iter_mut().zip(&step.sources).enumerate().take(step.form.opcode.row.sources.len())
    {
        let bits = constant(step, index);
        kinds = kinds << 1 | u32::from(bits.is_some());
        *class = bits.unwrap_or_else(|| {
            let first = step.sources.iter().position(|own| own == words).unwrap_or(index);
            2 * first as u64
                + u64::from(words.iter().any(|&word| word != Value::Undefined && bank_of(word) == Bank::Vector))
        });
    }
    VARIANTS.with_borrow_mut(|known| {
        if known.len() > MOST_KEPT {
            known.clear();
        }
        let key = (target.features(), FormKey::new(&step.form, kinds), classes);
        choose(known.entry(key).or_insert_with(|| tried(*step, bank_of, target)))
    })
}

fn tried(step: Step, bank_of: &dyn Fn(Value) -> Bank, target: &Target) -> SmallVec<[Variant; 2]> {
    let (row, mut found) = (&step.form.opcode.row, SmallVec::<[Variant; 2]>::new());
    let shortest = if step.form.fits(Encoding::Short, target).is_ok() { 4 } else { 8 };
    for (own, is_swapped) in
        [Some(step), swapped(&step, target).filter(|_| row.sources.len() > 1)].into_iter().zip([false, true])
    {
        let Some(own) = own else { continue };
        let choices = |index: usize| -> SmallVec<[Option<Bank>; 3]> {
            let is_movable =
                index < row.sources.len() && own.sources[index].iter().all(|&word| bank_of(word) != Bank::Vector);
            let to_scalar = is_movable && constant(&own, index).is_some_and(|bits| !row.sources[index].is_inline(bits));
            [(true, None), (to_scalar, Some(Bank::Scalar)), (is_movable && !row.is_scalar(), Some(Bank::Vector))]
                .into_iter()
                .filter(|(may, _)| *may)
                .map(|(_, bank)| bank)
                .collect()
        };
        for (a, b, c) in itertools::iproduct!(choices(0), choices(1), choices(2)) {
            let Some(instruction) = trial(&own, [a, b, c], bank_of, target) else { continue };
            let variant = (is_swapped.then_some(own.form.opcode), [a, b, c], instruction.bytes());
            if variant.1 == [None; 3] && variant.2 == shortest {
                return SmallVec::from_elem(variant, 1);
            }
            found.push(variant);
        }
    }
    found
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
