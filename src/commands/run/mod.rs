//! `lanesmith run`.

mod setting;

use crate::options::TargetOptions;
use anyhow::{Result, anyhow};
use lanesmith_asm::first_hazard;
use lanesmith_bits::{Level, Pool, Role, Sampler, Term, Word};
use lanesmith_files::{Content, TextFile};
use lanesmith_isa::{
    Features, Instruction, Line, Listing, ListingFunction, Machine, Register, Statement, Target, Wave, suggestion,
};
use lanesmith_report::Exit;
use lanesmith_report::console;
use setting::Setting;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Run assembly in the instruction model
///
/// All lanes are active and start alike, and lane 0 is shown.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith run copysign.s --mcpu gfx900 --set v0=0x3c00,v1=-2.5h")]
pub struct Run {
    /// Assembly, or - for standard input
    file: PathBuf,
    /// Registers to set first, such as v0=-7, s[2:3]=0xff, vcc=1, scc=1, v1=1.5 or, as an f16, v1=1.5h; the others start as zero
    #[arg(long, value_name = "REGISTER=VALUE", value_delimiter = ',', value_parser = setting::read)]
    set: Vec<Setting>,
    /// The function to run, if the file has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetOptions,
}

/// A register's final value where all that is unconstrained is zero, and the bits that can differ from that.
struct Reading {
    name: String,
    value: u128,
    open: u128,
}

impl Reading {
    fn of(name: String, content: Term) -> Self {
        const CHOICES: usize = 64;
        let value = Term::evaluate(&[content], |_| 0)[0].bits();
        let is_open = |variable: &Term| variable.has_role(Role::Unconstrained);
        let tries = if Term::variables(&[content]).iter().any(is_open) { CHOICES } else { 0 };
        let mut sampler = Sampler::new(0);
        let mut choose = |variable: Term| if is_open(&variable) { sampler.uniform(variable.width()) } else { 0 };
        let open = (0..tries).fold(0, |open, _| open | (value ^ Term::evaluate(&[content], &mut choose)[0].bits()));
        Self { name, value, open }
    }
}

impl Run {
    pub fn run(&self) -> Result<Exit> {
        let file = TextFile::read(&self.file, Content::Assembly)?;
        let mut target = match self.target.choice().resolve(None)? {
            Ok(target) => target,
            Err(unmodelled) => return Ok(self.unsupported(&unmodelled.reason)),
        };
        // gfx12 has no IEEE bit.
        target.mode.ieee = !target.has(Features::GFX12);
        let stopped = |line: u32, reason: String, unsupported: bool| match unsupported {
            true => Ok(self.unsupported(&format!("{}:{line}: {reason}", file.name))),
            false => Err(file.error_at(line, 0, reason).into()),
        };
        let program = match self.select(Listing::read(&file.text, &target), &file)?.program {
            Ok(program) => program,
            Err(error) => return stopped(error.line, error.message, error.unsupported),
        };
        let pool = Pool::new(Level::Folded);
        let mut machine = self.machine(&pool, &target)?;
        if let Err(fault) = machine.run(&program) {
            return stopped(fault.line, fault.reason, fault.unsupported);
        }
        if let Some(hazard) = first_hazard(&program, &target, false) {
            console::note(format!("warning: {}:{}: {}", file.name, hazard.line, hazard.reason));
        }
        let readings = self.readings(&mut machine, &program);
        console::print(&if self.json { as_json(&readings) } else { as_text(&readings) });
        Ok(Exit::Done)
    }

    fn unsupported(&self, reason: &str) -> Exit {
        match self.json {
            true => console::print(&format!("{}\n", serde_json::json!({ "status": "unsupported", "reason": reason }))),
            false => console::note(format!("unsupported: {reason}")),
        }
        Exit::Undecided
    }

