//! Compiles straight-line IR to assembly by a table of rules. It links no solver.
//!
//! ```
//! use lanesmith_backend::{Backend, Platform, Printer};
//! use lanesmith_isa::{CostModel, Target};
//!
//! let module = lanesmith_ir::Module::read(
//!     "define amdgpu_kernel void @one(ptr addrspace(1) %out) {
//!        store i32 1, ptr addrspace(1) %out
//!        ret void
//!      }",
//! )?;
//! let function = module.definitions[0].function.as_ref().unwrap();
//! let (table, target) = (lanesmith_patterns::Table::shipped(false), Target::new("gfx900", "").unwrap());
//! let kernel = Backend::new(&table, CostModel::Cycles).compile_for(function, &target, &Platform::of(&module))?;
//!
//! let mut printer = Printer::default();
//! let file = printer.function(&kernel) + &printer.end();
//! assert!(file.contains("global_store_dword") && file.contains(".amdhsa_kernel one"));
//! # Ok::<(), lanesmith_ir::Problem>(())
//! ```
//!
//! The stages are `record` (loads, stores and intrinsics), `legalise` (the word graph), `select` (the
//! cover by rules) and `finish` (registers, waits and padding).

mod code;
mod error;
mod finish;
mod kernel;
mod legalise;
mod print;
mod record;
mod select;
mod uniformity;

pub use print::Printer;

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {error::CodegenError, finish::Frame, legalise::Graph};

use lanesmith_abi::{Contract, Entry, Environment, Segment, default_triple, is_callable, largest_group, target_for};
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::{Convention, Function, Module, Problem, Symbol};
use lanesmith_isa::{Assumptions, Cost, CostModel, Line, Opcode, Target};
use lanesmith_patterns::{Index, Rule, RuleFilter, Sequence, Table};
use legalise::Context;
use print::Header;
use record::Record;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};
use uniformity::Uniformity;

/// A compiler with one table and one cost. Threads may share it.
pub struct Backend<'t> {
    table: &'t Table,
    model: CostModel,
    indices: Arc<Mutex<FxHashMap<Target, Index<'t>>>>,
    filter: Option<RuleFilter>,
}

/// What decides how a kernel is entered. The default is that of a module that says nothing.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Platform<'m> {
    /// `None` stands for `amdgcn-amd-amdhsa`, or for a shader `amdgcn-amd-amdpal`.
    pub triple: Option<&'m str>,
    /// Such as 5, or 500 as a module has it.
    pub code_object_version: Option<u32>,
    module: Option<&'m Module>,
    /// The triple of a file whose functions name none.
    shared_triple: Option<&'static str>,
}

/// A function's code, with what its file needs beside it.
pub struct Compiled {
    name: String,
    symbol: Symbol,
    header: Header,
    /// The triple that it was compiled for, which for a shader may be another than its file's.
    triple: String,
    is_entry: bool,
    /// The whole body, with its waits and its return.
    pub program: Vec<Line>,
    /// The opcodes that rules gave, each with the name of its rule.
    #[doc(hidden)]
    pub rules: Vec<(&'static Opcode, String)>,
    /// What the rules that gave its instructions rest on.
    pub assumptions: Assumptions,
    descriptor: kernel::Directives,
    metadata: String,
}

/// A function after instruction selection, for those who want to rework it before it gets registers.
#[doc(hidden)]
pub struct Selection<'w> {
    pub graph: Graph<'w>,
    pub sequence: Sequence,
    /// For each step, the name of the rule that gave it. A copy between banks has none.
    pub rules: Vec<Option<String>>,
    pub frame: Frame,
}

/// Runs a step of a recursion whose depth grows with the length of the function.
fn deeply<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, step)
}

