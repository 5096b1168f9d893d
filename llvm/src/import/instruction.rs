//! One instruction of a result, from its operands by their names.

use super::dags::constant;
use super::registers::{Emitter, Half, Held};
use super::unsupported::Unsupported;
use crate::pseudo::{self, ABS_OR_NEG_HI, NEG, OP_SEL_0, OP_SEL_1, SEXT};
use lanesmith_isa::{Destination, Encoding, Family, Flag, Form, Modifiers, Opcode, Part, Rest, Target, Traits};
use lanesmith_patterns::{Step, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// The values of an SDWA instruction's `_sel` operands.
const PARTS: [Part; 7] =
    [Part::Byte(0), Part::Byte(1), Part::Byte(2), Part::Byte(3), Part::Half(0), Part::Half(1), Part::Whole];

/// The operands that repeat the source modifiers for the assembler. Code generation ignores them.
const REPEATS: [&str; 4] = ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"];

/// The opcode that a pseudo instruction becomes on one of `Target::representatives`.
pub fn opcode_of(name: &str, target: &Target) -> Option<&'static Opcode> {
    static BY_NAME: LazyLock<FxHashMap<(&str, String), &Opcode>> = LazyLock::new(|| {
        let of_target = |target: Target| {
            let is_usable = move |opcode: &&Opcode| {
                opcode.exists_on(&target) && !opcode.row.is(Traits::CROSS_LANE | Traits::SMALL_FLOATS)
            };
            let entry = move |opcode| ((target.name(), pseudo::operation(&pseudo::stem(opcode, &target))), opcode);
            Opcode::all().iter().filter(is_usable).map(entry)
        };
        Target::representatives().into_iter().flat_map(of_target).collect()
    });
    BY_NAME.get(&(target.name(), pseudo::operation(name))).copied()
}

pub struct Instruction<'i> {
    pub name: &'i str,
    pub opcode: &'static Opcode,
    /// Each is removed as it is read, so that one that is left over is known not to be understood.
    pub operands: BTreeMap<&'i str, Held>,
    /// The SCC or VCC that the source binds.
    pub implicit: Option<Held>,
}

