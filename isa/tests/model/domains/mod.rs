//! The value domains must agree on every opcode.

mod outlined;

use crate::tools::seed;
use lanesmith_bits::{Bv, Known, Lane, Level, Pool, Role, Sampler, Term, Word};
use lanesmith_isa::{
    Domain, FloatUnit, Form, Inputs, Meaning, Mode, Opcode, Outputs, Signals, Target, Traits, Visitor, visit_meanings,
};
use lanesmith_proofs::{Answer, Method, satisfy};
use outlined::Outlined;
use std::time::{Duration, Instant};

fn map<A: Copy, B>(inputs: Inputs<A>, mut change: impl FnMut(A) -> B) -> Inputs<B> {
    let Inputs { sources, flag, free, clamp, parameter, mode } = inputs;
    Inputs { sources: sources.map(&mut change), flag: change(flag), free: change(free), clamp, parameter, mode }
}

fn random_mode(sampler: &mut Sampler) -> FloatUnit {
    let [is_gfx12, is_ordinary] = [2, 3].map(|choices| sampler.below(choices) > 0);
    let mut mode = Mode::from_register(sampler.uniform(32) as u32, &Target::baseline());
    if is_ordinary {
        let [flush_f32, flush_f16_f64] = [(); 2].map(|()| sampler.below(2) == 0);
        mode = Mode { ieee: mode.ieee, dx10_clamp: mode.dx10_clamp, flush_f32, flush_f16_f64, ..Mode::COMPUTE };
    }
    let (quiets, nominal) = (mode.ieee || is_gfx12, sampler.below(4) == 0);
    FloatUnit { mode, quiets, always_scales: is_gfx12, as_measured: is_gfx12, nominal, coarse: false }
}

fn random_inputs(opcode: &'static Opcode, sampler: &mut Sampler) -> Inputs<Bv> {
    let row = &opcode.row;
    let width =
        |index: usize| row.sources[index.min(row.sources.len() - 1)].width() / if row.is_lanewise() { 2 } else { 1 };
    let [a, b, c, flag, free] = [width(0), width(1), width(2), 1, 64].map(|width| Bv::new(width, sampler.value(width)));
    let table = if row.is(Traits::TRUTH_TABLE | Traits::SIGNEDNESS) { sampler.uniform(8) as u8 } else { 0 };
    let parameter = Form::plain(opcode, &Target::new("gfx900", "").unwrap()).parameter() | table;
    let mode = (sampler.below(4) > 0).then(|| random_mode(sampler));
    Inputs {
        sources: [a, b, c],
        flag,
        free,
        clamp: row.is(Traits::SATURATES) && sampler.below(2) == 0,
        parameter,
        mode,
    }
}

/// Whether the model says nothing of the result.
pub fn is_unconstrained(opcode: &'static Opcode) -> bool {
    let mut sampler = Sampler::new(0);
    (0..50).all(|_| {
        let unit = FloatUnit { as_measured: true, coarse: false, ..FloatUnit::COARSE };
        let free = Bv::new(64, sampler.uniform(64));
        let inputs = Inputs { free, mode: Some(unit), ..random_inputs(opcode, &mut sampler) };
        let value = Bv::run(opcode, inputs).value;
        value == inputs.free.low(value.width())
    })
}

type OnLanes = fn(Inputs<Outlined>) -> Outputs<Outlined>;

struct Lanes(Vec<OnLanes>);

impl Visitor for Lanes {
    fn visit<M: Meaning>(&mut self) {
        self.0.push(M::of);
    }
}

#[test]
fn lanes_and_known_bits_agree_with_single_values() {
    let (mut lanes, mut sampler) = (Lanes(Vec::new()), Sampler::new(seed()));
    visit_meanings(&mut lanes);
    for opcode in Opcode::all() {
        let row = &opcode.row;
        for _ in 0..300 {
            let inputs = random_inputs(opcode, &mut sampler);
            // An exact product of two f64 does not fit a lane, and the loops never need one.
            let is_exact = |unit: FloatUnit| !unit.mode.is_ordinary() || row.is(Traits::IMPLICIT_VCC);
            let fits_lane = row.result != Some(lanesmith_isa::Ty::F64) || !inputs.mode.is_some_and(is_exact);
            let (expected, case) = (Bv::run(opcode, inputs), (opcode, inputs.sources, inputs.free));
            let on_lane = || {
                let lanes = lanes.0[opcode.meaning](map(inputs, |x| Outlined(Lane::new(x.width(), x.bits() as u64))));
                [lanes.value, lanes.flag].map(|Outlined(lane)| Bv::new(lane.width(), lane.bits().into()))
            };
            let known = Known::run(
                opcode,
                map(inputs, |value| Known::new(value.width(), value.bits(), sampler.value(value.width()))),
            );
            assert!(!fits_lane || on_lane() == [expected.value, expected.flag], "{case:?}");
            assert!(known.value.allows(expected.value.bits()) && known.flag.allows(expected.flag.bits()), "{case:?}");
            let width = row.result.map_or(1, |ty| ty.width() / if row.is_lanewise() { 2 } else { 1 });
            assert!(
                expected.value.width() == width && (row.writes.is_none() || expected.flag.width() == 1),
                "{case:?}"
            );
            if !row.is(Traits::LOOSE) && inputs.mode.is_none_or(|unit| unit.mode.is_ordinary()) {
                assert_eq!(
                    Bv::run(opcode, Inputs { free: !inputs.free, ..inputs }).value,
                    expected.value,
                    "{case:?} is loose"
                );
            }
        }
    }
}

