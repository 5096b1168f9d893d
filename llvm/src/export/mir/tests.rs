//! Every opcode, with each modifier that it takes, goes through llc's verifier and comes out as it went in.

use super::{START, instruction, machine_function};
use lanesmith_isa::{
    Destination, Encoding, Flag, Form, Instruction, Listing, Opcode, Operand, Part, Register, Rest, Target, Traits,
};
use std::io::Write;
use std::process::{Command, Stdio};

fn forms(opcode: &'static Opcode, target: &Target) -> Vec<Form> {
    let changes: [fn(&mut Form); 12] = [
        |_| {},
        |form| form.clamp = true,
        |form| form.scale = -1,
        |form| form.table = 2,
        |form| form.sources[0].neg = true,
        |form| form.sources[1].abs = form.opcode.row.sources.len() > 1,
        |form| form.sources[0].neg_high = true,
        |form| form.sources[0].high_from_low = true,
        |form| form.sources[0].part = Part::Half(1),
        |form| (form.sources[0].part, form.sources[0].sext) = (Part::Byte(2), true),
        |form| form.destination = Destination { part: Part::Half(1), rest: Rest::Keep },
        |form| form.destination = Destination { part: Part::Byte(1), rest: Rest::Sign },
    ];
    let changed = |change: &fn(&mut Form)| {
        let mut form = Form::plain(opcode, target);
        change(&mut form);
        form
    };
    let is_sound = |form: &Form| {
        !form.has_unconfirmed_modifier() && (opcode.row.result.is_some() || form.destination == Destination::default())
    };
    changes.iter().map(changed).filter(is_sound).collect()
}

fn sample(form: Form, encoding: Encoding, target: &Target) -> Option<Instruction> {
    let row = &form.opcode.row;
    let register = |is_scalar: bool, index, count| {
        if is_scalar { Register::scalar(index) } else { Register::vector(index) }.spanning(count)
    };
    let is_scalar = row.is_scalar() || row.is(Traits::SCALAR_RESULT);
    let destination = row.result.map(|ty| register(is_scalar, 8, ty.registers()));
    let source = |(index, ty): (usize, &lanesmith_isa::Ty)| match destination {
        _ if row.immediate == Some(index) => Operand::Constant(0x1234),
        Some(tied) if row.is(Traits::TIED) && index + 1 == row.sources.len() => Operand::Register(tied),
        _ => Operand::Register(register(is_scalar && !row.is(Traits::CROSS_LANE), 2 * index as u16, ty.registers())),
    };
    let mask = |flag| (flag == Some(Flag::Mask)).then_some(Register::VCC.spanning(target.mask_registers()));
    let (sources, mask_out, mask_in) = (
        row.sources.iter().enumerate().map(source).collect(),
        mask(row.writes),
        mask(row.reads).map(Operand::Register),
    );
    let sample = Instruction { form, encoding, destination, sources, mask_out, mask_in };
    sample.check(target).is_ok().then_some(sample)
}

fn llc(text: &str, target: &Target) -> Result<String, String> {
    let flags = crate::export::flags(target);
    let mut command = Command::new("llc-22");
    command.args(flags.split(' ')).args([START, "-verify-machineinstrs", "-x=mir", "-disable-symbolication"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("scripts/setup installs llc-22");
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(out) } else { Err(errors) }
}

/// The instructions that llc rejects or changes, found by halving the list.
fn faults(all: &[(Instruction, String)], target: &Target) -> Vec<String> {
    let lines: Vec<_> = all.iter().map(|(_, text)| text.clone()).chain(["S_ENDPGM 0".into()]).collect();
    let text = machine_function("f", &[], &lines).replace("tracksRegLiveness: true", "tracksRegLiveness: false");
    let program = llc(&text, target)
        .and_then(|out| Listing::read(&out, target).functions.remove(0).program.map_err(|error| format!("{error}")));
    let back: Result<Vec<_>, _> =
        program.map(|lines| lines.iter().flat_map(|line| line.statement.instructions()).cloned().collect());
    match back {
        Ok(back) if back.len() == all.len() => {
            let differs = |((sent, _), back): &(&(Instruction, String), &Instruction)| {
                Instruction { encoding: back.encoding, ..sent.clone() }.print(target) != back.print(target)
            };
            all.iter()
                .zip(&back)
                .filter(differs)
                .map(|((sent, text), back)| format!("{text}: `{}` became `{}`", sent.print(target), back.print(target)))
                .collect()
        }
        _ if all.len() > 1 => all.chunks(all.len().div_ceil(2)).flat_map(|half| faults(half, target)).collect(),
        other => {
            let errors = other.err().unwrap_or_default();
            vec![format!(
                "{}: {}",
                all[0].1,
                errors.lines().find(|line| line.contains("rror") || line.contains("***")).unwrap_or("llc crashed")
            )]
        }
    }
}

#[test]
fn llc_takes_every_instruction_as_it_is_meant() {
    let (mut wrong, mut count) = (Vec::new(), 0);
    let targets = [
        ("gfx803", ""),
        ("gfx900", ""),
        ("gfx906", ""),
        ("gfx950", ""),
        ("gfx1030", ""),
        ("gfx1100", ""),
        ("gfx1100", "-real-true16"),
        ("gfx1200", ""),
    ];
    for target in targets.map(|(name, attributes)| Target::new(name, attributes).unwrap()) {
        // llc demands more of the operands of `v_div_scale` than these have.
        let all = Opcode::all()
            .iter()
            .filter(|opcode| opcode.exists_on(&target) && !opcode.row.is(Traits::OPEN_FLAG))
            .flat_map(|opcode| forms(opcode, &target));
        let all = all.filter_map(|form| Encoding::ALL.into_iter().find_map(|encoding| sample(form, encoding, &target)));
        let all: Vec<_> =
            all.filter_map(|sent| Some((sent.clone(), instruction(&sent, &target, |_| true).ok()?))).collect();
        count += all.len();
        wrong.extend(faults(&all, &target).into_iter().map(|fault| format!("{}: {fault}", target.name())));
    }
    println!("{count} instructions");
    assert!(count > 5000 && wrong.is_empty(), "{}", wrong.join("\n"));
}
