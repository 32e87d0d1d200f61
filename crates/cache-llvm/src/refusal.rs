//! What makes an object depend on something that no key holds.

use std::ffi::CStr;

const DIRECTIVES: [(&str, &CStr); 4] = [
    (".incbin", c"its assembly reads a file with `.incbin`"),
    (".include", c"its assembly reads a file with `.include`"),
    (".macro", c"its assembly has a `.macro`, which could spell a directive that reads a file"),
    (".irp", c"its assembly has an `.irp`, which could spell a directive that reads a file"),
];

/// Passes that read or write a file.
const PASSES: [&str; 6] = [
    "ctx-prof-flatten",
    "function-import",
    "insert-gcov-profiling",
    "memprof-use",
    "pgo-instr-use",
    "sample-profile",
];

/// Why a module with this inline assembly cannot be cached, if it cannot. C hosts get the same text.
pub fn assembly_refusal(assembly: &[u8]) -> Option<&'static CStr> {
    let has = |directive: &str| {
        assembly.windows(directive.len()).any(|it| it.eq_ignore_ascii_case(directive.as_bytes()))
    };
    DIRECTIVES.into_iter().find(|(directive, _)| has(directive)).map(|(_, reason)| reason)
}

pub(crate) fn pipeline_refusal(pipeline: &str) -> Option<String> {
    let pass = pipeline.split([',', '(', ')', '<']).find(|pass| PASSES.contains(pass))?;
    Some(format!("the pass `{pass}` uses a file"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_that_reach_a_file_are_refused_in_any_case() {
        for text in ["x: .INCBIN \"a\"", "nop;.include \"a\"", ".irpc c,n\n.i\\c\\()cbin \"a\""] {
            assert!(assembly_refusal(text.as_bytes()).is_some(), "{text}");
        }
        assert_eq!(assembly_refusal(b".p2align 4\nincl %eax"), None);
    }

    #[test]
    fn a_pass_that_reads_a_profile_is_named() {
        let refusal = pipeline_refusal("module(memprof-use<profile-filename=a>),default<O2>");
        assert_eq!(refusal.unwrap(), "the pass `memprof-use` uses a file");
        assert_eq!(pipeline_refusal("default<O2>,function(sample-profile-like)"), None);
    }
}
