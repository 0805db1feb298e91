//! Lazy loading of large libraries: synthesis loads few entries and gives the same result as with all of them.

use akin::base::JobControl;
use akin::flow::{Effort, SynthesisParams};
use akin::formats::ReadOptions;
use akin::frontend::SourceSet;
use akin::rules::Library;
use akin::workspace::{Setup, Workspace};

use crate::argo::common::TestHome;
use crate::argo::synthetic_library::{add_learned_rule, add_random_entries, write_library};

/// Creates a personal library of random entries and the rules `first` and `second`. `second` matches only after `first`
/// has been applied.
fn create_large_library_home() -> TestHome {
    let home = TestHome::new();
    let mut library = Library::new("mine");
    let mut rng = fastrand::Rng::with_seed(5);
    add_random_entries(&mut library, 200, &mut rng);
    add_learned_rule(
        &mut library,
        "First",
        [
            "Mux(Subtract(a, b), Subtract(a, c), s)",
            "Subtract(a, Mux(b, c, s))",
        ]
        .map(String::from),
    );
    add_learned_rule(
        &mut library,
        "Second",
        ["Add(Subtract(a, Mux(b, c, s)), Mux(b, c, s))", "Buffer(a)"].map(String::from),
    );
    add_random_entries(&mut library, 200, &mut rng);
    write_library(&library, &home.directory.path().join("personal.ron"));
    home
}

fn write_design(home: &TestHome, body: &str) {
    let ports = r#"inputs: ["a: 4", "b: 4", "c: 4", "s"], outputs: ["y: 4"]"#;
    home.write_file(
        "design.ron",
        &format!(r#"Design(version: 1, top: (name: "d", {ports}, body: ["y = {body}"]))"#),
    );
}

#[test]
fn rules_load_on_demand_as_circuit_changes() {
    let home = create_large_library_home();
    let options = ReadOptions::default();
    write_design(
        &home,
        "Add(Mux(Subtract(a, b), Subtract(a, c), s), Mux(b, c, s))",
    );
    let setup = Setup {
        home: Some(home.directory.path().into()),
        ..Setup::default()
    };
    let path = home.directory.path().join("design.ron");
    let params = SynthesisParams {
        effort: Effort::Low,
        ..SynthesisParams::default()
    };
    let synthesize_design = |workspace: &Workspace, circuit: &_| {
        workspace.implement(circuit, &params, &JobControl::default())
    };
    let eager_workspace = Workspace::open(setup.clone()).unwrap();
    let expected = synthesize_design(
        &eager_workspace,
        &eager_workspace.read(&path, &options).unwrap().circuit,
    )
    .unwrap();
    for phase in ["building the index", "reading the index"] {
        let (lazy_workspace, _, result) = Workspace::run_on(
            setup.clone(),
            (&SourceSet::from_path(&path).unwrap(), &options),
            synthesize_design,
        )
        .unwrap();
        assert_eq!(
            result
                .derivation
                .count_rewrites_by_rule()
                .into_keys()
                .collect::<Vec<_>>(),
            ["first", "second"],
            "{phase}"
        );
        assert!(
            result.circuit == expected.circuit
                && result.candidates_costed == expected.candidates_costed,
            "{phase}"
        );
        assert!(
            lazy_workspace.grammar().iter_rules().count() + 180
                < eager_workspace.grammar().iter_rules().count(),
            "{phase}"
        );
    }
}

#[test]
fn unloaded_block_type_resolves_and_modified_library_is_reindexed() {
    let home = create_large_library_home();
    write_design(&home, "First(a, b, c, a, s)");
    home.run_json("design ~/design.ron --effort low");
    home.write_file(
        "personal.ron",
        &home
            .read_file("personal.ron")
            .replacen("Lesson7\",", "Lesson7\" oops,", 1),
    );
    let (status, report) = home.run_with_status("design designs/adder.ron");
    assert!(
        status == 2 && report["error"].as_str().unwrap().contains("personal.ron:"),
        "{report}"
    );
}

#[test]
fn corrupted_or_stale_index_is_rebuilt() {
    let home = create_large_library_home();
    let design = "design ~/design.ron --effort low";
    write_design(&home, "Mux(Subtract(a, b), Subtract(a, c), s)");
    assert_eq!(home.run_json(design)["rewrites"]["first"], 1);
    let index_path = home
        .directory
        .path()
        .join("cache")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let original_index = std::fs::read(&index_path).unwrap();
    let (head, tail) = original_index.split_at(original_index.len() / 2);
    for corrupted_index in [
        Vec::new(),
        head.to_vec(),
        [head, &vec![0; tail.len()]].concat(),
    ] {
        std::fs::write(&index_path, corrupted_index).unwrap();
        assert_eq!(home.run_json(design)["rewrites"]["first"], 1);
        assert!(std::fs::read(&index_path).unwrap() == original_index);
    }
    let mut library: Library = akin::formats::ron::parse(&home.read_file("personal.ron")).unwrap();
    library.rules.reverse();
    write_library(&library, &home.directory.path().join("personal.ron"));
    assert_eq!(home.run_json(design)["rewrites"]["first"], 1);
    assert!(std::fs::read(&index_path).unwrap() != original_index);
}
