//! One launch of a kernel that has a descriptor. The emulator runs the code, so that `run` shows the same.

use super::draw::Draw;
use super::expectation::{Difference, Expectation, Place};
use super::interpreter::{DYNAMIC_LDS_BYTES, Item, Launch};
use super::memory::{Initial, Region};
use crate::{Judgement, Subject};
use itertools::{Itertools, iproduct};
use lanesmith_abi::{Segment, most_items};
use lanesmith_bits::{Bv, Word};
use lanesmith_emulator::{Argument, Dispatch, Finding, FindingKind, HiddenLayout, Kernel, WaveStart};
use lanesmith_ir::{Element, Flow, Parameter, Scalar, Type, to_bytes};
use lanesmith_proofs::{Counterexample, Verdict};
use std::time::Instant;

/// A buffer must fit a command line.
const MAX_BUFFER_BYTES: u64 = 1 << 17;
/// The runs with other results of the approximate instructions. Each has a given neighbour of a result one time in four.
const OTHER_RUNS: u64 = 48;
/// Fills what the IR does not read. Unlike zero, it shows in most results.
const UNREAD_WORD: u8 = 3;
/// The group and the number of groups, in the order of the rounds.
const SHAPES: [([u32; 3], [u32; 3]); 7] = [
    ([1, 1, 1], [1, 1, 1]),
    ([2, 2, 1], [2, 1, 1]),
    ([4, 1, 1], [2, 1, 1]),
    ([1, 1, 1], [3, 2, 2]),
    ([4, 4, 1], [2, 2, 1]),
    ([2, 2, 2], [1, 1, 1]),
    ([128, 1, 1], [1, 1, 1]),
];

fn bytes_of(scalars: &[Bv], ty: &Type) -> Vec<u8> {
    let (mut bytes, mut rest) = (vec![0; ty.size() as usize], scalars.iter().copied().map(Element::defined));
    for (offset, member) in ty.members() {
        let given = to_bytes(&rest.by_ref().take(member.count()).collect_vec());
        bytes[offset as usize..].iter_mut().zip(given).for_each(|(slot, byte)| *slot = byte.bits.bits() as u8);
    }
    bytes
}

/// A parameter's value in the IR, and what the dispatch is given for it. `address` is its place in the segment.
fn argument(parameter: &Parameter, index: usize, address: u64, draw: &mut Draw) -> (Vec<Bv>, Argument) {
    let (by_reference, pointer) =
        (parameter.attributes.by_reference.as_ref(), |address: u64| vec![Bv::new(64, address.into())]);
    match by_reference.unwrap_or(&parameter.ty) {
        Type::Scalar(Scalar::Pointer(0 | 1 | 4)) if by_reference.is_none() => {
            (pointer(WaveStart::buffer(index)), Argument::Buffer(Vec::new()))
        }
        Type::Scalar(Scalar::Pointer(3)) if by_reference.is_none() => (Vec::new(), Argument::Local(DYNAMIC_LDS_BYTES)),
        ty => {
            let mut scalars = ty.scalars().into_iter().map(|scalar| draw.scalar(scalar, true)).collect_vec();
            // The upper bits of a narrow integer are known only if it has none set.
            scalars
                .iter_mut()
                .filter(|scalar| scalar.width() % 8 != 0)
                .for_each(|scalar| *scalar = *scalar & scalar.of(-1).lshr(scalar.of(1)));
            let given = Argument::Value(bytes_of(&scalars, ty));
            (if by_reference.is_some() { pointer(address) } else { scalars }, given)
        }
    }
}

fn items(arguments: &[Vec<Bv>], [group, counts]: [[u32; 3]; 2], wave_size: u32) -> Vec<Item> {
    let all = |[x, y, z]: [u32; 3]| iproduct!(0..z, 0..y, 0..x).map(|(z, y, x)| [x, y, z]);
    let item = |((group, group_ids), (place, ids)): ((usize, _), (u32, _))| Item {
        arguments: arguments.to_vec(),
        ids,
        group_ids,
        group,
        wave: (place / wave_size) as usize,
        lane: place % wave_size,
    };
    iproduct!(all(counts).enumerate(), (0..).zip(all(group))).map(item).collect()
}

/// Within the bounds that the function states.
fn shape(flow: &Flow, round: u32) -> Option<[[u32; 3]; 2]> {
    let (function, (group, counts)) = (&flow.function, SHAPES[round as usize % SHAPES.len()]);
    let least = function
        .attribute("amdgpu-flat-work-group-size")
        .and_then(|sizes| sizes.split_once(',')?.0.trim().parse().ok())
        .unwrap_or(1);
    let size = group.iter().product::<u32>();
    let allowed = size.max(least).min(most_items(function));
    let group = function.required_group_size.unwrap_or(if allowed == size { group } else { [allowed, 1, 1] });
    let is_limited = function.attribute("amdgpu-max-num-workgroups").is_some() || group.iter().product::<u32>() > 64;
    group.iter().all(|&size| (1..=1024).contains(&size)).then_some([group, if is_limited { [1; 3] } else { counts }])
}

