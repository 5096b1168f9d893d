//! The result side of a pattern: a recipe's instructions as a tree.

use super::prelude::Prelude;
use super::source::Source;
use crate::Expressed;
use crate::example::Example;
use crate::recipe::Recipe;
use crate::spelling::{Slot, Spelling, selected, spelling};
use itertools::Itertools;
use lanesmith_isa::{Encoding, Features, Flag, Form, Opcode, Part, Traits, Ty};
use lanesmith_patterns::{Step, Value};

/// A tree repeats whatever is shared.
const MOST_CHARACTERS: usize = 20_000;

struct Writer<'w, 'a> {
    example: &'w Example,
    recipe: &'w Recipe,
    source: &'w mut Source<'a>,
    prelude: &'w mut Prelude,
}

pub fn write(example: &Example, recipe: &Recipe, source: &mut Source, prelude: &mut Prelude) -> Expressed<String> {
    let mut writer = Writer { example, recipe, source, prelude };
    let text = match *recipe.sequence.outputs.as_slice() {
        [word] if writer.has_half_registers() && writer.source.gives_half() => writer.half(word, Part::Whole)?,
        [word] => writer.register(word)?,
        [low, high] => writer.pair([low, high])?,
        _ => return Err("its result is wider than two registers".into()),
    };
    // The root takes its type from the source.
    Ok(match ["(i16 ", "(i32 ", "(i64 "].iter().find_map(|cast| text.strip_prefix(cast)) {
        Some(inner) => inner[..inner.len() - 1].into(),
        None if text.starts_with('(') => text,
        None => format!("(COPY {text})"),
    })
}

impl Writer<'_, '_> {
    /// Whether the DAG's 16-bit values live in halves of registers.
    fn has_half_registers(&self) -> bool {
        self.example.target.has(Features::TRUE16) && !self.example.is_scalar
    }

    /// The half that a step writes, if its result is a half register.
    fn written_half(&self, step: u32) -> Option<Part> {
        let form = &self.recipe.sequence.steps[step as usize].form;
        let names_halves = selected(form, &self.example.target).is_ok_and(|own| own.names_halves);
        (names_halves && form.opcode.row.result?.width() == 16).then_some(form.destination.part)
    }

    /// A half of a word, as a half register.
    fn half(&mut self, value: Value, part: Part) -> Expressed<String> {
        let index = u8::from(part == Part::Half(1));
        let parameter =
            if let Value::Input(word) = value { self.recipe.words.get(word as usize).map(|own| own.0) } else { None };
        match (value, parameter.filter(|own| self.source.is_half(*own))) {
            (_, Some(parameter)) if index == 0 => self.source.parameter(parameter),
            (_, Some(_)) | (Value::Undefined, _) => Ok("(i16 (IMPLICIT_DEF))".into()),
            (Value::Word(step, _), _) if self.written_half(step) == Some(Part::Half(index)) => self.step(step as usize),
            (Value::Word(step, _), _) if self.written_half(step).is_some() => {
                self.half(self.recipe.sequence.steps[step as usize].old, part)
            }
            _ => Ok(format!(
                "(i16 (EXTRACT_SUBREG {}, {}))",
                self.register(value)?,
                ["lo16", "hi16"][usize::from(index)]
            )),
        }
    }

    fn joined(&mut self, value: Value) -> Expressed<String> {
        let (low, high) = (self.half(value, Part::Half(0))?, self.half(value, Part::Half(1))?);
        Ok(format!("(i32 (REG_SEQUENCE VGPR_32, {low}, lo16, {high}, hi16))"))
    }

    /// A constant or a transform, and whether it is an inline constant.
    fn immediate(&mut self, value: Value) -> Expressed<Option<(String, bool)>> {
        let bits = match value {
            Value::Constant(bits) => bits,
            Value::Input(index) if index as usize >= self.recipe.words.len() => {
                let number = index as usize - self.recipe.words.len();
                let dag = &self.recipe.immediates[number];
                match self.source.transform(number, dag)? {
                    Some(text) => return Ok(Some((text, false))),
                    None => self.example.value_of(dag).bits() as u32,
                }
            }
            _ => return Ok(None),
        };
        let is_inline = (-16..=64).contains(&(bits as i32));
        Ok(Some((if is_inline { format!("(i32 {})", bits as i32) } else { format!("(i32 {bits:#x})") }, is_inline)))
    }

    fn moved(&mut self, immediate: &str, is_scalar: bool) -> Expressed<String> {
        let opcode = Opcode::named(if is_scalar { "s_mov_b32" } else { "v_mov_b32" }).ok_or("an opcode is missing")?;
        let (form, target) = (Form::plain(opcode, &self.example.target), &self.example.target);
        let own = spelling(&form, Encoding::Short, target)?;
        self.prelude.instruction(&own, &Step::new(form, &[]));
        Ok(format!("(i32 ({} {immediate}))", own.name))
    }

    /// A word in a register of the example's unit.
    fn register(&mut self, value: Value) -> Expressed<String> {
        match self.immediate(value)? {
            Some((text, _)) => self.moved(&text, self.example.is_scalar),
            None => self.word(value),
        }
    }

