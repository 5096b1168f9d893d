//! Everything that can stand alone as a rule's result: each opcode with the modifiers that the selector does not add by
//! itself, each view, and a bare operand.

use super::samples::Signature;
use crate::rules::opcodes::{forms, is_derivable};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Bv, Word};
use lanesmith_isa::{Destination, FloatUnit, Form, Modifiers, Opcode, Part, Rest, Signals, Target, Traits, Ty, op};
use lanesmith_patterns::View;

/// The result of an instruction that a pattern's value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    /// The low bits of its destination.
    Low,
    High,
    Flag,
}

/// The kind of operand that one place of an instruction takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Integer(u32),
    /// Bits that are only moved, through sign modifiers.
    Signed(u32),
    Float(u32),
    /// A placeholder of this width.
    Exactly(u32),
    /// A placeholder of up to 32 bits.
    Register,
    Selector,
    Condition,
    Mask,
}

pub(super) struct Choice {
    pub form: Option<(Form, FloatUnit)>,
    /// Without a form, how the operand is read, and as what.
    pub view: Option<(View, Ty)>,
    pub on_masks: bool,
    /// The sources, then the flag, then the destination's old content.
    pub slots: Vec<Slot>,
    /// A bit for each target that has it.
    pub targets: u32,
}

impl Choice {
    fn of_form(form: Form, target: &Target, keeps: bool) -> Self {
        let row = &form.opcode.row;
        let slot = |(index, ty): (usize, &Ty)| match () {
            _ if row.is(Traits::MIXED) && form.sources[index].part != Part::Whole => Slot::Float(16),
            _ if row.is(Traits::TRUTH_TABLE | Traits::COPIES) => Slot::Register,
            _ if form.opcode.id == op::v_perm_b32 => {
                if index == 2 {
                    Slot::Selector
                } else {
                    Slot::Register
                }
            }
            _ if ty.is_packed() && ty.width() == 64 => Slot::Float(64),
            _ if ty.is_packed() => Slot::Exactly(ty.width()),
            _ if ty.format().is_some() => Slot::Float(ty.width()),
            _ if row.is(Traits::SIGN_MODIFIERS) => Slot::Signed(ty.width()),
            _ => Slot::Integer(ty.width()),
        };
        let others = row.reads.map(|_| Slot::Condition).into_iter().chain(keeps.then_some(Slot::Register));
        let slots = row.sources.iter().enumerate().map(slot).chain(others).collect();
        Self { form: Some((form, form.opcode.mode(target))), view: None, on_masks: false, slots, targets: 0 }
    }

    fn of_operand(view: Option<(View, Ty)>, slot: Slot) -> Self {
        Self { form: None, view, on_masks: false, slots: vec![slot], targets: u32::MAX }
    }

    /// The value and the flag, from the contents of the registers in the order of the slots.
    pub fn run(&self, mut given: impl Iterator<Item = Bv>, noise: Bv) -> (Bv, Bv) {
        let never = noise.truth(false);
        let Some((form, unit)) = self.form else {
            let raw = given.next().unwrap_or(noise);
            return (self.view.map_or(raw, |(view, ty)| view.modifiers.read(raw, ty, false)), raw.low(1));
        };
        let (row, mut sources) = (&form.opcode.row, [noise.low(32); 3]);
        for (index, source) in sources.iter_mut().enumerate().take(row.sources.len()) {
            *source = given.next().unwrap_or(noise).resize(32 * u32::from(row.sources[index].registers()));
        }
        sources = [0, 1, 2].map(|index| sources[index.min(row.sources.len() - 1)]);
        let flag = row.reads.and_then(|_| given.next()).unwrap_or(never);
        let outputs =
            form.evaluate(Signals { sources, flag, old: given.next().unwrap_or(noise.low(32)), free: noise }, unit);
        (outputs.value, if self.on_masks { outputs.value.low(1) } else { outputs.flag })
    }

    pub fn suits(&self, Signature { leaves, has_floats }: &Signature) -> bool {
        let Some((form, _)) = self.form else { return leaves.len() <= 2 };
        let row = &form.opcode.row;
        let has_room = leaves.len() <= self.slots.len() && (leaves.len() == 3 || !row.is(Traits::TRUTH_TABLE));
        has_room && row.involves_floats() == *has_floats
    }

    /// The results that can hold a value of this width.
    pub fn outputs(&self, width: u32) -> impl Iterator<Item = Output> + use<> {
        let (value, has_flag) = match (self.form, self.view, self.slots[0]) {
            (Some(_), ..) if self.on_masks => (0, true),
            (Some((form, _)), ..) => {
                (form.opcode.row.result.map_or(0, |ty| ty.width().max(32)), form.opcode.row.writes.is_some())
            }
            (_, Some((view, ty)), _) => {
                let is_sign = view.modifiers.part == Part::Whole || view.packed;
                (if ty.width() == width || ty == Ty::I32 && width == 8 && !is_sign { width } else { 0 }, false)
            }
            (.., Slot::Integer(size)) => (if size == width.max(32) { size } else { 0 }, false),
            _ => (0, true),
        };
        let low = (2..=value).contains(&width) && (value < 64 || width >= 32);
        let all =
            [(Output::Low, low), (Output::High, value == 64 && width == 32), (Output::Flag, has_flag && width == 1)];
        all.into_iter().filter(|(_, is_there)| *is_there).map(|(output, _)| output)
    }
}

