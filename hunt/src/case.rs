//! A function as lines of text with typed results: enough to vary and reduce whatever the reader accepts.

use lanesmith_ir::{Attributes, Convention, Definition, Extension, Module, Type};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// A parameter, whose text is its attributes, or an instruction. One without a result has no name.
#[derive(Clone)]
pub struct Value {
    pub name: String,
    pub ty: Type,
    pub text: String,
}

#[derive(Clone, Default)]
pub struct Case {
    /// The calling convention and the attributes of the result, each followed by a space.
    pub prefix: String,
    pub parameters: Vec<Value>,
    pub lines: Vec<Value>,
    /// Its text is the operand.
    pub result: Option<Value>,
    pub attributes: String,
}

pub const FLAGS: [&str; 14] = [
    "nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc",
    "fast",
];

/// Where the names, keywords and numbers of a line are.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut is_quoted) = (Vec::new(), None, false);
    for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
        is_quoted = (is_quoted ^ (character == '"')) && at < text.len();
        match (is_quoted || !" \t,()<>[]{}*=".contains(character), start) {
            (true, None) => start = Some(at),
            (false, Some(first)) => {
                words.push(first..at);
                start = None;
            }
            _ => {}
        }
    }
    words
}

fn with_words(text: &str, mut replace: impl FnMut(&str) -> Option<String>) -> String {
    let mut result = text.to_owned();
    for word in words(text).into_iter().rev() {
        replace(&text[word.clone()]).inspect(|new| result.replace_range(word, new));
    }
    result
}

fn marks(attributes: &Attributes) -> String {
    let extension = match attributes.extension {
        Extension::None => "",
        Extension::Zero => "zeroext ",
        Extension::Sign => "signext ",
    };
    format!("{extension}{}", if attributes.inreg { "inreg " } else { "" })
}

