//! A module: its whole program, and the straight-line view of each function that has one.

use crate::function::Function;
use crate::function::metadata::Metadata;
use crate::function::symbol::Global;
use crate::limits::MAX_NESTING;
use crate::name::Name;
use crate::problem::Problem;
use crate::program::{Item, ItemKind, MetadataValue, Procedure, Program, Setting, Value};
use crate::triple::Triple;
use crate::view::{Context, Refusal};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A file of LLVM IR.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Module {
    /// All that the file holds. The other fields are derived from it.
    pub program: Program,
    /// The `target triple`, with `amdgcn` in place of `amdgpu` and its sub-architecture.
    pub triple: Option<String>,
    /// The processor that the triple names, as `amdgpu11.00` does gfx1100.
    pub processor: Option<String>,
    /// The `amdhsa_code_object_version` module flag.
    pub code_object_version: Option<u32>,
    /// In the order of the file.
    pub definitions: Vec<Definition>,
    #[doc(hidden)]
    pub globals: Vec<Global>,
    /// The named metadata that a code object repeats.
    #[doc(hidden)]
    pub metadata: BTreeMap<&'static str, Metadata>,
}

/// A `define`. A function that cannot be used does not affect the others.
#[derive(Debug)]
#[non_exhaustive]
pub struct Definition {
    /// The name without `@` and quotes.
    pub name: String,
    /// The function's `"target-cpu"`, or else the module's processor.
    pub processor: Option<String>,
    /// The whole function, with all its blocks. `None` if its signature or its braces cannot be read, and after
    /// [`Module::read_views`].
    pub procedure: Option<Arc<Procedure>>,
    /// The straight-line view, or why there is none.
    pub function: Result<Function, Problem>,
}

impl Module {
    /// Fails only if the text is not LLVM IR at all; each definition carries its own problem.
    pub fn read(text: &str) -> Result<Module, Problem> {
        Self::new(Program::read(text)?)
    }

    /// Like [`Module::read`], but frees each procedure once its view is derived, which about halves the memory.
    /// The module then has an empty program, so it cannot be printed.
    pub fn read_views(text: &str) -> Result<Module, Problem> {
        let mut rest = Program::read(text)?;
        let defining: Vec<_> = rest.items.extract_if(.., |item| item.defined_function().is_some()).collect();
        Self::derive(&rest, defining, false)
    }

    /// Fails only if a function is defined twice.
    pub fn new(program: Program) -> Result<Module, Problem> {
        let defining = program.items.iter().filter(|item| item.defined_function().is_some()).cloned().collect();
        let module = Self::derive(&program, defining, true)?;
        Ok(Module { program, ..module })
    }

    /// Derives all fields but the program. `defining` holds the items that define functions.
    fn derive(program: &Program, defining: Vec<Item>, keeps_procedures: bool) -> Result<Module, Problem> {
        let triple = program.setting(Setting::Triple).map(|text| Triple::read(&text.unescaped()));
        let mut context = Context::of(program);
        let mut module = Module {
            processor: triple.as_ref().and_then(Triple::exact_processor).map(str::to_owned),
            triple: triple.map(|triple| triple.name),
            code_object_version: program.metadata().filter_map(|(_, (node, _))| code_object_version(node)).last(),
            globals: program.items.iter().filter_map(|item| context.global(item)).collect(),
            metadata: program.items.iter().filter_map(|item| repeated_metadata(item, &mut context)).collect(),
            definitions: definitions(defining, keeps_procedures, &mut context)?,
            program: Program::default(),
        };
        let is_foreign = module.is_foreign();
        for definition in &mut module.definitions {
            definition.processor = definition.processor.take().or_else(|| module.processor.clone());
            // The features of another architecture mean nothing here.
            if let (true, Ok(function)) = (is_foreign, &mut definition.function) {
                function.attributes.remove("target-features");
            }
        }
        Ok(module)
    }

    /// The view of each definition with all its blocks, in their order. The module must have its program.
    #[doc(hidden)]
    pub fn flows<'m>(&'m self, definitions: &[&'m Definition]) -> Vec<Result<crate::Flow, Problem>> {
        let mut context = Context::of(&self.program);
        context.has_resources = true;
        let views = self
            .definitions
            .iter()
            .filter_map(|definition| definition.procedure.as_ref().zip(definition.function.as_ref().ok()));
        let inlinable = views.filter(|(_, function)| function.is_always_inlined());
        context.inlinable.extend(inlinable.map(|(procedure, function)| (procedure.name.clone(), function.clone())));
        let callees_have_lds = context.has_lds_outside_kernels();
        let flow = |definition: &&Definition| {
            let Some(procedure) = &definition.procedure else {
                return Err(definition.function.clone().expect_err("a definition that was read has a procedure"));
            };
            let mut flow = crate::Flow { callees_have_lds, ..context.flow(procedure)? };
            flow.function.attributes.retain(|name, _| name != "target-features" || !self.is_foreign());
            Ok(flow)
        };
        definitions.iter().map(flow).collect()
    }

