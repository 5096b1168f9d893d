//! A method for each kind of instruction.

use crate::intrinsic;
use crate::name::Name;
use crate::problem::Place;
use crate::program::{
    Attribute, Block, BlockId, Call, Detail, Instruction, Opcode, Operand, Parameter, Predicate, Procedure, Value,
};
use crate::types::Type;

/// Appends instructions to a procedure, and names their results `%t0`, `%t1` and so on.
///
/// The builder does not check types: [`Function::of`](crate::Function::of) does.
pub struct Builder {
    pub procedure: Procedure,
    block: BlockId,
    /// Each instruction's place is the line on which a straight-line procedure prints it.
    line: u32,
    results: usize,
    reuses_results: bool,
}

impl Builder {
    pub fn new(name: &str) -> Self {
        let (place, entry) = (Place { line: 1, column: 1 }, Block { name: Name::number(0), ..Block::default() });
        Self::resume(Procedure { name: Name::new(name), place, blocks: vec![entry], ..Procedure::default() })
    }

    /// Goes on at the end of the last block of a procedure that a builder has begun.
    pub fn resume(procedure: Procedure) -> Self {
        let block = BlockId(procedure.blocks.len().saturating_sub(1) as u32);
        let (line, results) =
            (procedure.instructions().count() as u32 + 1, procedure.locals.len() - procedure.parameters.len());
        Self { procedure, block, line, results, reuses_results: false }
    }

    /// Makes an instruction that the block already has give its earlier result. Only pure code may be built so.
    pub fn reusing_results(self) -> Self {
        Self { reuses_results: true, ..self }
    }

    /// Ends the current block with a `ret`, whose operand gives the procedure its type.
    pub fn finish(mut self, returned: Option<Operand>) -> Procedure {
        self.procedure.result = returned.as_ref().map_or(Type::Void, |operand| operand.ty.clone());
        self.push(Instruction::of(Opcode::Ret, Vec::from_iter(returned)));
        self.procedure
    }

    pub fn parameter(&mut self, name: &str, ty: Type, attributes: Vec<Attribute>) -> Operand {
        let (local, place) = (self.procedure.add_local(Name::new(name)), self.procedure.place);
        self.procedure.parameters.push(Parameter { local, ty: ty.clone(), attributes, place });
        Operand::new(ty, Value::Local(local))
    }

    /// Adds an empty block, without entering it.
    pub fn add_block(&mut self, name: &str) -> BlockId {
        self.procedure.blocks.push(Block { name: Name::new(name), has_label: true, ..Block::default() });
        BlockId(self.procedure.blocks.len() as u32 - 1)
    }

    pub fn enter(&mut self, block: BlockId) {
        self.block = block;
    }

    /// The instructions of the current block so far.
    pub fn instructions(&self) -> &[Instruction] {
        &self.procedure.blocks[self.block.index()].instructions
    }

    /// Gives a parameter or a result another name. A constant has no name to change.
    pub fn rename(&mut self, operand: &Operand, name: &str) {
        if let Some(local) = operand.local() {
            self.procedure.locals[local.index()] = Name::new(name);
        }
    }

    /// Appends any instruction, and gives its result. An instruction of type `void` gives a placeholder.
    pub fn push(&mut self, mut instruction: Instruction) -> Operand {
        let result = |instruction: &Instruction| {
            Operand::new(instruction.ty.clone(), instruction.result.map_or(Value::Poison, Value::Local))
        };
        let is_same = |earlier: &&Instruction| {
            let Instruction { opcode, flags, ty, operands, detail, .. } = &instruction;
            (opcode, flags, ty, operands, detail)
                == (&earlier.opcode, &earlier.flags, &earlier.ty, &earlier.operands, &earlier.detail)
        };
        if self.reuses_results
            && let Some(earlier) = self.instructions().iter().find(is_same)
        {
            return result(earlier);
        }
        self.line += 1;
        instruction.place = Place { line: self.line, column: 0 };
        instruction.operands.iter_mut().for_each(|operand| operand.place = instruction.place);
        instruction.result = (instruction.ty != Type::Void).then(|| {
            self.results += 1;
            self.procedure.add_local(Name::new(&format!("t{}", self.results - 1)))
        });
        let operand = result(&instruction);
        self.procedure.blocks[self.block.index()].instructions.push(instruction);
        operand
    }

