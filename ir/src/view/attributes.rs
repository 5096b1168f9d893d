//! Gives attributes their meaning. An unknown attribute of a value is ignored: it can only make the function less
//! defined, so ignoring it never makes a proof wrong.

use super::context::{Checked, Context};
use crate::function::attributes::{Attributes, Extension};
use crate::function::operation::Literal;
use crate::problem::Place;
use crate::program::{Attribute, Operand};
use crate::types::Type;
use std::collections::BTreeMap;

/// These attributes change how an argument is passed, so they cannot be ignored.
const PASSED_IN_MEMORY: [&str; 5] = ["byval", "sret", "inalloca", "preallocated", "swifterror"];

impl Context<'_> {
    pub(super) fn value_attributes(&mut self, written: &[Attribute], place: Place) -> Checked<Attributes> {
        let mut attributes = Attributes::default();
        for attribute in written {
            match (attribute.keyword().unwrap_or_default(), attribute) {
                ("zeroext", _) => attributes.extension = Extension::Zero,
                ("signext", _) => attributes.extension = Extension::Sign,
                ("inreg", _) => attributes.inreg = true,
                ("noundef", _) => attributes.noundef = true,
                ("noalias", _) => attributes.noalias = true,
                ("readonly" | "readnone", _) => attributes.is_read_only = true,
                ("writeonly", _) => attributes.is_write_only = true,
                ("nonnull", _) => attributes.nonnull = true,
                (_, Attribute::Align(bytes)) => attributes.alignment = Some(*bytes),
                ("dereferenceable", Attribute::Number(_, bytes)) => attributes.dereferenceable = *bytes,
                ("byref", Attribute::Type(_, ty)) => attributes.by_reference = Some(self.any_type(ty, place)?),
                ("byref", _) => return Err(place.unsupported("a `byref` whose type cannot be read")),
                (_, Attribute::Range(bounds)) => {
                    attributes.ranges.push((self.bound(&bounds[0])?, self.bound(&bounds[1])?))
                }
                (_, Attribute::NoFpClass(classes)) => attributes.excluded_classes |= classes,
                (keyword, _) if PASSED_IN_MEMORY.contains(&keyword) => {
                    return Err(place.unsupported(format!("an argument in private memory (`{keyword}`)")));
                }
                _ => {}
            }
        }
        Ok(attributes)
    }

    fn bound(&mut self, bound: &Operand) -> Checked<u128> {
        let ty = self.value_type(&bound.ty, bound.place)?;
        match (&ty, &self.literals(bound, &ty)?[..]) {
            (Type::Scalar(_), [Literal::Bits(bits)]) => Ok(*bits),
            _ => Err(bound.place.invalid("expected an integer")),
        }
    }

    /// The function attributes by name, with groups expanded. The section, comdat and alignment belong to the symbol.
    pub fn function_attributes(&self, written: &[Attribute]) -> BTreeMap<String, String> {
        let expanded = written.iter().flat_map(|attribute| match attribute {
            Attribute::Group(id) => self.groups.get(id).copied().unwrap_or_default(),
            _ => std::slice::from_ref(attribute),
        });
        let entry = |attribute: &Attribute| match attribute {
            Attribute::Pair(key, value) => Some((key.unescaped(), value.iter().map(|text| text.unescaped()).collect())),
            Attribute::Verbatim(name, rest) => {
                Some((name.to_string(), rest.strip_prefix('=').unwrap_or_default().into()))
            }
            _ => {
                let keyword =
                    attribute.keyword().filter(|keyword| !matches!(*keyword, "section" | "comdat" | "align"))?;
                Some((keyword.into(), String::new()))
            }
        };
        let mut attributes = BTreeMap::new();
        attributes.extend(expanded.filter_map(entry));
        attributes
    }
}
