//! The values of one function, for the peephole pass. It sees no more than the checker will.

use crate::function::Function;
use crate::outline::{Outline, Unsupported};
use crate::state::{Layout, State};
use crate::values::{ValueId, Values};
use crate::walk::{Observer, Side, Stop, Thread, Walk};
use lanesmith_asm::BlockId;

pub struct Flow {
    pub outline: Outline,
    pub layout: Layout,
    pub values: Values,
    /// The state at the start of each block that is reached.
    pub entries: Vec<Option<State>>,
}

struct Recorder(Vec<Option<State>>);

impl Observer for Recorder {
    type Failure = &'static str;

    fn sweep(&mut self, _: &Values, _: usize, value: ValueId) -> ValueId {
        value
    }

    fn enter(&mut self, block: BlockId, state: &State) {
        self.0[block.0] = Some(state.clone());
    }

    fn compare(&mut self, _: &mut Walk, _: &mut [Thread], _: &[Stop]) -> Result<bool, &'static str> {
        Ok(false)
    }

    fn arrive(&mut self, _: &Walk, _: &mut [State]) {}

    fn give_up(&self, reason: &'static str) -> &'static str {
        reason
    }
}

impl Flow {
    pub fn of(function: &Function) -> Result<Self, Unsupported> {
        let (outline, mut recorder) = (Outline::of(function)?, Recorder(vec![None; function.graph.blocks.len()]));
        let mut walk = Walk::new(vec![Side { function, outline: &outline }], false);
        walk.run(&mut recorder).map_err(|construct| Unsupported { line: function.first_line, construct })?;
        let Walk { layout, values, .. } = walk;
        Ok(Self { outline, layout, values, entries: recorder.0 })
    }
}