fn views() -> impl Iterator<Item = Choice> {
    let (both, plain) = ([false, true], Modifiers::default());
    let parts = iproduct!(both, Part::ALL[1..].iter()).map(move |(sext, &part)| Modifiers { part, sext, ..plain });
    let signs = [(false, true), (true, false), (true, true)].map(|(abs, neg)| Modifiers { abs, neg, ..plain });
    let narrow =
        iproduct!(parts.chain(signs), [Ty::I32, Ty::I16]).map(|(modifiers, ty)| (modifiers, ty, Slot::Register));
    let halves = iproduct!([Part::Whole, Part::Half(1)], both).map(move |(part, high_from_low)| Modifiers {
        part,
        high_from_low,
        ..plain
    });
    let negated = iproduct!(both, both).map(move |(neg, neg_high)| Modifiers { neg, neg_high, ..plain });
    let packed = halves.skip(1).chain(negated.skip(1)).map(|modifiers| (modifiers, Ty::PackedF16, Slot::Register));
    let all = narrow.chain(signs.map(|modifiers| (modifiers, Ty::F64, Slot::Exactly(64)))).chain(packed);
    all.map(|(modifiers, ty, slot)| Choice::of_operand(Some((View { modifiers, packed: ty.is_packed() }, ty)), slot))
}

/// The forms of an opcode, each with whether it keeps part of an operand in its destination. Only a move gets another
/// destination, since the selector folds such a move into the instruction before it.
fn variants(opcode: &'static Opcode, target: &Target) -> Vec<(Form, bool)> {
    let (plain, row) = (Form::plain(opcode, target), &opcode.row);
    let is_mixed = |form: &Form| row.is(Traits::MIXED) || form.sources == plain.sources;
    let tables = (1..=u8::MAX)
        .filter(|_| row.is(Traits::TRUTH_TABLE) && row.sources[0].width() == 32)
        .map(|table| Form { table, ..plain });
    let clamped = row.result.and_then(|ty| ty.format()).map(|_| Form { clamp: true, ..plain });
    let forms = forms(opcode, target)
        .into_iter()
        .filter(is_mixed)
        .chain(tables)
        .chain(clamped)
        .map(|form| (form, row.is(Traits::WRITES_HIGH)));
    let written = iproduct!(&Part::ALL[1..], [Rest::Zero, Rest::Sign, Rest::Keep])
        .filter(|_| row.is(Traits::COPIES) && !row.is_scalar());
    forms
        .chain(
            written
                .map(|(&part, rest)| (Form { destination: Destination { part, rest }, ..plain }, rest == Rest::Keep)),
        )
        .collect()
}

pub(super) fn choices(targets: &[Target]) -> Vec<Choice> {
    let bare = [Slot::Integer(32), Slot::Integer(64), Slot::Condition].map(|slot| Choice::of_operand(None, slot));
    let mut all = bare.into_iter().chain(views()).collect_vec();
    let is_indexed = |opcode: &&'static Opcode| {
        let row = &opcode.row;
        let is_repeat = row.immediate.is_some() || row.is(Traits::TIED) && (!row.is_scalar() || row.reads.is_some());
        let has_mirror = opcode.swapped().is_some_and(|other| {
            other.name < opcode.name
                && targets.iter().all(|target| other.exists_on(target) || !opcode.exists_on(target))
        });
        is_derivable(opcode)
            && !is_repeat
            && !has_mirror
            && !row.is(Traits::APPROXIMATE | Traits::SCALAR_RESULT)
            && !row.sources.is_empty()
    };
    for opcode in Opcode::all().iter().filter(is_indexed) {
        let (first, row) = (all.len(), &opcode.row);
        for (number, target) in targets.iter().enumerate().filter(|(_, target)| opcode.exists_on(target)) {
            let usable = variants(opcode, target)
                .into_iter()
                .filter(|(form, _)| form.is_encodable(target) && !form.has_unconfirmed_modifier());
            let mut new = usable.map(|(form, keeps)| Choice::of_form(form, target, keeps)).collect_vec();
            if row.is_scalar()
                && row.is(Traits::BITWISE)
                && row.reads.is_none()
                && row.sources[0].registers() == target.mask_registers()
            {
                let slots = vec![Slot::Mask; row.sources.len()];
                new.push(Choice {
                    on_masks: true,
                    slots,
                    ..Choice::of_form(Form::plain(opcode, target), target, false)
                });
            }
            for choice in new {
                let key = |choice: &Choice| (choice.form.map(|(form, _)| form), choice.slots.clone());
                let position =
                    (first..all.len()).find(|&position| key(&all[position]) == key(&choice)).unwrap_or_else(|| {
                        all.push(choice);
                        all.len() - 1
                    });
                all[position].targets |= 1 << number;
            }
        }
    }
    all
}