impl Instruction<'_> {
    fn unknown(&self, operand: &str) -> Unsupported {
        Unsupported::Operand { instruction: self.name.into(), operand: operand.into() }
    }

    /// The value of an operand that is a field of the instruction word.
    fn field(&mut self, name: &str) -> Result<Option<u32>, Unsupported> {
        match self.operands.remove(name) {
            Some(Held::Immediate(dag)) => {
                constant(&dag).map(|value| Some(value.bits() as u32)).ok_or_else(|| self.unknown(name))
            }
            Some(_) => Err(self.unknown(name)),
            None => Ok(None),
        }
    }

    fn choice<T: Copy>(&mut self, name: &str, values: &[T]) -> Result<Option<T>, Unsupported> {
        self.field(name)?.map(|index| values.get(index as usize).copied().ok_or_else(|| self.unknown(name))).transpose()
    }

    fn read_modifiers(&mut self, form: &mut Form, index: usize) -> Result<(), Unsupported> {
        let (row, name) = (&self.opcode.row, format!("src{index}_modifiers"));
        let Some(bits) = self.field(&name)? else { return Ok(()) };
        let has = |bit: u32| bits & bit != 0;
        let (neg, abs, ty) = (has(NEG), has(ABS_OR_NEG_HI), row.sources[index]);
        let part = if has(OP_SEL_0) { Part::Half(1) } else { Part::Whole };
        form.sources[index] = match () {
            _ if bits >= 2 * SEXT || self.name.contains("_t16") && has(OP_SEL_0 | OP_SEL_1) => {
                return Err(self.unknown(&name));
            }
            _ if row.is(Traits::MIXED) => {
                let part = if has(OP_SEL_1) { Part::Half(has(OP_SEL_0).into()) } else { Part::Whole };
                Modifiers { neg, abs, ..Modifiers::part(part) }
            }
            _ if row.is(Traits::SIGNEDNESS) && index < 2 => {
                form.table |= u8::from(neg) << index;
                Modifiers { neg_high: abs, ..Modifiers::part(part) }
            }
            _ if row.family == Family::Vop3p => Modifiers {
                neg,
                neg_high: abs,
                high_from_low: ty.is_packed() && !has(OP_SEL_1),
                ..Modifiers::part(part)
            },
            _ => {
                if index == 0 && has(OP_SEL_1) {
                    form.destination = Destination { part: Part::Half(1), rest: Rest::Keep };
                }
                Modifiers { neg, abs, sext: has(SEXT), ..Modifiers::part(part) }
            }
        };
        Ok(())
    }

    fn form(&mut self, target: &Target) -> Result<Form, Unsupported> {
        let mut form = Form::plain(self.opcode, target);
        for index in 0..self.opcode.row.sources.len() {
            self.read_modifiers(&mut form, index)?;
            if let Some(part) = self.choice(&format!("src{index}_sel"), &PARTS)? {
                form.sources[index].part = part;
            }
        }
        let (part, rest) =
            (self.choice("dst_sel", &PARTS)?, self.choice("dst_unused", &[Rest::Zero, Rest::Sign, Rest::Keep])?);
        if let Some(part) = part.filter(|part| *part != Part::Whole) {
            form.destination = Destination { part, rest: rest.unwrap_or(Rest::Keep) };
        }
        form.clamp = self.field("clamp")?.is_some_and(|clamp| clamp != 0);
        form.scale = self.choice("omod", &[0, 1, 2, -1])?.unwrap_or(0);
        form.table |= self.field("bitop3")?.unwrap_or(0) as u8;
        REPEATS.iter().try_for_each(|name| self.field(name).map(drop))?;
        match form.fits(Encoding::Long, target) {
            Err(cause) if !form.is_encodable(target) => {
                Err(Unsupported::Unencodable { instruction: self.name.into(), cause: cause.to_string() })
            }
            _ => Ok(form),
        }
    }

    fn source(&mut self, index: usize) -> Result<Held, Unsupported> {
        let name = format!("src{index}");
        self.operands.remove(name.as_str()).ok_or_else(|| self.unknown(&name))
    }

    /// Appends the instruction, and gives its first result.
    pub fn emit(mut self, emitter: &mut Emitter) -> Result<Held, Unsupported> {
        let (row, mut step) = (&self.opcode.row, Step::new(self.form(emitter.target)?, &[]));
        let sources = (0..row.sources.len()).map(|index| self.source(index)).collect::<Result<Vec<_>, _>>()?;
        step.on_masks =
            row.is_scalar() && row.is(Traits::BITWISE) && sources.iter().any(|held| matches!(held, Held::Condition(_)));
        if step.on_masks && row.sources[0].registers() != emitter.target.mask_registers() {
            return Err(Unsupported::LaneMask);
        }
        for (index, (held, ty)) in sources.iter().zip(row.sources).enumerate() {
            let halves = emitter.halves(held, 2 * u32::from(ty.registers()))?;
            let is_narrow = ty.width() == 16 && step.form.sources[index].part == Part::Whole;
            step.sources[index] = match () {
                _ if step.on_masks => [emitter.condition(held)?, Value::Undefined],
                _ if ty.registers() == 2 => emitter.pair(&halves)?,
                _ if is_narrow => [emitter.low_half(&halves[0])?, Value::Undefined],
                _ => [emitter.word(&halves)?, Value::Undefined],
            };
        }
        if let Some(flag) = row.reads {
            let explicit = (flag == Flag::Mask).then(|| self.source(row.sources.len()).ok()).flatten();
            step.flag =
                emitter.condition(&explicit.or(self.implicit.take()).ok_or_else(|| self.unknown("its carry"))?)?;
        }
        if let Some(old) = self.operands.remove("vdst_in").filter(|_| step.form.keeps_destination()) {
            let halves = emitter.halves(&old, 2)?;
            if halves.iter().any(|half| *half != Half::Undefined) {
                step.old = emitter.word(&halves)?;
            }
        }
        if let Some(name) = self.operands.keys().next() {
            return Err(self.unknown(name));
        }
        let index = emitter.sequence.steps.len() as u32;
        emitter.sequence.push(step);
        let halves = (0..step.result_words())
            .flat_map(|word| [false, true].map(|high| Half::Written(Value::Word(index, word), high)));
        Ok(match row.result {
            None => Held::Condition(Value::Flag(index)),
            Some(_) if step.on_masks => Held::Condition(Value::Word(index, 0)),
            Some(ty) if ty.width() == 16 && self.name.contains("_t16") => Held::Register(halves.take(1).collect()),
            Some(_) => Held::Register(halves.collect()),
        })
    }
}
