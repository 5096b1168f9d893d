//! Runs a kernel over a grid.

use crate::decoded::{Program, approximations};
use crate::finding::{Finding, FindingKind};
use crate::launch::{Dispatch, HiddenLayout, Launch, LaunchError, Surroundings};
use crate::libclc;
use crate::verdict::Judge;
use lanesmith_asm::{Image, ImageKernel, Key, Value};
use std::collections::BTreeSet;
use std::time::Instant;

/// A kernel that is ready to run any number of times.
pub struct Kernel<'i> {
    image: &'i Image,
    kernel: &'i ImageKernel,
    program: Program<'i>,
}

#[derive(Debug)]
pub struct Outcome {
    /// The final bytes of each buffer, with the index of its argument. `None` if the kernel did not run to its end.
    pub buffers: Option<Vec<(usize, Vec<u8>)>>,
    /// Why the run ended early, or why its result cannot be relied on.
    pub faults: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// The opcodes that ran with their nominal values, which the hardware only approximates.
    pub approximate: Vec<String>,
    pub hidden_layout: HiddenLayout,
    /// Counted for each wave, not for each lane.
    pub instructions: u64,
}

impl<'i> Kernel<'i> {
    pub fn new(image: &'i Image, kernel: &'i ImageKernel) -> Self {
        Self { image, kernel, program: Program::new(image, &kernel.target) }
    }

    /// The memory that a dispatch starts with, apart from its buffers, with the hidden arguments of the metadata.
    pub fn surroundings(&self, dispatch: &Dispatch) -> Result<Surroundings, LaunchError> {
        Ok(Launch::new(self.image, self.kernel, dispatch)?.surroundings())
    }

    pub fn run(&self, dispatch: &Dispatch) -> Result<Outcome, LaunchError> {
        self.run_with(dispatch, None)
    }

    /// Draws each result that the model leaves open from those that it allows.
    #[doc(hidden)]
    pub fn run_with_open_results(&self, dispatch: &Dispatch, seed: u64) -> Result<Outcome, LaunchError> {
        self.run_with(dispatch, Some(seed))
    }

    fn run_with(&self, dispatch: &Dispatch, open_results: Option<u64>) -> Result<Outcome, LaunchError> {
        let (program, deadline) = (&self.program, Instant::now() + dispatch.timeout);
        let (mut launch, mut warnings) = (Launch::new(self.image, self.kernel, dispatch)?, Vec::new());
        let mut warn = |reason: &str| {
            warnings.push(Finding { kind: FindingKind::Launch, reason: reason.into(), at: None, related: Vec::new() })
        };
        let hidden_layout = dispatch.hidden_layout.unwrap_or_else(|| match libclc::is_linked(&mut launch, program, deadline) {
            true => {
                warn("the kernel reads the global offset where libclc has it, so it gets libclc's hidden arguments. ROCm would give it those of its metadata");
                HiddenLayout::Libclc
            }
            false => HiddenLayout::Metadata,
        });
        launch.set_hidden(hidden_layout);
        let is_uniform = matches!(launch.listed(Key::UniformWorkGroupSize), Some(Value::Number(1) | Value::Flag(true)));
        if is_uniform && (0..3).any(|axis| launch.grid[axis] % launch.group[axis] != 0) {
            warn("the kernel was compiled for whole groups, but the grid is not a multiple of the group");
        }
        let mut judge = Judge {
            launch: &launch,
            program,
            simd: dispatch.simd.filter(|_| open_results.is_none()),
            open_results,
            deadline,
            faults: Vec::new(),
            warnings,
        };
        let run = judge.judge();
        let buffers = launch.buffers().iter().map(|buffer| (buffer.argument, run.region(buffer.address).bytes()));
        let statements = run.trace.suspicions.approximate.iter().flat_map(|&index| &self.image.code[index].statement);
        let approximate: BTreeSet<_> =
            statements.flat_map(|statement| approximations(statement, &self.kernel.target)).collect();
        Ok(Outcome {
            buffers: run.trace.stop.is_none().then(|| buffers.collect()),
            faults: judge.faults,
            warnings: judge.warnings,
            approximate: approximate.into_iter().collect(),
            hidden_layout,
            instructions: run.trace.instructions,
        })
    }
}
