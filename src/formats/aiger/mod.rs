//! AIGER 1.9, in its ASCII and binary forms.

mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Ascii,
    Binary,
}
