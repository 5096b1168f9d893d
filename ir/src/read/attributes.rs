//! Reads attributes. That of a value is skipped if it is not known: it can only make the
//! function less defined, so ignoring it never makes a proof wrong.

use super::constant::scalar_constant;
use super::cursor::{Cursor, Parsed};
use super::lexer::Kind;
use super::{Context, types};
use crate::{Attributes, Extension, Type};
use std::collections::BTreeMap;

/// These change how an argument is passed, so they cannot be skipped.
const PASSED_IN_MEMORY: [&str; 5] = ["byval", "sret", "inalloca", "preallocated", "swifterror"];
const VALUE_WORDS: [&str; 16] = [
    "true",
    "false",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "splat",
    "getelementptr",
    "bitcast",
    "ptrtoint",
    "inttoptr",
    "addrspacecast",
    "add",
    "sub",
    "xor",
    "trunc",
];

impl Context<'_> {
    /// Reads attributes up to a type or a value.
    pub(super) fn value_attributes(&self, cursor: &mut Cursor) -> Parsed<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            let token = cursor.peek();
            if token.kind == Kind::Text {
                cursor.next();
                _ = cursor.eat("=") && cursor.eat_kind(Kind::Text).is_some();
                continue;
            }
            let is_name =
                token.text.starts_with(|first: char| first.is_ascii_lowercase()) && !token.text.contains("0x");
            if token.kind != Kind::Word || !is_name || types::starts_type(token) || VALUE_WORDS.contains(&token.text) {
                return Ok(attributes);
            }
            cursor.next();
            let mut inside = *cursor;
            if inside.eat("(") {
                cursor.skip();
            }
            match token.text {
                "zeroext" => attributes.extension = Extension::Zero,
                "signext" => attributes.extension = Extension::Sign,
                "inreg" => attributes.inreg = true,
                "noundef" => attributes.noundef = true,
                "noalias" => attributes.noalias = true,
                "readonly" | "readnone" => attributes.is_read_only = true,
                "writeonly" => attributes.is_write_only = true,
                "nonnull" => attributes.nonnull = true,
                "align" if cursor.peek().text.parse::<u64>().is_ok() => attributes.alignment = Some(alignment(cursor)?),
                "align" => attributes.alignment = Some(alignment(&mut inside)?),
                "dereferenceable" => attributes.dereferenceable = inside.number()?,
                "byref" => attributes.by_reference = Some(self.any_type(&mut inside)?),
                "range" => {
                    let Type::Scalar(scalar) = self.any_type(&mut inside)? else {
                        return Err(inside.expected("an integer"));
                    };
                    let (low, _) = (scalar_constant(&mut inside, scalar)?, inside.expect(",")?);
                    attributes.ranges.push((low, scalar_constant(&mut inside, scalar)?));
                }
                "nofpclass" => {
                    while let Some(class) = inside.eat_kind(Kind::Word) {
                        attributes.excluded_classes |= float_classes(class.text);
                    }
                }
                name if PASSED_IN_MEMORY.contains(&name) => {
                    return Err(token.place.unsupported(format!("an argument in private memory (`{name}`)")));
                }
                _ => {}
            }
        }
    }

    /// Reads one function attribute, or all those of a group.
    pub(super) fn function_attribute(&self, cursor: &mut Cursor, found: &mut BTreeMap<String, String>) {
        let token = cursor.peek();
        cursor.skip();
        match (token.kind, self.groups.get(token.text)) {
            (Kind::Group, Some(tokens)) => {
                let mut inside = Cursor::new(tokens);
                inside.next();
                while !inside.at_end() {
                    if inside.eat_kind(Kind::Group).is_none() {
                        self.function_attribute(&mut inside, found);
                    }
                }
            }
            (Kind::Text | Kind::Word, _) => {
                let value = if cursor.eat("=") { cursor.next().unescaped() } else { String::new() };
                found.insert(token.unescaped(), value);
            }
            _ => {}
        }
    }
}

pub(super) fn alignment(cursor: &mut Cursor) -> Parsed<u64> {
    let (place, bytes) = (cursor.place(), cursor.number::<u64>()?);
    if bytes.is_power_of_two() { Ok(bytes) } else { Err(place.invalid("an alignment is a power of two")) }
}

fn float_classes(name: &str) -> u16 {
    let single = ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];
    match name {
        "all" => 0x3ff,
        "nan" | "inf" | "norm" | "sub" | "zero" => {
            (0..10).filter(|&bit| &single[bit][1..] == name).map(|bit| 1 << bit).sum()
        }
        _ => single.iter().position(|class| *class == name).map_or(name.parse().unwrap_or(0), |bit| 1 << bit),
    }
}
