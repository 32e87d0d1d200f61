//! Cranelift's kinds of relocation, by name. Its own `Display` gives several kinds one name.

use cranelift_codegen::binemit::Reloc;

/// Makes both directions from one list. A kind that is missing from it fails to compile.
macro_rules! kinds {
    ($($kind:ident)*) => {
        pub(crate) fn name(kind: Reloc) -> &'static str {
            match kind {
                $(Reloc::$kind => stringify!($kind),)*
            }
        }

        pub(crate) fn parse(name: &str) -> Option<Reloc> {
            match name {
                $(stringify!($kind) => Some(Reloc::$kind),)*
                _ => None,
            }
        }
    };
}

kinds! {
    Abs4
    Abs8
    X86PCRel4
    X86CallPCRel4
    X86CallPLTRel4
    X86GOTPCRel4
    X86SecRel
    Arm32Call
    Arm64Call
    S390xPCRel32Dbl
    S390xPLTRel32Dbl
    ElfX86_64TlsGd
    MachOX86_64Tlv
    MachOAarch64TlsAdrPage21
    MachOAarch64TlsAdrPageOff12
    Aarch64TlsDescAdrPage21
    Aarch64TlsDescLd64Lo12
    Aarch64TlsDescAddLo12
    Aarch64TlsDescCall
    Aarch64AdrGotPage21
    Aarch64AdrPrelPgHi21
    Aarch64AddAbsLo12Nc
    Aarch64Ld64GotLo12Nc
    RiscvCallPlt
    RiscvTlsGdHi20
    RiscvPCRelLo12I
    RiscvGotHi20
    RiscvPCRelHi20
    S390xTlsGd64
    S390xTlsGdCall
    PulleyPcRel
    PulleyCallIndirectHost
}
