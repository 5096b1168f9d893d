//! The interface through which the backend and the checker see a function's loads, stores and intrinsics.

use lanesmith_bits::Term;
use lanesmith_ir::{Access, Element, Function, Place};
use lanesmith_isa::Form;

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
