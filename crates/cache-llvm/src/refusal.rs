//! Finding modules and pipelines that read files, which no key covers, and which are therefore
//! uncachable.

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

/// Stands for what LLVM will print in place of an operand, which may be any symbol's name.
const OPERAND: u8 = b'$';
const COMMENT: &[u8] = b"{:comment}";

/// Why a module with this inline assembly cannot be cached, if it cannot. C hosts get the same text.
pub fn assembly_refusal(assembly: &[u8]) -> Option<&'static CStr> {
    let assembly = assembly.to_ascii_lowercase();
    // Each target prints the first or the second of the alternatives.
    [0, 1].into_iter().map(|dialect| printed(&assembly, dialect)).find_map(|text| {
        let has = |word: &str| contains(&assembly, word) || contains(&text, word);
        if let Some((_, reason)) = DIRECTIVES.into_iter().find(|(directive, _)| has(directive)) {
            Some(reason)
        } else if has(".rep") && has("\\") {
            Some(c"its assembly has escapes in a `.rept`, which could spell a directive that reads a file")
        } else {
            let reason = c"an operand in its assembly could spell a directive that reads a file";
            text.split(|byte| b"\n\r;:/".contains(byte)).any(could_be_directive).then_some(reason)
        }
    })
}

fn contains(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|window| window == word.as_bytes())
}

/// What a function's assembly becomes: one of the alternatives in `$(a$|b$)`, with [`OPERAND`] for
/// each `$0` or `${0:c}`.
fn printed(mut template: &[u8], dialect: usize) -> Vec<u8> {
    let (mut text, mut alternative) = (Vec::new(), None);
    while let [first, rest @ ..] = template {
        let skip_to = |end: Option<usize>| &rest[end.unwrap_or(rest.len())..];
        let byte;
        (byte, template) = match (first, rest) {
            (b'$', [mark @ (b'(' | b'|' | b')'), rest @ ..]) => {
                alternative = match mark {
                    b'(' => Some(0),
                    b'|' => alternative.map(|index| index + 1),
                    _ => None,
                };
                (None, rest)
            }
            // A plain dollar sign and a comment's mark are in no directive.
            (b'$', [b'$', rest @ ..]) => (Some(b'?'), rest),
            (b'$', _) if rest.starts_with(COMMENT) => (Some(b'?'), &rest[COMMENT.len()..]),
            (b'$', [b'{', ..]) => (
                Some(OPERAND),
                skip_to(rest.iter().position(|byte| *byte == b'}').map(|at| at + 1)),
            ),
            (b'$', _) => {
                (Some(OPERAND), skip_to(rest.iter().position(|byte| !byte.is_ascii_digit())))
            }
            _ => (Some(*first), rest),
        };
        text.extend(byte.filter(|_| alternative.is_none_or(|index| index == dialect)));
    }
    text
}

/// Whether operands could make a statement into one of the directives, with an argument.
fn could_be_directive(statement: &[u8]) -> bool {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"._$".contains(byte);
    let statement = statement.trim_ascii_start();
    let (word, rest) =
        statement.split_at(statement.iter().take_while(|byte| in_word(byte)).count());
    let has_argument =
        rest.trim_ascii_start().first().is_some_and(|byte| *byte == b'"' || in_word(byte));
    let mut pieces = word.split(|byte| *byte == OPERAND);
    let (Some(start), Some(end)) = (pieces.next(), pieces.next_back()) else { return false };
    let directives = DIRECTIVES.into_iter().map(|(name, _)| name).chain([".irpc", ".rep", ".rept"]);
    has_argument
        && directives.map(str::as_bytes).any(|name| name.starts_with(start) && name.ends_with(end))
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
    fn so_are_directives_that_are_put_together() {
        for text in [
            ".rept 1\n.inc\\()bin \"a\"\n.endr",
            ".inc$(bin$|x$) \"a\"",
            ".inc$(x$|lude$) \"a\"",
            ".inc$($)bin\"a\"",
            "x: .${0:c} \"a\"",
            "/**/ ${0:c}bin ${1:c}",
            "nop; .m$0 name",
        ] {
            assert!(assembly_refusal(text.as_bytes()).is_some(), "{text}");
        }
    }

    #[test]
    fn ordinary_operands_and_repeats_are_not() {
        for text in [
            ".rept 4\nnop\n.endr",
            "$(movl $$1, $0$|mov $0, 1$)",
            ".Lagain${:uid}: add${0:z} %fs:${1:c}, $0\n${:private}x: jmp ${2:l}",
            "990: nop\n.asciz \"${0:n}@$1 ${2:n}@$3\"",
            "${:comment} a remark",
            "$",
            "${",
        ] {
            assert_eq!(assembly_refusal(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn a_pass_that_reads_a_profile_is_named() {
        let refusal = pipeline_refusal("module(memprof-use<profile-filename=a>),default<O2>");
        assert_eq!(refusal.unwrap(), "the pass `memprof-use` uses a file");
        assert_eq!(pipeline_refusal("default<O2>,function(sample-profile-like)"), None);
    }
}
