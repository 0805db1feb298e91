//! Expands reads and writes at a variable index into multiplexers. GHDL 2.0 would leave out the upper positions of a
//! slice such as `a(2 * n + 5 downto 2 * n + 4)`.

use super::dump::{Gate, GateId, Module, Net, NetId, Pin, create_version_error};
use super::module::Result;

const INDEX_WIDTH: usize = 32;

/// One variable index: the bit offset is `index * step`, where `index` is below `count`.
struct Dimension {
    index: Net,
    step: usize,
    count: usize,
}

struct Expander<'m, 'a> {
    module: &'m mut Module<'a>,
    next_net: u32,
}

/// Replaces each `$dyn_extract` and `$dyn_insert` of `module` by gates that drive the same net.
pub fn expand_indices(module: &mut Module) -> Result<()> {
    let next_net = module
        .drivers
        .keys()
        .map(|net| net.0 + 1)
        .max()
        .unwrap_or(0);
    let gate_count = module.gates.len();
    let mut expander = Expander { module, next_net };
    for id in 0..gate_count {
        let result = match expander.module.gates[id].type_name {
            "$dyn_extract" => expander.expand_read(id)?,
            "$dyn_insert" => expander.expand_write(id)?,
            _ => continue,
        };
        let gate = &mut expander.module.gates[id];
        gate.type_name = "$nop";
        gate.inputs = vec![create_pin(result)];
    }
    Ok(())
}

fn create_pin(net: Net) -> Pin<'static> {
    Pin {
        name: "",
        net: Some(net),
    }
}

impl Expander<'_, '_> {
    fn add_gate(
        &mut self,
        type_name: &'static str,
        inputs: &[Net],
        parameters: &[usize],
        width: usize,
    ) -> Net {
        let net = Net {
            id: NetId(self.next_net),
            width,
        };
        self.next_net += 1;
        self.module.drivers.insert(net.id, self.module.gates.len());
        self.module.gates.push(Gate {
            type_name,
            parameters: parameters
                .iter()
                .map(|parameter| *parameter as u32)
                .collect(),
            inputs: inputs.iter().copied().map(create_pin).collect(),
            outputs: vec![create_pin(net)],
            ..Gate::default()
        });
        net
    }

    fn extract_slice(&mut self, word: Net, offset: usize, width: usize) -> Net {
        self.add_gate("$extract", &[word], &[offset], width)
    }

    /// GHDL adds the constant part of a slice's index, a `$const_SB32`, in only the bits of the unsigned variable part.
    /// Returns such a sum in [`INDEX_WIDTH`] bits, and any other `index` as it is.
    fn widen_slice_index(&mut self, index: Net) -> Result<Net> {
        let get_driver = |net: Net| {
            self.module
                .drivers
                .get(&net.id)
                .map(|id| &self.module.gates[*id])
        };
        let (type_name, constant_position) = match get_driver(index).map(|gate| gate.type_name) {
            Some("$add") => ("$add", 1),
            Some("$sub") => ("$sub", 0),
            _ => return Ok(index),
        };
        let sum = get_driver(index).expect("the index has a driver");
        let variable = sum.get_input(1 - constant_position)?;
        let constant = get_driver(sum.get_input(constant_position)?)
            .filter(|gate| gate.type_name == "$const_SB32");
        let value = constant.map(|gate| gate.get_parameter(0)).transpose()?;
        let Some(value) =
            value.filter(|value| value.cast_signed() >= 0 && index.width < INDEX_WIDTH)
        else {
            return Ok(index);
        };
        let mut operands = [self.add_gate("$uextend", &[variable], &[], INDEX_WIDTH); 2];
        operands[constant_position] =
            self.add_gate("$const_UB32", &[], &[value as usize], INDEX_WIDTH);
        Ok(self.add_gate(type_name, &operands, &[], INDEX_WIDTH))
    }

