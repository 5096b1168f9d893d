//! Compiles straight-line IR to assembly by a table of rules. It links no solver.
//!
//! [`Backend`] takes an IR function, a target and a rule table, and gives a [`Compiled`] function, which [`Printer`]
//! writes as an assembly file. The result is not trusted: `lanesmith-proofs` checks it.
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
//! Start reading at `Backend::select_as_written` in this file. It runs the stages `record` (loads, stores,
//! intrinsics and what `expand` makes of divisions), `legalise` (the word graph), `select` (the cover by rules) and `finish` (registers, waits and padding).

mod arithmetic;
mod calls;
mod code;
mod compiled;
mod error;
mod expand;
mod finish;
mod frame;
mod header;
mod kernel;
mod legalise;
mod powers;
mod print;
mod promises;
mod record;
mod select;
mod selected;
mod stack;
mod uniformity;

pub use compiled::{Compiled, Platform};
pub use print::Printer;

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    arithmetic::Arithmetic, arithmetic::ArithmeticTerms, error::CodegenError, frame::Frame, legalise::Graph,
    print::assembler_comment, selected::Selected,
};

use expand::Expander;
use lanesmith_abi::{Contract, Entry, largest_group, target_for};
use lanesmith_bits::{Level, Pool, Term};
use lanesmith_ir::{Convention, Function, Problem};
use lanesmith_isa::{Cost, CostModel, Line, Target, op};
use lanesmith_patterns::{Expansion, Index, Rule, RuleFilter, Sequence, Step, Table, Value};
use legalise::Context;
use record::Record;
use rustc_hash::FxHashMap;
use select::{Covered, Tactics};
use std::sync::{Arc, Mutex};
use uniformity::Uniformity;

/// A compiler with one table and one cost. Threads may share it.
pub struct Backend<'t> {
    table: &'t Table,
    model: CostModel,
    indices: Arc<Mutex<FxHashMap<Target, Index<'t>>>>,
    filter: Option<RuleFilter>,
    expansions: &'t [Expansion],
}

#[derive(Clone, Copy)]
struct Liberties {
    /// Whether to fuse each product and sum that may be fused.
    fuses: bool,
    /// Whether to use approximate instructions, which the checker of straight-line code cannot follow.
    expands: bool,
}

/// A function after instruction selection and before register allocation, for the search to improve.
#[doc(hidden)]
pub struct Selection<'w> {
    pub graph: Graph<'w>,
    pub sequence: Sequence,
    /// For each step, the name of the rule that gave it. A copy between banks has none.
    pub rules: Vec<Option<String>>,
    pub frame: Frame,
    /// Every term for which rules were sought, those that rules built included.
    pub examined: Vec<Term<'w>>,
}

impl<'t> Backend<'t> {
    /// Makes a compiler. It trusts the rules, so check [`is_stamped`](lanesmith_patterns::Rule::is_stamped) on any that
    /// are not built in.
    pub fn new(table: &'t Table, model: CostModel) -> Self {
        Self { table, model, indices: Arc::default(), filter: None, expansions: &table.expansions }
    }

    /// A compiler with only the rules that `filter` accepts, which shares this one's indices.
    #[doc(hidden)]
    pub fn filtered(&self, model: CostModel, filter: RuleFilter) -> Self {
        Self { model, indices: self.indices.clone(), filter: Some(filter), ..*self }
    }

    /// A compiler with these expansions in place of the table's, which shares this one's indices.
    #[doc(hidden)]
    pub fn expanding_by(&self, expansions: &'t [Expansion]) -> Self {
        Self { indices: self.indices.clone(), filter: self.filter.clone(), expansions, ..*self }
    }