    /// Appends an instruction whose type follows from its operands, such as `select`, `fneg` or `insertelement`.
    pub fn apply(&mut self, opcode: Opcode, operands: &[&Operand]) -> Operand {
        self.push(Instruction::of(opcode, cloned(operands)))
    }

    pub fn binary(&mut self, opcode: Opcode, a: &Operand, b: &Operand) -> Operand {
        self.apply(opcode, &[a, b])
    }

    /// Appends a binary instruction whose second operand has `constant` in every lane.
    pub fn binary_with(&mut self, opcode: Opcode, a: &Operand, constant: impl Into<i128>) -> Operand {
        self.binary(opcode, a, &Operand::integer(&a.ty, constant))
    }

    /// A value that already has the type needs no instruction.
    pub fn cast(&mut self, opcode: Opcode, value: &Operand, ty: &Type) -> Operand {
        if value.ty == *ty {
            value.clone()
        } else {
            self.push(Instruction::new(opcode, ty.clone(), vec![value.clone()]))
        }
    }

    /// Appends an `fcmp` for floats, and otherwise an `icmp`.
    pub fn compare(&mut self, predicate: Predicate, a: &Operand, b: &Operand) -> Operand {
        let opcode = if a.ty.format().is_some() { Opcode::FCmp } else { Opcode::ICmp };
        self.push(Instruction::of(opcode, cloned(&[a, b])).with(Detail::Predicate(predicate)))
    }

    pub fn extract_lane(&mut self, vector: &Operand, lane: impl Into<i128>) -> Operand {
        self.apply(Opcode::ExtractElement, &[vector, &Operand::integer(&Type::int(32), lane)])
    }

    pub fn insert_lane(&mut self, vector: &Operand, element: &Operand, lane: impl Into<i128>) -> Operand {
        self.apply(Opcode::InsertElement, &[vector, element, &Operand::integer(&Type::int(32), lane)])
    }

    /// A lane whose index is `None` is poison.
    pub fn shuffle(&mut self, a: &Operand, b: &Operand, mask: impl IntoIterator<Item = Option<u32>>) -> Operand {
        let word = Type::int(32);
        let index = |index: Option<u32>| index.map_or(Operand::poison(&word), |index| Operand::integer(&word, index));
        self.apply(Opcode::ShuffleVector, &[a, b, &Operand::vector(mask.into_iter().map(index).collect())])
    }

    pub fn extract_member(&mut self, whole: &Operand, index: u64) -> Operand {
        let ty = whole.ty.member(index).cloned().unwrap_or_default();
        self.push(Instruction::new(Opcode::ExtractValue, ty, cloned(&[whole])).with(Detail::Indices([index].into())))
    }

    pub fn insert_member(&mut self, whole: &Operand, member: &Operand, index: u64) -> Operand {
        self.push(Instruction::of(Opcode::InsertValue, cloned(&[whole, member])).with(Detail::Indices([index].into())))
    }

    pub fn call(&mut self, call: Call, ty: &Type, arguments: &[&Operand]) -> Operand {
        self.push(Instruction::new(Opcode::Call, ty.clone(), cloned(arguments)).with(Detail::Call(call.into())))
    }

    /// Calls `llvm.{name}`, with a suffix for each of the `overloads`.
    pub fn intrinsic(&mut self, name: &str, overloads: &[&Type], ty: &Type, arguments: &[&Operand]) -> Operand {
        let suffixes: String = overloads.iter().map(|ty| intrinsic::suffix(ty)).collect();
        self.call(Call::to(Name::new(&format!("llvm.{name}{suffixes}"))), ty, arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument, and that gives the same type.
    pub fn overloaded(&mut self, name: &str, arguments: &[&Operand]) -> Operand {
        let ty = arguments.first().map_or(Type::Void, |first| first.ty.clone());
        self.intrinsic(name, &[&ty], &ty, arguments)
    }
}

fn cloned(operands: &[&Operand]) -> Vec<Operand> {
    operands.iter().copied().cloned().collect()
}
