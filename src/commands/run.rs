//! `lanesmith run`.

use crate::failure::{Failure, Fallible};
use crate::files::{self, TextFile};
use crate::options::TargetOptions;
use crate::report::Exit;
use lanesmith_bits::{Level, Pool, Term};
use lanesmith_isa::{Listing, Machine, Register, Wave};
use std::path::PathBuf;

/// Run assembly in the instruction model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith run copysign.s --mcpu gfx900 --set v0=0x3c00,v1=0x8000")]
pub struct Run {
    /// Assembly, or - for standard input
    file: PathBuf,
    /// Registers to set first; the others start as zero
    #[arg(long, value_name = "REGISTER=VALUE", value_delimiter = ',', value_parser = assignment)]
    set: Vec<(Register, u32)>,
    #[command(flatten)]
    target: TargetOptions,
}

fn assignment(text: &str) -> Result<(Register, u32), String> {
    let (register, value) = text.split_once('=').ok_or("expected REGISTER=VALUE")?;
    let value = value.strip_prefix("0x").map_or_else(|| value.parse(), |digits| u32::from_str_radix(digits, 16));
    Ok((register.parse()?, value.map_err(|error| error.to_string())?))
}

impl Run {
    pub fn run(&self) -> Fallible<Exit> {
        let file = TextFile::read(&self.file)?;
        let target = self.target.target(None)?.map_err(|(_, reason)| Failure::new(reason))?;
        let code = Listing::read(&file.text, &target).functions.into_iter().next();
        let program = code.ok_or_else(|| Failure::new(format!("{} holds no instruction", file.name)))?.program;
        let program = program.map_err(|error| file.failure_at(error.line, 0, error.message))?;
        let pool = Pool::new(Level::Constant);
        let mut machine = Machine::new(&pool, &target, Wave::full(&pool, &target));
        self.set.iter().for_each(|&(register, value)| machine.set(register, pool.constant(32, value.into())));
        machine.run(&program).map_err(|fault| file.failure_at(fault.line, 0, fault.reason))?;
        for (register, _) in machine.written() {
            files::print(&format!("{register} = {:?}\n", Term::evaluate(&[machine.read(register)], |_| 0)[0]));
        }
        Ok(Exit::Done)
    }
}
