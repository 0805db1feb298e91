//! Gate-level optimization: resubstitution, simulated annealing, delay optimization, and reuse of high-effort results.

use akin::aig::Node;
use akin::base::JobControl;
use akin::flow::{Effort, Objective, SynthesisParams, SynthesisResult};
use akin::formats::ron;
use akin::ir::{Bit, Circuit, CircuitBuilder, Gate};
use akin::passes::recognition::PROOF_SEARCH;
use akin::verify::{Derivation, GateStep, Prover, Stage};
use akin::workspace::{Setup, Workspace};
use fastrand::Rng;

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence, parse_circuit};

fn create_params(effort: Effort) -> SynthesisParams {
    SynthesisParams {
        effort,
        ..SynthesisParams::default()
    }
}

/// Optimizes `netlist` and asserts that the result is equivalent to it.
fn optimize_with(
    workspace: &Workspace,
    netlist: &Circuit,
    params: &SynthesisParams,
) -> SynthesisResult {
    let result = workspace
        .optimize(netlist, params, &JobControl::default())
        .unwrap();
    assert!(check_equivalence(netlist, &result.circuit).is_proved());
    result
}

fn optimize_default(netlist: &Circuit, params: &SynthesisParams) -> SynthesisResult {
    optimize_with(&DEFAULT_WORKSPACE, netlist, params)
}

/// Generates one independent slice of `gate_count` random gates on `input_count` inputs for each seed.
fn generate_gates(seeds: &[u64], input_count: usize, gate_count: usize) -> Circuit {
    let mut builder = CircuitBuilder::new("gates");
    for (slice, seed) in seeds.iter().enumerate() {
        let mut rng = Rng::with_seed(*seed);
        let mut bits = builder.add_input(format!("x{slice}"), input_count).to_vec();
        for _ in 0..gate_count {
            let gate = rng
                .choice([Gate::And, Gate::Or, Gate::Nand, Gate::Nor, Gate::Xor])
                .unwrap();
            let [a, b]: [Bit; 2] =
                [bits.len() / 2, 0].map(|min_index| bits[rng.usize(min_index..bits.len())]);
            bits.push(builder.create_gate(gate, &[&[a], &[b]])[0]);
        }
        builder.add_output(format!("y{slice}"), &bits[bits.len() - gate_count / 5..]);
    }
    builder.build_circuit().unwrap()
}

/// Returns `netlist` with its last gate replaced by an XNOR.
fn replace_last_gate(netlist: &Circuit) -> Circuit {
    let last = netlist.iter_blocks().next_back().unwrap().id;
    let changed = netlist.rebuild_with(|builder, block, inputs| {
        if block.id != last {
            return None;
        }
        Some(builder.create_gate(Gate::Xnor, &[&inputs[..1], &inputs[1..]]))
    });
    changed.unwrap()
}

fn iter_gate_steps(derivation: &mut Derivation) -> impl Iterator<Item = &mut GateStep> {
    let passes = derivation.stages.iter_mut().filter_map(|stage| {
        if let Stage::Gates(pass) = stage {
            Some(pass)
        } else {
            None
        }
    });
    passes.flat_map(|pass| &mut pass.steps)
}

#[test]
fn random_netlists_preserve_function_and_replay() {
    for seed in 0..8 {
        let objective = if seed % 2 == 0 {
            Objective::Area
        } else {
            Objective::Delay
        };
        let netlist = generate_gates(&[seed], 6 + 4 * seed as usize, 120);
        let result = optimize_default(
            &netlist,
            &SynthesisParams {
                objective,
                ..SynthesisParams::default()
            },
        );
        let loaded: Derivation = ron::parse(&ron::print_compactly(&result.derivation)).unwrap();
        assert_eq!(
            loaded.check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default()),
            Ok(result.circuit)
        );
    }
}

#[test]
fn unobservable_logic_is_removed() {
    // The second term of `y` implies the first, but no cut of at most ten leaves shows the implication.
    let body = "low = All(a[8:0]); high = All(a[17:9]); all = And(All(a[4:0]), All(a[12:5]), All(a[17:13]));\
        y = Or(And(low, high), And(all, Xor(b, c))); z = Xor(low, high)";
    let result = optimize_default(
        &parse_circuit("a: 18, b, c -> y, z", body),
        &SynthesisParams::default(),
    )
    .circuit;
    let unused = result.iter_input_bits().skip(18).collect::<Vec<_>>();
    assert!(
        result
            .iter_blocks()
            .flat_map(|block| block.inputs)
            .all(|bit| !unused.contains(bit))
    );
}

