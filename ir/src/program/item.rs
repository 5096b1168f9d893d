//! The top-level items of a module.

use super::attribute::{Attachment, Attribute, GroupId};
use super::keywords::Linkage;
use super::operand::{MetadataId, MetadataValue, Operand};
use super::procedure::Procedure;
use crate::name::{Name, Text};
use crate::problem::{Place, Unread};
use crate::types::Type;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;
use std::sync::Arc;

/// All that a file of IR holds but its comments. It displays as that IR.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// In the order of the text, on which the numbers of unnamed globals depend.
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub place: Place,
    pub kind: ItemKind,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    Setting(Setting, Text),
    Type(Name, Type),
    /// A comdat with its selection kind, such as `any`.
    Comdat(Name, SmolStr),
    Variable(Box<Variable>),
    Procedure(Arc<Procedure>),
    AttributeGroup(GroupId, Vec<Attribute>),
    NamedMetadata(Name, MetadataValue),
    Metadata {
        id: MetadataId,
        is_distinct: bool,
        node: MetadataValue,
    },
    /// A `define` that could not be read, with the strings and groups among its function attributes.
    UnreadDefinition {
        name: Name,
        attributes: Box<[Attribute]>,
        unread: Box<Unread>,
    },
    /// Any other item, such as a summary entry or a use-list order.
    Unread(Box<Unread>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    SourceFilename,
    DataLayout,
    Triple,
    /// A line of module-level assembly.
    Assembly,
}

/// A global variable, an alias or an ifunc.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub linkage: Option<Linkage>,
    /// The words after the linkage, such as `hidden`, `thread_local` and `addrspace(3)`.
    pub qualifiers: Vec<Attribute>,
    pub content: Content,
    /// The section, comdat, alignment and the like, which follow commas.
    pub properties: Vec<Attribute>,
    pub attachments: Vec<Attachment>,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// An external variable has no initialiser.
    Data {
        is_constant: bool,
        ty: Type,
        initialiser: Option<Operand>,
    },
    /// A target that is a constant expression is written without a type, and has `void` here.
    Alias {
        is_ifunc: bool,
        ty: Type,
        target: Operand,
    },
    Unread(Unread),
}

impl Variable {
    pub fn new(name: Name, content: Content) -> Self {
        let (qualifiers, properties, attachments, attributes) = Default::default();
        Self { name, linkage: None, qualifiers, content, properties, attachments, attributes }
    }
}

impl From<ItemKind> for Item {
    fn from(kind: ItemKind) -> Self {
        Self { place: Place::default(), kind }
    }
}

impl From<Procedure> for ItemKind {
    fn from(procedure: Procedure) -> Self {
        ItemKind::Procedure(Arc::new(procedure))
    }
}

impl Item {
    /// The name of the function that the item defines.
    pub fn defined_function(&self) -> Option<&Name> {
        match &self.kind {
            ItemKind::Procedure(procedure) if !procedure.is_declaration() => Some(&procedure.name),
            ItemKind::UnreadDefinition { name, .. } => Some(name),
            _ => None,
        }
    }
}

impl Program {
    /// These procedures, followed by a declaration of each intrinsic that they call, which llc needs before LLVM 19.
    pub fn of(procedures: impl IntoIterator<Item = Procedure>) -> Self {
        let procedures: Vec<_> = procedures.into_iter().collect();
        let (mut declared, mut declarations): (FxHashSet<_>, Vec<_>) = Default::default();
        declared.extend(procedures.iter().map(|procedure| &procedure.name));
        for instruction in procedures.iter().flat_map(Procedure::instructions) {
            let name = instruction.intrinsic().and_then(|_| instruction.call()?.name());
            if let Some(name) = name.filter(|name| declared.insert(name)) {
                let parameters = instruction.operands.iter().map(|operand| operand.ty.clone());
                declarations.push(Procedure::declaration(name.clone(), instruction.ty.clone(), parameters));
            }
        }
        declarations.sort_by_cached_key(|declaration| format!("{} {}(", declaration.result, declaration.name));
        let all = procedures.into_iter().chain(declarations);
        Self { items: all.map(|procedure| ItemKind::from(procedure).into()).collect() }
    }

    /// The definitions and declarations that could be read.
    pub fn procedures(&self) -> impl Iterator<Item = &Procedure> {
        self.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Procedure(procedure) => Some(&**procedure),
            _ => None,
        })
    }

    /// The last value that the module gives this setting.
    pub fn setting(&self, wanted: Setting) -> Option<&Text> {
        self.items.iter().rev().find_map(|item| match &item.kind {
            ItemKind::Setting(setting, text) if *setting == wanted => Some(text),
            _ => None,
        })
    }

    /// The numbered metadata nodes, each with whether it is `distinct`.
    pub fn metadata(&self) -> impl Iterator<Item = (MetadataId, (&MetadataValue, bool))> {
        self.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Metadata { id, is_distinct, node } => Some((*id, (node, *is_distinct))),
            _ => None,
        })
    }
}
