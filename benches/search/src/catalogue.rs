//! The instructions that planted programs are drawn from. This list is kept apart from the search's list, so that an
//! instruction that the search overlooks is still drawn.

use crate::kind::Kind;
use crate::{meaning, spelling};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Level, Pool, Role, Term};
use lanesmith_isa::{Destination, Form, Modifiers, Opcode, Outputs, Part, Rest, Signals, Target, Traits};

pub use crate::kind::is_exact;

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

/// The instructions of [`Kind::Vector`].
pub fn catalogue(target: &Target) -> Vec<Entry> {
    catalogue_of(Kind::Vector, target)
}

pub(crate) fn catalogue_of(kind: Kind, target: &Target) -> Vec<Entry> {
    let drawn = Opcode::all().iter().filter(|opcode| is_drawn(opcode, target) && kind.has_opcode(&opcode.row));
    drawn.filter_map(|opcode| entry(kind, opcode, target)).collect()
}

fn is_drawn(opcode: &Opcode, target: &Target) -> bool {
    opcode.exists_on(target)
        && !opcode.row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT)
        && opcode.row.immediate.is_none()
}

fn entry(kind: Kind, opcode: &'static Opcode, target: &Target) -> Option<Entry> {
    let (row, plain) = (&opcode.row, Form::plain(opcode, target));
    let last_table = match () {
        _ if row.is(Traits::TRUTH_TABLE) => u8::MAX,
        _ if row.is(Traits::SIGNEDNESS) => 3,
        _ => 0,
    };
    let variants = iproduct!([false, true], 0..=last_table).map(|(clamp, table)| Form { clamp, table, ..plain });
    let variants =
        variants.filter(|form| kind.has_form(form, target) && has_spelling_in_ir(kind, form, target)).collect_vec();
    let destinations = iproduct!(&Part::ALL[1..], [Rest::Zero, Rest::Sign, Rest::Keep])
        .map(|(&part, rest)| Destination { part, rest })
        .filter(|&destination| row.result.is_some() && destination != plain.destination)
        .filter(|&destination| kind.has_form(&Form { destination, ..plain }, target));
    (!variants.is_empty()).then(|| Entry {
        opcode,
        variants,
        views: (0..row.sources.len()).map(|source| views(kind, &plain, source, target)).collect(),
        destinations: destinations.collect(),
        is_float: row.sources.iter().chain(&row.result).any(|ty| ty.format().is_some()),
    })
}

fn views(kind: Kind, plain: &Form, source: usize, target: &Target) -> Vec<Modifiers> {
    let ty = plain.opcode.row.sources[source];
    let pool = Pool::new(Level::Canonical);
    let register = pool.variable("register", 32 * u32::from(ty.registers()), Role::Input);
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
            kind.has_form(&form, target)
        })
        .unique_by(|view| view.read(register, ty, false))
        .filter(|&view| view != Modifiers::default())
        .collect()
}

/// The form's results as terms of the variables `a`, `b`, `c`, `flag` and `old`.
pub fn on_variables<'p>(form: &Form, pool: &'p Pool, target: &Target) -> Outputs<Term<'p>> {
    let word = |name, words: u8| pool.variable(name, 32 * u32::from(words), Role::Input);
    let source =
        |index: usize| word(SOURCE_NAMES[index], form.opcode.row.sources.get(index).map_or(1, |ty| ty.registers()));
    let flag = pool.variable("flag", 1, Role::Input);
    let signals = Signals { sources: [0, 1, 2].map(source), flag, old: word("old", 1), free: pool.constant(64, 0) };
    form.evaluate(signals, form.opcode.mode(target))
}

fn has_spelling_in_ir(kind: Kind, form: &Form, target: &Target) -> bool {
    let pool = Pool::new(Level::Folded);
    if kind == Kind::Float {
        let value = on_variables(form, &pool, &meaning::ignoring_signals(target)).value;
        return spelling::is_plain_arithmetic(meaning::without_nan_patterns(value));
    }
    let value = on_variables(form, &pool, target).value;
    spelling::is_exact(value) && spelling::procedure("f", &Term::variables(&[value]), value).is_some()
}
