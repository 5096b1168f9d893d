//! Sums of products under `reassoc`, in the order in which every product can be fused.

use super::freedoms::is_product;
use super::operation::{Arithmetic, Instruction, Operand, Operation, Source};
use super::signature::Function;
use crate::intrinsic::stem;
use crate::program::Flags;

/// Without `nsz` another order of products may change the sign of a zero.
const FREE: Flags = Flags::REASSOC.union(Flags::NSZ).union(Flags::CONTRACT);
/// A longer chain keeps its order, so that the time stays linear.
const MAX_LINKS: usize = 32;

struct Regrouper<'f> {
    function: &'f Function,
    body: Vec<Instruction>,
    /// The number of uses of each instruction of the new body.
    uses: Vec<u32>,
}

/// A new partial sum may be infinite or a NaN where the old one was not.
fn without_promises(sum: Instruction) -> Instruction {
    Instruction { flags: Flags::CONTRACT, attributes: None, ..sum }
}

impl Regrouper<'_> {
    /// The instruction that gives an operand, if it has no other use and may be rearranged.
    fn inner(&self, operand: &Operand) -> Option<&Instruction> {
        let position = operand.index()?.checked_sub(self.function.parameters.len())?;
        Some(&self.body[position]).filter(|instruction| self.uses[position] == 1 && self.is_free(instruction))
    }

    fn is_free(&self, instruction: &Instruction) -> bool {
        (instruction.accuracy().flags | self.function.implied_flags()).contains(FREE)
    }

    fn is_product(&self, operand: &Operand) -> bool {
        self.inner(operand).is_some_and(is_product)
    }

    /// The multiply-adds from an operand down to a bare product, each with the position of its summand.
    fn chain(&self, mut operand: Operand) -> Option<Vec<(Instruction, usize)>> {
        let mut links = Vec::new();
        while !self.is_product(&operand) {
            let link = self.inner(&operand).filter(|_| links.len() < MAX_LINKS)?;
            let summand = match &link.operation {
                Operation::Intrinsic(name) if matches!(stem(name), "fma" | "fmuladd") => 2,
                Operation::Float(Arithmetic::Add) => 1 - link.operands.iter().position(|it| self.is_product(it))?,
                _ => return None,
            };
            operand = link.operands[summand].clone();
            links.push((link.clone(), summand));
        }
        Some(links).filter(|links| !links.is_empty())
    }

    fn push(&mut self, instruction: Instruction, uses: u32) -> Source {
        self.body.push(instruction);
        self.uses.push(uses);
        Source::Value(self.function.parameters.len() + self.body.len() - 1)
    }

    /// Appends a sum with its plain summand moved to the start of its chain, where the bare product takes it.
    fn sunk(&mut self, sum: &Instruction, uses: u32) -> Option<Source> {
        (matches!(sum.operation, Operation::Float(Arithmetic::Add)) && self.is_free(sum)).then_some(())?;
        let mut sides = (0..2).filter(|&side| !self.is_product(&sum.operands[1 - side]));
        let (side, links) = sides.find_map(|side| Some((side, self.chain(sum.operands[side].clone())?)))?;
        let (mut last, (lowest, summand)) = (sum.clone(), links.last()?);
        last.operands[side] = lowest.operands[*summand].clone();
        for (mut link, summand) in links.into_iter().rev() {
            link.operands[summand].source = self.push(without_promises(last), 1);
            last = link;
        }
        Some(self.push(without_promises(last), uses))
    }
}

impl Function {
    /// The function with `a * b + c * d + e` as `a * b + (c * d + e)` wherever the flags allow. `None` if nothing changes.
    #[doc(hidden)]
    pub fn regrouped(&self) -> Option<Self> {
        self.may_contract().then_some(())?;
        let (count, mut uses) = (self.parameters.len(), vec![0; self.parameters.len() + self.body.len()]);
        let operands = self.body.iter().flat_map(|instruction| &instruction.operands).chain(&self.returned);
        operands.filter_map(Operand::index).for_each(|index| uses[index] += 1);
        let mut regrouper = Regrouper { function: self, body: Vec::new(), uses: Vec::new() };
        let mut sources: Vec<_> = (0..count).map(Source::Value).collect();
        let renumbered = |operand: &Operand, sources: &[Source]| Operand {
            ty: operand.ty.clone(),
            source: operand.index().map_or(&operand.source, |index| &sources[index]).clone(),
        };
        for (instruction, &uses) in self.body.iter().zip(&uses[count..]) {
            let operands = instruction.operands.iter().map(|operand| renumbered(operand, &sources)).collect();
            let instruction = Instruction { operands, ..instruction.clone() };
            sources.push(regrouper.sunk(&instruction, uses).unwrap_or_else(|| regrouper.push(instruction, uses)));
        }
        let returned = self.returned.as_ref().map(|operand| renumbered(operand, &sources));
        (regrouper.body.len() > self.body.len()).then(|| Self { body: regrouper.body, returned, ..self.clone() })
    }
}
