//! The symbols of a file, and the values of expressions over them.

use lanesmith_isa::{Expression, ExpressionError, Features, Item, Listing, Register, Target, integer};
use rustc_hash::FxHashMap;

/// The symbols in which the assembler counts the vector and the scalar registers that were named so far.
const COUNTERS: [&str; 2] = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Value {
    pub bits: i64,
    /// Whether it depends on a label.
    pub is_address: bool,
    /// The index of the line after the last definition that it depends on.
    pub known_from: usize,
}

type Evaluated = Result<Value, ExpressionError>;

enum Definition {
    /// The address of the line.
    Label,
    Assigned(Result<Expression, ExpressionError>),
}

/// A symbol may be assigned many times. A use sees the last definition before it, or else the first.
pub(crate) struct Symbols {
    target: Target,
    /// Each with the index of the first line that comes after it.
    definitions: Vec<(usize, Definition)>,
    /// The indices of each name's definitions, in the order of the file.
    by_name: FxHashMap<String, Vec<usize>>,
    values: Vec<Option<Evaluated>>,
    /// The address of each line, as far as the file is laid out.
    pub addresses: Vec<u64>,
    /// The first label that is defined twice, and the index of its line.
    pub repeated: Option<(String, usize)>,
}

impl Symbols {
    pub fn of(listing: &Listing) -> Self {
        let mut symbols = Self {
            target: listing.target,
            definitions: Vec::new(),
            by_name: FxHashMap::default(),
            values: Vec::new(),
            addresses: Vec::new(),
            repeated: None,
        };
        symbols.predefine();
        let is_counting = listing.lines.iter().any(|line| line.code().contains(".amdgcn.next_free_"));
        let mut counted = [0; 2];
        for (index, line) in listing.lines.iter().enumerate().filter(|(_, line)| !line.is_conditional) {
            // `relabel.rs` puts the number of the line after a zero byte, and `.L` before it if the line had no label.
            if let Some(label) =
                line.label.as_deref().and_then(|label| label.split('\0').next()).filter(|label| *label != ".L")
                && !symbols.define(label, index + 1, Definition::Label)
                && integer(label).is_none()
            {
                symbols.repeated.get_or_insert_with(|| (label.into(), index));
            }
            match &line.item {
                Item::Directive(directive) => {
                    if let Some((name, value)) = directive.assignment() {
                        COUNTERS
                            .iter()
                            .zip(&mut counted)
                            .filter(|(counter, _)| **counter == name)
                            .for_each(|(_, count)| *count = 0);
                        symbols.define(&name, index + 1, Definition::Assigned(value));
                    } else if let Some(name) = directive.reserved_symbol().filter(|name| !symbols.is_defined(name)) {
                        symbols.define(&name, index + 1, Definition::Label);
                    }
                }
                Item::Statement(statement) if is_counting => symbols.count(statement.registers(), index, &mut counted),
                Item::Opaque(opaque, _) if is_counting => {
                    let named = opaque.reads.registers.iter().chain(&opaque.writes.registers);
                    symbols.count(named.copied(), index, &mut counted);
                }
                _ => {}
            }
        }
        symbols
    }

