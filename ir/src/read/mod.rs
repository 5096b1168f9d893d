//! Cuts a file into top-level items, and reads its definitions.

mod attributes;
mod constant;
mod cursor;
mod definition;
mod float;
mod fragments;
mod global;
mod inline;
mod instruction;
mod lexer;
mod metadata;
mod triple;
mod types;

pub use float::with_older_literals;
pub use triple::Triple;

use crate::limits::{MOST_INSTRUCTIONS, MOST_NESTING, MOST_TOKENS};
use crate::{Definition, Function, Module, Problem, Type};
use cursor::Cursor;
use lexer::{Kind, Lexer, Token};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};

/// The items that definitions refer to, each as the tokens after its `=`.
#[derive(Default)]
struct Context<'t> {
    text: &'t str,
    types: FxHashMap<&'t str, Vec<Token<'t>>>,
    /// Those of `types` that have been read.
    named: RefCell<FxHashMap<String, (Type, types::Extent)>>,
    groups: FxHashMap<&'t str, Vec<Token<'t>>>,
    /// Only tuples, not debug info.
    metadata: FxHashMap<&'t str, Vec<Token<'t>>>,
    nodes: RefCell<metadata::Nodes>,
    /// Where each global variable, alias and line of module-level assembly starts.
    globals: Vec<Lexer<'t>>,
    /// The `alwaysinline` functions that have been read.
    inlinable: FxHashMap<String, Function>,
    /// How many instructions have been copied from them.
    inlined: Cell<usize>,
}

const ITEM_KEYWORDS: [&str; 8] =
    ["define", "declare", "attributes", "target", "source_filename", "module", "uselistorder", "uselistorder_bb"];

/// Reads the tokens of the next item into `tokens`. An item ends with the line on which its
/// brackets close, and a definition with its body. Past `most` tokens, only the last is kept.
fn next_item<'t>(lexer: &mut Lexer<'t>, tokens: &mut Vec<Token<'t>>, most: usize) {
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
        tokens.truncate(most);
        tokens.push(token);
    }
}

impl<'t> Context<'t> {
    /// Takes in all but the definitions, and gives where each of those starts.
    fn survey(&mut self, text: &'t str, module: &mut Module) -> Result<Vec<Lexer<'t>>, Problem> {
        /// More than any type, attribute group or range that can be used has.
        const MOST_KEPT: usize = 1 << 17;
        let (mut lexer, mut tokens, mut starts) = (Lexer::new(text), Vec::new(), Vec::new());
        loop {
            let start = lexer.clone();
            next_item(&mut lexer, &mut tokens, MOST_KEPT);
            match tokens.as_slice() {
                [_] => return Ok(starts),
                [first, ..] if first.is("define") => starts.push(start),
                [first, second, _, triple, ..] if first.is("target") && second.is("triple") => {
                    let triple = Triple::read(&triple.unescaped());
                    module.processor = triple.exact_processor().map(str::to_owned);
                    module.triple = Some(triple.name);
                }
                [first, ..] if tokens.len() > MOST_KEPT && (first.is("attributes") || first.kind == Kind::Local) => {
                    return Err(first
                        .place
                        .unsupported(format!("a type or attribute group of more than {MOST_KEPT} tokens")));
                }
                [first, name, _, rest @ ..] if first.is("attributes") && !rest.is_empty() => {
                    self.groups.insert(name.text, rest.to_vec());
                }
                [name, _, keyword, rest @ ..] if name.kind == Kind::Local && keyword.is("type") => {
                    self.types.insert(name.text, rest.to_vec());
                }
                [first, ..] if first.kind == Kind::Global && tokens[1].is("=") || first.is("module") => {
                    self.globals.push(start)
                }
                [name, _, rest @ ..]
                    if name.kind == Kind::Metadata && rest.iter().take(2).any(|token| token.text.is_empty()) =>
                {
                    if let Some(flag) = rest.iter().position(|token| token.text == "amdhsa_code_object_version") {
                        module.code_object_version = rest.get(flag + 3).and_then(|token| token.text.parse().ok());
                    }
                    if tokens.len() <= MOST_KEPT {
                        self.metadata.insert(name.text, rest.to_vec());
                    }
                }
                [first, second, ..] if second.is("=") || first.is("^") || ITEM_KEYWORDS.contains(&first.text) => {}
                _ => return Err(Cursor::new(&tokens).expected("LLVM IR, such as `define`")),
            }
        }
    }

    fn definition(&self, start: &Lexer<'t>, tokens: &mut Vec<Token<'t>>) -> Result<Definition, Problem> {
        next_item(&mut start.clone(), tokens, MOST_TOKENS);
        let (place, span) = (tokens[0].place, tokens[0].offset..tokens[tokens.len() - 1].offset);
        let name = tokens.iter().find(|token| token.kind == Kind::Global).map(Token::unescaped);
        let name = name.ok_or_else(|| place.invalid("a definition has no name"))?;
        let function = match tokens.len() > MOST_TOKENS {
            true => Err(place.unsupported(format!(
                "a function of more than {MOST_INSTRUCTIONS} instructions or {MOST_TOKENS} tokens"
            ))),
            false => definition::read(Cursor::new(tokens), self),
        };
        let processor = match &function {
            Ok(function) => function.attribute("target-cpu").map(str::to_owned),
            Err(_) => definition::processor(Cursor::new(tokens), self),
        };
        Ok(Definition { name, span, processor, function })
    }
}

impl Module {
    /// Fails only if the text is not LLVM IR at all; each definition carries its own problem.
    pub fn read(text: &str) -> Result<Module, Problem> {
        let mut module = Module::default();
        let (mut context, mut tokens, mut names) =
            (Context { text, ..Context::default() }, Vec::new(), FxHashSet::default());
        let starts = context.survey(text, &mut module)?;
        for start in &context.globals {
            next_item(&mut start.clone(), &mut tokens, MOST_TOKENS);
            module.globals.extend(context.global(Cursor::new(&tokens)));
        }
        let named =
            ["opencl.ocl.version", "llvm.printf.fmts"].into_iter().filter(|name| context.metadata.contains_key(name));
        module.metadata = named.map(|name| (name, context.named_metadata(name, 0))).collect();
        for start in &starts {
            let definition = context.definition(start, &mut tokens)?;
            if !names.insert(definition.name.clone()) {
                return Err(tokens[0].place.invalid(format!("@{} is defined twice", definition.name)));
            }
            module.definitions.push(definition);
        }
        // A function may call one that is defined after it, and that one another.
        for _ in 0..MOST_NESTING {
            let known = context.inlinable.len();
            let usable = module.definitions.iter().filter_map(|definition| definition.function.as_ref().ok());
            for function in usable.filter(|function| function.is_always_inlined()) {
                context.inlinable.entry(function.name.clone()).or_insert_with(|| function.clone());
            }
            if context.inlinable.len() == known {
                break;
            }
            for (definition, start) in module.definitions.iter_mut().zip(&starts) {
                let callee =
                    definition.function.as_ref().err().and_then(|own| own.message.strip_prefix(instruction::CALL_TO));
                if callee.is_some_and(|callee| context.inlinable.contains_key(callee)) {
                    *definition = context.definition(start, &mut tokens)?;
                }
            }
        }
        for definition in &mut module.definitions {
            definition.processor = definition.processor.take().or_else(|| module.processor.clone());
        }
        if module.is_foreign() {
            // They name the features of another architecture.
            let functions = module.definitions.iter_mut().filter_map(|definition| definition.function.as_mut().ok());
            functions.for_each(|function| _ = function.attributes.remove("target-features"));
        }
        Ok(module)
    }
}
