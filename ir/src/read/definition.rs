//! Reads the header and the one block of a `define`.

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use super::{Context, instruction, types};
use crate::function::{Operand, Operation, Source};
use crate::limits::{MOST_INSTRUCTIONS, MOST_SCALARS};
use crate::{Binding, Convention, Function, Parameter, Place, Symbol, Type};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The values that a body has defined so far.
pub(super) struct Scope<'c, 't> {
    pub context: &'c Context<'t>,
    indices: FxHashMap<Cow<'t, str>, usize>,
    types: Vec<Type>,
    used: Vec<bool>,
    next_number: u64,
    scalars: usize,
}

impl<'t> Scope<'_, 't> {
    /// Gives the name, which LLVM makes a number where there is none.
    fn define(&mut self, name: Option<Token<'t>>, ty: Type) -> Parsed<Cow<'t, str>> {
        let text = name.map_or_else(|| Cow::Owned(self.next_number.to_string()), |name| Cow::Borrowed(name.text));
        if ty != Type::Void {
            self.count_past(&text);
            if let (Some(_), Some(name)) = (self.indices.insert(text.clone(), self.types.len()), name) {
                return Err(name.place.invalid(format!("%{text} is defined twice")));
            }
        }
        self.types.push(ty);
        self.used.push(false);
        Ok(text)
    }

    /// Counts a value of this many scalars against the function's length.
    fn lengthen(&mut self, scalars: usize, instructions: usize, place: Place) -> Parsed<()> {
        self.scalars += scalars.max(1);
        let excess = |most: usize, what: &str| Err(place.unsupported(format!("a function of more than {most} {what}")));
        match () {
            _ if instructions > MOST_INSTRUCTIONS => excess(MOST_INSTRUCTIONS, "instructions"),
            _ if self.scalars > MOST_SCALARS => excess(MOST_SCALARS, "values, counting each element of a vector"),
            _ => Ok(()),
        }
    }

    fn count_past(&mut self, name: &str) {
        self.next_number = name.parse().map_or(self.next_number, |number: u64| number.saturating_add(1));
    }

    pub fn operand(&mut self, cursor: &mut Cursor, ty: Type) -> Parsed<Operand> {
        let Some(name) = cursor.eat_kind(Kind::Local) else {
            return Ok(Operand { source: Source::Constant(self.context.constant(cursor, &ty)?), ty });
        };
        let &index =
            self.indices.get(name.text).ok_or_else(|| name.place.invalid(format!("%{} is not defined", name.text)))?;
        if self.types[index] != ty {
            return Err(name.place.invalid(format!("%{} has type {}, not {ty}", name.text, self.types[index])));
        }
        self.used[index] = true;
        Ok(Operand { ty, source: Source::Value(index) })
    }

    pub fn typed_operand(&mut self, cursor: &mut Cursor) -> Parsed<Operand> {
        let ty = self.context.value_type(cursor)?;
        self.context.value_attributes(cursor)?;
        self.operand(cursor, ty)
    }
}

pub(super) fn read<'t>(mut cursor: Cursor<'_, 't>, context: &Context<'t>) -> Parsed<Function> {
    let place = cursor.next().place;
    let mut symbol = Symbol::default();
    let convention = convention(cursor, &mut symbol)?;
    let result_attributes = context.value_attributes(&mut cursor)?;
    let result = context.value_type(&mut cursor)?;
    let name = cursor.eat_kind(Kind::Global).ok_or_else(|| cursor.expected("the function's name"))?;
    if context.is_unnamed(name) {
        symbol.binding = Binding::Local;
    }
    let name = name.unescaped();
    let mut scope = Scope {
        context,
        indices: FxHashMap::default(),
        types: Vec::new(),
        used: Vec::new(),
        next_number: 0,
        scalars: 0,
    };
    cursor.expect("(")?;
    let parameters = cursor.list(")", |cursor| {
        if cursor.eat("...") {
            return Err(place.unsupported("variadic arguments"));
        }
        let (ty, attributes) = (context.value_type(cursor)?, context.value_attributes(cursor)?);
        scope.lengthen(ty.count(), 0, cursor.place())?;
        let name = scope.define(cursor.eat_kind(Kind::Local), ty.clone())?.into_owned();
        Ok(Parameter { name, ty, attributes, used: false })
    })?;
    let mut function = Function {
        name,
        place,
        convention,
        parameters,
        result,
        result_attributes,
        attributes: BTreeMap::new(),
        required_group_size: None,
        symbol,
        metadata: BTreeMap::new(),
        body: Vec::new(),
        returned: None,
    };
    while !cursor.eat("{") {
        if cursor.at_end() {
            return Err(cursor.expected("`{`"));
        }
        let Some(key) = cursor.eat_kind(Kind::Metadata) else {
            if !function.symbol.read_suffix(&mut cursor, &function.name)? {
                context.function_attribute(&mut cursor, &mut function.attributes);
            }
            continue;
        };
        let node = context.metadata(&mut cursor);
        if let ("reqd_work_group_size", &[x, y, z]) = (key.text, node.integers().as_slice()) {
            function.required_group_size = Some([x, y, z].map(|size| size.clamp(1, 1024) as u32));
        }
        function.metadata.extend((convention == Convention::Kernel).then(|| (key.text.into(), node)));
    }
    body(&mut cursor, &mut scope, &mut function)?;
    function.body.shrink_to_fit();
    function.parameters.iter_mut().zip(scope.used).for_each(|(parameter, used)| parameter.used = used);
    Ok(function)
}

