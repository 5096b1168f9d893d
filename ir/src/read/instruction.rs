//! Reads one instruction and checks its types.

use super::attributes::alignment;
use super::cursor::{Cursor, Parsed};
use super::definition::Scope;
use super::lexer::Kind;
use crate::aliasing::{self, TypeTag};
use crate::function::{Arithmetic, Cast, Comparison, Flags, Instruction, Literal, Operand, Operation, Source};
use crate::{Attributes, Scalar, Type};
use lanesmith_bits::Binary;

/// Intrinsics that tell the optimiser something and compute nothing.
const WITHOUT_EFFECT: [&str; 5] = ["dbg.", "experimental.noalias.scope.decl", "donothing", "sideeffect", "pseudoprobe"];

/// How the problem with a call starts. The callee's name follows.
pub(super) const CALL_TO: &str = "a call to @";

pub(super) fn read(cursor: &mut Cursor, scope: &mut Scope) -> Parsed<Option<Instruction>> {
    _ = cursor.eat("tail") || cursor.eat("musttail") || cursor.eat("notail");
    let keyword = cursor.eat_kind(Kind::Word).ok_or_else(|| cursor.expected("an instruction"))?;
    let flags = flags(cursor);
    let mut reader = Reader { cursor, scope, operands: Vec::new(), attributes: Attributes::default() };
    let (operation, ty) = match keyword.text {
        "call" => match reader.call()? {
            Some(call) => call,
            None => return reader.trailer(&mut Operation::Freeze).map(|_| None),
        },
        "icmp" | "fcmp" => reader.compare(keyword.is("fcmp"))?,
        "load" | "store" => reader.access(keyword.is("store"))?,
        "getelementptr" => reader.address()?,
        "extractvalue" | "insertvalue" => reader.member(keyword.is("insertvalue"))?,
        "fneg" => (Operation::Float(Arithmetic::Negate), reader.operands(1)?),
        "freeze" => (Operation::Freeze, reader.operands(1)?),
        "select" => reader.operands(3).map(|_| (Operation::Select, reader.operands[1].ty.clone()))?,
        "insertelement" => (Operation::InsertElement, reader.operands(3)?),
        "extractelement" => (Operation::ExtractElement, reader.operands(2)?.scalar().map_or(Type::Void, Type::Scalar)),
        "shufflevector" => {
            let scalar = reader.operands(3)?.scalar();
            (Operation::Shuffle, scalar.map_or(Type::Void, |scalar| reader.operands[2].ty.with_scalar(scalar)))
        }
        "br" | "switch" | "indirectbr" | "phi" | "invoke" | "callbr" | "unreachable" => {
            return Err(keyword.place.unsupported(format!("control flow (`{}`)", keyword.text)));
        }
        "alloca" => return Err(keyword.place.unsupported("private memory (`alloca`)")),
        name => match (binary(name), cast(name)) {
            (Some(operation), _) => (operation, reader.pair()?),
            (_, Some(operation)) => {
                let (_, _, to) = (reader.operands(1)?, reader.cursor.expect("to")?, reader.value_type()?);
                (operation, to)
            }
            _ => return Err(keyword.place.unsupported(format!("the instruction `{name}`"))),
        },
    };
    let mut operation = operation;
    let flags = flags | reader.trailer(&mut operation)?;
    let Reader { mut operands, attributes, .. } = reader;
    operands.shrink_to_fit();
    if !well_typed(keyword.text, &operation, &operands, &ty) {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty.to_string()).collect();
        return Err(keyword.place.invalid(format!(
            "`{}` cannot take {} and give {ty}",
            keyword.text,
            types.join(", ")
        )));
    }
    let attributes = (attributes != Attributes::default()).then(|| attributes.into());
    Ok(Some(Instruction { name: Box::default(), place: keyword.place, operation, flags, operands, ty, attributes }))
}

fn flags(cursor: &mut Cursor) -> Flags {
    let mut flags = Flags::empty();
    loop {
        flags |= match cursor.peek().text {
            _ if cursor.peek().kind != Kind::Word => return flags,
            "nuw" => Flags::NUW,
            "nsw" => Flags::NSW,
            "exact" => Flags::EXACT,
            "disjoint" => Flags::DISJOINT,
            "nneg" => Flags::NNEG,
            "samesign" => Flags::SAMESIGN,
            "nnan" => Flags::NNAN,
            "ninf" => Flags::NINF,
            "nsz" => Flags::NSZ,
            "contract" => Flags::CONTRACT,
            "reassoc" | "arcp" | "afn" => Flags::INEXACT,
            "fast" => Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::CONTRACT | Flags::INEXACT,
            "inbounds" => Flags::INBOUNDS | Flags::NUSW,
            "nusw" => Flags::NUSW,
            _ => return flags,
        };
        cursor.next();
    }
}

