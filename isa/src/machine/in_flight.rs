//! The loads that may not have arrived, and the waits that say they have.

use super::Fault;
use crate::{Features, Instruction, MemoryAccess, Movement, Part, Register, Statement, Target, Unit, Wait};

/// Accesses of one queue complete in order, except scalar loads and flat ones that may reach LDS.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Vector,
    Shared,
    Scalar,
    Either,
}

/// A register, and which of its halves as a mask.
type Halves = (Register, u8);
const BOTH: u8 = 3;

#[derive(Clone)]
struct Pending {
    line: u32,
    queue: Queue,
    written: Vec<Halves>,
    /// The counters that have yet to show it done.
    counters: Vec<&'static str>,
    /// How many accesses have joined its queue since.
    later: u32,
}

#[derive(Clone, Default)]
pub(super) struct InFlight {
    pending: Vec<Pending>,
}

impl InFlight {
    pub fn issue(
        &mut self,
        access: &MemoryAccess,
        may_be_shared: bool,
        line: u32,
        target: &Target,
    ) -> Result<(), Fault> {
        let [vector, shared, scalar] =
            if target.has(Features::GFX12) { ["loadcnt", "dscnt", "kmcnt"] } else { ["vmcnt", "lgkmcnt", "lgkmcnt"] };
        let (queue, counters) = match access.unit {
            Unit::Scalar => (Queue::Scalar, vec![scalar]),
            Unit::Shared => (Queue::Shared, vec![shared]),
            _ if may_be_shared => (Queue::Either, vec![vector, shared]),
            // From gfx10 on, stores have a counter of their own.
            _ if access.store && target.has(Features::GFX10_UP) => return Ok(()),
            _ => (Queue::Vector, vec![vector]),
        };
        let halves = access.half.map_or(BOTH, |half| 1 << half);
        let written: Vec<_> = access.parts.iter().filter(|_| !access.store).map(|(data, _)| (*data, halves)).collect();
        let follows = |earlier: &Pending| earlier.queue == queue && matches!(queue, Queue::Vector | Queue::Shared);
        first_clash(self.pending.iter().filter(|earlier| !follows(earlier)), &written, line, "overwritten")?;
        self.pending.iter_mut().filter(|earlier| follows(earlier)).for_each(|earlier| earlier.later += 1);
        self.pending.extend((!access.store).then_some(Pending { line, queue, written, counters, later: 0 }));
        Ok(())
    }

    pub fn wait(&mut self, wait: &Wait) {
        for Pending { counters, later, .. } in &mut self.pending {
            counters.retain(|counter| !wait.counts.iter().any(|(name, count)| name == counter && count <= later));
        }
        self.pending.retain(|pending| !pending.counters.is_empty());
    }

    /// Fails if the statement touches a register that a load has yet to fill.
    pub fn admit(&self, statement: &Statement, line: u32) -> Result<(), Fault> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let whole =
            |registers: Vec<Register>| registers.into_iter().map(|register| (register, BOTH)).collect::<Vec<_>>();
        let (read, written) = match statement {
            Statement::Swap(registers, _) => (whole(registers.to_vec()), Vec::new()),
            Statement::Transfer(transfer) => match &transfer.movement {
                Movement::Memory(access) => {
                    let mut read = whole(transfer.reads());
                    if let Some(data) = read.last_mut().filter(|_| access.store && access.size <= 2) {
                        data.1 = 1 << access.half.unwrap_or(0);
                    }
                    (read, Vec::new())
                }
                _ => (whole(transfer.reads()), whole(transfer.writes())),
            },
            _ => {
                let instructions = statement.instructions().iter();
                (instructions.clone().flat_map(halves_read).collect(), instructions.flat_map(halves_written).collect())
            }
        };
        first_clash(self.pending.iter(), &read, line, "read")?;
        first_clash(self.pending.iter(), &written, line, "overwritten")
    }

    pub fn oldest_line(&self) -> Option<u32> {
        self.pending.first().map(|pending| pending.line)
    }
}

fn halves_of(part: Part) -> u8 {
    let (low, width) = part.span();
    u8::from(low < 16) | u8::from(low + width > 16) << 1
}

fn halves_read(instruction: &Instruction) -> Vec<Halves> {
    let form = &instruction.form;
    let sources = instruction.sources.iter().zip(form.opcode.row.sources).zip(form.sources);
    let named = sources.filter_map(|((operand, ty), modifiers)| {
        let halves = match modifiers.part {
            _ if ty.is_packed() => BOTH,
            Part::Whole if ty.width() == 16 => 1,
            part => halves_of(part),
        };
        Some((operand.register()?, halves))
    });
    named.chain(instruction.mask_in.and_then(|mask| Some((mask.register()?, BOTH)))).collect()
}

fn halves_written(instruction: &Instruction) -> Vec<Halves> {
    let form = &instruction.form;
    let halves = if form.keeps_destination() { halves_of(form.destination.part) } else { BOTH };
    let destination = instruction.destination.map(|register| (register, halves));
    destination.into_iter().chain(instruction.mask_out.map(|mask| (mask, BOTH))).collect()
}

fn first_clash<'a>(
    pending: impl Iterator<Item = &'a Pending>,
    touched: &[Halves],
    line: u32,
    how: &str,
) -> Result<(), Fault> {
    for load in pending {
        let clashes = |(register, halves): &&Halves| {
            load.written.iter().any(|(filled, own)| filled.overlaps(*register) && own & halves != 0)
        };
        if let Some((register, _)) = touched.iter().find(clashes) {
            return Err(Fault::wrong(
                line,
                format!("{register} is {how} before a wait for the load on line {}", load.line),
            ));
        }
    }
    Ok(())
}
