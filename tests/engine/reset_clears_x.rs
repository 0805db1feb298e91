//! A synchronous reset that clears `x` in the source clears it in a three-valued simulation of the netlist.

use std::collections::HashMap;

use crate::engine::shell::Shell;

/// Returns the next state of each register of the mapped `blif`, with `rst` high and all else unknown. A cell's output is
/// known if all completions of its inputs agree.
fn simulate_reset(blif: &str) -> Vec<Option<bool>> {
    let library = akin::technology::CellLibrary::default_cmos();
    let blif = blif.replace("\\\n", " ");
    let statements: Vec<Vec<&str>> = blif
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    let mut values = HashMap::from([("rst", true)]);
    for _ in 0..statements.len() {
        for statement in statements
            .iter()
            .filter(|words| words.first() == Some(&".gate"))
        {
            let cell = library.find_cell(statement[1]).unwrap();
            let nets: HashMap<&str, &str> = statement[2..]
                .iter()
                .map(|pin| pin.split_once('=').unwrap())
                .collect();
            let is_completion = |row: &usize| {
                let mut pins = cell.inputs.iter().enumerate();
                pins.all(|(index, pin)| {
                    values
                        .get(nets[pin.as_str()])
                        .is_none_or(|value| *value == (row >> index & 1 == 1))
                })
            };
            let rows: Vec<usize> = (0..1 << cell.inputs.len()).filter(is_completion).collect();
            for output in &cell.outputs {
                let get_value = |row: &usize| output.table >> row & 1 == 1;
                if let Some(net) = nets.get(output.name.as_str())
                    && rows.iter().all(|row| get_value(row) == get_value(&rows[0]))
                {
                    values.insert(net, get_value(&rows[0]));
                }
            }
        }
    }
    let latches = statements
        .iter()
        .filter(|words| words.first() == Some(&".latch"));
    latches.map(|words| values.get(words[1]).copied()).collect()
}

#[test]
fn optimized_counters_leave_reset_with_known_values() {
    let updates = [
        "q + (a[0] && q != 7) - (a[1] && q != 0)",
        "a[0] && q != 20 ? q + 1 : a[1] && q != 0 ? q - 1 : q",
        "q + a",
    ];
    let mut guarded_count = 0;
    for update in updates {
        let source = format!(
            "module m(input clk, rst, input [4:0] a, output reg [4:0] q);
                always @(posedge clk) if (rst) q <= 6; else q <= {update}; endmodule"
        );
        let shell = Shell::new().with_file("m.v", &source);
        for objective in ["area", "delay"] {
            shell.run_json(
                &format!("design m.v --objective {objective} -o m.blif --derivation steps.ron"),
                0,
            );
            let next_state = simulate_reset(&shell.read_file("m.blif"));
            assert_eq!(
                next_state.iter().flatten().count(),
                5,
                "{update}, {objective}"
            );
            guarded_count += usize::from(shell.read_file("steps.ron").contains("reset-clears-x"));
            shell.run_json("check steps.ron", 0);
        }
    }
    assert!(
        guarded_count > 0,
        "no case needed a guard, so none tests it"
    );
}
