//! Cuts the straight-line arithmetic out of any function, whatever its branches, loops, calls and memory accesses.
//!
//! A fragment is an instruction with those of its block that exist only for it, so no instruction is in two.

use super::Context;
use super::cursor::Cursor;
use super::lexer::{Kind, Lexer, Token};
use super::types::starts_type;
use crate::limits::MOST_TOKENS;
use crate::{Definition, Scalar, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeSet;
use std::hash::BuildHasher;

const MOST_INSTRUCTIONS: usize = 32;
/// In the parameters of one fragment.
const MOST_SCALARS: usize = 24;

const COMMUTATIVE: &str = "add mul and or xor fadd fmul";
const ARITHMETIC: &str = "sub udiv sdiv urem srem shl lshr ashr fsub fdiv fneg freeze insertelement insertvalue";
const CASTS: &str = "bitcast trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp";

fn is_in(list: &str, token: &Token) -> bool {
    list.split(' ').any(|word| token.is(word))
}

/// An instruction that computes on values alone.
struct Computation<'t> {
    /// From its opcode on, without metadata.
    tokens: Vec<Token<'t>>,
    operands: Vec<(&'t str, Type)>,
    ty: Type,
    declaration: Option<String>,
}

struct Statement<'t> {
    name: Option<&'t str>,
    block: usize,
    is_return: bool,
    reads: Vec<&'t str>,
    computation: Option<Computation<'t>>,
}

/// How the function passes its arguments and its result.
#[derive(Default)]
struct Header<'t> {
    result: String,
    parameters: FxHashMap<&'t str, String>,
}

#[doc(hidden)]
impl Definition {
    /// Each fragment as a module with the one function `@f`, in which equal fragments have equal text, and how often it
    /// stands there. `text` is the file that the definition was read from. `is_usable` is asked about each instruction,
    /// as a fragment of its own.
    pub fn fragments(&self, text: &str, mut is_usable: impl FnMut(&str) -> bool) -> Vec<(String, u32)> {
        let mut lexer = Lexer::new(&text[self.span.clone()]);
        let tokens = std::iter::repeat_with(|| lexer.next()).take_while(|own| own.kind != Kind::End);
        let tokens: Vec<_> = tokens.take(MOST_TOKENS).collect();
        let Some((header, body)) = header(&tokens) else { return Vec::new() };
        let mut statements = statements(body);
        let mut shapes = FxHashMap::default();
        for statement in &mut statements {
            let name = statement.name.unwrap_or_default();
            statement
                .computation
                .take_if(|own| !is_usable(&narrowed(written(&[(name, own)], &Header::default(), false)).0));
            statement.computation.iter_mut().for_each(|own| _ = shapes.insert(name, own.ordered(&shapes)));
        }
        let returned: BTreeSet<_> = statements.iter().filter(|own| own.is_return).flat_map(|own| &own.reads).collect();
        let fragments = partition(&statements).into_iter();
        fragments.map(|members| narrowed(written(&members, &header, returned.contains(&members[0].0)))).collect()
    }
}

/// The parts between the commas that are in no brackets.
fn segments<'a, 't>(tokens: &'a [Token<'t>]) -> Vec<&'a [Token<'t>]> {
    let mut depth = 0;
    let splits = |token: &Token| {
        depth += i32::from(is_in("( [ { <", token)) - i32::from(is_in(") ] } >", token));
        depth == 0 && token.is(",")
    };
    tokens.split(splits).collect()
}

/// What the bracket at the start holds, and what follows it.
fn bracketed<'a, 't>(tokens: &'a [Token<'t>]) -> Option<(&'a [Token<'t>], &'a [Token<'t>])> {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(is_in("( [ {", token)) - i32::from(is_in(") ] }", token));
        depth <= 0
    })?;
    Some((tokens.get(1..close)?, &tokens[close + 1..]))
}

