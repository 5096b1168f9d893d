//! The implicit inputs that the hardware or the caller provides: ids, and pointers to the dispatch.

use crate::convention::{implicit_argument, is_callable, lacks};
use crate::environment::{Environment, System};
use lanesmith_asm::Field;
use lanesmith_bits::{Pool, Role, Term, Word};
use lanesmith_ir::{Convention, Function, Problem};
use lanesmith_isa::{Features, Machine, Register, Target};
use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];
const GROUP_IDS: [Field; 3] = [Field::WorkgroupIdX, Field::WorkgroupIdY, Field::WorkgroupIdZ];
pub(crate) const STARTED_WRONGLY: &str =
    "this processor starts a kernel wrongly unless it asks for at least 16 user and system SGPRs";
pub(crate) const FLAT_SCRATCH_BASE: &str = "the flat scratch base";
const MAX_ITEMS: u32 = 1024;

/// The pointers that follow the scratch descriptor, each with its field and its names in attributes and in intrinsics.
const USER_POINTERS: [(Field, &str, &str); 5] = [
    (Field::DispatchPtr, "dispatch-ptr", "dispatch.ptr"),
    (Field::QueuePtr, "queue-ptr", "queue.ptr"),
    (Field::KernargSegmentPtr, "", "kernarg.segment.ptr"),
    (Field::DispatchId, "dispatch-id", "dispatch.id"),
    (Field::FlatScratchInit, "flat-scratch-init", FLAT_SCRATCH_BASE),
];

