//! The nodes of a dump.

use crate::types::{Scalar, Type};
use lanesmith_bits::{Format, MAX_WIDTH};

#[derive(Clone, Debug, Default)]
pub struct Dump {
    /// The line that announces the dump, such as `Type-legalized selection DAG: %bb.0 'f:entry'`.
    pub title: Option<String>,
    pub line: u32,
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The id is empty for an operand that is printed in place, such as a constant.
    pub id: String,
    pub line: u32,
    /// The operation has no target prefix, and is empty for a node that is used but not shown.
    pub operation: String,
    /// The text after the operation: a constant's value, a register, a mask or a memory operand.
    pub details: String,
    pub types: Vec<String>,
    pub is_divergent: bool,
    pub operands: Vec<Output>,
    /// The node's line after the `=`.
    pub text: String,
    /// The nodes that have one of its results as an operand.
    pub(super) users: Vec<usize>,
}

/// One result of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub node: usize,
    pub result: usize,
}

/// The IR type of a value type such as `v2f16`; `None` for a chain or glue.
pub(super) fn value_type(name: &str) -> Option<Type> {
    const MAX_ELEMENTS: u32 = 1024;
    let scalar = |name: &str| match name {
        "f16" => Some(Scalar::Float(Format::F16)),
        "bf16" => Some(Scalar::Float(Format::Bf16)),
        "f32" => Some(Scalar::Float(Format::F32)),
        "f64" => Some(Scalar::Float(Format::F64)),
        _ => name.strip_prefix('i')?.parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width)).map(Scalar::Int),
    };
    let Some(rest) = name.strip_prefix('v') else { return scalar(name).map(Type::Scalar) };
    let (count, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    Some(Type::Vector(count.parse().ok().filter(|count| (1..=MAX_ELEMENTS).contains(count))?, scalar(element)?))
}

impl Node {
    /// The bits of an integer constant, sign-extended.
    pub fn integer(&self) -> Option<i128> {
        let value = || self.details.parse().ok().or(self.details.parse::<u128>().ok().map(|bits| bits as i128));
        self.operation.ends_with("Constant").then(value).flatten()
    }

    /// The bits of a float constant. LLVM prints seven digits, so a constant is known only if those give it exactly.
    pub fn float(&self) -> Option<u128> {
        if !self.operation.ends_with("ConstantFP") {
            return None;
        }
        if let Some(bits) = self.details.strip_prefix("APFloat(") {
            return bits.trim_end_matches(')').parse().ok();
        }
        let value = self.details.parse::<f64>().ok().filter(|value| f64::from(*value as f32) == *value)?;
        // Large integers are all floats, and seven digits do not tell neighbours apart.
        let is_exact = value.abs() < 1e7 || value.is_infinite();
        match self.types.first()?.as_str() {
            "f32" if is_exact => Some((value as f32).to_bits().into()),
            "f64" if is_exact => Some(value.to_bits().into()),
            _ => None,
        }
    }
}

impl Dump {
    /// The function that the title names.
    pub fn function(&self) -> Option<&str> {
        let quoted = self.title.as_ref()?.split_once('\'')?.1;
        Some(quoted.rsplit_once(':').map_or(quoted.trim_end_matches('\''), |(function, _)| function))
    }

    /// Whether the nodes are already machine instructions.
    pub fn is_selected(&self) -> bool {
        self.title.as_ref().is_some_and(|title| title.starts_with("Selected"))
    }

    pub fn type_of(&self, output: Output) -> Option<Type> {
        value_type(self.nodes[output.node].types.get(output.result)?)
    }

    /// A value's name in the dump: `t5`, or `t5:1` for a second result.
    pub fn name_of(&self, output: Output) -> String {
        let id = &self.nodes[output.node].id;
        if output.result == 0 { id.clone() } else { format!("{id}:{}", output.result) }
    }

    pub fn find(&self, name: &str) -> Option<Output> {
        let (id, result) = name.split_once(':').unwrap_or((name, "0"));
        let node = self.nodes.iter().position(|node| node.id == id && !id.is_empty())?;
        Some(Output { node, result: result.parse().ok()? })
    }

    /// The values that the dump stores or copies to registers, each with the type that is kept of it. A partial dump
    /// that does neither gives the values that only a side effect uses.
    pub fn roots(&self) -> Vec<(Output, Type)> {
        let named = |output: Output| self.type_of(output).filter(|_| !self.nodes[output.node].id.is_empty());
        let kept = |node: &Node| {
            let &value = match node.operation.as_str() {
                "store" => node.operands.get(1)?,
                "CopyToReg" => node.operands.get(2)?,
                _ => return None,
            };
            let narrowed = node.details.rsplit_once("trunc to ").and_then(|(_, ty)| value_type(ty.trim()));
            let is_integer = |ty: &Type| matches!(ty.scalar(), Some(Scalar::Int(_)));
            Some((value, named(value).map(|whole| narrowed.filter(is_integer).unwrap_or(whole))?))
        };
        let mut roots: Vec<_> = self.nodes.iter().filter_map(kept).collect();
        if roots.is_empty() {
            let mut is_read = vec![false; self.nodes.len()];
            let computing = self.nodes.iter().filter(|node| node.types.first().is_some_and(|ty| ty != "ch"));
            computing.flat_map(|node| &node.operands).for_each(|operand| is_read[operand.node] = true);
            let unread = (0..self.nodes.len()).filter(|&node| !is_read[node] && !self.nodes[node].operands.is_empty());
            let outputs = unread.map(|node| Output { node, result: 0 });
            roots.extend(outputs.filter_map(|output| Some((output, named(output)?))));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        roots.retain(|(output, _)| seen.insert(*output));
        roots
    }
}
