//! A design as sheets: its top, and each block type that only it uses.

use std::sync::Arc;

use super::{Analysis, Scene, Sheet};
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Definition, Design, ElaborateError, ElaborateErrorKind};
use crate::expression::Value;
use crate::ir::Circuit;

/// Cheap to clone, so a copy is a snapshot for undo or for another thread.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub(super) sheets: Vec<Arc<Sheet>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SheetId(pub(super) usize);

/// A sheet, and the values of its parameters where it was entered.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub sheet: SheetId,
    pub settings: Vec<(Name, Value)>,
}

impl SheetId {
    pub const TOP: Self = Self(0);
}

impl Sheet {
    /// Opens a definition, and lays out whatever its drawing leaves out.
    pub fn open(
        definition: &Definition,
        catalog: &BlockCatalog,
        settings: &[(Name, Value)],
    ) -> Self {
        let (mut sheet, unplaced) = Self::read(
            definition,
            &definition.resolve_parameters(settings).unwrap_or_default(),
        );
        sheet.fit_in(&unplaced, catalog);
        sheet.route(catalog);
        sheet
    }
}

impl Project {
    pub fn empty(name: &str) -> Self {
        Self {
            sheets: vec![Arc::new(Sheet::named(name))],
        }
    }

    /// `settings` are for the top, and choose among its cases.
    pub fn open(
        design: &Design,
        libraries: &Arc<BlockCatalog>,
        settings: &[(Name, Value)],
    ) -> Self {
        let catalog = libraries.with_blocks(design.blocks.iter().cloned());
        let blocks = design
            .blocks
            .iter()
            .map(|block| Sheet::open(block, &catalog, &[]));
        Self {
            sheets: [Sheet::open(&design.top, &catalog, settings)]
                .into_iter()
                .chain(blocks)
                .map(Arc::new)
                .collect(),
        }
    }

    /// Makes these the defaults of the top's parameters, if it accepts them.
    pub fn set_defaults(&mut self, settings: &[(Name, Value)]) -> Result<(), ElaborateErrorKind> {
        self.top().header.resolve_parameters(settings)?;
        for parameter in
            &mut Arc::make_mut(&mut Arc::make_mut(&mut self.sheets[0]).header).parameters
        {
            if let Some((_, value)) = settings.iter().rfind(|(name, _)| *name == parameter.name) {
                parameter.default = Some(value.into());
            }
        }
        Ok(())
    }

    /// The design as it is saved.
    pub fn design(&self) -> Design {
        Design::new(
            self.sheets[0].definition(),
            self.sheets[1..]
                .iter()
                .map(|sheet| sheet.definition())
                .collect(),
        )
    }

    pub fn top(&self) -> &Sheet {
        &self.sheets[0]
    }

    pub fn sheet(&self, id: SheetId) -> Option<&Arc<Sheet>> {
        self.sheets.get(id.0)
    }

    /// The sheet of one of the design's own block types.
    pub fn block(&self, name: &str) -> Option<SheetId> {
        (1..self.sheets.len())
            .rfind(|index| self.sheets[*index].name() == name)
            .map(SheetId)
    }

    pub fn part_count(&self) -> usize {
        self.sheets.iter().map(|sheet| sheet.part_count()).sum()
    }

    /// The libraries, and the pins and parameters of the design's own block types.
    pub fn signatures(&self, libraries: &Arc<BlockCatalog>) -> Arc<BlockCatalog> {
        libraries.with_blocks(self.sheets[1..].iter().map(|sheet| sheet.signature()))
    }

    /// The circuit of one sheet, with every net under the name that the sheet gives it.
    pub fn circuit(
        &self,
        site: &Site,
        libraries: &Arc<BlockCatalog>,
    ) -> Result<Circuit, ElaborateError> {
        let blocks = self.sheets[1..]
            .iter()
            .map(|sheet| sheet.definition())
            .collect();
        libraries.elaborate_design(
            &Design::new(
                self.sheets[site.sheet.0].definition_with_named_nets(),
                blocks,
            ),
            &site.settings,
        )
    }

    pub fn draw(&self, site: &Site, libraries: &Arc<BlockCatalog>) -> (Analysis, Scene) {
        let (sheet, catalog) = (&self.sheets[site.sheet.0], self.signatures(libraries));
        let analysis = Analysis::new(sheet, &catalog, &site.settings);
        let scene = Scene::new(sheet, &analysis, &catalog);
        (analysis, scene)
    }
}

/// Why an edit was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    pub(super) fn gone() -> Self {
        Self("That is no longer on the sheet".into())
    }
}
