//! What a family's patterns would do to the user's modules, told without building LLVM.
//!
//! Each place that has a pattern's shape becomes inline assembly of as many instructions, on the same operands, and llc
//! compiles the function again. That shows the folds, constants and registers that the code around it loses.

use super::family::Family;
use super::pattern::{Pattern, Tools};
use super::sites::{Indexed, Matcher, Site};
use crate::export::{ExportError, llc_flags};
use crate::input::keeping;
use itertools::Itertools;
use lanesmith_ir::program::{Assembly, Call, Detail, Instruction, ItemKind, LocalId, Opcode, Operand, Value};
use lanesmith_ir::{Definition, Module, Procedure, Scalar, Text, Type};
use lanesmith_isa::{Features, Target};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

/// Vectors come apart into words as they do in the DAG, where the patterns meet them.
const PASSES: &str = "scalarizer<min-bits=32>,instnamer,print<uniformity>";

/// The change to one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub function: String,
    pub processor: &'static str,
    /// Its instructions without the patterns, and with them.
    pub instructions: [usize; 2],
}

/// A function's name, and llc's flags.
type Compilation = (String, Vec<String>);

/// A module as the selector gets it, with the names of each function's divergent values.
struct Prepared {
    module: Module,
    divergent: HashMap<String, HashSet<String>>,
    /// The length of each function without any pattern.
    lengths: Mutex<HashMap<Compilation, Option<usize>>>,
}

pub struct Corpus<'c> {
    modules: Vec<Prepared>,
    tools: &'c Tools<'c>,
    /// The processor for all functions. Without one, a function's own counts, and else the pattern's.
    target: Option<Target>,
}

fn divergent_values(report: &str) -> HashMap<String, HashSet<String>> {
    let of_function = |part: &str| {
        let names = part.lines().filter_map(|line| {
            let rest = line.trim_start().strip_prefix("DIVERGENT:")?.trim();
            let name = if rest.starts_with('%') {
                rest.split(" = ").next()
            } else {
                rest.rsplit_once(" %").map(|(_, name)| name)
            };
            Some(name?.trim_start_matches('%').trim_matches('"').to_owned())
        });
        Some((part.split_once("':")?.0.to_owned(), names.collect()))
    };
    report.split("UniformityInfo for function '").filter_map(of_function).collect()
}

pub fn triple_flag(module: &Module) -> String {
    format!("-mtriple={}", module.triple.as_deref().filter(|_| !module.is_foreign()).unwrap_or("amdgcn-amd-amdhsa"))
}

/// A function's own processor, else the one that the user has named, else all of these.
pub fn targets_of(definition: &Definition, named: Option<Target>, others: &[Target]) -> Vec<Target> {
    let declared = definition.processor.as_ref().and_then(|name| Target::new(name, "").ok());
    declared.or(named).map_or_else(|| others.into(), |target| vec![target])
}

/// The instructions that do work. A VOPD pair is two.
pub fn length(assembly: &str) -> usize {
    const IDLE: [&str; 5] = ["s_wait", "s_nop", "s_delay_alu", "s_clause", "s_code_end"];
    let code = assembly
        .lines()
        .take_while(|line| !line.starts_with(".Lfunc_end"))
        .filter(|line| line.starts_with('\t'))
        .map(str::trim);
    let work =
        code.filter(|line| line.starts_with(char::is_alphabetic) && !IDLE.iter().any(|idle| line.starts_with(idle)));
    work.map(|line| 1 + line.matches(" :: ").count()).sum()
}

/// Inline assembly that needs what the pattern's instructions need.
fn stand_in(
    pattern: &Pattern,
    site: &Site,
    root: &Instruction,
    target: &Target,
    is_divergent: &impl Fn(&Operand) -> bool,
) -> Instruction {
    let (has_literals, is_scalar) =
        (target.has(Features::GFX10_UP) || pattern.example.is_scalar, pattern.example.is_scalar);
    let literals =
        pattern.literals.iter().filter(|_| !has_literals).map(|&bits| Operand::integer(&Type::int(32), bits));
    let is_inline = |operand: &&Operand| matches!(operand.value, Value::Integer(value) if has_literals || (-16..=64).contains(&value));
    let operands = literals.chain(site.leaves.values().filter(|leaf| !is_inline(leaf)).cloned()).collect_vec();
    let mut bus = pattern.machine_code.operations() * if target.has(Features::GFX10_UP) { 2 } else { 1 };
    let constraint = |operand: &Operand| {
        let is_on_bus = !is_divergent(operand) && bus > 0;
        bus -= usize::from(is_on_bus);
        if is_scalar || is_on_bus { ",s" } else { ",v" }
    };
    let constraints = format!("={}{}", if is_scalar { 's' } else { 'v' }, operands.iter().map(constraint).join(""));
    let text = Text::new(&vec!["v_nop"; pattern.machine_code.operations()].join("\n\t"));
    let callee = Value::Assembly(Assembly { options: Vec::new(), text, constraints: Text::new(&constraints) }.into());
    let call = Call::through(Operand::new(Type::Scalar(Scalar::Pointer(0)), callee));
    Instruction {
        result: root.result,
        ..Instruction::new(Opcode::Call, root.ty.clone(), operands).with(Detail::Call(Box::new(call)))
    }
}

