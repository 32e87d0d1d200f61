//! A module behaves as the same source does when it is linked into a program.

use std::process::Command;

use jitkit_test_llvm::{OLDEST, succeed};

use crate::session::{Ran, Session};

crate::on_each_llvm!(
    constructors_and_destructors_run_in_order,
    destructors_run_when_the_module_calls_exit,
    quick_exit_runs_its_own_handlers,
    an_exception_that_nobody_catches_terminates,
    a_thread_outlives_main,
    each_thread_has_its_own_variables,
    exceptions_unwind_and_are_caught,
    a_table_in_a_section_keeps_its_rows,
    errno_starts_at_zero,
    an_ifunc_is_resolved_or_else_an_error,
    debug_information_and_absolute_addressing_work,
);

fn same_as_native(session: &Session, source: &str, flags: &[&str], arguments: &[&str]) {
    let module = session.bitcode("program.cpp", source, &[flags, &["-std=c++17"]].concat());
    let native = module.with_file_name("native");
    let mut link = session.toolchain.tool("clang++");
    succeed(link.args(["-no-pie", "-pthread"]).arg(&module).arg("-o").arg(&native));
    let expected = Ran::of(Command::new(native).args(arguments));
    assert!(expected.stdout.lines().count() > 3, "{expected:?}");
    session.check(&module, arguments, expected.status.unwrap(), &expected.stdout);
}

fn constructors_and_destructors_run_in_order(session: &Session) {
    same_as_native(session, include_str!("../../programs/lifetime.cpp"), &[], &["one"]);
}

fn destructors_run_when_the_module_calls_exit(session: &Session) {
    same_as_native(session, include_str!("../../programs/lifetime.cpp"), &[], &["one", "two"]);
}

fn quick_exit_runs_its_own_handlers(session: &Session) {
    same_as_native(session, include_str!("../../programs/endings.cpp"), &[], &["quick"]);
}

fn an_exception_that_nobody_catches_terminates(session: &Session) {
    same_as_native(session, include_str!("../../programs/endings.cpp"), &[], &["throw"]);
}

fn a_thread_outlives_main(session: &Session) {
    same_as_native(session, include_str!("../../programs/endings.cpp"), &[], &["pthread"]);
}

fn each_thread_has_its_own_variables(session: &Session) {
    same_as_native(session, include_str!("../../programs/threads.cpp"), &[], &[]);
}

fn exceptions_unwind_and_are_caught(session: &Session) {
    same_as_native(session, include_str!("../../programs/exceptions.cpp"), &[], &[]);
}

fn a_table_in_a_section_keeps_its_rows(session: &Session) {
    let source = r#"__attribute__((used, section("rows"))) static int four = 4, five = 5;
                    extern int __start_rows[], __stop_rows[];
                    int main() { return __start_rows[0] + __stop_rows[-1]; }"#;
    let module = session.bitcode("a.c", source, &[]);
    if session.version > OLDEST {
        return session.check(&module, &[], 9, "");
    }
    assert!(session.run(&module).stderr.contains("Symbols not found"));
}

fn errno_starts_at_zero(session: &Session) {
    let source = "#include <errno.h>\nint main() { return errno; }";
    session.check(&session.bitcode("a.c", source, &[]), &[], 0, "");
}

fn an_ifunc_is_resolved_or_else_an_error(session: &Session) {
    let source = r#"static int five(void) { return 5; } static void *volatile chosen = five;
                    static void *pick(void) { return chosen; }
                    int f(void) __attribute__((ifunc("pick"))); int main() { return f(); }"#;
    let module = session.bitcode("a.c", source, &[]);
    if session.version > OLDEST {
        return session.check(&module, &[], 5, "");
    }
    let error = "llvm: cannot compile the module: LLJIT cannot link the ifunc f";
    assert_eq!(session.run(&module).end(), (Some(1), error));
}

fn debug_information_and_absolute_addressing_work(session: &Session) {
    same_as_native(session, include_str!("../../programs/threads.cpp"), &["-g", "-fno-pic"], &[]);
}