#[test]
fn incorrect_wide_cut_and_multi_output_steps_are_rejected() {
    let derivation =
        optimize_default(&generate_gates(&[1], 24, 200), &SynthesisParams::default()).derivation;
    let is_rejected = |corrupt_step: fn(&mut GateStep) -> Option<()>| {
        let mut derivation = derivation.clone();
        iter_gate_steps(&mut derivation)
            .find_map(corrupt_step)
            .expect("`corrupt_step` applies to no step");
        derivation
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .is_err_and(|error| error.to_string().contains("does not keep its function"))
    };
    fn widen_cut(step: &mut GateStep) -> Option<()> {
        step.leaves = (1..=24).map(Node).collect();
        Some(())
    }
    assert!(!is_rejected(widen_cut));
    assert!(is_rejected(|step| {
        widen_cut(step)?;
        step.replacement = !step.replacement;
        Some(())
    }));
    assert!(is_rejected(|step| {
        let (_, replacement) = step.extra_replacements.last_mut()?;
        *replacement = !*replacement;
        Some(())
    }));
    assert!(is_rejected(|step| {
        if step.extra_replacements.is_empty() {
            return None;
        }
        step.extra_replacements.push((step.node, step.replacement));
        Some(())
    }));
}

#[test]
fn delay_objective_balances_gate_chain() {
    let chain = (1..24).fold("a[0]".to_string(), |chain, index| {
        format!("Or(And({chain}, b[{index}]), a[{index}])")
    });
    let netlist = parse_circuit("a: 24, b: 24 -> y", &format!("y = {chain}"));
    let small = optimize_default(&netlist, &SynthesisParams::default()).quality;
    let fast = optimize_default(
        &netlist,
        &SynthesisParams {
            objective: Objective::Delay,
            ..SynthesisParams::default()
        },
    )
    .quality;
    assert!(fast.delay < small.delay / 2.5, "{fast:?}");
    let limited = optimize_default(
        &netlist,
        &SynthesisParams {
            max_delay: Some(small.delay / 2.0),
            ..SynthesisParams::default()
        },
    );
    assert!(
        limited.meets_max_delay && limited.quality.area <= fast.area,
        "{:?}",
        limited.quality
    );
}

#[test]
fn nonbinding_delay_limit_costs_no_area() {
    for seed in 0..3 {
        let netlist = generate_gates(&[seed], 10, 120);
        let unconstrained = optimize_default(&netlist, &SynthesisParams::default()).quality;
        let limited = optimize_default(
            &netlist,
            &SynthesisParams {
                max_delay: Some(unconstrained.delay),
                ..SynthesisParams::default()
            },
        );
        assert!(
            limited.meets_max_delay && limited.quality.area <= unconstrained.area,
            "{unconstrained:?}, {:?}",
            limited.quality
        );
    }
}

#[test]
fn deep_reconvergent_netlist_is_mapped_for_delay() {
    // Each level reads both nets of the previous level twice, so an estimate that sums over paths overflows.
    let mut builder = CircuitBuilder::new("ladder");
    let keys = builder.add_input("k", 800).to_vec();
    let start = builder.add_input("x", 2).to_vec();
    let end = keys.chunks(2).fold([start[0], start[1]], |nets, keys| {
        let [p, q] =
            [0, 1].map(|side| builder.create_gate(Gate::Xor, &[&[nets[side]], &[keys[side]]]));
        [Gate::Xor, Gate::Nand].map(|gate| builder.create_gate(gate, &[&p, &q])[0])
    });
    builder.add_output("y", &end);
    optimize_default(
        &builder.build_circuit().unwrap(),
        &SynthesisParams {
            objective: Objective::Delay,
            ..create_params(Effort::Low)
        },
    );
}

