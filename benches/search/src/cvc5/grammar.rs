//! A planted problem in SyGuS, with a grammar of the instructions that it was drawn from.
//!
//! Wherever the grammar differs from the machine, it makes cvc5's task easier: it is only as deep
//! as the planted program is long, it has modifiers only if that program has one, and constants,
//! moves and encodings cost nothing.

use super::smt::{constant, define_fun, parameters, reference, sort};
use crate::catalogue::{Entry, SOURCE_NAMES, catalogue, on_variables};
use crate::planted::Planted;
use crate::{Fallible, meaning};
use itertools::Itertools;
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_isa::{Destination, Form, Modifiers, Part, Target, Ty};

/// Starts the name of each function that stands for an instruction.
pub const INSTRUCTION_PREFIX: &str = "v_";
/// Ends the name of the function that gives an instruction's condition rather than its word.
pub const FLAG_SUFFIX: &str = ".flag";

#[derive(Clone, Copy)]
pub enum Constants {
    Any,
    /// Small constants and the constants of the problem. A list lets cvc5 use its fast enumerator.
    Listed,
}

struct Grammar<'p> {
    pool: &'p Pool,
    target: Target,
    has_modifiers: bool,
    /// Each function's name and `define-fun`.
    functions: Vec<(String, String)>,
    /// Each nonterminal's name, width and rules.
    symbols: Vec<(String, u32, Vec<String>)>,
}

pub fn problem(planted: &Planted, constants: Constants) -> Fallible<String> {
    let (pool, target) = (Pool::new(Level::Folded), planted.target);
    let arguments = meaning::arguments(&pool, planted.program.arguments);
    let wanted = meaning::of_ir(&planted.ir, &arguments, &target)?.bits;
    let is_modified = |form: Form| {
        form.sources != [Modifiers::default(); 3] || form.destination != Destination::natural(form.opcode, &target)
    };
    let has_modifiers = planted.program.sequence.steps.iter().any(|step| is_modified(step.form));
    let mut grammar = Grammar { pool: &pool, target, has_modifiers, functions: Vec::new(), symbols: Vec::new() };
    let names = arguments.iter().map(|&argument| reference(argument)).collect_vec();
    let leaves = [names.clone(), constant_rules(constants, wanted)].concat();
    let entries = catalogue(&target);
    for depth in (0..=planted.length()).rev() {
        grammar.add(&format!("Word{depth}"), 32, leaves.clone());
    }
    for depth in 1..=planted.length() {
        entries.iter().try_for_each(|entry| grammar.add_opcode(entry, depth, depth < planted.length()))?;
    }

    let options = match constants {
        Constants::Any => "",
        Constants::Listed => "(set-option :sygus-enum fast)\n",
    };
    let declared = grammar.symbols.iter().map(|(name, width, _)| format!("({name} {})", sort(*width))).join(" ");
    let rules =
        grammar.symbols.iter().map(|(name, width, rules)| format!("({name} {} ({}))", sort(*width), rules.join(" ")));
    Ok(format!(
        "{options}(set-logic BV)\n{}{}(synth-fun program ({}) {word}\n({declared})\n({}))\n{}\
         (constraint (= (program {names}) (wanted {names})))\n(check-synth)\n",
        grammar.functions.iter().map(|(.., definition)| definition).join(""),
        define_fun("wanted", &arguments, wanted)?,
        parameters(&arguments),
        rules.format("\n"),
        names.iter().map(|name| format!("(declare-var {name} {})\n", sort(32))).join(""),
        word = sort(32),
        names = names.join(" "),
    ))
}

fn constant_rules(constants: Constants, wanted: Term) -> Vec<String> {
    let of_problem = Term::reachable(&[wanted]).into_iter().filter_map(Term::value).map(|value| value.bits() as u32);
    match constants {
        Constants::Any => vec![format!("(Constant {})", sort(32))],
        Constants::Listed => {
            [0, 1, u32::MAX].into_iter().chain(of_problem).unique().map(|bits| constant(32, bits.into())).collect()
        }
    }
}

