//! Circuit construction, synthesis and equivalence checking for tests.

use std::sync::LazyLock;

use akin::base::{JobControl, Name};
use akin::elaboration::Definition;
use akin::expression::Value;
use akin::flow::{SynthesisParams, SynthesisResult};
use akin::formats::ron;
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::verify::{PortPairing, ProofBudget, Verdict, prove_equivalence};
use akin::workspace::{EXAMPLES, Setup, Workspace};

/// A workspace with only the built-in libraries and the default cells.
pub static DEFAULT_WORKSPACE: LazyLock<Workspace> =
    LazyLock::new(|| Workspace::open(Setup::default()).unwrap());

/// Parses a definition. `ports` has the form `a: 4, b: 4 -> y: 4`; semicolons separate the statements of `body`.
pub fn parse_definition(ports: &str, body: &str) -> Definition {
    let (inputs, outputs) = ports.split_once("->").unwrap();
    let parse_ports = |ports: &str| ports.split(',').map(|port| port.parse().unwrap()).collect();
    let body = body.split(';').map(|line| line.parse().unwrap()).collect();
    Definition {
        name: "test".into(),
        inputs: parse_ports(inputs),
        outputs: parse_ports(outputs),
        body,
        ..Definition::default()
    }
}

pub fn parse_circuit(ports: &str, body: &str) -> Circuit {
    DEFAULT_WORKSPACE
        .context()
        .catalog
        .elaborate_definition(&parse_definition(ports, body), &[])
        .unwrap()
}

pub fn create_settings(values: &[(&str, i64)]) -> Vec<(Name, Value)> {
    values
        .iter()
        .map(|(name, value)| (Name::new(name), Value::Int(*value)))
        .collect()
}

/// Elaborates the built-in example `name` with the parameter settings `values`.
pub fn load_example(name: &str, values: &[(&str, i64)]) -> Circuit {
    let (_, text) = EXAMPLES
        .iter()
        .find(|(example_name, _)| *example_name == name)
        .unwrap();
    DEFAULT_WORKSPACE
        .context()
        .catalog
        .elaborate_design(&ron::parse(text).unwrap(), &create_settings(values))
        .unwrap()
}

pub fn check_equivalence(first: &Circuit, second: &Circuit) -> Verdict {
    prove_equivalence(
        first,
        second,
        PortPairing::ByPosition,
        ProofBudget::CHECK,
        PROOF_SEARCH,
        &JobControl::default(),
    )
    .unwrap()
}

/// Synthesizes `specification` and asserts that the result is equivalent to it, by a proof that does not use the
/// derivation.
pub fn synthesize_with(
    workspace: &Workspace,
    specification: &Circuit,
    params: &SynthesisParams,
) -> SynthesisResult {
    let result = workspace
        .implement(specification, params, &JobControl::default())
        .unwrap();
    assert!(
        check_equivalence(specification, &result.circuit).is_proved(),
        "{}",
        specification.name()
    );
    result
}

pub fn synthesize_default(specification: &Circuit) -> SynthesisResult {
    synthesize_with(
        &DEFAULT_WORKSPACE,
        specification,
        &SynthesisParams::default(),
    )
}

/// Returns the sorted type names of the blocks in `result`.
pub fn list_cell_names(result: &SynthesisResult) -> Vec<&str> {
    let mut names: Vec<&str> = result
        .circuit
        .iter_blocks()
        .map(|block| block.block_type.get_type_name())
        .collect();
    names.sort_unstable();
    names
}