#[test]
fn result_is_independent_of_gate_order() {
    let mut rng = Rng::with_seed(2);
    let generate_gate = |net: usize| {
        let name = ["AND", "NOR", "XOR"][rng.usize(..3)];
        let [a, b] = [net / 2, 0].map(|min_index| rng.usize(min_index..net));
        format!("n{net} = {name}(n{a}, n{b})")
    };
    let mut gates: Vec<String> = (14..200).map(generate_gate).collect();
    let ports = (0..14)
        .map(|net| format!("INPUT(n{net})"))
        .chain((170..200).map(|net| format!("OUTPUT(n{net})")));
    let ports = ports.collect::<Vec<_>>();
    let directory = tempfile::tempdir().unwrap();
    let mut optimize_shuffled = || {
        rng.shuffle(&mut gates);
        let path = directory.path().join("gates.bench");
        std::fs::write(&path, [&ports[..], &gates].concat().join("\n")).unwrap();
        optimize_default(
            &DEFAULT_WORKSPACE
                .read(&path, &Default::default())
                .unwrap()
                .circuit,
            &SynthesisParams::default(),
        )
        .quality
    };
    let first = optimize_shuffled();
    assert_eq!(
        [optimize_shuffled(), optimize_shuffled()],
        [first.clone(), first]
    );
}

#[test]
fn result_is_independent_of_thread_count() {
    let optimize_with_threads = |thread_count| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .unwrap();
        pool.install(|| {
            optimize_default(&generate_gates(&[3], 16, 150), &SynthesisParams::default()).circuit
        })
    };
    assert_eq!(optimize_with_threads(1), optimize_with_threads(3));
}

#[test]
fn cancelled_optimization_returns_proved_result() {
    let netlist = generate_gates(&[4], 30, 2000);
    let control = JobControl::default();
    control.request_cancellation();
    let result = DEFAULT_WORKSPACE
        .optimize(&netlist, &create_params(Effort::High), &control)
        .unwrap();
    assert_eq!(
        result
            .derivation
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default()),
        Ok(result.circuit)
    );
}

#[test]
fn stored_high_effort_result_is_reused_only_if_proved() {
    let home = tempfile::tempdir().unwrap();
    let high_effort = create_params(Effort::High);
    let open_workspace = || {
        Workspace::open(Setup {
            home: Some(home.path().into()),
            ..Setup::default()
        })
        .unwrap()
    };
    let generate_slices = |seeds: &[u64]| generate_gates(seeds, 6, 70);
    let normal_result = optimize_default(&generate_slices(&[7]), &SynthesisParams::default());
    let high_result = optimize_default(&generate_slices(&[7]), &high_effort);
    let gain = normal_result.quality.area - high_result.quality.area;
    assert!(gain > 0.0);
    open_workspace()
        .remember_design(
            &high_result.derivation,
            &high_effort,
            None,
            &JobControl::default(),
        )
        .unwrap();

    let measure_saving = |netlist: &Circuit| {
        let warm = optimize_with(&open_workspace(), netlist, &SynthesisParams::default());
        (
            optimize_default(netlist, &SynthesisParams::default())
                .quality
                .area
                - warm.quality.area,
            warm.reuse.list_used_macrorules().len(),
        )
    };
    let (saved_area, macrorule_count) = measure_saving(&generate_slices(&[7, 5, 7, 7]));
    assert!(
        saved_area >= gain && macrorule_count > 0,
        "{saved_area} of 3 x {gain}"
    );
    let (saved_area, macrorule_count) = measure_saving(&replace_last_gate(&generate_slices(&[7])));
    assert!(
        saved_area > 0.0 && macrorule_count > 0,
        "{saved_area} of {gain}"
    );

    let library = home.path().join("personal.ron");
    let text = std::fs::read_to_string(&library).unwrap();
    let output_lists = text
        .lines()
        .filter(|line| line.contains("after:"))
        .map(|line| line.split_once("; ").unwrap().1);
    let corrupted = output_lists.fold(text.clone(), |text, outputs| {
        let constants = outputs
            .split(' ')
            .map(|_| "0")
            .collect::<Vec<_>>()
            .join(" ");
        text.replace(outputs, &format!("{constants}\","))
    });
    std::fs::write(&library, corrupted).unwrap();
    assert_eq!(measure_saving(&generate_slices(&[7])), (0.0, 0));
}
