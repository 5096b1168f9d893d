//! Reads a dump as a stream and keeps few of its fields, since that of the whole target has half a gigabyte.

use super::{Init, Record, Records};
use lanesmith_files::FileError;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use std::fmt;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// The value of `!tablegen_json_version` in every release so far.
const VERSION: i64 = 1;

#[rustfmt::skip]
pub(super) const FIELDS: [&str; 52] = [
    "!superclasses", "!locs",
    // Patterns and instructions.
    "PatternToMatch", "ResultInstrs", "Pattern", "Predicates", "InOperandList", "OutOperandList", "Namespace", "Uses",
    "mayLoad", "mayStore", "DefaultOps", "hasSideEffects", "isConvergent", "VOPC", "IsMAI", "IsWMMA", "IsSWMMAC", "VINTERP",
    "VINTRP",
    // Fragments and their C++.
    "Fragments", "Operands", "PredicateCode", "ImmediateCode", "IsAPInt", "IsAPFloat", "OperandTransform",
    "XFormFunction", "SelectFunc", "CondString",
    // Nodes and types.
    "Opcode", "Properties", "TypeProfile", "NumResults", "Constraints", "OperandNum", "OtherOperandNum", "OtherOpNum",
    "BigOperandNum", "VT", "RetTypes", "ParamTypes", "RegClass", "RegTypes", "Size", "Offset",
    // Processors.
    "Name", "Features", "Implies", "FieldName", "Value",
];

#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0} is cut short: it ends inside its records. Run `llvm-tblgen --dump-json` again, to its end")]
    CutShort(String),
    #[error("{file}:{line}:{column}: this is not what `llvm-tblgen --dump-json` prints: {cause}")]
    Malformed { file: String, line: usize, column: usize, cause: String },
    #[error("{0} is not what `llvm-tblgen --dump-json` prints: it has no `!tablegen_json_version`")]
    NoVersion(String),
    #[error("{file} has TableGen's JSON version {found}, and this lanesmith knows only version {VERSION}")]
    UnknownVersion { file: String, found: String },
    #[error("{file} holds the records of {found}, and not those of AMDGPU; dump lib/Target/AMDGPU/AMDGPU.td")]
    OtherTarget { file: String, found: String },
}

/// A key of a record, if it is one of `FIELDS`.
struct Field(Option<&'static str>);

struct FieldVisitor;

impl Visitor<'_> for FieldVisitor {
    type Value = Field;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("the name of a field")
    }

    fn visit_str<E>(self, name: &str) -> Result<Field, E> {
        Ok(Field(FIELDS.iter().copied().find(|known| *known == name)))
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(FieldVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a record")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Record, M::Error> {
        let mut record = Record::default();
        while let Some(Field(field)) = map.next_key()? {
            match field {
                Some("!superclasses") => record.classes = map.next_value()?,
                Some("!locs") => record.places = map.next_value()?,
                Some(name) => record.fields.push((name, map.next_value::<Init>()?)),
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(record)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(RecordVisitor)
    }
}

/// The version is kept outside the result, since a dump of another version may not be readable to its end.
struct DumpVisitor<'v>(&'v mut Option<serde_json::Value>);

impl<'de> Visitor<'de> for DumpVisitor<'_> {
    type Value = Records;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object of records")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Records, M::Error> {
        let mut records = Records::default();
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "!tablegen_json_version" => *self.0 = Some(map.next_value()?),
                _ if name.starts_with('!') => _ = map.next_value::<IgnoredAny>()?,
                _ => _ = records.by_name.insert(name.clone(), Record { name, ..map.next_value()? }),
            }
        }
        Ok(records)
    }
}

impl Records {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, RecordsError> {
        if path == Path::new("-") {
            return Self::of_stream(io::stdin().lock(), "<stdin>".into());
        }
        lanesmith_files::protect(path)?;
        let file = path.display().to_string();
        Self::of_stream(std::fs::File::open(path).map_err(|cause| FileError::Read { file: file.clone(), cause })?, file)
    }

    pub(crate) fn of_stream(bytes: impl Read, file: String) -> Result<Self, RecordsError> {
        let text = encoding_rs_io::DecodeReaderBytes::new(bytes);
        let (mut input, mut version) = (serde_json::Deserializer::from_reader(BufReader::new(text)), None);
        let records = input.deserialize_map(DumpVisitor(&mut version)).and_then(|all| input.end().map(|()| all));
        if let Some(found) = version.as_ref().filter(|found| **found != VERSION) {
            return Err(RecordsError::UnknownVersion { file, found: format!("{:.40}", found.to_string()) });
        }
        let records = match records {
            Err(error) if error.is_eof() => return Err(RecordsError::CutShort(file)),
            Err(error) if error.is_io() => return Err(FileError::Read { file, cause: error.into() }.into()),
            Err(error) => {
                let (line, column, cause) = (error.line(), error.column(), error.to_string());
                let cause = format!("{:.200}", cause.split(" at line ").next().unwrap_or_default());
                return Err(RecordsError::Malformed { file, line, column, cause });
            }
            Ok(_) if version.is_none() => return Err(RecordsError::NoVersion(file)),
            Ok(records) => records,
        };
        let namespaces = || records.instances("Instruction").map(|record| record.get("Namespace").text());
        if namespaces().any(|namespace| namespace == "AMDGPU") {
            return Ok(records);
        }
        let other = namespaces().filter(|namespace| !["", "TargetOpcode"].contains(namespace)).min();
        Err(RecordsError::OtherTarget { file, found: other.unwrap_or("no target").into() })
    }
}