    fn predefine(&mut self) {
        let generations = [Features::GFX8, Features::GFX9, Features::GFX10, Features::GFX11, Features::GFX12];
        let major = (8..).zip(generations).find(|&(_, generation)| self.target.has(generation)).map(|(major, _)| major);
        let mut digits = self.target.canonical_name().chars().rev().map(|digit| digit.to_digit(16).map(i64::from));
        let (stepping, minor) = (digits.next().flatten(), digits.next().flatten());
        let is_generic = self.target.name().ends_with("generic");
        let known = [
            (".amdgcn.gfx_generation_number", major),
            (".amdgcn.gfx_generation_minor", minor.filter(|_| !is_generic)),
            (".amdgcn.gfx_generation_stepping", stepping.filter(|_| !is_generic)),
            (COUNTERS[0], Some(0)),
            (COUNTERS[1], Some(0)),
        ];
        for (name, value) in known.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            self.define(name, 0, Definition::Assigned(Ok(value.into())));
        }
    }

    fn count(&mut self, registers: impl Iterator<Item = Register>, index: usize, counted: &mut [u16; 2]) {
        for register in registers {
            let (file, end) = (usize::from(!register.is_vector()), register.index + u16::from(register.count));
            if end > counted[file] && end <= [Register::FIRST_ACCUMULATOR, Register::VCC.index][file] {
                counted[file] = end;
                let at_least = Expression::at_least(COUNTERS[file], end.into());
                self.define(COUNTERS[file], index + 1, Definition::Assigned(Ok(at_least)));
            }
        }
    }

    /// Whether the name is new.
    fn define(&mut self, name: &str, known_from: usize, definition: Definition) -> bool {
        let all = self.by_name.entry(name.into()).or_default();
        all.push(self.definitions.len());
        self.definitions.push((known_from, definition));
        self.values.push(None);
        all.len() == 1
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.by_name.contains_key(name) || self.numeric_label(name).is_some()
    }

    /// For `1f` or `1b`, the definitions of the label `1`.
    fn numeric_label(&self, name: &str) -> Option<&Vec<usize>> {
        self.by_name.get(name.strip_suffix(['f', 'b']).filter(|number| integer(number).is_some())?)
    }

    /// The definition that a use on the line with this index sees.
    fn definition(&self, name: &str, line: usize) -> Option<usize> {
        let before = |all: &[usize], line| all.partition_point(|&definition| self.definitions[definition].0 <= line);
        match self.numeric_label(name) {
            Some(all) => all.get(before(all, line + 1).checked_sub(name.ends_with('b').into())?).copied(),
            None => self.by_name.get(name).map(|all| all[before(all, line).saturating_sub(1)]),
        }
    }

    /// Drops the values that were worked out, since addresses have moved.
    pub fn forget(&mut self) {
        self.values.fill(None);
    }

    /// The value of an expression on the line with this index, before any relocation.
    pub fn value(&mut self, expression: &Expression, line: usize) -> Evaluated {
        // A chain of symbols may be as long as the file, so this walk has a stack of its own.
        let needed = |symbols: &Self, expression: &Expression, line| -> Vec<_> {
            let definitions = expression.symbols().filter_map(|name| Some((symbols.definition(name, line)?, false)));
            definitions.filter(|&(definition, _)| symbols.values[definition].is_none()).collect()
        };
        let mut pending = needed(self, expression, line);
        while let Some((definition, has_operands)) = pending.pop() {
            let (known_from, Definition::Assigned(assigned)) = &self.definitions[definition] else { continue };
            let line = known_from.saturating_sub(1);
            match assigned {
                _ if !has_operands && self.values[definition].is_some() => {}
                Ok(assigned) if !has_operands => {
                    self.values[definition] = Some(Err(ExpressionError::Circular(String::new())));
                    pending.push((definition, true));
                    pending.extend(needed(self, assigned, line));
                }
                Ok(assigned) => {
                    let later = |value: Value| Value { known_from: value.known_from.max(*known_from), ..value };
                    self.values[definition] = Some(self.combine(assigned, line).map(later));
                }
                Err(error) => self.values[definition] = Some(Err(error.clone())),
            }
        }
        self.combine(expression, line)
    }

    /// Evaluates an expression whose assigned symbols have their values.
    fn combine(&self, expression: &Expression, line: usize) -> Evaluated {
        let mut whole = Value::default();
        let bits = expression.evaluate(&self.target, |name| {
            let value = self.symbol(name, line)?;
            whole.is_address |= value.is_address;
            whole.known_from = whole.known_from.max(value.known_from);
            Ok(value.bits)
        })?;
        Ok(Value { bits, ..whole })
    }

    fn symbol(&self, name: &str, line: usize) -> Evaluated {
        let address = |line: usize| match self.addresses.get(line) {
            Some(&address) => Ok(Value { bits: address as i64, is_address: true, known_from: line }),
            None => Err(ExpressionError::Unplaced(name.into())),
        };
        if name == "." {
            return address(line);
        }
        let definition = self.definition(name, line).ok_or_else(|| ExpressionError::Undefined(name.into()))?;
        match &self.values[definition] {
            Some(Err(ExpressionError::Circular(_))) => Err(ExpressionError::Circular(name.into())),
            Some(value) => value.clone(),
            None => address(self.definitions[definition].0 - 1),
        }
    }
}
