//! The main loop of SAT-based resubstitution. For each gate in topological order, it finds the
//! cheapest candidate on the simulation signatures, validates it by SAT, and applies it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::candidate::{GainClass, ResubCandidate};
use super::divisors::DivisorCollector;
use super::evaluator::ResubEvaluator;
use super::gate_library::{GateLibrary, TemplateCache};
use super::miter::ResubMiter;
use super::netlist::GateNetlist;
use super::network::ResubNetwork;
use super::odc_window::{OdcWindow, WindowNode};
use super::params::{ResubParams, Temperature};
use super::recorder::GatePassRecorder;
use super::sat_budget::{GATE_COUNT_OFFSET, MIN_LIMITS, SatBudget};
use super::simulation::{IncrementalSimulator, ResubSignature};
use super::timing::ResubTiming;
use crate::aig::{Lit, Node, NodeMarks};
use crate::base::JobControl;
use crate::passes::logic::resynthesis::ResynthesisEngine;
use crate::solver::SatResult;

/// The leaves of a recorded proof cut, except for merges. A wider cut may cost the derivation
/// checker more time than one replacement is worth.
const MAX_LEAVES: usize = 120;
/// The work units added to the SAT budget of a pass for each area-reducing replacement.
const GAIN_WORK_CREDIT: u64 = 10_000;
/// The extra SAT budget for merging equivalent gates, as a multiple of the per-gate budget. In two
/// copies of deep logic each merge makes the next proof easy, and one missed merge blocks the rest.
const MERGE_BUDGET_FACTOR: u64 = 5;
/// The margin that makes greedy passes reject, and annealing passes accept, equal-area candidates
/// despite rounding errors.
const AREA_EPSILON: f32 = 0.01;
/// The gates between two checks for cancellation, which keeps the check out of the inner loop.
const STOP_CHECK_INTERVAL: u32 = 256;
/// The fixed work units of one candidate search, besides those per divisor and window node.
const BASE_SEARCH_WORK: usize = 20;

/// Runs successive passes on a netlist, keeping counterexamples and SAT budgets between passes.
pub(crate) struct SatResubstitution<'a> {
    library: &'a GateLibrary<'a>,
    control: &'a JobControl,
    random: fastrand::Rng,
    simulator: IncrementalSimulator,
    divisors: DivisorCollector,
    odc_window: OdcWindow,
    resynthesis: ResynthesisEngine,
    template_cache: TemplateCache,
    node_costs: NodeMarks<f32>,
    miter: ResubMiter,
    /// Keyed by the gain class and by whether the candidate preserves the function of its root.
    sat_budgets: FxHashMap<(GainClass, bool), SatBudget>,
    search_work: u64,
}

/// The state of one pass.
struct ResubPass<'a, 'b> {
    network: ResubNetwork<'a>,
    timing: Option<ResubTiming>,
    recorder: Option<&'b mut GatePassRecorder>,
    params: ResubParams,
    input_count: usize,
    gate_count: usize,
    /// Once the total SAT work reaches this value, queries run with [`MIN_LIMITS`].
    sat_work_limit: u64,
}

impl<'a> SatResubstitution<'a> {
    /// Prepares for passes on netlists with the same inputs as `netlist`.
    pub fn new(
        netlist: &GateNetlist,
        library: &'a GateLibrary<'a>,
        seed: u64,
        control: &'a JobControl,
    ) -> Self {
        Self {
            library,
            control,
            random: fastrand::Rng::with_seed(seed),
            simulator: IncrementalSimulator::new(netlist.inputs.len(), seed),
            divisors: DivisorCollector::default(),
            odc_window: OdcWindow::default(),
            resynthesis: ResynthesisEngine::default(),
            template_cache: TemplateCache::default(),
            node_costs: NodeMarks::default(),
            miter: ResubMiter::default(),
            sat_budgets: FxHashMap::default(),
            search_work: 0,
        }
    }

    /// The work of all passes so far, in deterministic units roughly proportional to run time.
    pub fn get_total_work(&self) -> u64 {
        self.search_work + self.get_sat_work()
    }

