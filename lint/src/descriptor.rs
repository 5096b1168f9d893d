//! A kernel's descriptor against the registers of its code, and against its metadata.

use crate::findings::{Findings, Rule, mended};
use crate::subject::Subject;
use crate::usage::{Bank, Usage, Use};
use lanesmith_abi::extra_scalars;
use lanesmith_asm::{Descriptor, Field, Key, Violation};
use lanesmith_isa::{Features, Register};

pub(crate) const DESCRIPTOR: Rule = Rule { name: "descriptor", source: "AMDGPUUsage, Kernel Descriptor" };
const REGISTERS: Rule = Rule { name: "register-count", ..DESCRIPTOR };
const METADATA: Rule = Rule { name: "metadata", source: "AMDGPUHSAMetadataStreamer" };

/// The violation with the field as its other line, and with this value of the field as its mend.
pub(crate) fn with_field(violation: Violation, descriptor: &Descriptor, field: Field, value: u32) -> Violation {
    let line = descriptor.line_of(field);
    Violation { earlier: Some(line), ..mended(violation, format!(".amdhsa_{} {value}", field.name()), line) }
}

struct Kernel<'a> {
    subject: &'a Subject<'a>,
    descriptor: &'a Descriptor,
    usage: &'a Usage,
    findings: &'a mut Findings,
}

pub(crate) fn check(subject: &Subject, usage: &Usage, findings: &mut Findings) {
    if let Some(fault) = &subject.function.launch.fault {
        findings
            .faults
            .push(Violation { is_certain: !fault.unsupported, ..DESCRIPTOR.broken(fault.line, &*fault.reason) });
    }
    let Some(descriptor) = subject.descriptor else { return };
    let mut kernel = Kernel { subject, descriptor, usage, findings };
    kernel.check_vectors();
    kernel.check_scalars();
    kernel.check_group();
    kernel.check_metadata();
}

