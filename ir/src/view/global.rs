//! Gives symbols their binding, and global variables their bytes.

use super::constant::members;
use super::context::{Checked, Context};
use crate::function::operation::Literal;
use crate::function::symbol::{Binding, Data, Global, Symbol};
use crate::limits::MAX_ELEMENTS;
use crate::name::Name;
use crate::problem::Place;
use crate::program::{Attribute, Content, Item, ItemKind, Linkage, Operand, Setting, Value, Variable};
use crate::types::Type;

const GLOBAL_SPACES: [u64; 3] = [0, 1, 4];
const SHARED_SPACE: u64 = 3;

pub(super) fn symbol<'a>(name: &Name, linkage: Option<Linkage>, words: impl Iterator<Item = &'a Attribute>) -> Symbol {
    use Linkage::*;
    let binding = match linkage {
        // No other object can name a definition that has only a number.
        _ if name.as_number().is_some() => Binding::Local,
        Some(Private | Internal | AvailableExternally) => Binding::Local,
        Some(LinkOnce | LinkOnceOdr | Weak | WeakOdr | Common) => Binding::Weak,
        _ => Binding::Global,
    };
    let mut symbol = Symbol { binding, ..Symbol::default() };
    for word in words {
        match (word.keyword().unwrap_or_default(), word) {
            ("hidden", _) => symbol.visibility = Some("hidden"),
            ("protected", _) => symbol.visibility = Some("protected"),
            ("section", Attribute::Text(_, section)) => symbol.section = Some(section.unescaped()),
            (_, Attribute::Comdat(group)) => symbol.comdat = Some(group.as_ref().unwrap_or(name).unescaped()),
            (_, Attribute::Align(bytes)) => symbol.alignment = Some(*bytes),
            _ => {}
        }
    }
    symbol
}

impl Context<'_> {
    /// `None` if the item is a function, or adds nothing to an object file.
    pub fn global(&mut self, Item { place, kind }: &Item) -> Option<Global> {
        match kind {
            ItemKind::Variable(variable) => self.variable(variable, *place),
            ItemKind::Setting(Setting::Assembly, _) => {
                let data = Err(place.unsupported("module-level assembly"));
                Some(Global { name: "module".into(), place: *place, symbol: Symbol::default(), data })
            }
            _ => None,
        }
    }

    fn variable(&mut self, variable: &Variable, place: Place) -> Option<Global> {
        let qualifier = |keyword| variable.qualifiers.iter().find(|word| word.keyword() == Some(keyword));
        let space = match qualifier("addrspace") {
            Some(Attribute::Number(_, space)) => *space,
            other => other.map_or(0, |_| u32::MAX.into()),
        };
        let name = variable.name.unescaped();
        let symbol = symbol(&variable.name, variable.linkage, variable.qualifiers.iter().chain(&variable.properties));
        // LDS is laid out by the kernels that name it, and the two lists only keep other globals from being removed.
        let adds_nothing = matches!(variable.linkage, Some(Linkage::External | Linkage::ExternWeak))
            || space == SHARED_SPACE
            || ["llvm.used", "llvm.compiler.used"].contains(&name.as_str())
            || symbol.section.as_deref() == Some("llvm.metadata");
        if adds_nothing {
            return None;
        }
        let data = match &variable.content {
            Content::Alias { is_ifunc: true, .. } => Err(place.unsupported("it is an ifunc")),
            Content::Alias { .. } => Err(place.unsupported("it is an alias")),
            _ if name.starts_with("llvm.") => Err(place.unsupported("it is one of LLVM's special variables")),
            _ if qualifier("thread_local").is_some() => Err(place.unsupported("it is thread-local")),
            _ if !GLOBAL_SPACES.contains(&space) => Err(place.unsupported(format!("it is in address space {space}"))),
            Content::Unread(unread) => Err(unread.problem.clone()),
            Content::Data { is_constant, ty, initialiser } => self.any_type(ty, place).and_then(|ty| {
                let mut runs = Vec::new();
                initialiser.iter().try_for_each(|constant| self.initialise(constant, &ty, 0, &mut runs))?;
                Ok(Data { is_constant: *is_constant, size: ty.size(), alignment: ty.alignment(), runs })
            }),
        };
        Some(Global { name, place, symbol, data })
    }

    fn initialise(
        &mut self,
        constant: &Operand,
        ty: &Type,
        offset: u64,
        runs: &mut Vec<(u64, Vec<u8>)>,
    ) -> Checked<()> {
        let place = constant.place;
        let bytes = match (&constant.value, ty, members(constant, ty)) {
            (Value::ZeroInitializer | Value::Undef | Value::Poison, ..) => return Ok(()),
            (Value::String(text), Type::Array(..), _) => text.bytes(),
            (_, Type::Vector(_, scalar), _) if scalar.width() % 8 != 0 || ty.count() > MAX_ELEMENTS => {
                return Err(place.unsupported(format!("a {ty} in its initialiser")));
            }
            (_, Type::Array(..) | Type::Struct { .. }, Some(members)) => {
                return members.iter().zip(0..).try_for_each(|(member, index)| {
                    let given = self.any_type(&member.ty, member.place)?;
                    let misplaced = || place.invalid(format!("a {given} does not belong here in a {ty}"));
                    let (at, _) = ty.child(index).filter(|(_, child)| **child == given).ok_or_else(misplaced)?;
                    self.initialise(member, &given, offset.saturating_add(at), runs)
                });
            }
            _ => {
                let bits = |literal| if let Literal::Bits(bits) = literal { bits } else { 0 };
                let elements = self.literals(constant, ty)?.into_iter().map(bits).cycle().take(ty.count());
                elements
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.element_width().div_ceil(8) as usize))
                    .collect()
            }
        };
        if bytes.len() as u64 != ty.store_size() {
            return Err(place.invalid(format!("a {ty} has {} bytes, not {}", ty.store_size(), bytes.len())));
        }
        match runs.last_mut().filter(|(start, run)| start.checked_add(run.len() as u64) == Some(offset)) {
            Some((_, run)) => run.extend(bytes),
            None => runs.push((offset, bytes)),
        }
        Ok(())
    }
}