    /// The work units spent on SAT queries and on resimulating their counterexamples.
    fn get_sat_work(&self) -> u64 {
        2 * self.miter.solver.propagation_count + self.simulator.refreshed_word_count / 2
    }

    /// Returns `netlist` after one pass. Each replacement is recorded in `recorder`, if given.
    pub fn run_pass(
        &mut self,
        netlist: &GateNetlist,
        params: ResubParams,
        temperature: Temperature,
        recorder: Option<&mut GatePassRecorder>,
    ) -> GateNetlist {
        let gate_count = netlist.gate_count();
        let sat_work_budget = params.sat_work_per_gate * (gate_count + GATE_COUNT_OFFSET) as u64;
        let mut pass = ResubPass {
            network: ResubNetwork::from_netlist(netlist, self.library),
            timing: ResubTiming::from_netlist(netlist, self.library),
            recorder,
            params,
            input_count: netlist.inputs.len(),
            gate_count,
            sat_work_limit: self.get_sat_work() + sat_work_budget,
        };
        self.simulator.simulate_network(&pass.network);
        self.divisors.begin_pass(&pass.network, &self.simulator);

        for root in (netlist.first_gate_index() as u32..netlist.gates.len() as u32).map(Node) {
            if root.0.is_multiple_of(STOP_CHECK_INTERVAL) && self.control.should_stop() {
                break;
            }
            if !pass.network.is_live(root) {
                continue;
            }
            if let Some(timing) = &mut pass.timing {
                timing.update_arrival(root, pass.network.get_gate(root), self.library);
            }
            let max_area_increase = match temperature {
                Temperature::Greedy => -AREA_EPSILON,
                Temperature::Annealing(temperature) => {
                    AREA_EPSILON - temperature * self.random.f32().max(f32::MIN_POSITIVE).ln()
                }
            };
            self.resubstitute_node(&mut pass, root, max_area_increase);
        }
        pass.network.to_netlist(netlist)
    }

    /// Replaces `root` with the cheapest valid candidate within `max_area_increase`, if one is
    /// found.
    fn resubstitute_node(
        &mut self,
        pass: &mut ResubPass<'a, '_>,
        root: Node,
        max_area_increase: f32,
    ) {
        self.divisors.collect_divisors(
            &pass.network,
            root,
            pass.params.max_divisors,
            &mut self.random,
        );
        if let Some(timing) = &pass.timing {
            self.divisors.nodes.retain(|node| timing.has_arrival(*node));
        }

        let max_window_nodes = pass.params.max_window_nodes;
        for _ in 0..=pass.params.max_retries {
            let network = &pass.network;
            for divisor in &self.divisors.nodes {
                self.simulator.refresh_node(network, *divisor);
            }
            self.simulator.refresh_node(network, root);

            let old_signature = *self.simulator.get_signature(root);
            let care_set = self.odc_window.compute_care_set(
                network,
                &mut self.simulator,
                root,
                !old_signature,
                max_window_nodes,
            );
            let care_sets = [old_signature & care_set, !old_signature & care_set];
            self.search_work += (BASE_SEARCH_WORK
                + self.divisors.nodes.len()
                + 2 * self.odc_window.nodes.len()) as u64;
            let Some(candidate) =
                self.find_best_candidate(pass, root, care_sets, max_area_increase)
            else {
                return;
            };

            // Recompute the window for the candidate's signature. Its differences are masked sooner
            // than a full inversion of `root`, which gives a smaller miter.
            let network = &pass.network;
            let new_signature = self.simulate_candidate(&candidate);
            let observable_differences = self.odc_window.compute_care_set(
                network,
                &mut self.simulator,
                root,
                new_signature,
                2 * max_window_nodes,
            );
            if !observable_differences.is_zero() {
                return;
            }

            match self.validate_candidate(pass, &candidate, &care_sets) {
                SatResult::Unsat => {
                    self.accept_candidate(pass, &candidate);
                    return;
                }
                SatResult::Sat(()) => self
                    .simulator
                    .add_counterexample(network, self.miter.iter_counterexample(network)),
                SatResult::Unknown => return,
            }
        }
    }