pub(super) fn refute(subject: Subject, kernel: &Kernel, mut draw: Draw, deadline: Instant) -> Option<Judgement> {
    let (Subject { flow, environment, .. }, target) = (subject, subject.target());
    let (function, shape @ [group, counts]) = (&flow.function, shape(flow, draw.round)?);
    let segment = Segment::new(function, &environment).ok()?;
    let parameters = function.parameters.iter().zip(&segment.parameters).enumerate();
    let (values, mut arguments): (Vec<_>, Vec<_>) = parameters
        .map(|(index, (parameter, bytes))| argument(parameter, index, WaveStart::ARGUMENTS + bytes.start, &mut draw))
        .unzip();
    let has_dynamic_lds = flow.variables.iter().any(|variable| variable.address_space == 3 && variable.size == 0);
    // A variable of dynamic LDS starts where the first pointer to it does.
    (!has_dynamic_lds || arguments.iter().all(|argument| !matches!(argument, Argument::Local(_)))).then_some(())?;
    arguments.extend(has_dynamic_lds.then_some(Argument::Local(DYNAMIC_LDS_BYTES)));
    let grid = [0, 1, 2].map(|axis| group[axis] * counts[axis]);
    let mut dispatch = Dispatch {
        hidden_layout: Some(HiddenLayout::Metadata),
        timeout: deadline.saturating_duration_since(Instant::now()),
        ..Dispatch::new(&grid, &group, arguments)
    };
    let surroundings = kernel.surroundings(&dispatch).ok()?;
    let is_in_place = |((argument, bytes), value): ((&Argument, &std::ops::Range<u64>), &Vec<Bv>)| {
        let found = surroundings.arguments.1.get(bytes.start as usize..bytes.end as usize);
        match argument {
            Argument::Value(given) => found == Some(given),
            Argument::Buffer(_) => found == Some(&(value[0].bits() as u64).to_le_bytes()),
            Argument::Local(_) => true,
        }
    };
    dispatch.arguments.iter().zip(&segment.parameters).zip(&values).all(is_in_place).then_some(())?;
    let buffers = dispatch.arguments.iter().positions(|argument| matches!(argument, Argument::Buffer(_))).collect_vec();
    let mut initial = Initial::new(
        draw,
        buffers.iter().map(|&index| WaveStart::buffer(index)).map(|start| start..start + MAX_BUFFER_BYTES).collect(),
    );
    [&surroundings.arguments, &surroundings.packet]
        .into_iter()
        .for_each(|(address, bytes)| initial.set(*address, bytes));
    let pointers = vec![
        ("dispatch.ptr", surroundings.packet.0),
        ("kernarg.segment.ptr", WaveStart::ARGUMENTS),
        ("implicitarg.ptr", WaveStart::ARGUMENTS + segment.implicit),
    ];
    let launch = Launch {
        flow,
        target,
        items: items(&values, shape, target.wave_size()),
        pointers,
        is_dispatch: true,
        deadline,
    };
    let expectation = Expectation::new(&launch, &mut initial)?;
    for &index in &buffers {
        let (start, attributes) = (WaveStart::buffer(index), &function.parameters[index].attributes);
        let offsets = initial.touched.iter().filter_map(|&(region, address)| {
            address.checked_sub(start).filter(|&offset| region == Region::Global && offset < MAX_BUFFER_BYTES)
        });
        // The code may load all of an aligned block, and all that is dereferenceable.
        let size = offsets
            .max()
            .map_or(0, |last| last + 1)
            .max(attributes.dereferenceable)
            .max(1)
            .next_multiple_of(attributes.alignment.unwrap_or(1).max(64));
        (size <= MAX_BUFFER_BYTES).then_some(())?;
        dispatch.arguments[index] = Argument::Buffer(
            (start..start + size)
                .map(|at| {
                    *initial.bytes.entry((Region::Global, at)).or_insert(if at % 4 == 0 { UNREAD_WORD } else { 0 })
                })
                .collect(),
        );
    }
    let outcome = kernel.run(&dispatch).ok()?;
    let is_decisive = |fault: &&Finding| match fault.kind {
        FindingKind::BadAccess | FindingKind::Barrier => strays(kernel, &dispatch),
        kind => kind == FindingKind::Undefined && expectation.is_certain(),
    };
    if let Some(Finding { reason, at: Some((line, place)), .. }) = outcome.faults.iter().find(is_decisive)
        && expectation.is_stable(&launch, &mut initial)
    {
        let verdict =
            Verdict::Faulty { line: *line, reason: format!("{reason} ({place}), on a launch that the IR defines") };
        return Some(Judgement { run_options: Some(options(&dispatch, flow)), ..verdict.into() });
    }
    let after = outcome.buffers?;
    let cells =
        after.iter().flat_map(|(index, bytes)| (WaveStart::buffer(*index)..).map(|at| (Region::Global, at)).zip(bytes));
    let changed = cells
        .map(|(cell, &new)| (cell, [initial.bytes[&cell], new]))
        .filter(|(_, [old, new])| old != new)
        .collect_vec();
    let mut suspects =
        expectation.differences(&launch, &mut initial, |place, width| read(&after, place, width), changed)?;
    for seed in (0..OTHER_RUNS).filter(|_| !outcome.approximate.is_empty()) {
        (!suspects.is_empty() && Instant::now() < deadline).then_some(())?;
        if let Some(other) = kernel.run_with_open_results(&dispatch, seed).ok().and_then(|outcome| outcome.buffers) {
            suspects.retain(|suspect| suspect.outlasts(|place, width| read(&other, place, width)));
        }
    }
    let difference = suspects.into_iter().next()?;
    let name = |address: u64| {
        locate(&after, address)
            .map(|(index, _, offset)| format!("byte {offset} of %{}", function.parameters[index].name))
    };
    let Difference { place: Place::Memory((_, address)), expected, actual, .. } = difference else { return None };
    let (named, sizes) = (name(address)?, [("grid", grid), ("group", group)]);
    let sizes = sizes.into_iter().flat_map(|(name, sizes)| {
        "xyz".chars().zip(sizes).map(move |(axis, size)| (format!("{name}.{axis}"), Bv::new(32, size.into())))
    });
    let loaded = initial
        .drawn
        .iter()
        .filter_map(|&((_, address), value)| Some((name(address)?, value)))
        .take(super::call::MAX_LISTED);
    let inputs = sizes.chain(super::call::named_arguments(function, &values, "")).chain(loaded).collect();
    let example = Counterexample {
        inputs,
        expected: vec![(named.clone(), expected)],
        actual: vec![(named.clone(), actual)],
        ..Counterexample::default()
    };
    Some(Judgement {
        parting: Some(difference.parting(&launch, &named)),
        run_options: Some(options(&dispatch, flow)),
        ..Verdict::Refuted(example).into()
    })
}

