//! Finds the encodings that take a step. Trying them is slow and few distinct cases occur, so each thread caches the
//! answers.

use lanesmith_isa::{
    Destination, Encoding, Features, Flag, Form, Instruction, Modifiers, Opcode, Operand, Part, Register, Target,
    Traits, Ty,
};
use lanesmith_patterns::{Bank, Step, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;

/// For each source, the bank that it is copied to, if any.
pub(super) type Moves = [Option<Bank>; 3];

/// A legal way to encode a step: the commuted opcode if the first two sources swap, the copies, and the size in bytes.
pub(super) type Variant = (Option<&'static Opcode>, Moves, u32);

type Variants = SmallVec<[Variant; 2]>;

/// A form and 32 more bits, packed so that they hash quickly.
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
            |packed, modifiers @ Modifiers { part: read, sext, abs, neg, high_from_low, neg_high }| {
                if modifiers == Modifiers::default() {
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

/// The bits of a source, if all its words are constants.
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

/// Whether a form has an encoding, and only modifiers whose effect is confirmed.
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
    const MAX_KEPT: usize = 1 << 16;
    // Legality depends only on each source's constant, or on its register file and the first source with the same
    // value.
    let (mut kinds, mut classes) = (u32::from(step.on_masks), [0; 3]);
    for (index, (class, words)) in
        classes.iter_mut().zip(&step.sources).enumerate().take(step.form.opcode.row.sources.len())
    {
        let bits = constant(step, index);
        kinds = kinds << 1 | u32::from(bits.is_some());
        *class = bits.unwrap_or_else(|| {
            let first = step.sources.iter().position(|other| other == words).unwrap_or(index);
            2 * first as u64
                + u64::from(words.iter().any(|&word| word != Value::Undefined && bank_of(word) == Bank::Vector))
        });
    }
    VARIANTS.with_borrow_mut(|known| {
        if known.len() > MAX_KEPT {
            known.clear();
        }
        let key = (target.features(), FormKey::new(&step.form, kinds), classes);
        choose(known.entry(key).or_insert_with(|| legal_variants(*step, bank_of, target)))
    })
}

fn legal_variants(step: Step, bank_of: &dyn Fn(Value) -> Bank, target: &Target) -> SmallVec<[Variant; 2]> {
    let (row, mut found) = (&step.form.opcode.row, SmallVec::<[Variant; 2]>::new());
    let shortest = if step.form.fits(Encoding::Short, target).is_ok() { 4 } else { 8 };
    for (ordered, is_swapped) in
        [Some(step), swapped(&step, target).filter(|_| row.sources.len() > 1)].into_iter().zip([false, true])
    {
        let Some(ordered) = ordered else { continue };
        let choices = |index: usize| -> SmallVec<[Option<Bank>; 3]> {
            let is_movable =
                index < row.sources.len() && ordered.sources[index].iter().all(|&word| bank_of(word) != Bank::Vector);
            let to_scalar =
                is_movable && constant(&ordered, index).is_some_and(|bits| !row.sources[index].is_inline(bits));
            [(true, None), (to_scalar, Some(Bank::Scalar)), (is_movable && !row.is_scalar(), Some(Bank::Vector))]
                .into_iter()
                .filter(|(may, _)| *may)
                .map(|(_, bank)| bank)
                .collect()
        };
        for (a, b, c) in itertools::iproduct!(choices(0), choices(1), choices(2)) {
            let Some(instruction) = trial(&ordered, [a, b, c], bank_of, target) else { continue };
            let variant = (is_swapped.then_some(ordered.form.opcode), [a, b, c], instruction.bytes());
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