    /// Returns `Unsat` if `candidate` is proved not to change any output of the ODC window.
    fn validate_candidate(
        &mut self,
        pass: &ResubPass,
        candidate: &ResubCandidate,
        care_sets: &[ResubSignature; 2],
    ) -> SatResult {
        if self.simulator.is_exhaustive() {
            return SatResult::Unsat;
        }

        let window_nodes = &self.odc_window.nodes;
        let is_exact = window_nodes.is_empty();
        let merge_reserve = if candidate.gain_class == GainClass::Merge && is_exact {
            MERGE_BUDGET_FACTOR * pass.params.sat_work_per_gate * pass.gate_count as u64
        } else {
            0
        };
        let is_within_work_limit = self.get_sat_work() < pass.sat_work_limit + merge_reserve;
        let budget = self
            .sat_budgets
            .entry((candidate.gain_class, is_exact))
            .or_insert_with(|| {
                SatBudget::new(
                    candidate.gain_class,
                    is_exact,
                    pass.gate_count,
                    pass.params.min_budget_fraction,
                )
            });
        let limits = if is_within_work_limit {
            budget.get_limits()
        } else {
            MIN_LIMITS
        };

        let initial_propagation_count = self.miter.solver.propagation_count;
        let result = self.miter.find_difference(
            &pass.network,
            &self.simulator,
            candidate,
            window_nodes,
            care_sets,
            limits,
        );
        budget.record_result(
            result,
            self.miter.solver.propagation_count - initial_propagation_count,
        );
        result
    }

    /// Applies a validated `candidate`, unless its proof cut exceeds [`MAX_LEAVES`].
    fn accept_candidate(&mut self, pass: &mut ResubPass, candidate: &ResubCandidate) {
        let leaves: Vec<Node> = if pass.recorder.is_none() {
            Vec::new()
        } else if self.simulator.is_exhaustive() {
            (1..=pass.input_count as u32).map(Node).collect()
        } else {
            self.miter
                .compute_proof_cut(&pass.network, candidate, &self.odc_window.nodes)
        };
        if leaves.len() > MAX_LEAVES && candidate.gain_class != GainClass::Merge {
            return;
        }

        if candidate.gain_class != GainClass::NoGain {
            pass.sat_work_limit += GAIN_WORK_CREDIT;
        }
        pass.apply_candidate(
            candidate,
            &self.odc_window.nodes,
            &leaves,
            &mut self.simulator,
        );
    }

    /// Returns the cheapest candidate that matches the on-set and off-set in `care_sets` and costs
    /// at most `max_area_increase` more than the MFFC of `root`.
    fn find_best_candidate(
        &mut self,
        pass: &mut ResubPass<'a, '_>,
        root: Node,
        care_sets: [ResubSignature; 2],
        max_area_increase: f32,
    ) -> Option<ResubCandidate> {
        let mffc_area = pass.network.dereference_mffc(root);
        self.node_costs.clear(pass.network.node_count());
        let mut evaluator = ResubEvaluator {
            network: &pass.network,
            timing: pass.timing.as_ref(),
            divisors: &self.divisors.nodes,
            node_costs: &mut self.node_costs,
            template_cache: &mut self.template_cache,
            random: &mut self.random,
            root,
            cost_limit: mffc_area + max_area_increase,
            formula_count: 0,
            best: None,
            tie_count: 0,
        };
        let divisor_signatures: Vec<&ResubSignature> = self
            .divisors
            .nodes
            .iter()
            .map(|node| self.simulator.get_signature(*node))
            .collect();
        self.resynthesis
            .enumerate_formulas(&divisor_signatures, care_sets, &mut evaluator);

        let best = evaluator
            .best
            .map(|best| best.with_gain(mffc_area - evaluator.cost_limit));
        pass.network.reference_mffc();
        best
    }