    /// The dimensions of `position` in a word of `word_width` bits, the outermost first.
    fn list_dimensions(&mut self, position: Net, word_width: usize) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        let mut pending = vec![position];
        while let Some(net) = pending.pop() {
            let gate = self
                .module
                .drivers
                .get(&net.id)
                .map(|id| &self.module.gates[*id]);
            match gate {
                Some(gate) if gate.type_name == "$addidx" => {
                    pending.extend([gate.get_input(0)?, gate.get_input(1)?])
                }
                Some(gate) if gate.type_name == "$memidx" => dimensions.push(Dimension {
                    index: gate.get_input(0)?,
                    step: (gate.get_parameter(0)? as usize).max(1),
                    count: gate.get_parameter(1)? as usize + 1,
                }),
                _ => return Err(create_version_error("a variable index")),
            }
        }
        dimensions.sort_by_key(|dimension| std::cmp::Reverse(dimension.step));
        let mut outer_width = word_width;
        for dimension in &mut dimensions {
            dimension.index = self.widen_slice_index(dimension.index)?;
            // Only the index of a slice has more bits than its count needs, and that count may be too small.
            if dimension.index.width > count_index_bits(dimension.count) {
                dimension.count = dimension.count.max(outer_width.div_ceil(dimension.step));
            }
            if dimension.index.width < count_index_bits(dimension.count) {
                dimension.count = 1 << dimension.index.width;
            }
            outer_width = dimension.step;
        }
        Ok(dimensions)
    }

    /// For each dimension, the bits of its index that tell its positions apart.
    fn list_select_bits(&mut self, dimensions: &[Dimension]) -> Vec<Vec<Net>> {
        let extract_bits = |dimension: &Dimension| {
            let positions = 0..count_index_bits(dimension.count);
            positions
                .map(|position| self.extract_slice(dimension.index, position, 1))
                .collect()
        };
        dimensions.iter().map(extract_bits).collect()
    }

    fn expand_read(&mut self, id: GateId) -> Result<Net> {
        let gate = &self.module.gates[id];
        let word = gate.get_input(0)?;
        let offset = gate.get_parameter(0)? as usize;
        let width = gate.outputs[0].net.map_or(0, |net| net.width);
        let dimensions = self.list_dimensions(gate.get_input(1)?, word.width)?;
        let selects = self.list_select_bits(&dimensions);
        let result = self.select_slice(word, offset, width, &dimensions, &selects);
        result.ok_or_else(|| create_version_error("a variable index"))
    }

    /// `None` if every position is outside `word`.
    fn select_slice(
        &mut self,
        word: Net,
        offset: usize,
        width: usize,
        dimensions: &[Dimension],
        selects: &[Vec<Net>],
    ) -> Option<Net> {
        let Some((dimension, inner_dimensions)) = dimensions.split_first() else {
            return (offset + width <= word.width).then(|| self.extract_slice(word, offset, width));
        };
        let mut choices: Vec<Net> = (0..dimension.count)
            .map_while(|index| {
                self.select_slice(
                    word,
                    offset + index * dimension.step,
                    width,
                    inner_dimensions,
                    &selects[1..],
                )
            })
            .collect();
        for select in &selects[0] {
            let merge_pair = |pair: &[Net]| match *pair {
                [low, high] => self.add_gate("$mux2", &[*select, low, high], &[], width),
                _ => pair[0],
            };
            choices = choices.chunks(2).map(merge_pair).collect();
        }
        choices.pop()
    }

    fn expand_write(&mut self, id: GateId) -> Result<Net> {
        let gate = &self.module.gates[id];
        let [word, data] = [gate.get_input(0)?, gate.get_input(1)?];
        let offset = gate.get_parameter(0)? as usize;
        let dimensions = self.list_dimensions(gate.get_input(2)?, word.width)?;
        let mut positions = vec![(offset, self.add_gate("$const_UB32", &[], &[1], 1))];
        for (dimension, selects) in dimensions.iter().zip(self.list_select_bits(&dimensions)) {
            let enables = self.decode_index(&selects, dimension.count);
            let mut inner_positions = Vec::new();
            for (offset, outer_enable) in positions {
                for (index, enable) in enables.iter().enumerate() {
                    let enable = self.add_gate("$and", &[outer_enable, *enable], &[], 1);
                    inner_positions.push((offset + index * dimension.step, enable));
                }
            }
            positions = inner_positions;
        }
        positions.retain(|(offset, _)| offset + data.width <= word.width);
        positions.sort_by_key(|(offset, _)| *offset);

        // The finished slices, and the bits after them that the next position may overlap.
        let mut slices = Vec::new();
        let mut overlap: Option<Net> = None;
        let mut start = 0;
        for (offset, enable) in positions {
            let end = start + overlap.map_or(0, |net| net.width);
            let mut window = self.extract_slice(word, end, offset + data.width - end);
            if let Some(overlap) = overlap {
                window = self.add_gate(
                    "$concat2",
                    &[window, overlap],
                    &[],
                    window.width + overlap.width,
                );
            }
            slices.push(self.extract_slice(window, 0, offset - start));
            let old = self.extract_slice(window, offset - start, data.width);
            overlap = Some(self.add_gate("$mux2", &[enable, old, data], &[], data.width));
            start = offset;
        }
        let end = start + overlap.map_or(0, |net| net.width);
        slices.extend(overlap);
        slices.push(self.extract_slice(word, end, word.width - end));
        slices.retain(|slice| slice.width > 0);
        slices.reverse();
        Ok(self.add_gate("$concatn", &slices, &[], word.width))
    }

    /// For each of the first `count` values of `selects`, the net that is 1 at that value.
    fn decode_index(&mut self, selects: &[Net], count: usize) -> Vec<Net> {
        let mut enables = vec![self.add_gate("$const_UB32", &[], &[1], 1)];
        for select in selects {
            let mut next_enables = Vec::new();
            for literal in [self.add_gate("$not", &[*select], &[], 1), *select] {
                for enable in &enables {
                    next_enables.push(self.add_gate("$and", &[*enable, literal], &[], 1));
                }
            }
            enables = next_enables;
        }
        enables.truncate(count);
        enables
    }
}

fn count_index_bits(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}
