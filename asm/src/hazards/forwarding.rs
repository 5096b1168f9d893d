//! gfx11 in wave64 forwards wrongly to an instruction with two sources that the vector unit has only just written, one
//! before and one after the scalar unit wrote EXEC.

use super::event::Event;
use super::finding::{About, Finding, LLVM_AND_MESA, Need, Padding};
use super::kinds::Is;
use lanesmith_isa::{Counter, Register};
use smallvec::SmallVec;

/// The most vector instructions between the two writes, and between the second write and the reader.
const MAX_BETWEEN_WRITES: usize = 2;
const MAX_BEFORE_READ: usize = 4;
/// Where more paths than this meet with different recent writes, the others are not followed.
const MAX_PATHS: usize = 64;

static ABOUT: About = About {
    name: "partial-forwarding",
    source: LLVM_AND_MESA,
    message: "{} and another source were only just written, on either side of a write to EXEC",
};

/// A vector instruction.
#[derive(Clone, Copy, PartialEq)]
struct Step {
    line: u32,
    writes: [Option<Register>; 2],
    /// Whether the scalar unit wrote EXEC before the next vector instruction.
    precedes_exec_write: bool,
}

/// The last vector instructions on one path, the youngest first. Apart, the writes of two paths cannot be mistaken for
/// a pair.
type Path = SmallVec<[Step; MAX_BETWEEN_WRITES + MAX_BEFORE_READ + 2]>;

#[derive(Clone, Default)]
pub(super) struct Forwarding {
    paths: Vec<Path>,
}

/// The source that was written before EXEC, with the line that wrote it.
fn older_source(path: &Path, sources: &[Register]) -> Option<(Register, u32)> {
    let age =
        |source: Register| path.iter().position(|step| step.writes.iter().flatten().any(|to| to.overlaps(source)));
    let written = || sources.iter().filter_map(|&source| Some((age(source)?, source)));
    let (younger, _) = written().min().filter(|&(age, _)| age <= MAX_BEFORE_READ)?;
    let exec_write = (younger + 1..path.len()).find(|&age| path[age].precedes_exec_write)?;
    let (older, source) = written().filter(|&(age, _)| age >= exec_write).min()?;
    (older - younger - 1 <= MAX_BETWEEN_WRITES).then_some((source, path[older].line))
}

impl Forwarding {
    pub fn find(&self, later: &Event, findings: &mut Vec<Finding>) {
        let paths = self.paths.iter().filter(|_| later.is(Is::VALU));
        findings.extend(paths.filter_map(|path| older_source(path, &later.reads)).map(|(register, earlier)| Finding {
            about: &ABOUT,
            earlier,
            register,
            padding: Padding::AluWait(Counter::VaVdst),
            need: Need::Confirmed,
        }));
    }

    pub fn advance(&mut self, event: &Event) {
        if event.is(Is::LANE_MEMORY | Is::UNKNOWN | Is::CALL) || event.drains(Counter::VaVdst) {
            self.paths.clear();
        } else if event.is(Is::VALU) {
            let mut vectors = event.writes.iter().copied().filter(|written| written.is_vector());
            let step = Step { line: event.line, writes: [vectors.next(), vectors.next()], precedes_exec_write: false };
            if self.paths.is_empty() {
                self.paths.push(Path::new());
            }
            for path in &mut self.paths {
                path.truncate(path.inline_size() - 1);
                path.insert(0, step);
                // A write is of no further use once it is too old for a second write to follow it.
                let exec_write = path.iter().rposition(|step| step.precedes_exec_write);
                path.truncate(exec_write.unwrap_or(0) + MAX_BETWEEN_WRITES + 1);
            }
            self.paths.dedup();
        } else if event.is(Is::SALU) && event.writes.iter().any(|to| to.overlaps(Register::EXEC.spanning(2))) {
            self.paths.iter_mut().for_each(|path| path[0].precedes_exec_write = true);
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        if self.paths == other.paths {
            return false;
        }
        let length = self.paths.len();
        for path in &other.paths {
            if self.paths.len() < MAX_PATHS && !self.paths.contains(path) {
                self.paths.push(path.clone());
            }
        }
        self.paths.len() > length
    }
}
