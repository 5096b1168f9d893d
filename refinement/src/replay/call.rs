//! One wave of a function that the emulator cannot dispatch: a callable one, a shader, or a kernel without a descriptor.

use super::draw::Draw;
use super::expectation::{Expectation, Place};
use super::interpreter::{Item, Launch};
use super::intrinsics::descriptor;
use super::memory::{Cell, Initial, Region};
use super::wave::Wave;
use crate::call::{RETURN_ADDRESS, STACK_POINTER, blank};
use crate::prover::hash;
use crate::terms::split;
use crate::text::Text;
use crate::{Judgement, Subject};
use itertools::Itertools;
use lanesmith_abi::{Expected, Start, is_callable, most_items, results_of};
use lanesmith_bits::{Bv, Level, Pool, Role, Term, Word};
use lanesmith_emulator::{Shadowed, WaveStart};
use lanesmith_ir::{Function, Scalar};
use lanesmith_isa::{Register, scratch_descriptor};
use lanesmith_proofs::{Counterexample, Verdict};
use rustc_hash::FxHashMap;
use std::time::Instant;

/// The most loaded values in a counterexample.
pub(super) const MAX_LISTED: usize = 16;
/// The lanes of the first rounds are few, so that a counterexample is short.
const LANES: [u32; 7] = [1, 1, 2, 4, 1, 16, 64];
/// The pointers that are drawn lie here.
const GLOBAL: std::ops::Range<u64> = 1 << 43..1 << 47;

/// The values of the variables in one lane.
type Assignment<'p> = FxHashMap<Term<'p>, u128>;

pub(super) fn named_arguments(function: &Function, values: &[Vec<Bv>], suffix: &str) -> Vec<(String, Bv)> {
    let scalars = function.parameters.iter().zip(values).flat_map(|(parameter, scalars)| {
        let name = move |at| {
            if scalars.len() == 1 {
                format!("%{}{suffix}", parameter.name)
            } else {
                format!("%{}[{at}]{suffix}", parameter.name)
            }
        };
        scalars.iter().enumerate().map(move |(at, &value)| (name(at), value))
    });
    scalars.collect()
}

/// Gives the variables of a term the values under which it has these bits, unless they have some.
fn assign<'p>(term: Term<'p>, value: Bv, assignment: &mut Assignment<'p>) {
    if let [variable] = Term::variables(&[term])[..] {
        assignment.entry(variable).or_insert(value.bits() & lanesmith_bits::ones(variable.width()));
    }
}

/// The arguments, the ids and the pointer to a kernel's arguments in each lane.
fn assignments<'p>(
    start: &mut Start<'p>,
    function: &Function,
    lanes: &[u32],
    draw: &mut Draw,
) -> Option<Vec<Assignment<'p>>> {
    let (has_buffers, target) = (function.intrinsics().any(|name| name.contains("buffer")), *start.machine.target());
    let (mut shared, mut all) = (Assignment::default(), Vec::new());
    start
        .segment
        .iter()
        .for_each(|segment| assign(segment.pointer, Bv::new(64, WaveStart::ARGUMENTS.into()), &mut shared));
    let ids = ["workitem.id.x", "workitem.id.y", "workitem.id.z", "workgroup.id.x", "workgroup.id.y", "workgroup.id.z"];
    let ids = ids.map(|name| start.intrinsic(name, function));
    let [width, height, _] = function.required_group_size.unwrap_or([1024, 1, 1]).map(|size| size.max(1));
    for &lane in lanes {
        let mut assignment = shared.clone();
        for (parameter, scalars) in function.parameters.iter().zip(&start.arguments) {
            let is_descriptor = has_buffers && parameter.ty.store_size() == 16 && parameter.ty.format().is_none();
            let values = match is_descriptor {
                true => split(
                    Bv::new(128, descriptor(draw.scalar(Scalar::Pointer(1), true).bits(), &target)),
                    parameter.ty.element_width(),
                )
                .collect_vec(),
                false => parameter.ty.scalars().into_iter().map(|scalar| draw.scalar(scalar, true)).collect(),
            };
            parameter.attributes.by_reference.is_none().then_some(())?;
            scalars.iter().zip(values).for_each(|(&scalar, value)| assign(scalar, value, &mut assignment));
        }
        let values = [lane % width, lane / width % height, lane / width / height, draw.round % 3, 0, 0];
        ids.iter()
            .zip(values)
            .for_each(|(id, value)| id.iter().for_each(|&id| assign(id, Bv::new(32, value.into()), &mut assignment)));
        shared.extend(assignment.iter().filter(|(variable, _)| !variable.is_per_lane()));
        all.push(assignment);
    }
    Some(all)
}

