//! Leaves one step out of a window, and solves for all the constants of the other steps at once.

use crate::column::{EXAMPLES, Goal};
use crate::constants::arithmetic::low_bits;
use crate::constants::bit_search::{Constants, Telling};
use crate::constants::exact::{self, Template};
use crate::enumerate::context::Context;
use crate::rewrite::Patch;
use crate::window::survey::{Care, Survey};
use itertools::Itertools;
use lanesmith_bits::Known;
use lanesmith_isa::{Domain, Signals};
use lanesmith_patterns::{Sequence, Step, Value};

const MAX_STEPS: usize = 3;
const MAX_CONSTANTS: usize = 4;

/// The share of the time limit that one call of Z3 may take.
const SOLVER_SHARE: f64 = 0.01;

/// Steps that are numbered after the sequence. Each constant is the index of an unknown.
struct Sketch<'a> {
    steps: Vec<Step>,
    survey: &'a Survey<'a>,
    goal: &'a Goal,
    context: Context<'a>,
}

impl Template for Sketch<'_> {
    fn examples(&self) -> usize {
        EXAMPLES
    }

    fn error<W: Domain>(&self, like: W, constants: &[W], example: usize) -> W {
        let (first, mut results) = (self.context.steps.len(), Vec::with_capacity(MAX_STEPS));
        for Step { form, sources, flag, old, .. } in &self.steps {
            let read = |value: Value| match (value, value.step().and_then(|index| index.checked_sub(first))) {
                (Value::Constant(index), _) => constants[index as usize],
                (_, Some(index)) => results[index],
                _ => like.constant(32, self.survey.trace.word(value, example).into()),
            };
            let (sources, free) = (sources.map(|[word, _]| read(word)), like.constant(64, 0));
            let signals = Signals { sources, flag: read(*flag).bit(0), old: read(*old), free };
            results.push(form.evaluate(signals, form.opcode.mode(&self.context.frame.target).coarse()).value);
        }
        let [target, care] = [self.goal.target, self.goal.care].map(|column| like.constant(32, column[example].into()));
        (results[results.len() - 1] ^ target) & care
    }

    fn work(&self) -> u64 {
        self.steps.iter().map(|step| exact::work_of(&step.form)).sum()
    }

    fn spend(&self, work: u64) {
        self.context.clock.spend(work);
    }
}

/// The sequences in which a chain of steps that ends in `root` has lost a link.
pub(crate) fn sketched(survey: &Survey, root: Value, context: Context) -> Vec<Sequence> {
    let (sequence, goal) = (&survey.sequence, survey.goal(root, Care::Anywhere));
    let mut sequences = Vec::new();
    for chain in chains(survey, root) {
        for left_out in (0..chain.len()).take_while(|_| context.clock.must_abandon().is_none()) {
            let patch = solved(Sketch { steps: without(&chain, left_out, sequence), survey, goal: &goal, context });
            sequences.extend(patch.map(|patch| patch.applied(sequence, root)));
        }
    }
    sequences
}

/// The chains of integer steps that end in the root, in which each value exists only for the next. The first step has
/// an operand to take its place.
fn chains(survey: &Survey, root: Value) -> Vec<Vec<Value>> {
    let steps = &survey.sequence.steps;
    let is_plain = |value: Value| {
        let is_narrow = |step: &Step| {
            step.form.opcode.row.sources.iter().all(|ty| ty.width() <= 32) && !step.form.opcode.row.involves_floats()
        };
        matches!(value, Value::Word(index, 0) if steps[index as usize].result_words() == 1 && is_narrow(&steps[index as usize]))
    };
    let is_link =
        |&value: &Value| is_plain(value) && survey.readers(value) == 1 && !survey.sequence.outputs.contains(&value);
    let (mut all, mut open) = (Vec::new(), Vec::from_iter(is_plain(root).then(|| vec![root])));
    while let Some(chain) = open.pop() {
        let earlier = chain[0].step().into_iter().flat_map(|first| steps[first].uses()).unique().filter(is_link);
        open.extend(earlier.map(|link| [&[link], &chain[..]].concat()).filter(|longer| longer.len() <= MAX_STEPS + 1));
        all.extend((chain.len() > 2).then_some(chain));
    }
    all
}

/// The steps of a chain but one, whose place its operand takes. They are none if it has several.
fn without(chain: &[Value], left_out: usize, sequence: &Sequence) -> Vec<Step> {
    let step = |link: Value| sequence.steps[link.step().unwrap_or(0)];
    let operands = step(chain[left_out]).uses().filter(|used| !matches!(used, Value::Constant(_))).unique();
    let Ok(operand) = operands.exactly_one() else { return Vec::new() };
    let kept = chain.iter().copied().filter(|&link| link != chain[left_out]).collect_vec();
    let renamed = |used: Value| {
        let used = if used == chain[left_out] { operand } else { used };
        kept.iter().position(|&link| link == used).map_or(used, |place| used.with_step(sequence.steps.len() + place))
    };
    kept.iter().map(|&link| step(link).map(renamed)).collect()
}

fn solved(mut sketch: Sketch) -> Option<Patch> {
    let mut unknown = Vec::new();
    for step in &mut sketch.steps {
        for (ty, [word, _]) in step.form.opcode.row.sources.iter().zip(&mut step.sources) {
            if matches!(word, Value::Constant(_)) {
                *word = Value::Constant(unknown.len() as u32);
                unknown.push(Known::new(32, 0, low_bits(ty.width()).into()));
            }
        }
    }
    let is_fixed = |step: &Step| [step.old, step.flag].iter().any(|value| matches!(value, Value::Constant(_)));
    ((2..=MAX_CONSTANTS).contains(&unknown.len()) && !sketch.steps.iter().any(is_fixed)).then_some(())?;
    let Constants::Are(values) =
        exact::solve(&sketch, &unknown, &mut Telling::new(), sketch.context.clock, SOLVER_SHARE)
    else {
        return None;
    };
    let valued = |used: Value| {
        if let Value::Constant(index) = used { Value::Constant(values[index as usize] as u32) } else { used }
    };
    let last = sketch.context.steps.len() + sketch.steps.len() - 1;
    Some(Patch {
        steps: sketch.steps.iter().map(|step| step.map(valued)).collect(),
        value: Value::Word(last as u32, 0),
    })
}