pub(crate) struct Dispatch<'p> {
    pool: &'p Pool,
    /// The ids and pointers, by the name of the intrinsic that gives each.
    values: BTreeMap<String, Term<'p>>,
    /// A condition that holds in every launch.
    pub facts: Term<'p>,
    /// The offset that a kernel must add to the base of its scratch descriptor.
    pub scratch_offset: Option<Term<'p>>,
    pub has_scratch_descriptor: bool,
    /// The registers that say where scratch memory lies.
    pub scratch_registers: Vec<Register>,
    /// The number of user SGPRs that the enabled pointers take.
    pub enabled_user_sgprs: u16,
    /// Whether the group's x, y and z are enabled.
    pub group_ids: [bool; 3],
    /// The number of user SGPRs in llc's comments, and the other number that was assumed.
    pub miscount: Option<(u32, u16)>,
    /// Whether the processor needs more initialised scalar registers than the kernel asks for.
    pub is_started_wrongly: bool,
    /// The registers that have been filled, with their contents.
    pub registers: Vec<(Register, Term<'p>)>,
    /// The address and size of each load of the IR, some of which may read hidden arguments.
    pub loads: Vec<(Term<'p>, u64)>,
    /// Whether a callee may read any hidden argument.
    pub passes_hidden: bool,
}

/// The most work-items that the function's attribute allows in a group.
pub fn most_items(function: &Function) -> u32 {
    let limits = function.attribute("amdgpu-flat-work-group-size");
    limits.and_then(|limits| limits.split_once(',')?.1.trim().parse().ok()).unwrap_or(MAX_ITEMS).clamp(1, MAX_ITEMS)
}

impl<'p> Dispatch<'p> {
    pub fn new(pool: &'p Pool) -> Self {
        Self {
            pool,
            values: BTreeMap::new(),
            facts: pool.truth(true),
            scratch_offset: None,
            has_scratch_descriptor: false,
            scratch_registers: Vec::new(),
            enabled_user_sgprs: 0,
            group_ids: [true; 3],
            loads: Vec::new(),
            passes_hidden: false,
            miscount: None,
            is_started_wrongly: false,
            registers: Vec::new(),
        }
    }

    pub fn value(&mut self, name: &str, width: u32) -> Term<'p> {
        *self.values.entry(name.into()).or_insert_with(|| self.pool.variable(name, width, Role::Input))
    }

    fn provide(&mut self, machine: &mut Machine<'p>, register: Register, content: Term<'p>) {
        machine.set(register, content);
        self.registers.retain(|(filled, _)| *filled != register);
        self.registers.push((register, content));
    }

    pub fn item_ids(&self) -> [Option<Term<'p>>; 3] {
        AXES.map(|axis| self.values.get(&format!("workitem.id.{axis}")).copied())
    }

    /// From gfx12 on, y and z share a register.
    fn group_id(&mut self, axis: &str, target: &Target) -> Term<'p> {
        let width = if axis != "x" && target.has(Features::GFX12) { 16 } else { 32 };
        self.value(&format!("workgroup.id.{axis}"), width).zext(32)
    }

    fn provide_shared_group_ids(&mut self, machine: &mut Machine<'p>, has_z: bool) {
        let [x, y, z] = AXES.map(|axis| self.group_id(axis, machine.target()));
        self.provide(machine, Register::GROUP_X, x);
        self.provide(machine, Register::GROUP_YZ, if has_z { z.low(16).concat(y.low(16)) } else { y });
    }

    fn item_id(&mut self, function: &Function, axis: usize) -> Term<'p> {
        let name = format!("workitem.id.{}", AXES[axis]);
        let size = function.required_group_size.map_or(most_items(function), |sizes| sizes[axis]);
        let id = *self.values.entry(name.clone()).or_insert_with(|| match size.next_power_of_two().ilog2() {
            0 => self.pool.constant(32, 0),
            width => self.pool.lane_variable(name, width, Role::Input).zext(32),
        });
        self.facts = self.facts & id.ult(id.of(size.into()));
        id
    }

    /// The first `count` ids, ten bits each.
    fn packed_item_ids(&mut self, function: &Function, count: usize) -> Term<'p> {
        (0..count).fold(self.pool.constant(32, 0), |all, axis| {
            all.with_field(10 * axis as u32, self.item_id(function, axis).low(10))
        })
    }

    /// Fills the registers as the hardware does when it starts a kernel.
    pub fn enter_kernel(
        &mut self,
        function: &Function,
        environment: &Environment,
        machine: &mut Machine<'p>,
    ) -> Result<(), Problem> {
        let target = *machine.target();
        let (described, system) = (environment.is_described(), environment.system(function));
        if target.has(Features::GFX90A) && function.parameters.iter().any(|parameter| parameter.attributes.inreg) {
            return Err(function.place.unsupported("preloaded kernel arguments"));
        }
        let enabled =
            |field: Field, otherwise: bool| if described { environment.field(field) == Some(1) } else { otherwise };
        let sets_up_scratch = matches!(system, System::Hsa | System::Mesa) && target.has_scratch_descriptor();
        self.has_scratch_descriptor = enabled(Field::PrivateSegmentBuffer, sets_up_scratch);
        let mut next = 4 * u16::from(self.has_scratch_descriptor);
        self.scratch_registers.extend((0..next).map(Register::scalar));
        for (field, attribute, name) in USER_POINTERS {
            let by_default = match field {
                Field::KernargSegmentPtr => !function.parameters.is_empty() || !lacks(function, "implicitarg-ptr"),
                Field::FlatScratchInit if !target.has_scratch_descriptor() => !target.has_architected_scratch(),
                _ => !lacks(function, attribute) && (field != Field::FlatScratchInit || sets_up_scratch),
            };
            if enabled(field, by_default) {
                let value = self.value(name, 64);
                (0..2).for_each(|word| {
                    self.provide(machine, Register::scalar(next + word), value.field(32 * u32::from(word), 32))
                });
                self.scratch_registers
                    .extend(Register::scalar(next).spanning(2).words().filter(|_| field == Field::FlatScratchInit));
                next += 2;
            }
        }
        next += u16::from(enabled(Field::PrivateSegmentSize, false));
        self.enabled_user_sgprs = next;
        let comments = environment.comments();
        self.group_ids = [0, 1, 2].map(|axis| match environment.field(GROUP_IDS[axis]).or(comments.group_ids[axis]) {
            Some(enabled) => enabled == 1,
            None => axis == 0 || !described && !lacks(function, &format!("workgroup-id-{}", AXES[axis])),
        });
        let in_sgprs = AXES.into_iter().zip(self.group_ids).filter(|&(_, is_on)| is_on && !target.has(Features::GFX12));
        let axes: Vec<_> = in_sgprs.map(|(axis, _)| axis).collect();
        let system_registers = axes.len() as u16 + u16::from(enabled(Field::WorkgroupInfo, false));
        if target.pads_user_registers() && (!described || environment.is_disassembled()) {
            next = next.max(16 - system_registers);
        }
        match (environment.field(Field::UserSgprCount), comments.user_sgprs) {
            (Some(count), _) => next = count.min(32) as u16,
            (_, Some(count)) if !described && count != u32::from(next) => self.miscount = Some((count, next)),
            _ => {}
        }
        self.is_started_wrongly = target.pads_user_registers() && next + system_registers < 16;
        for axis in axes {
            let id = self.group_id(axis, &target);
            self.provide(machine, Register::scalar(next), id);
            next += 1;
        }
        if target.has(Features::GFX12) {
            self.provide_shared_group_ids(machine, self.group_ids[2]);
        }
        next += u16::from(enabled(Field::WorkgroupInfo, false));
        if enabled(Field::PrivateSegmentWavefrontOffset, target.has_scratch_descriptor()) {
            self.scratch_registers.push(Register::scalar(next));
            self.scratch_offset = Some(machine.initial(Register::scalar(next)));
        }
        let is_wanted = |axis: usize| {
            !lacks(function, &format!("workitem-id-{}", AXES[axis]))
                && function.required_group_size.is_none_or(|sizes| sizes[axis] > 1)
        };
        let last_axis = match described {
            true => environment.field(Field::WorkitemId).unwrap_or(0).min(2) as usize,
            false => match comments.last_item_id {
                Some(last) => last.min(2) as usize,
                None => (1..3).rfind(|&axis| is_wanted(axis)).unwrap_or(0),
            },
        };
        if target.has(Features::GFX90A | Features::GFX11_UP) {
            let ids = self.packed_item_ids(function, last_axis + 1);
            self.provide(machine, Register::vector(0), ids);
        } else {
            for axis in 0..=last_axis {
                let id = self.item_id(function, axis);
                self.provide(machine, Register::vector(axis as u16), id);
            }
        }
        Ok(())
    }

    /// The result of an intrinsic that reads the dispatch. A callable function gets its registers now.
    pub fn intrinsic(&mut self, name: &str, function: &Function, machine: &mut Machine<'p>) -> Option<Term<'p>> {
        let callable = function.convention == Convention::Ordinary;
        if !callable && function.convention != Convention::Kernel {
            return None;
        }
        if let Some(axis) =
            name.strip_prefix("workitem.id.").and_then(|axis| AXES.iter().position(|known| *known == axis))
        {
            if is_callable(function) && !self.values.keys().any(|known| known.starts_with("workitem")) {
                let upper = self.pool.lane_variable("the upper bits of v31", 2, Role::UndefinedContents);
                let ids = self.packed_item_ids(function, 3).with_field(30, upper);
                self.provide(machine, Register::vector(31), ids);
            }
            return Some(self.item_id(function, axis));
        }
        let width = match name {
            "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" if machine.target().has(Features::GFX12) => {
                if callable {
                    self.provide_shared_group_ids(machine, true);
                }
                return Some(self.group_id(&name[name.len() - 1..], machine.target()));
            }
            "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" => 32,
            "dispatch.ptr" | "queue.ptr" | "implicitarg.ptr" | "dispatch.id" => 64,
            "kernarg.segment.ptr" if !callable => 64,
            _ => return None,
        };
        let value = self.value(name, width);
        if callable {
            let first = implicit_argument(function, &name.replace('.', "-"))?;
            (0..width / 32).for_each(|word| {
                self.provide(machine, Register::scalar(first + word as u16), value.field(32 * word, 32))
            });
        }
        if name.ends_with(".ptr") {
            self.facts = self.facts & value.low(2).is_zero();
        }
        Some(value)
    }

    /// The bytes of the argument segment that the IR loads. `None` if the offset of some load is not a constant.
    pub fn loaded_arguments(&self) -> Option<Vec<Range<u64>>> {
        (!self.passes_hidden).then_some(())?;
        let Some(&segment) = self.values.get("kernarg.segment.ptr") else { return Some(Vec::new()) };
        let bytes = |&(address, size): &(Term<'p>, u64)| {
            let variables = Term::variables(&[address]);
            if !variables.contains(&segment) {
                return Some(0..0);
            }
            // Evaluating at two bases gives the offset whether or not the pool has folded it.
            let offset = |base: u64| (Term::evaluate(&[address], |_| base.into())[0].bits() as u64).wrapping_sub(base);
            let start = offset(1 << 32);
            (variables.len() == 1 && start == offset(0x1234_5678_9ab0)).then_some(start..start.saturating_add(size))
        };
        self.loads.iter().map(bytes).collect()
    }

    pub fn define(&mut self, name: &str, value: Term<'p>) {
        self.values.insert(name.into(), value);
    }

    /// Ties the lane to the work-item: a wave holds consecutive items, counted along x first.
    pub fn wave_facts(&mut self, function: &Function, machine: &Machine<'p>) -> Term<'p> {
        let (pool, wave_size) = (self.pool, machine.target().wave_size());
        if function.convention != Convention::Kernel {
            return pool.truth(true);
        }
        let ids = [0, 1, 2].map(|axis| self.item_id(function, axis));
        let sizes = [0, 1, 2].map(|axis| match function.required_group_size {
            Some(sizes) => pool.constant(32, sizes[axis].into()),
            None => {
                let last = pool.variable(format!("the last workitem.id.{}", AXES[axis]), 10, Role::UndefinedContents);
                last.zext(32) + pool.constant(32, 1)
            }
        });
        let items = sizes[0] * sizes[1] * sizes[2];
        let inside =
            ids.iter().zip(sizes).fold(!items.of(MAX_ITEMS.into()).ult(items), |all, (id, size)| all & id.ult(size));
        let wave = pool.variable("the wave's number in its group", 5, Role::UndefinedContents);
        let place = wave.concat(machine.wave.lane.low(wave_size.ilog2())).zext(32);
        inside & place.equals(ids[0] + sizes[0] * (ids[1] + sizes[1] * ids[2]))
    }
}