/// The procedure with a stand-in for each match, from the last instruction up as in selection. `None` without a match.
fn rewritten(
    procedure: &Procedure,
    patterns: &[&Pattern],
    target: &Target,
    divergent: Option<&HashSet<String>>,
) -> Option<Procedure> {
    let is_divergent = |operand: &Operand| {
        operand
            .local()
            .zip(divergent)
            .is_some_and(|(local, names)| names.contains(procedure.locals[local.index()].bare()))
    };
    let matchers = patterns.iter().filter_map(|pattern| Some((*pattern, Matcher::new(pattern)?))).collect_vec();
    let (code, mut covered, mut replacements) = (Indexed::new(procedure), HashSet::<LocalId>::new(), HashMap::new());
    for instruction in procedure.instructions().rev() {
        let Some(result) = instruction.result.filter(|result| !covered.contains(result)) else { continue };
        let is_uniform = !is_divergent(&Operand::new(instruction.ty.clone(), Value::Local(result)));
        let mut fitting = matchers.iter().filter(|(pattern, _)| pattern.example.is_scalar == is_uniform);
        if let Some((pattern, site)) =
            fitting.find_map(|(pattern, matcher)| Some((pattern, matcher.at(instruction, &code)?)))
        {
            covered.extend(site.inner.values());
            replacements.insert(result, stand_in(pattern, &site, instruction, target, &is_divergent));
        }
    }
    let mut changed = (!replacements.is_empty()).then(|| procedure.clone())?;
    for instruction in changed.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        instruction
            .result
            .and_then(|result| replacements.remove(&result))
            .into_iter()
            .for_each(|new| *instruction = new);
    }
    Some(changed)
}

impl<'c> Corpus<'c> {
    /// An error comes with the name of its module.
    pub fn new(
        modules: &[(String, Module)],
        tools: &'c Tools<'c>,
        target: Option<Target>,
    ) -> Result<Self, (String, ExportError)> {
        let prepare = |module: &Module| {
            let all = module.definitions.iter().collect_vec();
            let [text, report] = tools.opt.run(&keeping(module, &all), all.len(), &[triple_flag(module)], PASSES)?;
            Ok(Prepared {
                module: Module::read(&text)?,
                divergent: divergent_values(&report),
                lengths: Mutex::default(),
            })
        };
        Ok(Self {
            modules: modules
                .par_iter()
                .map(|(file, module)| prepare(module).map_err(|error| (file.clone(), error)))
                .collect::<Result<_, _>>()?,
            tools,
            target,
        })
    }

    /// `None` if llc fails on the function.
    fn compiled_length(
        &self,
        module: &Module,
        definition: &Definition,
        changed: Option<Procedure>,
        flags: &[String],
    ) -> Option<usize> {
        let mut program = keeping(module, &[definition]);
        for item in &mut program.items {
            if let (ItemKind::Procedure(procedure), Some(changed)) = (&mut item.kind, &changed)
                && procedure.name == changed.name
            {
                Arc::make_mut(procedure).blocks.clone_from(&changed.blocks);
            }
        }
        self.tools.llc.run(&program, 1, flags).ok()?.ok().map(|[assembly, _]| length(&assembly))
    }

    fn case(&self, prepared: &Prepared, definition: &Definition, family: &Family, target: &Target) -> Option<Case> {
        let patterns =
            family.patterns.iter().filter(|pattern| pattern.reach.contains(&target.features())).collect_vec();
        let changed =
            rewritten(definition.procedure.as_ref()?, &patterns, target, prepared.divergent.get(&definition.name))?;
        // The module keeps its own triple.
        let (flags, lock) =
            (llc_flags(target).split_off(1), || prepared.lengths.lock().expect("a panic has already ended the run"));
        let key = (definition.name.clone(), flags.clone());
        let known = lock().get(&key).copied();
        let before = known.unwrap_or_else(|| self.compiled_length(&prepared.module, definition, None, &flags));
        lock().insert(key, before);
        let instructions = [before?, self.compiled_length(&prepared.module, definition, Some(changed), &flags)?];
        Some(Case { function: definition.name.clone(), processor: target.name(), instructions })
    }

    /// Each function in which a pattern has a place.
    pub fn cases(&self, family: &Family) -> Vec<Case> {
        let (tested, mut cases) = (family.targets(), Vec::new());
        for prepared in &self.modules {
            for definition in &prepared.module.definitions {
                let targets = targets_of(definition, self.target, &tested);
                cases.extend(targets.iter().filter_map(|target| self.case(prepared, definition, family, target)));
            }
        }
        cases
    }
}

impl Case {
    /// What the worst of these cases says against a pattern.
    pub fn objection(cases: &[Self]) -> Option<String> {
        let worst = cases.iter().min_by_key(|case| case.saving()).filter(|case| case.saving() < 0)?;
        let Self { function, processor, instructions: [before, after] } = worst;
        Some(format!("it makes {function} on {processor} longer, from {before} to {after} instructions"))
    }

    pub fn saving(&self) -> i64 {
        self.instructions[0] as i64 - self.instructions[1] as i64
    }
}