    fn pair(&mut self, words: [Value; 2]) -> Expressed<String> {
        match words {
            [Value::Word(step, 0), Value::Word(same, 1)] if step == same => self.step(step as usize),
            [Value::Input(low), Value::Input(high)]
                if high == low + 1 && self.recipe.words.get(high as usize).is_some_and(|own| own.1 == 1) =>
            {
                self.source.parameter(self.recipe.words[low as usize].0)
            }
            [low, high] => {
                let class = if self.example.is_scalar { "SReg_64" } else { "VReg_64" };
                Ok(format!(
                    "(i64 (REG_SEQUENCE {class}, {}, sub0, {}, sub1))",
                    self.register(low)?,
                    self.register(high)?
                ))
            }
        }
    }

    fn word(&mut self, value: Value) -> Expressed<String> {
        let part = |whole: String, word: u32| format!("(i32 (EXTRACT_SUBREG {whole}, sub{word}))");
        match value {
            Value::Input(index)
                if self.has_half_registers() && self.source.is_half(self.recipe.words[index as usize].0) =>
            {
                self.joined(value)
            }
            Value::Word(step, _) if self.written_half(step).is_some() => self.joined(value),
            Value::Input(index) => {
                let (placeholder, word) = self.recipe.words[index as usize];
                let whole = self.source.parameter(placeholder)?;
                Ok(if self.example.placeholders[placeholder].width == 64 { part(whole, word) } else { whole })
            }
            Value::Word(step, word) if self.recipe.sequence.steps[step as usize].result_words() == 2 => {
                Ok(part(self.step(step as usize)?, word.into()))
            }
            Value::Word(step, _) => self.step(step as usize),
            Value::Flag(step) if self.recipe.sequence.steps[step as usize].form.opcode.row.result.is_none() => {
                self.step(step as usize)
            }
            Value::Flag(_) => {
                Err("a carry passes between its instructions, and a pattern's result is a tree of single values".into())
            }
            Value::Undefined => Ok("(i32 (IMPLICIT_DEF))".into()),
            Value::Constant(_) | Value::Exec => Err("it has a constant lane mask".into()),
        }
    }

    fn operand(&mut self, step: &Step, index: usize, own: &Spelling) -> Expressed<String> {
        let is_sdwa = own.name.ends_with("_sdwa");
        let (row, words) = (&step.form.opcode.row, step.sources[index]);
        if step.on_masks {
            return self.word(words[0]);
        }
        if step.source_words(index) == 2 {
            return match words {
                [Value::Constant(small @ 0..=64), Value::Constant(0)] if !row.sources[index].is_packed() => {
                    Ok(format!("(i64 {small})"))
                }
                _ => self.pair(words),
            };
        }
        let needs_vector = is_sdwa || row.is(Traits::TIED) && index + 1 == row.sources.len() && !row.is_scalar();
        let is_whole =
            step.form.sources[index] == Default::default() && !matches!(row.sources[index], Ty::Bf16 | Ty::PackedBf16);
        let is_half = own.reads_half(row, index);
        match self.immediate(words[0])? {
            Some((text, true)) if is_half && is_whole && !needs_vector => Ok(text.replacen("i32", "i16", 1)),
            _ if is_half => self.half(words[0], step.form.sources[index].part),
            Some((text, _)) if row.immediate == Some(index) => Ok(text),
            Some((text, true)) if is_whole && !needs_vector && !row.is(Traits::TIED) => Ok(text),
            // SIFoldOperands makes a literal of it where the encoding has room.
            Some((text, _)) => self.moved(&text, !needs_vector),
            None if is_sdwa && matches!(words[0], Value::Input(_)) => {
                Ok(format!("(i32 (COPY_TO_REGCLASS {}, VGPR_32))", self.word(words[0])?))
            }
            None => self.word(words[0]),
        }
    }

    fn step(&mut self, index: usize) -> Expressed<String> {
        let step = &self.recipe.sequence.steps[index];
        let (row, own) = (&step.form.opcode.row, selected(&step.form, &self.example.target)?);
        let is_sdwa = own.name.ends_with("_sdwa");
        if row.reads == Some(Flag::Scc) || row.result.is_none() && row.is_scalar() {
            return Err("SCC passes between its instructions, which a pattern cannot say".into());
        }
        if row.reads.is_some() && !own.slots.contains(&Slot::Mask)
            || is_sdwa && row.result.is_none() && self.example.target.has(Features::GFX8)
        {
            return Err(format!("`{}` has VCC as a hidden operand", own.name));
        }
        let is_half = self.written_half(index as u32).is_some();
        if step.form.keeps_destination()
            && !is_half
            && !own.slots.contains(&Slot::Old)
            && (is_sdwa || step.old != Value::Undefined)
        {
            return Err(format!("`{}` keeps part of its destination, which is no operand of it", own.name));
        }
        let mut operands = Vec::new();
        for slot in &own.slots {
            operands.push(match *slot {
                Slot::Source(index) => self.operand(step, index, &own)?,
                Slot::Mask => self.word(step.flag)?,
                Slot::Old => self.register(step.old)?,
                Slot::Field(name, value) => format!("/*{name}*/ {value}"),
            });
        }
        self.prelude.instruction(&own, step);
        let width = row.result.filter(|_| !step.on_masks).map_or(1, |ty| if is_half { 16 } else { ty.width().max(32) });
        let text = format!("({} {})", own.name, operands.iter().join(", "));
        // A cast cannot name the types of two results.
        let text = if row.result.is_some() && row.writes == Some(Flag::Mask) && !is_sdwa {
            text
        } else {
            format!("(i{width} {text})")
        };
        if text.len() > MOST_CHARACTERS {
            Err("its result shares too much to be written as a tree".into())
        } else {
            Ok(text)
        }
    }
}
