//! One instruction of any opcode.

use super::attribute::{Attachment, Attribute};
use super::keywords::{Flags, Opcode, Ordering, Predicate, Update};
use super::operand::{BlockId, LocalId, Operand, Value};
use crate::name::{Name, Text};
use crate::problem::{Place, Unread};
use crate::types::{Scalar, Type};
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub result: Option<LocalId>,
    pub opcode: Opcode,
    pub flags: Flags,
    /// The type of the result. A pointer type that the text does not spell out is an opaque pointer.
    pub ty: Type,
    /// In the order of the text. A `phi` has each value before its block, a `switch` has its condition and default
    /// before pairs of a constant and a block, and a call has only its arguments here. An unread statement has the
    /// locals and blocks that it mentions, without types.
    pub operands: Vec<Operand>,
    pub detail: Detail,
    pub attachments: Box<[Attachment]>,
    /// The place of the opcode.
    pub place: Place,
}

/// The parts of an instruction that only some opcodes have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    None,
    Predicate(Predicate),
    /// The type that a `getelementptr` indexes.
    Indexed(Box<Type>),
    /// The indices of an `extractvalue` or `insertvalue`.
    Indices(Box<[u64]>),
    Memory(Box<Memory>),
    Call(Box<Call>),
    /// The kind of a debug record, such as `dbg_value`.
    Record(Box<str>),
    Unread(Box<Unread>),
}

/// The details of a load, store, atomic operation, fence or `alloca`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    pub alignment: Option<u64>,
    pub scope: Option<Text>,
    pub ordering: Option<Ordering>,
    /// The ordering of a `cmpxchg` that fails.
    pub failure_ordering: Option<Ordering>,
    pub update: Option<Update>,
    /// The type that an `alloca` makes room for.
    pub allocated: Option<Type>,
}

/// The details of a `call`, `invoke` or `callbr`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Operand,
    pub convention: Option<SmolStr>,
    /// The callee's function type, if it is written out, as it must be for a variadic callee.
    pub signature: Option<Type>,
    pub result_attributes: Vec<Attribute>,
    /// A list for each argument. The lists of the last arguments may be left out.
    pub argument_attributes: Vec<Vec<Attribute>>,
    pub attributes: Vec<Attribute>,
    /// The operand bundles, each with its tag.
    pub bundles: Vec<(Text, Vec<Operand>)>,
    /// The successors of an `invoke` or `callbr`, the normal one first.
    pub targets: Vec<BlockId>,
}

impl Call {
    pub fn to(callee: Name) -> Self {
        Self::through(Operand::new(Type::Scalar(Scalar::Pointer(0)), Value::Global(callee)))
    }

    pub fn through(callee: Operand) -> Self {
        Self {
            callee,
            convention: None,
            signature: None,
            result_attributes: Vec::new(),
            argument_attributes: Vec::new(),
            attributes: Vec::new(),
            bundles: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// The callee's name, unless the call is indirect or to inline assembly.
    pub fn name(&self) -> Option<&Name> {
        if let Value::Global(name) = &self.callee.value { Some(name) } else { None }
    }

    /// The name of the intrinsic that is called, without `llvm.` and with its type suffixes.
    pub fn intrinsic(&self) -> Option<&str> {
        self.name()?.bare().strip_prefix("llvm.")
    }
}

impl Instruction {
    pub fn new(opcode: Opcode, ty: Type, operands: Vec<Operand>) -> Self {
        let (flags, attachments, place) = Default::default();
        Self { result: None, opcode, flags, ty, operands, detail: Detail::None, attachments, place }
    }

    /// An instruction whose type follows from its operands. Operands that do not suit the opcode give `void`.
    pub fn of(opcode: Opcode, operands: Vec<Operand>) -> Self {
        Self::new(opcode, result_type(opcode, &operands).unwrap_or_default(), operands)
    }

    /// A statement that prints as `text`, and makes its function unsupported.
    pub fn unknown(text: &str) -> Self {
        let problem = Place::default().unsupported(format!("the instruction `{text}`"));
        Self::of(Opcode::Unread, Vec::new()).with(Detail::Unread(Box::new(Unread { text: text.into(), problem })))
    }

    pub fn with(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    pub fn call(&self) -> Option<&Call> {
        if let Detail::Call(call) = &self.detail { Some(call) } else { None }
    }

    pub fn intrinsic(&self) -> Option<&str> {
        self.call()?.intrinsic()
    }

    /// Whether the instruction only describes the source, and so must not change what any analysis finds.
    pub fn is_debug_info(&self) -> bool {
        self.opcode == Opcode::DebugRecord || self.intrinsic().is_some_and(|name| name.starts_with("dbg."))
    }

    /// The locals that the instruction reads. A local within metadata is not read.
    pub fn uses(&self) -> impl Iterator<Item = LocalId> {
        let call = self.call().into_iter();
        let hidden = call.flat_map(|call| call.bundles.iter().flat_map(|(_, inputs)| inputs).chain([&call.callee]));
        self.operands.iter().chain(hidden).filter_map(Operand::local)
    }

    /// The blocks that may run next. An unread statement may go to any block that it mentions.
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        let may_branch = self.opcode.is_terminator() || self.opcode == Opcode::Unread;
        let targets = self.call().into_iter().flat_map(|call| call.targets.iter().copied());
        self.operands.iter().filter_map(Operand::block).chain(targets).filter(move |_| may_branch)
    }

    /// The value that a `phi` takes for each predecessor.
    pub fn incoming(&self) -> impl Iterator<Item = (BlockId, &Operand)> {
        let pairs = self.operands.chunks_exact(2).filter(|_| self.opcode == Opcode::Phi);
        pairs.filter_map(|pair| Some((pair[1].block()?, &pair[0])))
    }

    /// Drops all that an instruction cannot take with it out of its module: metadata, attribute groups and bundles.
    pub fn detach(&mut self) {
        self.attachments = Box::default();
        self.flags -= Flags::TAIL | Flags::MUSTTAIL | Flags::NOTAIL;
        if let Detail::Call(call) = &mut self.detail {
            call.attributes.clear();
            call.bundles.clear();
        }
    }
}

pub(crate) fn result_type(opcode: Opcode, operands: &[Operand]) -> Option<Type> {
    use Opcode::*;
    let ty = |index: usize| operands.get(index).map(|operand| &operand.ty);
    Some(match opcode {
        FNeg | Freeze | InsertElement | InsertValue | Phi => ty(0)?.clone(),
        _ if opcode.is_binary() => ty(0)?.clone(),
        ICmp | FCmp => ty(0)?.with_element(Type::int(1)),
        Select | AtomicRmw => ty(1)?.clone(),
        ExtractElement => ty(0)?.element(),
        ShuffleVector => ty(2)?.with_element(ty(0)?.element()),
        CmpXchg => Type::of_fields([ty(1)?.clone(), Type::int(1)]),
        CatchSwitch | CatchPad | CleanupPad => Type::TOKEN,
        GetElementPtr => {
            let pointer = match ty(0)?.element() {
                Type::TypedPointer(_, space) => Type::Scalar(Scalar::Pointer(space)),
                other => other,
            };
            operands.iter().find(|operand| operand.ty.is_vector()).unwrap_or(&operands[0]).ty.with_element(pointer)
        }
        _ => return None,
    })
}
