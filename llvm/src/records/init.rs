//! The value of a field, which TableGen calls an init.

use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Json")]
pub enum Init {
    /// TableGen's `?`.
    #[default]
    Unset,
    Integer(i64),
    Text(String),
    Def(String),
    List(Vec<Init>),
    Dag(Box<DagInit>),
    /// An expression that TableGen left unresolved, as it prints it.
    Unresolved(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DagInit {
    pub operator: String,
    /// The `$name` after the operator.
    pub name: Option<String>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub value: Init,
    pub name: Option<String>,
}

impl From<Json> for Init {
    fn from(json: Json) -> Self {
        Self::of(&json)
    }
}

impl Init {
    fn of(json: &Json) -> Self {
        let text = |json: &Json| json.as_str().map(str::to_owned);
        let argument = |pair: &Json| Argument { value: Self::of(&pair[0]), name: text(&pair[1]) };
        let known = match json {
            Json::Null => Some(Self::Unset),
            Json::Number(number) => number.as_i64().map(Self::Integer),
            Json::String(text) => Some(Self::Text(text.clone())),
            Json::Array(items) => Some(Self::List(items.iter().map(Self::of).collect())),
            _ if json["kind"] == "def" => text(&json["def"]).map(Self::Def),
            _ => text(&json["operator"]["def"]).zip(json["args"].as_array()).map(|(operator, arguments)| {
                let arguments = arguments.iter().map(argument).collect();
                Self::Dag(Box::new(DagInit { operator, name: text(&json["name"]), arguments }))
            }),
        };
        known.unwrap_or_else(|| Self::Unresolved(text(&json["printable"]).unwrap_or_else(|| json.to_string())))
    }

    /// An `int`, or `bits`, which are listed from the lowest.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Integer(value) => Some(*value),
            Self::List(bits) => bits.iter().rev().try_fold(0, |high: i64, bit| Some(high << 1 | bit.integer()?)),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn def(&self) -> Option<&str> {
        if let Self::Def(name) = self { Some(name) } else { None }
    }

    pub fn dag(&self) -> Option<&DagInit> {
        if let Self::Dag(dag) = self { Some(dag) } else { None }
    }

    pub fn items(&self) -> &[Init] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn arguments(&self) -> &[Argument] {
        self.dag().map_or(&[], |dag| &dag.arguments)
    }

    /// The names of all the records in the value, with repeats.
    pub fn defs(&self) -> Vec<&str> {
        match self {
            Self::Def(name) => vec![name],
            Self::List(items) => items.iter().flat_map(Self::defs).collect(),
            Self::Dag(dag) => {
                let below = dag.arguments.iter().flat_map(|argument| argument.value.defs());
                [dag.operator.as_str()].into_iter().chain(below).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Argument {
    pub fn unnamed(value: Init) -> Self {
        Self { value, name: None }
    }
}
