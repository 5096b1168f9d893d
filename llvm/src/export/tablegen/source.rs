//! The source side of a pattern, with the predicates and transforms of its constants.

use super::cpp::{Cpp, bare};
use super::definitions::{Definitions, statement};
use super::expr::Expr;
use super::prelude::Prelude;
use super::probe::Probe;
use super::vocabulary::Vocabulary;
use crate::export::ExportError;
use crate::export::example::Example;
use crate::export::samples::mentions;
use crate::words::is_among;
use itertools::Itertools;
use lanesmith_bits::{Op, Unary};
use lanesmith_ir::Output;
use lanesmith_patterns::Dag;
use std::collections::BTreeMap;

/// The nodes whose operands have their own type, so that these need no cast. For a shift, that is the first operand.
const KEEP_TYPE: &str = "add sub mul mulhu mulhs and or xor smin smax umin umax uaddsat usubsat saddsat ssubsat bswap \
                         bitreverse fadd fsub fmul fma fmad fneg fabs shl srl sra rotl rotr";

/// The nodes that compute with a float, and so are indifferent to how its sign was changed.
const ARITHMETIC: &str = "fadd fsub fmul fma fmad fp_extend fp_round fp_to_sint fp_to_uint setcc ffloor fceil ftrunc";

/// What TableGen counts for a node, for a number and for `VOP3Mods`. A predicate adds one.
pub const NODE_SIZE: u32 = 3;
const NUMBER_SIZE: u32 = 5;
pub const MODIFIERS_SIZE: u32 = 9;

/// What the writers of one family's patterns share.
pub struct Context<'c> {
    pub vocabulary: Vocabulary<'c>,
    pub definitions: Definitions,
    pub prelude: Prelude,
}

pub struct Source<'a> {
    example: &'a Example,
    probe: &'a Probe,
    /// The constants that stay symbolic in the pattern.
    pub open: Vec<usize>,
    /// For each parameter that the DAG reads, the node that the pattern binds.
    leaves: BTreeMap<usize, Output>,
    /// The parameters that are matched with their `neg` and `abs`.
    modified: Vec<usize>,
    /// The leaves that a fragment passes on, by their placeholders, in the order of their first occurrences.
    bound: Vec<(usize, Expr)>,
    pub pattern: Expr,
    /// The size by which TableGen orders the patterns for a node.
    pub complexity: u32,
}

impl<'a> Source<'a> {
    /// `takes_modifiers` says whether the result reads a parameter only as a float of this type, and could modify it.
    pub fn new(
        example: &'a Example,
        probe: &'a Probe,
        open: &[usize],
        takes_modifiers: impl Fn(usize, &str) -> bool,
        context: &mut Context,
    ) -> Result<Self, ExportError> {
        let leaves = leaves(probe);
        let is_modified = |(&index, &leaf): (&usize, &Output)| {
            let is_arithmetic = |user: &Output| is_among(&probe.node(*user).operation, ARITHMETIC);
            (probe.users(leaf).iter().all(is_arithmetic) && takes_modifiers(index, &probe.node(leaf).types[0]))
                .then_some(index)
        };
        let (modified, pattern) = (leaves.iter().filter_map(is_modified).collect(), Expr::word(""));
        let mut source =
            Self { example, probe, open: open.to_vec(), leaves, modified, bound: Vec::new(), pattern, complexity: 0 };
        if probe.operands(probe.root).is_empty() || source.leaves.values().contains(&probe.root) {
            return Err(ExportError::DagWithoutOperation);
        }
        let joint = example.conditions.iter().filter(|condition| source.open_in(condition).len() > 1).collect_vec();
        let root = probe.node(probe.root);
        let needs_fragment =
            !joint.is_empty() || probe.operands(probe.root).len() > 2 || root.operation == "sign_extend_inreg";
        let tree = source.node(probe.root, None, needs_fragment, context)?;
        source.pattern =
            if needs_fragment { source.fragment(&tree, &joint, context)?.cast(&root.types[0]) } else { tree };
        Ok(source)
    }

