//! Derives the view of a procedure with all its blocks.

use super::context::{Checked, Context};
use super::function::{Length, convention};
use super::instruction::{Scope, Step};
use crate::function::flow::{BasicBlock, Effect, Exit, Flow, Use};
use crate::function::operation::{Instruction, Operation};
use crate::program::{self, BlockId, Detail, Flags, Opcode, Procedure, Value};
use crate::{Convention, Name, Scalar, Type};
use lanesmith_bits::ones;
use rustc_hash::FxHashMap;

pub(super) struct FlowBuilder<'c, 'p> {
    pub scope: Scope<'c, 'p>,
    pub flow: Flow,
    length: Length,
    /// The position in the flow of each block that can be reached.
    positions: FxHashMap<BlockId, usize>,
}

fn reverse_postorder(procedure: &Procedure) -> Vec<BlockId> {
    let successors = |block: BlockId| procedure.blocks[block.index()].successors().collect::<Vec<_>>();
    let (mut order, mut is_seen) = (Vec::new(), vec![false; procedure.blocks.len()]);
    let mut path = vec![(BlockId(0), successors(BlockId(0)))];
    while let Some((block, rest)) = path.last_mut() {
        is_seen[block.index()] = true;
        match rest.pop() {
            Some(next) if is_seen[next.index()] => {}
            Some(next) => path.push((next, successors(next))),
            None => order.extend(path.pop().map(|(block, _)| block)),
        }
    }
    order.reverse();
    order
}

fn names_lds(operand: &program::Operand) -> bool {
    match &operand.value {
        Value::Global(_) => operand.ty.scalar() == Some(Scalar::Pointer(3)),
        Value::Splat(element) => names_lds(element),
        Value::Aggregate(_, members) => members.iter().any(names_lds),
        Value::Expression(expression) => expression.operands.iter().any(names_lds),
        _ => false,
    }
}

impl Context<'_> {
    pub fn has_lds_outside_kernels(&self) -> bool {
        let callable =
            self.procedures.values().filter(|procedure| !matches!(convention(procedure), Ok(Convention::Kernel)));
        callable.flat_map(|procedure| procedure.instructions()).flat_map(|step| &step.operands).any(names_lds)
    }

    pub fn flow(&mut self, procedure: &Procedure) -> Checked<Flow> {
        if procedure.is_declaration() {
            return Err(procedure.place.invalid("the function has no `ret`"));
        }
        let (order, mut function, mut length) =
            (reverse_postorder(procedure), self.header(procedure)?, Length::default());
        let mut scope = Scope::new(self, &procedure.locals);
        scope.parameters(procedure, &mut function, &mut length)?;
        let (blocks, variables, last_uses, effects) = Default::default();
        let flow = Flow { function, blocks, variables, callees_have_lds: false, last_uses, effects };
        let mut builder = FlowBuilder { scope, flow, length, positions: order.iter().copied().zip(0..).collect() };
        let blocks: Vec<_> = order.iter().map(|block| &procedure.blocks[block.index()]).collect();
        let instructions = blocks.iter().flat_map(|block| &block.instructions).filter(|step| !step.is_debug_info());
        instructions.flat_map(|step| &step.operands).try_for_each(|operand| builder.symbolic_constant(operand))?;
        blocks.iter().try_for_each(|block| builder.block(block))?;
        blocks.iter().enumerate().try_for_each(|(position, block)| builder.incoming_values(position, block))?;
        let FlowBuilder { scope, mut flow, .. } = builder;
        flow.function.parameters.iter_mut().zip(scope.values).for_each(|(parameter, (_, used))| parameter.used = used);
        Ok(flow)
    }
}

impl FlowBuilder<'_, '_> {
    /// Adds an instruction, and gives the index of its value.
    pub(super) fn push(&mut self, written: &program::Instruction, mut instruction: Instruction) -> Checked<usize> {
        let index = self.scope.values.len();
        instruction.name = self.scope.define(written.result, &instruction.ty, written.place)?;
        self.length.add(instruction.ty.count(), index, written.place)?;
        self.flow.function.body.push(instruction);
        Ok(index)
    }

    pub(super) fn push_effect(&mut self, written: &program::Instruction, effect: Effect) -> Checked<usize> {
        let (place, ty) = (written.place, self.scope.context.value_type(&written.ty, written.place)?);
        let read = written.operands.iter().filter(|_| !matches!(effect, Effect::Phi | Effect::Alloca { .. }));
        let operands = read.map(|operand| self.scope.operand(operand)).collect::<Checked<_>>()?;
        let (name, operation, flags) = (Name::default(), Operation::Effect, Flags::empty());
        let index =
            self.push(written, Instruction { name, place, operation, flags, operands, ty, attributes: None })?;
        self.flow.effects.insert(index, effect);
        Ok(index)
    }

