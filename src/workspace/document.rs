//! Designs and circuits opened for drawing, and the files that they are saved to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::comments::{has_comments, with_comments};
use super::{Workspace, files, read_text, save};
use crate::base::FileError;
use crate::base::Name;
use crate::elaboration::{DecompiledDesign, Design, Repetition};
use crate::expression::Value;
use crate::formats::{Format, ReadOptions, ron};
use crate::frontend::{SourceSet, list_included_files};
use crate::ir::{Circuit, Net};
use crate::rules::hash_text;
use crate::schematic::svg;
use crate::schematic::{Project, Site, drawable};

#[derive(Clone, Debug)]
pub struct Document {
    pub project: Project,
    /// The design file that it came from. Any other format is only imported, and never saved over.
    pub file: Option<DesignFile>,
    /// The files that it was imported from, which no output may replace.
    pub imported_files: Vec<PathBuf>,
    /// The circuit that the project was made from, if it was not drawn.
    pub source: Option<Source>,
    /// Whether the project means what its source does, rather than only picturing it.
    pub is_exact: bool,
    pub notes: Vec<String>,
}

/// A circuit that nobody drew, and how it is shown.
#[derive(Clone, Debug)]
pub struct Source {
    pub circuit: Arc<Circuit>,
    pub repetition: Repetition,
    /// The bits that each net of the top sheet stands for.
    pub nets: Arc<[Net]>,
}

/// A design file as it was when it was last read or written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DesignFile {
    pub path: PathBuf,
    /// `None` to replace whatever is there.
    digest: Option<u64>,
    /// The file's text, if it has comments for saving to keep.
    comments: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SaveError {
    #[error("the file has changed on disk since it was opened")]
    ChangedOnDisk,
    #[error(transparent)]
    File(#[from] FileError),
}

fn digest(text: &str) -> Option<u64> {
    Some(hash_text(text))
}

impl DesignFile {
    /// A file that the user has chosen to write, with the comments of the one that the design came from.
    pub fn chosen(path: &Path, origin: Option<&Self>) -> Self {
        let comments = origin
            .map(|origin| origin.comments.clone())
            .unwrap_or_default();
        Self {
            path: files::resolved(path),
            digest: None,
            comments,
        }
    }

    pub fn is_at(&self, path: &Path) -> bool {
        self.path == files::resolved(path)
    }

    /// Replaces the file whole, unless someone else has changed it.
    pub fn save(&self, design: &Design) -> Result<Self, SaveError> {
        if self.digest.is_some()
            && self.path.exists()
            && digest(&read_text(&self.path)?) != self.digest
        {
            return Err(SaveError::ChangedOnDisk);
        }
        let text = with_comments(&ron::print(design), &self.comments);
        save(&self.path, text.as_bytes())?;
        Ok(Self {
            digest: digest(&text),
            ..self.clone()
        })
    }
}

impl Document {
    pub fn of(project: Project) -> Self {
        Self {
            project,
            file: None,
            imported_files: Vec::new(),
            source: None,
            is_exact: true,
            notes: Vec::new(),
        }
    }
}

impl Workspace {
    /// Opens a file of any format. A design opens even if it is unfinished or wrong.
    pub fn open_document(
        &self,
        sources: &SourceSet,
        options: &ReadOptions,
    ) -> Result<Document, FileError> {
        if sources.get_format()? != Format::Design || options.top.is_some() {
            let read = self.read_sources(sources, options)?;
            let includes = list_included_files(sources, options);
            let other_files = sources
                .lists()
                .iter()
                .chain(&includes)
                .map(PathBuf::as_path);
            let imported_files = sources.iter_paths().chain(other_files);
            return Ok(Document {
                notes: read.notes,
                imported_files: imported_files.map(files::resolved).collect(),
                ..self.circuit_document(read.circuit)
            });
        }
        let path = sources.as_single_file().expect("a design is one file");
        options
            .reject_literal_settings()
            .map_err(|error| error.in_file(path))?;
        let text = read_text(path)?;
        let design = ron::parse(&text).map_err(|error| error.in_file(path))?;
        let comments = if has_comments(&text) {
            text.clone()
        } else {
            String::new()
        };
        let file = DesignFile {
            path: files::resolved(path),
            digest: digest(&text),
            comments,
        };
        Ok(Document {
            file: Some(file),
            ..self.design_document(&design, &options.settings)
        })
    }

    /// Opens a file to edit. A design takes the settings as its defaults, where the user can see and change them.
    pub fn open_with_defaults(
        &self,
        sources: &SourceSet,
        options: &ReadOptions,
    ) -> Result<Document, FileError> {
        let mut document = self.open_document(sources, options)?;
        if document.file.is_some() && !options.settings.is_empty() {
            document
                .project
                .set_defaults(&options.settings)
                .map_err(|cause| FileError::new(sources.path(), cause))?;
            document
                .notes
                .push("Saving keeps the values from --set as the design's defaults.".into());
        }
        Ok(document)
    }

    pub fn design_document(&self, design: &Design, settings: &[(Name, Value)]) -> Document {
        Document::of(Project::open(design, &self.context().catalog, settings))
    }

    pub fn circuit_document(&self, circuit: Circuit) -> Document {
        self.circuit_document_as(Arc::new(circuit), Repetition::Folded)
    }

    pub fn circuit_document_as(&self, circuit: Arc<Circuit>, repetition: Repetition) -> Document {
        let DecompiledDesign {
            design,
            is_exact,
            nets,
        } = drawable(&circuit, &self.context().catalog, repetition);
        let source = Some(Source {
            circuit,
            repetition,
            nets: nets.into(),
        });
        Document {
            source,
            is_exact,
            ..self.design_document(&design, &[])
        }
    }

    /// Writes a picture of a file's top sheet. Returns notes for the user.
    pub fn draw(
        &self,
        input: &SourceSet,
        options: &ReadOptions,
        repetition: Repetition,
        output: &Path,
    ) -> Result<Vec<String>, FileError> {
        let Document {
            project,
            source,
            notes,
            ..
        } = match repetition {
            Repetition::Folded => self.open_document(input, options)?,
            Repetition::Unfolded => {
                let read = self.read_sources(input, options)?;
                Document {
                    notes: read.notes,
                    ..self.circuit_document_as(Arc::new(read.circuit), repetition)
                }
            }
        };
        let settings = if source.is_none() {
            options.settings.clone()
        } else {
            Vec::new()
        };
        if !settings.is_empty() {
            project
                .top()
                .header
                .resolve_parameters(&settings)
                .map_err(|cause| FileError::new(input.path(), cause))?;
        }
        let (_, scene) = project.draw(
            &Site {
                settings,
                ..Site::default()
            },
            &self.context().catalog,
        );
        save(output, svg::print(&scene, project.top().name()).as_bytes()).map(|()| notes)
    }
}
