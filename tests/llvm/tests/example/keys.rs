//! What hits, what misses, and what is refused.

use std::fs;
use std::process::Stdio;

use jitkit_test_llvm::{NEWEST, OLDEST, Toolchain};

use crate::session::{COMPILED, LOADED, Ran, Session, UNCACHABLE};

crate::on_each_llvm!(
    an_edit_misses_and_a_move_hits,
    assembly_that_reads_a_file_is_refused_and_follows_the_file,
    a_directive_that_is_put_together_is_refused_too,
    harmless_assembly_is_cached,
    bad_assembly_is_an_error_each_time,
    an_invalid_module_is_an_error,
    a_damaged_entry_is_replaced,
    of_four_processes_one_compiles,
);

const FIVE: &str = "define i32 @main() { ret i32 5 }";

fn an_edit_misses_and_a_move_hits(session: &Session) {
    let run = |name, source| session.run(&session.bitcode(name, source, &[]));
    assert_eq!(run("here/a.c", "int main() { return 1; }").end(), (Some(1), COMPILED));
    assert_eq!(run("here/a.c", "int main() { return 2; }").end(), (Some(2), COMPILED));
    assert_eq!(run("there/b.c", "int main() { return 1; }").end(), (Some(1), LOADED));
}

fn assembly_that_reads_a_file_is_refused_and_follows_the_file(session: &Session) {
    let assembly =
        r#"__asm__(".pushsection .rodata\n.globl blob\nblob: .incbin \"blob\"\n.popsection");"#;
    let at_top = format!("{assembly} extern char blob[]; int main() {{ return blob[0]; }}");
    let inside = format!("extern char blob[]; int main() {{ {assembly} return blob[0]; }}");
    for source in [at_top, inside] {
        let blob = session.write("blob", "?");
        let source = source.replace(r#"\"blob\""#, &format!(r#"\"{}\""#, blob.display()));
        let module = session.bitcode("a.c", &source, &[]);
        for content in ["A", "B"] {
            session.write("blob", content);
            let ran = session.run(&module);
            assert_eq!(ran.end(), (Some(content.as_bytes()[0].into()), UNCACHABLE), "{ran:?}");
            assert!(ran.stderr.contains("reads a file with `.incbin`"), "{ran:?}");
        }
    }
}

fn a_directive_that_is_put_together_is_refused_too(session: &Session) {
    for directive in [r".rept 1\n.inc\\()bin PATH\n.endr", ".inc{bin|x} PATH", ".%c0 PATH"] {
        let blob = session.write("blob", "A");
        let directive = directive.replace("PATH", &format!(r#"\"{}\""#, blob.display()));
        let source = format!(
            r#"extern char blob[]; static void incbin(void) {{}}
               int main() {{
                 __asm__(".pushsection .rodata\n.globl blob\nblob:\n{directive}\n.popsection"
                         :: "X"(incbin));
                 return blob[0];
               }}"#
        );
        let ran = session.run(&session.bitcode("a.c", &source, &[]));
        assert_eq!(ran.end(), (Some(65), UNCACHABLE), "{directive}: {ran:?}");
    }
}

fn harmless_assembly_is_cached(session: &Session) {
    let source = r#"__asm__(".data\n.globl six\nsix: .byte 6\n.text"); extern char six;
                    int main() { __asm__(".rept 2\nnop\n.endr"); return six; }"#;
    session.check(&session.bitcode("a.c", source, &[]), &[], 6, "");
}

fn bad_assembly_is_an_error_each_time(session: &Session) {
    let inside = r#"define i32 @main() { call void asm sideeffect "nonsense", ""()  ret i32 0 }"#;
    for source in [inside, &format!("module asm \"nonsense\"\n{FIVE}")] {
        for _ in 0..2 {
            let ran = session.run(&session.write("a.ll", source));
            assert_eq!(ran.status, Some(1));
            assert!(ran.stderr.contains("llvm: cannot compile the module: "), "{ran:?}");
            assert!(ran.stderr.contains("nonsense"), "{ran:?}");
        }
    }
}

fn an_invalid_module_is_an_error(session: &Session) {
    let cyclic = "define i32 @main() { %a = add i32 %b, 1  %b = add i32 %a, 1  ret i32 %b }";
    let foreign = format!("target datalayout = \"E-p:32:32\"\n{FIVE}");
    for (source, cause) in [(cyclic, "does not dominate"), (&foreign, "its data layout is")] {
        let ran = session.run(&session.write("a.ll", source));
        assert!(ran.status == Some(1) && ran.stderr.contains(cause), "{ran:?}");
    }
}

fn a_damaged_entry_is_replaced(session: &Session) {
    let module = session.write("a.ll", FIVE);
    assert_eq!(session.run(&module).end(), (Some(5), COMPILED));
    let mut paths = vec![session.folder.path().join("cache")];
    while let Some(path) = paths.pop() {
        match fs::read(&path) {
            Ok(mut bytes) if bytes.starts_with(b"\x7fELF") => {
                bytes[70] ^= 1;
                fs::write(path, bytes).unwrap();
            }
            Ok(_) => {}
            Err(_) => paths.extend(fs::read_dir(path).unwrap().map(|it| it.unwrap().path())),
        }
    }
    assert_eq!(session.run(&module).end(), (Some(5), COMPILED));
    assert_eq!(session.run(&module).end(), (Some(5), LOADED));
}

fn of_four_processes_one_compiles(session: &Session) {
    let module = session.write("a.ll", FIVE);
    let children = [(); 4].map(|()| session.example(&module).stderr(Stdio::piped()).spawn());
    let mut tallies = children.map(|it| Ran::from(it.unwrap().wait_with_output().unwrap()).stderr);
    tallies.sort();
    assert_eq!(tallies.each_ref().map(|it| it.trim_end()), [LOADED, LOADED, LOADED, COMPILED]);
}

#[test]
#[ignore = "needs the oldest and the newest LLVM"]
fn another_llvm_misses_and_says_why() {
    let (Some(session), Some(newest)) = (Session::new(OLDEST), Toolchain::find(NEWEST)) else {
        return;
    };
    let module = session.write("a.ll", FIVE);
    assert_eq!(session.run(&module).end(), (Some(5), COMPILED));
    let ran = Ran::of(
        session.example(&module).env("LIBLLVM", newest.library()).env("JITKIT_LOG", "info"),
    );
    assert!(
        ran.end() == (Some(5), COMPILED) && ran.stderr.contains("llvm_build changed"),
        "{ran:?}"
    );
}