    #[doc(hidden)]
    pub fn table(&self) -> &'t Table {
        self.table
    }

    #[doc(hidden)]
    pub fn model(&self) -> CostModel {
        self.model
    }

    /// Compiles only the body, on the default platform. A kernel's body is right only together with its descriptor.
    pub fn compile(&self, function: &Function, target: &Target) -> Result<Vec<Line>, Problem> {
        self.compile_for(function, target, &Platform::default()).map(|compiled| compiled.program)
    }

    /// Compiles a function. An error names the construct that cannot be compiled, and its line.
    pub fn compile_for(&self, function: &Function, target: &Target, platform: &Platform) -> Result<Compiled, Problem> {
        let as_written = self.select_best(function, target, platform, true)?;
        let regrouped = function.regrouped().and_then(|other| self.select_best(&other, target, platform, true).ok());
        let is_cheaper = |other: &Selected| !self.is_no_worse(&as_written.program, &other.program, target);
        regrouped.filter(is_cheaper).unwrap_or(as_written).into_compiled(function, platform)
    }

    /// Compiles a function that needs no approximate instruction, and keeps its selected code for the search.
    #[doc(hidden)]
    pub fn select_whole(&self, function: &Function, target: &Target, platform: &Platform) -> Result<Selected, Problem> {
        self.select_best(function, target, platform, false)
    }

    fn select_best(
        &self,
        function: &Function,
        target: &Target,
        platform: &Platform,
        expands: bool,
    ) -> Result<Selected, Problem> {
        // No flag may make the code longer, so the function is also compiled as if it had none.
        let mode = target_for(function, target).mode;
        let has_mad = mode.flush_f32 && op::v_mad_f32.opcode().exists_on(target);
        let may_fuse =
            function.may_contract() || has_mad && function.intrinsics().any(|name| name.starts_with("fmuladd"));
        let (plain, promising) = (function.without_freedoms(), function.with_promises());
        let select = |function, fuses| self.select_as_written(function, target, platform, Liberties { fuses, expands });
        let mut best = select(&plain, !may_fuse);
        let fused = [(Some(&*plain).filter(|_| may_fuse), true), (promising.as_ref(), true)];
        for (function, fuses) in fused.into_iter().chain([(promising.as_ref().filter(|_| may_fuse), false)]) {
            let Some(Ok(other)) = function.map(|function| select(function, fuses)) else {
                continue;
            };
            if best.as_ref().ok().is_none_or(|best| self.is_no_worse(&other.program, &best.program, target)) {
                best = Ok(other);
            }
        }
        best
    }

    fn is_no_worse(&self, program: &[Line], other: &[Line], target: &Target) -> bool {
        let [cost, other] = [program, other].map(|program| Cost::of(program, target));
        cost.instructions <= other.instructions && self.model.rank(cost) <= self.model.rank(other)
    }

    fn select_as_written(
        &self,
        function: &Function,
        target: &Target,
        platform: &Platform,
        Liberties { fuses, expands }: Liberties,
    ) -> Result<Selected, Problem> {
        let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
        let mut compiled = Compiled::new(function, target, platform, Vec::new());
        let target = &target_for(function, &target.on_system(&compiled.triple));
        let is_hsa = compiled.environment().is_hsa(function);
        if function.convention == Convention::Kernel {
            kernel::check_lds(function, target)?;
            compiled.launch.descriptor = is_hsa.then(|| kernel::entry(function, target));
        }
        let mut record = Record::new(&source, target);
        record.expander = expands.then(|| Expander::new(self.expansions, target));
        let Entry { contract, item_ids } = Entry::new(&source, function, target, &compiled.environment(), &mut record)?;
        // Only a kernel knows which items its waves hold.
        let sizes = function.required_group_size.filter(|_| function.convention == Convention::Kernel);
        let uniformity = Uniformity::new(&record, item_ids, sizes, target.wave_size());
        let context = Context { function, record: &record, uniformity: &uniformity, fuses };
        let (graph, frame, index) =
            (Graph::new(&contract, &context, &words)?, Frame::new(function, &contract), self.index(target));
        let finished = |avoids_copies| {
            let covered = select::select(&graph, &frame, &index, Tactics { model: self.model, avoids_copies })?;
            Ok((frame.finish_code(&covered.code, self.model)?, covered))
        };
        let with_limit = |reason: CodegenError| match (largest_group(function), function.convention) {
            (items, Convention::Kernel) if reason == CodegenError::OutOfVgprs => {
                format!(
                    "{reason}, of which a group of {items} work-items leaves {}",
                    target.vector_registers_for_group(items)
                )
            }
            _ => reason.to_string(),
        };
        let mut best = finished(false).map_err(|reason| function.place.unsupported(with_limit(reason)))?;
        let (cost, operations) = (Cost::of(&best.0, target), &best.1.code.operations);
        let may_copy =
            |step: &Step| step.old != Value::Undefined || step.sources.iter().any(|words| words[1] != Value::Undefined);
        if operations.iter().filter_map(code::Operation::step).any(may_copy)
            && cost.instructions as usize > operations.len()
        {
            let is_cheaper =
                |(other, _): &(Vec<Line>, _)| self.model.rank(Cost::of(other, target)) < self.model.rank(cost);
            best = finished(true).ok().filter(is_cheaper).unwrap_or(best);
        }
        let (program, Covered { code, rules, .. }) = best;
        let fired = |(operation, rule): (&code::Operation, Option<&Rule>)| {
            Some((operation.step()?.form.opcode, rule?.record.name.clone()))
        };
        let assumed = rules.iter().flatten().flat_map(|rule| rule.assumptions().iter());
        compiled.assumptions = assumed.filter(|&assumption| target.assumptions().contains(assumption)).collect();
        for &expansion in record.expander.iter().flat_map(|expander| &expander.applied) {
            compiled.assumptions = compiled.assumptions | expansion.assumptions();
            compiled.expansions.insert(expansion.record.name.clone());
        }
        compiled.rules = code.operations.iter().zip(rules).filter_map(fired).collect();
        Ok(Selected { frame, program, code, blank: compiled })
    }

    /// Selects instructions for a function without memory accesses. The contract must be of a `Canonical` pool, and
    /// `words` must be a `Folded` pool.
    #[doc(hidden)]
    pub fn select<'w>(
        &self,
        function: &Function,
        contract: &Contract,
        words: &'w Pool,
    ) -> Result<Selection<'w>, Problem> {
        let (frame, record) =
            (Frame::new(function, contract), Record::new(contract.undefined.pool(), contract.machine.target()));
        let context = Context { function, record: &record, uniformity: &Uniformity::default(), fuses: true };
        let (graph, index) = (Graph::new(contract, &context, words)?, self.index(&frame.target));
        let covered = select::select(&graph, &frame, &index, Tactics { model: self.model, avoids_copies: false });
        let mut covered = covered.map_err(|reason| function.place.unsupported(reason.to_string()))?;
        let (examined, (sequence, rules)) = (std::mem::take(&mut covered.examined), as_sequence(covered));
        Ok(Selection { graph, sequence, rules, frame, examined })
    }

    /// Selects instructions for terms of a `Canonical` pool. `inputs` are the contents of the frame's input registers,
    /// and `results` the low bits of its outputs. Each step comes with the rule that gave it, if one did.
    #[doc(hidden)]
    pub fn select_terms<'s>(
        &self,
        frame: &Frame,
        inputs: &[Term<'s>],
        results: &[Term<'s>],
    ) -> Option<(Sequence, Vec<Option<String>>)> {
        let (words, index) = (Pool::new(Level::Folded), self.index(&frame.target));
        let inputs: Vec<_> = frame.inputs.iter().copied().zip(inputs.iter().copied()).collect();
        let graph = Graph::of_terms(&inputs, results, &frame.target, &words)?;
        select::select(&graph, frame, &index, Tactics { model: self.model, avoids_copies: false }).ok().map(as_sequence)
    }

    #[doc(hidden)]
    pub fn index(&self, target: &Target) -> Index<'t> {
        let mut indices = self.indices.lock().expect("building an index does not panic");
        let index = indices.entry(*target).or_insert_with(|| Index::new(self.table, target));
        self.filter.clone().map_or_else(|| index.clone(), |filter| index.filtered(filter))
    }
}

/// Selected code without memory accesses, and the names of its rules.
fn as_sequence(Covered { code, rules, .. }: Covered) -> (Sequence, Vec<Option<String>>) {
    let steps = code.operations.iter().filter_map(|operation| operation.step().copied()).collect();
    let rules = rules.into_iter().map(|rule| rule.map(|rule| rule.record.name.clone())).collect();
    (Sequence { steps, outputs: code.outputs }, rules)
}
