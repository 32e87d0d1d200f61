//! Keeps text that came from a file from acting as anything but text.

/// `text` with the characters that would steer a terminal spelled out, as `\n` or `\u{1b}`.
pub(crate) fn printable(text: &str) -> String {
    replace(text, steers, |c| c.escape_default().to_string())
}

/// `text` for a table's cell or a heading.
pub(super) fn markdown(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_markup = match c {
            // Inside a word it is no emphasis, and `load_attr` should read well unrendered too.
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            // GitHub makes links of bare addresses.
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www"),
            _ => r"\`*[]<>|&~#$@".contains(c),
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` for the content of an element. What [`printable`] spells out is set apart from the rest,
/// except a tab, which a page can show.
pub(crate) fn html(text: &str) -> String {
    let wanted = |c| matches!(c, '&' | '<' | '>') || c != '\t' && steers(c);
    replace(text, wanted, |c| match c {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        _ => format!("<mark>{}</mark>", c.escape_default()),
    })
}

/// The same JSON value, safe to print: serde escapes nothing above U+001F.
pub(crate) fn json(json: &str) -> String {
    replace(json, |c| c > ' ' && steers(c), |c| format!("\\u{:04x}", u32::from(c)))
}

/// Controls, line separators, and the marks that reorder text.
fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace(text: &str, wanted: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> String {
    let mut replaced = String::with_capacity(text.len());
    for c in text.chars() {
        match wanted(c) {
            true => replaced += &spell(c),
            false => replaced.push(c),
        }
    }
    replaced
}
