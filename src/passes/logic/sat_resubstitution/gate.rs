//! Gate types (an AND gate or one output of a cell) and their instances in a netlist.

use smallvec::SmallVec;

use crate::aig::truth_table::{Cube, MAX_VARIABLES, VARIABLE_TABLES, compute_isop, swap_variables};
use crate::aig::{Aig, Lit, Node, SimulationVector};

/// The index of a [`GateType`] in its gate library.
pub(super) type GateTypeId = u16;

/// The type of the primary inputs and of the constant, in every library.
pub(super) const INPUT_TYPE: GateTypeId = 0;
/// The type of the output ports, in every library.
pub(super) const OUTPUT_TYPE: GateTypeId = 1;
/// The type of the two-input AND gates of an AIG, in every library.
pub(super) const AND_TYPE: GateTypeId = 2;

pub(super) struct GateType {
    pub area: f32,
    /// The delay from each input pin to the output.
    pub delays: SmallVec<[f32; 6]>,
    /// The function as a single-output AIG.
    pub aig: Aig,
    /// The function as a sum of products, or its complement if `is_inverted`.
    pub cubes: Vec<Cube>,
    pub is_inverted: bool,
    /// Whether the function is symmetric in its first two inputs.
    pub is_symmetric: bool,
    /// The index of the cell in the cell library, and the index of the output in the cell.
    pub cell_output: (u32, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NetlistGate {
    inputs: [Lit; MAX_VARIABLES],
    input_count: u8,
    pub type_id: GateTypeId,
    /// The other output of a two-output cell; otherwise [`Node::CONSTANT`].
    pub sibling: Node,
}

impl GateType {
    pub fn new(aig: Aig, area: f32, delays: SmallVec<[f32; 6]>, cell_output: (u32, u8)) -> Self {
        let table = aig.outputs[0].get_word(&aig.simulate_words(&VARIABLE_TABLES));

        // Keep the polarity that takes fewer word operations to simulate.
        let count_operations = |cubes: &[Cube]| {
            cubes
                .iter()
                .map(|cube| 1 + cube.literal_count())
                .sum::<u32>()
        };
        let (is_inverted, cubes) = std::cmp::min_by_key(
            (false, compute_isop(table)),
            (true, compute_isop(!table)),
            |(_, cubes)| count_operations(cubes),
        );
        let is_symmetric = swap_variables(table, 0, 1) == table;
        Self {
            area,
            delays,
            aig,
            cubes,
            is_inverted,
            is_symmetric,
            cell_output,
        }
    }

    /// An AND of `input_count` inputs whose pin delays equal `area`; constant 0 if it has no
    /// inputs.
    pub fn new_and(input_count: usize, area: f32) -> Self {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(input_count);
        let output = if input_count == 0 {
            Lit::FALSE
        } else {
            aig.create_nary_and(&inputs)
        };
        aig.outputs = vec![output];
        Self::new(aig, area, SmallVec::from_elem(area, input_count), (0, 0))
    }

    /// Simulates a gate of this type on `inputs`, whose node values `get_words` returns.
    #[inline]
    pub fn compute_table<'a, const WORDS: usize>(
        &self,
        inputs: &[Lit],
        get_words: impl Fn(Node) -> &'a [u64; WORDS],
    ) -> SimulationVector<WORDS> {
        let mut sum = SimulationVector::<WORDS>::ZERO;
        for cube in &self.cubes {
            let mut product = SimulationVector::<WORDS>::ONES;
            let mut remaining_pins = cube.positive | cube.negative;
            while remaining_pins != 0 {
                let pin = remaining_pins.trailing_zeros();
                let input = inputs[pin as usize] ^ (cube.negative >> pin & 1 == 1);
                for (word, input_word) in product.0.iter_mut().zip(get_words(input.node())) {
                    *word &= input_word ^ input.inversion_mask();
                }
                remaining_pins &= remaining_pins - 1;
            }
            sum = sum | product;
        }
        sum.invert_if(self.is_inverted)
    }
}

impl NetlistGate {
    pub const INPUT: Self = Self {
        inputs: [Lit::FALSE; MAX_VARIABLES],
        input_count: 0,
        type_id: INPUT_TYPE,
        sibling: Node::CONSTANT,
    };

    pub fn new(type_id: GateTypeId, inputs: &[Lit]) -> Self {
        let mut gate = Self {
            type_id,
            input_count: inputs.len() as u8,
            ..Self::INPUT
        };
        gate.inputs[..inputs.len()].copy_from_slice(inputs);
        gate
    }

    #[inline]
    pub fn inputs(&self) -> &[Lit] {
        &self.inputs[..usize::from(self.input_count)]
    }

    #[inline]
    pub fn map_inputs(mut self, mut map_lit: impl FnMut(Lit) -> Lit) -> Self {
        for input in &mut self.inputs[..usize::from(self.input_count)] {
            *input = map_lit(*input);
        }
        self
    }

    /// Translates each input through `node_map`, which has the new literal of each node.
    #[inline]
    pub fn map_through(self, node_map: &[Lit]) -> Self {
        self.map_inputs(|input| input.map_through(node_map))
    }

    pub fn with_sibling(self, sibling: Node) -> Self {
        Self { sibling, ..self }
    }
}
