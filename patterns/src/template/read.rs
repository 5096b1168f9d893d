//! Parses the result lines of a rule.

use super::{PARTS, RESTS, Template, View};
use crate::dag::DagReader;
use crate::error::{ParseError, Parsed};
use crate::scanner::{Scanner, number};
use crate::{Step, Value};
use lanesmith_isa::{Destination, Form, Modifiers, Opcode, Part, Rest, Traits, suggestion};

fn part(name: &str) -> Option<Part> {
    PARTS.iter().position(|known| *known == name).map(|index| Part::ALL[index])
}

pub(crate) fn opcode_named(name: &str) -> Parsed<&'static Opcode> {
    let opcode = Opcode::named(name).ok_or_else(|| {
        let suggestion = suggestion(name, Opcode::all().iter().map(|opcode| opcode.name.as_str()));
        ParseError::UnknownOpcode { name: name.into(), suggestion }
    })?;
    if opcode.row.is(Traits::CROSS_LANE) { Err(ParseError::CrossLane(name.into())) } else { Ok(opcode) }
}

/// The words of a value, and its width.
type Words = ([Value; 2], u32);

struct Reader<'r> {
    dags: &'r mut DagReader,
    template: Template,
    results: Vec<(String, Words)>,
}

impl Template {
    /// Reads the result lines for a source pattern of `width` bits. An error comes with the index of its line.
    pub fn read(lines: &[String], dags: &mut DagReader, width: u32) -> Result<Self, (usize, ParseError)> {
        let mut reader = Reader { dags, template: Template::default(), results: Vec::new() };
        for (index, line) in lines.iter().enumerate() {
            reader.line(&mut Scanner::new(line), width, lines.len() == 1).map_err(|error| (index, error))?;
        }
        let named = |name: &str| {
            reader
                .named(name)
                .map(|([low, high], width)| ([low, high].into_iter().take(width.div_ceil(32) as usize), width))
        };
        let outputs: Option<Vec<_>> = match (named("r"), named("lo"), named("hi")) {
            (Some((words, defined)), ..) if defined == width || defined == 32 && (2..32).contains(&width) => {
                Some(words.collect())
            }
            (None, Some((low, 32)), Some((high, 32))) if width == 64 => Some(low.chain(high).collect()),
            _ => None,
        };
        reader.template.sequence.outputs =
            outputs.ok_or((lines.len().saturating_sub(1), ParseError::NoResult(width)))?;
        Ok(reader.template)
    }
}

