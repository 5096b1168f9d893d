//! Terms compiled for evaluation on many inputs at once.

use crate::{
    Binary, Bv, FloatOp, Format, Kernel, Lane, Level, Op, Pool, Role, Simd, Term, Ternary, Unary, Word, define,
};
use rustc_hash::FxHashMap;

/// How many inputs one run of a tape takes.
pub const BATCH: usize = 256;

/// One value for each input of a batch. Values over 64 bits keep their upper part in a second column.
type Column = [u64; BATCH];

#[derive(Clone, Copy)]
struct Slot {
    column: usize,
    width: u32,
}

#[derive(Clone)]
struct Step {
    op: Op,
    result: Slot,
    operands: [Slot; 3],
}

/// A list of steps that evaluates terms on a batch of inputs. Unlike terms, a tape can move between threads.
#[derive(Clone)]
pub struct Tape {
    simd: Simd,
    columns: Vec<Column>,
    steps: Vec<Step>,
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
}

impl Tape {
    /// Compiles `outputs`, all of whose variables must be in `inputs`.
    pub fn new<'p>(inputs: &[Term<'p>], outputs: &[Term<'p>], simd: Simd) -> Self {
        let pool = Pool::new(Level::Constant);
        let copies: Vec<_> = inputs.iter().map(|input| pool.variable("", input.width(), Role::Input)).collect();
        let copy_of: FxHashMap<_, _> = inputs.iter().zip(&copies).collect();
        let mut roots = Term::fold(outputs, |term, operands| match (copy_of.get(&term), term.value()) {
            (Some(&&copy), _) => copy,
            (_, Some(value)) => pool.constant(value.width(), value.bits()),
            _ => matches!(term.op(), Op::Float(..))
                .then(|| define(term.op(), operands))
                .flatten()
                .unwrap_or_else(|| Term::apply(term.op(), term.width(), operands)),
        });
        roots.extend(&copies);
        let (mut columns, mut steps) = (Vec::new(), Vec::new());
        let mut slots = Term::fold(&roots, |term, operands: &[Slot]| {
            let result = Slot { column: columns.len(), width: term.width() };
            let bits = term.value().map_or(0, Bv::bits);
            columns.extend((0..term.width().div_ceil(64)).map(|part| [(bits >> (64 * part)) as u64; BATCH]));
            if let Some(&last) = operands.last() {
                let operands = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(last));
                steps.push(Step { op: term.op(), result, operands });
            }
            result
        });
        Self { simd, columns, steps, inputs: slots.split_off(outputs.len()), outputs: slots }
    }

    /// An estimate of the time that one input takes, in simple operations.
    pub fn cost(&self) -> usize {
        let slow = |step: &Step| step.is_wide() || matches!(step.op, Op::Float(..));
        self.steps.iter().map(|step| if slow(step) { 100 } else { 1 }).sum()
    }

    /// Sets one input variable for each lane of the batch.
    #[inline]
    pub fn fill(&mut self, input: usize, mut value: impl FnMut(usize) -> u128) {
        let slot = self.inputs[input];
        if slot.width <= 64 {
            let mask = crate::ones(slot.width) as u64;
            self.columns[slot.column].iter_mut().enumerate().for_each(|(lane, out)| *out = value(lane) as u64 & mask);
        } else {
            (0..BATCH).for_each(|lane| write(&mut self.columns, slot, lane, Bv::new(slot.width, value(lane))));
        }
    }

    pub fn run(&mut self) {
        self.simd.run(Run(self));
    }

    pub fn input(&self, index: usize, lane: usize) -> Bv {
        read(&self.columns, self.inputs[index], lane)
    }

    pub fn output(&self, index: usize, lane: usize) -> Bv {
        read(&self.columns, self.outputs[index], lane)
    }

    /// The low 64 bits of an output in every lane.
    pub fn outputs(&self, index: usize) -> &[u64; BATCH] {
        &self.columns[self.outputs[index].column]
    }
}

fn read(columns: &[Column], slot: Slot, lane: usize) -> Bv {
    let upper = if slot.width > 64 { columns[slot.column + 1][lane] } else { 0 };
    Bv::new(slot.width, u128::from(upper) << 64 | u128::from(columns[slot.column][lane]))
}

fn write(columns: &mut [Column], slot: Slot, lane: usize, value: Bv) {
    columns[slot.column][lane] = value.bits() as u64;
    if slot.width > 64 {
        columns[slot.column + 1][lane] = (value.bits() >> 64) as u64;
    }
}

impl Step {
    fn is_wide(&self) -> bool {
        self.result.width > 64 || self.operands.iter().any(|operand| operand.width > 64)
    }
}

struct Run<'t>(&'t mut Tape);

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Tape { columns, steps, .. } = self.0;
        for step in steps.iter() {
            if step.is_wide() {
                run_wide(step, columns);
            } else {
                let (earlier, later) = columns.split_at_mut(step.result.column);
                run_narrow(step, earlier, &mut later[0]);
            }
        }
    }
}

fn run_wide(step: &Step, columns: &mut [Column]) {
    for lane in 0..BATCH {
        let operands = step.operands.map(|slot| read(columns, slot, lane));
        write(columns, step.result, lane, Bv::apply(step.op, step.result.width, &operands));
    }
}

#[inline(always)]
fn run_narrow(step: &Step, earlier: &[Column], out: &mut Column) {
    let [x, y, z] = step.operands;
    let (xs, ys, zs) = (&earlier[x.column], &earlier[y.column], &earlier[z.column]);
    // The operation is chosen outside the loop, so that each loop has one body to vectorise.
    macro_rules! lanes {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
            for lane in 0..BATCH {
                let ($a, $b, $c) =
                    (Lane::new(x.width, xs[lane]), Lane::new(y.width, ys[lane]), Lane::new(z.width, zs[lane]));
                out[lane] = $body.bits();
            }
        };
    }
    macro_rules! binary {
        ($op:expr, $($name:ident)*) => {
            match $op {
                $(Binary::$name => lanes!(|a, b, _| a.binary(Binary::$name, b)),)*
                other => lanes!(|a, b, _| apply_outlined(Op::Binary(other), step, [a, b, b])),
            }
        };
    }
    match step.op {
        Op::Unary(Unary::Not) => lanes!(|a, _, _| !a),
        Op::Unary(Unary::LeadingZeros) => lanes!(|a, _, _| a.unary(Unary::LeadingZeros)),
        Op::Binary(op) => binary!(op, And Or Xor Add Sub Mul Shl Lshr Ashr UMin UMax SMin SMax Eq Ult Slt),
        Op::Ternary(Ternary::Select) => lanes!(|a, b, c| a.select(b, c)),
        Op::Extract(low) => lanes!(|a, _, _| a.field(low.into(), step.result.width)),
        Op::Concat => lanes!(|a, b, _| a.concat(b)),
        Op::SignExtend => lanes!(|a, _, _| a.sext(step.result.width)),
        Op::Float(FloatOp::Add, Format::F32) => lanes!(|a, b, c| Lane::float(FloatOp::Add, Format::F32, [a, b, c])),
        Op::Float(FloatOp::Mul, Format::F32) => lanes!(|a, b, c| Lane::float(FloatOp::Mul, Format::F32, [a, b, c])),
        other => lanes!(|a, b, c| apply_outlined(other, step, [a, b, c])),
    }
}

#[inline(never)]
fn apply_outlined(op: Op, step: &Step, operands: [Lane; 3]) -> Lane {
    Lane::apply(op, step.result.width, &operands)
}
