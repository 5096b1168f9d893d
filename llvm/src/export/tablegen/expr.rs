//! A TableGen dag, and its layout in LLVM's 80 columns.

use itertools::Itertools;

pub const COLUMNS: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Word(String),
    /// `class:$name`. The class may be empty.
    Named(String, String),
    /// A number with the name of the instruction's operand that it fills.
    Field(String, String),
    Node(String, Vec<Expr>),
}

impl Expr {
    pub fn word(text: impl ToString) -> Self {
        Self::Word(text.to_string())
    }

    pub fn node(operator: impl ToString, operands: impl IntoIterator<Item = Self>) -> Self {
        Self::Node(operator.to_string(), operands.into_iter().collect())
    }

    pub fn cast(self, ty: impl ToString) -> Self {
        Self::node(ty, [self])
    }

    /// The dag and all below it.
    pub fn parts(&self) -> Vec<&Self> {
        let below = if let Self::Node(_, operands) = self { operands.as_slice() } else { &[] };
        [self].into_iter().chain(below.iter().flat_map(Self::parts)).collect()
    }

    /// The operators, classes and numbers, in the order of the text.
    pub fn words_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Word(word) | Self::Named(word, _) | Self::Field(_, word) => vec![word],
            Self::Node(operator, operands) => {
                [operator].into_iter().chain(operands.iter_mut().flat_map(Self::words_mut)).collect()
            }
        }
    }

    pub fn uses_of(&self, name: &str) -> usize {
        self.parts().iter().filter(|part| matches!(part, Self::Named(_, known) if known == name)).count()
    }

    pub fn replacing(&self, replace: &impl Fn(&Self) -> Option<Self>) -> Self {
        replace(self).unwrap_or_else(|| match self {
            Self::Node(operator, operands) => {
                Self::node(operator, operands.iter().map(|operand| operand.replacing(replace)))
            }
            leaf => leaf.clone(),
        })
    }

    pub fn flat(&self) -> String {
        match self {
            Self::Word(word) => word.clone(),
            Self::Named(class, name) if class.is_empty() => format!("${name}"),
            Self::Named(class, name) => format!("{class}:${name}"),
            Self::Field(name, value) => format!("/* {name} */ {value}"),
            Self::Node(operator, operands) => format!("({operator} {})", operands.iter().map(Self::flat).join(", ")),
        }
    }

    /// The text from column `indent` on, when `after` more characters follow on its last line.
    pub fn laid_out(&self, indent: usize, after: usize) -> String {
        let flat = self.flat();
        let (Self::Node(operator, operands), false) = (self, indent + flat.len() + after <= COLUMNS) else {
            return flat;
        };
        // A cast stays on the line of its operand, whose own operands then need no deeper indent.
        if let [inner @ Self::Node(..)] = operands.as_slice()
            && operator.len() <= 6
            && let text = inner.laid_out(indent, after + operator.len() + 3)
            && text.lines().next().is_some_and(|first| indent + operator.len() + 2 + first.len() <= COLUMNS)
        {
            return format!("({operator} {text})");
        }
        let (mut text, mut column) = (format!("({operator}"), COLUMNS);
        for (index, operand) in operands.iter().enumerate() {
            let (end, after) = if index + 1 == operands.len() { (')', after + 1) } else { (',', 1) };
            let inner = operand.laid_out(indent + 2, after);
            // A field that modifies a source starts that source's line.
            let starts_line = matches!(operand, Self::Field(name, _) if name.ends_with("_modifiers"));
            if inner.contains('\n') || starts_line || column + 1 + inner.len() + after > COLUMNS {
                text += &format!("\n{:indent$} ", "", indent = indent);
                column = indent + 1;
            }
            column = if inner.contains('\n') { COLUMNS } else { column + inner.len() + 2 };
            text += &format!(" {inner}{end}");
        }
        text
    }
}

/// Words in lines that start with `first` and then with `rest`.
pub fn filled(text: &str, first: &str, rest: &str, columns: usize) -> String {
    let options = textwrap::Options::new(columns).initial_indent(first).subsequent_indent(rest).break_words(false);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

pub fn comment(text: &str) -> String {
    filled(&text.replace(char::is_control, " "), "// ", "// ", COLUMNS)
}

pub fn instructions(count: i64) -> String {
    format!("{count} instruction{}", if count.abs() == 1 { "" } else { "s" })
}
