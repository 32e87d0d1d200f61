//! `cargo xtask matrix`: tests or checks each package on each platform, and sums it up in a table.

mod alone;
mod compile;
mod deadline;
mod exchange;
mod member;
pub(crate) mod platform;
pub(crate) mod runner;
mod suite;
pub(crate) mod sysroot;
mod table;
mod wasm;
pub(crate) mod wine;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use self::compile::Compiler;
use self::exchange::Party;
use self::member::{Member, TESTS, WASM_PROGRAM};
use self::platform::{NATIVE, Platform, Toolchain, Way};
use self::runner::Runner;
use self::table::{Outcome, Table};
use crate::tool::Unavailable;
use crate::workspace::Workspace;

/// The column that is no platform.
const ALONE: &str = "alone";
/// The row that is no package.
const EXCHANGE: &str = "exchange";

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// Fail if this machine lacks something that a cell or a test needs.
    #[arg(long)]
    strict: bool,
    /// Run only these columns and rows of the table, such as `native` or `windows-gnu cache-fs`.
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<ExitCode> {
    let succeeded = fill(workspace, options, |table| table.succeeded())?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The whole matrix, as a step of `ci`.
pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    fill(workspace, &Options::default(), |table| {
        ensure!(table.succeeded(), "some cells have failed: see its table");
        ensure!(table.is_complete(), Unavailable("some cells could not run: see its table".into()));
        Ok(())
    })?
}

/// Prints the table, and gives it to `judge`.
fn fill<T>(workspace: &Workspace, options: &Options, judge: fn(&Table<'_>) -> T) -> Result<T> {
    let toolchain = Toolchain::find(&workspace.sh)?;
    let (platforms, members) = (Platform::all(&toolchain.host), Member::all(workspace));

    let native = platforms.iter().find(|it| it.way == Way::Native).map_or(NATIVE, |it| it.name);
    let names = options.names.iter().map(|name| if name == NATIVE { native } else { name });
    let [columns, rows] = choose(
        &Vec::from_iter(names),
        platforms.iter().map(|platform| platform.name).chain([ALONE]).collect(),
        members.iter().map(Member::row).chain([EXCHANGE]).collect(),
    )?;

    let mut matrix = Matrix {
        workspace,
        toolchain: &toolchain,
        members: &members,
        table: Table::new(options.strict, rows.clone()),
        rows,
        parties: Vec::new(),
    };
    for column in columns {
        eprintln!("\n==> {column}");
        let start = Instant::now();
        match platforms.iter().find(|platform| platform.name == column) {
            Some(platform) => matrix.fill_platform(platform),
            None => matrix.fill_alone(),
        }
        matrix.table.end_column(column, start.elapsed());
    }
    matrix.fill_exchange();

    println!("\n{}", matrix.table);
    Ok(judge(&matrix.table))
}

/// The columns and the rows that `names` has. To name none of either is to name them all.
fn choose<'a>(
    names: &[&str],
    columns: Vec<&'a str>,
    rows: Vec<&'a str>,
) -> Result<[Vec<&'a str>; 2]> {
    if let Some(name) = names.iter().find(|it| !columns.contains(it) && !rows.contains(it)) {
        let (columns, rows) = (columns.join(", "), rows.join(", "));
        bail!("{name:?} is neither a column ({columns}) nor a row ({rows})");
    }
    Ok([columns, rows].map(|all| {
        let named = Vec::from_iter(all.iter().copied().filter(|it| names.contains(it)));
        if named.is_empty() { all } else { named }
    }))
}

/// A run in progress.
struct Matrix<'a> {
    workspace: &'a Workspace,
    toolchain: &'a Toolchain,
    members: &'a [Member],
    /// The chosen ones.
    rows: Vec<&'a str>,
    table: Table<'a>,
    /// The platforms that are ready for the exchange.
    parties: Vec<Party<'a>>,
}

impl<'a> Matrix<'a> {
    fn fill_platform(&mut self, platform: &Platform) {
        let mut members = Vec::new();
        for member in self.chosen_members() {
            match member.left_out_of(platform) {
                Some(reason) => self.table.set(member.row(), platform.name, Outcome::Left(reason)),
                None => members.push(member),
            }
        }
        let exchanges = self.rows.contains(&EXCHANGE) && platform.way != Way::Check;
        if members.is_empty() && !exchanges {
            return;
        }

        let compiler = Compiler { workspace: self.workspace, toolchain: self.toolchain, platform };
        let of_them_all = match platform.way {
            Way::Check => {
                compiler.check(&members).map_or_else(Outcome::from, |()| Outcome::Checked)
            }
            _ => match self.run_tests(&compiler, &members, exchanges) {
                Ok(()) => return,
                Err(error) => error.into(),
            },
        };
        for row in members.iter().map(|it| it.row()).chain(exchanges.then_some(EXCHANGE)) {
            self.table.set(row, platform.name, of_them_all.clone());
        }
        if let Some(program) = members.iter().find(|member| member.name == WASM_PROGRAM)
            && platform.is_wasm()
            && matches!(of_them_all, Outcome::Checked)
        {
            let outcome = wasm::run(&compiler, program);
            self.table.set(program.row(), platform.name, outcome.unwrap_or_else(Outcome::from));
        }
    }

    /// Fails if no test could be started. A test that fails is told in its own cell.
    fn run_tests(
        &mut self,
        compiler: &Compiler<'_>,
        members: &[&'a Member],
        exchanges: bool,
    ) -> Result<()> {
        let platform = compiler.platform;
        let runner = Runner::new(self.workspace, platform)?;
        let mut to_build = members.to_vec();
        to_build.extend(self.members.iter().filter(|it| exchanges && it.name == TESTS));
        let is_workspace = members.len() == self.members.len();
        let programs = compiler.build_tests((!is_workspace).then_some(&to_build))?;

        for member in members {
            let outcome = suite::run(platform, &runner, member, programs.tests_of(member));
            self.table.set(member.row(), platform.name, outcome.unwrap_or_else(Outcome::from));
        }
        if exchanges {
            let toyc = programs.binary("toyc")?.into();
            self.parties.push(Party { name: platform.name, runner, toyc });
        }
        Ok(())
    }

    fn fill_alone(&mut self) {
        for member in self.chosen_members().into_iter().filter(|member| member.is_product()) {
            let outcome = alone::check(self.workspace, member);
            self.table.set(member.row(), ALONE, outcome.unwrap_or_else(Outcome::from));
        }
    }

    fn fill_exchange(&mut self) {
        for reader in &self.parties {
            let outcome = exchange::run(reader, &self.parties);
            self.table.set(EXCHANGE, reader.name, outcome.unwrap_or_else(Outcome::from));
        }
    }

    fn chosen_members(&self) -> Vec<&'a Member> {
        self.members.iter().filter(|member| self.rows.contains(&member.row())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &[&str]) -> Result<[Vec<&'static str>; 2]> {
        choose(names, vec!["arm", "mac"], vec!["core", "cli"])
    }

    #[test]
    fn names_narrow_the_columns_and_the_rows_separately() {
        assert_eq!(chosen(&[]).unwrap(), [["arm", "mac"], ["core", "cli"]]);
        assert_eq!(chosen(&["mac"]).unwrap(), [vec!["mac"], vec!["core", "cli"]]);
        assert_eq!(chosen(&["cli", "arm"]).unwrap(), [["arm"], ["cli"]]);
    }

    #[test]
    fn a_misspelt_name_is_refused() {
        assert!(chosen(&["arm", "kli"]).is_err());
    }
}
