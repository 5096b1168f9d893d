//! The source side of a pattern, with the predicates and transforms of its constants.

use super::cpp;
use super::prelude::Prelude;
use super::probe::Probe;
use crate::export::ExportError;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::samples::mentions;
use itertools::Itertools;
use lanesmith_ir::Output;
use lanesmith_patterns::Dag;
use std::collections::BTreeMap;

/// The nodes whose names in TableGen differ from those in a dump.
#[rustfmt::skip]
const RENAMED: [(&str, &str); 14] = [
    ("zero_extend", "zext"), ("sign_extend", "sext"), ("any_extend", "anyext"), ("truncate", "trunc"),
    ("bitcast", "bitconvert"), ("sign_extend_inreg", "sext_inreg"), ("BUILD_VECTOR", "build_vector"),
    ("extract_vector_elt", "extractelt"), ("insert_vector_elt", "insertelt"), ("fp_round", "fpround"),
    ("fp_extend", "fpextend"), ("fp16_to_fp", "f16_to_fp"), ("fp_to_fp16", "fp_to_f16"), ("FP_TO_FP16", "AMDGPUfp_to_f16"),
];

/// A name that a pattern binds.
struct Binding {
    name: String,
    /// The name with its type and predicate.
    actual: String,
    /// The text for the same leaf without a name.
    nameless: String,
    /// How often the name occurs in the source.
    places: usize,
}

pub struct Source<'a> {
    example: &'a Example,
    probe: &'a Probe,
    /// The constants that stay symbolic in the pattern.
    pub open: Vec<usize>,
    name: &'a str,
    /// For each parameter that the DAG reads, the node that the pattern binds.
    leaves: BTreeMap<usize, Output>,
    /// The names, in the order of their first occurrences.
    bound: Vec<Binding>,
    pub records: String,
    pub pattern: String,
}

impl<'a> Source<'a> {
    pub fn new(
        example: &'a Example,
        code: &ExampleCode,
        probe: &'a Probe,
        open: &[usize],
        name: &'a str,
        prelude: &mut Prelude,
    ) -> Result<Self, ExportError> {
        let mut source = Self {
            example,
            probe,
            open: open.to_vec(),
            name,
            leaves: leaves(probe),
            bound: Vec::new(),
            records: String::new(),
            pattern: String::new(),
        };
        if probe.operands(probe.root).is_empty() || source.leaves.values().contains(&probe.root) {
            return Err(ExportError::DagWithoutOperation);
        }
        let joint: Vec<_> = example.conditions.iter().filter(|condition| source.open_in(condition).len() > 1).collect();
        let walked: Vec<_> = code
            .immediates
            .iter()
            .map(|immediate| source.open_in(immediate))
            .filter(|read| read.len() > 1)
            .flatten()
            .unique()
            .collect();
        let needs_fragment = !joint.is_empty()
            || !walked.is_empty()
            || probe.operands(probe.root).len() > 2
            || probe.node(probe.root).operation == "sign_extend_inreg";
        let tree = source.node(probe.root, needs_fragment, prelude)?;
        if !needs_fragment {
            source.pattern = tree;
            return Ok(source);
        }
        let operand = |index: usize| {
            source.bound.iter().position(|binding| binding.name == example.placeholders[index].name).unwrap_or(0)
        };
        let mut checks = vec![format!("{}N->isDivergent()", if example.is_scalar { "!" } else { "" })];
        let read = joint.iter().flat_map(|condition| source.open_in(condition)).unique();
        let values: String = read
            .map(|index| {
                format!(
                    "  const APInt &Imm{index} = cast<ConstantSDNode>(Operands[{}])->getAPIntValue();\n",
                    operand(index)
                )
            })
            .collect();
        for condition in joint {
            checks.push(cpp::condition(condition, &|index| source.spelled(index))?);
        }
        // A transform finds its constants by their paths, so the match must not have commuted any operands on them.
        checks.extend(walked.iter().map(|&index| {
            format!(
                "At({{{}}}) == cast<ConstantSDNode>(Operands[{}])",
                source.path(index).iter().join(", "),
                operand(index)
            )
        }));
        let walk = "  auto At = [N](ArrayRef<unsigned> Path) {\n    const SDNode *M = N;\n    for (unsigned I : Path)\n      M = M && I < M->getNumOperands() ? M->getOperand(I).getNode() : nullptr;\n    return M;\n  };\n";
        let (walk, checks) = (if walked.is_empty() { "" } else { walk }, checks.join(" &&\n         "));
        let uses = if checks.contains("Operands") || !values.is_empty() {
            " {\n  let PredicateCodeUsesOperands = 1;\n}"
        } else {
            ";"
        };
        let formal = source.bound.iter().map(|binding| format!("node:${}", binding.name)).join(", ");
        source.records += &format!(
            "def {name}_frag : PatFrag<\n  (ops {formal}),\n  {tree}, [{{\n{values}{walk}  return {checks};\n}}]>{uses}\n"
        );
        let actual = source.bound.iter().map(|binding| binding.actual.as_str()).join(", ");
        source.pattern = format!(
            "({} ({name}_frag{} {actual}))",
            probe.node(probe.root).types[0],
            if walked.is_empty() { "" } else { ":$root" }
        );
        Ok(source)
    }

