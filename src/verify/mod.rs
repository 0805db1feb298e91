//! Equivalence checking, derivations and the derivation checker.
//!
//! Random simulation only refutes an equivalence or suggests candidates. A proof comes from
//! exhaustive simulation, polynomial algebra, BDDs or SAT.

mod adder_checker;
mod adder_claims;
mod adder_lifting;
mod algebraic_prover;
mod apply;
mod assumptions;
mod backward_rewriting;
mod bit_literal;
mod boundary_mapping;
mod budget;
mod carry_chain_bdds;
mod checker;
mod conditions;
mod derivation;
mod derivation_builder;
mod error;
mod exclusions;
mod gate_checker;
mod gate_pass;
mod gear_speeds;
mod initial_values;
mod logic_prover;
mod netlist_stage;
mod polynomial;
mod port_map;
mod port_table;
mod product_machine;
mod proof_search;
mod prover;
mod recognition;
mod region;
mod remainder;
mod role;
mod sequential;
mod shared_state;
mod subcircuit;
mod switch_level;
mod transistor_stage;
mod verdict;
mod verified;

pub use adder_checker::{AdderClaimError, CheckedAdders};
pub use adder_claims::{AdderClaims, AdderSource, BitAdder};
pub use apply::{apply_choices, apply_rewrite, materialize_literals};
pub use assumptions::{has_unknown_initial_state, is_nondeterministic};
pub use bit_literal::BitLiteral;
pub use boundary_mapping::{
    BindingTarget, BoundaryBinding, BoundaryMapping, StorageTables, compute_input_tables,
};
pub use budget::ProofBudget;
pub(crate) use carry_chain_bdds::CarryChainBdds;
pub use checker::DerivationChecker;
pub use conditions::{ProofConditions, ProofScope, ResetInput, UnknownResetError};
pub use derivation::{
    CellCover, CellInstance, Derivation, GatePass, GateStep, Implementation, Refinement,
    RewriteStage, RewriteStep, RuleDirection, RuleInstance, Stage,
};
pub use derivation_builder::DerivationBuilder;
pub use error::CheckError;
pub use gear_speeds::compute_shaft_speeds;
pub use initial_values::{
    InitialValueRemoval, PowerUpInput, PowerUpReset, list_unreset_registers, simulate_resets,
};
pub use netlist_stage::NetlistStage;
pub use port_map::{PortError, PortMap, PortPairing};
pub use port_table::{PortSlice, PortTable};
pub use product_machine::normalize_register_type;
pub use proof_search::ProofSearch;
pub use prover::{Prover, prove_equivalence, prove_specification, prove_under_conditions};
pub use recognition::{
    AssembledBlock, BlockClaim, BoundaryInstance, RecognitionGraph, RecognitionStage,
};
pub use region::{BlockRegion, ExtractedCone, ProofMethod};
pub use role::InducedRole;
pub use sequential::{
    Certificate, Evidence, EvidenceSource, PowerUpValue, Trace, TransitionSystem, Unrolling,
};
pub use subcircuit::SubcircuitBuilder;
pub use switch_level::{
    ElectricalError, ElectricalViolation, MAX_SERIES_DEPTH, ViolationKind, extract_behavior,
    extract_logic, prove_at_switch_level,
};
pub use transistor_stage::{
    NetworkInstance, PinLiteral, RuleTree, TransistorNetwork, TransistorStage, resolve_bit_literals,
};
pub use verdict::{Counterexample, Verdict, format_word};
pub use verified::{Assumption, Verified};
