//! Reads instructions whose operands are symbols or expressions.

use super::error::Parsed;
use super::operands::{first_word, register};
use super::symbol::is_name_character;
use super::{opaque, read};
use crate::{Expression, Flow, Operand, Relocation, Statement, Symbolic, Target};
use std::ops::Range;

/// A constant that is a literal in an operand of any type.
const PLACEHOLDER: i64 = 0x1234;

/// An instruction's text, with the operands that are expressions and not plain numbers.
#[derive(Clone, Debug)]
pub struct Template<'t> {
    code: &'t str,
    operands: Vec<(Range<usize>, Expression)>,
}

impl<'t> Template<'t> {
    /// `is_symbol` tells a symbol from a keyword such as `off`. An operand with a relocation needs no such test.
    pub fn of(code: &'t str, is_symbol: impl Fn(&str) -> bool) -> Option<Self> {
        let (mut operands, mut rest) = (Vec::new(), first_word(code).1);
        while !rest.is_empty() {
            let start = code.trim_end().len() - rest.len();
            let forced = rest.strip_prefix("lit").filter(|inner| inner.starts_with('('));
            let Ok((mut expression, after)) = Expression::read_start(forced.unwrap_or(rest)) else { break };
            let written = rest[..rest.len() - after.len()].trim_end();
            let has_symbols = expression.symbols().next().is_some();
            let is_number = !has_symbols && !written.trim_start_matches('-').contains(|c| !is_name_character(c));
            let is_float = !has_symbols && written.contains('.');
            let names_symbols = expression.symbols().all(|name| register(name).is_none() && is_symbol(name));
            if !is_number && !is_float && (expression.relocation.is_some() || names_symbols) {
                // `lit(1)` stays a literal, as a relocation does.
                expression.relocation = expression.relocation.or(forced.map(|_| Relocation::default()));
                operands.push((start..start + written.len(), expression));
            }
            rest = next_operand(after);
        }
        (!operands.is_empty()).then_some(Self { code, operands })
    }

    /// Reads the instruction with the values that `fold` knows. At most one operand may be left for the linker.
    pub fn read(self, target: &Target, mut fold: impl FnMut(&Expression) -> Option<i64>) -> Option<Statement> {
        let (mut text, mut copied, mut open) = (String::new(), 0, Vec::new());
        for (range, expression) in self.operands {
            let value = expression.relocation.is_none().then(|| fold(&expression)).flatten();
            text += &self.code[copied..range.start];
            let start = text.len();
            text += &value.unwrap_or(PLACEHOLDER).to_string();
            open.extend(value.is_none().then_some((start..text.len(), &self.code[range.clone()], expression)));
            copied = range.end;
        }
        text += &self.code[copied..];
        // The operand of a branch is not a literal.
        let statement =
            read::statement(&text, target).ok().filter(|_| opaque::describe(&text, target).flow == Flow::Next)?;
        let Some((placeholder, written, operand)) = open.pop() else { return Some(statement) };
        let text = [&text[..placeholder.start], written, &text[placeholder.end..]].map(str::to_owned);
        (open.is_empty() && !statement.is_idle())
            .then(|| Statement::Symbolic(Box::new(Symbolic { statement, operand, text })))
    }
}

/// The text after the next comma that starts an expression, as one with a bar or a bracket first does not.
fn next_operand(mut rest: &str) -> &str {
    while let Some((_, after)) = rest.split_once(',') {
        rest = after.trim_start();
        if !rest.starts_with(['|', '[']) {
            return rest;
        }
    }
    ""
}

/// An instruction with a relocation or a local label, which cannot be a misspelt register.
pub(super) fn read(code: &str, target: &Target) -> Option<Statement> {
    (code.contains('@') || code.contains(".L")).then_some(())?;
    let template = Template::of(code, |name| name.starts_with(".L"))?;
    template.read(target, |_| None)
}

impl Symbolic {
    /// The statement with this literal in place of the expression.
    pub fn resolved(&self, literal: u32, target: &Target) -> Parsed<Statement> {
        // A small number in the text would be an inline constant, which a 64-bit operand widens in another way.
        if let Statement::Alu(mut instruction) = self.statement.clone() {
            for index in 0..instruction.sources.len() {
                let ty = instruction.form.constant_type(index);
                if ty.width() == 64
                    && instruction.sources[index] == Operand::Constant(ty.expand_literal(PLACEHOLDER as u32))
                {
                    instruction.sources[index] = Operand::Constant(ty.expand_literal(literal));
                    return Ok(Statement::Alu(instruction));
                }
            }
        }
        let [before, _, after] = &self.text;
        read::statement(&format!("{before}{literal:#x}{after}"), target)
    }
}
