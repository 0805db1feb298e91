//! Seeded random circuits, with every kind of block.

use std::sync::Arc;

use akin::ir::{
    Bit, BlockType, Circuit, CircuitBuilder, Clocking, Direction, Gate, IndexRange, Level, Net,
    WordOperator,
};
use akin::ir::{Register, Reset, ShiftKind, Signal, Signedness, SopTable};
use akin::technology::CellLibrary;
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// Delays that do not start at 1, which every format can hold.
    Plain,
    /// Latches, several clocks, enables, resets and any initial values.
    Any,
}

const NAMES: [&str; 8] = ["a", "wire", "signal", "x.y", "9lives", "b_", "n7", "$d"];

pub fn circuit(seed: u64, state: State) -> Circuit {
    module(&mut Rng::with_seed(seed), state, 2)
}

fn module(random: &mut Rng, state: State, levels: usize) -> Circuit {
    let mut builder = CircuitBuilder::new(format!("level{levels}"));
    let mut bits = vec![Bit::ZERO, Bit::ONE];
    for name in &NAMES[..4] {
        let (width, low) = (random.i32(1..4), random.i32(0..3));
        let [left, right] = if random.bool() {
            [low + width - 1, low]
        } else {
            [low, low + width - 1]
        };
        let net = Net {
            name: (*name).into(),
            bits: builder.create_wires(width as usize),
            range: Some(IndexRange { left, right }),
        };
        bits.extend(&net.bits);
        builder.add_port(Direction::Input, net).unwrap();
    }
    let inputs = bits[2..].to_vec();
    for _ in 0..4 * levels + 2 {
        let kind = kind(random, state, levels);
        // The simulator settles latches in no set order, so those hang on the inputs alone.
        let sources = if kind.has_boundary() && state == State::Any {
            &inputs
        } else {
            &bits
        };
        let mut pins: Signal = (0..kind.input_bit_count())
            .map(|_| sources[random.usize(..sources.len())])
            .collect();
        if let Some(position) = kind.find_clock_position()
            && (state == State::Plain || random.bool())
        {
            pins[position] = builder.get_or_supply_clock();
        }
        bits.extend(builder.add_block(&kind, &pins));
    }
    for name in &NAMES[4..] {
        let chosen: Signal = (0..random.usize(1..6))
            .map(|_| bits[random.usize(..bits.len()).max(random.usize(..bits.len()))])
            .collect();
        builder.add_output(*name, &chosen);
    }
    builder.build_circuit().unwrap()
}

fn kind(random: &mut Rng, state: State, levels: usize) -> BlockType {
    use WordOperator::*;
    let width = random.usize(1..4);
    match random.u8(..12) {
        0 | 1 => {
            let gate = random.choice(Gate::ALL).unwrap();
            BlockType::Gate {
                gate,
                inputs: if gate <= Gate::Not {
                    1
                } else {
                    random.usize(2..9)
                },
                width,
            }
        }
        2..=4 => {
            let operator = random
                .choice([
                    Mux, All, Any, Parity, Add, Subtract, Divide, Remainder, Equal, Less,
                ])
                .unwrap();
            BlockType::Word { operator, width }
        }
        5 => {
            let signedness = random
                .choice([Signedness::Signed, Signedness::Unsigned])
                .unwrap();
            BlockType::Multiply {
                a: width,
                b: random.usize(1..4),
                width: random.usize(1..8),
                signedness,
            }
        }
        6 => BlockType::Shift {
            shift: random
                .choice([ShiftKind::Left, ShiftKind::Right, ShiftKind::RightSigned])
                .unwrap(),
            width,
            amount: 2,
        },
        7 => {
            let mut row = |_| {
                (0..width)
                    .map(|_| random.bool().then(|| random.bool()))
                    .collect()
            };
            BlockType::Table(Arc::new(SopTable {
                inputs: width,
                rows: (0..2).map(&mut row).collect(),
                value: random.bool(),
            }))
        }
        8 => BlockType::Cell(
            random
                .choice(&CellLibrary::default_cmos().cells)
                .unwrap()
                .clone(),
        ),
        9 if levels > 0 => BlockType::from_body(module(random, state, levels - 1), Vec::new()),
        9 => BlockType::BitSum {
            heights: [3, 2, 0].into(),
        },
        _ => BlockType::from_register(register(random, state, width)),
    }
}

fn register(random: &mut Rng, state: State, width: usize) -> Register {
    let delay = Register::new_delay(
        (0..width).map(|_| random.bool().then(|| state == State::Any && random.bool())),
    );
    if state == State::Plain {
        return delay;
    }
    let [clock, enable, active] =
        [(); 3].map(|()| random.choice([Level::Low, Level::High]).unwrap());
    let reset = random.bool().then(|| Reset {
        active,
        value: (0..width).map(|_| random.bool()).collect(),
    });
    match random.u8(..3) {
        0 => Register {
            clocking: Clocking::Latch(clock),
            reset,
            ..delay
        },
        _ => Register {
            clocking: Clocking::Edge(clock),
            enable: random.bool().then_some(enable),
            reset,
            ..delay
        },
    }
}