impl<'p> Grammar<'p> {
    fn add(&mut self, symbol: &str, width: u32, rules: Vec<String>) {
        match self.symbols.iter_mut().find(|(name, ..)| name == symbol) {
            Some((.., known)) => known.extend(rules),
            None => self.symbols.push((symbol.to_owned(), width, rules)),
        }
    }

    /// A word that may be any of these rules. A single rule gets no nonterminal, which would only add depth.
    fn choice(&mut self, mut rules: Vec<String>) -> String {
        if rules.len() == 1 {
            return rules.remove(0);
        }
        let known = self.symbols.iter().position(|(.., known)| *known == rules);
        let index = known.unwrap_or_else(|| {
            self.symbols.push((format!("Choice{}", self.symbols.len()), 32, rules));
            self.symbols.len() - 1
        });
        self.symbols[index].0.clone()
    }

    /// Applies a function with this meaning to what `operand` gives for each of its variables.
    fn call(&mut self, name: String, meaning: Term<'p>, operand: impl Fn(&str) -> String) -> Fallible<String> {
        let variables = Term::variables(&[meaning]);
        if !self.functions.iter().any(|(known, _)| *known == name) {
            self.functions.push((name.clone(), define_fun(&name, &variables, meaning)?));
        }
        let operands = variables.iter().map(|&variable| operand(&reference(variable))).join(" ");
        Ok(if variables.is_empty() { name } else { format!("({name} {operands})") })
    }

    fn source(&mut self, ty: Ty, views: &[Modifiers], word: &str) -> Fallible<String> {
        let mut rules = vec![word.to_owned()];
        for view in if self.has_modifiers { views } else { &[] } {
            let read = view.read(self.pool.variable("register", 32, Role::Input), ty, false).zext(32);
            let Modifiers { part, sext, abs, neg, high_from_low, neg_high } = *view;
            let switches = [sext, abs, neg, high_from_low, neg_high].map(u8::from).iter().join("");
            let name = format!("read_{ty:?}_{}_{switches}", span(part));
            rules.push(self.call(name, read, |_| word.to_owned())?);
        }
        Ok(self.choice(rules))
    }

    fn written(&mut self, destination: Destination, result: &str, old: &str) -> Fallible<String> {
        if destination == Destination::default() {
            return Ok(result.to_owned());
        }
        let [value, kept] = ["value", "old"].map(|name| self.pool.variable(name, 32, Role::Input));
        let name = format!("write_{}_{:?}", span(destination.part), destination.rest);
        self.call(name, destination.write(value, kept), |variable| if variable == "old" { old } else { result }.into())
    }

    fn add_opcode(&mut self, entry: &Entry, depth: u32, may_give_flag: bool) -> Fallible<()> {
        let (row, word, flag) = (&entry.opcode.row, format!("Word{}", depth - 1), format!("Flag{}", depth - 1));
        if row.reads.is_some() && depth == 1 {
            return Ok(());
        }
        let sources = row.sources.iter().zip(&entry.views).map(|(&ty, views)| self.source(ty, views, &word));
        let sources = sources.collect::<Fallible<Vec<_>>>()?;
        let operand = |variable: &str| {
            SOURCE_NAMES.iter().position(|&name| name == variable).map_or(&flag, |at| &sources[at]).clone()
        };
        for form in &entry.variants {
            let name = format!("{}{}_{}", entry.opcode.name, if form.clamp { "_clamp" } else { "" }, form.table);
            let outputs = on_variables(&Form { destination: Destination::default(), ..*form }, self.pool, &self.target);
            if row.writes.is_some() && may_give_flag {
                let rule = self.call(name.clone() + FLAG_SUFFIX, outputs.flag, operand)?;
                self.add(&format!("Flag{depth}"), 1, vec![rule]);
            }
            if row.result.is_some() {
                let result = self.call(name, outputs.value.zext(32), operand)?;
                let others = if self.has_modifiers { &entry.destinations[..] } else { &[] };
                let destinations = [form.destination].into_iter().chain(others.iter().copied());
                let rules = destinations.map(|destination| self.written(destination, &result, &word));
                let rules = rules.collect::<Fallible<_>>()?;
                self.add(&format!("Word{depth}"), 32, rules);
            }
        }
        Ok(())
    }
}

fn span(part: Part) -> String {
    let (low, width) = part.span();
    format!("{width}at{low}")
}