impl Value {
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        words(&self.text).into_iter().map(|word| &self.text[word]).filter(|word| word.starts_with('%'))
    }

    /// The instruction's keyword, or the intrinsic without `llvm.` and its types.
    pub fn operation(&self) -> String {
        let Some((_, call)) = self.text.split_once("@llvm.") else {
            return self.text.split(' ').next().unwrap_or_default().into();
        };
        let is_type = |part: &str| {
            part.starts_with(['i', 'f', 'v', 'p', 'b'])
                && part.trim_start_matches("bf")[1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let parts: Vec<_> = call.split('(').next().unwrap_or(call).split('.').collect();
        let kept = parts
            .iter()
            .rposition(|part| part.len() < 3 && !part.ends_with(char::is_numeric) || !is_type(part))
            .map_or(0, |last| last + 1);
        parts[..kept].join(".")
    }

    /// Its integer operands, each with its width.
    pub fn constants(&self) -> Vec<(Range<usize>, u32, i128)> {
        let (all, mut width, mut constants) = (words(&self.text), None, Vec::new());
        let word = |index: usize| all.get(index).map_or("", |range| &self.text[range.clone()]);
        for (index, range) in all.iter().enumerate().filter(|_| !word(0).ends_with("value")) {
            width = word(index).strip_prefix('i').and_then(|digits| digits.parse().ok()).or(width);
            let is_operand = word(index + 1) != "x" && !["align", "addrspace"].contains(&word(index.wrapping_sub(1)));
            let value = word(index).parse().ok().filter(|_| is_operand);
            constants.extend(width.zip(value).map(|(width, value)| (range.clone(), width, value)));
        }
        constants
    }

    pub fn without_flags(&self) -> String {
        self.text.split(' ').filter(|word| !FLAGS.contains(word)).collect::<Vec<_>>().join(" ")
    }

    /// An llc older than 19 needs one for each intrinsic.
    fn declaration(&self) -> Option<String> {
        let (name, arguments) = self.text[self.text.find("@llvm.")?..].split_once('(')?;
        let (mut types, mut depth, mut start) = (Vec::new(), 0, 0);
        for (at, character) in arguments.char_indices() {
            depth += i32::from("(<{[".contains(character)) - i32::from(")>}]".contains(character));
            if character == ',' && depth == 0 || depth == -1 {
                let argument = arguments[start..at].trim();
                let closing = if argument.starts_with('<') {
                    '>'
                } else if argument.starts_with("ptr addrspace") {
                    ')'
                } else {
                    ' '
                };
                types.extend(argument.find(closing).map(|end| argument[..=end].trim()));
                start = at + 1;
            }
            if depth < 0 {
                break;
            }
        }
        Some(format!("declare {} {name}({})\n", self.ty, types.join(", ")))
    }
}

impl Case {
    /// `None` if the function does not survive being cut out of its file.
    pub fn read(text: &str, definition: &Definition) -> Option<Self> {
        let function = definition.function.as_ref().ok()?;
        let types: HashMap<_, _> = function.values().into_iter().map(|value| (value.name, value.ty)).collect();
        let convention = match function.convention {
            Convention::Ordinary => "",
            Convention::Graphics => "amdgpu_gfx ",
            Convention::Kernel => "amdgpu_kernel ",
            // The registers of a pixel shader depend on which arguments llc findings to be unused.
            Convention::PixelShader | Convention::Shader => "amdgpu_cs ",
        };
        let is_kept = |key: &str| key.contains('-') && !key.starts_with("target-") && !key.contains('"');
        let attributes = function.attributes.iter().filter(|(key, value)| is_kept(key) && !value.contains('"'));
        let parameter = |own: &lanesmith_ir::Parameter| Value {
            name: format!("%{}", own.name),
            ty: own.ty.clone(),
            text: marks(&own.attributes),
        };
        let mut case = Self {
            prefix: format!("{convention}{}", marks(&function.result_attributes)),
            parameters: function.parameters.iter().map(parameter).collect(),
            attributes: attributes.map(|(key, value)| format!("\"{key}\"=\"{value}\" ")).collect(),
            ..Self::default()
        };
        for line in text[definition.span.clone()].lines().skip(1) {
            let code = line.split(';').next()?.split(", !").next()?.trim();
            let code = with_words(code, |word| match word.strip_prefix("%\"") {
                Some(quoted) => Some(format!("%{}", quoted.trim_end_matches('"'))).filter(|_| !quoted.contains(' ')),
                None => (word.starts_with('#') || word == "tail").then(String::new),
            });
            let (name, text) = code.split_once(" = ").filter(|_| code.starts_with('%')).unwrap_or(("", &code));
            let text = text.trim().to_owned();
            if let Some(operand) = text.strip_prefix(&format!("ret {} ", function.result)) {
                case.result = Some(Value { name: String::new(), ty: function.result.clone(), text: operand.into() });
            } else if !name.is_empty() {
                case.lines.push(Value { name: name.into(), ty: (*types.get(&name[1..])?).clone(), text });
            } else if text.starts_with("store ") {
                case.lines.push(Value { name: String::new(), ty: Type::Void, text });
            }
        }
        let has_effect = case.result.is_some() || case.lines.iter().any(|line| line.name.is_empty());
        Some(case.tidied()).filter(|case| has_effect && case.is_valid())
    }

    pub fn is_valid(&self) -> bool {
        Module::read(&self.definition("f"))
            .is_ok_and(|module| module.definitions.iter().all(|own| own.function.is_ok()))
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.parameters.iter().chain(&self.lines).filter(|value| !value.name.is_empty())
    }

    /// In the lines from `first` on, and in the result.
    pub fn replace_uses(&mut self, first: usize, old: &str, new: &str) {
        for value in self.lines[first..].iter_mut().chain(&mut self.result) {
            value.text = with_words(&value.text, |word| (word == old).then(|| new.into()));
        }
    }

    /// Without what is unused, and with the names in order.
    pub fn tidied(mut self) -> Self {
        let mut used: HashSet<String> = self.result.iter().flat_map(Value::operands).map(str::to_owned).collect();
        for line in self.lines.iter().rev() {
            if line.name.is_empty() || used.contains(&line.name) {
                used.extend(line.operands().map(str::to_owned));
            }
        }
        let mut names = HashMap::new();
        for (values, letter) in [(&mut self.parameters, 'x'), (&mut self.lines, 't')] {
            values.retain(|value| value.name.is_empty() || used.contains(&value.name));
            for (number, value) in values.iter_mut().filter(|value| !value.name.is_empty()).enumerate() {
                let old = std::mem::replace(&mut value.name, format!("%{letter}{number}"));
                names.insert(old, value.name.clone());
            }
        }
        for value in self.lines.iter_mut().chain(&mut self.result) {
            value.text = with_words(&value.text, |word| names.get(word).cloned());
        }
        self
    }

    fn definition(&self, name: &str) -> String {
        let parameters: Vec<_> =
            self.parameters.iter().map(|own| format!("{} {}{}", own.ty, own.text, own.name)).collect();
        let ty = self.result.as_ref().map_or(&Type::Void, |result| &result.ty);
        let mut text = format!("define {}{ty} @{name}({}) {}{{\n", self.prefix, parameters.join(", "), self.attributes);
        for Value { name, text: line, .. } in &self.lines {
            text += &format!("  {name}{}{line}\n", if name.is_empty() { "" } else { " = " });
        }
        text + &format!(
            "  ret {ty}{}\n}}\n",
            self.result.as_ref().map_or(String::new(), |result| format!(" {}", result.text))
        )
    }

    /// A file of these functions with these names.
    pub fn module<'c>(cases: impl IntoIterator<Item = (String, &'c Case)>) -> String {
        let (mut text, mut declarations) = (String::new(), BTreeSet::new());
        for (name, case) in cases {
            text += &case.definition(&name);
            declarations.extend(case.lines.iter().filter_map(Value::declaration));
        }
        text + &declarations.into_iter().collect::<String>()
    }

    pub fn alone(&self) -> String {
        Self::module([("f".into(), self)])
    }

    /// Shaders need another triple than the rest, and so a run of llc of their own.
    pub fn is_graphics(&self) -> bool {
        self.prefix.starts_with("amdgpu_") && !self.prefix.starts_with("amdgpu_kernel")
    }
}