/// The `"target-cpu"` of a definition, however little else of it can be read.
pub(super) fn processor(mut cursor: Cursor, context: &Context) -> Option<String> {
    let mut attributes = BTreeMap::new();
    while cursor.next().kind != Kind::Global && !cursor.at_end() {}
    while !cursor.peek().is("{") && !cursor.at_end() {
        context.function_attribute(&mut cursor, &mut attributes);
    }
    attributes.remove("target-cpu")
}

/// Also notes the linkage and visibility that stand before the convention.
fn convention(mut cursor: Cursor, symbol: &mut Symbol) -> Parsed<Convention> {
    while !types::starts_type(cursor.peek()) && !cursor.at_end() {
        let token = cursor.peek();
        symbol.note_prefix(token);
        match token.text {
            "amdgpu_kernel" | "spir_kernel" => return Ok(Convention::Kernel),
            "amdgpu_ps" => return Ok(Convention::PixelShader),
            "amdgpu_vs" | "amdgpu_gs" | "amdgpu_cs" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_ls" => {
                return Ok(Convention::Shader);
            }
            "amdgpu_gfx" => return Ok(Convention::Graphics),
            "ccc" | "fastcc" | "coldcc" => break,
            other if other.ends_with("cc") || other.starts_with("cc") || other.starts_with("amdgpu_") => {
                return Err(token.place.unsupported(format!("the calling convention {other}")));
            }
            _ => cursor.skip(),
        }
    }
    Ok(Convention::Ordinary)
}

fn body<'t>(cursor: &mut Cursor<'_, 't>, scope: &mut Scope<'_, 't>, function: &mut Function) -> Parsed<()> {
    match cursor.eat_kind(Kind::Label) {
        Some(label) => scope.count_past(label.text),
        None => scope.next_number = scope.next_number.saturating_add(1),
    }
    while !cursor.eat("ret") {
        // A debug record, such as `#dbg_value(…)`.
        if cursor.eat_kind(Kind::Group).is_some() {
            cursor.skip();
            continue;
        }
        let name = cursor.eat_kind(Kind::Local);
        if name.is_some() {
            cursor.expect("=")?;
        }
        if let Some(mut instruction) = instruction::read(cursor, scope)? {
            let first = function.body.len();
            if let Operation::Inlined(callee) = &instruction.operation {
                function
                    .absorb_float_attributes(&scope.context.inlinable[&**callee])
                    .map_err(|reason| instruction.place.unsupported(reason))?;
                let expansion = scope.context.expansion(&instruction, callee, scope.types.len())?;
                let (result, steps) = expansion.split_last().expect("an expansion ends with its result");
                scope.types.extend(steps.iter().map(|step| step.ty.clone()));
                scope.used.resize(scope.types.len(), true);
                function.body.extend_from_slice(steps);
                instruction = result.clone();
            }
            instruction.name = scope.define(name, instruction.ty.clone())?.into();
            let place = instruction.place;
            function.body.push(instruction);
            for own in &function.body[first..] {
                let widest = own.operands.iter().map(|operand| operand.ty.count()).fold(own.ty.count(), usize::max);
                scope.lengthen(widest, function.body.len(), place)?;
            }
        }
    }
    let (place, ty) = (cursor.place(), scope.context.value_type(cursor)?);
    if ty != function.result {
        return Err(place.invalid(format!("the function returns {}, not {ty}", function.result)));
    }
    function.returned = (ty != Type::Void).then(|| scope.operand(cursor, ty)).transpose()?;
    while cursor.eat(",") {
        cursor.next();
        scope.context.metadata(cursor);
    }
    match cursor.peek().kind {
        Kind::Label => Err(cursor.place().unsupported("more than one basic block")),
        _ => cursor.expect("}"),
    }
}