    /// Whether the module names another target than amdgcn, as rustc's IR for its host does.
    #[doc(hidden)]
    pub fn is_foreign(&self) -> bool {
        self.triple.as_ref().is_some_and(|triple| !triple.is_empty() && !triple.starts_with("amdgcn"))
    }
}

fn code_object_version(node: &MetadataValue) -> Option<u32> {
    let MetadataValue::Tuple(flag) = node else { return None };
    let [_, MetadataValue::Text(name), MetadataValue::Operand(version)] = &flag[..] else { return None };
    let Value::Integer(version) = version.value else { return None };
    version.try_into().ok().filter(|_| name.bare() == "amdhsa_code_object_version")
}

fn repeated_metadata(item: &Item, context: &mut Context) -> Option<(&'static str, Metadata)> {
    let ItemKind::NamedMetadata(name, node) = &item.kind else { return None };
    let name = ["opencl.ocl.version", "llvm.printf.fmts"].into_iter().find(|wanted| *wanted == name.bare())?;
    Some((name, context.metadata(node)))
}

/// The view of a procedure, and the function whose call kept it from having one.
fn view(procedure: &Procedure, context: &mut Context) -> (Result<Function, Problem>, Option<Name>) {
    match context.function(procedure) {
        Ok(function) => (Ok(function), None),
        Err(Refusal { problem, callee }) => (Err(problem), callee),
    }
}

fn definitions(items: Vec<Item>, keeps_procedures: bool, context: &mut Context) -> Result<Vec<Definition>, Problem> {
    let (mut definitions, mut callees) = (Vec::with_capacity(items.len()), Vec::with_capacity(items.len()));
    let mut names = FxHashSet::default();
    for item in items {
        let Some(name) = item.defined_function() else { continue };
        let (procedure, attributes, (function, callee)) = match &item.kind {
            ItemKind::Procedure(procedure) => {
                (Some(procedure.clone()), &procedure.attributes[..], view(procedure, context))
            }
            ItemKind::UnreadDefinition { attributes, unread, .. } => {
                (None, &attributes[..], (Err(unread.problem.clone()), None))
            }
            _ => continue,
        };
        let processor = match &function {
            Ok(function) => function.attribute("target-cpu").map(str::to_owned),
            Err(_) => context.function_attributes(attributes).remove("target-cpu"),
        };
        let name = name.unescaped();
        if !names.insert(name.clone()) {
            return Err(item.place.invalid(format!("@{name} is defined twice")));
        }
        // Inlining still needs the procedures of its callers and callees.
        let is_needed = callee.is_some() || function.as_ref().is_ok_and(Function::is_always_inlined);
        let procedure = procedure.filter(|_| keeps_procedures || is_needed);
        definitions.push(Definition { name, processor, procedure, function });
        callees.push(callee);
    }
    inline_calls(&mut definitions, &mut callees, context);
    if !keeps_procedures {
        definitions.iter_mut().for_each(|definition| definition.procedure = None);
    }
    Ok(definitions)
}

/// A function may call one that is defined after it, so each round resolves one more level of calls.
fn inline_calls(definitions: &mut [Definition], callees: &mut [Option<Name>], context: &mut Context) {
    for _ in 0..MAX_NESTING {
        let known = context.inlinable.len();
        for definition in &*definitions {
            if let (Some(procedure), Ok(function)) = (&definition.procedure, &definition.function)
                && function.is_always_inlined()
            {
                context.inlinable.entry(procedure.name.clone()).or_insert_with(|| function.clone());
            }
        }
        if context.inlinable.len() == known {
            return;
        }
        for (definition, callee) in definitions.iter_mut().zip(&mut *callees) {
            let can_go_on = callee.as_ref().is_some_and(|callee| context.inlinable.contains_key(callee));
            if let Some(procedure) = definition.procedure.as_ref().filter(|_| can_go_on) {
                (definition.function, *callee) = view(procedure, context);
            }
        }
    }
}
