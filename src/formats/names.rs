//! Gives everything in a written file a name that is legal there, unique, and as close as can be to its own.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Notes;
use crate::base::Name;
use crate::ir::{Bit, Block, BlockType, Circuit, Direction, Net};

/// How many renames a note spells out.
const RENAMES_SHOWN: usize = 20;

/// A format's rules for names.
#[derive(Clone, Copy)]
pub struct Spelling {
    /// The nearest legal name. It must stay legal when `_1` is appended.
    pub legal: fn(&str) -> Name,
    /// The same for all names that the format takes to be one.
    pub key: fn(&str) -> Name,
}

impl Spelling {
    pub const fn exact(legal: fn(&str) -> Name) -> Self {
        Self {
            legal,
            key: |name| name.into(),
        }
    }
}

/// `name` with `_` for each character that is not `allowed`.
pub fn with_only(name: &str, allowed: impl Fn(char) -> bool) -> Name {
    if name.is_empty() {
        "_".into()
    } else {
        name.chars()
            .map(|c| if allowed(c) { c } else { '_' })
            .collect()
    }
}

/// The names in one scope of a file.
pub struct Namer {
    spelling: Spelling,
    taken: FxHashSet<Name>,
    last_suffix: FxHashMap<Name, usize>,
    renames: Vec<(Name, Name)>,
}

impl Namer {
    pub fn new(spelling: Spelling) -> Self {
        Self {
            spelling,
            taken: FxHashSet::default(),
            last_suffix: FxHashMap::default(),
            renames: Vec::new(),
        }
    }

    /// A new name like `stem`, for something that the user has not named.
    pub fn invent(&mut self, stem: &str) -> Name {
        let stem = (self.spelling.legal)(stem);
        let mut name = stem.clone();
        while !self.taken.insert((self.spelling.key)(&name)) {
            let suffix = self.last_suffix.entry(stem.clone()).or_default();
            *suffix += 1;
            name = format_compact!("{stem}_{suffix}");
        }
        name
    }

    /// Keeps a name that is written elsewhere from being given out.
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert((self.spelling.key)(name));
    }

    pub fn claim(&mut self, wanted: &str) -> Name {
        let name = self.invent(wanted);
        if name != wanted {
            self.renames.push((wanted.into(), name.clone()));
        }
        name
    }

    /// Claims names together, so that one which must change never displaces one which need not.
    pub fn claim_all(&mut self, wanted: &[Name]) -> Vec<Name> {
        let mut is_free = |name: &Name| {
            (self.spelling.legal)(name) == name && self.taken.insert((self.spelling.key)(name))
        };
        let free: Vec<bool> = wanted.iter().map(&mut is_free).collect();
        wanted
            .iter()
            .zip(free)
            .map(|(name, free)| if free { name.clone() } else { self.claim(name) })
            .collect()
    }

    /// A name for each block that has one or `needs` one, and an empty name for each other.
    pub fn instances(
        &mut self,
        circuit: &Circuit,
        needs: impl Fn(&BlockType) -> bool,
    ) -> Vec<Name> {
        let name = |block: Block| match circuit.get_block_name(block.id) {
            Some(name) => self.claim(name),
            None if needs(block.block_type) => {
                self.invent(&format_compact!("u{}", block.id.index()))
            }
            None => Name::default(),
        };
        circuit.iter_blocks().map(name).collect()
    }

    pub fn report(self, notes: &mut Notes) {
        if self.renames.is_empty() {
            return;
        }
        let rename = |(old, new): &(Name, Name)| format!("`{}` to `{new}`", old.escape_debug());
        let shown = self
            .renames
            .iter()
            .take(RENAMES_SHOWN)
            .map(rename)
            .join(", ");
        match self.renames.len().saturating_sub(RENAMES_SHOWN) {
            0 => notes.add(format!("renamed {shown}")),
            more => notes.add(format!("renamed {shown}, and {more} more")),
        }
    }
}

/// The names of a flat circuit's bits, in a format that knows no buses.
pub struct BitNames {
    names: Vec<Name>,
    /// The name of each output bit, which may not be the name of its net.
    pub outputs: Vec<(Name, Bit)>,
}

impl BitNames {
    /// The name of each input bit and of each output bit. An input that is an output too keeps its one name.
    pub fn of_ports(circuit: &Circuit, namer: &mut Namer) -> [Vec<(Name, Bit)>; 2] {
        let port_bits = |direction| {
            circuit
                .iter_port_nets(direction)
                .flat_map(Net::iter_named_bits)
        };
        let ports = port_bits(Direction::Input)
            .chain(port_bits(Direction::Output))
            .unique()
            .collect_vec();
        let claimed = namer.claim_all(&ports.iter().map(|(name, _)| name.clone()).collect_vec());
        let claimed: FxHashMap<(Name, Bit), Name> = ports.into_iter().zip(claimed).collect();
        [Direction::Input, Direction::Output].map(|it| {
            port_bits(it)
                .map(|port| (claimed[&port].clone(), port.1))
                .collect()
        })
    }

    pub fn new(circuit: &Circuit, namer: &mut Namer) -> Self {
        let [inputs, outputs] = Self::of_ports(circuit, namer);
        let mut names = vec![Name::default(); circuit.bit_count()];
        inputs
            .into_iter()
            .for_each(|(name, bit)| names[bit.index()] = name);
        let mut labels = circuit.compute_bit_names();
        for ((own, bit), (name, _)) in circuit
            .iter_outputs()
            .flat_map(Net::iter_named_bits)
            .zip(&outputs)
        {
            // A register keeps its own name, and the output is a copy.
            let takes_name = |block: Block| {
                !matches!(block.block_type, BlockType::Register(_))
                    || labels[bit.index()] == Some(own)
            };
            if names[bit.index()].is_empty() && circuit.get_driver(bit).is_some_and(takes_name) {
                names[bit.index()] = name.clone();
            }
        }
        let unnamed = circuit
            .iter_bits()
            .filter(|bit| names[bit.index()].is_empty());
        let (bits, wanted): (Vec<Bit>, Vec<Name>) = unnamed
            .filter_map(|bit| Some((bit, labels[bit.index()].take()?)))
            .unzip();
        bits.into_iter()
            .zip(namer.claim_all(&wanted))
            .for_each(|(bit, name)| names[bit.index()] = name);
        for (index, name) in names
            .iter_mut()
            .enumerate()
            .filter(|(_, name)| name.is_empty())
        {
            *name = namer.invent(&format_compact!("n{index}"));
        }
        Self { names, outputs }
    }

    pub fn of(&self, bit: Bit) -> &Name {
        &self.names[bit.index()]
    }

    /// The outputs that are not the name of their net, and so must be driven from it.
    pub fn copies(&self) -> impl Iterator<Item = &(Name, Bit)> {
        self.outputs
            .iter()
            .filter(|(name, bit)| name != self.of(*bit))
            .unique()
    }
}
