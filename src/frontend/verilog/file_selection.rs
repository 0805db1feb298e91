//! Decides which files of a source set form the compilation unit, and in which order.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::compilation_unit::CompilationUnit;
use super::outline::Outline;
use crate::base::{FileError, Name};
use crate::formats::{Format, ReadOptions, SettingValue, contents, text};
use crate::frontend::source_set::{FileRole, SourceFile, SourceSet};

/// The files that reading `sources` opens through `` `include ``, `$readmemh` and `$readmemb`.
pub fn list_included_files(sources: &SourceSet, options: &ReadOptions) -> Vec<PathBuf> {
    if sources.get_format() != Ok(Format::Verilog) {
        return Vec::new();
    }
    // Sources that cannot be loaded end the run before it writes anything.
    let Ok(unit) = load_compilation_unit(sources, options) else {
        return Vec::new();
    };
    let mut files = unit.included_files.iter().cloned().collect_vec();
    files.extend(unit.list_memory_files().into_iter().map(|(_, path)| path));
    for (_, value) in &options.literal_settings {
        if let SettingValue::String(name) | SettingValue::Word(name) = value
            && unit.has_memory_file_call()
        {
            let directory = sources.iter_paths().next().and_then(Path::parent);
            files.extend(unit.find_file(name, [Path::new("")].into_iter().chain(directory)));
        }
    }
    files
}

pub(super) fn load_compilation_unit(
    sources: &SourceSet,
    options: &ReadOptions,
) -> Result<CompilationUnit, FileError> {
    let (libraries, mut files): (Vec<&SourceFile>, Vec<&SourceFile>) = sources
        .iter_files()
        .partition(|file| file.role == FileRole::Library);
    let join_files = |files: &[&SourceFile]| {
        let mut unit = CompilationUnit::new([&sources.preprocessor, &options.preprocessor]);
        for file in files {
            unit.append_file(&file.path)?;
        }
        Ok::<_, FileError>(unit)
    };

    // A directory gives no order, so the files of macros and packages come first.
    if files.iter().any(|file| file.role == FileRole::Discovered) {
        files.sort_by_cached_key(|file| read_or_empty(&file.path).contains("endmodule"));
    }
    let mut unit = join_files(&files)?;

    // A file that another includes would define its modules twice, or may be a fragment of a module.
    let included_files: FxHashSet<PathBuf> = unit
        .included_files
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let file_count = files.len();
    files.retain(|file| {
        let path = file.path.canonicalize().unwrap_or_default();
        file.role == FileRole::Named || !included_files.contains(&path)
    });
    if files.len() < file_count {
        unit = join_files(&files)?;
    }

    if !libraries.is_empty() {
        append_library_modules(&mut unit, &libraries, options.top.as_ref())?;
    }
    Ok(unit)
}

/// Appends those modules of `libraries` that `unit` or `top` needs and does not define.
fn append_library_modules(
    unit: &mut CompilationUnit,
    libraries: &[&SourceFile],
    top: Option<&Name>,
) -> Result<(), FileError> {
    let library_offset = unit.text.len();
    let mut unread_files = Vec::new();
    for file in libraries {
        let source = read_or_empty(&file.path);
        let modules = Outline::from_text(&source).modules;
        let names: FxHashSet<Name> = modules.iter().map(|module| module.name.into()).collect();
        unread_files.push((&file.path, names));
    }

    loop {
        let outline = Outline::from_text(&unit.text);
        let own_modules = outline
            .modules
            .iter()
            .filter(|module| module.range.start < library_offset);
        let roots = own_modules.map(|module| module.name);
        let used_names = outline.collect_hierarchy(roots.chain(top.map(Name::as_str)));

        let missing_names = used_names
            .iter()
            .filter(|name| outline.find_module(name).is_none());
        let needed_indices = missing_names
            .filter_map(|name| {
                unread_files
                    .iter()
                    .position(|(_, names)| names.contains(*name))
            })
            .sorted()
            .dedup()
            .collect_vec();
        if needed_indices.is_empty() {
            let mut unused_ranges = Vec::new();
            for module in &outline.modules {
                let first_definition = outline.find_module(module.name);
                let is_used = used_names.contains(module.name)
                    && first_definition.is_some_and(|first| first.range == module.range);
                if module.range.start >= library_offset && !is_used {
                    unused_ranges.push(module.range.clone());
                }
            }
            for range in unused_ranges {
                unit.erase_range(range);
            }
            return Ok(());
        }
        for (removed_count, index) in needed_indices.into_iter().enumerate() {
            unit.append_file(unread_files.remove(index - removed_count).0)?;
        }
    }
}

/// A file that cannot be read is reported when it is appended.
fn read_or_empty(path: &Path) -> String {
    text(&contents(path).unwrap_or_default()).into_owned()
}
