//! The code of each function in llc's output. A private function has a local label, so the listing does not list it.

use lanesmith_asm::{AssemblyFile, Launch};
use lanesmith_isa::{Cost, Directive, Item, Line, SourceLine, Statement, SymbolType, SyntaxError, Target};
use lanesmith_peephole::OPAQUE_COST;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

#[derive(Clone, Copy)]
pub(crate) struct Body<'f> {
    pub file: &'f AssemblyFile,
    /// Its index among the file's functions. A private function has none.
    pub index: Option<usize>,
    /// The indices of the lines with its label and its `.size`.
    pub start: usize,
    pub size: usize,
    /// The index of the next function's label, or the number of lines.
    pub end: usize,
    /// In the wave size and the syntax of its text.
    pub target: Target,
    /// A private function has none.
    pub launch: Option<&'f Launch>,
}

/// The functions by their names in the IR.
pub(crate) fn bodies(file: &AssemblyFile) -> FxHashMap<&str, Body<'_>> {
    let (lines, mut typed, mut found) = (&file.listing.lines, FxHashSet::default(), Vec::<Body>::new());
    let mut open: Option<(usize, &str)> = None;
    for (index, line) in lines.iter().enumerate() {
        // The label of the function itself comes before any alias and any label of its inline assembly.
        open = open.or(line.label.as_deref().filter(|label| typed.contains(label)).map(|label| (index, label)));
        match (line.directive(), open) {
            (Some(Directive::Type(name, SymbolType::Function)), None) => _ = typed.insert(name.as_str()),
            (Some(Directive::Size(name, _)), Some((start, label))) if name == label => {
                let position = file.functions.partition_point(|function| function.lines.end <= start);
                let around = file.functions.get(position);
                let target = around.map_or(file.listing.target, |function| function.target);
                let launch = around.filter(|function| function.lines.start == start).map(|function| &function.launch);
                found.last_mut().into_iter().for_each(|previous| previous.end = start);
                found.push(Body {
                    file,
                    index: launch.map(|_| position),
                    start,
                    size: index,
                    end: lines.len(),
                    target,
                    launch,
                });
                open = None;
            }
            _ => {}
        }
    }
    let mut by_name: FxHashMap<_, _> = found.iter().map(|body| (body.label(), *body)).collect();
    for body in found {
        // llc gives an unnamed function's number in a comment.
        let commented = lines[body.start].comment().strip_prefix('@');
        for name in body.label().strip_prefix(".L").into_iter().chain(commented) {
            by_name.entry(name).or_insert(body);
        }
    }
    by_name
}

impl<'f> Body<'f> {
    pub fn label(&self) -> &'f str {
        self.file.listing.lines[self.start].label.as_deref().unwrap_or_default()
    }

    pub fn lines(&self) -> &'f [SourceLine] {
        &self.file.listing.lines[self.start..self.size]
    }

    /// The indices of the lines from its first instruction to its last.
    pub fn code(&self) -> Option<Range<usize>> {
        let first = self.lines().iter().position(SourceLine::is_instruction)?;
        Some(self.start + first..self.start + self.lines().iter().rposition(SourceLine::is_instruction)? + 1)
    }

    pub fn statements(&self) -> impl Iterator<Item = &'f Statement> + Clone + use<'f> {
        self.lines().iter().filter_map(|line| if let Item::Statement(it) = &line.item { Some(it) } else { None })
    }

    /// The statements, or the first reason why the checker cannot take them.
    pub fn program(&self) -> Result<Vec<Line>, SyntaxError> {
        self.file.listing.function_over(self.start..self.size + 1).program
    }

    /// The instructions that cost something, each with its cost.
    pub fn work(&self) -> impl Iterator<Item = (&'f str, Cost)> {
        let costed = self.lines().iter().filter_map(|line| match &line.item {
            Item::Statement(statement) => Some((line.code(), statement.cost(&self.target))),
            Item::Opaque(..) => Some((line.code(), OPAQUE_COST)),
            _ => None,
        });
        costed.filter(|(_, cost)| *cost != Cost::default())
    }

    pub fn cost(&self) -> Cost {
        self.work().fold(Cost::default(), |sum, (_, cost)| sum + cost)
    }

    /// The text of the line with this number.
    pub fn quote(&self, line: u32) -> &'f str {
        self.file.listing.lines.get((line as usize).wrapping_sub(1)).map_or("", SourceLine::code)
    }
}

/// The symbol and the value of a `.set`.
pub(crate) fn assignment(line: &SourceLine) -> Option<(&str, &str)> {
    let Directive::Other { name, arguments, .. } = line.directive()? else { return None };
    let after_quotes = arguments.strip_prefix('"').and_then(|rest| rest.find('"')).unwrap_or(0);
    let (symbol, value) = arguments.split_at(after_quotes + arguments[after_quotes..].find(',')?);
    (name == ".set").then(|| (symbol.trim().trim_matches('"'), value[1..].trim().trim_matches('"')))
}
