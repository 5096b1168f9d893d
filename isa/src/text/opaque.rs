//! Bounds the effects of an instruction that is not modelled, from its mnemonic and its operands.

use super::operands::{first_word, register, split};
use super::symbol::leading_name;
use crate::{Class, Counter, Features, Flow, Opaque, Places, Register, Target, Unit, Unnamed};

/// The first prefix that fits gives the class.
const CLASSES: [(&str, Class); 25] = [
    ("v_dual_", Class::VectorPair),
    ("v_", Class::Vector),
    ("ds_", Class::Memory(Unit::Shared)),
    ("lds_", Class::Memory(Unit::Shared)),
    ("flat_", Class::Memory(Unit::Flat)),
    ("global_", Class::Memory(Unit::Global)),
    ("scratch_", Class::Memory(Unit::Scratch)),
    ("buffer_", Class::Memory(Unit::Buffer)),
    ("tbuffer_", Class::Memory(Unit::Buffer)),
    ("image_", Class::Memory(Unit::Buffer)),
    ("exp", Class::Export),
    ("s_load", Class::Memory(Unit::Scalar)),
    ("s_store", Class::Memory(Unit::Scalar)),
    ("s_buffer_", Class::Memory(Unit::Scalar)),
    ("s_scratch_", Class::Memory(Unit::Scalar)),
    ("s_atomic_", Class::Memory(Unit::Scalar)),
    ("s_atc_", Class::Memory(Unit::Scalar)),
    ("s_dcache_", Class::Memory(Unit::Scalar)),
    ("s_gl1_inv", Class::Memory(Unit::Scalar)),
    ("s_prefetch_", Class::Memory(Unit::Scalar)),
    ("s_mem", Class::Memory(Unit::Scalar)),
    ("s_get_waveid", Class::Memory(Unit::Scalar)),
    ("s_sendmsg", Class::Memory(Unit::Scalar)),
    ("s_get_barrier_state", Class::Memory(Unit::Scalar)),
    ("s_", Class::Scalar),
];
const VCC: Register = Register::VCC.spanning(2);
const EXEC: Register = Register::EXEC.spanning(2);

/// An instruction cut into words.
struct Words {
    mnemonic: String,
    /// The state that each item names.
    named: Vec<Places>,
}

pub(super) fn describe(code: &str, target: &Target) -> Opaque {
    let (mnemonic, operands) = first_word(code);
    if let Some(exact) = super::unmodelled::describe(&mnemonic.to_ascii_lowercase(), operands, target) {
        return exact;
    }
    let (items, mut symbols) = (split(operands), Vec::new());
    let named = items.iter().map(|item| places(item, &mut symbols)).collect();
    let words = Words { mnemonic: mnemonic.to_ascii_lowercase(), named };
    let flow = words.flow(operands);
    let class = match CLASSES.iter().find(|(prefix, _)| words.mnemonic.starts_with(prefix)) {
        _ if flow != Flow::Next => Class::Control,
        // These touch more than their operands, and come here only in a form that cannot be read.
        _ if words.has(&["s_set_gpr_idx", "exec_b", "v_cmpx", "movrel", "swaprel"]) => Class::Unknown,
        found => found.map_or(Class::Unknown, |(_, class)| *class),
    };
    // Some destinations are also read, so every operand counts as a source.
    let reads = words.operands(usize::MAX);
    let mut opaque =
        Opaque { class, reads, writes: Places::default(), counters: Vec::new(), flow, symbols, exact: None };
    match class {
        Class::Scalar => words.scalar(&mut opaque),
        Class::Vector | Class::VectorPair => words.vector(&mut opaque),
        Class::Memory(unit) => words.memory(unit, target, &mut opaque),
        Class::Export => {
            opaque.reads.registers.push(EXEC);
            (opaque.writes.unnamed, opaque.counters) = (Unnamed::MEMORY, vec![Counter::Exp]);
        }
        Class::Control | Class::Unknown => {
            (opaque.reads.unnamed, opaque.writes.unnamed) = (Unnamed::all(), Unnamed::all())
        }
    }
    opaque
}

/// The state that one operand names. Its other identifiers are added to `symbols`.
fn places(operand: &str, symbols: &mut Vec<String>) -> Places {
    let mut places = Places::default();
    for word in operand.split(|c: char| !c.is_alphanumeric() && !"_.$[]:".contains(c)) {
        // An image address may be a list, such as `[v1, v4, v[6:7]]`.
        let word = word.trim_start_matches('[');
        let word = word.find(']').map_or(word, |end| &word[..end + usize::from(word[..end].contains('['))]);
        let whole = word.strip_suffix(".l").or(word.strip_suffix(".h")).unwrap_or(word);
        let stem = whole.split(|c: char| c.is_ascii_digit() || c == '[').next().unwrap_or_default();
        match (register(whole), stem.trim_start_matches("src_")) {
            (Some(register), _) => places.registers.extend((!register.is_null()).then_some(register)),
            (_, "vccz") => places.registers.push(VCC),
            (_, "execz") => places.registers.push(EXEC),
            (_, "scc") => places.unnamed |= Unnamed::SCC,
            (_, "lds_direct") => places.unnamed |= Unnamed::MEMORY,
            (_, "v") => places.unnamed |= Unnamed::ANY_VECTOR,
            (_, "s") => places.unnamed |= Unnamed::ANY_SCALAR,
            (_, "a" | "acc") => places.unnamed |= Unnamed::ACCUMULATORS,
            (_, "ttmp") => places.registers.push(Register::TTMP.spanning(16)),
            (_, name) if ["tba", "tma"].iter().any(|special| name.starts_with(special)) => {
                places.unnamed |= Unnamed::HARDWARE;
            }
            _ => symbols.extend((!stem.is_empty() && !word.contains(':')).then(|| word.to_owned())),
        }
    }
    places
}