/// The value of a term on entry. What the caller may leave in a register is garbage, and all else is in the shadow.
fn on_entry<'p>(term: Term<'p>, assignment: &Assignment<'p>, seed: (u32, u32), is_called: bool) -> Shadowed {
    let variables = Term::variables(&[term]);
    let takes_garbage = is_called || variables.iter().any(|variable| assignment.contains_key(variable));
    let is_known = |variable: &Term<'p>| {
        assignment.contains_key(variable) || takes_garbage && variable.has_role(Role::UndefinedContents)
    };
    let garbage = |variable: Term| {
        (u128::from(hash((variable.index(), seed.0, variable.is_per_lane().then_some(seed.1))))
            * u128::from(seed.0 % 2))
            & lanesmith_bits::ones(variable.width())
    };
    let bits =
        Term::evaluate(&[term], |variable| assignment.get(&variable).copied().unwrap_or_else(|| garbage(variable)))[0]
            .bits();
    Shadowed::new(term.width(), bits as u64, if variables.iter().all(is_known) { 0 } else { u64::MAX })
}

/// What a run of the code leaves.
struct Ending {
    results: FxHashMap<Place, Option<Bv>>,
    written: FxHashMap<Cell, Shadowed>,
    hides_lds: bool,
}

impl Ending {
    /// The bits at a place, if they are certain.
    fn at(&self, place: Place, width: u32, before: &FxHashMap<Cell, u8>) -> Option<Bv> {
        let old = |cell: Cell| Shadowed::new(8, before.get(&cell).map_or(hash(cell), |&byte| byte.into()), 0);
        match place {
            Place::Memory((Region::Shared, _)) if self.hides_lds => None,
            Place::Memory((region, address)) => {
                let cells = (address..).take(width as usize / 8).map(|at| (region, at));
                let bytes = cells.map(|cell| self.written.get(&cell).copied().unwrap_or_else(|| old(cell)));
                bytes.reduce(|low, high| high.concat(low)).filter(|whole| whole.undefined == 0).map(Shadowed::exact)
            }
            _ => Some((*self.results.get(&place)?)?.low(width)),
        }
    }
}

fn results(wave: &mut Wave, layout: &[Expected], lanes: &[u32]) -> FxHashMap<Place, Option<Bv>> {
    let mut results = FxHashMap::<_, Option<Bv>>::default();
    for ((item, &lane), register) in lanes.iter().enumerate().cartesian_product(layout) {
        // A scalar result is that of the first lane.
        let word = (register.register.is_vector() || lanes.len() == 1).then(|| wave.word(register.register, lane));
        for field in &register.fields {
            let part = word
                .map(|word| word.field(field.low, field.value.bits.width()))
                .filter(|part| part.undefined == 0)
                .map(Shadowed::exact);
            results
                .entry(Place::Result { item, scalar: field.scalar })
                .and_modify(|low| *low = low.zip(part).map(|(low, high)| high.concat(low)))
                .or_insert(part);
        }
    }
    results
}

