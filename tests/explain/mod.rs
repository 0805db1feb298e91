//! Recognition of word-level blocks in gate netlists, and the proofs and optimizations that use it.

mod adder_claims;
mod applications;
mod blocks;
mod common;
mod proofs;
