//! What the walk over a file learns of one function.

use lanesmith_isa::{Action, Callee, Class, Flow, Item, Register, SourceLine, Statement, Unnamed};

/// The most instructions from an `s_getpc_b64` to the one that adds the distance of a symbol.
const MAX_DISTANCE: u32 = 8;

/// A symbol among the operands of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Use<'f> {
    pub symbol: &'f str,
    pub line: u32,
    pub is_branch: bool,
}

#[derive(Default)]
pub(super) struct Body<'f> {
    pub instructions: u32,
    /// The index of the section of its first instruction, and the logarithm of that one's alignment.
    pub section: usize,
    pub alignment: u32,
    pub last_line: u32,
    /// The last line after which control does not go on to the next.
    pub last_stop: Option<u32>,
    /// The function whose code comes next in the section.
    pub next: Option<usize>,
    pub runs_on: bool,
    pub uses: Vec<Use<'f>>,
    /// Why the proof cannot follow all that leads into or out of it. It must then stay as it is.
    pub rigid: Option<(u32, &'static str)>,
    /// The first line of data in its section. It lies among the code if an instruction follows.
    pub data_line: Option<u32>,
    pub is_compiled: bool,
    /// Whether it calls, or jumps to a computed address.
    pub calls: bool,
    /// Whether an instruction may touch registers that it does not name.
    pub hides_registers: bool,
    /// The first `s_getpc_b64`.
    pub address_line: Option<u32>,
    /// An `s_getpc_b64` that no symbol has followed yet, and the number of instructions before it.
    bare_address: Option<(u32, u32)>,
}

/// The words of a line, any of which may be a symbol.
pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).filter(|word| !word.is_empty())
}

impl<'f> Body<'f> {
    pub fn fix(&mut self, line: u32, reason: &'static str) {
        self.rigid.get_or_insert((line, reason));
    }

    pub fn add(&mut self, source: &'f SourceLine, line: u32) {
        if let Some(data) = self.data_line {
            self.fix(data, "data among its instructions");
        }
        let (flow, known) = (source.flow(), self.uses.len());
        let as_use = |is_branch| move |symbol| Use { symbol, line, is_branch };
        match (&source.item, flow) {
            (_, Flow::Jump(label) | Flow::Branch(label)) => self.uses.push(as_use(true)(label)),
            (Item::Opaque(opaque, _), _) if opaque.class == Class::Unknown => {
                self.fix(line, "a line that may be any instruction");
                self.uses.extend(words(source.code()).map(as_use(false)));
            }
            (Item::Opaque(opaque, _), _) => {
                self.uses.extend(opaque.symbols.iter().map(String::as_str).map(as_use(false)))
            }
            (Item::Statement(Statement::Symbolic(symbolic)), _) => {
                self.uses.extend(symbolic.operand.symbols().map(as_use(false)));
            }
            _ => {}
        }
        self.bare_address.take_if(|_| self.uses.len() > known && *flow == Flow::Next);
        let statement = if let Item::Statement(statement) = &source.item { Some(statement) } else { None };
        let action = statement.and_then(Statement::action);
        let is_address = matches!(action, Some(Action::GetAddress(_)));
        if self.bare_address.is_some_and(|(_, at)| at + MAX_DISTANCE < self.instructions) {
            self.finish();
        }
        if is_address {
            self.address_line.get_or_insert(line);
            self.bare_address.get_or_insert((line, self.instructions));
        } else if let Some(Action::Call { callee: Callee::Label(label), .. }) = action {
            self.uses.push(as_use(false)(label));
        }
        self.calls |= matches!(flow, Flow::Call | Flow::Indirect);
        self.hides_registers |= matches!(&source.item, Item::Opaque(opaque, _) if !opaque.is_exact())
            || action.is_some_and(|action| action.unnamed() != (Unnamed::empty(), Unnamed::empty()));
        if matches!(flow, Flow::Jump(_) | Flow::Indirect | Flow::Stop) || statement.is_some_and(Statement::is_exit) {
            self.last_stop = Some(line);
        }
        (self.instructions, self.last_line) = (self.instructions + 1, line);
    }

    /// The reader has put the value of a symbol into a statement, but the proof compares some statements by their text.
    pub fn add_words(&mut self, source: &'f SourceLine, line: u32, is_assigned: impl Fn(&str) -> bool) {
        let Item::Statement(statement) = &source.item else { return };
        for symbol in words(source.code()).skip(1) {
            self.uses.extend(is_assigned(symbol).then_some(Use { symbol, line, is_branch: false }));
        }
        let is_reserved =
            |register: &Register| register.is_trap_temporary() || register.overlaps(Register::XNACK_MASK.spanning(2));
        let writes_reserved = match statement {
            Statement::Alu(instruction) => instruction.writes().any(|register| is_reserved(&register)),
            _ => statement.writes().iter().any(is_reserved),
        };
        if writes_reserved {
            self.fix(line, "a write to a register that the hardware or the trap handler keeps");
        }
    }

    pub fn finish(&mut self) {
        if let Some((line, _)) = self.bare_address.take() {
            self.fix(line, "an address of its code to which no symbol is added");
        }
    }
}
