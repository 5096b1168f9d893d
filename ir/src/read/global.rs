//! Reads linkage, and global variables with their initialisers.

use super::Context;
use super::attributes::alignment;
use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use crate::function::Literal;
use crate::{Binding, Data, Global, Symbol, Type};

const GLOBAL_SPACES: [u32; 3] = [0, 1, 4];
const SHARED_SPACE: u32 = 3;

impl Symbol {
    /// Takes in one of the words before a definition's type.
    pub(super) fn note_prefix(&mut self, word: Token) {
        match word.text {
            _ if word.kind != Kind::Word => {}
            "private" | "internal" | "available_externally" => self.binding = Binding::Local,
            "linkonce" | "linkonce_odr" | "weak" | "weak_odr" | "common" => self.binding = Binding::Weak,
            "hidden" => self.visibility = Some("hidden"),
            "protected" => self.visibility = Some("protected"),
            _ => {}
        }
    }

    /// Reads `section`, `comdat` or `align`, if one of them is next.
    pub(super) fn read_suffix(&mut self, cursor: &mut Cursor, name: &str) -> Parsed<bool> {
        if cursor.eat("section") {
            self.section = Some(cursor.next().unescaped());
        } else if cursor.eat("align") {
            self.alignment = Some(alignment(cursor)?);
        } else if cursor.eat("comdat") {
            let mut group = cursor.eat("(").then(String::new);
            while group.is_some() && !cursor.eat(")") && !cursor.at_end() {
                group = Some(cursor.next().unescaped());
            }
            self.comdat = Some(group.map_or(name.into(), |group| group.strip_prefix('$').unwrap_or(&group).into()));
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

impl Context<'_> {
    /// No other object can name a definition that has only a number.
    pub(super) fn is_unnamed(&self, name: Token) -> bool {
        !self.is_quoted(name) && name.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// `None` if the item adds nothing to an object file.
    pub(super) fn global(&self, mut cursor: Cursor) -> Option<Global> {
        let (token, _) = (cursor.next(), cursor.next());
        let (name, place, mut symbol) = (token.unescaped(), token.place, Symbol::default());
        if token.is("module") {
            return Some(Global { name, place, symbol, data: Err(place.unsupported("module-level assembly")) });
        }
        let (mut space, mut is_thread_local) = (0, false);
        while !["global", "constant", "alias", "ifunc"].iter().any(|word| cursor.peek().is(word)) && !cursor.at_end() {
            let word = cursor.peek();
            cursor.skip();
            symbol.note_prefix(word);
            is_thread_local |= word.is("thread_local");
            if word.is("addrspace") {
                space = cursor.peek_second().text.parse().unwrap_or(u32::MAX);
            }
            if word.is("external") || word.is("extern_weak") {
                return None;
            }
        }
        // LDS is laid out by the kernels that name it, and these lists only keep other globals from being removed.
        if space == SHARED_SPACE || ["llvm.used", "llvm.compiler.used"].contains(&name.as_str()) {
            return None;
        }
        if self.is_unnamed(token) {
            symbol.binding = Binding::Local;
        }
        let keyword = cursor.next();
        let data = match keyword.text {
            "alias" | "ifunc" => Err(place.unsupported(format!("it is an {}", keyword.text))),
            _ if name.starts_with("llvm.") => Err(place.unsupported("it is one of LLVM's special variables")),
            _ if is_thread_local => Err(place.unsupported("it is thread-local")),
            _ if !GLOBAL_SPACES.contains(&space) => Err(place.unsupported(format!("it is in address space {space}"))),
            _ => self.data(&mut cursor, keyword.is("constant"), &mut symbol, &name),
        };
        let is_metadata = symbol.section.as_deref() == Some("llvm.metadata");
        (!is_metadata).then_some(Global { name, place, symbol, data })
    }

    fn data(&self, cursor: &mut Cursor, is_constant: bool, symbol: &mut Symbol, name: &str) -> Parsed<Data> {
        let ty = self.any_type(cursor)?;
        let mut data = Data { is_constant, size: ty.size(), alignment: ty.alignment(), runs: Vec::new() };
        self.initialiser(cursor, &ty, 0, &mut data.runs)?;
        while !cursor.at_end() {
            if !symbol.read_suffix(cursor, name)? {
                cursor.skip();
            }
        }
        Ok(data)
    }

    fn initialiser(&self, cursor: &mut Cursor, ty: &Type, offset: u64, runs: &mut Vec<(u64, Vec<u8>)>) -> Parsed<()> {
        let place = cursor.place();
        let bytes = match (ty, ty.scalar()) {
            _ if cursor.eat("zeroinitializer") || cursor.eat("undef") || cursor.eat("poison") => return Ok(()),
            (Type::Array(..), _) if cursor.eat("c") => cursor.next().bytes(),
            (Type::Vector(..), Some(scalar))
                if scalar.width() % 8 != 0 || ty.count() > crate::limits::MOST_ELEMENTS =>
            {
                return Err(place.unsupported(format!("a {ty} in its initialiser")));
            }
            (_, Some(scalar)) => {
                let bits = |literal| if let Literal::Bits(bits) = literal { bits } else { 0 };
                let elements = self.constant(cursor, ty)?.into_iter().map(bits).cycle().take(ty.count());
                elements
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.width().div_ceil(8) as usize))
                    .collect()
            }
            _ => {
                let (packed, is_array) = (cursor.eat("<"), matches!(ty, Type::Array(..)));
                let mut children = (0..).map(|index| ty.child(index));
                cursor.expect(if is_array { "[" } else { "{" })?;
                cursor.list(if is_array { "]" } else { "}" }, |cursor| {
                    let given = self.any_type(cursor)?;
                    let child = children.next().flatten().filter(|(_, child)| **child == given);
                    let (at, _) =
                        child.ok_or_else(|| place.invalid(format!("a {given} does not belong here in a {ty}")))?;
                    self.initialiser(cursor, &given, offset.saturating_add(at), runs)
                })?;
                return if packed { cursor.expect(">") } else { Ok(()) };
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
