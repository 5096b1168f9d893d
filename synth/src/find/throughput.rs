//! The search's inner loop on a problem without a solution, for benchmarks.

use super::{Context, last_step};
use crate::examples::{EXAMPLES, Goal};
use crate::limits::{Clock, Limits};
use crate::simulate::leftover;
use crate::space::Space;
use crate::window::{Divisor, Window};
use lanesmith_backend::Frame;
use lanesmith_bits::{Bv, Simd, Word};
use lanesmith_isa::{CostModel, Domain, Inputs, Target};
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
            has_floats: false,
        };
        Self { space: Space::of(&frame.target), frame, window }
    }

    pub fn target(&self) -> &Target {
        &self.frame.target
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
            steps: &[],
            allowance: 1,
        };
        assert!(last_step::find(&self.window, 1, &[], context).is_empty(), "one instruction gave noise");
        clock.spent()
    }

    /// Tries the same opcodes on the same divisors, one value at a time, and gives the number of candidates.
    pub fn search_without_simd(&self) -> u64 {
        let (mut tried, words) =
            (0, self.window.divisors.iter().map(|divisor| Bv::new(32, divisor.column[0].into())).collect::<Vec<_>>());
        for shape in
            self.space.groups.iter().filter(|group| !group.is_scalar && !group.is_float).flat_map(|group| &group.shapes)
        {
            let (form, row) = (&shape.form, &shape.form.opcode.row);
            let narrowed = |word: Bv, index: usize| {
                word.low(row.sources.get(index).map_or(32, |ty| ty.width()) >> u32::from(row.is_lanewise()))
            };
            for (&a, &b, &c) in itertools::iproduct!(&words, &words, &words) {
                let sources = [narrowed(a, 0), narrowed(b, 1), narrowed(c, 2)];
                let inputs = Inputs {
                    sources,
                    flag: c.bit(0),
                    free: c.constant(64, 0),
                    clamp: form.clamp,
                    parameter: form.parameter(),
                    mode: None,
                };
                std::hint::black_box(Bv::run(form.opcode, inputs).value.bits() == self.window.goal.target[0].into());
                tried += 1;
            }
        }
        tried
    }
}
