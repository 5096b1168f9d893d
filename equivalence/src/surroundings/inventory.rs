//! All that one file holds besides the instructions of its functions.

use super::body::{Body, Use};
use super::contents::Contents;
use lanesmith_asm::{AssemblyFile, Descriptor};
use lanesmith_isa::{Action, Expression, Item, Linkage, Statement, SymbolType, SyntaxError};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub line: u32,
    pub section: usize,
    /// The function whose instruction comes next, and the number of its instructions before that one.
    pub code: Option<(usize, u32)>,
}

/// What directives say of a symbol.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Attributes {
    pub binding: Option<Linkage>,
    pub visibility: Option<Linkage>,
    pub kind: Option<SymbolType>,
    /// Only that of data counts.
    pub size: Option<u64>,
}

/// What a symbol stands for, in terms that both files share.
#[derive(PartialEq)]
pub(super) enum Meaning<'f> {
    Undefined,
    Code(&'f str, u32),
    Data,
    Assigned(Option<&'f Expression>),
}

pub(crate) struct Inventory<'f> {
    pub file: &'f AssemblyFile,
    pub descriptors: Vec<Option<Result<Descriptor, SyntaxError>>>,
    /// The first function of each name. Code before any label has the empty one.
    pub(super) functions: FxHashMap<&'f str, usize>,
    pub(super) bodies: Vec<Body<'f>>,
    pub(super) sections: Vec<Contents<'f>>,
    pub(super) labels: FxHashMap<&'f str, Label>,
    /// Each with the line that first names the symbol.
    pub(super) attributes: BTreeMap<&'f str, (Attributes, u32)>,
    /// The values of each symbol with their lines. A value that was not read is `None`.
    pub(super) assignments: FxHashMap<String, Vec<(Option<Expression>, u32)>>,
    /// The words of the other directives that put nothing in a section, and of PAL's metadata.
    pub(super) directives: Vec<(Vec<&'f str>, u32)>,
    /// The symbols that data and directives name, and those that the value of a named symbol names.
    pub(super) named: FxHashSet<String>,
    /// A line whose effect on the others is not followed, and what it is.
    pub(super) obstacle: Option<(u32, String)>,
}

impl<'f> Inventory<'f> {
    pub fn name(&self, index: usize) -> &'f str {
        self.file.functions[index].name.as_deref().unwrap_or_default()
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.functions.get(name).copied()
    }

    pub fn has_code(&self, index: usize) -> bool {
        self.bodies[index].instructions > 0
    }

    pub(super) fn is_function(&self, name: &str) -> bool {
        self.index_of(name).is_some_and(|index| self.has_code(index))
    }

    /// Whether some data holds an address, or the distance of two.
    pub fn has_addresses_in_data(&self) -> bool {
        self.named.iter().any(|name| self.labels.contains_key(name.as_str()))
    }

    pub(super) fn meaning(&self, symbol: &str) -> Meaning<'_> {
        match (self.labels.get(symbol), self.assignments.get(symbol)) {
            (Some(Label { code: Some((function, before)), .. }), _) => Meaning::Code(self.name(*function), *before),
            (Some(_), _) => Meaning::Data,
            (_, Some(values)) => Meaning::Assigned(values[0].0.as_ref()),
            _ => Meaning::Undefined,
        }
    }

    pub(super) fn line_of(&self, symbol: &str) -> Option<u32> {
        self.labels.get(symbol).map(|label| label.line).or_else(|| Some(self.assignments.get(symbol)?[0].1))
    }

    /// The label, if it lies among the lines of the function and in its section.
    pub(super) fn label_in(&self, index: usize, symbol: &str) -> Option<&Label> {
        let lines = &self.file.functions[index].lines;
        let is_inside =
            |label: &&Label| lines.contains(&(label.line as usize - 1)) && label.section == self.bodies[index].section;
        self.labels.get(symbol).filter(is_inside)
    }

    /// The function whose code the symbol labels.
    fn function_at(&self, symbol: &str) -> Option<usize> {
        Some(self.labels.get(symbol)?.code?.0)
    }

    /// The other functions that this one names or runs on into.
    pub fn callees(&self, index: usize) -> impl Iterator<Item = usize> {
        let body = &self.bodies[index];
        let named = body.uses.iter().filter(move |used| self.label_in(index, used.symbol).is_none());
        let next = body.next.filter(|_| body.runs_on && !body.is_compiled);
        named.filter_map(|used| self.function_at(used.symbol)).chain(next).filter(move |&callee| callee != index)
    }

    pub fn calls(&self, index: usize) -> bool {
        self.bodies[index].calls
    }

    /// The functions whose addresses lie in data, and which any call may therefore reach.
    pub fn tabled_functions(&self) -> impl Iterator<Item = usize> {
        self.named.iter().filter_map(|symbol| self.function_at(symbol))
    }

    /// Adds the symbols on which the value of a named, used or exported symbol depends.
    pub(super) fn follow_assignments(&mut self) {
        let used = self.bodies.iter().flat_map(|body| &body.uses).map(|used| used.symbol);
        let roots = used.chain(self.attributes.keys().copied()).filter(|name| self.assignments.contains_key(*name));
        self.named.extend(roots.map(str::to_owned).collect::<Vec<_>>());
        let mut pending = Vec::from_iter(self.named.iter().cloned());
        while let Some(name) = pending.pop() {
            let Some(values) = self.assignments.get(&name) else { continue };
            let operands = || values.iter().flat_map(|(value, _)| value).flat_map(Expression::symbols);
            // Such a value depends on where the line stands.
            if values.len() > 1 || values[0].0.is_none() || operands().any(is_positional) {
                self.obstacle.get_or_insert((values[0].1, format!("the value of `{name}`, which is not followed")));
            }
            pending.extend(operands().filter(|&operand| self.named.insert(operand.into())).map(str::to_owned));
        }
    }

    /// Whether the operand on this line comes to another address than that of its symbol.
    fn is_displaced(&self, line: u32) -> bool {
        const MAX_DISTANCE: usize = 64;
        let (listing, index) = (&self.file.listing, line as usize - 1);
        let Item::Statement(Statement::Symbolic(symbolic)) = &listing.lines[index].item else { return false };
        let earlier = listing.lines[..index].iter().rev().take(MAX_DISTANCE);
        let since_counter = earlier
            .filter_map(|line| if let Item::Statement(statement) = &line.item { Some(statement) } else { None })
            .take_while(|statement| !matches!(statement.action(), Some(Action::GetAddress(_))));
        let to_literal =
            4 + since_counter.map(|statement| i64::from(statement.cost(&listing.target).bytes.max(4))).sum::<i64>();
        let relocation = symbolic.operand.literal_relocation();
        !relocation.is_high
            && symbolic.operand.evaluate(&listing.target, |_| Ok(0))
                != Ok(if relocation.is_relative { to_literal } else { 0 })
    }

    /// Finds the functions that are entered or left where their graphs do not show it.
    pub(super) fn find_rigid(&mut self) {
        const ENTERED: &str = "a label that is named from outside";
        let mut found = Vec::new();
        for label in self.named.iter().filter_map(|name| self.labels.get(name.as_str())) {
            found.extend(label.code.filter(|&(_, before)| before > 0).map(|(holder, _)| (holder, label.line, ENTERED)));
        }
        for index in 0..self.bodies.len() {
            let body = &self.bodies[index];
            let mut runs_on = body.instructions > 0 && body.last_stop.is_none();
            for &Use { symbol, line, is_branch } in &body.uses {
                let used_line = line;
                match (self.label_in(index, symbol), self.labels.get(symbol)) {
                    (Some(label), _) => {
                        runs_on |= Some(label.line) > body.last_stop && (is_branch || label.line <= body.last_line);
                    }
                    _ if is_branch => found.push((index, line, "a branch that leaves it")),
                    (_, None) if is_positional(symbol) => {
                        found.push((index, line, "an operand that depends on its place"))
                    }
                    _ => {}
                }
                if let Some(&Label { line, code: Some((holder, before)), .. }) = self.labels.get(symbol)
                    && self.label_in(index, symbol).is_none()
                    && (before > 0 || is_branch || self.is_displaced(used_line))
                {
                    found.push((holder, line, ENTERED));
                }
            }
            if let Some(next) = body.next.filter(|_| runs_on && !body.is_compiled) {
                found.push((index, body.last_line, "code that runs on into the next function"));
                found.push((next, body.last_line, "code before it that runs on into it"));
            }
            self.bodies[index].runs_on = runs_on;
        }
        // The set of names has no order.
        found.sort_unstable();
        found.into_iter().for_each(|(index, line, reason)| self.bodies[index].fix(line, reason));
    }
}

/// Whether it is `.`, or a numeric label such as `1f`.
pub(super) fn is_positional(symbol: &str) -> bool {
    symbol == "." || symbol.starts_with(|first: char| first.is_ascii_digit())
}
