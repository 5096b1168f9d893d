//! Decides the `CondString` of a predicate on each modelled processor and float mode.

use super::syntax::{self, Expression};
use super::value::Evaluated;
use crate::records::{Record, Records};
use lanesmith_isa::{Features, Mode, OpcodeId, Target, op};
use rustc_hash::{FxHashMap, FxHashSet};

const GENERATIONS: [(&str, Features); 7] = [
    ("SOUTHERN_ISLANDS", Features::empty()),
    ("SEA_ISLANDS", Features::empty()),
    ("VOLCANIC_ISLANDS", Features::GFX8),
    ("GFX9", Features::GFX9),
    ("GFX10", Features::GFX10),
    ("GFX11", Features::GFX11),
    ("GFX12", Features::GFX12),
];

/// The accessors that are not one feature of the dump, or that a dump without processors needs, each with the features
/// of which a target must have one.
#[rustfmt::skip]
const ACCESSORS: [(&str, Features); 13] = [
    ("has16BitInsts hasIntClamp", Features::ANY),
    ("hasGFX9Insts hasAddNoCarry hasMed3_16 hasMin3Max3_16 supportsMinMaxDenormModes hasVOP3PInsts", Features::GFX9_UP),
    ("hasTrue16BitInsts", Features::GFX11_UP), ("hasSDWA", Features::GFX8_TO_10), ("hasGFX1250Insts", Features::empty()),
    ("hasGFX90AInsts", Features::GFX90A), ("hasGFX940Insts", Features::GFX940), ("hasGFX950Insts", Features::GFX950),
    ("hasGFX10_3Insts", Features::GFX10_3.union(Features::GFX11_UP)), ("hasIEEEMinimumMaximumInsts", Features::GFX12),
    ("hasMADIntraFwdBug", Features::TRANSCENDENTAL_HAZARD), ("hasSALUFloatInsts", Features::SCALAR_FLOAT),
    ("hasDLInsts", Features::DEEP_LEARNING),
];

/// The same, with an opcode that exists exactly where the accessor holds.
#[rustfmt::skip]
const EXTENSIONS: [(&str, OpcodeId); 7] = [
    ("hasMadMixInsts", op::v_mad_mix_f32), ("hasFmaMixInsts", op::v_fma_mix_f32), ("hasMadMacF32Insts", op::v_mad_f32),
    ("hasDot1Insts", op::v_dot4_i32_i8), ("hasDot2Insts", op::v_dot2_u32_u16), ("hasDot7Insts", op::v_dot4_u32_u8),
    ("hasDot8Insts", op::v_dot4_i32_iu8),
];

/// The subtarget features that a dump gives to each processor.
#[derive(Default)]
pub struct Subtargets<'r> {
    /// The `FieldName` of each feature that is a `bool`.
    fields: FxHashSet<&'r str>,
    by_processor: FxHashMap<&'r str, FxHashSet<&'r str>>,
    /// The field of each such feature, by the name of its record.
    by_record: FxHashMap<&'r str, &'r str>,
}