    fn open_in(&self, dag: &Dag) -> Vec<usize> {
        self.open.iter().copied().filter(|&index| mentions(dag, index)).collect()
    }

    /// A constant in C++: a variable if it is open, and else its sample.
    fn spelled(&self, index: usize) -> String {
        let sample = self.example.samples[index].filter(|_| !self.open.contains(&index));
        sample.map_or(format!("Imm{index}"), |value| {
            format!("APInt({}, {:#x})", self.example.placeholders[index].width, value.bits())
        })
    }

    /// The operands to follow from the root to a constant.
    fn path(&self, index: usize) -> Vec<usize> {
        let mut pending = vec![(self.probe.root, Vec::new())];
        while let Some((output, path)) = pending.pop() {
            if self.probe.constant(output, self.example, &self.open) == Some(index) {
                return path;
            }
            let (operands, spelled) =
                (self.probe.node(output).operands.iter().enumerate(), self.probe.operands(output));
            pending.extend(
                operands
                    .filter(|(_, operand)| spelled.contains(operand))
                    .map(|(at, &operand)| (operand, [path.clone(), vec![at]].concat())),
            );
        }
        Vec::new()
    }

    /// Binds a placeholder, and gives its text. A constant always has a predicate, if only `imm`.
    fn bind(&mut self, index: usize, ty: &str, predicate: Option<String>, is_in_fragment: bool) -> String {
        let name = &self.example.placeholders[index].name;
        let actual = predicate.as_ref().map_or(format!("{ty}:${name}"), |leaf| format!("({ty} {leaf}:${name})"));
        let nameless = format!("({ty} {})", predicate.as_deref().unwrap_or("srcvalue"));
        match self.bound.iter_mut().find(|binding| binding.name == *name) {
            Some(binding) => binding.places += 1,
            None => self.bound.push(Binding { name: name.clone(), actual: actual.clone(), nameless, places: 1 }),
        }
        if is_in_fragment { format!("node:${name}") } else { actual }
    }

    fn immediate(&mut self, index: usize, ty: &str) -> Result<String, ExportError> {
        let (conditions, record) = (
            self.example.conditions.iter().filter(|condition| self.open_in(condition) == [index]),
            format!("{}_imm{index}", self.name),
        );
        let constant = |other: usize| if other == index { "Imm".into() } else { self.spelled(other) };
        let checks: Vec<_> = conditions.map(|condition| cpp::condition(condition, &constant)).try_collect()?;
        if checks.is_empty() {
            return Ok("imm".into());
        }
        if !self.records.contains(&format!("def {record} ")) {
            self.records +=
                &format!("def {record} : IntImmLeaf<{ty}, [{{\n  return {};\n}}]>;\n", checks.join(" &&\n         "));
        }
        Ok(record)
    }