/// The index of the buffer that has an address, its bytes, and the offset.
fn locate(buffers: &[(usize, Vec<u8>)], address: u64) -> Option<(usize, &[u8], usize)> {
    buffers.iter().find_map(|(index, bytes)| {
        let offset = address.checked_sub(WaveStart::buffer(*index)).filter(|&offset| offset < MAX_BUFFER_BYTES)?;
        Some((*index, &bytes[..], offset as usize))
    })
}

fn read(buffers: &[(usize, Vec<u8>)], place: Place, width: u32) -> Option<Bv> {
    let Place::Memory((_, address)) = place else { return None };
    let (_, bytes, offset) = locate(buffers, address)?;
    let bytes = bytes.get(offset..offset + width as usize / 8)?;
    Some(Bv::new(width, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))))
}

/// Whether the code faults even if each buffer has a page more.
fn strays(kernel: &Kernel, dispatch: &Dispatch) -> bool {
    let mut padded = dispatch.clone();
    for argument in &mut padded.arguments {
        if let Argument::Buffer(bytes) = argument {
            bytes.resize(bytes.len() + 4096, 0);
        }
    }
    kernel
        .run(&padded)
        .is_ok_and(|outcome| outcome.buffers.is_none() && outcome.faults.iter().all(|fault| !fault.kind.is_undecided()))
}

/// The options of `run` for a dispatch.
fn options(dispatch: &Dispatch, flow: &Flow) -> Vec<String> {
    let listed = |bytes: &[u8], size: usize| {
        let element = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        bytes
            .chunks(size)
            .map(element)
            .map(|bits| if bits < 10 { bits.to_string() } else { format!("{bits:#x}") })
            .join(",")
    };
    let notation = |argument: &Argument| match argument {
        Argument::Local(bytes) => format!("local={bytes}"),
        Argument::Buffer(bytes) if bytes.chunks(4).all_equal() => {
            format!("u32[{}]={}", bytes.len() / 4, listed(&bytes[..4], 4))
        }
        Argument::Buffer(bytes) => format!("u32[]={}", listed(bytes, 4)),
        Argument::Value(bytes) if bytes.len() % 4 == 0 => format!("u32={}", listed(bytes, 4)),
        Argument::Value(bytes) => format!("u8={}", listed(bytes, 1)),
    };
    let launch = [
        ("--function", flow.function.name.clone()),
        ("--grid", dispatch.grid.iter().join(",")),
        ("--group", dispatch.group.iter().join(",")),
        ("--hidden-args", "metadata".into()),
    ];
    launch
        .into_iter()
        .chain(dispatch.arguments.iter().map(|argument| ("--arg", notation(argument))))
        .flat_map(|(option, value)| [option.into(), value])
        .collect()
}
