//! Reads a `define` with all its blocks, or a `declare`.

use super::attributes::split_at_convention;
use super::cursor::{Parsed, Reader, Scope, trimmed};
use super::lexer::{Kind, Token};
use crate::limits::{MAX_INSTRUCTIONS, MAX_TOKENS};
use crate::name::Name;
use crate::problem::{Place, Problem, ProblemKind, Unread};
use crate::program::{
    Attribute, Block, BlockId, Detail, Instruction, Linkage, Opcode, Operand, Parameter, Procedure, Value,
};
use crate::types::Type;
use rustc_hash::FxHashMap;

const QUALIFIERS: [&str; 7] =
    ["dso_local", "dso_preemptable", "default", "hidden", "protected", "dllimport", "dllexport"];

pub(super) fn too_long(place: Place) -> Problem {
    place.unsupported(format!("a function of more than {MAX_INSTRUCTIONS} instructions or {MAX_TOKENS} tokens"))
}

impl Reader<'_> {
    /// Whether the next token starts a top-level item, or ends the file.
    pub fn starts_item(&self) -> bool {
        let token = self.peek();
        self.at_end()
            || ["target", "source_filename", "module", "uselistorder", "uselistorder_bb", "^"]
                .iter()
                .any(|word| token.is(word))
            || token.is("$")
            || token.kind != Kind::Text && self.peek_second().is("=")
    }

    pub fn procedure(&mut self) -> Parsed<Procedure> {
        let (keyword, mut procedure) = (self.next(), Procedure::default());
        (self.scope, procedure.place) = (Scope::default(), keyword.place);
        while self.peek().kind == Kind::Metadata {
            procedure.attachments.push(self.attachment()?);
        }
        self.signature(&mut procedure)?;
        if keyword.is("declare") {
            let is_attribute = |reader: &Self| matches!(reader.peek().kind, Kind::Word | Kind::Text | Kind::Hash);
            procedure.attributes = self.attributes_while(|reader| is_attribute(reader) && !reader.starts_item())?;
        } else {
            while !self.eat("{") {
                match self.peek().kind {
                    _ if self.at_end() => return Err(self.expected("`{`")),
                    Kind::Metadata => procedure.attachments.push(self.attachment()?),
                    _ => procedure.attributes.push(self.attribute()?),
                }
            }
            self.scope.is_in_body = true;
            let blocks = self.blocks(procedure.place);
            self.scope.is_in_body = false;
            procedure.blocks = blocks?;
            self.resolve_labels(&mut procedure);
        }
        procedure.locals = trimmed(std::mem::take(&mut self.scope.locals));
        procedure.attributes = trimmed(procedure.attributes);
        Ok(procedure)
    }

    fn signature(&mut self, procedure: &mut Procedure) -> Parsed<()> {
        procedure.linkage = self.eat_word(Linkage::named);
        let mut words = self.value_attributes()?;
        let is_qualifier = |word: &&Attribute| word.keyword().is_some_and(|word| QUALIFIERS.contains(&word));
        match split_at_convention(&mut words) {
            Some((before, convention)) => (procedure.qualifiers, procedure.convention) = (before, Some(convention)),
            None => procedure.qualifiers = words.drain(..words.iter().take_while(is_qualifier).count()).collect(),
        }
        (procedure.result_attributes, procedure.result) = (trimmed(words), self.ty()?);
        procedure.name = self.expect_kind(Kind::Global, "the function's name")?.name();
        self.expect("(")?;
        let parameters = self.list(")", |reader| {
            procedure.is_variadic |= reader.eat("...");
            (!procedure.is_variadic).then(|| reader.parameter()).transpose()
        })?;
        procedure.parameters = trimmed(parameters.into_iter().flatten().collect());
        Ok(())
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let (place, ty, attributes) = (self.place(), self.ty()?, self.value_attributes()?);
        let written = self.eat_kind(Kind::Local);
        let name = self.scope.name_or_number(written);
        Ok(Parameter { local: self.scope.local(name), ty, attributes, place })
    }

    /// Reads the blocks and the closing brace.
    fn blocks(&mut self, start: Place) -> Parsed<Vec<Block>> {
        let (mut blocks, mut count) = (Vec::<Block>::with_capacity(1), 0);
        loop {
            let (place, label) = (self.place(), self.eat_kind(Kind::Label));
            let (name, mut instructions) = (self.scope.name_or_number(label), Vec::<Instruction>::new());
            // An unread statement may be a terminator, and a use-list order stands after the last one.
            let ends_block = |reader: &Self, last: &Instruction| match last.opcode {
                Opcode::Unread => reader.peek().is("}") || reader.peek().kind == Kind::Label,
                opcode => opcode.is_terminator() && !reader.peek().is("uselistorder"),
            };
            while !instructions.last().is_some_and(|last| ends_block(self, last)) {
                if self.at_end() || self.peek().is("}") || self.peek().kind == Kind::Label {
                    let earlier = blocks.iter().flat_map(|block| &block.instructions).chain(&instructions);
                    return Err(first_invalid(earlier).unwrap_or_else(|| self.expected("an instruction")));
                }
                let instruction = self.statement();
                count += usize::from(instruction.opcode != Opcode::DebugRecord);
                if count > MAX_INSTRUCTIONS + 1 {
                    return Err(too_long(start));
                }
                instructions.push(instruction);
            }
            blocks.push(Block { name, has_label: label.is_some(), place, instructions: trimmed(instructions) });
            if self.eat("}") {
                return Ok(blocks);
            } else if self.at_end() {
                return Err(self.expected("`}`"));
            }
        }
    }

    /// Reads an instruction with the name of its result. One that cannot be read is kept as it is written.
    fn statement(&mut self) -> Instruction {
        let mut written = None;
        self.scope.doubtful_type = None;
        if self.peek().kind == Kind::Local && self.peek_second().is("=") {
            written = Some(self.next());
            self.next();
        }
        let mut instruction = self.attempt(Self::instruction).unwrap_or_else(|problem| self.unread(written, problem));
        if written.is_some() || instruction.ty != Type::Void {
            let name = self.scope.name_or_number(written);
            instruction.result = Some(self.scope.local(name));
        }
        instruction
    }

    /// Takes the rest of the line, and further lines while a bracket is open.
    fn unread(&mut self, result: Option<Token>, mut problem: Problem) -> Instruction {
        let (place, mut operands) = (self.place(), Vec::new());
        if result.is_none() && self.peek().kind == Kind::Local {
            let second = self.peek_second();
            problem = second.place.invalid(format!("expected `=`, found `{}`", second.text));
        } else if let (ProblemKind::Invalid, Some((place, name))) = (problem.kind, &self.scope.doubtful_type) {
            // The likely mistake is an operand without its type, as in `add %a, %b`.
            problem = place.invalid(format!("expected a type, found %{}", name.bare()));
        }
        let text = self.verbatim(|reader| {
            let (mut depth, mut is_first) = (0, true);
            let ends = |reader: &Self, is_first: bool| reader.starts_line() && !is_first || reader.peek().is("}");
            while !reader.at_end() && (depth > 0 || !ends(reader, is_first)) {
                let token = reader.next();
                (depth, is_first) = (depth + token.nesting(), false);
                if token.kind == Kind::Local {
                    let value = Value::Local(reader.scope.local(token.name()));
                    operands.push(Operand { ty: Type::Void, value, place: token.place });
                }
            }
        });
        let detail = Detail::Unread(Box::new(Unread { text: text.into(), problem }));
        Instruction { place, ..Instruction::of(Opcode::Unread, operands).with(detail) }
    }

    /// Replaces each provisional id of a label with the index of its block.
    fn resolve_labels(&mut self, procedure: &mut Procedure) {
        let has_unread = procedure.instructions().any(|instruction| instruction.opcode == Opcode::Unread);
        if self.scope.labels.is_empty() && !has_unread {
            return;
        }
        let named = procedure.blocks.iter().zip(0..).map(|(block, index)| (block.name.clone(), BlockId(index)));
        let indices: FxHashMap<Name, BlockId> = named.collect();
        let index_of = |name: &Name| {
            indices.get(name).copied().unwrap_or_else(|| {
                procedure.blocks.push(Block { name: name.clone(), ..Block::default() });
                BlockId(procedure.blocks.len() as u32 - 1)
            })
        };
        let resolved: Vec<_> = self.scope.labels.iter().map(index_of).collect();
        let mut is_defined = vec![false; self.scope.locals.len()];
        let results = procedure.instructions().filter_map(|instruction| instruction.result);
        results
            .chain(procedure.parameters.iter().map(|parameter| parameter.local))
            .for_each(|local| is_defined[local.index()] = true);
        for instruction in procedure.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            if let Detail::Call(call) = &mut instruction.detail {
                call.targets.iter_mut().for_each(|target| *target = resolved[target.index()]);
            }
            let is_unread = instruction.opcode == Opcode::Unread;
            instruction.operands.retain_mut(|operand| match operand.value {
                Value::Block(label) => {
                    operand.value = Value::Block(resolved[label.index()]);
                    true
                }
                // In an unread statement, a name after `%` may also be a block or a type.
                Value::Local(local) if is_unread && !is_defined[local.index()] => {
                    let block = indices.get(&self.scope.locals[local.index()]);
                    block.inspect(|&&block| operand.value = Value::Block(block)).is_some()
                }
                _ => true,
            });
        }
    }
}

/// A statement with a missing bracket swallows the lines after it, so its problem is the better one to report.
fn first_invalid<'i>(mut instructions: impl Iterator<Item = &'i Instruction>) -> Option<Problem> {
    instructions.find_map(|instruction| match &instruction.detail {
        Detail::Unread(unread) if unread.problem.kind == ProblemKind::Invalid => Some(unread.problem.clone()),
        _ => None,
    })
}
