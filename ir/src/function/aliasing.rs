//! Decides from `!tbaa`, `!alias.scope` and `!noalias` that two accesses do not overlap.

use super::metadata::Metadata;
use crate::limits::MAX_NESTING;
use std::iter::successors;

/// The metadata of one load or store. Metadata in a form that is not understood promises nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aliasing {
    pub(crate) tag: Option<TypeTag>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) excluded_scopes: Vec<Scope>,
}

/// A struct-path TBAA tag. A type is represented by the identity of its node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TypeTag {
    /// The base type, then the field at the offset, and so on up to the root; each with the offset inside it.
    path: Vec<(usize, u128)>,
    /// The access type, then its ancestors.
    lineage: Vec<usize>,
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scope {
    identity: usize,
    domain: usize,
}

/// The member of a type node that holds this offset. A scalar's one member is its parent.
fn member(ty: &Metadata, offset: u128) -> Option<(&Metadata, u128)> {
    let members = ty.operands().get(1..)?.chunks(2);
    let mut members = members.map(|pair| (&pair[0], pair.get(1).and_then(Metadata::integer).unwrap_or(0)));
    members.rfind(|(_, start)| *start <= offset).map(|(member, start)| (member, offset - start))
}

/// The types from `ty` up to the root. `None` unless all are named nodes of the classic format.
fn path(ty: &Metadata, offset: u128) -> Option<Vec<(usize, u128)>> {
    let steps = successors(Some((ty, offset)), |&(ty, offset)| member(ty, offset)).take(MAX_NESTING as usize);
    let named = |(ty, offset): (&Metadata, u128)| ty.operands().first()?.text().and(Some((ty.identity()?, offset)));
    steps.map(named).collect()
}

impl TypeTag {
    pub fn of(tag: &Metadata) -> Option<Self> {
        let (base, access, offset, flag) = match tag.operands() {
            [base @ Metadata::Node(_), access, offset, rest @ ..] => (base, access, offset.integer()?, rest.first()),
            // An old scalar tag is its own type.
            _ => (tag, tag, 0, None),
        };
        let lineage = path(access, 0)?.into_iter().map(|(ty, _)| ty).collect();
        Some(Self { path: path(base, offset)?, lineage, is_constant: flag.and_then(Metadata::integer) == Some(1) })
    }

    fn is_whole_object(&self) -> bool {
        self.path[0].0 == self.lineage[0]
    }

    /// Whether the two accesses may overlap. `None` if `inner` cannot access a part of this tag's base object.
    fn may_overlap_part(&self, inner: &Self, common_type: usize) -> Option<bool> {
        if self.is_whole_object() && self.lineage[0] == common_type {
            return Some(true);
        }
        let &(ty, offset) = self.path.iter().find(|(ty, _)| *ty == inner.path[0].0)?;
        Some(offset == inner.path[0].1 || ty == self.lineage[0] || inner.is_whole_object())
    }

    fn excludes(&self, other: &Self) -> bool {
        self.lineage.iter().find(|ty| other.lineage.contains(ty)).is_some_and(|&common| {
            !self.may_overlap_part(other, common).or(other.may_overlap_part(self, common)).unwrap_or(false)
        })
    }
}

impl Scope {
    /// The scopes of a list, or none if some scope cannot be read.
    pub fn list(list: &Metadata) -> Vec<Self> {
        let scope =
            |node: &Metadata| Some(Self { identity: node.identity()?, domain: node.operands().get(1)?.identity()? });
        list.operands().iter().map(scope).collect::<Option<_>>().unwrap_or_default()
    }
}

impl Aliasing {
    /// Whether it is undefined for the two accesses to overlap, given that one is a store.
    pub fn excludes(&self, other: &Self) -> bool {
        let by_type = self.tag.as_ref().zip(other.tag.as_ref()).is_some_and(|(a, b)| a.excludes(b));
        by_type || self.is_outside_scopes_of(other) || other.is_outside_scopes_of(self)
    }

    /// Whether, in some domain, `!noalias` lists all the scopes that `other` has there.
    fn is_outside_scopes_of(&self, other: &Self) -> bool {
        other.scopes.iter().any(|first| {
            other
                .scopes
                .iter()
                .filter(|scope| scope.domain == first.domain)
                .all(|scope| self.excluded_scopes.contains(scope))
        })
    }
}
