//! The search's inner loop on a problem without a solution, for benchmarks.

use super::{Context, last_step};
use crate::examples::{EXAMPLES, Goal};
use crate::limits::{Clock, Limits};
use crate::simulate::leftover;
use crate::space::{Floats, Space};
use crate::window::{Divisor, Window};
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::CostModel;
use lanesmith_patterns::{Bank, Value};
use std::sync::Arc;

#[doc(hidden)]
pub struct Throughput {
    space: Arc<Space>,
    frame: Frame,
    window: Window,
}

impl Throughput {
    /// A goal of noise, over as many divisors as the frame has inputs.
    pub fn new(frame: Frame) -> Self {
        let divisor = |index: u32| Divisor {
            value: Value::Input(index),
            bank: Bank::Vector,
            column: leftover(index + 1),
            support: 1,
            keeps: 0,
        };
        let window = Window {
            root: Value::Undefined,
            banks: vec![Bank::Vector],
            goal: Goal { target: leftover(0), care: [u32::MAX; EXAMPLES] },
            support: 1,
            divisors: (0..frame.inputs.len() as u32).map(divisor).collect(),
            constants: Vec::new(),
            cost: 2,
            floats: Floats::None,
        };
        Self { space: Space::of(&frame.target), frame, window }
    }

    /// Searches for one step, and gives the number of candidates that were tried.
    pub fn search(&self, simd: Simd) -> u64 {
        let limits = Limits::with_budget(u64::MAX);
        let clock = Clock::new(&limits);
        let context = Context {
            space: &self.space,
            frame: &self.frame,
            model: CostModel::Instructions,
            clock: &clock,
            simd,
            memory: limits.memory,
            steps: &[],
            allowance: 1,
        };
        assert!(last_step::find(&self.window, 1, &[], context).is_empty(), "one instruction gave noise");
        clock.spent()
    }
}