    /// Makes an address of a global, or a constant expression, an instruction at the start of the function.
    fn symbolic_constant(&mut self, operand: &program::Operand) -> Checked<()> {
        let stand_in = |opcode, operands| program::Instruction {
            place: operand.place,
            ..program::Instruction::new(opcode, operand.ty.clone(), operands)
        };
        match &operand.value {
            _ if self.scope.constants.contains_key(operand) => return Ok(()),
            Value::Global(name) => {
                let variable = self.scope.context.global_variable(name, &operand.ty, operand.place)?;
                let known = self.flow.variables.iter().position(|known| known.name == variable.name);
                let position = known.unwrap_or(self.flow.variables.len());
                self.flow.variables.extend(known.is_none().then_some(variable));
                self.push_effect(&stand_in(Opcode::BitCast, Vec::new()), Effect::Address(position))?;
            }
            Value::Expression(expression) => {
                expression.operands.iter().try_for_each(|inner| self.symbolic_constant(inner))?;
                let detail = match (expression.opcode, &expression.ty, expression.predicate) {
                    (Opcode::GetElementPtr, Some(ty), _) => Detail::Indexed(ty.clone().into()),
                    (.., predicate) => predicate.map_or(Detail::None, Detail::Predicate),
                };
                let written = stand_in(expression.opcode, expression.operands.clone()).with(detail);
                self.plain_instruction(&program::Instruction { flags: expression.flags, ..written })?;
            }
            _ => return Ok(()),
        }
        self.scope.constants.insert(operand.clone(), self.scope.values.len() - 1);
        Ok(())
    }

    /// Adds an instruction that a function of one block could have too, or a call.
    pub(super) fn plain_instruction(&mut self, written: &program::Instruction) -> Checked<()> {
        let instruction = match self.scope.instruction(written)? {
            Step::Nothing => return Ok(()),
            Step::Instruction(instruction) => instruction,
            Step::Call(name, _) => return self.call(written, name),
            Step::Inline(callee, call) => self.scope.inlined(&mut self.flow.function, callee, &call)?,
        };
        let index = self.push(written, instruction)?;
        self.flow.last_uses.extend(
            written.attachments.iter().any(|attachment| attachment.kind.bare() == "amdgpu.last.use").then_some(index),
        );
        Ok(())
    }

    fn block(&mut self, block: &program::Block) -> Checked<()> {
        let unfinished = || block.place.invalid(format!("the block %{} has no terminator", block.name.bare()));
        let (last, others) = block.instructions.split_last().ok_or_else(unfinished)?;
        let is_entry = self.flow.blocks.is_empty();
        let (mut phis, mut first) =
            (Vec::new(), if is_entry { self.flow.function.parameters.len() } else { self.scope.values.len() });
        for written in others {
            if written.opcode == Opcode::Phi && first == self.scope.values.len() && !is_entry {
                phis.push((self.push_effect(written, Effect::Phi)?, Vec::new()));
                first += 1;
            } else {
                self.instruction(written)?;
            }
        }
        let exit = self.exit(last)?.ok_or_else(unfinished)?;
        if exit.successors().contains(&0) {
            return Err(last.place.invalid("a branch leads to the entry block"));
        }
        let (name, steps) = (block.name.bare().into(), first..self.scope.values.len());
        self.flow.blocks.push(BasicBlock { name, phis, steps, exit, place: last.place });
        Ok(())
    }

    fn exit(&mut self, last: &program::Instruction) -> Checked<Option<Exit>> {
        let block = |operand: &program::Operand| {
            operand.block().map(|block| self.positions[&block]).ok_or_else(|| operand.place.invalid("expected a label"))
        };
        let (mut cases, value, default) = match (last.opcode, &last.operands[..]) {
            (Opcode::Unreachable, _) => return Ok(Some(Exit::Unreachable)),
            (Opcode::Ret, _) => {
                return Ok(Some(Exit::Return(self.scope.returned(last, &self.flow.function.result)?.map(Use))));
            }
            (Opcode::Br, [target]) => (Vec::new(), None, block(target)?),
            (Opcode::Br, [value, if_set, if_clear]) if value.ty == Type::int(1) => {
                (vec![(1, block(if_set)?)], Some(value), block(if_clear)?)
            }
            (Opcode::Br, _) => return Err(last.place.invalid("the condition of a `br` is an i1")),
            (Opcode::Switch, [value, default, ..]) if value.ty.count() == 1 => {
                (Vec::new(), Some(value), block(default)?)
            }
            _ => return self.instruction(last).map(|()| None),
        };
        for pair in last.operands.chunks_exact(2).skip(1).filter(|_| last.opcode == Opcode::Switch) {
            let Value::Integer(case) = pair[0].value else { return Err(pair[0].place.invalid("expected an integer")) };
            cases.push((case as u128 & ones(pair[0].ty.element_width()), block(&pair[1])?));
        }
        let value = value.map(|value| self.scope.operand(value)).transpose()?.map(Use);
        Ok(Some(Exit::Branch { value, cases, default }))
    }

    /// Fills in the phis, which may name values of later blocks.
    fn incoming_values(&mut self, position: usize, block: &program::Block) -> Checked<()> {
        for (index, written) in block.instructions.iter().filter(|written| written.opcode == Opcode::Phi).enumerate() {
            let reached = written.incoming().filter_map(|(from, value)| Some((*self.positions.get(&from)?, value)));
            let incoming = reached.map(|(from, value)| Ok((from, Use(self.scope.operand(value)?))));
            self.flow.blocks[position].phis[index].1 = incoming.collect::<Checked<_>>()?;
        }
        let blocks = &self.flow.blocks;
        let sources = || (0..blocks.len()).filter(|&from| blocks[from].exit.successors().contains(&position));
        let sources: Vec<_> = if blocks[position].phis.is_empty() { Vec::new() } else { sources().collect() };
        for (phi, incoming) in &blocks[position].phis {
            if let Some(&from) = sources.iter().find(|&&from| incoming.iter().all(|(given, _)| *given != from)) {
                let place = self.flow.step(*phi).place;
                return Err(place.invalid(format!("the phi has no value for %{}", blocks[from].name)));
            }
        }
        Ok(())
    }
}