    fn simulate_candidate(&self, candidate: &ResubCandidate) -> ResubSignature {
        // Local node numbering: the constant, the candidate's inputs, then its gates.
        let mut signatures = SmallVec::<[ResubSignature; 8]>::from_slice(&[ResubSignature::ZERO]);
        signatures.extend(candidate.inputs.iter().map(|input| {
            self.simulator
                .get_signature(input.node())
                .invert_if(input.is_inverted())
        }));
        let local_inputs: SmallVec<[Lit; 8]> = (1..signatures.len() as u32)
            .map(|index| Node(index).to_lit())
            .collect();

        let output = candidate.build_gates(&local_inputs, |gate| {
            let gate_type = self.library.get_type(gate.type_id);
            let signature =
                gate_type.compute_table(gate.inputs(), |node| &signatures[node.index()].0);
            signatures.push(signature);
            Node(signatures.len() as u32 - 1).to_lit()
        });
        output.get_word(&signatures)
    }
}

impl ResubPass<'_, '_> {
    /// Replaces the root of `candidate`. Besides the root, only the `window_nodes` that are not
    /// window outputs change their functions. `leaves` is the cut of the recorded step.
    fn apply_candidate(
        &mut self,
        candidate: &ResubCandidate,
        window_nodes: &[WindowNode],
        leaves: &[Node],
        simulator: &mut IncrementalSimulator,
    ) {
        let network = &mut self.network;
        let library = network.library;
        let derivation_leaves: Vec<Lit> = leaves
            .iter()
            .map(|leaf| network.derivation_literals[leaf.index()])
            .collect();

        let replacement = candidate.build_gates(&candidate.inputs, |gate| {
            let derivation_literal = match &mut self.recorder {
                Some(recorder) => {
                    recorder.record_gate(&gate.map_through(&network.derivation_literals), library)
                }
                None => Lit::FALSE,
            };
            let node = network.add_gate(gate, derivation_literal);
            simulator.simulate_node(network, node);
            if let Some(timing) = &mut self.timing {
                timing.update_arrival(node, &gate, library);
            }
            node.to_lit()
        });
        if let Some(recorder) = &mut self.recorder {
            record_substitution(
                recorder,
                network,
                candidate.root,
                replacement,
                window_nodes,
                derivation_leaves,
            );
        }

        network.substitute_node(candidate.root, replacement);
        for window_node in window_nodes {
            if !window_node.is_output {
                simulator.simulate_node(network, window_node.node);
            }
        }
    }
}

/// Records the substitution of `replacement` for `root` as one step over `derivation_leaves`, and
/// updates the derivation literals of `network`. A step may not change the function of a node, so
/// it duplicates `window_nodes` on top of `replacement` and replaces only the window outputs.
fn record_substitution(
    recorder: &mut GatePassRecorder,
    network: &mut ResubNetwork,
    root: Node,
    replacement: Lit,
    window_nodes: &[WindowNode],
    derivation_leaves: Vec<Lit>,
) {
    let old_root = network.derivation_literals[root.index()];
    let new_root = replacement.map_through(&network.derivation_literals);
    network.derivation_literals[root.index()] = new_root;
    if window_nodes.is_empty() {
        recorder.record_step("resubstitute", derivation_leaves, [[old_root, new_root]]);
        return;
    }

    // Later window nodes must read the old literals of the outputs, so those are updated last.
    let mut replacements = Vec::new();
    let mut output_literals = Vec::new();
    for &WindowNode { node, is_output } in window_nodes {
        let gate = network
            .get_gate(node)
            .map_through(&network.derivation_literals);
        let new_literal = recorder.record_gate(&gate, network.library);
        if is_output {
            replacements.push([network.derivation_literals[node.index()], new_literal]);
            output_literals.push((node, new_literal));
        } else {
            network.derivation_literals[node.index()] = new_literal;
        }
    }
    for (node, new_literal) in output_literals {
        network.derivation_literals[node.index()] = new_literal;
    }
    recorder.record_step("unobserved", derivation_leaves, replacements);
}
