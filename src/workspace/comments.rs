//! Carries the comments of a RON file, which its parser drops, over to a new text of the same design.

use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The fields and list items that lead to an entry. An item goes by its name, or by the nets that it declares.
type Path = Vec<String>;

/// A token, and where it starts.
type Token<'a> = (usize, &'a str);

pub(super) fn has_comments(text: &str) -> bool {
    tokens(text).any(is_comment)
}

/// `new` with each comment of `old` at the entry that it was above or beside, or else at the nearest entry around that.
pub(super) fn with_comments(new: &str, old: &str) -> String {
    if !has_comments(old) {
        return new.into();
    }
    let (starts, old_entries) = (entries(new), entries(old));
    let starts: FxHashMap<&[String], usize> = starts
        .iter()
        .rev()
        .map(|(start, path)| (&path[..], *start))
        .collect();
    let mut insertions = Vec::new();
    for (at, comment) in tokens(old).filter(|token| is_comment(*token)) {
        let (before, after) =
            old_entries.split_at(old_entries.partition_point(|(start, _)| *start < at));
        let line = line_start(old, at);
        let beside = before.get(before.partition_point(|(start, _)| *start < line));
        let Some((_, path)) = beside.or(after.first()) else {
            insertions.push((
                if before.is_empty() { 0 } else { new.len() },
                format!("{comment}\n"),
            ));
            continue;
        };
        let start = (1..=path.len())
            .rev()
            .find_map(|length| starts.get(&path[..length]))
            .copied()
            .unwrap_or(0);
        let (line, end) = (
            line_start(new, start),
            new[start..].find('\n').map_or(new.len(), |end| start + end),
        );
        // Nothing can follow a comment that runs to the end of its line.
        if beside.is_some()
            && starts.contains_key(&path[..])
            && insertions.iter().all(|(other, _)| *other != end)
        {
            insertions.push((end, format!(" {comment}")));
        } else {
            let indent = &new[line..end - new[line..end].trim_start().len()];
            insertions.push((line, format!("{indent}{comment}\n")));
        }
    }
    let (mut merged, mut done) = (String::new(), 0);
    for (at, insertion) in insertions.into_iter().sorted_by_key(|(at, _)| *at) {
        merged.extend([&new[std::mem::replace(&mut done, at)..at], &insertion]);
    }
    merged + &new[done..]
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// Where the whole text, each field and each list item starts.
fn entries(text: &str) -> Vec<(usize, Path)> {
    let (code, mut path) = (
        tokens(text)
            .filter(|token| !is_comment(*token))
            .collect_vec(),
        Path::new(),
    );
    let (mut entries, mut brackets) = (
        Vec::from_iter(code.first().map(|(at, _)| (*at, Path::new()))),
        Vec::new(),
    );
    for (index, &(at, token)) in code.iter().enumerate() {
        let ahead = |by: usize| code.get(index + by).map_or("", |(_, token)| token);
        let key = match (token, brackets.last_mut()) {
            (")" | "]", _) => {
                path.truncate(brackets.pop().map_or(0, |(_, depth, _)| depth));
                None
            }
            (_, Some(("(", depth, _))) if ahead(1) == ":" => Some((*depth, token.into())),
            ("(", Some(("[", depth, count))) => {
                *count += 1;
                Some((
                    *depth,
                    if ahead(1) == "name" {
                        ahead(3).into()
                    } else {
                        format!("{count}")
                    },
                ))
            }
            (_, Some(("[", depth, _))) if token.ends_with('"') => {
                Some((*depth, declared_by(token)))
            }
            _ => None,
        };
        if let Some((depth, key)) = key {
            path.splice(depth.., [key]);
            entries.push((at, path.clone()));
        }
        brackets.extend(matches!(token, "(" | "[").then_some((token, path.len(), 0)));
    }
    entries
}

/// The first net, port or parameter that a string names.
fn declared_by(string: &str) -> String {
    string
        .split([':', '=', ','])
        .next()
        .unwrap_or_default()
        .replace([' ', '"'], "")
}

/// Comments, strings, words, and every other letter but blanks.
fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let (at, first) = (text.len() - rest.len(), rest.chars().next()?);
        let word = || {
            rest.len()
                - rest
                    .trim_start_matches(|it: char| it.is_alphanumeric() || it == '_')
                    .len()
        };
        let length = comment_length(rest)
            .or_else(|| string_length(rest))
            .unwrap_or_else(word)
            .max(first.len_utf8());
        let token;
        (token, rest) = rest.split_at(length);
        Some((at, token.trim_end()))
    })
}

fn is_comment((_, token): Token) -> bool {
    token.starts_with("//") || token.starts_with("/*")
}

/// Of the comment that `text` starts with. Block comments nest.
fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let (mut rest, mut depth) = (text.strip_prefix("/*")?.as_bytes(), 1);
    while depth > 0 {
        (rest, depth) = match rest {
            [b'/', b'*', rest @ ..] => (rest, depth + 1),
            [b'*', b'/', rest @ ..] => (rest, depth - 1),
            _ => (rest.get(1..)?, depth),
        };
    }
    Some(text.len() - rest.len())
}

/// Of the string, plain or raw, that `text` starts with.
fn string_length(text: &str) -> Option<usize> {
    if let Some(raw) = text.strip_prefix('r') {
        let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
        let (_, rest) = raw[hashes.len()..]
            .strip_prefix('"')?
            .split_once(&format!("\"{hashes}"))?;
        return Some(text.len() - rest.len());
    }
    let mut rest = text.strip_prefix('"')?.as_bytes();
    loop {
        rest = match rest {
            [b'"', rest @ ..] => return Some(text.len() - rest.len()),
            [b'\\', _, rest @ ..] => rest,
            _ => rest.get(1..)?,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_are_told_from_strings() {
        assert!(!has_comments(
            "\"a // \\\" b\" \"two\n/* lines */ é\" r#\"raw \" // \\\"#"
        ));
        assert!(has_comments("r#\"raw \" \\\"# // end"));
    }

    #[test]
    fn block_comments_nest_and_hide_quotes() {
        let block = "/* a \" /* b */\n // c */";
        assert_eq!(
            with_comments("(\n  x: 2,\n)\n", &format!("(\n{block} x: 1)")),
            format!("(\n  {block}\n  x: 2,\n)\n")
        );
    }

    #[test]
    fn comments_follow_their_entries_and_outlast_them() {
        let old = r#"// top
            Design(blocks: [
                (name: "A", body: [
                    // gone
                    "z = a",
                ]),
                (name: "B", // second
                 body: [
                    // above
                    "y = Not(a)",
                    "z = a", /* one */ // two
                ]),
            ])
            // end"#;
        let block = |name: &str, heading: &str, body: &str| {
            format!("({heading}\nname: {name:?},\n{body}],\n),\n")
        };
        let design = |blocks: [String; 2]| format!("(\nblocks: [\n{}],\n)\n", blocks.concat());
        let new = design([
            block("B", "", "body: [\n\"z = a\",\n  \"y: 2 = b\",\n"),
            block("A", "", "body: [\n"),
        ]);
        let body = "body: [\n// two\n\"z = a\", /* one */\n  // above\n  \"y: 2 = b\",\n";
        let expected = design([
            block("B", " // second", body),
            block("A", "", "// gone\nbody: [\n"),
        ]);
        assert_eq!(
            with_comments(&new, old),
            format!("// top\n{expected}// end\n")
        );
    }
}