    /// A fragment that checks the root's divergence, and the conditions on several constants.
    fn fragment(&self, tree: &Expr, joint: &[&Dag], context: &mut Context) -> Result<Expr, ExportError> {
        if !joint.is_empty() && self.bound.iter().any(|&(index, _)| tree.uses_of(&self.name(index)) > 1) {
            return Err(ExportError::FragmentRepeatsOperand);
        }
        let mut code = String::new();
        for (position, &(index, _)) in self.bound.iter().enumerate() {
            if joint.iter().any(|condition| self.open_in(condition).contains(&index)) {
                code += &statement(&format!(
                    "const APInt &{} = Operands[{position}]->getAsAPIntVal();",
                    self.spelled(index)
                ));
            }
        }
        let mut checks = vec![format!("{}N->isDivergent()", if self.example.is_scalar { "!" } else { "" })];
        for condition in joint {
            checks.push(Cpp { constant: &|index| self.spelled(index) }.condition(condition, true)?);
        }
        code += &statement(&format!("return {};", checks.join(" && ")));
        let field = match joint.is_empty() {
            true => {
                "// The register bank of the result checks the same.\n  let GISelPredicateCode = [{ return true; }]"
            }
            false => "let PredicateCodeUsesOperands = 1",
        };
        let formals =
            Expr::node("ops", self.bound.iter().map(|&(index, _)| Expr::Named("node".into(), self.name(index))));
        let text = format!(
            "PatFrag<\n  {},\n  {}, [{{\n{code}}}]> {{\n  {field};\n}}",
            formals.laid_out(2, 1),
            tree.laid_out(2, 4)
        );
        Ok(Expr::node(context.definitions.define("frag", text), self.bound.iter().map(|(_, actual)| actual.clone())))
    }

    fn open_in(&self, dag: &Dag) -> Vec<usize> {
        self.open.iter().copied().filter(|&index| mentions(dag, index)).collect()
    }

    /// Values and constants are each numbered from zero.
    pub fn name(&self, index: usize) -> String {
        match self.open.iter().position(|&open| open == index) {
            Some(position) => format!("imm{position}"),
            None => format!("src{}", self.leaves.keys().take_while(|&&other| other < index).count()),
        }
    }

    /// A constant in C++: a variable if it is open, and else its one value.
    fn spelled(&self, index: usize) -> String {
        let sample = self.example.samples[index].filter(|_| !self.open.contains(&index));
        let width = self.example.placeholders[index].width;
        sample.map_or_else(
            || self.name(index).replace("imm", "Imm"),
            |value| format!("APInt({width}, {:#x})", value.bits()),
        )
    }

    fn bind(&mut self, index: usize, actual: Expr, is_in_fragment: bool) -> Expr {
        if self.bound.iter().all(|(known, _)| *known != index) {
            self.bound.push((index, actual.clone()));
        }
        if is_in_fragment { Expr::Named("node".into(), self.name(index)) } else { actual }
    }

    fn immediate(&self, index: usize, ty: &str, context: &mut Context) -> Result<String, ExportError> {
        let conditions = self.example.conditions.iter().filter(|condition| self.open_in(condition) == [index]);
        let cpp = Cpp { constant: &|other| if other == index { "Imm".into() } else { self.spelled(other) } };
        let checks: Vec<_> = conditions.map(|condition| cpp.condition(condition, true)).try_collect()?;
        if checks.is_empty() {
            return Ok("imm".into());
        }
        let code = statement(&format!("return {};", bare(&checks.join(" && "))));
        Ok(context.definitions.define("imm", format!("IntImmLeaf<{ty}, [{{\n{code}}}]>;")))
    }

    fn leaf(
        &mut self,
        output: Output,
        is_in_fragment: bool,
        context: &mut Context,
    ) -> Result<Option<Expr>, ExportError> {
        let (node, ty) = (self.probe.node(output), &self.probe.node(output).types[0]);
        if let Some((&index, _)) = self.leaves.iter().find(|(_, leaf)| **leaf == output) {
            let mut actual = Expr::Named(ty.clone(), self.name(index));
            if let Some(modifiers) = self.modifiers(index) {
                actual = Expr::node(context.vocabulary.record("VOP3Mods")?, [actual, modifiers]).cast(ty);
            }
            return Ok(Some(self.bind(index, actual, is_in_fragment)));
        }
        if let Some(index) = self.probe.constant(output, self.example, &self.open) {
            let actual = Expr::Named(self.immediate(index, ty, context)?, self.name(index)).cast(ty);
            return Ok(Some(self.bind(index, actual, is_in_fragment)));
        }
        if let Some(bits) = node.float() {
            let code = statement(&format!("return Imm.bitcastToAPInt() == {bits:#x};"));
            return Ok(Some(
                Expr::word(context.definitions.define("fpimm", format!("FPImmLeaf<{ty}, [{{\n{code}}}]>;"))).cast(ty),
            ));
        }
        Ok(match (node.operation.as_str(), node.integer()) {
            (_, Some(value)) if value > 64 => Some(Expr::word(format!("{value:#x}")).cast(ty)),
            (_, Some(value)) => Some(Expr::word(value).cast(ty)),
            ("undef" | "poison", _) => Some(Expr::word("undef").cast(ty)),
            ("ValueType", _) => Some(Expr::word(&node.details)),
            (name, _) if node.operands.is_empty() && name.starts_with("set") => Some(Expr::word(name.to_uppercase())),
            _ => None,
        })
    }