    fn node(&mut self, output: Output, is_in_fragment: bool, prelude: &mut Prelude) -> Result<String, ExportError> {
        let (probe, node) = (self.probe, self.probe.node(output));
        let (ty, name, operands) = (&node.types[0], node.operation.as_str(), probe.operands(output));
        if let Some((&index, _)) = self.leaves.iter().find(|(_, leaf)| **leaf == output) {
            return Ok(self.bind(index, ty, None, is_in_fragment));
        }
        if let Some(index) = probe.constant(output, self.example, &self.open) {
            let predicate = self.immediate(index, ty)?;
            return Ok(self.bind(index, ty, Some(predicate), is_in_fragment));
        }
        if let Some(bits) = node.float() {
            let record = format!("{}_{ty}_{bits:x}", self.name);
            let definition =
                format!("def {record} : FPImmLeaf<{ty}, [{{ return Imm.bitcastToAPInt() == {bits:#x}; }}]>;\n");
            self.records.extend((!self.records.contains(&definition)).then_some(definition));
            return Ok(format!("({ty} {record})"));
        }
        match (name, node.integer()) {
            (_, Some(value)) => return Ok(format!("({ty} {value})")),
            ("undef" | "poison", _) => return Ok(format!("({ty} undef)")),
            ("ValueType", _) => return Ok(node.details.clone()),
            _ if operands.is_empty() && name.starts_with("set") => return Ok(name.to_uppercase()),
            ("select_cc" | "vector_shuffle" | "build_pair" | "extract_element" | "freeze", _) => {
                return Err(ExportError::NodeNotMatchable(name.into()));
            }
            _ if node.types.len() > 1 || !(1..=3).contains(&operands.len()) && !name.starts_with("llvm.") => {
                return Err(ExportError::NodeNotSpellable(name.into()));
            }
            _ => {}
        }
        let operator = match (RENAMED.iter().find(|(dumped, _)| *dumped == name), name.strip_prefix("llvm.")) {
            (Some((_, renamed)), _) => (*renamed).to_owned(),
            (_, Some(intrinsic)) => format!("int_{}", intrinsic.replace('.', "_")),
            _ if name.starts_with(char::is_uppercase) => format!("AMDGPU{}", name.to_lowercase()),
            _ => name.into(),
        };
        if operator.starts_with("AMDGPU") {
            prelude.node(&operator, name, operands.len());
        }
        let users = probe
            .tree()
            .into_iter()
            .unique()
            .flat_map(|user| probe.operands(user))
            .filter(|operand| *operand == output)
            .count();
        let is_constant = operands.iter().all(|&operand| probe.node(operand).id.is_empty());
        let guard = match (output == probe.root, self.example.is_scalar, operands.len()) {
            (true, ..) if is_in_fragment => None,
            (true, true, count) => Some(["UniformUnaryFrag", "UniformBinFrag"][count - 1]),
            (true, false, count) => Some(["DivergentUnaryFrag", "DivergentBinFrag"][count - 1]),
            // A node with other users must be computed anyway, and a cast costs nothing, so neither needs a check for
            // one use.
            _ if users > 1 || is_constant || matches!(name, "bitcast" | "truncate" | "any_extend") => None,
            // These nodes have operands that a fragment cannot pass on.
            _ if name == "sign_extend_inreg" || name.starts_with("llvm.") => None,
            (.., count) => Some(["HasOneUseUnaryOp", "HasOneUseBinOp", "HasOneUseTernaryOp"][count - 1]),
        };
        let operands: Vec<_> =
            operands.iter().map(|&operand| self.node(operand, is_in_fragment, prelude)).try_collect()?;
        Ok(format!(
            "({ty} ({} {}))",
            guard.map_or(operator.clone(), |guard| format!("{guard}<{operator}>")),
            operands.join(", ")
        ))
    }

