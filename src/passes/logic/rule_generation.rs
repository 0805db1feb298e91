//! Generates the rule library for cut rewriting. For each NPN class of three- and four-input
//! functions, simulated annealing searches for small AIGs, starting from the truth table alone.

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::sat_resubstitution::{
    GateLibrary, GateNetlist, ResubParams, SatResubstitution, Temperature,
};
use crate::aig::npn::{NegationOrder, enumerate_npn_variants};
use crate::aig::truth_table::{VARIABLE_TABLES, depends_on};
use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::rules::{FunctionIndex, Library, Rule};

/// Classes whose smallest AIG has more gates get no rule: they are rare in circuits, and every
/// rule adds to the startup time.
const MAX_GATES: usize = 6;
/// The resubstitution passes per class; bounds the generation time.
const PASS_COUNT: usize = 400;
/// The passes in one annealing cycle. Repeated cycles reach different local minima.
const PASSES_PER_CYCLE: usize = 8;
/// The passes at the start of each cycle that accept area increases. The rest run at temperature 0.
const UPHILL_PASSES_PER_CYCLE: usize = 3;
/// The temperature of the uphill passes, in AND gates.
const UPHILL_TEMPERATURE: f32 = 3.0;
/// The number of four-input truth tables.
const FUNCTION_COUNT: usize = 1 << 16;
/// Multiplying a 16-bit truth table by this replicates it across a 64-bit word.
const TABLE_REPLICATION_FACTOR: u64 = 0x0001_0001_0001_0001;
const INPUT_NAMES: [&str; FunctionIndex::MAX_INPUTS] = ["a", "b", "c", "d"];

/// Generates, for each NPN class of three- or four-input functions, a rule between the two
/// smallest AIGs found for the class.
pub fn generate_npn_rules() -> Library {
    let about = "Made by `akin rules generate`: for each small function, two of the smallest ways to build it.".into();
    let rules = enumerate_npn_classes()
        .into_par_iter()
        .filter_map(generate_rule)
        .collect();
    Library {
        about,
        rules,
        ..Library::new("functions")
    }
}

/// Returns one truth table per NPN class with three or four support variables. The support of
/// each table is a prefix of the variables.
fn enumerate_npn_classes() -> Vec<u64> {
    let input_count = INPUT_NAMES.len();
    let mut is_visited = vec![false; FUNCTION_COUNT];
    let mut representatives = Vec::new();
    for function in 0..FUNCTION_COUNT {
        let table = function as u64 * TABLE_REPLICATION_FACTOR;
        let has_prefix_support =
            (1..input_count).all(|input| depends_on(table, input - 1) || !depends_on(table, input));
        if is_visited[function] || !has_prefix_support {
            continue;
        }
        if depends_on(table, 2) {
            representatives.push(table);
        }

        for (_, variant) in enumerate_npn_variants(table, input_count, NegationOrder::GrayByInput) {
            is_visited[usize::from(variant as u16)] = true;
        }
    }
    representatives
}

/// Returns a rule from the second-best to the best AIG for `table`, ranked by gate count and then
/// depth. Returns `None` if only one AIG is found or the best has more than [`MAX_GATES`] gates.
fn generate_rule(table: u64) -> Option<Rule> {
    let input_count = if depends_on(table, 3) { 4 } else { 3 };
    let (best, second_best) = enumerate_implementations(table, input_count)
        .sorted_by_key(|aig| (aig.gate_count(), aig.compute_levels().into_iter().max()))
        .next_tuple()?;
    if best.gate_count() > MAX_GATES {
        return None;
    }

    let parse_port = |name: &&str| name.parse().expect("the port name is an identifier");
    let create_side = |aig: &Aig| {
        let assignment = format!("y = {}", format_formula(aig, aig.outputs[0]));
        vec![
            assignment
                .parse()
                .expect("format_formula emits valid rule syntax"),
        ]
    };
    Some(Rule {
        name: compact_str::format_compact!("function-{:04x}", table as u16),
        inputs: INPUT_NAMES[..input_count].iter().map(parse_port).collect(),
        outputs: vec![parse_port(&"y")],
        left: create_side(&second_best),
        right: create_side(&best),
        ..Rule::default()
    })
}

/// Anneals an AIG for `table` and returns the first AIG visited with each fingerprint.
fn enumerate_implementations(table: u64, input_count: usize) -> impl Iterator<Item = Aig> {
    let mut initial_aig = Aig::new();
    let inputs = initial_aig.add_inputs(input_count);
    initial_aig.outputs = vec![initial_aig.create_function(table, &inputs)];

    let library = GateLibrary::for_aig();
    let control = JobControl::default();
    let mut netlist = GateNetlist::from_aig(&initial_aig.to_compacted());
    let mut resubstitution = SatResubstitution::new(&netlist, &library, table, &control);
    let mut aigs_by_fingerprint = IndexMap::new();
    for pass_index in 0..PASS_COUNT {
        let aig = netlist.to_aig(&library);
        aigs_by_fingerprint
            .entry(compute_fingerprint(&aig))
            .or_insert(aig);

        let is_uphill = pass_index % PASSES_PER_CYCLE < UPHILL_PASSES_PER_CYCLE;
        let temperature = Temperature::Annealing(if is_uphill { UPHILL_TEMPERATURE } else { 0.0 });
        netlist = resubstitution.run_pass(&netlist, ResubParams::DEEP, temperature, None);
    }
    aigs_by_fingerprint.into_values()
}

/// Returns the sorted (minterm count, level) pairs of the nodes, which are invariant under input
/// permutation and negation.
fn compute_fingerprint(aig: &Aig) -> Vec<(u32, u32)> {
    let minterm_counts = aig
        .simulate_words(&VARIABLE_TABLES)
        .into_iter()
        .map(u64::count_ones);
    minterm_counts.zip(aig.compute_levels()).sorted().collect()
}

/// Formats the cone of `lit` in rule syntax, with all negations pushed to the inputs.
fn format_formula(aig: &Aig, lit: Lit) -> String {
    match (aig.get_fanins(lit.node()), lit.is_inverted()) {
        (None, false) => INPUT_NAMES[lit.node().index() - 1].into(),
        (None, true) => format!("Not({})", format_formula(aig, !lit)),
        (Some([a, b]), false) => format!(
            "And({}, {})",
            format_formula(aig, a),
            format_formula(aig, b)
        ),
        (Some([a, b]), true) => format!(
            "Or({}, {})",
            format_formula(aig, !a),
            format_formula(aig, !b)
        ),
    }
}
