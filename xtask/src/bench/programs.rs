//! Running each benchmark, and gathering its figures.

use anyhow::Result;
use xshell::{Cmd, cmd};

use super::targets::Figures;
use crate::python::{Interpreter, wheel};
use crate::workspace::Workspace;
use crate::{servers, tool, wasm_inputs};

type Program = for<'a> fn(&'a Workspace) -> Result<Cmd<'a>>;

const PROGRAMS: &[(&str, Program)] = &[
    ("store", |it| Ok(rust(it, "store"))),
    ("remote", |it| Ok(rust(it, "remote").env("PATH", servers::provision(it)?))),
    ("command", |it| Ok(rust(it, "command").env("PATH", servers::provision(it)?))),
    ("wasmtime", |it| wasm_inputs::provision(it).map(|_| rust(it, "wasmtime"))),
    ("cranelift", |it| Ok(rust(it, "cranelift"))),
    // Not with the whole workspace, which would build wasmtime.
    ("llvm", |it| Ok(it.cargo("bench").args(["--package=jitkit-test-llvm", "--bench=llvm"]))),
    ("triton", |it| python_with(it, "triton", "triton_hit")),
    ("numba", |it| python(it, "numba_start")),
    ("awkward", |it| numba_start(it, "bench-awkward", "awkward_lists", "all")),
    ("pytensor", |it| numba_start(it, "bench-pytensor", "pytensor_gradient", "on")),
    ("edit", |it| python(it, "numba_edit")),
    ("far", |it| Ok(python(it, "numba_remote")?.env("PATH", servers::provision(it)?))),
    ("closures", |it| python(it, "numba_closures")),
    ("stats", |it| Ok(rust(it, "stats"))),
    ("dumps", dumps),
    ("sampling", |it| python(it, "stats_sampling")),
    ("refnanny", |it| python(it, "refnanny_cython")),
    ("leaks", |it| python(it, "leaks_pandas")),
    ("memprof", |it| python(it, "memprof_lines")),
    ("spark", |it| python(it, "memprof_spark")),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    PROGRAMS.iter().map(|(name, _)| *name)
}

pub(super) fn run(workspace: &Workspace, name: &str) -> Result<Figures> {
    let (_, program) = PROGRAMS.iter().find(|it| it.0 == name).expect("a test has seen to it");
    let output = program(workspace)?.read()?;
    eprintln!("{output}");
    let printed = output.lines().filter_map(|line| {
        let (name, value) = line.split_once(" = ")?;
        Some((name.to_owned(), value.parse().ok()?))
    });
    Ok(printed.collect())
}

fn rust<'a>(workspace: &'a Workspace, name: &str) -> Cmd<'a> {
    workspace.cargo("bench").args(["--workspace", "--bench", name])
}

fn python<'a>(workspace: &'a Workspace, name: &str) -> Result<Cmd<'a>> {
    python_with(workspace, "bench", name)
}

fn numba_start<'a>(
    workspace: &'a Workspace,
    group: &str,
    workload: &str,
    mode: &str,
) -> Result<Cmd<'a>> {
    let workload = format!("benches/python/workloads/{workload}.py");
    Ok(python_with(workspace, group, "numba_start")?.args(["--mode", mode, "--warm=4", &workload]))
}

fn python_with<'a>(workspace: &'a Workspace, group: &str, name: &str) -> Result<Cmd<'a>> {
    let interpreter = Interpreter::find(workspace, None)?;
    let environment = wheel::installed(workspace, &interpreter, group, "release")?;
    Ok(environment.program("python").arg(format!("benches/python/{name}.py")))
}

fn dumps(workspace: &Workspace) -> Result<Cmd<'_>> {
    tool::require(cmd!(workspace.sh, "time"), "install GNU time")?;
    // Naming a benchmark too gives the features that the others were built with.
    let build = ["--release", "--workspace", "--bin=jitkit", "--bench=command"];
    workspace.cargo("build").args(build).run()?;
    Ok(python(workspace, "stats_dumps")?.arg(workspace.target.join("release/jitkit")))
}
