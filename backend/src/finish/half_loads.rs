//! Loads a byte or a half straight into its half of a register, where a later step would only have put it there.

use crate::Frame;
use crate::code::{Access, Code, Operation};
use itertools::Itertools;
use lanesmith_bits::{Level, Pool, Role, Word};
use lanesmith_isa::{Features, Machine, Target, Traits, Unit, Wave};
use lanesmith_patterns::{Bank, Sequence, Step, Value};

/// The most operations that a load is moved past.
const MAX_DISTANCE: usize = 32;

/// The code with `d16` loads, if it can have any.
pub(super) fn with_half_loads(code: &Code, frame: &Frame) -> Option<Code> {
    let is_narrow = |access: &Access| {
        !access.shape.store && access.shape.size <= 2 && access.shape.unit != Unit::Scalar && access.data.is_empty()
    };
    let has_d16 = frame.target.has(Features::GFX9_UP) && frame.target.d16_loads_keep_other_half();
    (has_d16 && code.accesses().any(|(_, access)| is_narrow(access))).then_some(())?;
    let reads = code.operations.iter().flat_map(|operation| operation.uses().into_iter().unique());
    let reads = reads.chain(code.outputs.iter().copied()).counts();
    let (mut operations, mut order) = (code.operations.clone(), (0..code.operations.len()).map(Some).collect_vec());
    let mut merged = Vec::new();
    for (index, step) in
        code.operations.iter().enumerate().filter_map(|(index, operation)| Some((index, operation.step()?)))
    {
        let values = step.uses().filter(|value| !matches!(value, Value::Constant(_))).unique().sorted().collect_vec();
        let &[first, second] = &values[..] else { continue };
        let into_half = |(loaded, other): (Value, Value)| {
            let load = loaded.step().filter(|&load| reads[&loaded] == 1 && index - load <= MAX_DISTANCE)?;
            let Operation::Memory(access) = &operations[load] else { return None };
            let is_ordered = |operation: &Operation| matches!(operation, Operation::Memory(access) if access.shape.store || access.shape.volatile);
            // The load stays where it is if the other value is ready by then.
            let stays = other.step().is_none_or(|step| step < load);
            let may_move = !code.operations[load..index].iter().any(is_ordered);
            (is_narrow(access) && code.bank_of(other, frame) == Bank::Vector && (stays || may_move)).then_some(())?;
            let mut access = access.clone();
            access.shape.half = Some(merged_half(step, &access, [loaded, other], &frame.target)?);
            access.data.push(other);
            Some((load, access, stays))
        };
        if let Some((load, access, stays)) = [(second, first), (first, second)].into_iter().find_map(into_half) {
            operations[index] = Operation::Memory(access);
            order[load] = stays.then_some(index);
            order[index] = (!stays).then_some(index);
            merged.push(index);
        }
    }
    let order = order.into_iter().flatten().collect_vec();
    let mut places = vec![0; operations.len()];
    order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
    // A load that stayed may now stand before another that has moved, and that it reads.
    let is_ready = |&index: &usize| {
        operations[index].uses().into_iter().filter_map(Value::step).all(|used| places[used] < places[index])
    };
    (!merged.is_empty() && merged.iter().all(is_ready))
        .then(|| Code { operations, outputs: code.outputs.clone() }.reordered(&order))
}

/// The half of `other` that the step replaces by what was loaded, if that is all it does.
fn merged_half(step: &Step, load: &Access, [loaded, other]: [Value; 2], target: &Target) -> Option<u8> {
    let row = &step.form.opcode.row;
    let is_plain = row.reads.is_none() && row.writes.is_none() && !row.is(Traits::CROSS_LANE) && !row.involves_floats();
    (is_plain && step.result_words() == 1).then_some(())?;
    let pool = Pool::new(Level::Canonical);
    let (data, kept) = (pool.variable("", 8 * load.shape.size, Role::Input), pool.variable("", 32, Role::Input));
    let step = step.map(|value| {
        [loaded, other].iter().position(|&known| known == value).map_or(value, |index| Value::Input(index as u32))
    });
    let mut machine = Machine::new(&pool, target, Wave::full(&pool, target));
    let sequence = Sequence { steps: vec![step], outputs: vec![Value::Word(0, 0)] };
    let result = sequence.evaluate(&mut machine, &[data.extend(32, load.shape.signed), kept])[0];
    (0..2).find(|&half| result == kept.with_field(16 * u32::from(half), data.extend(16, load.shape.signed)))
}