fn binary(name: &str) -> Option<Operation> {
    use {Binary::*, Operation::*};
    Some(match name {
        "add" => Integer(Add),
        "sub" => Integer(Sub),
        "mul" => Integer(Mul),
        "udiv" => Integer(UDiv),
        "sdiv" => Integer(SDiv),
        "urem" => Integer(URem),
        "srem" => Integer(SRem),
        "shl" => Integer(Shl),
        "lshr" => Integer(Lshr),
        "ashr" => Integer(Ashr),
        "and" => Integer(And),
        "or" => Integer(Or),
        "xor" => Integer(Xor),
        "fadd" => Float(Arithmetic::Add),
        "fsub" => Float(Arithmetic::Subtract),
        "fmul" => Float(Arithmetic::Multiply),
        "fdiv" => Float(Arithmetic::Divide),
        _ => return None,
    })
}

fn cast(name: &str) -> Option<Operation> {
    Some(Operation::Cast(match name {
        "bitcast" => return Some(Operation::Bitcast),
        "trunc" | "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => Cast::Resize,
        "sext" => Cast::SignExtend,
        "fptrunc" | "fpext" => Cast::FloatResize,
        "fptosi" | "fptoui" => Cast::FloatToInt { signed: name == "fptosi" },
        "sitofp" | "uitofp" => Cast::IntToFloat { signed: name == "sitofp" },
        "addrspacecast" => Cast::AddressSpace,
        _ => return None,
    }))
}

fn well_typed(keyword: &str, operation: &Operation, operands: &[Operand], result: &Type) -> bool {
    use Scalar::{Float, Int, Pointer};
    let ty = |index: usize| &operands[index].ty;
    let is_vector = |index| matches!(ty(index), Type::Vector(..));
    let is_index = |index| matches!(ty(index), Type::Scalar(Int(_)));
    let (from, to) = (operands.first().and_then(|operand| operand.ty.scalar()), result.scalar());
    match operation {
        Operation::Integer(_) => matches!(from, Some(Int(_))),
        Operation::IntegerCompare(_) => matches!(from, Some(Int(_) | Pointer(_))),
        Operation::Float(_) | Operation::FloatCompare(_) => matches!(from, Some(Float(_))),
        Operation::Bitcast => from
            .zip(to)
            .is_some_and(|(from, to)| from.width() as usize * ty(0).count() == to.width() as usize * result.count()),
        Operation::Cast(_) => from.zip(to).is_some_and(|pair| {
            ty(0).with_scalar(pair.1) == *result
                && match (keyword, pair) {
                    ("trunc", (Int(_), Int(_))) | ("fptrunc", (Float(_), Float(_))) => pair.0.width() > pair.1.width(),
                    ("zext" | "sext", (Int(_), Int(_))) | ("fpext", (Float(_), Float(_))) => {
                        pair.0.width() < pair.1.width()
                    }
                    ("ptrtoint" | "ptrtoaddr", (Pointer(_), Int(_))) | ("inttoptr", (Int(_), Pointer(_))) => true,
                    ("fptosi" | "fptoui", (Float(_), Int(_))) | ("sitofp" | "uitofp", (Int(_), Float(_))) => true,
                    other => matches!(other, ("addrspacecast", (Pointer(_), Pointer(_)))),
                }
        }),
        Operation::Select => ty(1) == ty(2) && (*ty(0) == Type::Scalar(Int(1)) || *ty(0) == ty(1).with_scalar(Int(1))),
        Operation::ExtractElement => is_vector(0) && is_index(1),
        Operation::InsertElement => is_vector(0) && from.map(Type::Scalar).as_ref() == Some(ty(1)) && is_index(2),
        Operation::Shuffle => {
            let in_range =
                |literal: &Literal| !matches!(literal, Literal::Bits(index) if *index >= 2 * ty(0).count() as u128);
            let constant = matches!(&operands[2].source, Source::Constant(mask) if mask.iter().all(in_range));
            is_vector(0) && ty(0) == ty(1) && is_vector(2) && constant
        }
        Operation::Load { .. } => matches!(ty(0), Type::Scalar(Pointer(_))),
        Operation::Store { .. } => matches!(ty(1), Type::Scalar(Pointer(_))),
        Operation::Address { .. } => {
            let fits = |index: &Operand| matches!(index.ty.scalar(), Some(Int(_)));
            let lanes = |operand: &Operand| [1, result.count()].contains(&operand.ty.count());
            matches!(from, Some(Pointer(_))) && operands[1..].iter().all(fits) && operands.iter().all(lanes)
        }
        _ => true,
    }
}

