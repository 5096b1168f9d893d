//! The interface through which the backend and the checker see a function's loads, stores and intrinsics.

use lanesmith_bits::Term;
use lanesmith_ir::{Access, Element, Expandable, Function, Place};
use lanesmith_isa::Form;

/// Why a load or store of the IR cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("private memory")]
    PrivateMemory,
    #[error("an access in address space {0}")]
    AddressSpace(u32),
    #[error("flat and LDS accesses in one function")]
    FlatAndLds,
    /// Comparing the access with the others would take too long.
    #[error(transparent)]
    OverBudget(Box<dyn std::error::Error + Send + Sync>),
}

/// Receives the loads, stores and machine intrinsics of a function while it is evaluated.
pub trait Effects<'p> {
    /// Gives the bytes, lowest address first.
    fn load(&mut self, function: &Function, access: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, AccessError>;
    fn store(
        &mut self,
        function: &Function,
        access: Access<'p, '_>,
        bytes: Vec<Element<Term<'p>>>,
    ) -> Result<(), AccessError>;
    /// The arguments of a kernel, by their offsets from `pointer`, in a segment of `size` bytes.
    fn hold_arguments(&mut self, pointer: Term<'p>, bytes: Vec<(i64, Term<'p>)>, size: u64);
    /// The result of an intrinsic that is one instruction. With `None`, its meaning stands for it.
    fn instruction(&mut self, _form: &Form, _operands: &[Term<'p>], _width: u32) -> Option<Term<'p>> {
        None
    }
    /// As [`Host::expansion`](lanesmith_ir::Host::expansion).
    fn expansion(&mut self, _operation: Expandable, _operands: &[Term<'p>]) -> Option<Term<'p>> {
        None
    }
    /// As [`Host::bounded`](lanesmith_ir::Host::bounded).
    fn bounded(&mut self, value: Term<'p>, _bits: u32, _is_signed: bool) -> Term<'p> {
        value
    }
    /// Called with the value of each instruction of the IR.
    fn computed(&mut self, _place: Place, _value: &[Element<Term<'p>>]) {}
}
