//! Finds the places in IR that have the shape of a pattern's example.

use super::pattern::Pattern;
use itertools::Itertools;
use lanesmith_bits::Bv;
use lanesmith_ir::Procedure;
use lanesmith_ir::program::{Detail, Instruction, LocalId, Opcode, Operand, Value};
use std::collections::{BTreeMap, HashMap};

/// One match of an example.
#[derive(Clone, Default)]
pub struct Site {
    /// The value of each of the example's leaves.
    pub leaves: BTreeMap<LocalId, Operand>,
    /// The value of each open constant, by its placeholder.
    constants: BTreeMap<usize, Bv>,
    /// The instruction that matches each of the example's.
    pub inner: BTreeMap<LocalId, LocalId>,
}

/// A procedure with the definition, the block and the number of uses of each local.
pub struct Indexed<'p> {
    definitions: HashMap<LocalId, (usize, &'p Instruction)>,
    uses: HashMap<LocalId, usize>,
}

impl<'p> Indexed<'p> {
    pub fn new(procedure: &'p Procedure) -> Self {
        let blocks = procedure.blocks.iter().enumerate();
        let all = blocks
            .flat_map(|(index, block)| block.instructions.iter().filter_map(move |it| Some((it.result?, (index, it)))));
        Self { definitions: all.collect(), uses: procedure.instructions().flat_map(Instruction::uses).counts() }
    }

    pub fn definition(&self, operand: &Operand) -> Option<&'p Instruction> {
        self.definitions.get(&operand.local()?).map(|(_, instruction)| *instruction)
    }

    /// The value under any bitcasts, which cost nothing.
    pub fn under_casts(&self, operand: &'p Operand) -> &'p Operand {
        self.definition(operand)
            .filter(|it| it.opcode == Opcode::BitCast)
            .map_or(operand, |cast| self.under_casts(&cast.operands[0]))
    }
}

fn commutes(instruction: &Instruction) -> bool {
    use Opcode::*;
    let is_extremum =
        instruction.intrinsic().is_some_and(|name| name.get(1..4).is_some_and(|stem| stem == "min" || stem == "max"));
    is_extremum || matches!(instruction.opcode, Add | Mul | And | Or | Xor | FAdd | FMul)
}

fn is_same_operation(a: &Instruction, b: &Instruction) -> bool {
    let has_same_detail = if let Detail::Call(call) = &a.detail {
        b.call().is_some_and(|other| other.callee == call.callee)
    } else {
        a.detail == b.detail
    };
    (a.opcode, &a.ty, a.operands.len()) == (b.opcode, &b.ty, b.operands.len()) && has_same_detail
}

pub struct Matcher<'p> {
    pattern: &'p Pattern,
    pub example: Indexed<'p>,
    pub root: &'p Operand,
}

impl<'p> Matcher<'p> {
    pub fn new(pattern: &'p Pattern) -> Option<Self> {
        let example = Indexed::new(&pattern.procedure);
        let root = example.under_casts(pattern.procedure.instructions().last()?.operands.first()?);
        Some(Self { pattern, example, root })
    }

    fn constant(&self, wanted: &Operand, given: &Operand, mut site: Site) -> Option<Site> {
        let (example, width) = (&self.pattern.example, wanted.ty.element_width());
        let bits = |operand: &Operand| {
            if let Value::Integer(value) = operand.value { Some(Bv::new(width, value as u128)) } else { None }
        };
        match self.pattern.open.iter().find(|&&index| bits(wanted).is_some() && example.samples[index] == bits(wanted))
        {
            Some(&index) => (*site.constants.entry(index).or_insert(bits(given)?) == bits(given)?).then_some(site),
            None => (wanted == given).then_some(site),
        }
    }

    /// Each way in which `given` has the shape of `wanted`. Selection sees one block at a time.
    fn matches(&self, wanted: &Operand, given: &Operand, code: &Indexed, block: usize, mut site: Site) -> Vec<Site> {
        let Some(local) = wanted.local() else { return Vec::from_iter(self.constant(wanted, given, site)) };
        let Some(shape) = self
            .example
            .definition(wanted)
            .filter(|_| self.example.definition(self.example.under_casts(wanted)).is_some())
        else {
            return Vec::from_iter(
                (*site.leaves.entry(local).or_insert_with(|| given.clone()) == *given && wanted.ty == given.ty)
                    .then_some(site),
            );
        };
        let found = given.local().and_then(|given| Some((given, *code.definitions.get(&given)?)));
        let Some((given, (_, instruction))) =
            found.filter(|(_, (at, it))| *at == block && is_same_operation(shape, it))
        else {
            return Vec::new();
        };
        let is_free = matches!(shape.opcode, Opcode::BitCast | Opcode::Trunc)
            && self.example.definition(&shape.operands[0]).is_none();
        let needs_one_use = wanted != self.root && self.example.uses[&local] == 1 && !is_free;
        match site.inner.insert(local, given) {
            Some(earlier) => return Vec::from_iter((earlier == given).then_some(site)),
            None if needs_one_use && code.uses.get(&given) != Some(&1) => return Vec::new(),
            None => {}
        }
        let in_order = |order: Vec<&Operand>| {
            shape.operands.iter().zip(order).fold(vec![site.clone()], |sites, (wanted, given)| {
                sites.into_iter().flat_map(|site| self.matches(wanted, given, code, block, site)).collect()
            })
        };
        let turned = commutes(shape).then(|| instruction.operands.iter().rev().collect());
        [instruction.operands.iter().collect()].into_iter().chain(turned).flat_map(in_order).collect()
    }

    /// The match whose root is this instruction, if its constants meet the pattern's conditions.
    pub fn at(&self, instruction: &Instruction, code: &Indexed) -> Option<Site> {
        let (example, result) = (&self.pattern.example, instruction.result?);
        let holds = |site: &Site| example.admits(|index| site.constants.get(&index).copied());
        let given = Operand::new(instruction.ty.clone(), Value::Local(result));
        self.example.definition(self.root)?;
        self.matches(self.root, &given, code, code.definitions[&result].0, Site::default()).into_iter().find(holds)
    }

    pub fn occurs_in(&self, procedure: &Procedure) -> bool {
        let code = Indexed::new(procedure);
        procedure.instructions().any(|instruction| self.at(instruction, &code).is_some())
    }
}