#[test]
fn swapping_the_sources_of_a_swapped_opcode_keeps_the_result() {
    let mut sampler = Sampler::new(seed());
    for (opcode, swapped) in Opcode::all().iter().filter_map(|opcode| Some((opcode, opcode.swapped()?))) {
        let predicate = |opcode| Form::plain(opcode, &Target::new("gfx900", "").unwrap()).parameter();
        for _ in 0..300 {
            let inputs = Inputs { mode: None, ..random_inputs(opcode, &mut sampler) };
            let [a, b, c] = inputs.sources;
            let other = Bv::run(swapped, Inputs { sources: [b, a, c], parameter: predicate(swapped), ..inputs });
            let expected = Bv::run(opcode, inputs);
            assert_eq!((expected.value, expected.flag), (other.value, other.flag), "{opcode:?} {:?}", inputs.sources);
        }
    }
}

/// The opcode with whichever of some random modifiers it can have, on a processor that has it.
fn random_form(opcode: &'static Opcode, targets: &[Target], sampler: &mut Sampler) -> Form {
    let target = sampler.pick(&targets.iter().filter(|target| opcode.exists_on(target)).collect::<Vec<_>>());
    let mut form = Form::plain(opcode, target);
    for _ in 0..sampler.below(8) {
        let (mut changed, part) = (form, sampler.pick(&lanesmith_isa::Part::ALL));
        let source = &mut changed.sources[sampler.below(opcode.row.sources.len() as u32) as usize];
        match sampler.below(10) {
            0 => source.neg = true,
            1 => source.abs = true,
            2 => source.sext = true,
            3 => source.high_from_low = true,
            4 | 5 => source.part = part,
            6 if opcode.row.result.is_some() => changed.destination.part = part,
            7 => changed.scale = sampler.pick(&[-1, 1, 2]),
            8 => changed.table = sampler.uniform(8) as u8,
            _ => changed.clamp = true,
        }
        form = if changed.is_encodable(target) { changed } else { form };
    }
    form
}

/// The sources, the flag, the old destination and what is left open.
fn signal_widths(opcode: &Opcode) -> [u32; 6] {
    let source = |index: usize| opcode.row.sources.get(index).map_or(32, |ty| ty.width().max(32));
    [source(0), source(1), source(2), 1, 32, 64]
}

fn outputs<W: Domain>(form: &Form, [a, b, c, flag, old, free]: [W; 6], mode: FloatUnit) -> [W; 2] {
    let outputs = form.evaluate(Signals { sources: [a, b, c], flag, old, free }, mode);
    [outputs.value, outputs.flag]
}

#[test]
fn rewritten_terms_agree_with_single_values() {
    let (mut sampler, targets) = (Sampler::new(seed()), Target::representatives());
    for opcode in Opcode::all() {
        for level in [Level::Canonical, Level::Algebraic, Level::Algebraic] {
            let (pool, form, mode) =
                (Pool::new(level), random_form(opcode, &targets, &mut sampler), random_mode(&mut sampler));
            let variables = signal_widths(opcode).map(|width| pool.variable("x", width, Role::Input));
            let terms = outputs(&form, variables, mode);
            for _ in 0..30 {
                let values = signal_widths(opcode).map(|width| Bv::new(width, sampler.value(width)));
                let value = |variable: Term| {
                    values[variables.iter().position(|declared| declared.index() == variable.index()).unwrap()].bits()
                };
                assert_eq!(Term::evaluate(&terms, value), outputs(&form, values, mode), "{form:?} {mode:?} {values:?}");
            }
        }
    }
}

#[test]
fn z3_agrees_with_single_values() {
    let (mut sampler, targets) = (Sampler::new(seed()), Target::representatives());
    for opcode in Opcode::all() {
        let (pool, form, mode) =
            (Pool::new(Level::Verbatim), random_form(opcode, &targets, &mut sampler), random_mode(&mut sampler));
        let variables = signal_widths(opcode).map(|width| pool.variable("x", width, Role::Input));
        let values = signal_widths(opcode).map(|width| Bv::new(width, sampler.value(width)));
        let given = all_equal(&variables, &values);
        let differs = given & !all_equal(&outputs(&form, variables, mode), &outputs(&form, values, mode));
        let answer = satisfy(differs, Instant::now() + Duration::from_secs(60));
        assert!(matches!(answer, Answer::Never(Method::Z3)), "{form:?} {mode:?} {values:?}: {answer:?}");
    }
}

fn all_equal<'p>(terms: &[Term<'p>], values: &[Bv]) -> Term<'p> {
    let equal = |(term, value): (&Term<'p>, &Bv)| term.is(value.bits() as i128);
    terms.iter().zip(values).map(equal).reduce(|all, one| all & one).unwrap()
}
