//! The C headers of `jitkit-cache-c`, from its Rust source and from that of the LLVM adapter.

use anyhow::{Result, ensure};
use cbindgen::{Builder, Config, DocumentationStyle, Language, RenameRule, Style};
use xshell::Shell;

use super::header::NOTICE;
use crate::generated::Generated;

const RULES: &str = "
/*
 * jitkit's compile cache.
 *
 * - A function that can fail returns NULL, or an error that the caller frees. Nothing unwinds.
 * - Each handle is freed once, by its own `_free`, which also takes NULL. No function takes over
 *   a handle, and each copies the bytes and texts that it keeps. Names are UTF-8.
 * - A handle can move between threads. Where it is passed as `const`, threads may share it.
 * - The functions with `llvm` in their names exist on Linux only.
 */";

const MUST_USE: &str = "
#if defined(__GNUC__)
#define JITKIT_MUST_USE __attribute__((warn_unused_result))
#else
#define JITKIT_MUST_USE
#endif";

const TYPES: [(&str, &str); 11] = [
    ("Cache", "jitkit_cache"),
    ("Error", "jitkit_error"),
    ("Inputs", "jitkit_inputs"),
    ("LlvmCompiler", "jitkit_llvm_compiler"),
    ("LlvmFunction", "jitkit_llvm_function"),
    ("LlvmObject", "jitkit_llvm_object"),
    ("LlvmOptions", "jitkit_llvm_options"),
    ("LlvmOrigin", "jitkit_llvm_origin"),
    ("Lookup", "jitkit_lookup"),
    ("Settings", "jitkit_settings"),
    ("State", "jitkit_state"),
];

pub(super) fn generate(sh: &Shell) -> Result<[Generated; 2]> {
    Ok([interface(sh)?, linked_llvm(sh)?])
}

fn interface(sh: &Shell) -> Result<Generated> {
    let version = env!("CARGO_PKG_VERSION");
    let mut config = Config {
        language: Language::C,
        style: Style::Both,
        documentation_style: DocumentationStyle::C99,
        cpp_compat: true,
        usize_is_size_t: true,
        no_includes: true,
        sys_includes: ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into(),
        header: Some(format!("{NOTICE}\n{RULES}")),
        after_includes: Some(format!("\n#define JITKIT_VERSION \"{version}\"\n{MUST_USE}")),
        include_guard: Some("JITKIT_H".into()),
        ..Config::default()
    };
    config.export.rename = TYPES.map(|(rust, c)| (rust.into(), c.into())).into();
    config.enumeration.rename_variants = RenameRule::QualifiedScreamingSnakeCase;
    config.function.must_use = Some("JITKIT_MUST_USE".into());

    let source = sh.current_dir().join("crates/cache-c/src/lib.rs");
    let mut header = Vec::new();
    Builder::new().with_config(config).with_src(source).generate()?.write(&mut header);
    Ok(Generated {
        path: "crates/cache-c/include/jitkit.h".into(),
        text: String::from_utf8(header)?,
    })
}

/// A list of the functions that the adapter calls, which makes a linker keep them.
fn linked_llvm(sh: &Shell) -> Result<Generated> {
    let source = sh.read_file("crates/cache-llvm/src/api.rs")?;
    let names = source.lines().filter_map(|line| Some(line.trim().split_once('(')?.0));
    let rows: String = (names.filter(|name| name.starts_with("LLVM")))
        .map(|name| format!("    {{\"{name}\", (void (*)(void)){name}}},\n"))
        .collect();
    ensure!(!rows.is_empty(), "found no function in the LLVM adapter's api.rs");
    let includes: String = [
        "Analysis",
        "BitReader",
        "BitWriter",
        "Comdat",
        "Core",
        "DebugInfo",
        "Error",
        "LLJIT",
        "Target",
        "TargetMachine",
        "Transforms/PassBuilder",
    ]
    .map(|name| format!("#include <llvm-c/{name}.h>\n"))
    .concat();
    let text = format!(
        "{NOTICE}

/* For a host that links LLVM statically: `options.functions = jitkit_llvm_linked();` */

#ifndef JITKIT_LLVM_LINKED_H
#define JITKIT_LLVM_LINKED_H

#include <jitkit.h>
{includes}
/* Registers the backend for this processor, and lists the functions that jitkit calls. */
static inline const jitkit_llvm_function *jitkit_llvm_linked(void) {{
  static const jitkit_llvm_function functions[] = {{
{rows}    {{NULL, NULL}},
  }};
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMInitializeNativeAsmParser();
  return functions;
}}

#endif
"
    );
    Ok(Generated { path: "crates/cache-c/include/jitkit/llvm_linked.h".into(), text })
}
