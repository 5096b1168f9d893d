//! Gets llc's DAG for an example, as it is after InstCombine, legalisation and combining.
//!
//! A release build of llc prints no dumps, but its `Cannot select` error shows the operands of the node at fault.
//! `va_end` is such a node on AMDGPU, so the example's result is made its operand.

use super::opt::Opt;
use crate::Llc;
use crate::export::example::Example;
use crate::export::ir::{Writer, format_of};
use crate::export::{ExportError, llc_flags};
use itertools::Itertools;
use lanesmith_ir::program::{self, Assembly, Attribute, Call, Opcode, Value};
use lanesmith_ir::{Builder, Dump, Node, Output, Procedure, Program, Scalar, Text, Type};
use lanesmith_isa::{Line, Operand, Target};
use std::collections::HashMap;
use std::fmt::Display;

/// The inputs lie above the registers that a function's implicit arguments take.
const FIRST_REGISTER: usize = 16;

pub struct Probe {
    pub dump: Dump,
    pub root: Output,
    /// The placeholder of each 16-bit parameter, by the node that copies it.
    halves: HashMap<usize, usize>,
}

/// Ends a function by giving this value to `va_end`.
pub fn ended_with(mut ir: Builder, mut value: program::Operand) -> Procedure {
    // An intrinsic that no combine looks through keeps a float or a half from being widened to the address.
    let word = Type::int(32);
    if value.ty.format().is_some() {
        value = ir.intrinsic("amdgcn.frexp.exp", &[&word, &value.ty], &word, &[&value]);
    } else if value.ty.store_size() == 2 {
        let zero = program::Operand::integer(&value.ty, 0);
        value = behind_barrier(&mut ir, [&value, &zero]);
    }
    let pointer = Type::Scalar(Scalar::Pointer(if value.ty == Type::int(64) { 1 } else { 3 }));
    let address = ir.cast(Opcode::IntToPtr, &value, &pointer);
    ir.intrinsic("va_end", &[&pointer], &Type::Void, &[&address]);
    ir.finish(None)
}

/// A value that needs all bits of these two.
pub fn behind_barrier(ir: &mut Builder, [a, b]: [&program::Operand; 2]) -> program::Operand {
    let [zero, table] = [(&a.ty, 0), (&Type::int(32), 1)].map(|(ty, number)| program::Operand::integer(ty, number));
    ir.overloaded("amdgcn.bitop3", &[a, b, &zero, &table])
}

/// The DAG under the `va_end` of a program.
pub fn shown(program: &impl Display, target: &Target, llc: &Llc) -> Result<Dump, ExportError> {
    let complaint = llc.run(program, 1, &llc_flags(target))?.err().map(|complaint| complaint.stderr);
    let last = Dump::read(&complaint.unwrap_or_default()).ok().and_then(|mut all| all.pop());
    last.filter(|dump| dump.nodes[0].operation == "vaend").ok_or(ExportError::NoDag)
}

/// A function that gives the example's result to `va_end`. Its inputs come whole from fixed registers, since llc would
/// build a wide parameter from words. But it would cut a half from such a register, so that is a parameter.
fn program(example: &Example) -> Program {
    let (mut writer, source, bank) =
        (Writer::new(example, "probe"), &example.source, if example.is_scalar { 's' } else { 'v' });
    let width = |index: usize| example.placeholders[index].width;
    let (halves, others): (Vec<_>, Vec<_>) = example.parameters().into_iter().partition(|&index| width(index) == 16);
    for index in halves {
        let attributes = Vec::from_iter(example.is_scalar.then(|| Attribute::word("inreg")));
        let input = writer.ir.parameter(&example.placeholders[index].name, Type::int(16), attributes);
        writer.inputs.insert(index, input);
    }
    for index in others {
        let first = FIRST_REGISTER + 2 * index;
        let register = if width(index) == 64 { format!("[{first}:{}]", first + 1) } else { first.to_string() };
        let constraints = Text::new(&format!("={{{bank}{register}}}"));
        let assembly = Value::Assembly(Assembly { options: Vec::new(), text: Text::default(), constraints }.into());
        let call = Call::through(program::Operand::new(Type::Scalar(Scalar::Pointer(0)), assembly));
        let input = writer.ir.call(call, &Type::int(width(index)), &[]);
        writer.inputs.insert(index, input);
    }
    let value = match format_of(source).filter(|format| *format != lanesmith_bits::Format::Bf16) {
        Some(format) => writer.floats(&[source], format),
        None => writer.result(source),
    };
    Program::of([ended_with(writer.ir, value)])
}

/// Parameters get virtual registers in their order, from a number that depends on the implicit arguments.
fn halves(dump: &Dump, example: &Example) -> Result<HashMap<usize, usize>, ExportError> {
    let register = |(index, node): (usize, &Node)| {
        let register = node.operands.get(1).filter(|_| node.operation == "CopyFromReg")?;
        Some((dump.nodes[register.node].details.strip_prefix('%')?.parse::<u32>().ok()?, index))
    };
    let copies = dump.nodes.iter().enumerate().filter_map(register).sorted().map(|(_, node)| node).collect_vec();
    let mut parameters = example.parameters();
    parameters.retain(|&index| example.placeholders[index].width == 16);
    let is_whole = copies.len() == parameters.len();
    is_whole.then(|| copies.into_iter().zip(parameters).collect()).ok_or(ExportError::HalfNotShown)
}

