//! A whole function after instruction selection, with the program that `compile` makes of it.

use crate::code::{Code, Operation};
use crate::compiled::{Compiled, Platform};
use crate::frame::Frame;
use crate::kernel;
use lanesmith_abi::Segment;
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::Line;
use lanesmith_patterns::Sequence;

pub struct Selected {
    pub frame: Frame,
    /// The whole body, with its registers, its waits and its return.
    pub program: Vec<Line>,
    pub(crate) code: Code,
    /// The function without a body, and without the parts of a kernel's descriptor that depend on the body.
    pub(crate) blank: Compiled,
}

impl Selected {
    /// The code, if it has no loads or stores.
    pub fn sequence(&self) -> Option<Sequence> {
        let steps = self.code.operations.iter().map(Operation::step).map(|step| step.copied());
        Some(Sequence { steps: steps.collect::<Option<_>>()?, outputs: self.code.outputs.clone() })
    }

    /// The function with another body, and for a kernel the descriptor and the metadata that fit that body.
    pub fn with_body(&self, program: Vec<Line>, function: &Function, platform: &Platform) -> Result<Compiled, Problem> {
        described(Compiled { program, ..self.blank.clone() }, &self.frame, function, platform)
    }

    pub(crate) fn into_compiled(self, function: &Function, platform: &Platform) -> Result<Compiled, Problem> {
        described(Compiled { program: self.program, ..self.blank }, &self.frame, function, platform)
    }
}

fn described(
    mut compiled: Compiled,
    frame: &Frame,
    function: &Function,
    platform: &Platform,
) -> Result<Compiled, Problem> {
    if let Some(mut descriptor) = compiled.launch.descriptor.take() {
        let segment = Segment::new(function, &compiled.environment())?;
        let usage = kernel::Usage::of(&compiled.program, &frame.inputs, &frame.target);
        let (metadata, bytes) = kernel::metadata(function, platform.module, &segment, usage, &compiled.header);
        descriptor.set(kernel::resources(usage, bytes, &frame.target));
        (compiled.launch.descriptor, compiled.launch.metadata) = (Some(descriptor), Some(metadata));
    }
    Ok(compiled)
}