/// The first type among the tokens, unless it is or holds a pointer.
fn first_type(tokens: &[Token]) -> Option<Type> {
    let tokens = [tokens, &[Token { kind: Kind::End, text: "", ..*tokens.last()? }]].concat();
    let mut cursor = Cursor::new(&tokens);
    while !starts_type(cursor.peek()) && !cursor.at_end() {
        cursor.skip();
    }
    let is_plain = |ty: &Type| ty.count() > 0 && !ty.scalars().iter().any(|own| matches!(own, Scalar::Pointer(_)));
    Context::default().value_type(&mut cursor).ok().filter(is_plain)
}

fn header<'a, 't>(tokens: &'a [Token<'t>]) -> Option<(Header<'t>, &'a [Token<'t>])> {
    let passing = |tokens: &[Token]| {
        let kept = tokens.iter().filter(|token| is_in("inreg zeroext signext", token));
        kept.map(|token| format!("{} ", token.text)).collect::<String>()
    };
    let name = tokens.iter().position(|token| token.kind == Kind::Global)?;
    let (list, rest) = bracketed(&tokens[name + 1..])?;
    let parameters = segments(list).into_iter().filter_map(|own| Some((own.last()?.text, passing(own)))).collect();
    let (body, _) = bracketed(&rest[rest.iter().position(|token| token.is("{"))?..])?;
    Some((Header { result: passing(&tokens[..name]), parameters }, body))
}

fn statements<'t>(body: &[Token<'t>]) -> Vec<Statement<'t>> {
    let (mut starts, mut depth) = (Vec::new(), 0);
    for (index, token) in body.iter().enumerate() {
        let begins_line = index == 0 || body[index - 1].place.line < token.place.line;
        let defines = token.kind == Kind::Local && body.get(index + 1).is_some_and(|next| next.is("="));
        if depth == 0 && (begins_line || defines || token.is("ret") || token.kind == Kind::Label) {
            starts.push(index);
        }
        depth += i32::from(is_in("( [ {", token)) - i32::from(is_in(") ] }", token));
    }
    starts.push(body.len());
    let (mut statements, mut block) = (Vec::new(), 0);
    for tokens in starts.windows(2).map(|bounds| &body[bounds[0]..bounds[1]]) {
        let (name, rest) = match tokens {
            [name, equals, rest @ ..] if equals.is("=") => (Some(name.text), rest),
            _ => (None, tokens),
        };
        block += usize::from(tokens[0].kind == Kind::Label);
        // Debug records and intrinsics must not change what is cut.
        if rest.iter().any(|token| token.text.starts_with("llvm.dbg.")) || tokens[0].kind == Kind::Group {
            continue;
        }
        let reads = rest.iter().filter(|token| token.kind == Kind::Local).map(|token| token.text).collect();
        let computation = name.and_then(|_| Computation::read(rest));
        statements.push(Statement { name, block, is_return: tokens[0].is("ret"), reads, computation });
    }
    statements
}