/// A dump has seven digits of a float constant, and llc's code has all its bits.
fn complete_float(node: &mut Node, llc_program: &[Line]) {
    let Some(shown) =
        node.details.parse::<f64>().ok().filter(|_| node.operation == "ConstantFP" && node.float().is_none())
    else {
        return;
    };
    let constants =
        llc_program.iter().flat_map(|line| line.statement.instructions()).flat_map(|instruction| &instruction.sources);
    let words: Vec<_> =
        constants.filter_map(|source| if let Operand::Constant(bits) = source { Some(*bits) } else { None }).collect();
    // A double may be loaded as two words, of which the low one is left out if it is zero.
    let pairs = words.iter().flat_map(|high| words.iter().chain(&[0]).map(move |low| high << 32 | low & 0xffff_ffff));
    let floats: Vec<_> = match node.types[0].as_str() {
        "f32" => words.iter().map(|&bits| (bits, f32::from_bits(bits as u32).into())).collect(),
        _ => pairs.chain(words.iter().copied()).map(|bits| (bits, f64::from_bits(bits))).collect(),
    };
    let matching = floats.into_iter().filter(|(_, value)| format!("{value:.6e}") == format!("{shown:.6e}"));
    if let Ok(bits) = matching.map(|(bits, _)| bits).unique().exactly_one() {
        node.details = format!("APFloat({bits})");
    }
}

impl Probe {
    /// `llc_program` is llc's code for the example.
    pub fn of(example: &Example, llc_program: &[Line], llc: &Llc, opt: &Opt) -> Result<Self, ExportError> {
        let mut dump = shown(&opt.combined(&program(example), &example.target)?, &example.target, llc)?;
        dump.nodes.iter_mut().for_each(|node| complete_float(node, llc_program));
        let is_barrier =
            |node: &&Node| ["llvm.amdgcn.frexp.exp", "llvm.amdgcn.bitop3"].contains(&node.operation.as_str());
        let mut root =
            *dump.nodes.iter().find(is_barrier).unwrap_or(&dump.nodes[0]).operands.get(1).ok_or(ExportError::NoDag)?;
        while let ("bitcast", &[inner]) =
            (dump.nodes[root.node].operation.as_str(), dump.nodes[root.node].operands.as_slice())
            && !(dump.nodes[inner.node].operation == "BUILD_VECTOR" && dump.nodes[inner.node].types[0].ends_with("32"))
        {
            root = inner;
        }
        Ok(Self { halves: halves(&dump, example)?, dump, root })
    }

    pub fn node(&self, output: Output) -> &Node {
        &self.dump.nodes[output.node]
    }

    pub fn is_half(&self, output: Output) -> bool {
        matches!(self.node(output).types[0].as_str(), "i16" | "f16" | "bf16")
    }

    /// The placeholder whose register this value is copied from.
    pub fn parameter(&self, output: Output) -> Option<usize> {
        if let Some(&index) = self.halves.get(&output.node) {
            return Some(index);
        }
        let node = Some(self.node(output)).filter(|node| node.operation == "CopyFromReg")?;
        let number = self.node(*node.operands.get(1)?).details.split_once("gpr")?.1.split('_').next()?;
        Some(number.parse::<usize>().ok()?.checked_sub(FIRST_REGISTER)? / 2)
    }

    /// The operands that a pattern spells: not an intrinsic's number, nor the flag of `fp_round`.
    pub fn operands(&self, output: Output) -> Vec<Output> {
        let (node, all) = (self.node(output), self.node(output).operands.as_slice());
        match node.operation.as_str() {
            "CopyFromReg" => Vec::new(),
            "fp_round" => all.iter().take(1).copied().collect(),
            other => all.iter().skip(other.starts_with("llvm.").into()).copied().collect(),
        }
    }

    /// The tree under the root, in which a shared node comes up more than once.
    pub fn tree(&self) -> Vec<Output> {
        let (mut all, mut pending) = (Vec::new(), vec![self.root]);
        while let Some(output) = pending.pop() {
            pending.extend(self.operands(output).into_iter().rev());
            all.push(output);
        }
        all
    }

    /// The nodes that have this operand, each as often as it has it.
    pub fn users(&self, output: Output) -> Vec<Output> {
        let uses =
            |user: Output| self.operands(user).into_iter().filter(move |operand| *operand == output).map(move |_| user);
        self.tree().into_iter().unique().flat_map(uses).collect()
    }

    /// The placeholder that has this constant as its sample, among the `open` placeholders.
    pub fn constant(&self, output: Output, example: &Example, open: &[usize]) -> Option<usize> {
        let node = self.node(output);
        let has_sample = |&index: &usize| {
            example.samples[index].is_some_and(|sample| {
                Some(sample.signed()) == node.integer()
                    && node.types[0] == format!("i{}", example.placeholders[index].width)
            })
        };
        open.iter().copied().find(has_sample)
    }

    /// Whether `AMDGPUDAGToDAGISel::Select` takes the root before any pattern is tried.
    pub fn is_selected_by_hand(&self) -> bool {
        let node = self.node(self.root);
        let has_constants =
            |node: &Node| node.operands[1..].iter().all(|&operand| self.node(operand).integer().is_some());
        let is_field_of = |names: &[&str]| {
            let inner = self.node(node.operands[0]);
            node.types[0] == "i32" && names.contains(&inner.operation.as_str()) && has_constants(inner)
        };
        match node.operation.as_str() {
            "BUILD_VECTOR" | "scalar_to_vector" => !node.types[0].ends_with("16"),
            "BFE_U32" | "BFE_I32" => has_constants(node),
            "and" => has_constants(node) && is_field_of(&["srl"]),
            "srl" | "sra" => has_constants(node) && is_field_of(&["and", "shl"]),
            "sign_extend_inreg" => is_field_of(&["srl"]),
            other => other.starts_with("MAD_") && other.contains("64"),
        }
    }
}
