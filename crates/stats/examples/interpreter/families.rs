//! The interpreter's families, declared once.

pub(crate) use jitkit_stats::Family;

jitkit_stats::family! {
    pub(crate) enum LoadAttr("load_attr") { Computed = "computed", NotFound = "not found" }
    pub(crate) enum BinaryOp("binary_op") { NotIntegers = "not integers" }
}
