//! A dump of a CPython that was built with `--enable-pystats`.

use super::dump::show_and_compare;

const V3_11: &str = "\
opcode[93].specializable : 1
opcode[160].specializable : 1
    opcode[160].specialization.hit : 9223372036854775807
    opcode[160].specialization.failure_kinds[9] : 4
Frames pushed: 3
Object materialize dict (str subclass): 0
";

const V3_13: &str = "\
opcode[BINARY_SUBSCR].specializable : 1
opcode[LOAD_ATTR].specializable : 1
    opcode[LOAD_ATTR].specialization.success : 5
    opcode[LOAD_ATTR].specialization.failure : 6
    opcode[LOAD_ATTR].specialization.hit : 18446744073709551615
    opcode[LOAD_ATTR].specialization.deferred : 3
    opcode[LOAD_ATTR].specialization.miss : 2
    opcode[LOAD_ATTR].specialization.deopt : 4
    opcode[LOAD_ATTR].execution_count : 90
    opcode[LOAD_ATTR].specialization.failure_kinds[18] : 6
    opcode[LOAD_ATTR].pair_count[POP_TOP] : 90
    opcode[LOAD_ATTR_SLOT].specialization.miss : 2
Calls via PyEval_EvalFrame[0] : 1
Object interpreter increfs: 7
Object method cache dunder misses: 2
Rare event (watched_globals_modification): 0
";

pub(super) fn run(input: &[u8]) -> bool {
    show_and_compare(input, V3_13.as_bytes())
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let utf_16 = format!("\u{feff}{V3_11}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![V3_11.into(), V3_13.into(), format!("{V3_13}a banner\n{V3_13}").into(), utf_16]
}