pub(super) fn refute(subject: Subject, text: &Text, mut draw: Draw, deadline: Instant) -> Option<Judgement> {
    let (Subject { flow, environment, .. }, pool, round) = (subject, Pool::new(Level::Algebraic), draw.round);
    let (function, is_called) = (&flow.function, is_callable(&flow.function));
    let mut start = Start::new(&pool, function, &subject.code().target, &environment).ok()?;
    let target = *start.machine.target();
    let size = function
        .required_group_size
        .map_or(most_items(function), |sizes| sizes.iter().product())
        .min(target.wave_size());
    let is_partial = is_called && round % 3 == 2;
    let has_fixed_size =
        function.required_group_size.is_some() || function.attribute("amdgpu-flat-work-group-size").is_some();
    let count = if has_fixed_size && !is_called { size } else { LANES[round as usize % LANES.len()].min(size) };
    let lanes = (0..size).filter(|_| !is_partial || draw.sampler.below(2) == 0).take(count as usize).collect_vec();
    (!lanes.is_empty()).then_some(())?;
    let assignments = assignments(&mut start, function, &lanes, &mut draw)?;
    let mut items = Vec::new();
    for (assignment, &lane) in assignments.iter().zip(&lanes) {
        let value = |term: Term| Term::evaluate(&[term], |variable| assignment.get(&variable).copied().unwrap_or(0))[0];
        let mut ids = |kind: &str| {
            ["x", "y", "z"].map(|axis| {
                start.intrinsic(&format!("{kind}.id.{axis}"), function).map_or(0, |id| value(id).bits() as u32)
            })
        };
        let (ids, group_ids) = (ids("workitem"), ids("workgroup"));
        let arguments = start.arguments.iter().map(|scalars| scalars.iter().copied().map(value).collect()).collect();
        items.push(Item { arguments, ids, group_ids, group: 0, wave: 0, lane });
    }
    let mut initial = Initial::new(draw, vec![GLOBAL]);
    for &(offset, byte) in start.segment.iter().flat_map(|segment| &segment.bytes) {
        let byte = on_entry(byte, &assignments[0], (0, 0), true);
        initial.set(WaveStart::ARGUMENTS + offset as u64, &[Some(byte.bits() as u8).filter(|_| byte.undefined == 0)?]);
    }
    let launch = Launch { flow, target: start.requested, items, pointers: Vec::new(), is_dispatch: false, deadline };
    let expectation = Expectation::new(&launch, &mut initial)?;

    let mut given = WaveStart::of_call(&target).registers;
    let mut set = |register: Register, bits: u64| {
        given.extend(register.words().zip([0, 32]).map(|(word, low)| ((word, 0), (bits >> low) as u32)))
    };
    set(Register::EXEC.spanning(2), lanes.iter().map(|lane| 1 << lane).sum());
    if is_called {
        set(RETURN_ADDRESS, super::wave::CALLER);
        set(STACK_POINTER, 0x1_0000);
        let words =
            (0..).zip(scratch_descriptor(&target, WaveStart::SCRATCH)).filter(|_| target.has_scratch_descriptor());
        words.for_each(|(index, word)| set(Register::scalar(index), word.into()));
    }
    let mut entry = |register: Register, lane: u32| match given.get(&(register, lane)) {
        Some(&bits) => Shadowed::word(bits, 0),
        None if register == Register::SCC => Shadowed::word(round % 2, 0),
        None => match lanes.iter().position(|&active| active == lane).or((!register.is_vector()).then_some(0)) {
            Some(position) => {
                on_entry(start.machine.initial(register), &assignments[position], (round, lane), is_called)
            }
            None => Shadowed::word(hash((register, lane, round)) as u32, if is_called { 0 } else { u32::MAX }),
        },
    };
    let layout = results_of(function, &blank(&pool, &function.result)).ok()?;
    let mut run = |initial: &mut Initial, error| {
        let mut wave = Wave::new(flow, target, initial, &mut entry);
        wave.error = error;
        wave.run(text, deadline)?;
        Some(Ending {
            results: results(&mut wave, &layout, &lanes),
            written: wave.into_written(),
            hides_lds: !is_called,
        })
    };
    let ending = run(&mut initial, 0)?;
    let is_seen = |&(region, address): &Cell| {
        if region == Region::Shared { is_called } else { address >> 36 != WaveStart::SCRATCH >> 36 }
    };
    let mut old = |cell: Cell| *initial.bytes.entry(cell).or_insert(hash(cell) as u8);
    let changed = ending
        .written
        .iter()
        .filter(|(cell, byte)| is_seen(cell) && byte.undefined == 0)
        .map(|(&cell, byte)| (cell, [old(cell), byte.bits() as u8]));
    let changed = changed.filter(|(_, [old, new])| old != new).collect_vec();
    let before = initial.bytes.clone();
    let actual = |place, width| ending.at(place, width, &before);
    let mut suspects = expectation.differences(&launch, &mut initial, actual, changed)?;
    for error in [-1, 1].into_iter().filter(|_| text.approximates()) {
        (!suspects.is_empty()).then_some(())?;
        let other = run(&mut initial, error);
        (Instant::now() < deadline).then_some(())?;
        suspects.retain(|suspect| {
            other.as_ref().is_none_or(|other| suspect.outlasts(|place, width| other.at(place, width, &before)))
        });
    }
    let difference = suspects.into_iter().next()?;
    let memory =
        |(region, address): Cell| format!("{}[{address:#x}]", if region == Region::Shared { "lds" } else { "memory" });
    let (name, blamed) = match difference.place {
        Place::Memory(cell) => (memory(cell), difference.store.map(|(item, _)| item)),
        Place::Result { item, .. } if function.result.scalars().len() == 1 => ("the result".into(), Some(item)),
        Place::Result { item, scalar } => (format!("element {scalar} of the result"), Some(item)),
    };
    let listed = launch
        .items
        .iter()
        .enumerate()
        .filter(|(position, _)| lanes.len() <= MAX_LISTED || blamed.is_none_or(|item| item / 16 == position / 16));
    let suffix = |item: &Item| if lanes == [0] { String::new() } else { format!(" in lane {}", item.lane) };
    let arguments = listed.flat_map(|(_, item)| named_arguments(function, &item.arguments, &suffix(item)));
    let loaded = initial.drawn.iter().take(MAX_LISTED).map(|&(cell, value)| (memory(cell), value));
    let exec = ("exec".to_owned(), Bv::new(target.wave_size(), lanes.iter().map(|lane| 1 << lane).sum()));
    let [expected, actual] = [difference.expected, difference.actual].map(|value| vec![(name.clone(), value)]);
    let example = Counterexample {
        inputs: [exec].into_iter().chain(arguments).chain(loaded).collect(),
        expected,
        actual,
        ..Counterexample::default()
    };
    Some(Judgement { parting: Some(difference.parting(&launch, &name)), ..Verdict::Refuted(example).into() })
}
