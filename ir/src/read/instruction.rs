//! Reads one instruction, from its opcode on.

use super::attributes::split_at_convention;
use super::cursor::{Parsed, Reader, trimmed};
use super::lexer::Kind;
use crate::problem::{Problem, ProblemKind};
use crate::program::instruction::result_type;
use crate::program::{Call, Detail, Flags, Instruction, Memory, Opcode, Operand, Ordering, Update, Value};
use crate::types::{Scalar, Type};

/// The syntax of atomics and of calls changes often, so a failure to read one does not show that the IR is invalid.
fn as_unsupported(problem: Problem) -> Problem {
    Problem { kind: ProblemKind::Unsupported, ..problem }
}

impl Reader<'_> {
    pub fn instruction(&mut self) -> Parsed<Instruction> {
        if self.peek().kind == Kind::Hash {
            return self.debug_record().map_err(as_unsupported);
        }
        let prefixes = self.flags(&Flags::PREFIXES);
        let keyword = self.expect_kind(Kind::Word, "an instruction")?;
        let unknown = || keyword.place.unsupported(format!("the instruction `{}`", keyword.text));
        let mut instruction =
            Instruction::new(Opcode::named(keyword.text).ok_or_else(unknown)?, Type::Void, Vec::new());
        (instruction.place, instruction.flags) = (keyword.place, prefixes | self.flags(&Flags::WORDS));
        let is_atomic = instruction.flags.contains(Flags::ATOMIC);
        self.after_flags(&mut instruction)
            .map_err(|problem| if is_atomic { as_unsupported(problem) } else { problem })?;
        if let Some(ty) = result_type(instruction.opcode, &instruction.operands) {
            instruction.ty = ty;
        }
        let mut attachments = Vec::new();
        while self.eat(",") {
            attachments.push(self.attachment()?);
        }
        instruction.attachments = trimmed(attachments).into();
        instruction.operands = trimmed(instruction.operands);
        Ok(instruction)
    }

    fn debug_record(&mut self) -> Parsed<Instruction> {
        let (kind, _) = (self.next(), self.expect("(")?);
        let operands = self.list(")", |reader| reader.operand_of(Type::METADATA))?;
        let record = Instruction::of(Opcode::DebugRecord, operands).with(Detail::Record(kind.text.into()));
        Ok(Instruction { place: kind.place, ..record })
    }

    /// Takes a comma, unless an attachment follows it.
    fn more(&mut self) -> bool {
        self.peek().is(",") && self.peek_second().kind != Kind::Metadata && self.eat(",")
    }

    fn operands(&mut self, count: usize) -> Parsed<Vec<Operand>> {
        let mut operands = Vec::with_capacity(count);
        for index in 0..count {
            if index > 0 {
                self.expect(",")?;
            }
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn operands_while_more(&mut self, mut operands: Vec<Operand>) -> Parsed<Vec<Operand>> {
        while self.more() {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn bracketed_operands(&mut self) -> Parsed<Vec<Operand>> {
        self.expect("[")?;
        self.list("]", Self::operand)
    }

    /// Reads two operands that share one written type.
    fn pair(&mut self) -> Parsed<Vec<Operand>> {
        let (first, _) = (self.operand()?, self.expect(",")?);
        let second = self.operand_of(first.ty.clone())?;
        Ok(vec![first, second])
    }

    fn after_flags(&mut self, instruction: &mut Instruction) -> Parsed<()> {
        use Opcode::*;
        let opcode = instruction.opcode;
        instruction.operands = match opcode {
            _ if opcode.is_binary() => self.pair()?,
            _ if opcode.is_cast() || opcode == VaArg => {
                let (operands, _) = (self.operands(1)?, self.expect(if opcode == VaArg { "," } else { "to" })?);
                instruction.ty = self.ty()?;
                operands
            }
            ICmp | FCmp => {
                instruction.detail = Detail::Predicate(self.predicate(opcode)?);
                self.pair()?
            }
            Ret => match self.ty()? {
                Type::Void => Vec::new(),
                ty => vec![self.operand_of(ty)?],
            },
            FNeg | Freeze | Resume => self.operands(1)?,
            ExtractElement => self.operands(2)?,
            Select | InsertElement | ShuffleVector => self.operands(3)?,
            Br => self.operands(1).and_then(|first| self.operands_while_more(first))?,
            Switch => self.cases()?,
            IndirectBr => {
                let (address, _) = (self.operands(1)?, self.expect(",")?);
                [address, self.bracketed_operands()?].concat()
            }
            Phi => self.incoming(instruction)?,
            GetElementPtr => {
                instruction.detail = Detail::Indexed(Box::new(self.ty()?));
                self.expect(",")?;
                self.operands(1).and_then(|base| self.operands_while_more(base))?
            }
            ExtractValue | InsertValue => self.member(instruction)?,
            Alloca => self.allocation(instruction)?,
            Load | Store | CmpXchg | AtomicRmw | Fence => self.access(instruction)?,
            Call | Invoke | CallBr => self.call(instruction)?,
            LandingPad | CatchPad | CleanupPad | CatchSwitch | CatchRet | CleanupRet => self.handler(instruction)?,
            _ => Vec::new(),
        };
        Ok(())
    }

    fn cases(&mut self) -> Parsed<Vec<Operand>> {
        let (mut operands, _) = (self.operands(2)?, self.expect("[")?);
        while !self.eat("]") {
            operands.extend(self.operands(2)?);
        }
        Ok(operands)
    }

    fn incoming(&mut self, instruction: &mut Instruction) -> Parsed<Vec<Operand>> {
        let mut operands = Vec::new();
        instruction.ty = self.ty()?;
        while if operands.is_empty() { self.peek().is("[") } else { self.more() } {
            let (_, value, _) = (self.expect("[")?, self.operand_of(instruction.ty.clone())?, self.expect(",")?);
            operands.extend([value, self.operand_of(Type::LABEL)?]);
            self.expect("]")?;
        }
        Ok(operands)
    }

    fn member(&mut self, instruction: &mut Instruction) -> Parsed<Vec<Operand>> {
        let operands = self.operands(if instruction.opcode == Opcode::InsertValue { 2 } else { 1 })?;
        let (mut member, mut indices) = (operands[0].ty.clone(), Vec::new());
        while self.more() {
            let (place, index) = (self.place(), self.number()?);
            let whole = if let Type::Named(name) = &member { self.types.get(name).unwrap_or(&member) } else { &member };
            let missing = || place.invalid(format!("a {whole} has no member {index}"));
            member = whole.member(index).ok_or_else(missing)?.clone();
            indices.push(index);
        }
        (instruction.ty, instruction.detail) = (member, Detail::Indices(indices.into()));
        Ok(operands)
    }

    fn allocation(&mut self, instruction: &mut Instruction) -> Parsed<Vec<Operand>> {
        let (mut memory, mut count, mut space) = (Memory { allocated: Some(self.ty()?), ..Memory::default() }, None, 0);
        while self.more() {
            match self.peek().word() {
                Some("align") if self.eat("align") => memory.alignment = Some(self.alignment()?),
                Some("addrspace") => space = self.address_space()?,
                _ if count.is_none() => count = Some(self.operand()?),
                _ => return Err(self.expected("`align` or `addrspace`")),
            }
        }
        (instruction.ty, instruction.detail) = (Type::Scalar(Scalar::Pointer(space)), Detail::Memory(memory.into()));
        Ok(Vec::from_iter(count))
    }

    fn access(&mut self, instruction: &mut Instruction) -> Parsed<Vec<Operand>> {
        let mut memory = Memory::default();
        let operands = match instruction.opcode {
            Opcode::Load => {
                (instruction.ty, ()) = (self.ty()?, self.expect(",")?);
                self.operands(1)?
            }
            Opcode::AtomicRmw => {
                memory.update = Some(self.eat_word(Update::named).ok_or_else(|| self.expected("an operation"))?);
                self.operands(2)?
            }
            Opcode::Store => self.operands(2)?,
            Opcode::CmpXchg => self.operands(3)?,
            _ => Vec::new(),
        };
        let is_plain = matches!(instruction.opcode, Opcode::Load | Opcode::Store);
        if !is_plain || instruction.flags.contains(Flags::ATOMIC) {
            memory.scope = self.eat("syncscope").then(|| self.in_parentheses(Self::string)).transpose()?;
            (memory.ordering, memory.failure_ordering) =
                (self.eat_word(Ordering::named), self.eat_word(Ordering::named));
        }
        if self.more() {
            self.expect("align")?;
            memory.alignment = Some(self.alignment()?);
        }
        instruction.detail = Detail::Memory(memory.into());
        Ok(operands)
    }

    fn call(&mut self, instruction: &mut Instruction) -> Parsed<Vec<Operand>> {
        let mut result_attributes = self.value_attributes()?;
        let convention = split_at_convention(&mut result_attributes).map(|(before, convention)| {
            result_attributes.splice(..0, before);
            convention
        });
        let (signature, ty) = match self.ty()? {
            Type::Function(function) => (Some(Type::Function(function.clone())), function.result.clone()),
            result => (None, result),
        };
        let callee = self.nested(|reader| reader.operand_of(Type::Scalar(Scalar::Pointer(0))))?;
        let mut call = Call { convention, signature, result_attributes, ..Call::through(callee) };
        let arguments = self.after_callee(instruction.opcode, &mut call);
        let arguments = if call.intrinsic().is_some() { arguments? } else { arguments.map_err(as_unsupported)? };
        (instruction.ty, instruction.detail) = (ty, Detail::Call(call.into()));
        Ok(arguments)
    }

    fn after_callee(&mut self, opcode: Opcode, call: &mut Call) -> Parsed<Vec<Operand>> {
        self.expect("(")?;
        let mut index = 0;
        let arguments = self.list(")", |reader| {
            let ty = reader.ty()?;
            let attributes = if ty == Type::METADATA { Vec::new() } else { reader.value_attributes()? };
            if !attributes.is_empty() {
                call.argument_attributes.resize(index, Vec::new());
                call.argument_attributes.push(attributes);
            }
            index += 1;
            reader.operand_of(ty)
        })?;
        call.argument_attributes = trimmed(std::mem::take(&mut call.argument_attributes));
        // A word on the next line starts the next instruction.
        call.attributes = self.attributes_while(|reader| match (reader.peek().kind, reader.peek().text) {
            (Kind::Hash, text) => !text.starts_with("dbg"),
            (Kind::Word, "to" | "tail" | "musttail" | "notail") => false,
            (Kind::Word, word) => !reader.starts_line() && Opcode::named(word).is_none(),
            (kind, _) => kind == Kind::Text,
        })?;
        if self.eat("[") {
            let inputs = |reader: &mut Self| reader.expect("(").and_then(|()| reader.list(")", Self::operand));
            call.bundles = self.list("]", |reader| Ok((reader.string()?, reader.nested(inputs)?)))?;
        }
        let target = |reader: &mut Self| reader.expect("label").and_then(|()| reader.label());
        if opcode != Opcode::Call {
            call.targets.push(self.expect("to").and_then(|()| target(self))?);
        }
        match opcode {
            Opcode::Invoke => call.targets.push(self.expect("unwind").and_then(|()| target(self))?),
            Opcode::CallBr => call.targets.extend(self.expect("[").and_then(|()| self.list("]", target))?),
            _ => {}
        }
        Ok(arguments)
    }

    /// Reads one of the instructions that handle exceptions.
    fn handler(&mut self, instruction: &mut Instruction) -> Parsed<Vec<Operand>> {
        use Opcode::*;
        let (opcode, mut operands) = (instruction.opcode, Vec::new());
        if opcode == LandingPad {
            instruction.ty = self.ty()?;
            instruction.flags.set(Flags::CLEANUP, self.eat("cleanup"));
            while self.eat("catch") || self.eat("filter") {
                operands.push(self.operand()?);
            }
            return Ok(operands);
        }
        self.expect(if matches!(opcode, CatchRet | CleanupRet) { "from" } else { "within" })?;
        let is_outermost = self.eat("none");
        let outermost = Operand::new(Type::TOKEN, Value::Verbatim("none".into()));
        operands.push(if is_outermost { outermost } else { self.operand_of(Type::TOKEN)? });
        match opcode {
            CatchRet => operands.push(self.expect("to").and_then(|()| self.operand())?),
            CleanupRet => {}
            _ => operands.extend(self.bracketed_operands()?),
        }
        if matches!(opcode, CatchSwitch | CleanupRet) {
            self.expect("unwind")?;
            match self.eat("to") {
                true => instruction.flags |= self.expect("caller").map(|()| Flags::TO_CALLER)?,
                false => operands.push(self.operand()?),
            }
        }
        Ok(operands)
    }
}
