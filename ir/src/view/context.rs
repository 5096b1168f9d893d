//! The items of a module that its functions refer to.

use crate::function::Function;
use crate::function::metadata::Metadata;
use crate::name::Name;
use crate::problem::{Place, Problem};
use crate::program::{self, Attribute, GroupId, ItemKind, MetadataId, MetadataValue, Program};
use crate::types::Type;
use rustc_hash::FxHashMap;

pub(super) type Checked<T> = Result<T, Problem>;

/// The size of a type with its named types written out.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub parts: usize,
    pub depth: u32,
}

/// An operand of a metadata node, as far as it decides whether LLVM would unify two nodes.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum OperandKey {
    Text(String),
    Integer(u128),
    Node(usize),
}

#[derive(Default)]
pub(crate) struct Context<'p> {
    pub(super) types: FxHashMap<&'p Name, (&'p Type, Place)>,
    pub(super) variables: FxHashMap<&'p Name, (&'p program::Variable, &'p program::Item)>,
    pub(super) procedures: FxHashMap<&'p Name, &'p program::Procedure>,
    /// Whether buffer resources are values, as they are only in a flow.
    pub has_resources: bool,
    /// Each named type is resolved once and then shared, since names can multiply a type without bound.
    pub(super) resolved_types: FxHashMap<Name, (Type, Extent)>,
    pub(super) groups: FxHashMap<GroupId, &'p [Attribute]>,
    /// Each node with whether it is `distinct`.
    pub(super) nodes: FxHashMap<MetadataId, (&'p MetadataValue, bool)>,
    /// A node that is still being resolved is `Other`, which ends cycles.
    pub(super) resolved_nodes: FxHashMap<MetadataId, Metadata>,
    pub(super) identities: FxHashMap<Vec<OperandKey>, usize>,
    pub(super) identity_count: usize,
    /// The `alwaysinline` functions whose views are known.
    pub inlinable: FxHashMap<Name, Function>,
    /// How many instructions inlining has added to the module.
    pub(super) inlined: usize,
}

impl<'p> Context<'p> {
    pub fn of(program: &'p Program) -> Self {
        let mut context = Self { nodes: program.metadata().collect(), ..Self::default() };
        for item in &program.items {
            match &item.kind {
                ItemKind::Type(name, ty) => _ = context.types.insert(name, (ty, item.place)),
                ItemKind::Variable(variable) => _ = context.variables.insert(&variable.name, (variable, item)),
                ItemKind::Procedure(procedure) => _ = context.procedures.insert(&procedure.name, procedure),
                ItemKind::AttributeGroup(id, attributes) => _ = context.groups.insert(*id, attributes),
                _ => {}
            }
        }
        context
    }
}
