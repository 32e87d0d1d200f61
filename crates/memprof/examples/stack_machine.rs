//! Profiles a tiny interpreter, whose values are strings on a stack.
//!
//! ```sh
//! cargo run -p jitkit-memprof --example stack_machine            # prints the report
//! cargo run -p jitkit-memprof --example stack_machine -- --json  # prints a profile file
//! ```

use std::alloc::System;

use jitkit_memprof::{
    CodeId, CodeMap, CountingAllocator, Function, Profile, Stack, drain_allocations,
};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new(System);

const PROGRAM: &str = "\
main:
    push 1000000
    call measure
    push 5000
    drop
measure:
    copy
    copy
    drop
    drop";

/// A function's id is the number of the line that names it.
struct Machine {
    lines: Vec<&'static str>,
    values: Vec<String>,
    map: CodeMap,
    stack: Stack,
}

impl Machine {
    fn load(program: &'static str) -> Self {
        let (lines, values) = (program.lines().collect(), Vec::with_capacity(64));
        let mut machine = Self { lines, values, map: CodeMap::new(), stack: Stack::new() };
        for (start, text) in (1..).zip(program.lines()) {
            if let Some(name) = text.strip_suffix(':') {
                let source = &machine.lines[start as usize - 1..machine.end_of(start) as usize];
                let function = Function::new(name, "demo.stack", start).with_source(source);
                machine.map.register(CodeId(start.into()), function);
            }
        }
        machine
    }

    fn end_of(&self, start: u32) -> u32 {
        let body = self.lines[start as usize..].iter().take_while(|it| !it.ends_with(':'));
        start + body.count() as u32
    }

    fn call(&mut self, name: &str) {
        let index = self.lines.iter().position(|it| it.strip_suffix(':') == Some(name));
        let start = index.expect("the program calls only what it defines") as u32 + 1;
        let code = CodeId(start.into());
        self.report(|stack, map| stack.call(map, code));
        for line in start + 1..=self.end_of(start) {
            self.report(|stack, map| stack.line(map, code, line));
            self.execute(self.lines[line as usize - 1].trim());
        }
        self.report(|stack, map| stack.leave(map, code));
    }

    fn execute(&mut self, instruction: &str) {
        match instruction.split_once(' ').unwrap_or((instruction, "")) {
            ("push", length) => self.values.push("x".repeat(length.parse().expect("a length"))),
            ("call", name) => self.call(name),
            ("copy", _) => self.values.extend(self.values.last().cloned()),
            ("drop", _) => drop(self.values.pop()),
            (other, _) => panic!("{other} is no instruction"),
        }
    }

    /// All that the host needs: the bytes so far, and then the event.
    fn report(&mut self, event: impl FnOnce(&mut Stack, &mut CodeMap)) {
        drain_allocations(|change| {
            self.stack.account(change);
            event(&mut self.stack, &mut self.map);
        });
    }
}

fn run() -> Profile {
    let mut machine = Machine::load(PROGRAM);
    machine.call("main");
    machine.map.profile()
}

fn main() {
    match std::env::args().any(|argument| argument == "--json") {
        true => print!("{}", run().to_json()),
        false => print!("{}", run().report()),
    }
}

#[test]
fn each_line_is_charged_to_the_byte() {
    let profile = run();
    let lines = profile.tables().iter().flat_map(|table| table.lines());
    let lines: Vec<_> = lines.map(|(line, it)| (line, it.net(), it.peak)).collect();
    const M: i64 = 1_000_000;
    let main = [(2, M, 1_000_000), (3, 0, 2_000_000), (4, 5000, 5000), (5, -5000, 0)];
    let measure = [(7, M, 1_000_000), (8, M, 1_000_000), (9, -M, 0), (10, -M, 0)];
    assert_eq!(lines, [main, measure].concat());
}