    fn size_of_leaf(&self, output: Output) -> u32 {
        let (node, constant) = (self.probe.node(output), self.probe.constant(output, self.example, &self.open));
        let is_tested = |index| self.example.conditions.iter().any(|condition| self.open_in(condition) == [index]);
        match (self.leaves.iter().find(|(_, leaf)| **leaf == output), constant) {
            (Some((index, _)), _) => MODIFIERS_SIZE * u32::from(self.modified.contains(index)),
            (_, Some(index)) => NODE_SIZE + u32::from(is_tested(index)),
            _ if node.float().is_some() => NODE_SIZE + 1,
            _ if node.integer().is_some() => NUMBER_SIZE,
            _ => NODE_SIZE * u32::from(is_among(&node.operation, "undef poison")),
        }
    }

    /// `implied` is the type that the node's user gives it.
    fn node(
        &mut self,
        output: Output,
        implied: Option<&str>,
        is_in_fragment: bool,
        context: &mut Context,
    ) -> Result<Expr, ExportError> {
        if let Some(leaf) = self.leaf(output, is_in_fragment, context)? {
            self.complexity += self.size_of_leaf(output);
            return Ok(leaf);
        }
        let (probe, node) = (self.probe, self.probe.node(output));
        let (ty, name, mut operands) = (node.types[0].as_str(), node.operation.as_str(), probe.operands(output));
        if is_among(name, "select_cc vector_shuffle build_pair extract_element freeze") {
            return Err(ExportError::NodeNotMatchable(name.into()));
        } else if node.types.len() > 1 || !(1..=3).contains(&operands.len()) && !name.starts_with("llvm.") {
            return Err(ExportError::NodeNotSpellable(name.into()));
        }
        let mut operator = context.vocabulary.node(name)?;
        if operator.starts_with("AMDGPU") {
            context.prelude.node(&operator, name, operands.len());
        }
        if name == "xor"
            && probe.node(operands[1]).integer() == Some(-1)
            && probe.constant(operands[1], self.example, &self.open).is_none()
        {
            (operator, operands) = ("not".into(), vec![operands[0]]);
            self.complexity += NUMBER_SIZE;
        }
        let is_constant = operands.iter().all(|&operand| probe.node(operand).id.is_empty());
        let is_parameter = |operand: &Output| self.leaves.values().contains(operand);
        let is_free_cast = is_among(name, "bitcast truncate any_extend") && operands.iter().all(is_parameter);
        // The pattern itself uses a shared node twice, and a cast of a parameter costs nothing.
        let is_guarded = output == probe.root || probe.users(output).len() == 1 && !is_constant && !is_free_cast;
        self.complexity += NODE_SIZE + u32::from(is_guarded);
        let operator = match (output == probe.root, self.example.is_scalar, operands.len()) {
            (true, ..) if is_in_fragment => operator,
            (true, true, count) => format!("{}<{operator}>", ["UniformUnaryFrag", "UniformBinFrag"][count - 1]),
            (true, false, count) => format!("{}<{operator}>", ["DivergentUnaryFrag", "DivergentBinFrag"][count - 1]),
            _ if !is_guarded => operator,
            _ if name == "sign_extend_inreg" || name.starts_with("llvm.") => {
                self.with_one_use(operator, &mut operands, context)?
            }
            (.., count) => context.vocabulary.with_one_use(&operator, count),
        };
        let is_shift = is_among(name, "shl srl sra rotl rotr");
        let implies =
            |index: usize| is_among(name, KEEP_TYPE) && !(is_shift && index == 1) || name == "select" && index > 0;
        let operand = |(index, &operand): (usize, &Output)| {
            self.node(operand, implies(index).then_some(ty), is_in_fragment, context)
        };
        let whole = Expr::Node(operator, operands.iter().enumerate().map(operand).try_collect()?);
        Ok(if implied == Some(ty) { whole } else { whole.cast(ty) })
    }

