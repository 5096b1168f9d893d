//! Branches and a loop around a case. The case itself stays one block, so that it can be varied and reduced.

use itertools::Itertools;
use lanesmith_ir::program::{Attribute, BlockId, Instruction, LocalId, Opcode, Operand, Predicate, Value};
use lanesmith_ir::{Builder, Procedure, Type};
use std::collections::HashMap;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Control {
    /// Whether each `select` on one condition is a branch, with the operands that only it uses in its arms.
    pub branches: bool,
    /// Whether the result is fed back to a parameter for some rounds, and if so whether their number is uniform.
    pub repeats: Option<bool>,
}

struct Copier {
    ir: Builder,
    copies: HashMap<LocalId, Value>,
    block: BlockId,
}

impl Copier {
    fn operand(&self, operand: &Operand) -> Operand {
        Operand {
            value: operand.local().map_or(&operand.value, |local| &self.copies[&local]).clone(),
            ..operand.clone()
        }
    }

    fn copy(&mut self, step: &Instruction) {
        let copy = Instruction {
            operands: step.operands.iter().map(|operand| self.operand(operand)).collect(),
            ..step.clone()
        };
        let value = self.ir.push(copy).value;
        self.copies.extend(step.result.map(|result| (result, value)));
    }

    fn add_block(&mut self) -> BlockId {
        self.ir.add_block(&format!("b{}", self.ir.procedure.blocks.len()))
    }

    /// Ends the block with a branch, and goes on in `next`.
    fn branch(&mut self, operands: Vec<Operand>, next: BlockId) {
        self.ir.push(Instruction::new(Opcode::Br, Type::Void, operands));
        self.ir.enter(next);
        self.block = next;
    }

    fn phi(&mut self, incoming: &[(Operand, BlockId)]) -> Operand {
        let operands = incoming.iter().flat_map(|(value, block)| [value.clone(), Operand::label(*block)]).collect();
        self.ir.push(Instruction::new(Opcode::Phi, incoming[0].0.ty.clone(), operands))
    }

    fn diamond(&mut self, select: &Instruction, sunk: &HashMap<LocalId, &Instruction>) {
        let [if_set, if_clear, join] = [(); 3].map(|()| self.add_block());
        self.branch(vec![self.operand(&select.operands[0]), Operand::label(if_set), Operand::label(if_clear)], if_set);
        let incoming = [(1, if_set, if_clear), (2, if_clear, join)].map(|(arm, block, next)| {
            select.operands[arm]
                .local()
                .and_then(|local| sunk.get(&local))
                .into_iter()
                .for_each(|step| self.copy(step));
            self.branch(vec![Operand::label(join)], next);
            (self.operand(&select.operands[arm]), block)
        });
        let value = self.phi(&incoming).value;
        self.copies.extend(select.result.map(|result| (result, value)));
    }
}

impl Control {
    /// The procedure of one block, with this control flow.
    pub fn applied_to(self, procedure: &Procedure) -> Procedure {
        let Some((end, steps)) = procedure.blocks[0].instructions.split_last().filter(|_| self != Self::default())
        else {
            return procedure.clone();
        };
        let mut copier = Copier { ir: Builder::new("f"), copies: HashMap::new(), block: BlockId(0) };
        for (parameter, number) in procedure.parameters.iter().zip(0..) {
            copier.copies.insert(
                parameter.local,
                copier.ir.parameter(&format!("x{number}"), parameter.ty.clone(), parameter.attributes.clone()).value,
            );
        }
        let (word, fed) =
            (Type::int(32), procedure.parameters.iter().find(|parameter| parameter.ty == procedure.result));
        let repeated = self.repeats.zip(fed).map(|(is_uniform, fed)| {
            let count = copier.ir.parameter(
                "rounds",
                word.clone(),
                Vec::from_iter(is_uniform.then(|| Attribute::word("inreg"))),
            );
            let (count, header) =
                (copier.ir.apply(Opcode::And, &[&count, &Operand::integer(&word, 7)]), copier.add_block());
            copier.branch(vec![Operand::label(header)], header);
            let [round, value] =
                [Operand::integer(&word, 0), Operand::new(fed.ty.clone(), copier.copies[&fed.local].clone())]
                    .map(|first| copier.phi(&[(first, BlockId(0))]));
            copier.copies.insert(fed.local, value.value);
            (header, round, count)
        });
        let is_branch =
            |step: &&Instruction| self.branches && step.opcode == Opcode::Select && step.operands[0].ty == Type::int(1);
        let uses = procedure.instructions().flat_map(Instruction::uses).counts();
        let arms = steps
            .iter()
            .filter(is_branch)
            .flat_map(|select| &select.operands[1..])
            .filter_map(Operand::local)
            .filter(|arm| uses[arm] == 1)
            .collect_vec();
        let sunk: HashMap<_, _> = steps
            .iter()
            .filter(|step| !is_branch(step))
            .filter_map(|step| Some((step.result.filter(|result| arms.contains(result))?, step)))
            .collect();
        for step in steps.iter().filter(|step| step.result.is_none_or(|result| !sunk.contains_key(&result))) {
            if is_branch(&step) { copier.diamond(step, &sunk) } else { copier.copy(step) }
        }
        let result = end.operands.first().map(|result| copier.operand(result));
        if let Some(((header, round, count), result)) = repeated.zip(result.clone()) {
            let (next, last, exit) = (
                copier.ir.apply(Opcode::Add, &[&round, &Operand::integer(&word, 1)]),
                copier.block,
                copier.add_block(),
            );
            let goes_on = copier.ir.compare(Predicate::Ult, &next, &count);
            copier.branch(vec![goes_on, Operand::label(header), Operand::label(exit)], exit);
            let phis = copier.ir.procedure.blocks[header.index()].instructions.iter_mut();
            phis.zip([next, result]).for_each(|(phi, value)| phi.operands.extend([value, Operand::label(last)]));
        }
        let Procedure { convention, result_attributes, attributes, .. } = procedure.clone();
        Procedure { convention, result_attributes, attributes, ..copier.ir.finish(result) }
    }
}
