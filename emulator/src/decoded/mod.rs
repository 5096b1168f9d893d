//! An image with each common instruction prepared for a fast path.
//!
//! Every instruction can run through the model's [`step`](lanesmith_isa::step), one lane after the other. A fast path gives
//! the same result, and declines where it might not.

mod access;
mod scalar;
mod vector;

pub(crate) use access::{Addressing, PlainAccess};
pub(crate) use scalar::ScalarOperation;
pub(crate) use vector::{Gathering, Reading, Source, VectorOperation};

use lanesmith_asm::{Image, Placed};
use lanesmith_isa::{Action, Class, Element, HardwareRegister, Query, Statement, Target, Unit, WaveAlu};

pub(crate) enum FastPath {
    None,
    /// A wait, a no-op or a hint.
    Idle,
    Scalar(ScalarOperation),
    Vector(Box<VectorOperation>),
    Pair(Box<[VectorOperation; 2]>),
    Dpp(Box<Gathering>),
    Access(Box<PlainAccess>),
}

pub(crate) struct Decoded<'i> {
    pub placed: &'i Placed,
    pub fast_path: FastPath,
    pub accesses_memory: bool,
    /// Whether it is an access by which a wave could wait for another group.
    pub polls: bool,
    /// Whether it is an atomic whose effect or result may depend on the order of the waves.
    pub is_order_sensitive: bool,
    pub is_returning_atomic: bool,
    pub reads_clock: bool,
    /// Whether the hardware only approximates the value that the model gives.
    pub is_approximate: bool,
}

pub(crate) struct Program<'i> {
    pub code: Vec<Decoded<'i>>,
    /// For global memory and for LDS, the logarithm of the fewest bytes that one lane stores, up to a word.
    pub global_granule: u32,
    pub shared_granule: u32,
}

impl<'i> Program<'i> {
    pub fn new(image: &'i Image, target: &Target) -> Self {
        let granule = |units: &[Unit]| {
            let accesses = image.code.iter().filter_map(|placed| placed.statement.as_ref().ok()?.access());
            let stores = accesses.filter(|access| access.store && units.contains(&access.unit));
            stores.map(|access| access.size.max(1).ilog2()).fold(2, u32::min)
        };
        Self {
            code: image.code.iter().map(|placed| Decoded::new(placed, target)).collect(),
            global_granule: granule(&[Unit::Global, Unit::Flat, Unit::Buffer]),
            shared_granule: granule(&[Unit::Shared, Unit::Flat]),
        }
    }

    /// Whether an access may lie between this instruction and the next wait for a barrier.
    pub fn accesses_before_wait(&self, index: usize) -> bool {
        let waits = |action: &Action| matches!(action, Action::Barrier { waits: true, .. });
        let is_decisive = |decoded: &&Decoded| {
            let statement = decoded.placed.statement.as_ref().ok();
            decoded.accesses_memory
                || statement
                    .and_then(Statement::action)
                    .is_some_and(|action| waits(action) || action.class() == Class::Control)
        };
        let next =
            self.code[index..].iter().find(is_decisive).and_then(|next| next.placed.statement.as_ref().ok()?.action());
        !next.is_some_and(waits)
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.code.binary_search_by_key(&address, |decoded| decoded.placed.address).ok()
    }
}

impl<'i> Decoded<'i> {
    fn new(placed: &'i Placed, target: &Target) -> Self {
        let statement = placed.statement.as_ref().ok();
        let access = statement.and_then(Statement::access);
        Self {
            placed,
            fast_path: statement.and_then(|statement| FastPath::of(statement, target)).unwrap_or(FastPath::None),
            accesses_memory: access.is_some(),
            polls: access.is_some_and(|access| access.unit != Unit::Shared && access::may_see_other_groups(access)),
            is_order_sensitive: access.is_some_and(access::is_order_sensitive),
            is_returning_atomic: access.is_some_and(|access| access.store && !access.writes().is_empty()),
            reads_clock: statement.and_then(Statement::action).is_some_and(reads_clock),
            is_approximate: statement.is_some_and(|statement| !approximations(statement, target).is_empty()),
        }
    }
}

fn reads_clock(action: &Action) -> bool {
    const GET_REALTIME: u8 = 0x83;
    const SHADER_CYCLES: u8 = 29;
    match action {
        Action::GetHardware(_, field) => field.id == SHADER_CYCLES,
        _ => matches!(action, Action::Query(_, Query::Clock | Query::Message(GET_REALTIME))),
    }
}

/// The opcodes in a statement for which the hardware may give other bits than the nominal ones.
pub(crate) fn approximations(statement: &Statement, target: &Target) -> Vec<String> {
    let is_approximate = match statement.action() {
        Some(Action::Matrix(matrix)) => !matches!(matrix.output, Element::Integer { .. }),
        Some(Action::Elementwise(elementwise)) => elementwise.is_approximate(target),
        Some(Action::GetHardware(_, field)) => field.register == HardwareRegister::Other,
        action => matches!(action, Some(Action::Query(..))),
    };
    let inner = statement.action().and_then(Action::instruction);
    let opcodes = statement.instructions().iter().chain(inner).map(|alu| alu.form.opcode);
    let named = opcodes.filter(|opcode| opcode.row.is_approximate()).map(|opcode| opcode.spelling(target).to_owned());
    let whole = is_approximate.then(|| statement.print(target).split(' ').take(1).collect());
    named.chain(whole).collect()
}

impl FastPath {
    fn of(statement: &Statement, target: &Target) -> Option<Self> {
        Some(match statement {
            _ if statement.is_idle() => Self::Idle,
            Statement::Alu(instruction) if instruction.is_vector() => {
                Self::Vector(Box::new(VectorOperation::new(instruction)?))
            }
            Statement::Alu(instruction) => Self::Scalar(ScalarOperation::new(instruction)?),
            Statement::Dual(pair) => {
                Self::Pair(Box::new([VectorOperation::new(&pair[0])?, VectorOperation::new(&pair[1])?]))
            }
            Statement::Wave(wave) => match &wave.action {
                Action::Alu(WaveAlu { instruction, dpp: Some(dpp), .. }) => {
                    Self::Dpp(Box::new(Gathering::new(instruction, dpp)?))
                }
                Action::Alu(WaveAlu { instruction, sets_exec: true, .. }) => {
                    Self::Vector(Box::new(VectorOperation { writes_exec: true, ..VectorOperation::new(instruction)? }))
                }
                _ => return None,
            },
            _ => Self::Access(Box::new(PlainAccess::new(statement.access()?, target)?)),
        })
    }
}