impl Reader<'_> {
    fn named(&self, name: &str) -> Option<Words> {
        self.results.iter().find(|(defined, _)| defined == name).map(|(_, words)| *words)
    }

    fn line(&mut self, scanner: &mut Scanner, width: u32, is_only_line: bool) -> Parsed<()> {
        let mut names = Vec::new();
        while names.is_empty() || scanner.eat(",") {
            let (_, name) = (scanner.expect("$")?, scanner.word()?);
            if self.named(name).is_some() || self.dags.placeholders.iter().any(|placeholder| placeholder.name == name) {
                return Err(ParseError::Redefined(name.into()));
            }
            names.push(name.to_owned());
        }
        scanner.expect("=")?;
        let defined = if scanner.sees("v_") || scanner.sees("s_") {
            self.instruction(scanner)?
        } else {
            let (words, view) = self.operand(scanner, if names[0] == "r" { width } else { 32 })?;
            if view.packed || view.modifiers != Modifiers::default() {
                let fits = is_only_line && (words.1 == width || width.max(words.1) <= 32 && width.min(words.1) >= 8);
                self.template.view = Some(view).filter(|_| fits);
                self.template.view.ok_or(ParseError::ModifiersWithoutInstruction)?;
                vec![(words.0, width)]
            } else {
                vec![words]
            }
        };
        if names.len() > defined.len() {
            return Err(ParseError::TooManyNames { results: defined.len() });
        }
        self.results.extend(names.into_iter().zip(defined));
        scanner.finish()
    }

    fn instruction(&mut self, scanner: &mut Scanner) -> Parsed<Vec<Words>> {
        let name = scanner.word()?;
        let opcode = opcode_named(name)?;
        let row = &opcode.row;
        let form = Form {
            opcode,
            sources: Default::default(),
            destination: Destination::default(),
            clamp: false,
            scale: 0,
            table: 0,
        };
        let mut step = Step::new(form, &[]);
        for (index, ty) in row.sources.iter().enumerate() {
            if index > 0 {
                scanner
                    .expect(",")
                    .map_err(|_| ParseError::TooFewSources { opcode: name.into(), count: row.sources.len() })?;
            }
            let ((words, width), view) = self.operand(scanner, ty.width().max(32))?;
            step.on_masks |= index == 0 && width == 1 && row.is(Traits::BITWISE);
            if step.on_masks != (width == 1) || !step.on_masks && width.div_ceil(32) != ty.registers().into() {
                return Err(ParseError::WrongSourceWidth { opcode: name.into(), index, width });
            }
            (step.sources[index], step.form.sources[index]) = (words, view.modifiers);
        }
        if row.reads.is_some() {
            let (_, (([flag, _], width), _)) = (scanner.expect(",")?, self.operand(scanner, 1)?);
            step.flag = Some(flag).filter(|_| width == 1).ok_or_else(|| ParseError::FlagNotI1(name.into()))?;
        }
        let is_explicit = self.modifiers(scanner, &mut step)?;
        let index = self.template.sequence.steps.len() as u32;
        self.template.sequence.steps.push(step);
        self.template.explicit_destinations.push(is_explicit);
        let width = if step.on_masks { 1 } else { 32 * u32::from(step.result_words()) };
        let value = row.result.map(|_| {
            ([Value::Word(index, 0), if width == 64 { Value::Word(index, 1) } else { Value::Undefined }], width)
        });
        Ok(value
            .into_iter()
            .chain(row.writes.filter(|_| !step.on_masks).map(|_| ([Value::Flag(index), Value::Undefined], 1)))
            .collect())
    }

    /// Reads the modifiers after the operands, and says whether they give a destination.
    fn modifiers(&mut self, scanner: &mut Scanner, step: &mut Step) -> Parsed<bool> {
        let mut is_explicit = false;
        while !scanner.at_end() {
            let (key, _) = (scanner.word()?, scanner.eat(":"));
            let invalid = || ParseError::InvalidModifier(key.into());
            let destination = &mut step.form.destination;
            is_explicit |= matches!(key, "dst" | "unused" | "preserve");
            match key {
                "clamp" => step.form.clamp = true,
                "omod" => {
                    step.form.scale =
                        number(scanner.word()?).filter(|power| (-1..=2).contains(power)).ok_or_else(invalid)? as i8
                }
                "table" => {
                    step.form.table =
                        number(scanner.word()?).and_then(|table| table.try_into().ok()).ok_or_else(invalid)?
                }
                "dst" => destination.part = part(scanner.word()?).ok_or_else(invalid)?,
                "unused" => {
                    destination.rest = scanner
                        .word()
                        .ok()
                        .and_then(|word| RESTS.iter().find(|(name, _)| *name == word))
                        .ok_or_else(invalid)?
                        .1
                }
                "preserve" => {
                    destination.rest = Rest::Keep;
                    if !scanner.eat("undef") {
                        let (([old, _], width), _) = self.operand(scanner, 32)?;
                        step.old = Some(old).filter(|_| (2..=32).contains(&width)).ok_or_else(invalid)?;
                    }
                }
                _ => return Err(invalid()),
            }
        }
        let Destination { part, rest } = step.form.destination;
        let is_half = step.form.opcode.row.result.is_some_and(|ty| ty.width() == 16);
        if is_explicit && part == Part::Whole && (is_half || rest != Rest::Zero) {
            return Err(ParseError::NoDestinationPart);
        }
        Ok(is_explicit)
    }

    fn operand(&mut self, scanner: &mut Scanner, width: u32) -> Parsed<(Words, View)> {
        let mut ahead = *scanner;
        let earlier = ahead.eat("$").then(|| ahead.word().ok()).flatten().and_then(|name| self.named(name));
        let (mut words, mut width) = if let Some(words) = earlier {
            *scanner = ahead;
            words
        } else if scanner.eat("[") {
            let low = self.unmodified_word(scanner)?;
            scanner.expect(",")?;
            let high = if scanner.eat("undef") { Value::Undefined } else { self.unmodified_word(scanner)? };
            scanner.expect("]")?;
            ([low, high], 64)
        } else {
            let dag = self.dags.read(scanner, width)?;
            let (width, operands) = (dag.width(&self.dags.placeholders), &mut self.template.operands);
            let index = operands
                .iter()
                .position(|known| *known == dag)
                .unwrap_or_else(|| (operands.len(), operands.push(dag)).0) as u32;
            ([Value::Input(2 * index), if width > 32 { Value::Input(2 * index + 1) } else { Value::Undefined }], width)
        };
        let mut view = View { modifiers: Modifiers::default(), packed: false };
        while scanner.eat(".") {
            match scanner.word()? {
                name @ ("lo" | "hi") if width == 64 => {
                    (words, width) = ([words[usize::from(name == "hi")], Value::Undefined], 32)
                }
                "sext" => view.modifiers.sext = true,
                "abs" => view.modifiers.abs = true,
                "neg" => view.modifiers.neg = true,
                "neg_hi" => view.modifiers.neg_high = true,
                "hi_from_lo" => view.modifiers.high_from_low = true,
                "packed" => view.packed = true,
                name => {
                    view.modifiers.part = part(name).ok_or_else(|| ParseError::UnknownSourceModifier(name.into()))?
                }
            }
        }
        Ok(((words, width), view))
    }

    fn unmodified_word(&mut self, scanner: &mut Scanner) -> Parsed<Value> {
        match self.operand(scanner, 32)? {
            (([value, _], 2..=32), view) if view.modifiers == Modifiers::default() => Ok(value),
            _ => Err(ParseError::InvalidPair),
        }
    }
}
