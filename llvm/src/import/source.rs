//! The source side of a pattern: its value, the names that it binds, and what its C++ demands of them.

use super::cpp;
use super::dags::{Dags, is_never, number};
use super::expand::{Operator, Tree};
use super::matched::{Matched, split};
use super::modifiers::Folding;
use super::operations::Operation;
use super::types::Type;
use super::unsupported::Unsupported;
use lanesmith_isa::Mode;
use lanesmith_patterns::Dag;
use std::collections::BTreeMap;

/// What a name stands for in the result.
#[derive(Clone)]
pub enum Binding<'t> {
    Node(Matched<'t>),
    /// The register that a complex pattern found, with the name of its modifiers and the type that they were folded at.
    Register {
        bits: Dag,
        modifiers: Option<&'t str>,
        ty: Type,
    },
    Immediate(u32),
}

/// The choices that make one form of a tree.
#[derive(Clone, Default)]
pub struct Choices {
    /// The value of each `$modifiers` of a complex pattern, and of each constant that becomes a field of an instruction.
    pub values: BTreeMap<String, u32>,
    pub mode: Option<Mode>,
}

pub struct Source<'t> {
    pub dags: Dags,
    pub bindings: BTreeMap<&'t str, Binding<'t>>,
    pub conditions: Vec<Dag>,
    choices: &'t Choices,
}

/// The type of a node that is a value.
pub fn type_of(tree: &Tree) -> Result<Type, Unsupported> {
    let name = || tree.names.first().map_or_else(|| tree.opcode(), |name| format!("${name}"));
    tree.types.only().ok_or_else(|| Unsupported::AmbiguousType(name()))
}

/// What a complex pattern folds, and the name of the operand that gets the modifiers.
pub fn folding<'t>(tree: &'t Tree) -> Result<Option<(Folding, Option<&'t str>)>, Unsupported> {
    let Some(record) = tree.record().filter(|record| record.is("ComplexPattern")) else { return Ok(None) };
    let function = record.get("SelectFunc").text();
    let is_plain = |operand: &Tree| matches!(operand.operator, Operator::Any) && operand.checks.is_empty();
    let folding = Folding::of(function, type_of(tree)?)
        .filter(|_| !tree.operands.is_empty() && tree.operands.iter().all(is_plain));
    let folding = folding.ok_or_else(|| Unsupported::ComplexPattern(function.into()))?;
    let position = match folding {
        Folding::Signedness => Some(0),
        _ => Some(1).filter(|_| folding != Folding::Nothing),
    };
    Ok(Some((folding, position.and_then(|at| tree.operands.get(at)?.names.first()).map(String::as_str))))
}

impl<'t> Source<'t> {
    /// The source with its root. `None` if this form never matches.
    pub fn of(tree: &'t Tree<'t>, choices: &'t Choices) -> Result<Option<(Self, Matched<'t>)>, Unsupported> {
        let mut source = Self { dags: Dags::default(), bindings: BTreeMap::new(), conditions: Vec::new(), choices };
        let root = source.node(tree)?.filter(|_| !source.conditions.iter().any(is_never));
        Ok(root.map(|root| (source, root)))
    }

    fn bound(&self, name: &str) -> Result<Option<Dag>, Unsupported> {
        match self.bindings.get(name) {
            Some(Binding::Node(node)) => node.whole(&self.dags).map(Some),
            Some(Binding::Register { bits, .. }) => Ok(Some(bits.clone())),
            Some(Binding::Immediate(_)) => Err(Unsupported::Construct(format!("${name}"))),
            None => Ok(None),
        }
    }

    /// The value of a leaf. A name that occurs again is the same value.
    fn leaf(&mut self, tree: &Tree, width: u32) -> Result<Dag, Unsupported> {
        let name = tree.names.first().map_or("", String::as_str);
        Ok(match (self.bound(name)?, self.choices.values.get(name)) {
            (Some(bits), _) if self.dags.width(&bits) == width => bits,
            (Some(_), _) => return Err(Unsupported::AmbiguousType(format!("${name}"))),
            (_, Some(&value)) => number(width, value),
            _ => self.dags.placeholder(if name.is_empty() { "any" } else { name }, width, tree.is_constant()),
        })
    }

    fn folded(&mut self, tree: &'t Tree<'t>, folding: Folding, modifiers: Option<&'t str>) -> Result<Dag, Unsupported> {
        let (ty, first) = (type_of(tree)?, &tree.operands[0]);
        let chosen = modifiers.and_then(|name| self.choices.values.get(name).copied());
        let value = chosen.unwrap_or_else(|| folding.values(ty, true)[0]);
        let bits = if folding == Folding::Signedness { number(1, 0) } else { self.leaf(first, ty.bits())? };
        for (index, operand) in tree.operands.iter().enumerate() {
            for name in &operand.names {
                let binding = match index {
                    _ if Some(name.as_str()) == modifiers => Binding::Immediate(value),
                    0 => Binding::Register { bits: bits.clone(), modifiers, ty },
                    _ => Binding::Immediate(0),
                };
                self.bindings.insert(name, binding);
            }
        }
        self.dags
            .formula(&folding.formula(ty, value), &[&bits])
            .ok_or_else(|| Unsupported::ComplexPattern(tree.opcode()))
    }

    fn node(&mut self, tree: &'t Tree<'t>) -> Result<Option<Matched<'t>>, Unsupported> {
        let (folding, mut operands) = (folding(tree)?, Vec::new());
        for operand in tree.operands.iter().filter(|_| folding.is_none()) {
            if matches!(operand.operator, Operator::Width(_))
                || operand.record().is_some_and(|code| code.is("CondCode"))
            {
                continue;
            }
            let Some(matched) = self.node(operand)? else { return Ok(None) };
            operands.push(matched);
        }
        let ty = type_of(tree)?;
        let whole = match (tree.operator, folding) {
            (_, Some((folding, modifiers))) => Some(self.folded(tree, folding, modifiers)?),
            (Operator::Integer(value), _) if ty.lanes == 1 && ty.format.is_none() => Some(number(ty.width, value)),
            (Operator::Any, _) => Some(self.leaf(tree, ty.bits())?),
            (Operator::Def(_), _) if tree.is_constant() => Some(self.leaf(tree, ty.bits())?),
            _ => None,
        };
        let mode = self.choices.mode.unwrap_or(Mode::COMPUTE);
        let lanes = match whole {
            Some(whole) => Some(split(&self.dags, &whole, ty)),
            None => Operation { dags: &self.dags, mode, tree, ty, operands: &operands }.lanes()?,
        };
        let Some(matched) = lanes.map(|lanes| Matched { tree, ty, lanes, operands }) else { return Ok(None) };
        for name in &tree.names {
            match self.bound(name)? {
                Some(earlier) => self.equate(&earlier, &matched.whole(&self.dags)?, name)?,
                None => _ = self.bindings.insert(name, Binding::Node(matched.clone())),
            }
        }
        for &(fragment, this_use) in &tree.checks {
            let condition = cpp::predicate(fragment, this_use, &matched, &self.dags);
            self.conditions
                .push(condition.map_err(|cause| Unsupported::Predicate { name: fragment.label().into(), cause })?);
        }
        Ok(Some(matched))
    }

    fn equate(&mut self, earlier: &Dag, later: &Dag, name: &str) -> Result<(), Unsupported> {
        if earlier != later {
            let same = self.dags.formula("(eq $0, $1)", &[earlier, later]);
            self.conditions.push(same.ok_or_else(|| Unsupported::AmbiguousType(format!("${name}")))?);
        }
        Ok(())
    }
}
