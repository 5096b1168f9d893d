//! The lines from one label to the next, as a straight-line program.

use super::directive::{Directive, Effect};
use super::error::SyntaxError;
use super::line::{Item, SourceLine};
use super::read::with_suggestion;
use crate::{Flow, Line, Statement, Target};
use std::ops::Range;

/// The most lines that are read one by one, which bounds the memory of a listing.
pub(super) const MAX_LINES: usize = 4_000_000;
/// The most statements that a function may have.
const MAX_STATEMENTS: usize = 1_000_000;

/// The code from one label to the next.
#[derive(Clone, Debug)]
pub struct ListingFunction {
    /// `None` for instructions before any label.
    pub name: Option<String>,
    /// The statements, or the first reason why the code is not a straight line of modelled instructions.
    pub program: Result<Vec<Line>, SyntaxError>,
    /// The indices of its lines in the listing.
    #[doc(hidden)]
    pub lines: Range<usize>,
    /// Whether control may run on past the last line, into the code under the next label.
    #[doc(hidden)]
    pub runs_on: bool,
}

impl ListingFunction {
    pub(super) fn new(all: &[SourceLine], lines: Range<usize>, is_disassembly: bool, target: &Target) -> Self {
        let body = &all[lines.clone()];
        // The part that is not read may hold the function's descriptor.
        let program = match all.len() > MAX_LINES {
            true => Err(SyntaxError::unsupported(all.len() as u32, format!("a file of more than {MAX_LINES} lines"))),
            false => program(body, lines.start as u32 + 1, is_disassembly),
        };
        Self {
            name: body.first().and_then(|first| first.label.clone()).filter(|label| !is_local(label)),
            program: program.map_err(|error| with_suggestion(error, target)),
            runs_on: runs_on(body),
            lines,
        }
    }
}

/// Whether the label lies inside a function by its very name.
pub(super) fn is_local(label: &str) -> bool {
    label.starts_with(".L") || label.ends_with("$local")
}

fn runs_on(body: &[SourceLine]) -> bool {
    let (mut is_reached, mut has_branch) = (true, false);
    for line in body {
        is_reached |= has_branch && line.label.is_some();
        match &line.item {
            Item::Directive(Directive::Size(..)) => return false,
            Item::Statement(Statement::Wave(wave)) => has_branch |= wave.flow != Flow::Next,
            Item::Statement(statement) => is_reached &= !statement.is_exit(),
            Item::Opaque(opaque, _) => has_branch |= opaque.flow != Flow::Next,
            _ => {}
        }
    }
    is_reached
}

fn program(body: &[SourceLine], first_number: u32, is_disassembly: bool) -> Result<Vec<Line>, SyntaxError> {
    let (mut program, mut has_exited, mut is_sized, mut has_left_section) = (Vec::new(), false, false, false);
    // Bytes that do harm only if the code goes on after them.
    let mut obstacle = None;
    for (line, number) in body.iter().zip(first_number..) {
        let adds_code = || {
            let message = format!("the directive `{}`, which may add or hide code", line.first_word());
            SyntaxError::unsupported(number, message)
        };
        match &line.item {
            Item::Directive(_) if has_exited => {}
            Item::Directive(Directive::Size(..)) => is_sized = true,
            Item::Directive(Directive::Section(_)) => has_left_section = true,
            Item::Directive(Directive::Align { .. }) if has_left_section => {}
            Item::Directive(directive) if matches!(directive.effect(), Effect::None | Effect::Pads) => {}
            Item::Directive(directive) if is_sized || matches!(directive, Directive::BeginDescriptor(_)) => {
                obstacle.get_or_insert_with(adds_code);
            }
            Item::Directive(_) => return Err(adds_code()),
            Item::Empty | Item::Metadata => {}
            // The padding up to the next symbol may be shown as any instruction.
            _ if is_disassembly && has_exited => {}
            _ if has_left_section && !has_exited => {
                return Err(SyntaxError::unsupported(number, "code after a change of section"));
            }
            _ if program.len() >= MAX_STATEMENTS => {
                return Err(SyntaxError::unsupported(number, format!("more than {MAX_STATEMENTS} instructions")));
            }
            Item::Opaque(_, reason) => return Err(obstacle.unwrap_or_else(|| reason.clone())),
            Item::Statement(statement) => {
                obstacle.take().map_or(Ok(()), Err)?;
                if let Some(reason) = statement.beyond_one_lane() {
                    return Err(SyntaxError::unsupported(number, reason));
                }
                has_exited |= statement.is_exit();
                program.push(Line { number, statement: statement.clone() });
            }
        }
    }
    Ok(program)
}
