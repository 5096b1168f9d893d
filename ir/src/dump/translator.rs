//! The walk over a dump: names each node's steps, and makes parameters of the nodes that have no meaning.

use super::graph::{Dump, Node, Output, value_type};
use crate::builder::Builder;
use crate::name::Name;
use crate::program::{Attribute, Instruction, Opcode, Operand};
use crate::types::{Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Builds the value of a node that has this type. Gives `None` if the node is not modelled.
type Meaning = fn(&mut Translator, Output, &Type) -> Option<Operand>;

/// How a narrow value becomes a wider one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Widening {
    Zero,
    Sign,
    /// The upper bits may be anything.
    Any,
}

/// Registers hold a vector of bytes packed, whereas the calling convention would spread it out.
pub(super) fn in_registers(ty: &Type) -> Type {
    match (ty, ty.element_width() * ty.count() as u32) {
        (Type::Vector(_, scalar), bits) if scalar.width() < 16 && bits <= 128 => Type::int(bits),
        (Type::Vector(_, scalar), bits) if scalar.width() < 16 && bits % 32 == 0 => {
            Type::Vector(bits / 32, Scalar::Int(32))
        }
        _ => ty.clone(),
    }
}

pub(super) struct Translator<'d> {
    pub dump: &'d Dump,
    pub ir: Builder,
    /// For each instruction, the value of the dump that it helps to compute.
    pub owners: Vec<Output>,
    /// For each parameter, the value of the dump that it is, or is a part of.
    pub inputs: Vec<Output>,
    pub unmodelled: Vec<Output>,
    pub cycle: Option<Output>,
    meaning: Meaning,
    done: FxHashMap<Output, Operand>,
    begun: FxHashSet<Output>,
    current: Output,
}

impl<'d> Translator<'d> {
    pub fn new(dump: &'d Dump, root: Output, name: &str, meaning: Meaning) -> Self {
        let (owners, inputs, unmodelled, done, begun) = Default::default();
        Self {
            dump,
            ir: Builder::new(name),
            owners,
            inputs,
            unmodelled,
            cycle: None,
            meaning,
            done,
            begun,
            current: root,
        }
    }