    /// TableGen refuses a name that neither the result nor a second place in the source uses.
    pub fn drop_unused_names(&mut self, result: &str) {
        let is_read = |name: &str| result.split([' ', ',', ')', ':']).any(|word| word.strip_prefix('$') == Some(name));
        for Binding { actual, nameless, .. } in
            self.bound.iter().filter(|binding| binding.places == 1 && !is_read(&binding.name))
        {
            for end in [',', ')'] {
                self.pattern = self.pattern.replace(&format!("{actual}{end}"), &format!("{nameless}{end}"));
            }
        }
    }

    pub fn has_halves(&self) -> bool {
        self.probe.tree().into_iter().any(|output| self.probe.is_half(output))
    }

    /// Whether a parameter is bound as a 16-bit value.
    pub fn is_half(&self, index: usize) -> bool {
        self.leaves.get(&index).is_some_and(|&leaf| self.probe.is_half(leaf))
    }

    pub fn gives_half(&self) -> bool {
        self.probe.is_half(self.probe.root)
    }

    /// How the result names a parameter.
    pub fn parameter(&self, index: usize) -> Result<String, ExportError> {
        let leaf = self.leaves.get(&index).ok_or(ExportError::UnboundArgument)?;
        Ok(format!("{}:${}", self.probe.node(*leaf).types[0], self.example.placeholders[index].name))
    }

    /// How the result names a word that is computed from open constants; `None` if it reads none.
    pub fn transform(&mut self, number: usize, dag: &Dag) -> Result<Option<String>, ExportError> {
        let (read, record) = (self.open_in(dag), format!("{}_xform{number}", self.name));
        let (node, argument, values) = match read.as_slice() {
            [] => return Ok(None),
            [index] => (
                "imm",
                self.example.placeholders[*index].name.as_str(),
                format!("  const APInt &Imm{index} = N->getAPIntValue();\n"),
            ),
            _ => {
                let walk = |index: &usize| self.path(*index).iter().map(|at| format!("->getOperand({at})")).join("");
                let value = |index: &usize| {
                    format!("  const APInt &Imm{index} = cast<ConstantSDNode>(N{})->getAPIntValue();\n", walk(index))
                };
                // The operator only gives `N` its C++ class.
                ("add", "root", read.iter().map(value).collect())
            }
        };
        let value = cpp::expression(dag, &|index| self.spelled(index))?;
        let definition = format!(
            "def {record} : SDNodeXForm<{node}, [{{\n{values}  return CurDAG->getTargetConstant({value}, SDLoc(N), MVT::i32);\n}}]>;\n"
        );
        self.records.extend((!self.records.contains(&definition)).then_some(definition));
        Ok(Some(format!("(i32 ({record} ${argument}))")))
    }
}

/// The node to bind for each parameter. It lies above the truncations and bitcasts that all uses go through, since
/// those leave the register unchanged.
fn leaves(probe: &Probe) -> BTreeMap<usize, Output> {
    let tree: Vec<_> = probe.tree().into_iter().unique().collect();
    let lifted = |mut leaf: Output| loop {
        let keeps_register = |user: &&Output| match probe.node(**user).operation.as_str() {
            "truncate" => probe.node(leaf).types[0] == "i32" && probe.node(**user).types[0] == "i16",
            other => other == "bitcast",
        };
        match tree
            .iter()
            .filter(|&&user| probe.operands(user).contains(&leaf))
            .exactly_one()
            .ok()
            .filter(keeps_register)
        {
            Some(&user) => leaf = user,
            None => return leaf,
        }
    };
    tree.iter().filter_map(|&output| Some((probe.parameter(output)?, lifted(output)))).collect()
}
