//! Choices that the first release saved must still be recognized: the hash in their `conditions` is file format.
//!
//! That release wrote each `version-1/choices-*.ron` with `design ARGUMENTS --effort low --remember`, and the expected
//! counts are those that it reports with that library. The files are never written again.

use crate::engine::shell::Shell;

/// Runs `design` with `library` as the personal library. Returns `macrorules_used` and `candidates_costed`.
fn measure_reuse(library: &str, arguments: &str) -> [u64; 2] {
    let shell = Shell::new()
        .with_file("personal.ron", library)
        .with_file(
            "liberty-cells.lib",
            include_str!("version-1/liberty-cells.lib"),
        )
        .with_file(
            "genlib-cells.genlib",
            include_str!("version-1/genlib-cells.genlib"),
        )
        .with_file(
            "syntax-design.ron",
            include_str!("version-1/syntax-design.ron"),
        )
        .with_file(
            "syntax-library.ron",
            include_str!("version-1/syntax-library.ron"),
        );
    let report = shell.run_json(&format!("design {arguments} --effort low"), 0);
    ["macrorules_used", "candidates_costed"].map(|key| report[key].as_u64().unwrap())
}

fn assert_choices_used(
    library: &str,
    arguments: &str,
    expected_macrorule_count: u64,
    expected_candidate_count: u64,
) {
    assert_eq!(
        measure_reuse(library, arguments),
        [expected_macrorule_count, expected_candidate_count]
    );

    let stale_library = library.replace("conditions: \"", "conditions: \"0");
    let [_, stale_candidate_count] = measure_reuse(&stale_library, arguments);
    assert!(
        stale_candidate_count > expected_candidate_count,
        "choices with a different hash must be ignored"
    );
}

#[test]
fn choices_for_default_cells_are_used() {
    assert_choices_used(
        include_str!("version-1/choices-default.ron"),
        "designs/cam.ron",
        3,
        1,
    );
}

#[test]
fn choices_for_liberty_cells_are_used() {
    let arguments = "designs/cam.ron --cells liberty-cells.lib";
    assert_choices_used(
        include_str!("version-1/choices-liberty.ron"),
        arguments,
        3,
        1,
    );
}

#[test]
fn choices_for_genlib_cells_are_used() {
    let arguments = "designs/cam.ron --cells genlib-cells.genlib";
    assert_choices_used(
        include_str!("version-1/choices-genlib.ron"),
        arguments,
        3,
        1,
    );
}

#[test]
fn choices_for_transistors_are_used() {
    let arguments = "designs/cam_cell.vhd --target transistors";
    assert_choices_used(
        include_str!("version-1/choices-transistors.ron"),
        arguments,
        4,
        37,
    );
}

#[test]
fn choices_among_rules_with_every_syntax_form_are_used() {
    let arguments = "syntax-design.ron --library syntax-library.ron";
    assert_choices_used(
        include_str!("version-1/choices-syntax.ron"),
        arguments,
        1,
        1,
    );
}