    pub fn node(&self, output: Output) -> &'d Node {
        &self.dump.nodes[output.node]
    }

    fn users(&self, output: Output) -> impl Iterator<Item = &'d Node> + use<'d> {
        let nodes = &self.dump.nodes;
        nodes[output.node].users.iter().map(|&user| &nodes[user]).filter(move |user| user.operands.contains(&output))
    }

    fn name(&self, output: Output) -> String {
        Some(self.dump.name_of(output)).filter(|name| !name.is_empty()).unwrap_or(format!("constant{}", output.node))
    }

    /// Makes the instructions that have no owner yet steps of the current node, and names them after it.
    pub fn claim_steps(&mut self) {
        for index in self.owners.len()..self.ir.instructions().len() {
            if let Some(result) = self.ir.instructions()[index].result {
                self.ir.procedure.locals[result.index()] = Name::new(&format!("{}.{index}", self.name(self.current)));
            }
            self.owners.push(self.current);
        }
    }

    /// Truncates or extends a value.
    pub fn resize(&mut self, widening: Widening, value: &Operand, ty: &Type) -> Operand {
        let from = value.ty.element_width();
        match widening {
            _ if from >= ty.element_width() => self.ir.cast(Opcode::Trunc, value, ty),
            Widening::Any => {
                let (low, any) = (self.ir.cast(Opcode::ZExt, value, ty), self.anything(ty));
                let high = self.ir.binary_with(Opcode::Shl, &any, from);
                self.ir.binary(Opcode::Or, &low, &high)
            }
            _ => self.ir.cast(Opcode::extension(widening == Widening::Sign), value, ty),
        }
    }

    /// Arbitrary bits. Plain `poison` would spoil every value that some of its bits are cast into.
    pub fn anything(&mut self, ty: &Type) -> Operand {
        self.ir.apply(Opcode::Freeze, &[&Operand::poison(ty)])
    }

    /// `expected` is the type to take for a node that the dump does not show.
    pub fn value(&mut self, output: Output, expected: Option<&Type>) -> Option<Operand> {
        if let Some(known) = self.done.get(&output) {
            return Some(known.clone());
        }
        let node = self.node(output);
        let ty = self.dump.type_of(output).or(expected.filter(|_| node.types.is_empty()).cloned())?;
        if !self.begun.insert(output) {
            self.cycle = Some(output);
            return None;
        }
        self.claim_steps();
        let outer = std::mem::replace(&mut self.current, output);
        let value = self.literal(node, &ty).unwrap_or_else(|| {
            // A chain of nodes may be as long as the dump.
            let meaning = stacker::maybe_grow(256 << 10, 8 << 20, || (self.meaning)(self, output, &ty));
            let value = meaning.unwrap_or_else(|| self.input(output, &ty));
            self.named(value)
        });
        self.claim_steps();
        self.current = outer;
        self.done.insert(output, value.clone());
        Some(value)
    }

    fn literal(&mut self, node: &Node, ty: &Type) -> Option<Operand> {
        if let Some(bits) = node.float() {
            return Some(self.ir.cast(
                Opcode::BitCast,
                &Operand::integer(&Type::int(ty.element_width()), bits as i128),
                ty,
            ));
        }
        let open = matches!(node.operation.as_str(), "undef" | "poison").then(|| self.anything(ty));
        open.or(node.integer().map(|value| Operand::integer(ty, value)))
    }

    /// Gives the current node's name to its last step, or to a copy if the node has no step.
    fn named(&mut self, mut value: Operand) -> Operand {
        let name = self.name(self.current);
        self.claim_steps();
        if value.local().is_some_and(|local| self.ir.procedure.locals[local.index()] == Name::new(&name)) {
            return value;
        }
        let is_last = self.ir.instructions().last().is_some_and(|last| last.result == value.local());
        if !is_last || self.owners.last() != Some(&self.current) {
            value = self.ir.push(Instruction::new(Opcode::BitCast, value.ty.clone(), vec![value]));
            self.claim_steps();
        }
        self.ir.rename(&value, &name);
        value
    }

    fn parameter(&mut self, output: Output, suffix: &str, ty: Type, extension: Option<&str>) -> Operand {
        let node = self.node(output);
        // A node that the dump does not show is not known to be uniform.
        let bank = (!node.is_divergent && !node.types.is_empty()).then_some("inreg");
        self.inputs.push(output);
        self.ir.parameter(
            &(self.name(output) + suffix),
            ty,
            extension.into_iter().chain(bank).map(Attribute::word).collect(),
        )
    }

    /// A long vector would not fit the argument registers, so if it is only taken apart, the used elements are passed.
    fn used_elements(&mut self, output: Output, ty: &Type) -> Option<Operand> {
        let is_root = self.begun.len() == 1;
        (ty.element_width() >= 32 && ty.count() > 4 && !is_root).then_some(())?;
        let index = |user: &Node| {
            self.node(*user.operands.get(1)?).integer().filter(|_| user.operation == "extract_vector_elt")
        };
        let used: BTreeSet<_> = self.users(output).map(index).collect::<Option<_>>()?;
        Some(used.into_iter().fold(Operand::poison(ty), |vector, index| {
            let element = self.parameter(output, &format!(".at{index}"), ty.element(), None);
            self.ir.insert_lane(&vector, &element, index)
        }))
    }

    /// The narrower type that a load or an assertion says that a value is extended from.
    fn narrow_type(&self, output: Output, ty: &Type) -> Option<(Widening, Type)> {
        let loaded = self.node(output).details.rsplit(", ").next().and_then(|last| last.split_once(" from "));
        let asserted = self.users(output).find_map(|user| {
            let &[value, ty] = user.operands.as_slice() else { return None };
            let is_assertion = matches!(user.operation.as_str(), "AssertZext" | "AssertSext");
            (is_assertion && value == output).then(|| (user.operation.as_str(), self.node(ty).details.as_str()))
        });
        loaded.into_iter().chain(asserted).find_map(|(extension, narrow)| {
            let widening = match extension {
                "zext" | "AssertZext" => Widening::Zero,
                "sext" | "AssertSext" => Widening::Sign,
                "anyext" => Widening::Any,
                _ => return None,
            };
            let fits = |narrow: &Type| narrow.with_scalar(Scalar::Int(ty.element_width())) == *ty;
            let is_integer =
                |narrow: &Type| matches!(narrow.scalar(), Some(Scalar::Int(width)) if width < ty.element_width());
            Some((widening, value_type(narrow).filter(fits).filter(is_integer)?))
        })
    }

    /// Makes a parameter for a node.
    fn input(&mut self, output: Output, ty: &Type) -> Operand {
        let node = self.node(output);
        let is_source = node.operands.is_empty() && !node.operation.ends_with("ConstantFP")
            || node.operation == "CopyFromReg"
            || node.operation.to_lowercase().contains("load");
        self.unmodelled.extend((!is_source).then_some(output));
        if let Some(vector) = self.used_elements(output, ty) {
            return vector;
        }
        let (widening, narrow) = self.narrow_type(output, ty).unwrap_or((Widening::Any, ty.clone()));
        let extension = match (widening, &narrow) {
            (Widening::Zero, Type::Scalar(Scalar::Int(..32))) => Some("zeroext"),
            (Widening::Sign, Type::Scalar(Scalar::Int(..32))) => Some("signext"),
            _ => None,
        };
        let passed = in_registers(&narrow);
        let parameter = self.parameter(output, if passed == *ty { "" } else { ".in" }, passed, extension);
        let value = self.ir.cast(Opcode::BitCast, &parameter, &narrow);
        self.resize(widening, &value, ty)
    }
}
