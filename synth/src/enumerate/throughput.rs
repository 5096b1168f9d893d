//! The search's inner loop on a problem without a solution, for benchmarks.

use super::context::Context;
use super::last_step;
use crate::column::noise;
use crate::column::{EXAMPLES, Goal};
use crate::limits::{Clock, Limits};
use crate::space::{Floats, Space};
use crate::window::{Leaf, Window};
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::CostModel;
use lanesmith_patterns::{Bank, Value};
use std::sync::Arc;

/// Enough for every tuple of a few dozen leaves.
const EFFORT: u64 = 1 << 20;

#[doc(hidden)]
pub struct Throughput {
    space: Arc<Space>,
    frame: Frame,
    window: Window,
}

impl Throughput {
    /// A goal of noise, with one leaf for each input of the frame.
    pub fn new(frame: Frame) -> Self {
        let leaf = |index: u32| Leaf {
            value: Value::Input(index),
            bank: Bank::Vector,
            column: noise(index + 1),
            support: 1,
            keeps: 0,
        };
        let window = Window {
            root: Value::Undefined,
            banks: vec![Bank::Vector],
            goal: Goal { target: noise(0), care: [u32::MAX; EXAMPLES] },
            support: 1,
            leaves: (0..frame.inputs.len() as u32).map(leaf).collect(),
            constants: Vec::new(),
            reach: 1,
            reads: Vec::new(),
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
            effort: EFFORT,
            steps: &[],
            allowance: 1,
        };
        assert!(last_step::search(&self.window, context).is_empty(), "one instruction gave noise");
        clock.evaluated.into_inner()
    }
}
