//! Transistor-level tests: switch-level checking and simulation, synthesis, plan reuse, SPICE export and schematics.

mod checker;
mod design;
mod drawing;
mod power_up;
mod reuse;
mod spice;

use std::path::Path;

use akin::base::{JobControl, Name};
use akin::flow::{SynthesisParams, SynthesisResult};
use akin::ir::Circuit;
use akin::workspace::Workspace;

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence};

fn load_vhdl_cell(name: &str) -> Circuit {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("designs/{name}.vhd"));
    DEFAULT_WORKSPACE
        .read(&path, &Default::default())
        .unwrap()
        .circuit
}

/// Synthesizes `specification` to transistors and asserts that the result is equivalent to it, by a proof that does not
/// use the derivation.
fn synthesize_transistors_with(
    workspace: &Workspace,
    specification: &Circuit,
    dual_rail_inputs: &[&str],
    params: &SynthesisParams,
) -> SynthesisResult {
    let dual_rail_inputs: Vec<Name> = dual_rail_inputs.iter().map(Name::new).collect();
    let result = workspace
        .implement_transistors(
            specification,
            &dual_rail_inputs,
            params,
            &JobControl::default(),
        )
        .unwrap();
    assert!(
        check_equivalence(specification, &result.circuit).is_proved(),
        "{}",
        specification.name()
    );
    result
}

fn synthesize_transistors(specification: &Circuit, dual_rail_inputs: &[&str]) -> SynthesisResult {
    synthesize_transistors_with(
        &DEFAULT_WORKSPACE,
        specification,
        dual_rail_inputs,
        &SynthesisParams::default(),
    )
}
