//! Compiles straight-line IR to assembly by a table of rules. It links no solver.
//!
//! ```
//! use lanesmith_isa::{CostModel, Target};
//!
//! let module = lanesmith_ir::Module::read("define i32 @f(i32 %x) {\n %y = xor i32 %x, -1\n ret i32 %y\n}")?;
//! let function = module.definitions[0].function.as_ref().unwrap();
//! let (table, target) = (lanesmith_patterns::Table::shipped(false), Target::new("gfx900", "").unwrap());
//! let program = lanesmith_backend::Backend::new(&table, CostModel::Cycles).compile(function, &target)?;
//! assert_eq!(program[1].statement.print(&target), "v_not_b32_e32 v0, v0");
//! # Ok::<(), lanesmith_ir::Problem>(())
//! ```

mod finish;
mod legalise;
mod print;
mod select;

pub use finish::Frame;
pub use legalise::Graph;
pub use print::{print_function, print_header};

use lanesmith_abi::Contract;
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{CostModel, Line, Target};
use lanesmith_patterns::{Index, Sequence, Table};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

pub struct Backend<'t> {
    table: &'t Table,
    model: CostModel,
    indices: Mutex<FxHashMap<Target, Arc<Index<'t>>>>,
}

/// A function after instruction selection, for those who want to rework it before it gets registers.
pub struct Selection<'w> {
    pub graph: Graph<'w>,
    pub sequence: Sequence,
    pub frame: Frame,
}

impl<'t> Backend<'t> {
    pub fn new(table: &'t Table, model: CostModel) -> Self {
        Self { table, model, indices: Mutex::default() }
    }

    pub fn model(&self) -> CostModel {
        self.model
    }

    /// The whole body of the function, with its waits and its return.
    pub fn compile(&self, function: &Function, target: &Target) -> Result<Vec<Line>, Problem> {
        let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
        let Selection { sequence, frame, .. } =
            self.select(function, &Contract::new(&source, function, target)?, &words)?;
        frame.finish(&sequence).map_err(|reason| function.place.unsupported(reason))
    }

    /// The contract must be of a `Canonical` pool, and `words` a `Folded` one.
    pub fn select<'w>(
        &self,
        function: &Function,
        contract: &Contract,
        words: &'w Pool,
    ) -> Result<Selection<'w>, Problem> {
        if let Some(place) = function.first_memory_access() {
            return Err(place.unsupported("a load or store, which the backend does not compile"));
        }
        let unsupported = |reason| function.place.unsupported(reason);
        let frame = Frame::new(function, contract);
        let graph = Graph::new(contract, words).map_err(unsupported)?;
        let sequence = select::select(&graph, &frame, &self.index(&frame.target), self.model).map_err(unsupported)?;
        Ok(Selection { graph, sequence, frame })
    }

    fn index(&self, target: &Target) -> Arc<Index<'t>> {
        let mut indices = self.indices.lock().expect("building an index does not panic");
        indices.entry(*target).or_insert_with(|| Arc::new(Index::new(self.table, target))).clone()
    }
}