impl Words {
    /// Whether the mnemonic contains one of these.
    fn has(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.mnemonic.contains(part))
    }

    /// The state that the first `count` operands name.
    fn operands(&self, count: usize) -> Places {
        self.operands_from(0, count)
    }

    fn operands_from(&self, first: usize, count: usize) -> Places {
        let named = self.named.iter().skip(first).take(count);
        Places {
            registers: named.clone().flat_map(|places| &places.registers).copied().collect(),
            unnamed: named.map(|places| places.unnamed).collect(),
        }
    }

    fn flow(&self, operands: &str) -> Flow {
        let label = || leading_name(operands).0;
        match self.mnemonic.as_str() {
            "s_branch" => Flow::Jump(label()),
            "s_swappc_b64" | "s_swap_pc_i64" | "s_call_b64" | "s_call_i64" => Flow::Call,
            "s_setpc_b64" | "s_set_pc_i64" | "s_rfe_b64" => Flow::Indirect,
            // The stack of fork and join holds addresses, and these do not name one.
            "s_cbranch_join" | "s_cbranch_g_fork" => Flow::Branch(String::new()),
            "s_cbranch_i_fork" | "s_subvector_loop_begin" | "s_subvector_loop_end" => {
                Flow::Branch(leading_name(leading_name(operands).1).0)
            }
            name if name.starts_with("s_cbranch") => Flow::Branch(label()),
            name if name.starts_with("s_endpgm") => Flow::Stop,
            _ => Flow::Next,
        }
    }

    fn scalar(&self, Opaque { reads, writes, .. }: &mut Opaque) {
        *writes = self.operands(1);
        reads.registers.extend([EXEC, Register::M0]);
        let mut both = Unnamed::SCC;
        both.set(Unnamed::HARDWARE, self.has(&["etreg", "_mode", "setvskip", "trap"]));
        // Other waves may change memory while this one waits.
        both.set(Unnamed::MEMORY, self.has(&["barrier", "sleep", "wait", "trap", "halt"]));
        (reads.unnamed, writes.unnamed) = (reads.unnamed | both, writes.unnamed | both);
    }

    fn vector(&self, Opaque { class, reads, writes, .. }: &mut Opaque) {
        // The second operand of these is a carry, or is exchanged with the first.
        let is_carry = |places: &Places| !places.registers.iter().any(|register| register.is_vector());
        let has_carry = self.has(&["_co_", "v_add", "v_sub", "div_scale", "_u64_", "_i64_"]);
        *writes = self.operands(match () {
            _ if *class == Class::VectorPair => usize::MAX,
            _ if self.has(&["swap"]) || has_carry && self.named.get(1).is_some_and(is_carry) => 2,
            _ => 1,
        });
        // Assembly may leave out VCC as the mask of the short encodings.
        let is_short = !self.has(&["_e64"]);
        let selects = *class == Class::VectorPair || self.has(&["div_fmas"]) || is_short && self.has(&["cndmask"]);
        reads.registers.extend([EXEC, Register::M0].into_iter().chain(selects.then_some(VCC)));
        writes.registers.extend((is_short && self.has(&["v_cmp"])).then_some(VCC));
        reads.unnamed |= Unnamed::HARDWARE;
        reads.unnamed |= if self.has(&["interp"]) { Unnamed::MEMORY } else { Unnamed::empty() };
    }

    /// Only a line with an unknown mnemonic or operand gets here, so the bounds are wide.
    fn memory(&self, unit: Unit, target: &Target, Opaque { reads, writes, counters, .. }: &mut Opaque) {
        let only_stores = self.has(&["store", "write"]) && !self.has(&["rtn"]);
        // A traversal of a bounding volume hierarchy also updates its other operands.
        *writes = self.operands(if self.has(&["bvh"]) { usize::MAX } else { usize::from(!only_stores) });
        reads.registers.extend([EXEC, Register::M0, Register::FLAT_SCRATCH.spanning(2)]);
        (reads.unnamed, writes.unnamed) = (reads.unnamed | Unnamed::MEMORY, writes.unnamed | Unnamed::MEMORY);
        counters.extend([only_stores, true].map(|store| Counter::of(unit, store, target)));
        counters.dedup();
        match unit {
            Unit::Flat => counters.push(Counter::of(Unit::Shared, false, target)),
            Unit::Shared => counters.push(Counter::Exp),
            Unit::Buffer if target.has(Features::GFX12) => counters.extend([Counter::Sample, Counter::Bvh]),
            _ => {}
        }
    }
}
