//! The lines of a function, with each piece of inline assembly as one statement that does nothing.

use crate::unmodelled::{Written, written};
use lanesmith_asm::{AssemblyFile, Graph, MachineFunction};
use lanesmith_isa::{
    AtomicOperation, Directive, Effect, Fault, Instruction, Item, Line, MemoryAccess, OpcodeId, Operand, SourceLine,
    Statement, SyntaxError, Unit,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Text {
    lines: Vec<SourceLine>,
    first_line: u32,
    /// The lines of inline assembly after each first marker.
    hidden: FxHashSet<u32>,
    /// The text of each piece of inline assembly, by the line of its first marker.
    pub inline: FxHashMap<u32, String>,
}

impl Text {
    pub fn new(file: &AssemblyFile, function: &MachineFunction) -> Self {
        let (first_line, mut inline, mut open) =
            (function.lines.start as u32 + 1, FxHashMap::<_, String>::default(), None);
        let mut hidden = FxHashSet::default();
        let line = |(source, number): (&SourceLine, u32)| match (source.comment(), open) {
            ("#ASMSTART", None) if source.label.is_none() && source.code().is_empty() => {
                inline.insert(*open.insert(number), String::new());
                SourceLine::of_statement(&Statement::Nop(1), &function.target)
            }
            (comment, Some(start)) => {
                hidden.insert(number);
                match comment == "#ASMEND" && source.code().is_empty() {
                    true => open = None,
                    false => *inline.entry(start).or_default() += &format!("{source}\n"),
                }
                SourceLine::blank()
            }
            _ => source.clone(),
        };
        let lines = file.lines(function).iter().zip(first_line..).map(line).collect();
        Self { lines, first_line, hidden, inline }
    }

    /// The first reason why the instructions may not be what the processor runs.
    pub fn obstacle(&self, function: &MachineFunction) -> Option<SyntaxError> {
        let is_followed = |error: &&SyntaxError| match self
            .lines
            .get(error.line.wrapping_sub(self.first_line) as usize)
            .map(|line| &line.item)
        {
            Some(Item::Statement(statement)) => statement.beyond_one_lane().as_deref() == Some(&*error.message),
            Some(Item::Opaque(opaque, _)) => opaque.is_exact(),
            _ => self.hidden.contains(&error.line),
        };
        let (mut pending, mut has_left_section) = (None, false);
        let among_instructions = self.lines.iter().zip(self.first_line..).find_map(|(line, number)| {
            match &line.item {
                Item::Directive(Directive::Section(_)) => has_left_section = true,
                Item::Directive(directive) if !matches!(directive.effect(), Effect::None | Effect::Pads) => {
                    pending.get_or_insert(SyntaxError::unsupported(
                        number,
                        format!(
                            "the directive `{}`, which may add or hide code",
                            line.code().split_whitespace().next().unwrap_or_default()
                        ),
                    ));
                }
                Item::Opaque(opaque, error) if !opaque.is_exact() => return Some(error.clone()),
                _ if line.is_instruction() && has_left_section => {
                    return Some(SyntaxError::unsupported(number, "code after a change of section"));
                }
                _ if line.is_instruction() => return pending.take(),
                _ => {}
            }
            None
        });
        let first = function.program.as_ref().err().filter(|error| !is_followed(error));
        first.or(function.launch.error.as_ref()).cloned().or(among_instructions)
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph::of_lines(&self.lines, self.first_line)
    }

    pub fn line(&self, number: u32) -> &SourceLine {
        &self.lines[(number - self.first_line) as usize]
    }

    pub fn statement(&self, number: u32) -> Result<&Statement, Fault> {
        match &self.line(number).item {
            Item::Statement(statement) if !self.line(number).is_conditional => Ok(statement),
            Item::Opaque(_, error) => Err(Fault::unsupported(number, &*error.message)),
            _ => Err(Fault::unsupported(number, "a directive, a macro or a condition that may add or hide code")),
        }
    }

    /// The export or image operation on a line, if the processor has it.
    pub fn unmodelled(&self, number: u32) -> Option<Written> {
        let line = self.line(number);
        matches!(&line.item, Item::Opaque(opaque, _) if opaque.is_exact() && !line.is_conditional)
            .then(|| written(line.code()))?
    }

    /// Whether some access of scratch has an address in a register that is no stack pointer.
    pub fn indexes_frame(&self) -> bool {
        let is_index = |addend: &Operand| {
            addend.register().is_some_and(|register| register.is_vector() || !(32..35).contains(&register.index))
        };
        let indexes = |access: &MemoryAccess| {
            matches!(access.unit, Unit::Scratch | Unit::Buffer) && access.addends.iter().any(is_index)
        };
        self.program().iter().any(|line| line.statement.access().is_some_and(indexes))
    }

    pub fn opcodes(&self) -> FxHashSet<OpcodeId> {
        self.instructions().map(|instruction| instruction.form.opcode.id).collect()
    }

    pub fn approximates(&self) -> bool {
        self.instructions().any(|instruction| instruction.form.opcode.row.is_approximate())
    }

    fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let statements = self
            .lines
            .iter()
            .filter_map(|line| if let Item::Statement(statement) = &line.item { Some(statement) } else { None });
        statements.flat_map(Statement::instructions)
    }

    /// The operation of each atomic, and whether it is on LDS.
    pub fn atomics(&self) -> Vec<(AtomicOperation, bool)> {
        let atomic = |access: &MemoryAccess| Some((access.atomic()?.operation, access.unit == Unit::Shared));
        self.program().iter().filter_map(|line| atomic(line.statement.access()?)).collect()
    }

    /// The modelled statements, in the order of the file.
    pub fn program(&self) -> Vec<Line> {
        let numbers = (self.first_line..).take(self.lines.len()).filter(|number| !self.inline.contains_key(number));
        numbers.filter_map(|number| Some(Line { number, statement: self.statement(number).ok()?.clone() })).collect()
    }
}