impl Kernel<'_> {
    /// The hardware grants registers in blocks, so one past the `declared` count is only noted while it is `granted`.
    fn check_count(
        &mut self,
        used: Option<Use>,
        [declared, granted]: [u32; 2],
        field: Field,
        mended: impl Fn(u32) -> u32,
    ) {
        let Some((register, line)) = used else { return };
        let (first, noun) = match register {
            _ if register.is_accumulator() => (Register::FIRST_ACCUMULATOR, "accumulation"),
            _ if register.is_vector() => (0, "vector"),
            _ => (0, "scalar"),
        };
        let needed = u32::from(register.index - first) + 1;
        let lines = &self.subject.function.lines;
        let whose = if lines.contains(&(line as usize - 1)) { "" } else { " of a callee" };
        let (list, message) = match needed {
            _ if needed > granted => (
                &mut self.findings.faults,
                format!("{register}{whose} lies outside the {granted} {noun} registers that the descriptor grants"),
            ),
            _ if needed > declared => (
                &mut self.findings.notes,
                format!("{register}{whose} is granted only because the descriptor's count is rounded up"),
            ),
            _ => return,
        };
        list.push(with_field(REGISTERS.broken(line, message), self.descriptor, field, mended(needed)));
    }

    fn granule(&self) -> u32 {
        if self.subject.target.wave_size() == 32 || self.subject.target.has(Features::GFX90A) { 8 } else { 4 }
    }

    fn check_vectors(&mut self) {
        let (declared, shared) =
            (self.subject.field(Field::NextFreeVgpr), 8 * self.subject.field(Field::SharedVgprCount));
        let counts = [declared, declared.max(1).next_multiple_of(self.granule())].map(|count| count + shared);
        let (vector, accumulator) = (self.usage.highest(Bank::Vector), self.usage.highest(Bank::Accumulator));
        // From gfx90a on, the two kinds share one allocation, which `accum_offset` divides.
        let offset = self.subject.field(Field::AccumOffset);
        match vector
            .filter(|(register, _)| self.subject.target.has(Features::GFX90A) && u32::from(register.index) >= offset)
        {
            Some(_) => self.check_count(vector, [offset; 2], Field::AccumOffset, |needed| needed.next_multiple_of(4)),
            None => self.check_count(vector, counts, Field::NextFreeVgpr, |needed| needed),
        }
        let left = counts.map(|count| count.saturating_sub(offset));
        self.check_count(accumulator, left, Field::NextFreeVgpr, |needed| offset + needed);
    }

    /// gfx8 and gfx9 keep VCC and their other special registers at the top of the allocation. Later waves get all.
    fn check_scalars(&mut self) {
        let (subject, target) = (self.subject, &self.subject.target);
        let declared = subject.field(Field::NextFreeSgpr);
        let is_packed = subject.function.launch.is_disassembled;
        if !target.has(Features::GFX8_9) || is_packed && declared >= target.scalar_registers().into() {
            return;
        }
        let specials = [(Bank::FlatScratch, Field::ReserveFlatScratch), (Bank::Vcc, Field::ReserveVcc)];
        let [has_scratch, has_vcc] = specials.map(|(_, field)| subject.field(field) != 0);
        let reserved = if is_packed { 0 } else { extra_scalars(has_vcc, has_scratch, target) };
        let [uses_scratch, uses_vcc] = specials.map(|(bank, _)| self.usage.highest(bank).is_some());
        let rounded = (declared + u32::from(reserved)).max(1).next_multiple_of(8);
        let total = target.fixed_scalar_allocation().map_or(rounded, u32::from);
        let granted = total.saturating_sub(extra_scalars(uses_vcc, uses_scratch, target).into());
        let highest = self.usage.highest(Bank::Scalar);
        let unreserved = specials
            .into_iter()
            .filter(|&(_, field)| !is_packed && field.exists_on(target) && subject.field(field) == 0);
        let unreserved = unreserved.filter_map(|(bank, field)| Some((self.usage.highest(bank)?, field))).next();
        match (highest, unreserved) {
            (Some((register, _)), Some(((special, line), field)))
                if (granted..declared).contains(&register.index.into()) =>
            {
                let special = Register { index: special.index & !1, ..special }.spanning(2);
                let message = format!("{special} is not reserved, so it lies among the registers up to {register}");
                self.findings.faults.push(with_field(REGISTERS.broken(line, message), self.descriptor, field, 1));
            }
            _ => self.check_count(highest, [declared, granted], Field::NextFreeSgpr, |needed| needed),
        }
    }

    fn check_group(&mut self) {
        let (subject, target) = (self.subject, &self.subject.target);
        let (bytes, most) = (subject.field(Field::GroupSegmentFixedSize), target.lds_bytes());
        if bytes > most {
            let message = format!("the kernel asks for {bytes} bytes of LDS, and {} has {most}", target.name());
            self.findings
                .faults
                .push(DESCRIPTOR.broken(self.descriptor.line_of(Field::GroupSegmentFixedSize), message));
        }
        let Some((_, listed)) = subject.listed(Key::MaxFlatWorkgroupSize) else { return };
        let (items, declared) = (subject.largest_group(), subject.field(Field::NextFreeVgpr));
        let most = u32::from(target.vector_registers_for_group(items));
        // The answer stops at the 256 that one kind of register has.
        if declared > most && most < 256 {
            let message =
                format!("a group of {items} work-items does not fit with more than {most} vector registers each");
            let note = DESCRIPTOR.broken(self.descriptor.line_of(Field::NextFreeVgpr), message);
            self.findings.notes.push(Violation { earlier: Some(listed), ..note });
        }
    }

    fn check_metadata(&mut self) {
        let subject = self.subject;
        let Some(metadata) = &subject.function.launch.metadata else { return };
        let sizes = [Field::GroupSegmentFixedSize, Field::PrivateSegmentFixedSize, Field::KernargSize]
            .map(|field| subject.field(field));
        let stated = [
            (Key::WavefrontSize, Field::WavefrontSize32, subject.target.wave_size(), true),
            (Key::GroupSegmentFixedSize, Field::GroupSegmentFixedSize, sizes[0], true),
            (Key::PrivateSegmentFixedSize, Field::PrivateSegmentFixedSize, sizes[1], true),
            // The runtime goes by the metadata's size, and a descriptor may leave its own out.
            (Key::KernargSegmentSize, Field::KernargSize, sizes[2], false),
        ];
        for (key, field, described, is_fault) in stated {
            let Some((listed, line)) = subject.listed(key).filter(|&(listed, _)| listed != described.into()) else {
                continue;
            };
            let message =
                format!("the metadata gives `.{}` as {listed}, and the descriptor as {described}", key.name());
            let violation =
                Violation { earlier: Some(self.descriptor.line_of(field)), ..METADATA.broken(line, message) };
            match is_fault {
                true => self.findings.faults.push(violation),
                false => self.findings.notes.extend((described > 0).then_some(violation)),
            }
        }
        let Some((size, size_line)) = subject.listed(Key::KernargSegmentSize) else { return };
        for argument in &metadata.arguments {
            let end = argument
                .number(Key::Offset)
                .zip(argument.number(Key::Size))
                .map(|(at, bytes)| at.saturating_add(bytes));
            if let Some(end) = end.filter(|&end| end > size) {
                let message = format!("an argument ends at byte {end}, outside the {size} bytes of its segment");
                let fault = METADATA.broken(argument.line_of(Key::Offset), message);
                self.findings.faults.push(Violation { earlier: Some(size_line), ..fault });
            }
        }
    }
}
