//! The interface to the machine that a function runs on.

use super::element::Element;
use crate::function::aliasing::Aliasing;
use crate::function::expandable::Expandable;
use crate::problem::Place;
use crate::types::Type;
use lanesmith_bits::Term;

/// Supplies memory and the target's intrinsics to a function that is being evaluated.
pub trait Host<'p> {
    /// Gives the bytes, lowest address first.
    fn load(&mut self, access: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, HostError>;
    fn store(&mut self, access: Access<'p, '_>, bytes: Vec<Element<Term<'p>>>) -> Result<(), HostError>;
    /// Evaluates `llvm.amdgcn.<name>`, with each argument and the result as one word.
    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, HostError>;
    /// The value of `llvm.amdgcn.<name>`, if the host wants that intrinsic in place of the meaning of a generic one.
    fn preferred_intrinsic(&mut self, _name: &str, _arguments: &[Term<'p>], _width: u32) -> Option<Term<'p>> {
        None
    }
    /// One lane of an operation in the host's own steps. With `None`, its meaning stands for it.
    fn expansion(&mut self, _operation: Expandable, _operands: &[Term<'p>]) -> Option<Term<'p>> {
        None
    }
    /// What the users of a value get, if a `range` lets them take it to be the extension of its low `bits`.
    fn bounded(&mut self, value: Term<'p>, _bits: u32, _is_signed: bool) -> Term<'p> {
        value
    }
    /// Called with the value of each instruction.
    fn computed(&mut self, _place: Place, _value: &[Element<Term<'p>>]) {}
    /// When the result of a target intrinsic is poison. `poison` says when one of its arguments is poison in this lane.
    fn target_poison(&mut self, _name: &str, poison: Term<'p>) -> Term<'p> {
        poison
    }
    /// Sees each of [`Function::values`](crate::Function::values) in turn, and may change what its users get.
    fn observe(&mut self, _value: &mut [Element<Term<'p>>]) {}
}

/// Why a host cannot run an instruction, which makes the function unsupported.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// The host has no memory.
    #[error("a load")]
    Load,
    #[error("a store")]
    Store,
    /// Holds the name after `llvm.amdgcn.`.
    #[error("the intrinsic @llvm.amdgcn.{0}")]
    Intrinsic(String),
    /// The host's model of memory cannot follow this access.
    #[error(transparent)]
    Memory(Box<dyn std::error::Error + Send + Sync>),
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub struct Access<'p, 'f> {
    pub place: Place,
    /// The name of the loaded value.
    pub name: &'f str,
    pub ty: &'f Type,
    pub address_space: u32,
    pub origin: Origin,
    pub address: Term<'p>,
    /// Whether the pointer is always poison, so that the access is undefined behaviour.
    pub is_poison: bool,
    pub size: u64,
    pub alignment: u64,
    pub volatile: bool,
    /// No store of this function changes these bytes.
    pub invariant: bool,
    pub aliasing: Option<&'f Aliasing>,
    /// Whether the pointer is flat and may point into LDS or scratch.
    pub is_generic: bool,
    /// For a generic pointer, the other pointers that lie in the same object.
    pub inbounds_bases: &'f [Term<'p>],
}

/// The pointer that an address is an offset from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Parameter(usize),
    /// `undef`, which stands for one arbitrary address. The address of the access is the offset from it.
    Undef,
    Other,
}