impl<'t> Computation<'t> {
    fn read(tokens: &[Token<'t>]) -> Option<Self> {
        let start = usize::from(is_in("tail musttail notail", tokens.first()?));
        let end = tokens.windows(2).position(|pair| pair[0].is(",") && pair[1].kind == Kind::Metadata);
        let mut tokens = tokens.get(start..end.unwrap_or(tokens.len()))?;
        let (opcode, callee) = (tokens.first()?, tokens.iter().position(|token| token.kind == Kind::Global));
        let mut list = tokens;
        if let Some(callee) = callee {
            let (name, (arguments, rest)) = (tokens[callee].text, bracketed(&tokens[callee + 1..])?);
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
            (opcode.is("call") && name.starts_with("llvm.") && is_plain).then_some(())?;
            (list, tokens) = (arguments, &tokens[..tokens.len() - rest.len()]);
        }
        let (parts, mut types, mut operands) = (segments(list), Vec::<Type>::new(), Vec::new());
        for part in &parts {
            let is_bare = part.len() == 1 || types.len() == 1 && callee.is_none() && has_one_type(opcode);
            let ty = if is_bare { types.first()?.clone() } else { first_type(part)? };
            let locals = part.iter().filter(|token| token.kind == Kind::Local);
            operands.extend(locals.map(|token| (token.text, ty.clone())));
            types.push(ty);
        }
        let ty = match opcode.text {
            "call" => first_type(&tokens[..callee?])?,
            "icmp" | "fcmp" => types[0].with_scalar(Scalar::Int(1)),
            "select" => types.get(1)?.clone(),
            "extractelement" => Type::Scalar(types[0].scalar()?),
            "shufflevector" => types.get(2)?.with_scalar(types[0].scalar()?),
            "extractvalue" if parts.len() == 2 => types[0].child(parts[1].first()?.text.parse().ok()?)?.1.clone(),
            _ if is_in(CASTS, opcode) => first_type(&tokens[tokens.iter().position(|token| token.is("to"))?..])?,
            _ if is_in(COMMUTATIVE, opcode) || is_in(ARITHMETIC, opcode) => types[0].clone(),
            _ => return None,
        };
        let types = types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        let declaration = callee.map(|callee| format!("declare {ty} @{}({types})\n", tokens[callee].text));
        let is_quoted = tokens.iter().any(|token| token.kind == Kind::Text);
        (!is_quoted && !operands.is_empty()).then(|| Self { tokens: tokens.to_vec(), operands, ty, declaration })
    }

    /// Sorts commutative operands. Gives a number that is equal for expressions that differ only in names.
    fn ordered(&mut self, shapes: &FxHashMap<&str, u64>) -> u64 {
        let shape = |token: &Token| shapes.get(token.text).copied().unwrap_or(0);
        let locals: Vec<_> = (0..self.tokens.len()).filter(|&index| self.tokens[index].kind == Kind::Local).collect();
        if let [first, second] = locals[..]
            && is_in(COMMUTATIVE, &self.tokens[0])
            && shape(&self.tokens[first]) < shape(&self.tokens[second])
        {
            self.tokens.swap(first, second);
            self.operands.swap(0, 1);
        }
        let parts =
            self.tokens.iter().map(|own| if own.kind == Kind::Local { ("", shape(own)) } else { (own.text, 0) });
        FxBuildHasher.hash_one(parts.collect::<Vec<_>>()) | 1
    }
}

/// Whether its second operand is written without a type.
fn has_one_type(opcode: &Token) -> bool {
    is_in(COMMUTATIVE, opcode)
        || is_in("icmp fcmp", opcode)
        || is_in(ARITHMETIC, opcode) && !opcode.text.starts_with("insert")
}

type Member<'s, 't> = (&'t str, &'s Computation<'t>);

/// The members of each fragment, its root first.
fn partition<'s, 't>(statements: &'s [Statement<'t>]) -> Vec<Vec<Member<'s, 't>>> {
    let mut users = FxHashMap::<_, Vec<_>>::default();
    for (index, statement) in statements.iter().enumerate() {
        statement.reads.iter().for_each(|&name| users.entry(name).or_default().push(index));
    }
    let (mut fragments, mut owners) = (Vec::<Vec<Member>>::new(), vec![None; statements.len()]);
    for (index, statement) in statements.iter().enumerate().rev() {
        let (Some(name), Some(computation)) = (statement.name, &statement.computation) else { continue };
        let Some(users) = users.get(name) else { continue };
        let has_room = |&owner: &usize| {
            let members = [&fragments[owner][..], &[(name, computation)]].concat();
            let outside = members.iter().flat_map(|(_, own)| &own.operands);
            let outside = outside.filter(|(read, _)| members.iter().all(|(own, _)| own != read));
            let scalars: BTreeSet<_> = outside.map(|(read, ty)| (read, ty.count())).collect();
            members.len() <= MOST_INSTRUCTIONS && scalars.iter().map(|(_, count)| count).sum::<usize>() <= MOST_SCALARS
        };
        let is_near = |user: usize| statements[user].block == statement.block && owners[user] == owners[users[0]];
        let owner = owners[users[0]].filter(|_| users.iter().all(|&user| is_near(user))).filter(has_room);
        let owner = owner.unwrap_or_else(|| (fragments.len(), fragments.push(Vec::new())).0);
        fragments[owner].push((name, computation));
        owners[index] = Some(owner);
    }
    fragments.reverse();
    fragments
}

/// Names values in the order in which a walk from the root meets them.
struct Writer<'w, 's, 't> {
    /// Those that are still to be written.
    members: Vec<Member<'s, 't>>,
    header: &'w Header<'t>,
    names: FxHashMap<&'t str, String>,
    parameters: Vec<String>,
    lines: Vec<String>,
}