impl<'m> Platform<'m> {
    /// What the module says.
    pub fn of(module: &'m Module) -> Self {
        let triple = module.triple.as_deref().filter(|triple| !triple.is_empty());
        let platform =
            Self { triple, code_object_version: module.code_object_version, module: Some(module), shared_triple: None };
        platform.for_file_of(module.definitions.iter().filter_map(|definition| definition.function.as_ref().ok()))
    }

    /// For a file of these functions. Shaders assemble under any triple, so the other functions decide.
    #[doc(hidden)]
    pub fn for_file_of<'f>(self, functions: impl Iterator<Item = &'f Function>) -> Self {
        Self { shared_triple: functions.map(default_triple).find(|triple| triple.ends_with("amdhsa")), ..self }
    }
}

impl Compiled {
    /// Code without a descriptor, such as the search's.
    #[doc(hidden)]
    pub fn new(function: &Function, target: &Target, platform: &Platform, program: Vec<Line>) -> Self {
        let triple = platform.triple.unwrap_or(default_triple(function));
        let of_file = platform.triple.or(platform.shared_triple).unwrap_or(triple);
        let formats = platform.module.and_then(|module| module.metadata.get("llvm.printf.fmts"));
        let header = Header {
            target: *target,
            triple: of_file.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).collect(),
            // Modules give it in hundreds.
            code_object_version: platform
                .code_object_version
                .map_or(6, |given| if given >= 100 { given / 100 } else { given }),
            printf_formats: formats.map(|list| {
                list.operands().iter().filter_map(|node| node.operands().first()?.text().map(str::to_owned)).collect()
            }),
        };
        Self {
            name: function.name.clone(),
            symbol: function.symbol.clone(),
            header,
            triple: triple.into(),
            is_entry: !is_callable(function),
            program,
            rules: Vec::new(),
            assumptions: Assumptions::NONE,
            descriptor: Vec::new(),
            metadata: String::new(),
        }
    }

    /// What the checker needs to know of how the code is entered.
    pub fn environment(&self) -> Environment<'_> {
        Environment { triple: Some(&self.triple), directives: &self.descriptor }
    }
}

impl<'t> Backend<'t> {
    /// The rules are trusted: check [`is_stamped`](lanesmith_patterns::Rule::is_stamped) on any that are not built in.
    pub fn new(table: &'t Table, model: CostModel) -> Self {
        Self { table, model, indices: Arc::default(), filter: None }
    }

    /// One with fewer rules, which shares this one's indices.
    #[doc(hidden)]
    pub fn filtered(&self, model: CostModel, filter: RuleFilter) -> Self {
        Self { model, indices: self.indices.clone(), filter: Some(filter), ..*self }
    }

