//! Prints one instruction.

use super::writer::Writer;
use crate::program::{Call, Detail, Flags, Instruction, Memory, Opcode, Operand};
use crate::types::{Scalar, Type};

impl Writer<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> &mut Self {
        self.go_to(instruction.place).put("  ").each(instruction.result, |out, result| out.local(result).put(" = "));
        match &instruction.detail {
            Detail::Unread(unread) => self.put(&unread.text),
            Detail::Record(kind) => {
                self.put("#").put(kind).put("(").separated(", ", &instruction.operands, Self::value).put(")")
            }
            _ => self
                .prefixes(instruction.flags)
                .show(instruction.opcode)
                .flags(instruction.flags)
                .after_flags(instruction),
        };
        self.attachments(", ", &instruction.attachments).put("\n")
    }

    fn after_flags(&mut self, instruction: &Instruction) -> &mut Self {
        use Opcode::*;
        let Instruction { opcode, ty, operands, detail, .. } = instruction;
        match detail {
            Detail::Call(call) => return self.call(instruction, call),
            Detail::Memory(memory) => return self.access(instruction, memory),
            Detail::Predicate(predicate) => self.put(" ").show(predicate).put(" "),
            Detail::Indexed(indexed) => self.put(" ").show(indexed).put(", "),
            _ if *opcode == Unreachable => return self,
            _ => self.put(" "),
        };
        match (opcode, &operands[..], detail) {
            (_, [first, second], _) if opcode.is_binary() || opcode.is_comparison() => {
                self.operand(first).put(", ").value(second)
            }
            _ if opcode.is_cast() => self.operands(operands).put(" to ").show(ty),
            (VaArg, ..) => self.operands(operands).put(", ").show(ty),
            (Ret, [], _) => self.put("void"),
            (Switch, [condition, default, cases @ ..], _) => {
                self.operand(condition).put(", ").operand(default).put(" [\n");
                self.each(cases.chunks(2), |out, case| out.put("    ").operands(case).put("\n")).put("  ]")
            }
            (IndirectBr, [address, targets @ ..], _) => self.operand(address).put(", [").operands(targets).put("]"),
            (Phi, ..) => self.show(ty).put(" ").separated(", ", operands.chunks(2), |out, pair| {
                out.put("[ ").separated(", ", pair, Self::value).put(" ]")
            }),
            (_, _, Detail::Indices(indices)) => {
                self.operands(operands).each(indices, |out, index| out.put(", ").show(index))
            }
            (LandingPad, ..) => {
                self.show(ty).put(if instruction.flags.contains(Flags::CLEANUP) { " cleanup" } else { "" });
                self.each(operands, |out, clause| {
                    out.put(if matches!(clause.ty, Type::Array(..)) { " filter " } else { " catch " }).operand(clause)
                })
            }
            (CatchPad | CleanupPad | CatchSwitch | CatchRet | CleanupRet, [parent, rest @ ..], _) => {
                self.handler(instruction, parent, rest)
            }
            _ => self.operands(operands),
        }
    }

    fn access(&mut self, instruction: &Instruction, memory: &Memory) -> &mut Self {
        let loaded = (instruction.opcode == Opcode::Load).then_some(&instruction.ty);
        let ty = memory.allocated.as_ref().or(loaded);
        self.each(memory.update, |out, update| out.put(" ").show(update)).each(ty, |out, ty| out.put(" ").show(ty));
        if !instruction.operands.is_empty() {
            self.put(if ty.is_some() { ", " } else { " " }).operands(&instruction.operands);
        }
        self.each(&memory.scope, |out, scope| out.put(" syncscope(").show(scope).put(")"));
        self.each(memory.ordering.iter().chain(&memory.failure_ordering), |out, ordering| out.put(" ").show(ordering));
        self.each(memory.alignment, |out, bytes| out.put(", align ").show(bytes));
        match (instruction.opcode, &instruction.ty) {
            (Opcode::Alloca, Type::Scalar(Scalar::Pointer(space @ 1..))) => {
                self.put(", addrspace(").show(space).put(")")
            }
            _ => self,
        }
    }

    fn call(&mut self, instruction: &Instruction, call: &Call) -> &mut Self {
        self.each(&call.convention, |out, convention| out.put(" ").put(convention)).attributes(&call.result_attributes);
        self.put(" ").show(call.signature.as_ref().unwrap_or(&instruction.ty)).put(" ").value(&call.callee).put("(");
        self.separated(", ", instruction.operands.iter().enumerate(), |out, (index, argument)| {
            let attributes = call.argument_attributes.get(index).map_or(&[][..], Vec::as_slice);
            out.show(&argument.ty).attributes(attributes).put(" ").value(argument)
        });
        self.put(")").attributes(&call.attributes);
        if !call.bundles.is_empty() {
            self.put(" [ ")
                .separated(", ", &call.bundles, |out, (tag, inputs)| out.show(tag).put("(").operands(inputs).put(")"));
            self.put(" ]");
        }
        let targets: Vec<_> = call.targets.iter().map(|&target| Operand::label(target)).collect();
        match (instruction.opcode, &targets[..]) {
            (Opcode::Invoke, [normal, rest @ ..]) => self.put(" to ").operand(normal).put(" unwind ").operands(rest),
            (_, [normal, rest @ ..]) => self.put(" to ").operand(normal).put(" [").operands(rest).put("]"),
            _ => self,
        }
    }

    /// Prints one of the instructions that handle exceptions, other than `landingpad`.
    fn handler(&mut self, instruction: &Instruction, parent: &Operand, rest: &[Operand]) -> &mut Self {
        use Opcode::*;
        let to_caller = instruction.flags.contains(Flags::TO_CALLER);
        let unwinds = matches!(instruction.opcode, CatchSwitch | CleanupRet);
        let (rest, unwind) = rest.split_at(rest.len().saturating_sub(usize::from(unwinds && !to_caller)));
        match instruction.opcode {
            CatchRet => self.put("from ").value(parent).put(" to ").operands(rest),
            CleanupRet => self.put("from ").value(parent),
            _ => self.put("within ").value(parent).put(" [").operands(rest).put("]"),
        };
        self.put(if unwinds { " unwind " } else { "" }).put(if to_caller { "to caller" } else { "" }).operands(unwind)
    }
}
