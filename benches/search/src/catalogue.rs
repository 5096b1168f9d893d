//! The instructions that planted programs are drawn from. This list is kept apart from the search's list, so that an
//! instruction that the search overlooks is still drawn.

use crate::exact_ir;
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Level, Pool, Role, Term};
use lanesmith_isa::{Destination, Form, Modifiers, Opcode, Outputs, Part, Rest, Signals, Target, Traits, Ty};

pub const SOURCE_NAMES: [&str; 3] = ["a", "b", "c"];

/// An opcode with all its modifiers whose effect is known.
pub struct Entry {
    pub opcode: &'static Opcode,
    /// The opcode's forms, with and without `clamp` and with each truth table.
    pub variants: Vec<Form>,
    /// For each source, the ways to read it besides the plain one.
    pub views: Vec<Vec<Modifiers>>,
    /// The ways to write the result besides the natural one.
    pub destinations: Vec<Destination>,
    pub is_float: bool,
}

pub fn catalogue(target: &Target) -> Vec<Entry> {
    Opcode::all().iter().filter(|opcode| is_drawn(opcode, target)).filter_map(|opcode| entry(opcode, target)).collect()
}

/// Whether the form has an encoding and one exact meaning.
pub fn is_exact(form: &Form, target: &Target) -> bool {
    form.is_encodable(target) && !form.is_loose() && !form.has_open_flag()
}

fn types(opcode: &Opcode) -> impl Iterator<Item = &Ty> {
    opcode.row.sources.iter().chain(&opcode.row.result)
}

fn is_drawn(opcode: &Opcode, target: &Target) -> bool {
    opcode.exists_on(target)
        && !opcode.row.is_scalar()
        && !opcode.row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT)
        && opcode.row.immediate.is_none()
        && types(opcode).all(|ty| ty.width() <= 32)
}

fn entry(opcode: &'static Opcode, target: &Target) -> Option<Entry> {
    let (row, plain) = (&opcode.row, Form::plain(opcode, target));
    let last_table = match () {
        _ if row.is(Traits::TRUTH_TABLE) => u8::MAX,
        _ if row.is(Traits::SIGNEDNESS) => 3,
        _ => 0,
    };
    let variants = iproduct!([false, true], 0..=last_table).map(|(clamp, table)| Form { clamp, table, ..plain });
    let variants = variants.filter(|form| is_exact(form, target) && has_spelling_in_ir(form, target)).collect_vec();
    let destinations = iproduct!(&Part::ALL[1..], [Rest::Zero, Rest::Sign, Rest::Keep])
        .map(|(&part, rest)| Destination { part, rest })
        .filter(|&destination| row.result.is_some() && destination != plain.destination)
        .filter(|&destination| is_exact(&Form { destination, ..plain }, target));
    (!variants.is_empty()).then(|| Entry {
        opcode,
        variants,
        views: (0..row.sources.len()).map(|source| views(&plain, source, target)).collect(),
        destinations: destinations.collect(),
        is_float: types(opcode).any(|ty| ty.format().is_some()),
    })
}

fn views(plain: &Form, source: usize, target: &Target) -> Vec<Modifiers> {
    let ty = plain.opcode.row.sources[source];
    let pool = Pool::new(Level::Canonical);
    let register = pool.variable("register", 32, Role::Input);
    let both = [false, true];
    iproduct!(both, both, both, both, both, Part::ALL)
        .filter(|&(neg_high, high_from_low, ..)| ty.is_packed() || !neg_high && !high_from_low)
        .map(|(neg_high, high_from_low, abs, neg, sext, part)| Modifiers {
            part,
            sext,
            abs,
            neg,
            high_from_low,
            neg_high,
        })
        .filter(|&view| {
            let mut form = *plain;
            form.sources[source] = view;
            is_exact(&form, target)
        })
        .unique_by(|view| view.read(register, ty, false))
        .filter(|&view| view != Modifiers::default())
        .collect()
}

/// The form's results as terms of the variables `a`, `b`, `c`, `flag` and `old`.
pub fn on_variables<'p>(form: &Form, pool: &'p Pool, target: &Target) -> Outputs<Term<'p>> {
    let word = |name| pool.variable(name, 32, Role::Input);
    let flag = pool.variable("flag", 1, Role::Input);
    let signals = Signals { sources: SOURCE_NAMES.map(word), flag, old: word("old"), free: pool.constant(64, 0) };
    form.evaluate(signals, form.opcode.mode(target))
}

fn has_spelling_in_ir(form: &Form, target: &Target) -> bool {
    let pool = Pool::new(Level::Folded);
    let value = on_variables(form, &pool, target).value;
    exact_ir::procedure("f", &Term::variables(&[value]), value).is_some()
}
