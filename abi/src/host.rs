//! Evaluates the loads, stores and target intrinsics of the IR, whose meaning depends on the machine.

use crate::dispatch::Dispatch;
use crate::effects::Effects;
use crate::intrinsic;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Access, Element, Expandable, Function, Host, HostError, Place};
use lanesmith_isa::{Form, Machine, op};

pub(crate) struct MachineHost<'m, 'p> {
    pub function: &'m Function,
    pub machine: &'m mut Machine<'p>,
    /// `None` where only registers are followed.
    pub world: Option<(&'m mut dyn Effects<'p>, &'m mut Dispatch<'p>)>,
}

impl<'p> MachineHost<'_, 'p> {
    fn kept(&mut self, form: &Form, operands: &[Term<'p>], width: u32) -> Option<Term<'p>> {
        self.world.as_mut()?.0.instruction(form, operands, width)
    }
}

impl<'p> Host<'p> for MachineHost<'_, 'p> {
    fn load(&mut self, access: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, HostError> {
        let (effects, dispatch) = self.world.as_mut().ok_or(HostError::Load)?;
        dispatch.loads.push((access.address, access.size));
        effects.load(self.function, access).map_err(|cause| HostError::Memory(cause.into()))
    }

    fn store(&mut self, access: Access<'p, '_>, bytes: Vec<Element<Term<'p>>>) -> Result<(), HostError> {
        self.world
            .as_mut()
            .ok_or(HostError::Store)?
            .0
            .store(self.function, access, bytes)
            .map_err(|cause| HostError::Memory(cause.into()))
    }

    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, HostError> {
        let value = match (name.split('.').next(), arguments) {
            (Some("readfirstlane"), &[value]) => {
                let form = op::v_readfirstlane_b32.form(self.machine.target());
                self.kept(&form, arguments, width).or_else(|| Some(self.machine.wave.in_first_lane(value)))
            }
            (Some("wavefrontsize"), []) => {
                Some(self.machine.scc.constant(32, self.machine.target().wave_size().into()))
            }
            (_, []) => {
                self.world.as_mut().and_then(|(_, dispatch)| dispatch.intrinsic(name, self.function, self.machine))
            }
            _ => intrinsic::instruction_of(self.machine, name, arguments, width)
                .and_then(|(form, operands)| self.kept(&form, &operands, width))
                .or_else(|| intrinsic::as_instruction(self.machine, name, arguments, width)),
        };
        value.filter(|value| value.width() == width).ok_or_else(|| HostError::Intrinsic(name.into()))
    }

    fn preferred_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Option<Term<'p>> {
        let name = format!("{name}.f{}", arguments.first()?.width());
        let (form, operands) = intrinsic::instruction_of(self.machine, &name, arguments, width)?;
        self.kept(&form, &operands, width)
    }

    fn expansion(&mut self, operation: Expandable, operands: &[Term<'p>]) -> Option<Term<'p>> {
        self.world.as_mut()?.0.expansion(operation, operands)
    }

    fn bounded(&mut self, value: Term<'p>, bits: u32, is_signed: bool) -> Term<'p> {
        self.world.as_mut().map_or(value, |(effects, _)| effects.bounded(value, bits, is_signed))
    }

    fn computed(&mut self, place: Place, value: &[Element<Term<'p>>]) {
        self.world.iter_mut().for_each(|(effects, _)| effects.computed(place, value));
    }

    fn target_poison(&mut self, name: &str, poison: Term<'p>) -> Term<'p> {
        if name.starts_with("readfirstlane") { self.machine.wave.in_first_lane(poison) } else { poison }
    }
}
