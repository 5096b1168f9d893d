//! All the shapes of one opcode: each way to choose its sources, with its constants left open.

use super::flow::{Flow, bits_read, places};
use super::held::Held;
use super::problem::Problem;
use super::shape::{Shape, Source};
use super::stand_in::stand_in;
use crate::bound::forms::forms;
use crate::space::{destinations, views};
use itertools::{Itertools, iproduct};
use lanesmith_isa::{Destination, Form, Modifiers, Opcode, Part, Traits, op};
use rayon::prelude::*;

pub(super) struct Family {
    pub shapes: Vec<Shape>,
    /// The ways to write the result. A comparison has none.
    pub destinations: Vec<Destination>,
}

/// A source with its modifiers, its flow into the result, and the number of bits that it reads.
type Choice = (Source, Modifiers, Flow, u32);

impl Family {
    /// The families of these opcodes, and one of their stand-ins. `results` are the values that an earlier instruction
    /// may have left, and `flags` are the flags that may be read.
    pub fn all(
        opcodes: impl Iterator<Item = &'static Opcode>,
        results: &[Held],
        flags: &[Held],
        problem: &Problem,
    ) -> Vec<Self> {
        let family = |opcode| Self::new(opcode, results, flags, problem);
        let (mut families, stand_ins): (Vec<_>, Vec<_>) = opcodes.collect_vec().into_par_iter().map(family).unzip();
        let mut shapes: Vec<Shape> = Vec::new();
        for shape in stand_ins.into_iter().flatten() {
            let is_same = |other: &Shape| (other.form, other.sources) == (shape.form, shape.sources);
            if !shapes.iter().any(is_same) {
                shapes.push(shape);
            }
        }
        families.push(Self { shapes, destinations: vec![Destination::default()] });
        families
    }

    /// An opcode's family, and the stand-ins that replace some of its shapes.
    fn new(opcode: &'static Opcode, results: &[Held], flags: &[Held], problem: &Problem) -> (Self, Vec<Shape>) {
        let (row, target) = (&opcode.row, &problem.frame.target);
        let readable = problem.frame.inputs.iter().positions(|input| !row.is_scalar() || !input.is_vector());
        let words = readable.map(|input| Held::Input(input as u8)).chain(results.iter().copied()).collect_vec();
        let destinations = destinations(&Form::plain(opcode, target), target);
        let (mut shapes, mut stand_ins) = (Vec::new(), Vec::new());
        for form in forms(opcode, target).into_iter().map(|form| Form { destination: Destination::default(), ..form }) {
            let lists = (0..row.sources.len()).map(|index| choices(&form, index, &words, problem)).collect_vec();
            let simple = |index| (destinations.len() == 1).then(|| stand_in(&form, index, target, problem.clock))?;
            let simple = (0..row.sources.len()).map(simple).collect_vec();
            // The first source takes a literal wherever the second does, so one order of commuting sources is enough.
            let commutes = row.is(Traits::COMMUTES) && row.immediate.is_none() && lists[0] == lists[1];
            let tuples = lists.iter().map(|list| 0..list.len()).multi_cartesian_product();
            for tuple in tuples.filter(|tuple| !commutes || tuple[0] <= tuple[1]) {
                let chosen = tuple.iter().zip(&lists).map(|(&choice, list)| list[choice]).collect_vec();
                let variable = tuple.iter().positions(|&choice| choice != 0).exactly_one().ok();
                match variable.and_then(|index| Some((simple[index]?, chosen[index]))) {
                    Some((form, (Source::Registers(pair), view, ..))) if view == Modifiers::default() => {
                        let word = (
                            Source::Registers(pair),
                            view,
                            Flow::from_source(pair, &bits_read(&form, 1, 8, target)),
                            32,
                        );
                        let constant = (Source::Open(u32::MAX.into()), view, Flow::default(), 0);
                        stand_ins.push(Shape { stands_in: true, ..shape(form, &[constant, word], Held::Zero) });
                    }
                    _ if row.reads.is_none() => shapes.push(shape(form, &chosen, Held::Zero)),
                    _ => shapes.extend(flags.iter().filter_map(|&flag| with_flag(form, chosen.clone(), flag))),
                }
            }
        }
        (Self { shapes, destinations }, stand_ins)
    }
}

fn shape(form: Form, chosen: &[Choice], flag: Held) -> Shape {
    let mut shape = Shape {
        flag,
        freedom: u32::from(!matches!(flag, Held::Zero | Held::Ones)),
        flow: Flow([places(flag, 1); 9]),
        ..Shape::new(form, [Source::Fixed(0); 3])
    };
    for (index, &(source, view, flow, freedom)) in chosen.iter().enumerate() {
        shape.freedom += freedom;
        (shape.sources[index], shape.form.sources[index], shape.flow) = (source, view, shape.flow.and(flow));
    }
    shape
}

/// Under a constant condition, one choice is enough for the source that a select ignores.
fn with_flag(form: Form, mut chosen: Vec<Choice>, flag: Held) -> Option<Shape> {
    let unselected = [Held::Ones, Held::Zero].iter().position(|&constant| constant == flag);
    if let Some(index) = unselected.filter(|_| matches!(form.opcode.id, op::v_cndmask_b32 | op::v_cndmask_b16)) {
        chosen[index].0 = matches!(chosen[index].0, Source::Open(_)).then_some(Source::Fixed(0))?;
    }
    Some(shape(form, &chosen, flag))
}

/// Every choice for a source, the open constant first.
fn choices(form: &Form, index: usize, words: &[Held], problem: &Problem) -> Vec<Choice> {
    let (row, inputs, target) = (&form.opcode.row, &problem.frame.inputs, &problem.frame.target);
    let (ty, is_tied) = (row.sources[index], row.is(Traits::TIED) && index + 1 == row.sources.len());
    let tied_half = (is_tied && ty.width() == 16).then_some(Modifiers::part(Part::Half(1)));
    let views = views(&Form::plain(form.opcode, target), index, target).into_iter().chain(tied_half).map(|view| {
        let mut viewed = *form;
        viewed.sources[index] = view;
        (view, bits_read(&viewed, index, 8, target))
    });
    let is_pair = |pair: &[Held; 2]| match *pair {
        [Held::Input(low), Held::Input(high)] => inputs[usize::from(low)].word(1) == inputs[usize::from(high)],
        _ => *pair != [Held::Zero; 2],
    };
    let registers = match ty.width() {
        _ if row.immediate == Some(index) => Vec::new(),
        64 => {
            let halves = words.iter().copied().chain([Held::Zero]);
            halves.clone().cartesian_product(halves).map(<[Held; 2]>::from).filter(is_pair).collect()
        }
        _ => words.iter().map(|&word| [word, Held::Zero]).collect(),
    };
    let matter = bits_read(form, index, 1, target).into_iter().fold(0, |all, bits| all | bits);
    let named = iproduct!(registers, views.collect_vec()).map(|(pair, (view, bits))| {
        let width = if ty.is_packed() || ty.width() == 64 { 64 } else { view.part.span().1 };
        (Source::Registers(pair), view, Flow::from_source(pair, &bits), matter.count_ones().min(width))
    });
    [(Source::Open(matter), Modifiers::default(), Flow::default(), 0)].into_iter().chain(named).collect()
}
