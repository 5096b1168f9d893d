//! A function as a compiler sees it: its loads, stores and intrinsics stay apart, and in order.

use crate::contract::{Contract, declare_arguments};
use crate::convention::target_for;
use crate::dispatch::Dispatch;
use crate::effects::Effects;
use crate::environment::Environment;
use crate::segment::{Arguments, lay_out_arguments};
use lanesmith_bits::{Pool, Term};
use lanesmith_ir::{Convention, Function, Problem};
use lanesmith_isa::{Machine, Target, Wave};

/// The registers of a function on entry, and the terms that its results must equal.
pub struct Entry<'p> {
    /// The contract's inputs include the ids and pointers that are read. A scalar result is still each lane's value.
    pub contract: Contract<'p>,
    /// The work-item's x, y and z, where they are read.
    pub item_ids: [Option<Term<'p>>; 3],
}

impl<'p> Entry<'p> {
    pub fn new(
        pool: &'p Pool,
        function: &Function,
        target: &Target,
        environment: &Environment,
        effects: &mut dyn Effects<'p>,
    ) -> Result<Self, Problem> {
        let target = &target_for(function, &environment.applied_to(function, target));
        let (mut machine, mut dispatch) = (Machine::new(pool, target, Wave::any(pool, target)), Dispatch::new(pool));
        let mut arguments = declare_arguments(pool, function);
        if function.convention == Convention::Kernel {
            dispatch.enter_kernel(function, environment, &mut machine)?;
            let Arguments { pointer, bytes, size } =
                lay_out_arguments(function, environment, &mut arguments, &mut dispatch)?;
            effects.hold_arguments(pointer, bytes, size);
        }
        let mut contract = Contract::bind(function, machine, arguments, Some((effects, &mut dispatch)))?;
        contract.inputs.append(&mut dispatch.registers);
        Ok(Self { contract, item_ids: dispatch.item_ids() })
    }
}
