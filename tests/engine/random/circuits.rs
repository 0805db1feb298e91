//! Generates random circuits whose blocks are small enough to enumerate their truth tables.

use akin::ir::{
    Bit, BlockType, Circuit, CircuitBuilder, Clocking, Gate, Level, Register, Reset, ShiftKind,
    Signal, Signedness, WordOperator,
};
use fastrand::Rng;

fn generate_block_type(rng: &mut Rng, max_width: usize) -> BlockType {
    use WordOperator::*;
    let width = rng.usize(1..=max_width);
    match rng.usize(0..if max_width == 1 { 4 } else { 10 }) {
        0 => BlockType::Gate {
            gate: Gate::Not,
            inputs: 1,
            width,
        },
        1..=3 => BlockType::Gate {
            gate: *rng.choice(&Gate::ALL[2..]).unwrap(),
            inputs: rng.usize(2..4),
            width,
        },
        4 => BlockType::Shift {
            shift: rng
                .choice([ShiftKind::Left, ShiftKind::Right, ShiftKind::RightSigned])
                .unwrap(),
            width,
            amount: rng.usize(1..4),
        },
        5 => {
            let signedness = rng
                .choice([Signedness::Signed, Signedness::Unsigned])
                .unwrap();
            BlockType::Multiply {
                a: rng.usize(1..=max_width),
                b: rng.usize(1..=max_width),
                width,
                signedness,
            }
        }
        _ => BlockType::Word {
            operator: rng
                .choice([
                    Mux, Mux, All, Any, Parity, Add, Add, Add, Subtract, Equal, Less, Divide,
                ])
                .unwrap(),
            width,
        },
    }
}

/// The most bits of one register that have no initial value. Comparisons try every power-up state.
const MAX_UNKNOWN_BITS: usize = 2;

/// Returns a flip-flop with a random edge, enable, reset and initial value.
fn generate_register(rng: &mut Rng, width: usize) -> Register {
    let [clock_level, enable_level, reset_level] =
        [(); 3].map(|()| rng.choice([Level::Low, Level::High]).unwrap());
    let unknown_count = rng.usize(..=MAX_UNKNOWN_BITS);
    let mut register = Register::new_delay(
        (0..width).map(|position| (position >= unknown_count).then(|| rng.bool())),
    );
    register.clocking = Clocking::Edge(clock_level);
    register.enable = rng.bool().then_some(enable_level);
    register.reset = rng.bool().then(|| Reset {
        active: reset_level,
        value: (0..width).map(|_| rng.bool()).collect(),
    });
    register
}

/// Generates the circuit for `seed`. Multiples of 3 give only one-bit gates. Odd seeds add two registers: every other
/// time unit delays, and otherwise flip-flops of any kind on two clocks.
pub fn generate_circuit(seed: u64) -> Circuit {
    let mut rng = Rng::with_seed(seed);
    let mut builder = CircuitBuilder::new("random");
    let (max_width, block_limit) = if seed.is_multiple_of(3) {
        (1, 60)
    } else {
        (5, 10)
    };
    let mut words: Vec<Signal> = (0..4)
        .map(|input| builder.add_input(format!("i{input}"), rng.usize(1..=5)))
        .collect();
    let register_outputs: Vec<Signal> = (0..seed % 2 * 2)
        .map(|_| builder.create_wires(rng.usize(1..=max_width)))
        .collect();
    words.extend(register_outputs.iter().cloned());
    let pick_signal = |rng: &mut Rng, words: &[Signal], width: usize| -> Signal {
        let word = &words[words.len() - 1 - rng.usize(..words.len()).min(rng.usize(..words.len()))];
        let offset = if rng.u8(..4) == 0 {
            rng.usize(..word.len())
        } else {
            0
        };
        let is_constant = rng.u8(..12) == 0;
        (0..width)
            .map(|index| {
                if is_constant {
                    Bit::from_bool(rng.bool())
                } else {
                    *word.get(index + offset).unwrap_or(&Bit::ZERO)
                }
            })
            .collect()
    };
    for _ in 0..rng.usize(1..block_limit) {
        let block_type = generate_block_type(&mut rng, max_width);
        let inputs: Signal = block_type
            .get_input_pins()
            .iter()
            .flat_map(|pin| pick_signal(&mut rng, &words, pin.width))
            .collect();
        words.push(builder.add_block(&block_type, &inputs));
    }
    // Two clocks and a reset.
    let controls =
        (seed % 4 == 3).then(|| ["clk0", "clk1", "rst"].map(|name| builder.add_input(name, 1)[0]));
    for register_output in register_outputs {
        let width = register_output.len();
        let mut pins = pick_signal(&mut rng, &words, width);
        let register = if let Some([first_clock, second_clock, reset]) = controls {
            let register = generate_register(&mut rng, width);
            pins.push(if rng.bool() {
                first_clock
            } else {
                second_clock
            });
            pins.extend(register.enable.map(|_| pick_signal(&mut rng, &words, 1)[0]));
            pins.extend(register.reset.as_ref().map(|_| reset));
            register
        } else {
            pins.push(builder.get_or_supply_clock());
            Register::new_delay((0..width).map(|_| Some(rng.bool())))
        };
        let stored = builder.add_block(&BlockType::from_register(register), &pins);
        builder.connect_bits(&register_output, &stored).unwrap();
    }
    for output in 0..3 {
        builder.add_output(
            format!("o{output}"),
            &pick_signal(&mut rng, &words, max_width),
        );
    }
    builder.build_circuit().unwrap().with_clock_port()
}
