//! Repetition in circuits that nobody drew is drawn once with its count, and the drawing is still the same circuit.

use std::sync::LazyLock;

use akin::base::JobControl;
use akin::elaboration::Repetition;
use akin::expression::Value;
use akin::flow::{Effort, SynthesisParams};
use akin::formats::ron;
use akin::ir::{BlockType, Circuit, CircuitBuilder, Gate, Register, WordOperator};
use akin::passes::recognition::PROOF_SEARCH;
use akin::schematic::{Form, Project, Site};
use akin::verify::Prover;
use akin::workspace::{EXAMPLES, Setup, Workspace};
use itertools::Itertools;

static SHIPPED: LazyLock<Workspace> = LazyLock::new(|| Workspace::open(Setup::default()).unwrap());

pub const RIPPLE: &str = "
    module fa(input a, b, c, output s, k); assign {k, s} = {a & b | c & (a ^ b), a ^ b ^ c}; endmodule
    module top(input [3:0] a, b, input cin, output [3:0] s, output cout);
      wire c1, c2, c3;
      fa u2(a[2], b[2], c2, s[2], c3); fa u0(a[0], b[0], cin, s[0], c1);
      fa u3(a[3], b[3], c3, s[3], cout); fa u1(a[1], b[1], c1, s[1], c2);
    endmodule";

fn read(extension: &str, text: &str) -> Circuit {
    let file = tempfile::Builder::new()
        .suffix(extension)
        .tempfile()
        .unwrap();
    std::fs::write(&file, text).unwrap();
    SHIPPED
        .read(file.path(), &Default::default())
        .unwrap()
        .circuit
}

/// Each block's kind, and where each of its input bits comes from, as far as that can be said without names.
fn census(circuit: &Circuit) -> Vec<String> {
    let source = |bit| match circuit.get_driver(bit) {
        Some(driver) => format!("{}.{}", driver.block_type, driver.get_output_position(bit)),
        None => format!("{bit:?}"),
    };
    let blocks = circuit.iter_blocks().map(|it| {
        format!(
            "{}({})",
            it.block_type,
            it.inputs.iter().copied().map(source).join(", ")
        )
    });
    blocks.sorted().collect()
}

/// The folded drawing, once it is saved, opened again, and found to have the blocks and the function of the circuit.
fn folded(circuit: &Circuit) -> Project {
    let libraries = &SHIPPED.context().catalog;
    let saved = ron::print(&SHIPPED.circuit_document(circuit.clone()).project.design());
    let project = Project::open(&ron::parse(&saved).unwrap(), libraries, &[]);
    assert_eq!(
        project
            .draw(&Site::default(), libraries)
            .0
            .problems
            .first()
            .map(|it| &it.message),
        None,
        "{saved}"
    );
    let again = project.circuit(&Site::default(), libraries).unwrap();
    assert!(
        Prover::new(PROOF_SEARCH)
            .prove_equivalence(circuit, &again, &JobControl::default())
            .is_proved(),
        "{saved}"
    );
    if !circuit
        .block_types()
        .iter()
        .any(|kind| matches!(kind, BlockType::Table(_)))
    {
        assert_eq!(census(circuit), census(&again), "{saved}");
    }
    project
}

fn lines(project: &Project) -> Vec<String> {
    project
        .design()
        .top
        .body
        .iter()
        .map(ToString::to_string)
        .collect()
}

fn block_count(project: &Project) -> usize {
    project
        .top()
        .parts()
        .filter(|(_, part)| matches!(part.form, Form::Block(_)))
        .count()
}

#[test]
fn a_chain_of_instances_is_one_row_in_the_order_of_its_buses() {
    let circuit = read(".v", RIPPLE);
    let project = folded(&circuit);
    assert_eq!(
        lines(&project)[0],
        "s: 4, cout_2: 4 = fa[4](each a, each b, each {cout_2[2:0], cin})"
    );
    assert_eq!(
        block_count(
            &SHIPPED
                .circuit_document_as(circuit.into(), Repetition::Unfolded)
                .project
        ),
        4
    );
}

#[test]
fn instances_on_slices_share_what_they_all_read() {
    let lanes = (0..4)
        .map(|at| {
            format!(
                "lane u{at}(x[{}:{}], k, m[{}], y[{at}]);",
                3 * at + 2,
                3 * at,
                2 * at
            )
        })
        .join("");
    let text = format!(
        "module lane(input [2:0] x, k, input m, output y); assign y = m & (x == k); endmodule
         module top(input [11:0] x, input [2:0] k, input [7:0] m, output [3:0] y); {lanes} endmodule"
    );
    assert_eq!(
        lines(&folded(&read(".v", &text))),
        ["y: 4 = lane[4](each x, k, each {m[2 * i] for i in 0..4})"]
    );
}

