//! One line of a listing, with its text as it stands.

use super::comments::without_line_comment;
use super::directive::Directive;
use super::error::SyntaxError;
use super::operands::first_word;
use super::{opaque, read, symbol, symbolic};
use crate::{Expression, ExpressionError, Flow, Opaque, Statement, Target};
use std::fmt;
use std::ops::Range;

/// A line as it was read or made. It prints back byte for byte, with its line ending.
#[derive(Clone, Debug)]
pub struct SourceLine {
    text: String,
    /// The bytes between the label and the comment.
    code: Range<usize>,
    pub label: Option<String>,
    pub item: Item,
    /// Whether a macro, a condition or an included file may change what the line means.
    pub is_conditional: bool,
}

/// The content of a line after any label.
#[derive(Clone, Debug)]
pub enum Item {
    Empty,
    Statement(Statement),
    /// An instruction that is not modelled, and the reason.
    Opaque(Box<Opaque>, SyntaxError),
    Directive(Directive),
    /// A line of YAML inside a block of metadata.
    Metadata,
}

impl SourceLine {
    /// Reads a line apart from its file. `number` goes into errors.
    pub fn read(text: &str, number: u32, target: &Target) -> Self {
        let bare = text.trim_end();
        if bare.ends_with("file format elf64-amdgpu") || bare.trim_start().starts_with("Disassembly of section ") {
            return Self::verbatim(text, Item::Empty);
        }
        let (label, rest) = symbol::split_label(bare);
        let rest = rest.trim_start();
        let code = without_line_comment(rest, false);
        let as_opaque =
            |error| Item::Opaque(Box::new(opaque::describe(code, target)), SyntaxError { line: number, ..error });
        let item = match code.chars().next() {
            // The assembler ends the line there, and any comment with it.
            _ if bare.contains('\r') => Item::Opaque(
                Box::new(Opaque::UNKNOWN),
                SyntaxError::unsupported(number, "a carriage return inside a line, which may hide code"),
            ),
            None | Some('#') => Item::Empty,
            Some(first) => match Directive::read_assignment(code) {
                Some(assignment) => Item::Directive(assignment),
                None if first == '.' => Item::Directive(Directive::read(code)),
                None => read::statement(code, target)
                    .or_else(|error| symbolic::read(code, target).ok_or(error))
                    .map_or_else(as_opaque, Item::Statement),
            },
        };
        let start = bare.len() - rest.len();
        Self { code: start..start + code.len(), label, ..Self::verbatim(text, item) }
    }

    pub(super) fn verbatim(text: impl Into<String>, item: Item) -> Self {
        Self { text: text.into(), code: 0..0, label: None, item, is_conditional: false }
    }

    /// A line inside a block of metadata. The assembler takes its own comments out of the YAML.
    pub(super) fn read_metadata(text: &str) -> Self {
        Self { code: 0..without_line_comment(text, true).len(), ..Self::verbatim(text, Item::Metadata) }
    }

    /// Puts back the block comments that were blanked for reading.
    pub(super) fn spelled_as(mut self, text: &str) -> Self {
        if self.text != text {
            self.text = text.into();
        }
        self
    }

    fn indented(code: String, item: Item) -> Self {
        Self { code: 1..1 + code.len(), ..Self::verbatim(format!("\t{code}\n"), item) }
    }

    pub fn blank() -> Self {
        Self::verbatim("\n", Item::Empty)
    }

    pub fn of_comment(comment: &str) -> Self {
        Self::verbatim(format!("; {}\n", comment.replace(['\n', '\r'], " ")), Item::Empty)
    }

    pub fn of_label(name: &str) -> Self {
        let text = format!("{}:\n", symbol::spelled(name));
        Self { code: text.len()..text.len(), label: Some(name.into()), ..Self::verbatim(text, Item::Empty) }
    }

    pub fn of_statement(statement: &Statement, target: &Target) -> Self {
        Self::indented(statement.print(target), Item::Statement(statement.clone()))
    }

    /// A line of YAML, without its line ending.
    pub fn of_metadata(yaml: &str) -> Self {
        Self::verbatim(format!("{yaml}\n"), Item::Metadata)
    }

    /// The instruction or directive, without label and comment.
    pub fn code(&self) -> &str {
        &self.text[self.code.clone()]
    }

    pub(super) fn code_span(&self) -> Range<usize> {
        self.code.clone()
    }

    pub(super) fn first_word(&self) -> &str {
        first_word(self.code()).0
    }

    /// The text after the comment sign.
    pub fn comment(&self) -> &str {
        self.text[self.code.end..].trim().trim_start_matches([';', '/']).trim_start()
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self.item, Item::Statement(_) | Item::Opaque(..))
    }

    /// Whether it has the label that LLVM puts after each function.
    pub fn ends_compiled_function(&self) -> bool {
        self.label.as_ref().is_some_and(|label| label.starts_with(".Lfunc_end"))
    }

    pub fn flow(&self) -> &Flow {
        match &self.item {
            Item::Statement(Statement::Wave(wave)) => &wave.flow,
            Item::Opaque(opaque, _) => &opaque.flow,
            _ => &Flow::Next,
        }
    }

    /// The label or offset that a branch or `s_call` names.
    pub fn destination(&self) -> Option<Result<Expression, ExpressionError>> {
        let (mnemonic, operands) = first_word(self.code());
        let is_named = match self.flow() {
            Flow::Jump(label) | Flow::Branch(label) => !label.is_empty(),
            Flow::Call => mnemonic.to_ascii_lowercase().starts_with("s_call"),
            _ => false,
        };
        let after_register = || Expression::read(symbol::leading_name(operands).1);
        is_named.then(|| Expression::read(operands).or_else(|error| after_register().or(Err(error))))
    }

    pub fn directive(&self) -> Option<&Directive> {
        if let Item::Directive(directive) = &self.item { Some(directive) } else { None }
    }
}

impl From<Directive> for SourceLine {
    fn from(directive: Directive) -> Self {
        Self::indented(directive.to_string(), Item::Directive(directive))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}
