//! Cuts a file into top-level items, and reads its definitions.

mod attributes;
mod constant;
mod cursor;
mod definition;
mod inline;
mod instruction;
mod lexer;
mod types;

use crate::{Definition, Function, Module, Place, Problem};
use cursor::Cursor;
use lexer::{Kind, Lexer, Token};
use rustc_hash::{FxHashMap, FxHashSet};

/// The items that definitions refer to, each as the tokens after its `=`.
#[derive(Default)]
struct Context<'t> {
    types: FxHashMap<&'t str, Vec<Token<'t>>>,
    groups: FxHashMap<&'t str, Vec<Token<'t>>>,
    metadata: FxHashMap<&'t str, Vec<Token<'t>>>,
    /// The `alwaysinline` functions that have been read.
    inlinable: FxHashMap<String, Function>,
}

const ITEM_KEYWORDS: [&str; 8] =
    ["define", "declare", "attributes", "target", "source_filename", "module", "uselistorder", "uselistorder_bb"];

/// Reads the tokens of the next item into `tokens`. An item ends with the line on which its
/// brackets close, and a definition with its body.
fn next_item<'t>(lexer: &mut Lexer<'t>, tokens: &mut Vec<Token<'t>>) {
    tokens.clear();
    let mut depth = 0;
    loop {
        let before = lexer.clone();
        let token = lexer.next();
        let ends_item = tokens.last().is_some_and(|last: &Token| {
            let starts_item = token.kind == Kind::Word && ITEM_KEYWORDS[..3].contains(&token.text);
            let is_open = depth > 0 || tokens[0].is("define") && !last.is("}");
            let continues = token.kind == Kind::Word && !ITEM_KEYWORDS.contains(&token.text) && !tokens[0].is("define");
            starts_item || token.place.line > last.place.line && !is_open && !continues
        });
        if ends_item || token.kind == Kind::End {
            *lexer = before;
            let last = tokens.last().unwrap_or(&token);
            let offset = last.offset + last.text.len();
            return tokens.push(Token {
                kind: Kind::End,
                text: "the end of the definition",
                place: last.place,
                offset,
            });
        }
        if token.kind == Kind::Mark {
            depth += i32::from("([{".contains(token.text)) - i32::from(")]}".contains(token.text));
        }
        tokens.push(token);
    }
}

impl Module {
    /// Fails only if the text is not LLVM IR at all; each definition carries its own problem.
    pub fn read(text: &str) -> Result<Module, Problem> {
        let mut module = Module { triple: None, code_object_version: None, definitions: Vec::new() };
        let (mut context, mut starts) = (Context::default(), Vec::new());
        let (mut lexer, mut tokens) = (Lexer::new(text), Vec::new());
        loop {
            let start = lexer.clone();
            next_item(&mut lexer, &mut tokens);
            match tokens.as_slice() {
                [_] => break,
                [first, ..] if first.is("define") => starts.push(start),
                [first, second, _, triple, ..] if first.is("target") && second.is("triple") => {
                    module.triple = Some(triple.unescaped());
                }
                [first, name, _, rest @ ..] if first.is("attributes") && !rest.is_empty() => {
                    context.groups.insert(name.text, rest.to_vec());
                }
                [name, _, keyword, rest @ ..] if name.kind == Kind::Local && keyword.is("type") => {
                    context.types.insert(name.text, rest.to_vec());
                }
                [name, _, open, rest @ ..]
                    if name.kind == Kind::Metadata && open.text.is_empty() && !rest.is_empty() =>
                {
                    if let Some(flag) = rest.iter().position(|token| token.text == "amdhsa_code_object_version") {
                        module.code_object_version = rest.get(flag + 3).and_then(|token| token.text.parse().ok());
                    }
                    context.metadata.insert(name.text, rest.to_vec());
                }
                [first, second, ..] if second.is("=") || first.is("^") || ITEM_KEYWORDS.contains(&first.text) => {}
                _ => return Err(Cursor::new(&tokens).expected("LLVM IR, such as `define`")),
            }
        }
        let mut names = FxHashSet::default();
        for mut start in starts.iter().cloned() {
            next_item(&mut start, &mut tokens);
            let place: Place = tokens[0].place;
            let name = tokens.iter().find(|token| token.kind == Kind::Global).map(Token::unescaped);
            let name = name.ok_or_else(|| place.invalid("a definition has no name"))?;
            if !names.insert(name.clone()) {
                return Err(place.invalid(format!("@{name} is defined twice")));
            }
            let span = tokens[0].offset..tokens[tokens.len() - 1].offset;
            let function = definition::read(Cursor::new(&tokens), &context);
            module.definitions.push(Definition { name, span, function });
        }
        // A function may call one that is defined after it, and that one another.
        loop {
            let usable = module.definitions.iter().filter_map(|definition| definition.function.as_ref().ok());
            let inlinable: Vec<_> = usable.filter(|function| function.is_always_inlined()).collect();
            if inlinable.len() == context.inlinable.len() {
                return Ok(module);
            }
            context.inlinable =
                inlinable.into_iter().map(|function| (function.name.clone(), function.clone())).collect();
            for (definition, start) in
                module.definitions.iter_mut().zip(&starts).filter(|(own, _)| own.function.is_err())
            {
                next_item(&mut start.clone(), &mut tokens);
                definition.function = definition::read(Cursor::new(&tokens), &context);
            }
        }
    }
}