impl<'r> Subtargets<'r> {
    pub fn of(records: &'r Records) -> Self {
        let field =
            |feature: &'r Record| (feature.get("Value").text() == "true").then(|| feature.get("FieldName").text());
        let features = |processor: &'r Record| {
            let (mut pending, mut seen) =
                (Vec::from_iter(records.all_in(processor.get("Features"))), FxHashMap::default());
            while let Some(feature) = pending.pop() {
                if seen.insert(&feature.name, feature).is_none() {
                    pending.extend(records.all_in(feature.get("Implies")));
                }
            }
            (processor.get("Name").text(), seen.into_values().filter_map(field).collect())
        };
        Self {
            fields: records.instances("SubtargetFeature").filter_map(field).collect(),
            by_record: records.instances("SubtargetFeature").filter_map(|it| Some((&*it.name, field(it)?))).collect(),
            by_processor: records.instances("Processor").map(features).collect(),
        }
    }

    /// Whether the condition may hold on each target: on any processor with its features, and on gfx12, where a
    /// function's attributes do not change the hardware, with any attributes.
    pub fn admitted(&self, condition: &str, targets: &[Target]) -> Evaluated<Vec<bool>> {
        if condition.trim().is_empty() {
            return Ok(vec![true; targets.len()]);
        }
        let expression = syntax::expression(condition)?;
        let processors: Vec<_> = Target::names().filter_map(|name| Target::new(name, "").ok()).collect();
        let admits = |target: &Target| {
            let chosen = Features::WAVE64 | Features::TRUE16;
            let alike = processors.iter().filter(|other| other.features() - chosen == target.features() - chosen);
            let alike =
                alike.map(Target::name).filter(|name| *name == target.name() || self.by_processor.contains_key(name));
            let mut other = *target;
            other.mode = if target.has(Features::GFX12) {
                Mode { ieee: true, dx10_clamp: false, ..target.mode }
            } else {
                target.mode
            };
            let mut cases = alike.flat_map(|name| [(name, *target), (name, other)]);
            cases.try_fold(false, |holds, (name, target)| Ok(holds || self.evaluate(&expression, name, &target)? != 0))
        };
        targets.iter().map(admits).collect()
    }

    fn accessor(&self, name: &str, processor: &str, target: &Target) -> Option<bool> {
        let stem = name.strip_prefix("has").unwrap_or(name);
        let field = [format!("Has{stem}"), stem.into()].into_iter().find(|field| self.fields.contains(field.as_str()));
        let in_dump =
            field.zip(self.by_processor.get(processor)).map(|(field, features)| features.contains(field.as_str()));
        let stated = ACCESSORS
            .iter()
            .find(|(names, _)| names.split(' ').any(|known| known == name))
            .map(|(_, any)| target.has(*any));
        let extension =
            EXTENSIONS.iter().find(|(known, _)| *known == name).map(|(_, id)| id.opcode().exists_on(target));
        match name {
            "isWave32" => Some(target.wave_size() == 32),
            "isWave64" => Some(target.wave_size() == 64),
            "useRealTrue16Insts" => Some(target.has(Features::TRUE16)),
            _ => in_dump.filter(|_| name.starts_with("has")).or(stated).or(extension),
        }
    }

    /// A feature that no processor has is one that the user turns on, so the dump does not tell.
    fn feature(&self, record: &str, processor: &str, target: &Target) -> Option<bool> {
        let chosen = [
            ("FeatureWavefrontSize32", "isWave32"),
            ("FeatureWavefrontSize64", "isWave64"),
            ("FeatureRealTrue16Insts", "useRealTrue16Insts"),
        ];
        if let Some((_, accessor)) = chosen.iter().find(|(known, _)| *known == record) {
            return self.accessor(accessor, processor, target);
        }
        let is_of_hardware = |field: &&&str| self.by_processor.values().any(|features| features.contains(*field));
        let field = self.by_record.get(record).filter(is_of_hardware)?;
        let in_dump = self.by_processor.get(processor).map(|features| features.contains(field));
        in_dump.or_else(|| self.accessor(&format!("has{}", field.trim_start_matches("Has")), processor, target))
    }

    fn evaluate(&self, expression: &Expression, processor: &str, target: &Target) -> Evaluated<i64> {
        let evaluate = |inner| stacker::maybe_grow(64 << 10, 1 << 20, || self.evaluate(inner, processor, target));
        let (mode, unknown) = (target.mode, |name: &str| format!("`{name}`"));
        Ok(match expression {
            Expression::Name(name, _) if name == "true" || name == "false" => (name == "true").into(),
            Expression::Name(name, _) => {
                GENERATIONS.iter().position(|(known, _)| known == name).ok_or_else(|| unknown(name))? as i64
            }
            Expression::Number(text) => text.parse().map_err(|_| unknown(text))?,
            Expression::Member(_, field) => match field.as_str() {
                "IEEE" => mode.ieee.into(),
                "DX10Clamp" => mode.dx10_clamp.into(),
                "FP32Denormals" => mode.flush_f32.into(),
                "FP64FP16Denormals" => mode.flush_f16_f64.into(),
                _ => return Err(unknown(field)),
            },
            Expression::Call(callee, arguments) => match (&**callee, arguments.as_slice()) {
                (Expression::Name(name, _), []) if name == "getPreserveSign" || name == "getIEEE" => {
                    (name != "getIEEE").into()
                }
                (Expression::Member(_, name), [Expression::Name(record, _)]) if name == "hasFeature" => {
                    self.feature(record, processor, target).ok_or_else(|| unknown(record))?.into()
                }
                (Expression::Member(_, name), []) => match name.as_str() {
                    "getGeneration" => {
                        GENERATIONS.iter().position(|(_, generation)| target.has(*generation)).unwrap_or(0) as i64
                    }
                    "getWavefrontSize" => target.wave_size().into(),
                    _ => self.accessor(name, processor, target).ok_or_else(|| unknown(name))?.into(),
                },
                (Expression::Name(name, _) | Expression::Member(_, name), _) => return Err(unknown(name)),
                _ => return Err("a call through a value".into()),
            },
            Expression::Unary(operator, inner) if operator == "!" => (evaluate(inner)? == 0).into(),
            Expression::Binary(operator, sides) => {
                let (a, b) = (evaluate(&sides[0])?, evaluate(&sides[1])?);
                let answers = [
                    ("&&", a != 0 && b != 0),
                    ("||", a != 0 || b != 0),
                    ("==", a == b),
                    ("!=", a != b),
                    ("<", a < b),
                    ("<=", a <= b),
                    (">", a > b),
                    (">=", a >= b),
                ];
                answers.iter().find(|(known, _)| known == operator).ok_or_else(|| unknown(operator))?.1.into()
            }
            _ => return Err("its form".into()),
        })
    }
}
