//! Runs the instructions of a [`Flow`] one at a time, for a caller that follows its branches.

use super::element::{Element, Value};
use super::evaluator::Evaluator;
use super::host::Host;
use crate::function::flow::{Flow, Use};
use crate::problem::Problem;
use crate::{Access, HostError};
use lanesmith_bits::{Pool, Term};

/// The values of a function at one point of a run. One that has not been computed has no scalars.
#[derive(Clone)]
pub struct Frame<'p, 'f> {
    flow: &'f Flow,
    pool: &'p Pool,
    pub values: Vec<Value<'p>>,
}

/// Serves the steps that need no machine.
struct NoHost;

impl<'p> Host<'p> for NoHost {
    fn load(&mut self, _: Access<'p, '_>) -> Result<Value<'p>, HostError> {
        Err(HostError::Load)
    }

    fn store(&mut self, _: Access<'p, '_>, _: Value<'p>) -> Result<(), HostError> {
        Err(HostError::Store)
    }

    fn target_intrinsic(&mut self, name: &str, _: &[Term<'p>], _: u32) -> Result<Term<'p>, HostError> {
        Err(HostError::Intrinsic(name.into()))
    }
}

impl<'p, 'f> Frame<'p, 'f> {
    /// The frame on entry, and the condition under which the arguments make the function undefined.
    pub fn new(flow: &'f Flow, pool: &'p Pool, arguments: &[Vec<Term<'p>>]) -> (Self, Term<'p>) {
        let mut frame = Self { flow, pool, values: vec![Vec::new(); flow.value_count()] };
        let ((), undefined) = frame.with_evaluator(&mut NoHost, |evaluator| {
            for (index, (parameter, scalars)) in flow.function.parameters.iter().zip(arguments).enumerate() {
                let value = scalars.iter().copied().map(Element::defined).collect();
                evaluator.values[index] = evaluator.constrained(value, parameter.ty.scalar(), &parameter.attributes);
            }
        });
        (frame, undefined)
    }

    fn with_evaluator<T>(
        &mut self,
        host: &mut dyn Host<'p>,
        run: impl FnOnce(&mut Evaluator<'p, '_>) -> T,
    ) -> (T, Term<'p>) {
        let mut evaluator = Evaluator::new(self.pool, &self.flow.function, host, std::mem::take(&mut self.values));
        let result = run(&mut evaluator);
        self.values = evaluator.values;
        (result, evaluator.undefined)
    }

    pub fn read(&mut self, operand: &Use) -> Value<'p> {
        self.with_evaluator(&mut NoHost, |evaluator| evaluator.operand(&operand.0)).0
    }

    /// The function's result, and the condition under which returning it is undefined.
    pub fn returned(&mut self, operand: &Use) -> (Value<'p>, Term<'p>) {
        let (value, function) = (self.read(operand), &self.flow.function);
        let (scalar, attributes) = (function.result.scalar(), &function.result_attributes);
        self.with_evaluator(&mut NoHost, |evaluator| evaluator.constrained(value, scalar, attributes))
    }

    /// The operands of the instruction that gives the value with this index.
    pub fn operands(&mut self, index: usize) -> Vec<Value<'p>> {
        let function = &self.flow.function;
        let operands = function.body[index - function.parameters.len()].operands.iter();
        self.with_evaluator(&mut NoHost, |evaluator| operands.map(|operand| evaluator.operand(operand)).collect()).0
    }

    /// The value of an instruction, and the condition under which running it is undefined. The caller stores the value.
    pub fn evaluate(&mut self, index: usize, host: &mut dyn Host<'p>) -> Result<(Value<'p>, Term<'p>), Problem> {
        let function = &self.flow.function;
        let instruction = &function.body[index - function.parameters.len()];
        let (value, undefined) = self.with_evaluator(host, |evaluator| evaluator.constrained_instruction(instruction));
        Ok((value?, undefined))
    }
}