struct Reader<'r, 'a, 'c, 't, 's> {
    cursor: &'r mut Cursor<'a, 't>,
    scope: &'r mut Scope<'c, 's>,
    operands: Vec<Operand>,
    attributes: Attributes,
}

impl Reader<'_, '_, '_, '_, '_> {
    fn value_type(&mut self) -> Parsed<Type> {
        self.scope.context.value_type(self.cursor)
    }

    /// Reads typed operands, and gives the type of the first.
    fn operands(&mut self, count: usize) -> Parsed<Type> {
        for index in 0..count {
            if index > 0 {
                self.cursor.expect(",")?;
            }
            self.operands.push(self.scope.typed_operand(self.cursor)?);
        }
        Ok(self.operands[0].ty.clone())
    }

    /// Two operands that share one written type.
    fn pair(&mut self) -> Parsed<Type> {
        let (ty, _) = (self.operands(1)?, self.cursor.expect(",")?);
        self.operands.push(self.scope.operand(self.cursor, ty.clone())?);
        Ok(ty)
    }

    /// Takes a comma that another operand follows.
    fn more(&mut self) -> bool {
        self.cursor.peek_second().kind != Kind::Metadata && self.cursor.eat(",")
    }

    fn compare(&mut self, float: bool) -> Parsed<(Operation, Type)> {
        const FLOAT: [&str; 16] = [
            "false", "olt", "oeq", "ole", "ogt", "one", "oge", "ord", "uno", "ult", "ueq", "ule", "ugt", "une", "uge",
            "true",
        ];
        let name = self.cursor.peek().text;
        let order = if name.starts_with('s') { Binary::Slt } else { Binary::Ult };
        let integer = |op, swapped, negated| Some(Operation::IntegerCompare(Comparison { op, swapped, negated }));
        let operation = match name {
            _ if float => FLOAT.iter().position(|known| *known == name).map(|mask| Operation::FloatCompare(mask as u8)),
            "eq" | "ne" => integer(Binary::Eq, false, name == "ne"),
            "ult" | "slt" => integer(order, false, false),
            "ugt" | "sgt" => integer(order, true, false),
            "ule" | "sle" => integer(order, true, true),
            "uge" | "sge" => integer(order, false, true),
            _ => None,
        };
        let operation = operation.ok_or_else(|| self.cursor.expected("a comparison predicate"))?;
        self.cursor.next();
        Ok((operation, self.pair()?.with_scalar(Scalar::Int(1))))
    }

    fn access(&mut self, store: bool) -> Parsed<(Operation, Type)> {
        if self.cursor.peek().is("atomic") {
            return Err(self.cursor.place().unsupported("an atomic access"));
        }
        let volatile = self.cursor.eat("volatile");
        let ty = if store { self.operands(1)? } else { self.value_type()? };
        let _ = (self.cursor.expect(",")?, self.operands(1)?);
        let alignment = match self.more() {
            true => self.cursor.expect("align").and_then(|()| alignment(self.cursor))?,
            false => ty.alignment(),
        };
        Ok(match store {
            true => (Operation::Store { volatile, alignment }, Type::Void),
            false => (Operation::Load { volatile, invariant: false, alignment }, ty),
        })
    }

    fn address(&mut self) -> Parsed<(Operation, Type)> {
        let mut pointee = Type::Array(u64::MAX, self.scope.context.any_type(self.cursor)?.into());
        let (_, mut result) = (self.cursor.expect(",")?, self.operands(1)?);
        let (mut strides, mut offset) = (Vec::new(), 0u64);
        while self.more() {
            let (place, index) = (self.cursor.place(), self.scope.typed_operand(self.cursor)?);
            if let (Type::Vector(count, _), Type::Scalar(pointer)) = (&index.ty, &result) {
                result = Type::Vector(*count, *pointer);
            }
            pointee = match (&pointee, &index.source) {
                (Type::Array(_, element), _) => (**element).clone(),
                (Type::Vector(_, scalar), _) => Type::Scalar(*scalar),
                (Type::Struct { .. }, Source::Constant(literals)) => {
                    let field =
                        if let Some(&Literal::Bits(field)) = literals.first() { field as u64 } else { u64::MAX };
                    let (at, field) =
                        pointee.child(field).ok_or_else(|| place.invalid("the struct has no such field"))?;
                    (offset, pointee) = (offset.wrapping_add(at), field.clone());
                    continue;
                }
                _ => return Err(place.invalid(format!("a {pointee} cannot be indexed like this"))),
            };
            strides.push(pointee.size());
            self.operands.push(index);
        }
        Ok((Operation::Address { strides: strides.into(), offset }, result))
    }

    fn member(&mut self, insert: bool) -> Parsed<(Operation, Type)> {
        let whole = self.operands(1 + usize::from(insert))?;
        let (mut member, mut first) = (&whole, 0);
        while self.more() {
            let (place, index) = (self.cursor.place(), self.cursor.number::<u64>()?);
            let (_, child) =
                member.child(index).ok_or_else(|| place.invalid(format!("a {member} has no member {index}")))?;
            first += match member {
                Type::Struct { fields, .. } => fields[..index as usize].iter().map(Type::count).sum(),
                _ => index as usize * child.count(),
            };
            member = child;
        }
        if insert && self.operands[1].ty != *member {
            return Err(self.cursor.place().invalid(format!("the inserted value is not a {member}")));
        }
        Ok(if insert {
            (Operation::InsertValue(first), whole)
        } else {
            (Operation::ExtractValue(first), member.clone())
        })
    }

    fn call(&mut self) -> Parsed<Option<(Operation, Type)>> {
        self.attributes = self.scope.context.value_attributes(self.cursor)?;
        let ty = self.value_type()?;
        if self.cursor.peek().is("(") {
            self.cursor.skip();
        }
        let callee = self.cursor.next();
        let is_inlined = callee.kind == Kind::Global && self.scope.context.inlinable.contains_key(callee.text);
        let name = match (callee.kind, callee.text.strip_prefix("llvm.")) {
            (Kind::Global, Some(name)) => name,
            _ if is_inlined => callee.text,
            (Kind::Global, None) => return Err(callee.place.unsupported(format!("{CALL_TO}{}", callee.text))),
            _ if callee.is("asm") => return Err(callee.place.unsupported("inline assembly")),
            _ => return Err(callee.place.unsupported("an indirect call")),
        };
        let skipped = !is_inlined && WITHOUT_EFFECT.iter().any(|prefix| name.starts_with(prefix));
        let mut close = *self.cursor;
        close.skip();
        if skipped {
            *self.cursor = close;
        } else {
            self.cursor.expect("(")?;
            self.operands = self.cursor.list(")", |cursor| self.scope.typed_operand(cursor))?;
        }
        // Function attributes and operand bundles end with the line.
        let line = callee.place.line;
        while !self.cursor.at_end() && self.cursor.place().line == line && !self.at_trailer_or_next() {
            self.cursor.skip();
        }
        while self.cursor.peek().kind == Kind::Group && !self.cursor.peek().text.starts_with("dbg") {
            self.cursor.next();
        }
        let operation = if is_inlined { Operation::Inlined } else { Operation::Intrinsic };
        Ok((!skipped).then(|| (operation(name.into()), ty)))
    }

    fn at_trailer_or_next(&self) -> bool {
        let token = self.cursor.peek();
        token.kind == Kind::Local || [",", "}", "ret", "store", "call", "tail"].iter().any(|text| token.is(text))
    }

    /// Reads attached metadata.
    fn trailer(&mut self, operation: &mut Operation) -> Parsed<Flags> {
        let mut flags = Flags::empty();
        while self.cursor.eat(",") {
            let key = self.cursor.eat_kind(Kind::Metadata).ok_or_else(|| self.cursor.expected("metadata"))?;
            let node = self.scope.context.metadata(self.cursor);
            match (key.text, &mut *operation) {
                ("range", _) if self.attributes.ranges.is_empty() => {
                    self.attributes.ranges = node.integers().chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
                }
                ("noundef", _) => self.attributes.noundef = true,
                ("nonnull", Operation::Load { .. }) => self.attributes.nonnull = true,
                ("align", Operation::Load { .. }) => {
                    self.attributes.alignment =
                        node.integers().first().map(|&bytes| bytes as u64).filter(|bytes| bytes.is_power_of_two());
                }
                ("tbaa", Operation::Load { .. } | Operation::Store { .. }) => {
                    self.attributes.aliasing.tag = TypeTag::of(&node)
                }
                ("alias.scope", Operation::Load { .. } | Operation::Store { .. }) => {
                    self.attributes.aliasing.scopes = aliasing::Scope::list(&node)
                }
                ("noalias", Operation::Load { .. } | Operation::Store { .. }) => {
                    self.attributes.aliasing.excluded_scopes = aliasing::Scope::list(&node)
                }
                ("fpmath", _) => flags |= Flags::INEXACT,
                ("invariant.load", Operation::Load { invariant, .. }) => *invariant = true,
                _ => {}
            }
        }
        Ok(flags)
    }
}