    /// A fragment for a node with one use. It keeps the operands that are no values, which it could not pass on, and
    /// leaves the others in `operands`.
    fn with_one_use(
        &mut self,
        operator: String,
        operands: &mut Vec<Output>,
        context: &mut Context,
    ) -> Result<String, ExportError> {
        let (mut formals, mut inner) = (Vec::new(), Vec::new());
        for operand in std::mem::take(operands) {
            let is_fixed = ["ValueType", "TargetConstant"].contains(&self.probe.node(operand).operation.as_str())
                && self.probe.constant(operand, self.example, &self.open).is_none();
            if is_fixed {
                inner.extend(self.leaf(operand, true, context)?);
            } else {
                formals.push(Expr::Named("node".into(), format!("src{}", formals.len())));
                inner.extend(formals.last().cloned());
                operands.push(operand);
            }
        }
        let [formals, tree] = [Expr::node("ops", formals).laid_out(2, 1), Expr::node(operator, inner).laid_out(2, 3)];
        Ok(context
            .definitions
            .define("oneuse", format!("PatFrag<\n  {formals},\n  {tree}> {{\n  let HasOneUse = 1;\n}}")))
    }

    /// TableGen refuses a name that neither the result nor a second place in the source uses.
    pub fn without_unused_names(&self, result: &Expr, context: &Context) -> Expr {
        let mut fragments = self.pattern.parts().into_iter().filter_map(|part| match part {
            // A guard for one use has names of its own.
            Expr::Node(operator, _) if !operator.contains("_oneuse") => context.definitions.text_of(operator),
            _ => None,
        });
        let fragments = fragments.join("");
        self.pattern.replacing(&|part| {
            let Expr::Named(class, name) = part else { return None };
            // The fragment has a name once among its formal operands.
            let places =
                self.pattern.uses_of(name) + fragments.matches(&format!("node:${name}")).count().saturating_sub(2);
            let nameless = if name.starts_with("imm") { Expr::word(class) } else { Expr::word("srcvalue").cast(class) };
            (places == 1 && result.uses_of(name) == 0).then_some(nameless)
        })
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

    /// How the result names a parameter, with its type.
    pub fn parameter(&self, index: usize) -> Result<Expr, ExportError> {
        let leaf = self.leaves.get(&index).ok_or(ExportError::UnboundArgument)?;
        Ok(Expr::Named(self.probe.node(*leaf).types[0].clone(), self.name(index)))
    }

    /// The name of the modifiers that are matched with a parameter.
    pub fn modifiers(&self, index: usize) -> Option<Expr> {
        self.modified.contains(&index).then(|| Expr::Named("i32".into(), format!("{}_mods", self.name(index))))
    }

    /// How the result names a word that is computed from an open constant; `None` if it reads none.
    pub fn transform(&self, dag: &Dag, context: &mut Context) -> Result<Option<Expr>, ExportError> {
        let index = match self.open_in(dag)[..] {
            [] => return Ok(None),
            [index] => index,
            _ => return Err(ExportError::TransformOfSeveral),
        };
        let (constant, name) = (Dag::Placeholder(index), Expr::Named(String::new(), self.name(index)));
        let record = match dag {
            _ if *dag == constant => return Ok(Some(Expr::Named("imm".into(), self.name(index)).cast("i32"))),
            Dag::Node((Op::Unary(Unary::PopCount), 32), operands) if operands[0] == constant => {
                context.vocabulary.record("IMMPopCount")?
            }
            _ => {
                let value = Cpp { constant: &|other| if other == index { "Imm".into() } else { self.spelled(other) } }
                    .value(dag)?;
                let code = [
                    "const APInt &Imm = N->getAPIntValue();",
                    &format!("return CurDAG->getTargetConstant({}, SDLoc(N), MVT::i32);", bare(&value)),
                ];
                context
                    .definitions
                    .define("xform", format!("SDNodeXForm<imm, [{{\n{}}}]>;", code.map(statement).concat()))
            }
        };
        Ok(Some(Expr::node(record, [name]).cast("i32")))
    }
}

/// The node to bind for each parameter. It lies above the truncations and bitcasts that all uses go through, since
/// those leave the register unchanged.
pub fn leaves(probe: &Probe) -> BTreeMap<usize, Output> {
    let lifted = |mut leaf: Output| loop {
        let keeps_register = |user: &Output| match probe.node(*user).operation.as_str() {
            "truncate" => probe.node(leaf).types[0] == "i32" && probe.node(*user).types[0] == "i16",
            other => other == "bitcast",
        };
        match probe.users(leaf).into_iter().unique().exactly_one().ok().filter(keeps_register) {
            Some(user) => leaf = user,
            None => return leaf,
        }
    };
    probe.tree().into_iter().unique().filter_map(|output| Some((probe.parameter(output)?, lifted(output)))).collect()
}