    fn select(&self, listing: Listing, file: &TextFile) -> Result<ListingFunction> {
        let mut functions = listing.functions;
        functions.retain(|function| !function.program.as_ref().is_ok_and(Vec::is_empty));
        let names: Vec<_> = functions.iter().filter_map(|function| function.name.as_deref()).collect();
        let problem = match (self.function.as_deref().map(|name| name.trim_start_matches('@')), functions.len()) {
            (_, 0) => "holds no instruction".into(),
            (None, 1) => return Ok(functions.remove(0)),
            (None, count) => format!("holds {count} functions; pick one with --function, such as `{}`", names[0]),
            (Some(name), _) => match functions.iter().position(|function| function.name.as_deref() == Some(name)) {
                Some(index) => return Ok(functions.swap_remove(index)),
                None => format!("does not define `{name}`{}", suggestion(name, names)),
            },
        };
        Err(anyhow!("{} {problem}", file.name))
    }

    fn machine<'p>(&self, pool: &'p Pool, target: &Target) -> Result<Machine<'p>> {
        let mut wave = Wave::full(pool, target);
        // As a variable, which is zero in the end, it shows the machine which values differ between lanes.
        wave.lane = pool.lane_variable("lane", target.wave_size().ilog2(), Role::UndefinedContents).zext(6);
        let mut machine = Machine::new(pool, target, wave);
        for register in (0..256).map(Register::vector).chain((0..Register::EXEC.index).map(Register::scalar)) {
            machine.set(register, pool.constant(32, 0));
        }
        machine.scc = pool.truth(false);
        for setting in &self.set {
            match *setting {
                Setting::Scc(set) => machine.scc = pool.truth(set),
                Setting::Register(register, bits) => {
                    let missing = target.scalar_registers()..Register::VCC.index;
                    if register.words().any(|word| !word.is_vector() && missing.contains(&word.index)) {
                        return Err(anyhow!("{} does not have {register}", target.name()));
                    }
                    register
                        .words()
                        .zip(0..)
                        .for_each(|(word, at)| machine.set(word, pool.constant(32, bits >> (32 * at))));
                }
            }
        }
        Ok(machine)
    }

    /// One for each register that was set or written. VCC is one register if both its halves were.
    fn readings(&self, machine: &mut Machine, program: &[Line]) -> Vec<Reading> {
        let mut shown: BTreeSet<_> = machine.written().into_iter().map(|(register, _)| register).collect();
        let reached =
            program.iter().take_while(|line| !matches!(line.statement, Statement::Return(_) | Statement::End));
        let mut shows_scc = reached.flat_map(|line| line.statement.instructions()).any(Instruction::writes_scc);
        for setting in &self.set {
            match setting {
                Setting::Register(register, _) => shown.extend(register.words()),
                Setting::Scc(_) => shows_scc = true,
            }
        }
        let vcc = Register::VCC.spanning(2);
        if vcc.words().all(|word| shown.contains(&word)) {
            shown.retain(|word| !word.overlaps(vcc));
            shown.insert(vcc);
        }
        let scc = shows_scc.then(|| Reading::of("scc".into(), machine.scc));
        shown.into_iter().map(|register| Reading::of(register.to_string(), machine.read(register))).chain(scc).collect()
    }
}

fn as_text(readings: &[Reading]) -> String {
    let line = |Reading { name, value, open }: &Reading| match open {
        0 => format!("{name} = {value:#x}\n"),
        _ => format!("{name} = {value:#x}  ; bits {open:#x} are unconstrained in the model\n"),
    };
    readings.iter().map(line).collect()
}

/// Written out, so that the registers keep their order. Their names need no escapes.
fn as_json(readings: &[Reading]) -> String {
    let field = |name: &str, bits: u128| format!("\"{name}\":\"{bits:#x}\"");
    let mut fields: Vec<_> = readings.iter().map(|reading| field(&reading.name, reading.value)).collect();
    let open: Vec<_> =
        readings.iter().filter(|reading| reading.open != 0).map(|reading| field(&reading.name, reading.open)).collect();
    fields.extend((!open.is_empty()).then(|| format!("\"unconstrained\":{{{}}}", open.join(","))));
    format!("{{{}}}\n", fields.join(","))
}
