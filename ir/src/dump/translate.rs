//! Translates the nodes under one value of a dump into an IR function, in which each node keeps its name.

use super::graph::{Dump, Output};
use super::nodes::meaning;
use super::translator::{Translator, in_registers};
use crate::function::Function;
use crate::problem::{Place, Problem, ProblemKind};
use crate::program::{Opcode, Procedure};
use crate::types::Type;
use itertools::Itertools;

pub struct Translation {
    /// A value whose name has a dot is a step within a node.
    pub procedure: Procedure,
    /// For each parameter, the value of the dump that it is, or is a part of.
    pub inputs: Vec<Output>,
    /// The inputs that the dump computes, but with a node that is not modelled.
    pub unmodelled: Vec<Output>,
}

impl Dump {
    /// The function `name`, which returns as much of `root` as the type `kept` holds. Loads, registers and nodes
    /// that are not modelled are its parameters, and are `inreg` unless the dump marks them as divergent.
    pub fn translate(&self, root: Output, kept: &Type, name: &str) -> Result<Translation, Problem> {
        let mut translator = Translator::new(self, root, name, meaning);
        let place = |output: Output| Place { line: self.nodes[output.node].line, column: 0 };
        let value = translator.value(root, None);
        if let Some(output) = translator.cycle {
            return Err(place(output).invalid(format!("{} depends on itself", self.name_of(output))));
        }
        let value = value.ok_or_else(|| place(root).invalid(format!("{} is not a value", self.name_of(root))))?;
        let value = translator.ir.cast(Opcode::Trunc, &value, kept);
        let value = translator.ir.cast(Opcode::BitCast, &value, &in_registers(kept));
        translator.claim_steps();
        let Translator { ir, owners, inputs, unmodelled, .. } = translator;
        let mut procedure = ir.finish(Some(value));
        let parameters = inputs.into_iter().zip(procedure.parameters);
        let inputs;
        (inputs, procedure.parameters) = parameters.sorted_by_key(|(input, _)| (input.node, input.result)).unzip();
        if let Some(problem) = Function::of(&procedure).err().filter(|problem| problem.kind == ProblemKind::Invalid) {
            let step = procedure.instructions().position(|step| step.place.line == problem.place.line);
            let owner = step.and_then(|step| owners.get(step)).unwrap_or(&root);
            return Err(place(*owner).invalid(format!("the node's operands do not fit it: {}", problem.message)));
        }
        Ok(Translation { procedure, inputs, unmodelled })
    }
}