    #[doc(hidden)]
    pub fn table(&self) -> &'t Table {
        self.table
    }

    #[doc(hidden)]
    pub fn model(&self) -> CostModel {
        self.model
    }

    /// The body alone, on the default platform. That of a kernel is right only with its descriptor.
    pub fn compile(&self, function: &Function, target: &Target) -> Result<Vec<Line>, Problem> {
        self.compile_for(function, target, &Platform::default()).map(|compiled| compiled.program)
    }

    /// An error names the construct that cannot be compiled, and its line.
    pub fn compile_for(&self, function: &Function, target: &Target, platform: &Platform) -> Result<Compiled, Problem> {
        // No flag may make the code longer. Only `contract` can make it shorter, so it is tried both ways.
        let function = function.without_freedoms();
        let fused = self.compile_as_written(&function, target, platform);
        let Some(plain) = function.without_contraction() else { return fused };
        let Ok(plain) = self.compile_as_written(&plain, target, platform) else { return fused };
        let is_no_worse = |fused: &Compiled| {
            let [with, without] = [fused, &plain].map(|code| Cost::of(&code.program, target));
            with.instructions <= without.instructions && self.model.rank(with) <= self.model.rank(without)
        };
        Ok(fused.ok().filter(is_no_worse).unwrap_or(plain))
    }

    fn compile_as_written(
        &self,
        function: &Function,
        target: &Target,
        platform: &Platform,
    ) -> Result<Compiled, Problem> {
        let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
        let mut compiled = Compiled::new(function, target, platform, Vec::new());
        let target = &target_for(function, &target.on_system(&compiled.triple));
        let is_hsa = compiled.environment().is_hsa(function);
        if is_hsa && function.convention == Convention::Kernel {
            compiled.descriptor = kernel::entry(function, target);
        }
        let mut record = Record::new(&source, target);
        let Entry { contract, item_ids } = Entry::new(&source, function, target, &compiled.environment(), &mut record)?;
        // Only a kernel knows which items its waves hold.
        let sizes = function.required_group_size.filter(|_| function.convention == Convention::Kernel);
        let uniformity = Uniformity::new(&record, item_ids, sizes, target.wave_size());
        let context = Context { function, record: &record, uniformity: &uniformity };
        let (graph, frame, index) =
            (Graph::new(&contract, &context, &words)?, Frame::new(function, &contract), self.index(target));
        let program = select::select(&graph, &frame, &index, self.model).and_then(|(code, rules)| {
            let fired = |(operation, rule): (&code::Operation, Option<&Rule>)| {
                Some((operation.step()?.form.opcode, rule?.record.name.clone()))
            };
            let assumed = rules.iter().flatten().flat_map(|rule| rule.assumptions().iter());
            compiled.assumptions = assumed.filter(|&assumption| target.assumptions().contains(assumption)).collect();
            compiled.rules = code.operations.iter().zip(rules).filter_map(fired).collect();
            frame.finish_code(code, self.model)
        });
        let with_limit = |reason: CodegenError| match (largest_group(function), function.convention) {
            (items, Convention::Kernel) if reason == CodegenError::OutOfVgprs => {
                format!(
                    "{reason}, of which a group of {items} work-items leaves {}",
                    target.vector_registers_for_group(items)
                )
            }
            _ => reason.to_string(),
        };
        compiled.program = program.map_err(|reason| function.place.unsupported(with_limit(reason)))?;
        if !compiled.descriptor.is_empty() {
            let (segment, usage) = (
                Segment::new(function, &compiled.environment())?,
                kernel::Usage::of(&compiled.program, &frame.inputs, target),
            );
            let (metadata, bytes) = kernel::metadata(function, platform.module, &segment, usage, &compiled.header);
            compiled.descriptor.extend(kernel::resources(usage, bytes, target));
            compiled.metadata = metadata;
        }
        Ok(compiled)
    }

    /// For a function that uses only registers. The contract must be of a `Canonical` pool, and `words` a
    /// `Folded` one.
    #[doc(hidden)]
    pub fn select<'w>(
        &self,
        function: &Function,
        contract: &Contract,
        words: &'w Pool,
    ) -> Result<Selection<'w>, Problem> {
        let (frame, record) =
            (Frame::new(function, contract), Record::new(contract.undefined.pool(), contract.machine.target()));
        let context = Context { function, record: &record, uniformity: &Uniformity::default() };
        let (graph, index) = (Graph::new(contract, &context, words)?, self.index(&frame.target));
        let (code, rules) = select::select(&graph, &frame, &index, self.model)
            .map_err(|reason| function.place.unsupported(reason.to_string()))?;
        let steps = code.operations.iter().filter_map(|operation| operation.step().copied()).collect();
        let rules = rules.into_iter().map(|rule| rule.map(|rule| rule.record.name.clone())).collect();
        Ok(Selection { graph, sequence: Sequence { steps, outputs: code.outputs }, rules, frame })
    }

    #[doc(hidden)]
    pub fn index(&self, target: &Target) -> Index<'t> {
        let mut indices = self.indices.lock().expect("building an index does not panic");
        let index = indices.entry(*target).or_insert_with(|| Index::new(self.table, target));
        self.filter.clone().map_or_else(|| index.clone(), |filter| index.filtered(filter))
    }
}
