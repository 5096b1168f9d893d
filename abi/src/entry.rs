//! A function as a compiler sees it: its loads, stores and intrinsics stay apart, and in order.

use crate::contract::{Contract, declare_arguments};
use crate::convention::target_for;
use crate::dispatch::Dispatch;
use crate::environment::Environment;
use crate::segment::lay_out_arguments;
use lanesmith_bits::{Pool, Term};
use lanesmith_ir::{Access, Convention, Element, Function, Place, Problem};
use lanesmith_isa::{Form, Machine, Target, Wave};

/// Takes part in running a function. An error is the reason why the function is unsupported.
pub trait Effects<'p> {
    /// Gives the bytes, lowest address first.
    fn load(&mut self, function: &Function, access: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, String>;
    fn store(
        &mut self,
        function: &Function,
        access: Access<'p, '_>,
        bytes: Vec<Element<Term<'p>>>,
    ) -> Result<(), String>;
    /// The arguments of a kernel, by their offsets from `pointer`, in a segment of `size` bytes.
    fn hold_arguments(&mut self, pointer: Term<'p>, bytes: Vec<(i64, Term<'p>)>, size: u64);
    /// The result of an intrinsic that is one instruction. With `None`, its meaning stands for it.
    fn instruction(&mut self, _form: &Form, _operands: &[Term<'p>], _width: u32) -> Option<Term<'p>> {
        None
    }
    /// Called with the value of each instruction of the IR.
    fn computed(&mut self, _place: Place, _value: &[Element<Term<'p>>]) {}
}

pub struct Entry<'p> {
    /// Its inputs include the ids and pointers that are read. A scalar result is that of each lane.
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
            dispatch
                .enter_kernel(function, environment, &mut machine)
                .map_err(|reason| function.place.unsupported(reason))?;
            lay_out_arguments(function, environment, &mut arguments, &mut dispatch, effects)?;
        }
        let mut contract = Contract::bind(function, machine, arguments, Some((effects, &mut dispatch)))?;
        contract.inputs.append(&mut dispatch.registers);
        Ok(Self { contract, item_ids: dispatch.item_ids() })
    }
}
