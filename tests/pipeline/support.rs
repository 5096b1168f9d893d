//! Runs the command in a folder of its own.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const PROCESSORS: [&str; 8] = ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];

pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

pub fn example(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name).display().to_string()
}

/// A path among other people's test files, if they lie beside the checkout.
pub fn shared(name: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name);
    path.exists().then(|| path.display().to_string()).or_else(|| {
        eprintln!("skipped: there is no {}", path.display());
        None
    })
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn program(&self, program: &str, arguments: &str) -> Run {
        let arguments = arguments.split(' ').map(|word| word.strip_prefix("examples/").map_or(word.into(), example));
        self.finished(Command::new(program).args(arguments))
    }

    /// The arguments are split at spaces, and `examples/` is that of the repository.
    pub fn run(&self, arguments: &str) -> Run {
        self.program(env!("CARGO_BIN_EXE_lanesmith"), arguments)
    }

    /// A shell script, with `lanesmith` on its PATH and `$EXAMPLES` set.
    pub fn shell(&self, script: &str) -> Run {
        let bin = Path::new(env!("CARGO_BIN_EXE_lanesmith")).parent().unwrap().display();
        let mut command = Command::new("bash");
        command.args(["-c", script]).env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()));
        self.finished(command.env("EXAMPLES", example("")).env("XDG_CACHE_HOME", self.path("cache")))
    }

    fn finished(&self, command: &mut Command) -> Run {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap_or_else(|| panic!("{}: {errors}", output.status)), out, errors }
    }

    /// Assembles a file with the flags that its first line gives.
    pub fn assemble(&self, name: &str) {
        let text = self.read(name);
        let flags = text.lines().next().unwrap().strip_prefix("; llvm-mc ").unwrap();
        let run = self.program("llvm-mc-22", &format!("{flags} -filetype=obj -o out.o {name}"));
        assert!(run.code == 0 && run.errors.is_empty(), "{flags}:\n{}", run.errors);
    }
}

impl Run {
    /// Asserts the exit status, and that standard output or standard error says this.
    #[track_caller]
    pub fn says(&self, code: i32, mention: &str) {
        let all = format!("{}{}", self.out, self.errors);
        assert!(
            self.code == code && all.contains(mention),
            "expected {code} and `{mention}`, got {}: {all:.2000}",
            self.code
        );
    }

    pub fn reports(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}\n{}", self.errors)))
            .collect()
    }

    /// The only report of a run that went well.
    pub fn report(&self) -> Value {
        assert_eq!(self.code, 0, "{}{}", self.out, self.errors);
        let mut reports = self.reports();
        assert_eq!(reports.len(), 1);
        reports.remove(0)
    }
}

pub fn asm(report: &Value) -> Vec<&str> {
    report["asm"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}

pub fn masked_merge(mask: u32) -> String {
    format!(
        "define i32 @f(i32 %a, i32 %b) {{\n %x = and i32 %a, {}\n %y = and i32 %b, {}\n %r = or i32 %x, %y\n ret i32 %r\n}}\n",
        mask as i32, !mask as i32
    )
}