#[test]
fn truth_tables_fold_too() {
    let tables = (0..5)
        .map(|at| format!(".names a[{at}] s t y[{at}]\n10- 1\n011 1\n"))
        .join("");
    let bus = |name: &str| (0..5).map(|at| format!("{name}[{at}]")).join(" ");
    let text = format!(
        ".model m\n.inputs {} s t\n.outputs {}\n{tables}.end\n",
        bus("a"),
        bus("y")
    );
    assert_eq!(block_count(&folded(&read(".blif", &text))), 1);
}

#[test]
fn instances_that_are_wired_differently_stay_apart() {
    let text = "module ha(input a, b, output s, k); assign {k, s} = {a & b, a ^ b}; endmodule
        module top(input a, b, c, output s, k); wire p, g, t; ha u(a, b, p, g), v(p, c, s, t); assign k = g | t; endmodule";
    assert_eq!(block_count(&folded(&read(".v", text))), 3);
}

#[test]
fn gates_between_single_wires_stay_apart() {
    let inverters = (0..9)
        .map(|at| format!("OUTPUT(y{at})\ny{at} = NOT(n{})\n", at / 3))
        .join("");
    let text =
        format!("INPUT(a)\nINPUT(b)\nn0 = AND(a, b)\nn1 = OR(a, b)\nn2 = XOR(a, b)\n{inverters}");
    assert_eq!(block_count(&folded(&read(".bench", &text))), 12);
}

#[test]
fn the_cells_of_a_result_fold_into_a_few_rows() {
    for name in ["tcam", "cam", "register_file"] {
        let design =
            ron::parse(EXAMPLES.iter().find(|(known, _)| *known == name).unwrap().1).unwrap();
        let circuit = SHIPPED
            .context()
            .catalog
            .elaborate_design(&design, &[("width".into(), Value::Int(24))])
            .unwrap();
        let params = SynthesisParams {
            effort: Effort::Low,
            ..SynthesisParams::default()
        };
        let cells = SHIPPED
            .implement(&circuit, &params, &Default::default())
            .unwrap()
            .circuit;
        let drawn = block_count(&folded(&cells));
        assert!(
            5 * drawn < cells.block_count(),
            "{name}: {drawn} parts for {} cells",
            cells.block_count()
        );
    }
}

/// Layers of gates and registers on strided, repeated, woven and now and then irregular bits of earlier layers.
fn layered(random: &mut fastrand::Rng) -> Circuit {
    let mut builder = CircuitBuilder::new("layers");
    let mut buses = vec![
        builder.add_input("a", 12).to_vec(),
        builder.add_input("b", 7).to_vec(),
    ];
    for layer in 0..random.usize(2..6) {
        let kinds = [
            BlockType::from_gate(Gate::Nand, 2),
            BlockType::Word {
                operator: WordOperator::Mux,
                width: 1,
            },
            BlockType::Word {
                operator: WordOperator::Add,
                width: 2,
            },
            BlockType::from_register(Register::new_delay(vec![Some(false)])),
        ];
        let (kind, mut outputs) = (&kinds[random.usize(..kinds.len())], Vec::new());
        let patterns = (0..kind.input_bit_count())
            .map(|_| [(); 6].map(|()| random.usize(..5)))
            .collect_vec();
        for copy in 0..random.usize(3..14) {
            let bit = |&[bus, lanes, start, stride, group, chain]: &[usize; 6]| {
                let bus = &buses[(bus + copy % (1 + lanes / 3)) % buses.len()];
                let at = if random.u8(..20) == 0 {
                    random.usize(..9)
                } else {
                    start + stride * (copy / (1 + group / 2))
                };
                let at = if start == 4 {
                    bus.len() - 1 - at % bus.len()
                } else {
                    at % bus.len()
                };
                outputs
                    .last()
                    .copied()
                    .filter(|_| chain == 0)
                    .unwrap_or(bus[at])
            };
            let mut inputs = patterns.iter().map(bit).collect_vec();
            if let Some(position) = kind.find_clock_position() {
                inputs[position] = builder.get_or_supply_clock();
            }
            outputs.extend(builder.add_block(kind, &inputs));
        }
        builder.add_output(format!("y{layer}"), &outputs);
        buses.push(outputs);
    }
    builder.build_circuit().unwrap().with_clock_port()
}

#[test]
fn folding_never_changes_a_circuit() {
    let mut random = fastrand::Rng::with_seed(1);
    let circuits = std::iter::repeat_with(|| layered(&mut random)).take(100);
    let with_rows = circuits
        .filter(|circuit| block_count(&folded(circuit)) < circuit.block_count())
        .count();
    assert!(with_rows > 50, "only {with_rows} had rows");
}