impl<'t> Writer<'_, '_, 't> {
    fn visit(&mut self, name: &'t str, ty: &Type) {
        if self.names.contains_key(name) {
            return;
        }
        let Some(position) = self.members.iter().position(|(own, _)| *own == name) else {
            let passing = self.header.parameters.get(name).map_or("", String::as_str);
            self.names.insert(name, format!("%x{}", self.parameters.len()));
            return self.parameters.push(format!("{ty} {passing}{}", self.names[name]));
        };
        let (_, computation) = self.members.swap_remove(position);
        computation.operands.iter().for_each(|(operand, ty)| self.visit(operand, ty));
        let own = format!("%t{}", self.lines.len());
        let (mut line, mut is_tight) = (format!("  {own} ="), false);
        for token in &computation.tokens {
            line.extend((!is_tight && !is_in(", ) > ]", token)).then_some(' '));
            match token.kind {
                Kind::Local => line += self.names.get(token.text).map_or("poison", String::as_str),
                Kind::Global => line += &format!("@{}", token.text),
                _ => line += token.text,
            }
            is_tight = token.kind == Kind::Global || is_in("( < [ range nofpclass", token);
        }
        self.lines.push(line + "\n");
        self.names.insert(name, own);
    }
}

fn written<'t>(members: &[Member<'_, 't>], header: &Header<'t>, is_returned: bool) -> String {
    let (names, parameters, lines) = Default::default();
    let (mut writer, (root, Computation { ty, .. })) =
        (Writer { members: members.to_vec(), header, names, parameters, lines }, members[0]);
    writer.visit(root, ty);
    let declarations: BTreeSet<_> = members.iter().filter_map(|(_, own)| own.declaration.as_deref()).collect();
    format!(
        "define {}{ty} @f({}) {{\n{}  ret {ty} {}\n}}\n{}",
        if is_returned { &header.result } else { "" },
        writer.parameters.join(", "),
        writer.lines.concat(),
        writer.names[root],
        declarations.into_iter().collect::<String>()
    )
}

/// A fragment that does the same to each lane of long vectors is so many of one on two lanes.
fn narrowed(text: String) -> (String, u32) {
    let lanes = text.split_once('<').and_then(|(_, rest)| rest.split_once(" x ")?.0.parse::<u32>().ok());
    let Some(lanes) = lanes.filter(|&lanes| lanes > 4) else { return (text, 1) };
    let mixes_lanes = ["element", "shuffle", "reduce", "value"].iter().any(|word| text.contains(word));
    let wide = format!("<{lanes} x ");
    let has_scalar_cast = text.lines().any(|line| line.contains("bitcast") && line.matches('<').count() == 1);
    if mixes_lanes || has_scalar_cast || text.matches('<').count() != text.matches(&wide).count() {
        return (text, 1);
    }
    (text.replace(&wide, "<2 x ").replace(&format!(".v{lanes}"), ".v2"), lanes / 2)
}
